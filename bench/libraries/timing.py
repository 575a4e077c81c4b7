"""The children's end of a race."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from bench.peers.diagnostics import diagnose

# A fit takes a seed, and gives each parameter's draws by chain and draw.
Fit = Callable[[int], Iterable[Any]]


def timed(
    prepare: Callable[[], Fit], seed: int, later_fits: int = 9
) -> list[dict[str, float]]:
    """The first fit's time includes `prepare`. Diagnostics are left out."""
    results, fit = [], None
    for offset in range(1 + later_fits):
        started, used = time.perf_counter(), time.process_time()
        fit = fit or prepare()
        arrays = [np.asarray(draws) for draws in fit(seed + offset)]
        clocks = dict(
            seconds=time.perf_counter() - started, processor=time.process_time() - used
        )
        table = np.concatenate(
            [draws.reshape(*draws.shape[:2], -1) for draws in arrays], axis=2
        )
        results.append(clocks | diagnose(table))
    return results


def default_fit(target: Any) -> Fit:
    def fit(seed: int) -> Iterable[Any]:
        draws: Mapping[str, Any] = target.sample(seed=seed, progress=False)
        return draws.values()

    return fit
