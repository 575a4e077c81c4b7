"""A race between one of our methods and a peer's, on a program and data that the race
makes.
"""

import json
import math
import random
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import child
from bench.mode import Options
from bench.programs import Program

# Each side is timed on a run that lasts at least this long.
SECONDS = 0.5

LOGISTIC = """
data { int N; int D; matrix[N, D] x; array[N] int y; }
parameters { vector[D] beta; }
model { beta ~ std_normal(); y ~ bernoulli_logit(x * beta); }
"""

Side = Callable[[Program, Options], float]


@dataclass(frozen=True)
class Race:
    name: str
    source: str
    data: Callable[[], dict[str, Any]]
    peer: str
    # What each side returns is a count of these for each second.
    unit: str
    ours: Side
    theirs: Side


def logistic_data(rows: int, columns: int) -> dict[str, Any]:
    rng = random.Random(1)
    beta = [rng.gauss(0, columns**-0.5) for _ in range(columns)]
    x = [[round(rng.gauss(0, 1), 4) for _ in beta] for _ in range(rows)]
    odds = [math.exp(sum(a * b for a, b in zip(row, beta, strict=True))) for row in x]
    return dict(
        N=rows, D=columns, x=x, y=[int(rng.random() < odd / (1 + odd)) for odd in odds]
    )


def sample(
    flags: Sequence[object], fit: Path, program: Program, options: Options
) -> float:
    """Runs one chain, and returns the seconds that it sampled for."""
    command = [
        options.build / "ergode",
        "sample",
        program.source,
        "--data",
        program.data,
        "--output",
        fit,
    ]
    child.run([*command, "--chains", 1, "--seed", options.seed, *flags], options.limit)
    return float(json.loads((fit / "run.json").read_text())["seconds"]["sample"])


def iterations_per_second(
    flags: Sequence[object], program: Program, options: Options
) -> float:
    """Of one chain with no warm-up that keeps ten draws. Only compiling the gradient is
    left out.
    """
    thin = 1
    while True:
        with tempfile.TemporaryDirectory() as scratch:
            run = ["--warmup", 0, "--draws", 10, "--thin", thin, *flags]
            seconds = sample(run, Path(scratch, "fit"), program, options)
        if seconds >= SECONDS:
            return 10 * thin / seconds
        thin = math.ceil(1.5 * thin * SECONDS / seconds)
