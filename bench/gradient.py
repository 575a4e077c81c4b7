"""Start-up and gradient times against stanli's fast mode.

Both sides start in a fresh process, read the same files and cycle through the same
points. They take turns, and each keeps its best time, so that a busy spell on the
machine is not charged to one of them.
"""

import statistics

from bench import ergode, peers
from bench.mode import Mode, Options, Row, cell, column, spread
from bench.programs import Program

ROUNDS = 3
SECONDS_A_ROUND = 0.02
NARROWER = ("avx2", "portable")


def measure(program: Program, options: Options) -> Row:
    accepted = peers.ask("density.evaluate", program, options.limit, seed=options.seed)
    points = [result["point"] for result in accepted]
    rounds = [
        (
            peers.ask(
                "density.timing",
                program,
                options.limit,
                points=points,
                duration=SECONDS_A_ROUND,
            ),
            *(
                ergode.timing(program, points, SECONDS_A_ROUND, isa, options)
                for isa in ("avx512", *NARROWER)
            ),
        )
        for _ in range(ROUNDS)
    ]
    theirs, ours, *narrower = (
        {key: min(run[key] for run in side) for key in side[0]}
        for side in zip(*rounds, strict=True)
    )
    return {
        "start ms": 1e3 * ours["start"],
        "stanli ms": 1e3 * theirs["start"],
        "stanli warm ms": 1e3 * theirs["restart"],
        "start ratio": theirs["start"] / ours["start"],
        "warm ratio": theirs["restart"] / ours["start"],
        "gradient us": 1e6 * ours["gradient"],
        "stanli us": 1e6 * theirs["gradient"],
        "gradient ratio": theirs["gradient"] / ours["gradient"],
    } | {
        isa: theirs["gradient"] / own["gradient"]
        for isa, own in zip(NARROWER, narrower, strict=True)
    }


def summarise(rows: list[Row]) -> list[str]:
    lines = [
        spread("Gradient, times as fast", column(rows, "gradient ratio")),
        *(
            spread(f"The same with ERGODE_ISA={isa}", column(rows, isa))
            for isa in NARROWER
        ),
        spread("Start-up, times as fast", column(rows, "start ratio")),
        spread("The same, against stanli's second model", column(rows, "warm ratio")),
    ]
    if column(rows, "start ms"):
        ours, cold, warm = (
            cell(statistics.median(column(rows, name).values()))
            for name in MODE.columns[:3]
        )
        lines.append(
            f"Median start-up: {ours} ms; stanli {cold} ms, or {warm} ms for a process's second model"
        )
    return lines


MODE = Mode(
    "Time from source to first gradient, and for each gradient, against stanli's fast mode",
    (
        "start ms",
        "stanli ms",
        "stanli warm ms",
        "start ratio",
        "gradient us",
        "stanli us",
        "gradient ratio",
        *NARROWER,
    ),
    measure,
    summarise,
)
