"""Fits models on ergode through real cmdstanr and brms:
`python -m bench.brms [--race]`.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import child
from bench.mode import cell, spread
from bench.programs import ROOT

MODELS = ("multilevel", "ordinal", "spline")
# brms loads rstan, whose first build of this version can't load beside the TBB that
# CmdStan needs.
PACKAGES = ("r-base=4.4", "r-brms", "r-cmdstanr", "cmdstan=2.39", "r-rstan=2.32.7=*_1")
SCRIPT = ("Rscript", ROOT / "bench/brms.R")
LIMIT = 900


def run(environment: Path, cmdstan: Path, *command: object) -> str:
    # Activation names the C++ compiler, and also sets CMDSTAN, so ours comes after it.
    # conda-forge's CmdStan has precompiled headers turned off, which is not how CmdStan
    # comes.
    variables = [f"CMDSTAN={cmdstan}", "MAKEFLAGS=PRECOMPILED_HEADERS=true"]
    words = [
        str(word)
        for word in [
            "micromamba",
            "run",
            "-p",
            environment,
            "env",
            *variables,
            *command,
        ]
    ]
    return subprocess.run(
        words, stdout=subprocess.PIPE, text=True, timeout=LIMIT, check=True
    ).stdout


def race(environment: Path, ours: Path, theirs: Path) -> None:
    # What CmdStan builds only once is not timed.
    run(environment, theirs, "make", "-C", theirs, "examples/bernoulli/bernoulli")
    print(
        "Seconds of brm(): the first call, which compiles, and a second. Processor seconds are in brackets."
    )
    ratios: dict[str, dict[str, float]] = {"first": {}, "again": {}}
    for name in MODELS:
        sides: dict[str, Any] = {
            side: json.loads(
                run(environment, folder, *SCRIPT, "time", name).splitlines()[-1]
            )
            for side, folder in {"CmdStan": theirs, "ergode": ours}.items()
        }
        for side, fit in sides.items():
            times = (
                f"{call} {cell(fit[call]['wall'])} ({cell(fit[call]['cpu'])})"
                for call in ratios
            )
            least = min(row["ess_bulk"] for row in fit["rows"])
            print(
                f"{name:10} {side:7}",
                *times,
                f"least ESS {least:.0f}",
                sep="  ",
                flush=True,
            )
        for call, by_model in ratios.items():
            by_model[name] = (
                sides["CmdStan"][call]["wall"] / sides["ergode"][call]["wall"]
            )
        for one, other in zip(
            sides["CmdStan"]["rows"], sides["ergode"]["rows"], strict=True
        ):
            if abs(one["mean"] - other["mean"]) > 4 * math.hypot(
                one["mcse_mean"], other["mcse_mean"]
            ):
                raise child.Failure(f"the means differ: {one} and {other}")
    print(spread("Times as fast, with compiling", ratios["first"]))
    print(spread("Times as fast, without", ratios["again"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--race", action="store_true", help="time brm() against CmdStan instead")
    add(
        "--environment",
        type=Path,
        default=ROOT / "target/brms",
        help="of conda; made if it is missing",
    )
    add("--ergode", type=Path, help="the command; default: build it")
    arguments = parser.parse_args()
    environment, ergode = arguments.environment.resolve(), arguments.ergode
    if not environment.exists():
        create = [
            "micromamba",
            "create",
            "--yes",
            "--override-channels",
            "-c",
            "conda-forge",
            "-p",
        ]
        subprocess.run([*create, environment, *PACKAGES], check=True)
    if ergode is None:
        subprocess.run(
            ["cargo", "build", "--release", "--bin", "ergode"], cwd=ROOT, check=True
        )
        ergode = ROOT / "target/release/ergode"
    with tempfile.TemporaryDirectory() as scratch:
        ours = Path(scratch, "stand in")
        child.run([ergode, "cmdstan", ours], LIMIT)
        if arguments.race:
            race(environment, ours, environment / "bin/cmdstan")
        else:
            run(environment, ours, *SCRIPT, "check")
            print("cmdstanr and brms passed every check.")


if __name__ == "__main__":
    try:
        main()
    except (child.Failure, OSError, subprocess.SubprocessError) as failure:
        sys.exit(f"error: {failure}")
