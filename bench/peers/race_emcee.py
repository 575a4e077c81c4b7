"""NumPy log densities with no gradient, for ergode and emcee. Each comes with its
dimension.
"""

from collections.abc import Callable
from typing import Any

import emcee
import ergode
import numpy as np

from bench.libraries import data
from bench.libraries.timing import Fit, default_fit, timed
from bench.programs import Program

Model = tuple[int, Callable[[Any], Any]]

# With these, emcee runs for about 50 autocorrelation times or more, as its manual asks.
WALKERS, STEPS_PER_DIMENSION, BURN_IN = 32, 1000, 0.1
LATER_FITS = 2


def normal(residuals: Any, log_scale: float) -> Any:
    return (
        -0.5 * (residuals @ residuals) * np.exp(-2 * log_scale)
        - len(residuals) * log_scale
    )


def regression(x: Any, y: Any) -> Model:
    return 8, lambda p: normal(y - p[0] - x @ p[2:], p[1]) - p @ p / 50


def logistic(x: Any, y: Any) -> Model:
    signed = (1 - 2 * y[:, np.newaxis]) * x
    return 10, lambda p: -np.logaddexp(0, signed @ p).sum() - p @ p / 8


def hierarchy(group: Any, x: Any, y: Any) -> Model:
    def log_density(p: Any) -> Any:
        log_rate = p[0] + p[1] * x + np.exp(p[2]) * p[3:][group]
        return y @ log_rate - np.exp(log_rate).sum() - 0.5 * p @ p

    return 4 + int(group.max()), log_density


def mixture(y: Any) -> Model:
    def log_density(p: Any) -> Any:
        first = p[0] - p[1] - 0.5 * ((y - p[3]) * np.exp(-p[1])) ** 2
        second = -p[2] - 0.5 * ((y - p[3] - np.exp(p[4])) * np.exp(-p[2])) ** 2
        return (
            np.logaddexp(first, second).sum()
            - len(y) * np.logaddexp(0, p[0])
            - p @ p / 8
        )

    return 5, log_density


def growth(age: Any, y: Any) -> Model:
    return (
        4,
        lambda p: (
            normal(y - p[0] + p[1] * np.exp(-np.exp(p[2]) * age), p[3]) - p @ p / 18
        ),
    )


def with_emcee(dim: int, log_density: Any, centre: Any) -> Fit:
    def fit(seed: int) -> list[Any]:
        random, steps = np.random.RandomState(seed), STEPS_PER_DIMENSION * dim
        start = emcee.State(
            centre + 1e-3 * random.normal(size=(WALKERS, dim)),
            random_state=random.get_state(),
        )
        sampler = emcee.EnsembleSampler(WALKERS, dim, log_density)
        sampler.run_mcmc(start, steps)
        return [sampler.get_chain(discard=int(BURN_IN * steps)).swapaxes(0, 1)]

    return fit


def fits(program: Program, side: str, seed: int, cache: str) -> Any:
    name = program.name.split()[1]
    dim, log_density = globals()[name](
        **data.hierarchy(8) if name == "hierarchy" else getattr(data, name)()
    )
    target = ergode.Target(log_density, dim)
    if side == "ergode":
        return timed(lambda: default_fit(target), seed, LATER_FITS)
    # Its users start it in a small ball at a good point, which here it gets for
    # nothing.
    centre = np.median(target.sample(seed=seed)["x"], axis=(0, 1))
    return timed(lambda: with_emcee(dim, log_density, centre), seed, LATER_FITS)
