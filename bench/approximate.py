"""Modes and approximations against CmdStan's, each as a whole process on one thread,
with default settings.

CmdStan's compile time is left out and ergode's is in. An approximation's error is the
root mean square, over the parameters, of its gaps in mean and in standard deviation
from a long MCMC fit, in that fit's standard deviations. Each figure is a median over
seeds.
"""

import contextlib
import csv
import math
import resource
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from bench import child, ergode, reference
from bench.child import Failure
from bench.mode import Mode, Options, Row, cell, column, spread
from bench.programs import Program

SEEDS = 5
# Our command, and CmdStan's. Its `laplace` needs a mode first, which is timed with it.
METHODS = {
    "optimize": ("optimize", ["optimize"]),
    "laplace": ("laplace", ["optimize jacobian=1", "laplace mode={mode}"]),
    "pathfinder": ("pathfinder", ["pathfinder"]),
    "mean-field": ("variational", ["variational"]),
    "full-rank": ("variational --family full-rank", ["variational algorithm=fullrank"]),
}
Moments = dict[str, tuple[float, float]]


def read(file: Path) -> dict[str, list[float]]:
    names, *rows = csv.reader(
        line for line in file.read_text().splitlines() if not line.startswith("#")
    )
    return {
        name: [float(row[index]) for row in rows] for index, name in enumerate(names)
    }


def truth(program: Program, options: Options) -> Moments:
    """The mean and standard deviation of each parameter that varies, by the name of its
    column.
    """
    rows = ergode.summary(program, None, options).values()
    dotted = str.maketrans("[,", "..", "]")
    varying = (row for row in rows if row["parameter"] and row["sd"])
    return {row["name"].translate(dotted): (row["mean"], row["sd"]) for row in varying}


def error(draws: dict[str, list[float]], moments: Moments) -> float:
    squares = []
    for name, (mean, sd) in moments.items():
        # Without the first row, which CmdStan's `variational` gives to the mean.
        scores = [(draw - mean) / sd for draw in draws[name][1:]]
        centre = sum(scores) / len(scores)
        width = math.hypot(*(score - centre for score in scores)) / math.sqrt(
            len(scores) - 1
        )
        squares.append(math.hypot(centre, width - 1))
    result = math.hypot(*squares) / math.sqrt(len(squares))
    return math.inf if math.isnan(result) else result


def timed(
    commands: Sequence[Sequence[object]], result: Path, moments: Moments, limit: int
) -> Row:
    """Seconds by the clock and of the processor, and a mode's log density or else the
    error.
    """

    def clocks() -> tuple[float, float]:
        return time.perf_counter(), sum(
            resource.getrusage(resource.RUSAGE_CHILDREN)[:2]
        )

    before = clocks()
    for command in commands:
        child.run(command, limit)
    seconds, processor = (
        end - start for start, end in zip(before, clocks(), strict=True)
    )
    draws = read(result)
    if not any(draws.values()):
        raise Failure("no draws")
    is_mode = len(next(iter(draws.values()))) == 1
    quality = draws["lp__"][0] if is_mode else error(draws, moments)
    return {"seconds": seconds, "processor": processor, "quality": quality}


def race(
    method: str, program: Program, executable: Path, moments: Moments, options: Options
) -> Row:
    """For each side that mostly succeeded, its medians."""
    runs: dict[str, list[Row]] = {"ergode": [], "cmdstan": []}
    for seed in range(options.seed, options.seed + SEEDS):
        with tempfile.TemporaryDirectory() as scratch:
            (ours, theirs), fit = METHODS[method], Path(scratch, "fit")
            files = [Path(scratch, f"{step}.csv") for step in range(len(theirs))]
            flags = [
                "--data",
                program.data,
                "--seed",
                seed,
                "--threads",
                1,
                "--output",
                fit,
            ]
            shared = [
                "data",
                f"file={program.data}",
                "random",
                f"seed={seed}",
                "output",
            ]
            steps = [
                [
                    executable,
                    *step.format(mode=files[0]).split(),
                    *shared,
                    f"file={file}",
                ]
                for step, file in zip(theirs, files, strict=True)
            ]
            own = [[options.build / "ergode", *ours.split(), program.source, *flags]]
            for side, commands, file in (
                ("ergode", own, fit / "chain_1.csv"),
                ("cmdstan", steps, files[-1]),
            ):
                with contextlib.suppress(Failure):
                    runs[side].append(timed(commands, file, moments, options.limit))
    return {
        side: {key: statistics.median(run[key] for run in done) for key in done[0]}
        | {"runs": len(done)}
        for side, done in runs.items()
        if 2 * len(done) > SEEDS
    }


def measure(program: Program, options: Options) -> Row:
    assert options.cmdstan
    executable = reference.build(
        program, options.cmdstan, options.cache / "optimised", level=3
    )
    moments, notes = truth(program, options), []
    row: Row = {"races": {}}
    for method in METHODS:
        sides = row["races"][method] = race(
            method, program, executable, moments, options
        )
        notes += [
            f"no {method} by {side}"
            for side in ("ergode", "cmdstan")
            if side not in sides
        ]
        if len(sides) == 2:
            ours, theirs = sides["ergode"], sides["cmdstan"]
            row[method] = theirs["seconds"] / ours["seconds"]
            row[f"{method} processor"] = theirs["processor"] / ours["processor"]
            if method == "optimize":
                row["lp lead"] = ours["quality"] - theirs["quality"]
            else:
                row[f"{method} error"] = (
                    f"{ours['quality']:.2f}/{cell(theirs['quality'])}"
                )
                row[f"{method} accuracy"] = min(theirs["quality"], 1e3) / min(
                    ours["quality"], 1e3
                )
    return row | ({"note": ", ".join(notes)} if notes else {})


def summarise(rows: list[Row]) -> list[str]:
    labels = {
        "": "times as fast",
        " processor": "by processor time",
        " accuracy": "times less error",
    }
    found = {
        (method, key): column(rows, method + key)
        for method in METHODS
        for key in labels
    }
    return [
        spread(f"{method}, {labels[key]}", ratios)
        for (method, key), ratios in found.items()
        if ratios
    ]


MODE = Mode(
    "Times as fast as CmdStan's mode and approximations, and the errors of both (ergode's/CmdStan's)",
    (
        *METHODS,
        "lp lead",
        *(f"{method} error" for method in METHODS if method != "optimize"),
    ),
    measure,
    summarise,
)
