"""Random walk, MALA and HMC against BlackJAX's, with equal steps, on two logistic
regressions.
"""

from functools import partial

from bench import peers
from bench.methods.race import (
    LOGISTIC,
    SECONDS,
    Race,
    iterations_per_second,
    logistic_data,
)
from bench.mode import Options
from bench.programs import Program

SIZES = {"small": (100, 5), "large": (10_000, 50)}
LEAPFROG_STEPS = 10


def blackjax(method: str, step: float, program: Program, options: Options) -> float:
    settings = dict(
        method=method, step=step, leapfrog_steps=LEAPFROG_STEPS, seconds=SECONDS
    )
    return float(
        peers.ask("kernels.iterations_per_second", program, options.limit, **settings)
    )


def race(method: str, size: str) -> Race:
    rows, columns = SIZES[size]
    step = {
        "random-walk": 4 / (rows * columns) ** 0.5,
        "mala": 2 / rows,
        "hmc": rows**-0.5,
    }[method]
    flags = [
        "--method",
        method,
        "--step-size",
        step,
        *(["--steps", LEAPFROG_STEPS] if method == "hmc" else []),
    ]
    ours, theirs = (
        partial(iterations_per_second, flags),
        partial(blackjax, method, step),
    )
    data = partial(logistic_data, rows, columns)
    return Race(f"{method} {size}", LOGISTIC, data, "BlackJAX", "steps", ours, theirs)


RACES = [
    race(method, size) for method in ("random-walk", "mala", "hmc") for size in SIZES
]
