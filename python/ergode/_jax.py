"""JAX functions. Doubles are switched on around each call, as that setting belongs to a
thread.
"""

import ctypes
import dataclasses
import pickle
import re
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import checkify

from . import _ergode
from ._arrays import Array
from ._doubles import separate_precisions
from ._errors import warn
from ._target import Target
from ._variables import Layout

HANDLER = "ergode_exchange"
# Draws are constrained in batches of up to this many, with up to that many values.
MOST_DRAWS, MOST_VALUES = 100, 2**20

separate_precisions()


class JaxTarget(Target):
    """A target whose chains run inside a compiled loop where they can: see `looped.rs`."""

    def __init__(
        self,
        log_density: Callable[[Any], Any],
        free: Layout,
        report: Callable[[Any], Mapping[str, Any]],
        is_constrained: bool,
        options: Mapping[str, Any],
    ) -> None:
        """Both functions take a flat point. Without `is_constrained`, `report` only
        splits it.
        """
        kinds: dict[str, Any] = {}

        @jax.jit
        def values(x: Any) -> Any:
            reported = report(x)
            if not isinstance(reported, Mapping):
                raise TypeError(
                    f"`constrain` must return a dict, not {type(reported).__name__}"
                )
            arrays = {name: jnp.asarray(value) for name, value in reported.items()}
            kinds.update(
                {name: (array.shape, array.dtype) for name, array in arrays.items()}
            )
            return jnp.concatenate(
                [array.ravel().astype(float) for array in arrays.values()]
            )

        both = jax.jit(jax.value_and_grad(log_density))
        with jax.enable_x64(True):
            point = jax.ShapeDtypeStruct((free.size,), np.float64)
            width = jax.eval_shape(values, point).size
            traced = both.trace(point)
            lowered = traced.lower()
        if (kind := lowered.out_info[0].dtype) != np.float64:
            raise TypeError(f"the log density must be computed in float64, not {kind}")
        counts = lowered.cost_analysis() or {}
        cost = (
            500
            + 0.25 * max(counts.get("flops", 0), 0)
            + 4 * counts.get("transcendentals", 0)
        )
        super().__init__(
            partial(_in_doubles, jax.jit(log_density)),
            free.size,
            value_and_gradient=partial(_in_doubles, both),
            variables={name: shape for name, (shape, _) in kinds.items()},
            constrain=partial(_in_doubles, values) if is_constrained else None,
            **{"cost": cost, **options},
        )
        if re.search("gather|dynamic_slice", str(traced.jaxpr)):
            _check_indices(log_density, self._begin(None, np.zeros(self.dim)))
        whole = [
            name
            for name, (_, kind) in kinds.items()
            if not jnp.issubdtype(kind, jnp.inexact)
        ]
        self._named = dataclasses.replace(self._named, integers=whole)
        self._run, self._batched = (
            jax.jit(partial(_loop, both)),
            jax.jit(partial(_each, values, width)),
        )
        self._batch = min(max(MOST_VALUES // (free.size + width), 1), MOST_DRAWS)
        if _can_loop() and not self._integers:
            self._threads = None

    def __reduce__(self) -> tuple[Any, ...]:
        """JAX rounds an array as it is unpickled, unless doubles are switched on."""
        import cloudpickle

        return _unpickled, (cloudpickle.dumps(vars(self)),)

    def _loops(self) -> Any:
        if not _can_loop():
            return None

        def run(address: int, point: Array) -> None:
            _in_doubles(self._run, np.uint64(address), point)

        def constrain(points: Array) -> Any:
            if self._functions["constrain"] is None:
                return points
            # Another shape would be compiled anew.
            count, padded = (
                len(points) // self.dim,
                np.resize(points, (self._batch, self.dim)),
            )
            return _in_doubles(self._batched, padded, count)[:count]

        return dict(run=run, constrain=constrain, batch=self._batch)


def _check_indices(log_density: Callable[[Any], Any], point: Array) -> None:
    """For an index out of range JAX takes the nearest element. Some code means it to,
    so this only warns.
    """
    try:
        with jax.enable_x64(True):
            error = jax.jit(
                lambda x: checkify.checkify(log_density, checkify.index_checks)(x)[0]
            )(point).get()
    except (ValueError, NotImplementedError):
        # Some kinds of loop can't be checked.
        return
    if error:
        warn(
            f"JAX goes on past an index that is out of range, so the draws may be of another model: {error}"
        )


def _unpickled(state: bytes) -> JaxTarget:
    target = object.__new__(JaxTarget)
    with jax.enable_x64(True):
        vars(target).update(pickle.loads(state))
    return target


def _in_doubles(function: Callable[..., Any], *arguments: Any) -> Any:
    """It returns only when JAX has finished, which the loop's caller relies on."""
    with jax.enable_x64(True):
        result = function(*arguments)
        return (
            tuple(map(np.asarray, result))
            if isinstance(result, tuple)
            else np.asarray(result)
        )


def _loop(value_and_gradient: Callable[[Any], Any], address: Any, point: Any) -> Any:
    """Answers the chain at `address`, until it has had enough."""
    results = (
        jax.ShapeDtypeStruct(point.shape, point.dtype),
        jax.ShapeDtypeStruct((), bool),
    )
    exchange = jax.ffi.ffi_call(HANDLER, results, has_side_effect=True)

    def answer(state: Any) -> Any:
        return tuple(exchange(address, *value_and_gradient(state[0])))

    return jax.lax.while_loop(lambda state: state[1], answer, (point, True))[1]


def _each(function: Callable[[Any], Any], width: int, points: Any, count: Any) -> Any:
    empty = jnp.zeros((len(points), width))
    return jax.lax.fori_loop(
        0, count, lambda at, rows: rows.at[at].set(function(points[at])), empty
    )


@cache
def _can_loop() -> bool:
    # Asking also starts the back end, so that a refusal comes now and not when it
    # starts.
    if jax.default_backend() != "cpu":
        return False
    try:
        handler = jax.ffi.pycapsule(ctypes.c_void_p(_ergode.XLA_HANDLER))
        jax.ffi.register_ffi_target(HANDLER, handler, platform="cpu")
    except RuntimeError:
        return False
    return True
