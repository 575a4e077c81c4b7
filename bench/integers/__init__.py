"""Classic models with integer parameters, as they are written on paper, against the
same models summed out by hand, JAGS, and NumPyro's enumeration.

A figure is the least bulk or tail ESS of a real parameter for each second of processor
time, on one thread, from the program's text to its draws.

- ergode runs its default fit, and saves the real parameters. The hand-summed program
  draws the integers as generated quantities; "bare" is that program without them. Each
  figure is the median of several seeds.
- JAGS runs one chain of 1,000 and 10,000 iterations from the true values. Its time to
  compile counts once.
- NumPyro runs one chain of 1,000 and 1,000, and draws no integers. Its time to compile
  is shared among four such chains, and is left out of "warm".
"""

import json
import re
import resource
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import child, jags, peers
from bench.integers import data
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

FOLDER = Path(__file__).parent / "programs"
NAMES = sorted(path.stem for path in FOLDER.glob("*.jags"))
SEEDS = 5
CHAINS = 4


def simulated(name: str, *rows: int) -> data.Simulated:
    simulate: Callable[..., data.Simulated] = getattr(data, name)
    return simulate(*rows)


def reals(name: str) -> list[str]:
    return [variable for variable in simulated(name)[1] if variable != "z"]


def programs(folder: Path, pattern: str) -> list[Program]:
    chosen = [Program(folder / f"{it}.stan") for it in NAMES if re.search(pattern, it)]
    for program in chosen:
        program.source.write_text((FOLDER / program.source.name).read_text())
        program.data.write_text(json.dumps(simulated(program.name)[0]))
    return chosen


def processor_seconds(work: Callable[[], object]) -> float:
    """Of the processes that some work runs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime


def judge(fit: Path, options: Options) -> tuple[float, bool]:
    """The least ESS of a fit, and its verdict."""
    command = [options.build / "ergode", "summary", fit, "--json"]
    summary = json.loads(child.run(command, options.limit).stdout)
    rows = [row for row in summary["variables"] if row["name"] != "lp__"]
    least = min(min(row["ess_bulk"], row["ess_tail"]) for row in rows)
    return float(least), bool(summary["verdict"]["ok"])


def ours(
    text: str, program: Program, seed: int, options: Options
) -> tuple[float, bool]:
    with tempfile.TemporaryDirectory() as scratch:
        source, fit = Path(scratch, "model.stan"), Path(scratch, "fit")
        source.write_text(text)
        command = [options.build / "ergode", "sample", source, "--data", program.data]
        flags = ["--seed", seed, "--threads", 1, "--output", fit]
        flags += ["--keep", ",".join(reals(program.name))]
        seconds = processor_seconds(lambda: child.run(command + flags, options.limit))
        ess, is_clean = judge(fit, options)
    return ess / seconds, is_clean


def with_jags(program: Program, options: Options) -> Row:
    model = (FOLDER / f"{program.name}.jags").read_text()
    values, kept = simulated(program.name), reals(program.name)
    with tempfile.TemporaryDirectory() as scratch:
        fit = Path(scratch, "fit.csv")
        seconds = processor_seconds(
            lambda: jags.sample(model, values, kept, (1000, 10_000), fit, options)
        )
        return {"JAGS": judge(fit, options)[0] / seconds}


def with_numpyro(program: Program, options: Options) -> Row:
    run: dict[str, Any] = peers.ask(
        "enumeration.fit", program, options.limit, seed=options.seed
    )
    with tempfile.TemporaryDirectory() as scratch:
        fit = Path(scratch, "fit.csv")
        header = [f"x.{number + 1}" for number in range(len(run["draws"][0]))]
        rows = [header, *run["draws"]]
        fit.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        ess = judge(fit, options)[0]
    return {
        "NumPyro": ess / (run["compile"] / CHAINS + run["sample"]),
        "warm": ess / run["sample"],
    }


def measure(program: Program, options: Options) -> Row:
    by_hand = (FOLDER / f"{program.name}.summed.stan").read_text()
    texts = {
        "ergode": program.source.read_text(),
        "by hand": by_hand,
        "bare": by_hand.partition("generated quantities")[0],
    }
    runs: dict[str, list[tuple[float, bool]]] = {side: [] for side in texts}
    for seed in range(options.seed, options.seed + SEEDS):
        for side, text in texts.items():
            runs[side].append(ours(text, program, seed, options))
    row: Row = {side: statistics.median(it for it, _ in runs[side]) for side in runs}
    row["clean"] = f"{sum(is_clean for _, is_clean in runs['ergode'])}/{SEEDS}"
    row["of hand"] = row["ergode"] / row["by hand"]
    row["of bare"] = row["ergode"] / row["bare"]
    for name, peer in dict(JAGS=with_jags, NumPyro=with_numpyro).items():
        try:
            row |= peer(program, options)
        except child.Skip as reason:
            row["note"] = f"{row.get('note', '')}{name}: {reason}. "
    if best := max(row.get("JAGS", 0), row.get("NumPyro", 0)):
        row["of peers"] = row["ergode"] / best
    return row


def summarise(rows: list[Row]) -> list[str]:
    return [
        spread("Speed, times the hand-summed program's", column(rows, "of hand")),
        spread("Times that of one that draws no integers", column(rows, "of bare")),
        spread("Times the better peer's", column(rows, "of peers")),
    ]


SIDES = ("ergode", "by hand", "bare", "JAGS", "NumPyro", "warm")
MODE = Mode(
    "Effective draws per second of models with integer parameters",
    (*SIDES, "of hand", "of bare", "of peers", "clean"),
    measure,
    summarise,
)
