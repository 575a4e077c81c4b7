"""Compiled callbacks: numba's `cfunc`s, ctypes function pointers and bare addresses."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ._progress import Watch

SIGNATURES = {
    "log_density": "double (int64_t dim, const double *x, void *user_data)",
    "value_and_gradient": "double (int64_t dim, const double *x, double *gradient, void *user_data)",
    "constrain": "void (int64_t dim, const double *x, double *values, void *user_data)",
}


def is_compiled(function: object) -> bool:
    return _pointer(function) is not None or isinstance(function, int | np.integer)


def _pointer(function: object) -> Any:
    pointer = getattr(function, "ctypes", function)
    return pointer if isinstance(pointer, ctypes._CFuncPtr) else None  # type: ignore[attr-defined]


def native(role: str, function: Any, user_data: Any) -> Any:
    """A Python function as it is, or the addresses of a compiled one and of its data."""
    if function is None or callable(function) and not is_compiled(function):
        return function
    if not is_compiled(function):
        raise TypeError(f"`{role}` must be a function, not {type(function).__name__}")
    if role not in SIGNATURES:
        raise TypeError(f"`{role}` can't be compiled; only {', '.join(SIGNATURES)} can")
    if (pointer := _pointer(function)) is not None:
        _check_signature(role, pointer)
        function = ctypes.cast(pointer, ctypes.c_void_p).value or 0
    # Nothing is mapped in the first page, so this is a number given by mistake.
    if function < 4096:
        raise ValueError(
            f"`{role}` is {function}, which is not the address of a function"
        )
    return int(function), user_data.ctypes.data if isinstance(
        user_data, np.ndarray
    ) else int(user_data or 0)


def _check_signature(role: str, pointer: Any) -> None:
    """A function of a library has no types unless its user declared them."""
    if pointer.argtypes is None:
        return
    pointers = (ctypes.POINTER(ctypes.c_double), ctypes.c_void_p)
    if not (
        len(pointer.argtypes) == SIGNATURES[role].count(",") + 1
        and pointer.argtypes[0] in (ctypes.c_int64, ctypes.c_uint64)
        and all(kind in pointers for kind in pointer.argtypes[1:-1])
        and (role == "constrain" or pointer.restype is ctypes.c_double)
    ):
        raise TypeError(
            f"a compiled `{role}` must have the signature {SIGNATURES[role]}"
        )


_lock = threading.Lock()
_runs: dict[object, list[BaseException]] = {}
_outer_hook = sys.unraisablehook


def _hook(unraisable: Any) -> None:
    is_numba = isinstance(unraisable.object, str) and "numba" in unraisable.object
    if not (is_numba or "ctypes callback" in (unraisable.err_msg or "")):
        _outer_hook(unraisable)
        return
    # Nothing says whose callback it was, so every run that has one ends.
    for caught in list(_runs.values()):
        caught[:] = caught or [unraisable.exc_value]


@contextmanager
def catching(watch: Watch) -> Iterator[Watch]:
    """Ends the run at an exception in a callback, which numba and ctypes would only
    print.
    """
    global _outer_hook
    key, caught = object(), list[BaseException]()

    def checked(progress: list[tuple[int, int]]) -> None:
        if caught:
            raise caught[0]
        watch(progress)

    with _lock:
        if not _runs:
            _outer_hook, sys.unraisablehook = sys.unraisablehook, _hook
        _runs[key] = caught
    try:
        yield checked
    finally:
        with _lock:
            del _runs[key]
            if not _runs:
                sys.unraisablehook = _outer_hook
        if caught:
            raise caught[0] from None
