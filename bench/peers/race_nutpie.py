"""PyMC models, for ergode and nutpie. Both compile them with numba."""

import os
from typing import Any

import ergode
import numpy as np

from bench.libraries import data
from bench.libraries.timing import Fit, default_fit, timed
from bench.programs import Program


def regression(pm: Any, x: Any, y: Any) -> None:
    mean = pm.Normal("a", 0, 5) + x @ pm.Normal("b", 0, 5, shape=x.shape[1])
    pm.Normal("y", mean, pm.HalfNormal("sigma", 5), observed=y)


def logistic(pm: Any, x: Any, y: Any) -> None:
    pm.Bernoulli("y", logit_p=x @ pm.Normal("b", 0, 2, shape=x.shape[1]), observed=y)


def hierarchy(pm: Any, group: Any, x: Any, y: Any) -> None:
    intercepts = pm.Normal("mu") + pm.HalfNormal("tau") * pm.Normal(
        "z", shape=int(group.max()) + 1
    )
    pm.Poisson("y", pm.math.exp(intercepts[group] + pm.Normal("b") * x), observed=y)


def mixture(pm: Any, y: Any) -> None:
    means = pm.Normal(
        "mu",
        0,
        3,
        shape=2,
        transform=pm.distributions.transforms.ordered,
        initval=[-1, 1],
    )
    weights, scales = pm.Dirichlet("w", np.full(2, 2.0)), pm.LogNormal("sigma", shape=2)
    pm.NormalMixture("y", weights, means, scales, observed=y)


def volatility(pm: Any, y: Any) -> None:
    walk = pm.HalfNormal("tau", 0.5) * pm.Normal("z", shape=len(y)).cumsum()
    pm.Normal("y", 0, pm.math.exp(pm.Normal("mu") + walk), observed=y)


def fits(program: Program, side: str, seed: int, cache: str) -> Any:
    # PyTensor reads this when it is imported.
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
    import nutpie
    import pymc

    name = program.name.split()[1]
    with pymc.Model() as model:
        globals()[name](pymc, **getattr(data, name)())

    def with_nutpie() -> Fit:
        compiled = nutpie.compile_pymc_model(model)

        def fit(seed: int) -> list[Any]:
            trace = nutpie.sample(
                compiled, chains=4, seed=seed, progress_bar=False, save_warmup=False
            )
            return [trace.posterior[rv.name].values for rv in model.free_RVs]

        return fit

    return timed(
        with_nutpie if side == "peer" else lambda: default_fit(ergode.from_pymc(model)),
        seed,
    )
