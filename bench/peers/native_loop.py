"""Calls stanli from compiled code, since a Python call costs more than a small model
does.
"""

import time
from collections.abc import Callable
from typing import Any

import llvmlite.binding
import numba
import numpy as np
import stanli
from numpy.typing import NDArray

# Linking by name, not by address, lets numba cache the loop between processes.
llvmlite.binding.load_library_permanently(str(stanli._runtime_lib_path()))
ADDRESS = numba.types.uintp
stanli_grad = numba.types.ExternalFunction(
    "stanli_grad", numba.types.intc(ADDRESS, ADDRESS, ADDRESS, ADDRESS)
)
stanli_wa_row = numba.types.ExternalFunction(
    "stanli_wa_row", numba.types.intc(ADDRESS, ADDRESS, ADDRESS)
)


@numba.njit(cache=True)
def cycle(model: int, points: Any, value: Any, gradient: Any, repeat: int) -> int:
    """Returns how many evaluations failed."""
    failures = 0
    for _ in range(repeat):
        for row in range(len(points)):
            point = points.ctypes.data + numba.uintp(row * points.strides[0])
            failures += (
                stanli_grad(model, point, value.ctypes.data, gradient.ctypes.data) != 0
            )
    return failures


@numba.njit(cache=True)
def cycle_draws(model: int, points: Any, values: Any, repeat: int) -> int:
    """Returns how many draws failed."""
    failures = 0
    for _ in range(repeat):
        for row in range(len(points)):
            point = points.ctypes.data + numba.uintp(row * points.strides[0])
            failures += stanli_wa_row(model, point, values.ctypes.data) != 0
    return failures


def gradient_seconds(
    model: stanli.Model, points: NDArray[np.float64], duration: float
) -> float:
    buffers = (model._m, points, np.empty(1), np.empty(model.n_unconstrained))
    return seconds_each(lambda repeat: cycle(*buffers, repeat), duration) / len(points)


def draw_seconds(
    model: stanli.Model, points: NDArray[np.float64], duration: float
) -> float:
    buffers = (model._m, points, np.empty(len(model._column_names()[0])))
    each = seconds_each(lambda repeat: cycle_draws(*buffers, repeat), duration)
    return each / len(points)


def seconds_each(run: Callable[[int], int], duration: float) -> float:
    if run(1):
        raise RuntimeError(
            "stanli's fast mode rejects a point that its exact mode accepts"
        )
    repeat = 1
    while True:
        started = time.perf_counter()
        run(repeat)
        elapsed = time.perf_counter() - started
        if elapsed >= duration / 2:
            return elapsed / repeat
        repeat = 1 + int(repeat * duration / elapsed)
