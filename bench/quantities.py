"""The time for the values of a draw against stanli's fast mode, by the method of
`bench.gradient`.
"""

import re

from bench import ergode, peers
from bench.child import Skip
from bench.gradient import ROUNDS, SECONDS_A_ROUND
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program


def measure(program: Program, options: Options) -> Row:
    derived = r"(transformed\s+parameters|generated\s+quantities)\s*{"
    if not re.search(derived, program.source.read_text()):
        raise Skip("it derives nothing")
    accepted = peers.ask("density.evaluate", program, options.limit, seed=options.seed)
    points = [result["point"] for result in accepted]
    asked = dict(points=points, duration=SECONDS_A_ROUND)
    theirs, ours = [], []
    for _ in range(ROUNDS):
        theirs.append(peers.ask("density.draw_timing", program, options.limit, **asked))
        ours.append(
            ergode.timing(program, points, SECONDS_A_ROUND, "avx512", options, "draw")
        )
    each = min(run["draw"] for run in ours)
    return {
        "start ms": 1e3 * min(run["start"] for run in ours),
        "draw us": 1e6 * each,
        "stanli us": 1e6 * min(theirs),
        "ratio": min(theirs) / each,
    }


MODE = Mode(
    "Time for a draw's transformed parameters and generated quantities, against stanli",
    ("start ms", "draw us", "stanli us", "ratio"),
    measure,
    lambda rows: [spread("A draw's values, times as fast", column(rows, "ratio"))],
)
