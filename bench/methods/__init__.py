"""Each method against the peer that is known for it, on a small and a large model."""

import json
import re
from pathlib import Path

from bench.methods import basic, gibbs, riemannian, sgld
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

RACES = {
    race.name: race
    for race in [*basic.RACES, *gibbs.RACES, *sgld.RACES, *riemannian.RACES]
}


def programs(folder: Path, pattern: str) -> list[Program]:
    """Writes the program and data of each race that has a match for the pattern in its
    name.
    """
    chosen = [
        Program(folder / f"{name}.stan") for name in RACES if re.search(pattern, name)
    ]
    for program in chosen:
        program.source.write_text(RACES[program.name].source)
        program.data.write_text(json.dumps(RACES[program.name].data()))
    return chosen


def measure(program: Program, options: Options) -> Row:
    race = RACES[program.name]
    ours, theirs = race.ours(program, options), race.theirs(program, options)
    return {
        "unit": race.unit,
        "peer": race.peer,
        "ergode /s": ours,
        "peer /s": theirs,
        "ratio": ours / theirs,
    }


MODE = Mode(
    "Each method against its peer, on programs of the tool's own",
    ("unit", "peer", "ergode /s", "peer /s", "ratio"),
    measure,
    lambda rows: [spread("Speed, times the peer's", column(rows, "ratio"))],
)
