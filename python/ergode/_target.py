"""Distributions on real vectors, from functions."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _compiled, _ergode
from ._approximate import Approximable
from ._arrays import Array, doubles
from ._fit import Fit
from ._labels import Labels
from ._progress import Watch
from ._sampling import Starts
from ._variables import Layout

# A Python function, or a numba `cfunc`, a ctypes function pointer or an address.
Function = Callable[..., Any] | int

# The sampler proposes starting points within this distance of the origin.
RADIUS = 2.0
# The derivatives of a matrix take 8 dim³ bytes.
MOST_CURVED = 300


class Target(Approximable):
    """A distribution on unconstrained real vectors, given by its log density up to a
    constant.

    Each function gets its own copy of the point `x`. A log density that is not finite
    rejects the point, and an exception ends the run and reaches the caller. Without a
    gradient, `auto` is "pcn".

    `log_density`, `value_and_gradient` and `constrain` may be compiled, and must then
    be thread-safe:

        double log_density(int64_t dim, const double *x, void *user_data)
        double value_and_gradient(int64_t dim, const double *x, double *gradient, void *user_data)
        void constrain(int64_t dim, const double *x, double *values, void *user_data)

    Args:
        log_density: `log_density(x)` returns a number.
        dim: The length of a point. It may be left out if `variables` split the point.
        gradient: `gradient(x)` returns an array.
        value_and_gradient: `value_and_gradient(x)` returns both, in place of those two.
            It is faster.
        variables: The name and shape of each variable of a draw. Without `constrain`
            they split the point, last index fastest. By default there is one, `x`.
        constrain: `constrain(x)` returns the variables of a draw, as a dict or as one
            flat array. A dict needs no `variables`.
        unconstrain: `unconstrain(values)` returns the point of a dict of variables,
            with NaN where it is to be random. With `constrain`, `init` needs it to take
            a dict or a fit.
        derived: Those variables that are computed from the parameters, rather than
            being parameters.
        dims: The names of each variable's axes, for ArviZ.
        coords: The labels along each named axis, for ArviZ.
        start: The centre of the random starting points, or a function that draws one
            from a NumPy `Generator`.
        spread: How far they lie from the centre, in each coordinate.
        user_data: An array or an address to pass to compiled functions.
        cost: Roughly how many nanoseconds a gradient takes, which tells warm-up what a
            costlier metric is worth.
        integers: The least and greatest value of each coordinate that takes whole
            values, by its index.
        minibatch: For "sgld", `minibatch(x, rows)` returns the log prior plus the terms
            of those rows, scaled up to stand for all the rows, and its gradient.
        rows: How many rows there are.
        hessian: For "riemannian", `hessian(x)` returns the Hessian of the log density.
        metric: For "riemannian", `metric(x)` returns a positive definite matrix to use
            in place of its SoftAbs.
        metric_derivative: The derivative of either matrix, with that of entry `i, j` by
            `x[k]` at `[i, j, k]`. By default it is taken by differences.
    """

    def __init__(
        self,
        log_density: Function | None = None,
        dim: int | None = None,
        gradient: Callable[[Array], Any] | None = None,
        *,
        value_and_gradient: Function | None = None,
        variables: Mapping[str, int | Sequence[int]] | None = None,
        constrain: Function | None = None,
        unconstrain: Callable[[Mapping[str, Any]], ArrayLike] | None = None,
        derived: Collection[str] = (),
        dims: Mapping[str, Sequence[str]] | None = None,
        coords: Mapping[str, Any] | None = None,
        start: ArrayLike | Callable[[np.random.Generator], ArrayLike] | None = None,
        spread: ArrayLike = RADIUS,
        user_data: np.ndarray[Any, Any] | int | None = None,
        cost: float | None = None,
        integers: Mapping[int, tuple[int, int]] | None = None,
        minibatch: Callable[[Array, Any], tuple[Any, Any]] | None = None,
        rows: int | None = None,
        hessian: Callable[[Array], Any] | None = None,
        metric: Callable[[Array], Any] | None = None,
        metric_derivative: Callable[[Array], Any] | None = None,
    ) -> None:
        if (minibatch is None) != (rows is None):
            raise TypeError("`minibatch` and `rows` go together")
        if (
            minibatch is not None
            and rows is not None
            and gradient is None
            and value_and_gradient is None
        ):
            value_and_gradient = partial(_on_all_rows, minibatch, rows)
        if log_density is None and value_and_gradient is None:
            raise TypeError("a target needs `log_density` or `value_and_gradient`")
        if dim is None and (variables is None or constrain is not None):
            raise TypeError("a target needs `dim`, the length of a point")
        self.dim = Layout(variables or {}).size if dim is None else operator.index(dim)
        if self.dim < 1:
            raise ValueError("`dim` must be at least 1")
        if cost is not None and not 0 < cost < np.inf:
            raise ValueError("`cost` must be positive and finite")

        self._functions = dict(
            log_density=log_density,
            gradient=gradient,
            value_and_gradient=value_and_gradient,
            constrain=constrain,
        )
        self._user_data, self._cost, self._unconstrain = user_data, cost, unconstrain
        self._start = (
            start
            if callable(start)
            else self._point(0.0 if start is None else start, "start")
        )
        self._spread = self._point(spread, "spread")
        self._integers = _integers(integers or {}, self.dim)
        self._minibatch = None if rows is None else (operator.index(rows), minibatch)
        self._curvature = _curvature(hessian, metric, metric_derivative, self.dim)
        self._layout = Layout(
            self._shapes() if variables is None else variables, derived
        )
        if constrain is None and self._layout.size != self.dim:
            raise ValueError(
                f"the variables have {self._layout.size} values, but `dim` is {self.dim}"
            )
        self._named = Labels(self._layout.in_draw()).with_axes(dims, coords)
        # This checks the functions.
        _ergode.Source.of_target(self._native(), [None], None, None)
        densities = [
            function
            for function in (log_density, gradient, value_and_gradient)
            if function is not None
        ]
        self._threads = None if all(map(_compiled.is_compiled, densities)) else 1

    def __repr__(self) -> str:
        return f"<ergode.Target of {', '.join(self._layout.shapes)}; dim {self.dim}>"

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(self._user_data, int) or any(
            map(_compiled.is_compiled, self._functions.values())
        ):
            raise TypeError(
                "a compiled callback is an address in this process, so its target can't be pickled"
            )
        return self.__dict__

    def _shapes(self) -> Mapping[str, Sequence[int]]:
        constrain = self._functions["constrain"]
        if constrain is None:
            return {"x": (self.dim,)}
        if callable(constrain) and not _compiled.is_compiled(constrain):
            values = constrain(doubles(self._begin(None, np.zeros(self.dim))))
            if isinstance(values, Mapping):
                return {name: np.shape(value) for name, value in values.items()}
        raise TypeError("give `variables`, unless `constrain` returns a dict")

    def _point(self, given: ArrayLike, what: str) -> Array:
        point = np.array(given, dtype=np.float64)
        if point.shape not in [(), (self.dim,)] or not np.isfinite(point).all():
            raise ValueError(
                f"`{what}` must be {self.dim} finite numbers, or one for all"
            )
        return np.broadcast_to(point, self.dim)

    def _start_at(self, fit: Fit, row: Array) -> Array:
        return self._values(fit._variables_in(row))

    def _point_at(self, start: Any) -> Array | None:
        return None if np.isnan(start).any() else doubles(start)

    def _given_starts(self, init: Any) -> list[Array | None]:
        """Points, with NaN where they are to be random."""
        if init is None:
            return [None]
        is_many = isinstance(init, list | tuple) and any(
            isinstance(each, Mapping) for each in init
        )
        each = (
            init
            if is_many or (not isinstance(init, Mapping) and np.ndim(init) == 2)
            else [init]
        )
        return [
            self._values(own) if isinstance(own, Mapping) else self._point(own, "init")
            for own in each
        ]

    def _values(self, values: Mapping[str, ArrayLike]) -> Array:
        if self._functions["constrain"] is not None and self._unconstrain is None:
            raise ValueError(
                "`constrain` can't be undone, so give `init` as unconstrained points, or give `unconstrain`"
            )
        if unknown := [name for name in values if name not in self._layout.shapes]:
            raise ValueError(
                f"`init` has `{unknown[0]}`, but the variables are {', '.join(self._layout.shapes)}"
            )
        if self._unconstrain is not None:
            point = doubles(self._unconstrain(values))
            if point.shape != (self.dim,):
                raise ValueError(
                    f"`unconstrain` must return {self.dim} numbers, not the shape {point.shape}"
                )
            return point
        point = np.full(self.dim, np.nan)
        for name, value in values.items():
            if (
                np.shape(value) not in [(), self._layout.shapes[name]]
                or not np.isfinite(value).all()
            ):
                raise ValueError(
                    f"`init` must give `{name}` finite values of shape {self._layout.shapes[name]}"
                )
            point[self._layout.positions[name]] = value
        return point

    def _begin(self, given: Array | None, random: Array) -> Array:
        """The starting point, given the sampler's random one."""
        if callable(self._start):
            # The random point is the seed, so the run's seed still decides everything.
            point = self._point(
                self._start(np.random.default_rng(random.view(np.uint64))), "start"
            )
        else:
            point = self._start + self._spread * random / RADIUS
        point = (
            np.array(point)
            if given is None
            else np.where(np.isnan(given), point, given)
        )
        for at, (least, greatest) in self._integers:
            point[at] = min(max(round(point[at]), least), greatest)
        return point

    def _source(self, starts: Starts) -> _ergode.Source:
        begins = [partial(self._begin, start) for start in starts.each]
        return _ergode.Source.of_target(
            self._native(), begins, starts.variances, self._loops()
        )

    def _loops(self) -> dict[str, Any] | None:
        """What a target needs whose chains run inside a loop of its own."""
        return None

    def _native(self) -> dict[str, Any]:
        functions = {
            role: _compiled.native(role, each, self._user_data)
            for role, each in self._functions.items()
        }
        if callable(constrain := functions["constrain"]):
            functions["constrain"] = lambda x: self._layout.flatten(constrain(x))
        return functions | dict(
            dimension=self.dim,
            layout=self._layout.native(),
            integers=self._integers,
            cost=self._cost,
            minibatch=self._minibatch,
            curvature=self._curvature,
        )

    def _labels(self) -> Labels:
        return self._named

    def _watching(self, watch: Watch) -> AbstractContextManager[Watch]:
        is_compiled = any(map(_compiled.is_compiled, self._functions.values()))
        return _compiled.catching(watch) if is_compiled else super()._watching(watch)


def _on_all_rows(
    minibatch: Callable[[Array, Any], tuple[Any, Any]], rows: int, x: Array
) -> tuple[Any, Any]:
    return minibatch(x, np.arange(rows))


def _integers(
    bounds: Mapping[int, tuple[int, int]], dim: int
) -> list[tuple[int, tuple[int, int]]]:
    for index, (least, greatest) in bounds.items():
        if not (0 <= index < dim and -(2**31) <= least <= greatest < 2**31):
            raise ValueError(
                f"`integers` has {index}: {(least, greatest)}, but needs an index below {dim} "
                "and 32-bit bounds in order"
            )
    return [
        (int(index), (least, greatest))
        for index, (least, greatest) in sorted(bounds.items())
    ]


def _curvature(
    hessian: Any, metric: Any, derivative: Any, dim: int
) -> tuple[bool, Any, Any] | None:
    if hessian is not None and metric is not None:
        raise TypeError("give `hessian` or `metric`, not both")
    role, matrix = ("hessian", hessian) if metric is None else ("metric", metric)
    if matrix is None:
        if derivative is not None:
            raise TypeError("`metric_derivative` needs `hessian` or `metric`")
        return None
    if dim > MOST_CURVED:
        raise ValueError(f"`{role}` serves at most {MOST_CURVED} dimensions, not {dim}")
    derivative = _compiled.native("metric_derivative", derivative, None) or partial(
        _differences, matrix
    )
    return metric is not None, _compiled.native(role, matrix, None), derivative


def _differences(matrix: Callable[[Array], Any], x: Array) -> Array:
    """Central differences, with the step that balances their truncation against
    rounding.
    """
    steps = np.diag(6e-6 * np.maximum(1.0, np.abs(x)))
    slopes = [
        (doubles(matrix(x + step)) - doubles(matrix(x - step))) / (2 * step.sum())
        for step in steps
    ]
    return np.stack(slopes, axis=-1)
