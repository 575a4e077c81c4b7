"""Modes and approximations, of models and of targets."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _ergode
from ._arrays import Array
from ._fit import Fit
from ._options import Format, kept, plain, settings
from ._sampling import Sampled, Starts
from ._verdict import judge


class RunOptions(TypedDict, total=False):
    """As for `sample`."""

    keep: Iterable[str] | None
    output: str | os.PathLike[str] | None
    format: Format
    seed: int | None
    threads: int | None


class SearchOptions(RunOptions, total=False):
    """As on the command line. `None` takes the default."""

    init: Any
    iterations: int | None
    history: int | None
    tol_obj: float | None
    tol_rel_obj: float | None
    tol_grad: float | None
    tol_rel_grad: float | None
    tol_param: float | None


class ModeOptions(SearchOptions, total=False):
    """Those, and the ones that only a search for a mode has."""

    algorithm: Literal["lbfgs", "bfgs", "newton"] | None
    starts: int | None


class VariationalOptions(RunOptions, total=False):
    """As on the command line. Any of the last four chooses Stan's stochastic gradients."""

    init: Any
    iterations: int | None
    gradient_draws: int | None
    tolerance: float | None
    step_size: float | None
    adapt_iterations: int | None
    elbo_draws: int | None
    elbo_interval: int | None


class Approximation(Fit):
    """Draws from an approximation, as one chain. Its summary judges it by its
    importance weights.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return Approximation, super().__reduce__()[1]

    @property
    def pareto_k(self) -> float:
        """Over 0.7, the posterior has mass where the approximation has almost none. NaN
        if draws are few.
        """
        k = self._header["approximation"]["pareto_k"]
        return np.nan if k is None else float(k)

    @property
    def effective_draws(self) -> float:
        """How many draws from the posterior the weighted draws are worth."""
        return float(self._header["approximation"]["effective_draws"])


class Mode(Mapping[str, NDArray[Any]]):
    """A mapping from each variable's name to its value at a mode.

    Attributes:
        point: The mode, unconstrained.
        log_density: The log density there.
        converged: Whether the search met a tolerance, at a point that no single
            coordinate improves on.
        fit: The mode as a fit of one draw, to summarise or to save.
        iterations: With `save_iterations`, the start and every iteration, as the draws
            of a fit.
    """

    def __init__(self, fit: Fit, point: Array, iterations: Array) -> None:
        self.fit, self.point, self.log_density = fit, point, float(fit["lp__"][0, 0])
        self.converged = bool(fit._header["approximation"]["converged"])
        contents = (
            fit._header_json,
            [iterations.reshape(-1, len(fit.columns))],
            json.dumps(fit.record),
        )
        self.iterations = Fit(contents, fit._labels) if iterations.size else None

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.fit[name][0, 0, ...]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fit)

    def __len__(self) -> int:
        return len(self.fit)

    def __repr__(self) -> str:
        return repr(self.fit.summary())


class Approximable(Sampled):
    """Something with a log density and a gradient. Each method warns if its result is
    not to be trusted.
    """

    def _source_without_jacobian(self, starts: Starts) -> _ergode.Source:
        """A target has only the density that it was given."""
        return self._source(starts)

    def _unconstrained(self, mode: Any) -> ArrayLike:
        point: ArrayLike = mode.point if isinstance(mode, Mode) else mode
        return point

    def optimize(
        self,
        *,
        jacobian: bool = False,
        save_iterations: bool = False,
        **options: Unpack[ModeOptions],
    ) -> Mode:
        """Finds a local mode.

        Args:
            jacobian: Whether it is the mode of a program's unconstrained parameters,
                and not of those that it declares. A `Target` has only its own density.
            save_iterations: Whether to keep every iteration.
        """
        return Mode(
            *self._approximate(
                "optimize", dict(options, save_iterations=save_iterations), jacobian
            )
        )

    def laplace(
        self,
        *,
        draws: int = 1000,
        mode: Any = None,
        jacobian: bool = True,
        **options: Unpack[ModeOptions],
    ) -> Approximation:
        """Draws from the normal that has the posterior's mode and curvature.

        Args:
            mode: The result of `optimize` with the same `jacobian`, an unconstrained
                point, or for a program a dict of its parameters. By default it is
                searched for.
        """
        point = (
            None
            if mode is None
            else np.asarray(self._unconstrained(mode), np.float64).ravel().tolist()
        )
        return self._approximate(
            "laplace", dict(options, draws=draws), jacobian, point
        )[0]

    def pathfinder(
        self,
        *,
        draws: int = 1000,
        paths: int | None = None,
        draws_per_path: int | None = None,
        elbo_draws: int | None = None,
        resample: bool = True,
        **options: Unpack[SearchOptions],
    ) -> Approximation:
        """Draws from the best normals along several paths uphill, and resamples by
        importance.

        Args:
            paths: How many to follow (4). They take the starts in a list of `init` in
                turn.
            draws_per_path: The draws of each to choose among (1000).
            elbo_draws: The draws by which each normal on a path is judged (25).
            resample: If false, all the draws of every path are kept, unweighted.
        """
        own = dict(
            paths=paths,
            draws_per_path=draws_per_path,
            elbo_draws=elbo_draws,
            resample=resample,
        )
        return self._approximate("pathfinder", {**options, **own, "draws": draws})[0]

    def variational(
        self,
        *,
        draws: int = 1000,
        family: Literal["mean-field", "full-rank"] = "mean-field",
        **options: Unpack[VariationalOptions],
    ) -> Approximation:
        """Draws from the normal that has the greatest evidence lower bound."""
        return self._approximate(
            "variational", dict(options, draws=draws, family=family)
        )[0]

    def _approximate(
        self,
        name: str,
        options: dict[str, Any],
        jacobian: bool = True,
        mode: list[float] | None = None,
    ) -> tuple[Approximation, Array, Array]:
        init = options.pop("init", None)
        every, keep, output = run_options(options, self._threads)
        own = json.dumps(plain(options.items()))
        starts = self._starts(init, _ergode.paths(name, own))
        if not starts.each:
            raise ValueError("`init` has no starts")
        source = (
            self._source(starts) if jacobian else self._source_without_jacobian(starts)
        )
        method = name, own, mode
        with self._watching(lambda _: None) as watch:
            (contents, failure), point, iterations = _ergode.approximate(
                source, every, keep, method, watch
            )
        fit = Approximation(contents, self._labels())
        finish(fit, output, failure)
        return fit, point, iterations


def run_options(
    options: dict[str, Any], threads: int | None
) -> tuple[str, list[str] | None, Any]:
    """Takes out a sampler's settings, the variables to keep, and the output folder with
    its format.
    """
    shared = {name: options.pop(name, None) for name in ("draws", "seed", "threads")}
    names, format = kept(options.pop("keep", None)), options.pop("format", "csv")
    output = None if (path := options.pop("output", None)) is None else (path, format)
    if output is not None:
        _ergode.check_free(output)
    return json.dumps(settings(shared, threads)), names, output


def finish(fit: Fit, output: Any, failure: str | None) -> None:
    if output is not None:
        fit.save(output[0], format=output[1])
    judge(fit, failure)
