"""SGLD against BlackJAX's, with equal steps and batches and no control variates, on
logistic regressions.
"""

from functools import partial

from bench import peers
from bench.methods.race import LOGISTIC, SECONDS, Race, logistic_data
from bench.methods.steps import steps_per_second
from bench.mode import Options
from bench.programs import Program

# Rows, columns, and rows in a batch. The batch is our default, except in the last.
# The first three show how the cost of a step follows the data.
SIZES = {
    "small": (2_000, 5, 32),
    "small x10": (20_000, 5, 32),
    "small x100": (200_000, 5, 32),
    "large": (20_000, 50, 104),
    "large batch": (20_000, 50, 256),
}


def blackjax(step: float, batch: int, program: Program, options: Options) -> float:
    settings = dict(step=step, batch=batch, seconds=SECONDS)
    return float(peers.ask("sgld.steps_per_second", program, options.limit, **settings))


def race(size: str) -> Race:
    rows, columns, batch = SIZES[size]
    step = batch / rows**2
    flags = [
        "--method",
        "sgld",
        "--step-size",
        step,
        "--batch-size",
        batch,
        "--steps",
        1000,
        "--warmup",
        0,
    ]
    ours, theirs = partial(steps_per_second, flags), partial(blackjax, step, batch)
    data = partial(logistic_data, rows, columns)
    return Race(f"sgld {size}", LOGISTIC, data, "BlackJAX", "steps", ours, theirs)


RACES = [race(size) for size in SIZES]
