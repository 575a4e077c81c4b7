"""Holds the library to mpmath at huge and tiny shapes, scales and counts, and in both
far tails.

    cargo build --release --example evaluate
    python sweep.py target/release/examples/evaluate [PATTERN]    # lists what is out of tolerance
    python sweep.py --table > sweep.jsonl                         # the first few points, for the tests

A result may be off by 1e-9 of its size, plus what 64 roundings of each argument would
do to it.
"""

import argparse
import json
import math
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from mpmath import mp
from sweep_cases import CASES, Case, Function

mp.dps = 150
TOLERANCE = 1e-9
ROUNDING = 64 * 2.0**-53
STEP = mp.mpf(10) ** -55
# Unrelated sizes, so that the moves of the arguments do not cancel.
NUDGES = (1, -1.7, 2.3, -3.1, 3.7)
POINTS = 60
POINTS_IN_TABLE = 4


@dataclass
class Expected:
    """The value and then the derivatives, with how far off each may be."""

    program: str
    point: list[float]
    numbers: list[float]
    allowed: list[float]


def derivatives(
    function: Function, arguments: list[mp.mpf], free: list[int]
) -> list[mp.mpf]:
    value = function(*arguments)

    def slope(index: int) -> mp.mpf:
        step = STEP * (abs(arguments[index]) or 1)
        return (
            function(*(x + step * (k == index) for k, x in enumerate(arguments)))
            - value
        ) / step

    return [value, *map(slope, free)]


def expect(case: Case, values: tuple[float, ...]) -> Expected | None:
    """Nothing, if a result is beyond the range of doubles. Ints become literals, and
    the rest parameters.
    """
    names = list(dict.fromkeys(re.findall(r"\b[a-zA-Z]\b", case.call)))
    free = [index for index, value in enumerate(values) if isinstance(value, float)]
    arguments = [mp.mpf(value) for value in values]
    exact = derivatives(case.function, arguments, free)
    if not all(mp.im(number) == 0 and abs(number) < 1e290 for number in exact):
        return None
    nudged = [
        x * (1 + mp.mpf(1e-40) * NUDGES[k] * (k in free))
        for k, x in enumerate(arguments)
    ]
    moved = derivatives(case.function, nudged, free)
    # A log density matters by its differences, and anything else by its ratios.
    floor = 1 if case.is_density else 0
    sensitivity = sum(
        abs(arguments[index] * slope)
        for index, slope in zip(free, exact[1:], strict=True)
    )
    allowed = [TOLERANCE * (abs(exact[0]) + floor) + ROUNDING * sensitivity]
    for index, slope, other in zip(free, exact[1:], moved[1:], strict=True):
        # What would go unseen in the value, over a doubling of the argument.
        unseen = TOLERANCE * max(floor, min(abs(exact[0]), 1)) + ROUNDING * abs(
            exact[0]
        )
        conditioning = ROUNDING * abs(other - slope) * 1e40
        allowed.append(
            TOLERANCE * abs(slope)
            + unseen / (abs(arguments[index]) or 1)
            + conditioning
        )
    call = case.call
    for name, value in zip(names, values, strict=True):
        call = (
            call
            if isinstance(value, float)
            else re.sub(rf"\b{name}\b", str(value), call)
        )
    declarations = "".join(f"real {names[index]}; " for index in free)
    program = f"parameters {{ {declarations}}} model {{ target += {call}; }}"
    point = [values[index] for index in free]
    return Expected(
        program, point, [float(x) for x in exact], [float(x) + 1e-250 for x in allowed]
    )


def expectations(case: Case, count: int) -> Iterator[Expected]:
    """At points of its grid in a fixed random order. The tails of one family take the
    same ones.
    """
    points = sorted(set(case.points))
    random.Random(0).shuffle(points)
    return filter(None, (expect(case, values) for values in points[:count]))


def answers(evaluate: str, batch: list[Expected]) -> list[list[list[float]]]:
    """For each point, the numbers from each back end."""
    lines = []
    for earlier, expected in zip([None, *batch], batch, strict=False):
        if earlier is None or earlier.program != expected.program:
            lines.append(expected.program)
        lines.append("@" + " ".join(map(repr, expected.point)))
    output = subprocess.run(
        [evaluate],
        input="\n".join(lines),
        text=True,
        stdout=subprocess.PIPE,
        check=True,
    )
    return [
        [[*map(float, part.split())] for part in line.split(";")]
        for line in output.stdout.splitlines()
    ]


def excess(expected: Expected, found: list[float]) -> float:
    """The worst error, as a multiple of what is allowed."""
    triples = zip(found, expected.numbers, expected.allowed, strict=True)
    return max(
        abs(got - wanted) / allowed if math.isfinite(got) else math.inf
        for got, wanted, allowed in triples
    )


def sweep(evaluate: str, pattern: str) -> bool:
    counts: Counter[str] = Counter()
    for case in (case for case in CASES if re.search(pattern, case.call)):
        batch = sorted(
            expectations(case, POINTS), key=lambda expected: expected.program
        )
        counts.update(functions=1, points=len(batch))
        for expected, back_ends in zip(batch, answers(evaluate, batch), strict=True):
            worst, found = max((excess(expected, found), found) for found in back_ends)
            if worst > 1:
                counts.update(misses=1)
                print(
                    f"{case.call} is out by a factor of {worst:.1g}: {expected}, but got {found}",
                    flush=True,
                )
    print(
        f"{counts['functions']} functions, {counts['points']} points, {counts['misses']} out of tolerance"
    )
    return not counts["misses"]


def print_table() -> None:
    def rounded(numbers: list[float], digits: int) -> list[float]:
        return [float(f"{number:.{digits}g}") for number in numbers]

    for case in CASES:
        for expected in expectations(case, POINTS_IN_TABLE):
            row = vars(expected) | {
                "numbers": rounded(expected.numbers, 12),
                "allowed": rounded(expected.allowed, 2),
            }
            print(json.dumps(row, separators=(",", ":")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--table", action="store_true")
    parser.add_argument(
        "evaluate", nargs="?", default="target/release/examples/evaluate"
    )
    parser.add_argument("pattern", nargs="?", default="")
    options = parser.parse_args()
    if options.table:
        print_table()
    else:
        sys.exit(not sweep(options.evaluate, options.pattern))
