"""What a second thread does for one chain's gradients.

The chain takes the same short steps with either number of threads.
"""

import json
import re
import tempfile
from pathlib import Path

from bench import child, ergode
from bench.child import Skip
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

SECONDS = 0.4
STEPS = 20
FLAGS = ("--chains", 1, "--method", "hmc", "--steps", STEPS, "--step-size", 1e-6)


def gradient_seconds(
    program: Program, threads: int, draws: int, options: Options
) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        fit = Path(scratch, "fit")
        command = [*ergode.sampling(program, fit, options), *FLAGS, "--warmup", 0]
        command += ["--keep", "lp__", "--draws", draws, "--threads", threads]
        child.run(command, options.limit)
        record = json.loads((fit / "run.json").read_text())
    return float(record["seconds"]["sample"] / record["gradient_evaluations"])


def measure(program: Program, options: Options) -> Row:
    check = [options.build / "ergode", "check", program.source, "--data", program.data]
    description = child.run(check, options.limit).stdout
    if not re.search(r"log density: .*shared among threads", description):
        raise Skip("it shares nothing")
    draws = 2 + int(SECONDS / STEPS / gradient_seconds(program, 1, 10, options))
    one, two = (gradient_seconds(program, count, draws, options) for count in (1, 2))
    return {"one thread us": 1e6 * one, "two threads us": 1e6 * two, "gain": one / two}


MODE = Mode(
    "Elapsed time for each gradient of one chain, with one thread and with two",
    ("one thread us", "two threads us", "gain"),
    measure,
    lambda rows: [spread("Times as fast with two", column(rows, "gain"))],
)
