"""One judge for the draws of every sampler."""

import numpy as np
from arviz_stats.base import array_stats
from numpy.typing import NDArray


def diagnose(draws: NDArray[np.float64]) -> dict[str, float]:
    """The worst diagnostics of parameters' draws, which are indexed by chain, draw and
    parameter.
    """
    # Some entries of a constrained matrix are fixed.
    moving = np.moveaxis(draws[:, :, np.ptp(draws, axis=(0, 1)) > 0], 2, 0)
    return {
        "ess_bulk": float(np.nanmin(array_stats.ess(moving, method="bulk"))),
        "ess_tail": float(
            np.nanmin(array_stats.ess(moving, method="tail", prob=(0.05, 0.95)))
        ),
        "r_hat": float(np.nanmax(array_stats.rhat(moving))),
    }


def estimate(draws: NDArray[np.float64]) -> tuple[float, float]:
    """The mean of draws that are indexed by chain and draw, and its Monte Carlo
    standard error.
    """
    return float(draws.mean()), float(array_stats.mcse(draws, method="mean")) if np.ptp(
        draws
    ) > 0 else 0
