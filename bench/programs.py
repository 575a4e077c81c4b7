"""Programs with their data, points to evaluate them at, and what it means for two
results to agree.
"""

import math
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

ROOT = Path(__file__).resolve().parent.parent
POINTS = 3
TOLERANCE = 1e-9
# Two solvers choose different steps, so they agree only as far as each is accurate.
ODE_TOLERANCE = 1e-4


class Density(TypedDict):
    log_density: float
    gradient: list[float]


class Evaluation(Density):
    point: list[float]


@dataclass(frozen=True)
class Program:
    source: Path

    @property
    def name(self) -> str:
        return self.source.stem

    @property
    def data(self) -> Path:
        return self.source.with_suffix(".json")

    @property
    def reference(self) -> Path:
        return self.source.with_suffix(".reference.json")

    @property
    def tolerance(self) -> float:
        solves = re.search(
            r"\b(integrate_ode|ode_(rk45|ckrk|bdf|adams))\w*\s*\(",
            self.source.read_text(),
        )
        return ODE_TOLERANCE if solves else TOLERANCE


def find(folder: Path, pattern: str) -> list[Program]:
    """The programs in a folder that have data, and a match for the pattern in their
    name.
    """
    programs = map(Program, sorted(folder.resolve().glob("*.stan")))
    return [
        program
        for program in programs
        if program.data.exists() and re.search(pattern, program.name)
    ]


def candidates(dimension: int, seed: int) -> Iterator[list[float]]:
    """Points to try in turn. Some programs accept only points far from the origin, some
    only near.
    """
    rng = random.Random(seed)
    for radius in [1.0] * 20 + [2.0] * 40 + [0.3] * 20 + [0.03] * 20:
        yield [round(rng.uniform(-radius, radius), 6) for _ in range(dimension)]


def is_finite(density: Density) -> bool:
    return all(map(math.isfinite, [density["log_density"], *density["gradient"]]))


def distance(expected: Sequence[Density], found: Sequence[Density]) -> float:
    """The largest error of any log density or gradient, relative to its largest entry
    or to 1.
    """

    def apart(wanted: list[float], got: list[float]) -> float:
        gaps = [abs(a - b) for a, b in zip(wanted, got, strict=True)]
        return max(gaps, default=0) / max([1, *map(abs, wanted)])

    if not all(map(is_finite, found)):
        return math.inf
    return max(
        max(
            apart([a["log_density"]], [b["log_density"]]),
            apart(a["gradient"], b["gradient"]),
        )
        for a, b in zip(expected, found, strict=True)
    )
