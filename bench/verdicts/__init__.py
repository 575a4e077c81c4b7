"""How often a clean verdict goes with a wrong answer, over many seeds of targets whose
answers are exact.

A run is wrong if the mean of any of its target's quantities is more than 4 of its own
Monte Carlo standard errors from the truth. Stan's NUTS, as stanli has it, is judged by
the same rule and by Stan's usual checks.
"""

import json
import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench import ergode, peers
from bench.child import Failure
from bench.mode import Mode, Options, Row
from bench.programs import Program

if TYPE_CHECKING:
    from bench.verdicts.case import Case

WRONG_ERRORS = 4
DRAWS = 1000


@cache
def cases() -> dict[str, Callable[[], "Case"]]:
    """By name, which begins with the target's set."""
    # Late, as the other modes do without NumPy.
    from bench.verdicts import multimodal, unimodal, unseen

    sets = {"modes": multimodal.CASES, "single": unimodal.CASES}
    sets |= {"unseen-modes": unseen.MULTIMODAL, "unseen-single": unseen.UNIMODAL}
    return {
        f"{name}-{case.__name__}": case
        for name, members in sets.items()
        for case in members
    }


def programs(folder: Path, pattern: str) -> list[Program]:
    """Writes the targets whose names match, each with its answers as its reference."""
    written = []
    for name in (name for name in cases() if re.search(pattern, name)):
        case, program = cases()[name](), Program(folder / f"{name}.stan")
        program.source.write_text(case.program())
        program.data.write_text(
            json.dumps(case.data, default=lambda array: array.tolist())
        )
        program.reference.write_text(json.dumps(case.answers))
        written.append(program)
    return written


def ours(program: Program, options: Options) -> dict[str, Any]:
    """Whether the verdict is clean, and each answer's mean and Monte Carlo standard
    error.
    """
    try:
        summary = ergode.fit(program, ["--chains", options.chains], options)
    except Failure:
        return {"clean": False, "answers": []}
    answers = [row for row in summary["variables"] if row["name"].startswith("answer[")]
    return {
        "clean": summary["verdict"]["ok"],
        "answers": [(row["mean"], row["mcse_mean"]) for row in answers],
    }


def errors(run: dict[str, Any], exact: dict[str, float], draws: int) -> list[float]:
    """In standard errors. That of a probability is at least what independent draws
    would have.
    """
    from bench.verdicts.case import is_probability

    gaps = []
    for (mean, error), (expression, truth) in zip(
        run["answers"], exact.items(), strict=False
    ):
        least = (
            math.sqrt(truth * (1 - truth) / draws) if is_probability(expression) else 0
        )
        error = max(error or 0, least)
        gaps.append(
            abs(mean - truth) / error if error > 0 and mean is not None else math.inf
        )
    return gaps or [math.inf]


def tally(runs: list[dict[str, Any]], exact: dict[str, float], draws: int) -> Row:
    """Percentages of the runs, and the last of the answers in clean runs."""
    clean = [errors(run, exact, draws) for run in runs if run["clean"]]
    wrong = sum(max(gaps) > WRONG_ERRORS for gaps in clean)
    gaps = [gap for gaps in clean for gap in gaps]
    row: Row = {
        "clean, wrong": 100 * wrong / len(runs),
        "clean, right": 100 * (len(clean) - wrong) / len(runs),
        "warned": 100 * (len(runs) - len(clean)) / len(runs),
    }
    return row | (
        {"beyond 2": 100 * sum(gap > 2 for gap in gaps) / len(gaps)} if gaps else {}
    )


def measure(program: Program, options: Options) -> Row:
    exact = json.loads(program.reference.read_text())
    seeds = range(options.seed, options.seed + options.seeds)
    row = tally(
        [ours(program, replace(options, seed=seed)) for seed in seeds],
        exact,
        DRAWS * options.chains,
    )
    if options.peer_seeds:
        try:
            seeds = range(options.seed, options.seed + options.peer_seeds)
            runs = peers.ask(
                "sampling.stanli_verdicts", program, options.limit, seeds=list(seeds)
            )
            row |= {
                f"Stan: {name}": value
                for name, value in tally(runs, exact, 4 * DRAWS).items()
            }
        except Failure as failure:
            row["note"] = f"Stan: {failure}"
    return row


def summarise(rows: list[Row]) -> list[str]:
    lines = []
    for name in dict.fromkeys(row["program"].rpartition("-")[0] for row in rows):
        members = [row for row in rows if row["program"].rpartition("-")[0] == name]
        columns = {
            column: [row[column] for row in members if column in row]
            for column in MODE.columns
        }
        means = (
            f"{column} {sum(values) / len(values):.1f}"
            for column, values in columns.items()
            if values
        )
        lines.append(
            f"Mean percentages over the {len(members)} of {name}: {'; '.join(means)}"
        )
    return lines


OUTCOMES = ("clean, wrong", "clean, right", "warned", "beyond 2")
MODE = Mode(
    "Percentages of runs by verdict and answer, and of clean runs' errors beyond 2 standard errors",
    (*OUTCOMES, *(f"Stan: {name}" for name in OUTCOMES)),
    measure,
    summarise,
)
