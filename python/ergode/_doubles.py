"""Has JAX trace a function in doubles, though the rest of the process may use single
precision.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from ._errors import needing

Built = TypeVar("Built")

WIDER = {"float32": np.float64, "complex64": np.complex128, "int32": np.int64}


def separate_precisions() -> None:
    """Has JAX keep a converted copy of a NumPy array for each precision, where it would
    keep only the first.

    Whichever is traced second, the target or the user's own code, would get the other's
    copy of the data.
    """
    probe = np.zeros(2)

    def traced(in_doubles: bool) -> Any:
        with jax.enable_x64(in_doubles):
            return jax.make_jaxpr(lambda: jnp.asarray(probe))()

    single, double = traced(False), traced(True)
    if single.out_avals != double.out_avals:
        return
    from jax._src.literals import TypedNdArray
    from jax.interpreters.xla import canonicalize_dtype_handlers
    from jaxlib.weakref_lru_cache import weak_key_weak_value_cache

    def convert(array: Any) -> Any:
        return TypedNdArray(
            np.asarray(array, jax.dtypes.canonicalize_dtype(array.dtype))
        )

    converters = {
        in_doubles: weak_key_weak_value_cache(convert) for in_doubles in (False, True)
    }
    canonicalize_dtype_handlers[np.ndarray] = lambda array: converters[
        jax.config.jax_enable_x64
    ](array)


def widening(build: Callable[..., Built], function: Any, *rest: Any) -> Built:
    """Calls `build`, and if that fails, calls it on copies whose 32-bit arrays have 64
    bits.

    JAX refuses a loop that starts from such an array, and changes its type by meeting a
    parameter.
    """
    try:
        return build(function, *rest)
    except (TypeError, ValueError):
        copies = _widened(function, *rest)
        if copies is None:
            raise
    return build(*copies)


def _widened(function: Any, *rest: Any) -> Any:
    """`None` if they hold no such array, or can't be copied. Pickling finds what a
    function refers to.
    """
    with needing("jax"):
        import cloudpickle
    arrays: list[Any] = []

    class Saver(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: Any) -> int | None:
            if not _is_narrow(value):
                return None
            with jax.enable_x64(True):
                arrays.append(value.astype(WIDER[value.dtype.name]))
            return len(arrays) - 1

    class Loader(pickle.Unpickler):
        def persistent_load(self, index: int) -> Any:
            return arrays[index]

    file = io.BytesIO()
    try:
        with _by_value(cloudpickle, _modules_with_data(function)):
            Saver(file).dump((function, *rest))
    except (TypeError, pickle.PicklingError):
        return None
    with jax.enable_x64(True):
        return Loader(io.BytesIO(file.getvalue())).load() if arrays else None


def _is_narrow(value: Any) -> bool:
    is_array = issubclass(type(value), (np.ndarray, jax.Array))
    return is_array and value.dtype.name in WIDER


def _modules_with_data(function: Any) -> list[ModuleType]:
    """The function's own module, and any that has a narrow JAX array as a global."""
    home = function.__module__ if isinstance(function, FunctionType) else None

    def has_data(module: ModuleType) -> bool:
        return any(
            issubclass(type(value), jax.Array) and _is_narrow(value)
            for value in vars(module).values()
        )

    modules = [
        (name, it) for name, it in list(sys.modules.items()) if type(it) is ModuleType
    ]
    return [
        module
        for name, module in modules
        if name == module.__name__ and (name == home or has_data(module))
    ]


@contextmanager
def _by_value(cloudpickle: Any, modules: list[ModuleType]) -> Iterator[None]:
    """Meanwhile a function of these modules is pickled with the globals that it uses,
    and not by its name.
    """
    added = [
        module
        for module in modules
        if module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    ]
    for module in added:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in added:
            cloudpickle.unregister_pickle_by_value(module)
