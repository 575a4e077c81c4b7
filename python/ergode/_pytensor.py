"""PyTensor's graphs as the compiled callbacks of a `Target`.

numba checks few indices, and can't tell one exception from another. Both gaps are
closed here.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import pymc
import pytensor
from numba.extending import intrinsic
from pymc.pytensorf import compile as compile_graph
from pytensor.compile import get_mode
from pytensor.graph import ancestors
from pytensor.graph.op import HasInnerGraph

from ._arrays import Array

DOUBLES = numba.types.CPointer(numba.float64)


@dataclass
class Graphs:
    """Functions of `point`: the log density, perhaps with its gradient, and the `width`
    values of a draw.
    """

    point: Any
    density: list[Any]
    values: Any
    width: int
    checks_parameters: bool
    has_integers: bool

    def check_indices(self, start: Array) -> None:
        """Raises `IndexError` if an index is out of range here. One from the data is
        the same everywhere.
        """
        indexed = [
            it
            for it in ancestors(self.density[:1])
            if _is_made_by(it, "Advanced") or _has_inner_graph(it)
        ]
        try:
            if indexed:
                compile_graph(
                    [self.point], indexed, mode="FAST_COMPILE", on_unused_input="ignore"
                )(start)
        except Exception as exception:
            # Any other only rejects the point.
            if isinstance(exception, IndexError):
                raise

    def compiled(self, on_rejection: Callable[[Exception], None]) -> dict[str, Any]:
        """An `IndexError` in the density ends the run. Any other exception rejects the
        point.
        """
        checking = (
            _checking_every_index()
            if self._has_varying_indices()
            else nullcontext("NUMBA")
        )
        with (
            checking as mode,
            pymc.Model(model=None, check_bounds=self.checks_parameters),
        ):
            evaluate, report = (
                compile_graph([self.point], graph, mode=mode).vm.jit_fn
                for graph in (self.density, self.values)
            )
            return _callbacks(
                evaluate, len(self.density) == 2, report, self.width, on_rejection
            )

    def _has_varying_indices(self) -> bool:
        variables = list(ancestors([self.density[0], self.values]))
        given = [
            each
            for it in variables
            if _is_made_by(it, "Advanced")
            for each in it.owner.inputs[1:]
        ]
        indices = [it for it in given if "int" in getattr(it.type, "dtype", "")]
        shapes = [it for it in variables if _is_made_by(it, "Shape")]
        return self.has_integers or self.point in ancestors(indices, blockers=shapes)


def _is_made_by(variable: Any, family: str) -> bool:
    """The classes of a family, such as those that index with an array, differ between
    versions.
    """
    return variable.owner is not None and type(variable.owner.op).__name__.startswith(
        family
    )


def _has_inner_graph(variable: Any) -> bool:
    return variable.owner is not None and isinstance(variable.owner.op, HasInnerGraph)


@contextmanager
def _checking_every_index() -> Iterator[Any]:
    """Gives the mode to compile in. PyTensor's cache, and the loops that it fuses, have
    no checks.
    """
    usual, numba.config.BOUNDSCHECK = numba.config.BOUNDSCHECK, True
    try:
        with pytensor.config.change_flags(numba__cache=False):
            yield get_mode("NUMBA").excluding("fuse_indexed_into_elemwise")
    finally:
        numba.config.BOUNDSCHECK = usual


def _guarded(function: Any) -> Any:
    """For compiled callers, a function that returns whether `function` raised an
    exception, and its value.

    numba's own `try` doesn't notice an exception that Python code has raised, and goes
    on with no result.
    """
    (compiled,) = function.overloads.values()
    signature = numba.types.Tuple([numba.boolean, numba.float64])(
        *compiled.signature.args
    )

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        context.add_linking_libs([compiled.library])
        status, value = context.call_internal_no_propagate(
            builder, compiled.fndesc, compiled.signature, arguments
        )
        with builder.if_then(status.is_python_exc):
            python = context.get_python_api(builder)
            gil = python.gil_ensure()
            python.err_clear()
            python.gil_release(gil)
        return context.make_tuple(
            builder, signature.return_type, [status.is_error, value]
        )

    return intrinsic(lambda typing, dim, x, gradient: (signature, generate))


def _callbacks(
    evaluate: Any,
    has_gradient: bool,
    report: Any,
    width: int,
    on_rejection: Callable[[Exception], None],
) -> dict[str, Any]:
    @ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.POINTER(ctypes.c_double))
    def examine(dim: int, x: Any) -> None:
        """Evaluates the point again from Python, which can see the exception."""
        try:
            evaluate(np.array(x[:dim]))
        except IndexError:
            raise
        except Exception as exception:  # noqa: BLE001
            on_rejection(exception)

    @numba.njit(numba.float64(numba.int64, DOUBLES, DOUBLES))
    def attempt(dim: int, x: Any, gradient: Any) -> Any:
        results = evaluate(numba.carray(x, dim))
        if has_gradient:
            slopes = results[-1].ravel()
            for at in range(dim):
                gradient[at] = slopes[at]
        return results[0].item()

    guarded = _guarded(attempt)

    @numba.njit
    def density(dim: int, x: Any, gradient: Any) -> Any:
        has_raised, value = guarded(dim, x, gradient)
        if has_raised:
            examine(dim, x)
        return -np.inf if has_raised else value

    def log_density(dim: int, x: Any, _: Any) -> Any:
        # Without a gradient, nothing is written.
        return density(dim, x, x)

    def value_and_gradient(dim: int, x: Any, gradient: Any, _: Any) -> Any:
        return density(dim, x, gradient)

    def constrain(dim: int, x: Any, row: Any, _: Any) -> None:
        (reported,) = report(numba.carray(x, dim))
        if len(reported) != width:
            raise ValueError("the size of a deterministic changes from draw to draw")
        for at in range(width):
            row[at] = reported[at]

    def callback(function: Any, result: Any, arrays: int) -> Any:
        return numba.cfunc(
            result(numba.int64, *[DOUBLES] * arrays, numba.types.voidptr)
        )(function)

    chosen = value_and_gradient if has_gradient else log_density
    return {
        chosen.__name__: callback(chosen, numba.float64, 1 + has_gradient),
        "constrain": callback(constrain, numba.void, 2),
    }
