"""The simulated data of the races' models."""

from typing import Any

import numpy as np

Data = dict[str, Any]


def _predictors(rng: np.random.Generator, rows: int, columns: int) -> Any:
    """Every pair has a correlation of 0.5."""
    return (rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))) / np.sqrt(2)


def regression() -> Data:
    rng = np.random.default_rng(1)
    x = _predictors(rng, 500, 6)
    return dict(x=x, y=1 + x @ rng.normal(size=6) + rng.normal(size=500))


def logistic() -> Data:
    rng = np.random.default_rng(2)
    x = _predictors(rng, 1000, 10)
    return dict(
        x=x, y=(x @ rng.normal(0, 0.5, size=10) > rng.logistic(size=1000)).astype(int)
    )


def hierarchy(groups: int = 50) -> Data:
    """Counts, with an intercept for each group."""
    rng = np.random.default_rng(3)
    group, x = np.repeat(np.arange(groups), 8), rng.normal(size=8 * groups)
    return dict(
        group=group,
        x=x,
        y=rng.poisson(np.exp(rng.normal(0.5, 0.5, groups)[group] + 0.3 * x)),
    )


def mixture() -> Data:
    rng = np.random.default_rng(4)
    return dict(
        y=np.where(
            rng.random(300) < 0.35, rng.normal(-2, 0.7, 300), rng.normal(1.5, 1, 300)
        )
    )


def growth() -> Data:
    """Lengths that approach a limit with age."""
    rng = np.random.default_rng(5)
    age = rng.uniform(0, 10, 40)
    return dict(age=age, y=3 - 2 * np.exp(-0.3 * age) + rng.normal(0, 0.15, 40))


def volatility() -> Data:
    """Returns whose log scale is a random walk."""
    rng = np.random.default_rng(6)
    return dict(y=rng.normal(size=100) * np.exp(np.cumsum(rng.normal(0, 0.2, 100))))
