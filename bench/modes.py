"""Modes, with the Jacobian, against those of Stan's own L-BFGS, which stanli has.

A mode counts as well defined if at least two of Stan's three searches succeed, and all
that do reach the same log density. A point whose log density is g under a mode's is
about √(2g) standard deviations from it.
"""

import json
import tempfile
from pathlib import Path

from bench import child, peers
from bench.child import Skip
from bench.mode import Mode, Options, Row, cell, column
from bench.programs import Program

SEEDS = 3
SAME = 0.01


def ours(program: Program, seed: int, options: Options) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        flags = [
            "--data",
            program.data,
            "--jacobian",
            "--seed",
            seed,
            "--keep",
            "lp__",
            "--output",
            scratch,
        ]
        flags += ["--starts", 1]  # As Stan has.
        child.run(
            [options.build / "ergode", "optimize", program.source, *flags],
            options.limit,
        )
        record = json.loads(Path(scratch, "run.json").read_text())
    return float(record["chains"][0]["searches"][0]["objective"])


def measure(program: Program, options: Options) -> Row:
    seeds = list(range(options.seed, options.seed + SEEDS))
    theirs = peers.ask("density.modes", program, options.limit, seeds=seeds)
    if len(theirs) < 2:
        raise Skip("Stan's searches fail")
    if not max(theirs) - min(theirs) < SAME:
        raise Skip(f"Stan's searches end up to {cell(max(theirs) - min(theirs))} apart")
    leads = [ours(program, seed, options) - max(theirs) for seed in seeds]
    row: Row = {
        "log density": max(theirs),
        "lead": max(leads),
        "starts": sum(it > -SAME for it in leads),
    }
    if not row["starts"]:
        row["failed"] = "every search ended lower"
    elif row["lead"] > SAME:
        row["note"] = "higher than Stan's"
    return row


def summarise(rows: list[Row]) -> list[str]:
    leads, starts = column(rows, "lead").values(), column(rows, "starts").values()
    same, higher = (
        sum(abs(lead) <= SAME for lead in leads),
        sum(lead > SAME for lead in leads),
    )
    return [
        f"Of {len(leads)} well defined modes, {same} are the same within {SAME} and {higher} are higher.",
        f"{sum(starts)} of {SEEDS * len(starts)} searches got as high.",
    ]


MODE = Mode(
    "The lead of our mode's log density over Stan's",
    ("log density", "lead", "starts"),
    measure,
    summarise,
)
