"""Our side of a race in which a draw takes many steps, and the method compiles code of
its own.
"""

import csv
import math
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.child import Failure
from bench.methods.race import SECONDS, sample
from bench.mode import Options
from bench.programs import Program


def steps_per_second(
    flags: Sequence[object], program: Program, options: Options
) -> float:
    """Of one chain. The time of a run of one draw is taken off, which leaves out
    compiling and warm-up.
    """

    def run(draws: int) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as scratch:
            fit = Path(scratch, "fit")
            seconds = sample(["--draws", draws, *flags], fit, program, options)
            lines = (
                line
                for line in (fit / "chain_1.csv").read_text().splitlines()
                if line[0] != "#"
            )
            rows = list(csv.DictReader(lines))
        if (
            draws > 1
            and statistics.mean(float(row["accept_stat__"]) for row in rows) < 0.5
        ):
            raise Failure("most trajectories are rejected")
        return sum(float(row["n_leapfrog__"]) for row in rows), seconds

    (first_steps, start), draws = min(run(1) for _ in range(2)), 10
    while True:
        steps, seconds = run(draws)
        if seconds - start >= max(SECONDS, 3 * start):
            return (steps - first_steps) / (seconds - start)
        draws = math.ceil(
            draws * min(10, 1.5 * max(SECONDS, 3 * start) / max(seconds - start, 1e-3))
        )
