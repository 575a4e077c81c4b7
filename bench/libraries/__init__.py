"""Whole fits of one model by ergode and by the library that it is written for: emcee,
nutpie or NumPyro.

It needs `pip install .`. Each side runs in a fresh process with empty caches. Effective
draws are the least bulk or tail ESS of any parameter. The first fit counts compiling,
and the median of the later ones doesn't.
"""

import re
import statistics
import tempfile
from pathlib import Path
from typing import Any

from bench import peers
from bench.child import Failure
from bench.fit import MAX_R_HAT
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

COMMON = ("regression", "logistic", "hierarchy", "mixture")
MODELS = {
    "emcee": (*COMMON, "growth"),
    "nutpie": (*COMMON, "volatility"),
    "numpyro": (*COMMON, "volatility"),
}
RATIOS = {
    "ratio": "without compiling",
    "processor ratio": "the same, in processor time",
    "first ratio": "with compiling",
    "first processor": "the same, in processor time",
}


def programs(_: Path, pattern: str) -> list[Program]:
    names = [f"{peer} {model}" for peer, models in MODELS.items() for model in models]
    return [Program(Path(name)) for name in names if re.search(pattern, name)]


def speeds(program: Program, options: Options, side: str) -> dict[str, float]:
    peer = program.name.split()[0]
    with tempfile.TemporaryDirectory() as cache:
        fits: list[Any] = peers.ask(
            f"race_{peer}.fits",
            program,
            options.limit,
            side=side,
            seed=options.seed,
            cache=cache,
        )
    worst = statistics.median(fit["r_hat"] for fit in fits)
    if worst > MAX_R_HAT:
        raise Failure(f"{side}: R-hat {worst:.2f}")
    effective = [min(fit["ess_bulk"], fit["ess_tail"]) for fit in fits]

    def later(clock: str) -> float:
        return float(
            statistics.median(
                n / fit[clock] for n, fit in zip(effective[1:], fits[1:], strict=True)
            )
        )

    clocks = ("seconds", "processor")
    first = [statistics.median(effective) / fits[0][clock] for clock in clocks]
    return dict(zip(RATIOS, [*map(later, clocks), *first], strict=True))


def measure(program: Program, options: Options) -> Row:
    ours, theirs = speeds(program, options, "ergode"), speeds(program, options, "peer")
    return {"ergode /s": ours["ratio"], "peer /s": theirs["ratio"]} | {
        ratio: ours[ratio] / theirs[ratio] for ratio in RATIOS
    }


def summarise(rows: list[Row]) -> list[str]:
    races = {
        peer: [row for row in rows if row["program"].startswith(peer)]
        for peer in MODELS
    }
    return [
        spread(f"Times {peer}'s, {meaning}", column(own, ratio))
        for peer, own in races.items()
        for ratio, meaning in RATIOS.items()
        if own
    ]


MODE = Mode(
    "Effective draws per second of Python functions, PyMC and NumPyro models, against their usual samplers",
    ("ergode /s", "peer /s", *RATIOS),
    measure,
    summarise,
)
