"""Races this build's default fits against those of an earlier build.

Each fit runs on one core. Its processor time leaves out the diagnostics, and its
effective draws are the smallest bulk or tail ESS of any parameter. The baseline's
results are kept in the programs' folder, by the contents of all that they depend on.
"""

import hashlib
import json
import os
import resource
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from bench import child
from bench.child import Failure
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

GREATEST_GAIN = 100.0
# The verdict's limits, for a build that does not print it.
R_HAT_LIMIT = 1.01
ESS_ENOUGH = 400

Run = dict[str, Any]


def race(build: Path, program: Program, seed: int, options: Options) -> Run | None:
    """What the `race` example prints, and its processor time. None past the limit."""

    def confine() -> None:
        # Concurrent races get different cores more often than not.
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[os.getpid() % len(cores)]])
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (options.limit, options.limit + 1))

    command = [build, program.source, program.data, seed, options.chains]
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=output,
            preexec_fn=confine,  # noqa: PLW1509, as there are no other threads
        )
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if process.returncode == -signal.SIGXCPU:
        return None
    child.require_success(process.returncode, printed)
    run: Run = json.loads(printed.splitlines()[-1])
    share_of_fit = run["seconds"] / elapsed
    return run | {"processor_seconds": (usage.ru_utime + usage.ru_stime) * share_of_fit}


def baseline(build: Path, program: Program, seed: int, options: Options) -> Run | None:
    """A race, which is run only if no earlier one settles it."""
    digest = hashlib.sha256(f"{seed} {options.chains}".encode())
    for path in (build, program.source, program.data):
        digest.update(path.read_bytes())
    kept = program.source.with_name("baseline") / f"{digest.hexdigest()[:20]}.json"
    record = json.loads(kept.read_text()) if kept.exists() else None
    if not record or (record["run"] is None and record["limit"] < options.limit):
        record = {"limit": options.limit, "run": race(build, program, seed, options)}
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(record))
    run: Run | None = record["run"]
    return run


def effective_draws(run: Run) -> float:
    """At least 1, which a chain that never moves also has."""
    return float(max(1, min(run["ess_bulk"] or 0, run["ess_tail"] or 0)))


def is_clean(run: Run) -> bool:
    if "problems" in run:
        return not run["problems"]
    return bool(
        effective_draws(run) >= ESS_ENOUGH
        and run["r_hat"] <= R_HAT_LIMIT
        and not run["divergences"]
    )


def tally(runs: list[Run | None]) -> Row:
    """Geometric means over the seeds, if all finished, and how many were clean."""
    finished = [run for run in runs if run]
    clean = sum(is_clean(run) for run in finished)
    row: Row = {"clean": f"{clean}/{len(runs)}"}
    if len(finished) < len(runs):
        return row
    draws = statistics.geometric_mean(map(effective_draws, finished))
    seconds = statistics.geometric_mean(run["processor_seconds"] for run in finished)
    return row | {"ESS": draws, "seconds": seconds, "ESS/s": draws / seconds}


def compare(ours: list[Run | None], theirs: list[Run | None]) -> Row:
    row = tally(ours)
    row |= {f"base {name}": value for name, value in tally(theirs).items()}
    if None in ours:
        return row | {"failed": "out of time"}
    if None in theirs:
        return row | {"skipped": "the baseline is out of time"}
    row["gain"] = min(row["ESS/s"] / row["base ESS/s"], GREATEST_GAIN)
    problems = {kind for run in ours if run for kind in run.get("problems", [])}
    return row | ({"note": ", ".join(sorted(problems))} if problems else {})


def measure(program: Program, options: Options) -> Row:
    build = options.build / "examples/race"
    if options.baseline is None or not (options.baseline.exists() and build.exists()):
        raise Failure(f"{build} or {options.baseline} does not exist")
    seeds = range(options.seed, options.seed + options.seeds)
    theirs = [baseline(options.baseline, program, seed, options) for seed in seeds]
    ours = [race(build, program, seed, options) for seed in seeds]
    return compare(ours, theirs)


def summarise(rows: list[Row]) -> list[str]:
    label = f"Gain, with none counted above {GREATEST_GAIN:.0f}"
    return [spread(label, column(rows, "gain"))]


FIGURES = ("ESS", "seconds", "ESS/s", "clean")
MODE = Mode(
    "Effective draws per processor second, against another build's race example",
    (*FIGURES, *(f"base {name}" for name in FIGURES), "gain"),
    measure,
    summarise,
)
