"""A multilevel logistic regression with up to ten million rows, written as a loop and
as one statement.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np

from bench import child, ergode
from bench.mode import Mode, Options, Row
from bench.programs import Program

GROUPS, PREDICTORS = 1000, 3
SOURCE = """data {
  int N, J, K; array[N] int<lower=1, upper=J> g; matrix[N, K] X; array[N] int<lower=0, upper=1> y;
}
parameters { real mu; real<lower=0> tau; vector[J] z; vector[K] b; }
model {
  vector[J] a = mu + tau * z;
  mu ~ normal(0, 2); tau ~ std_normal(); z ~ std_normal(); b ~ normal(0, 2);
  %s;
}
"""
STYLES = {
    "loop": "for (n in 1:N) y[n] ~ bernoulli_logit(a[g[n]] + X[n] * b)",
    "vectorised": "y ~ bernoulli_logit(a[g] + X * b)",
}
# Run by a small process of its own, since a child's peak starts at its parent's.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def programs(folder: Path, pattern: str) -> list[Program]:
    chosen = []
    for rows in (100_000, 1_000_000, 10_000_000):
        own = [Program(folder / f"{style}-{rows}.stan") for style in STYLES]
        own = [program for program in own if re.search(pattern, program.name)]
        for program in own:
            program.source.write_text(SOURCE % STYLES[program.name.split("-")[0]])
            if program is own[0]:
                simulate(rows, program.data)
            else:
                program.data.hardlink_to(own[0].data)
        chosen += own
    return chosen


def simulate(rows: int, path: Path) -> None:
    rng = np.random.default_rng(1)
    groups, x = (
        rng.integers(GROUPS, size=rows),
        rng.normal(size=(rows, PREDICTORS)).round(6),
    )
    odds = rng.normal(0, 0.5, GROUPS)[groups] + x @ rng.normal(0, 0.5, PREDICTORS)
    columns = dict(g=groups + 1, X=x, y=(odds > rng.logistic(size=rows)).astype(int))
    given = dict(N=rows, J=GROUPS, K=PREDICTORS) | {
        name: values.tolist() for name, values in columns.items()
    }
    path.write_text(json.dumps(given, separators=(",", ":")))


def measure(program: Program, options: Options) -> Row:
    rows = int(program.name.split("-")[1])
    timing = ergode.timing(
        program, [[0.1] * (2 + GROUPS + PREDICTORS)], 0.3, "avx512", options
    )
    with tempfile.TemporaryDirectory() as scratch:

        def run(name: str, *flags: object) -> tuple[dict[str, float], float]:
            """The seconds that a fit records, and its peak bytes."""
            fit = Path(scratch, name)
            command = [
                sys.executable,
                "-c",
                PEAK,
                *ergode.sampling(program, fit, options),
                *flags,
            ]
            peak = 1024 * float(child.run(command, options.limit).stdout.split()[-1])
            return json.loads((fit / "run.json").read_text())["seconds"], peak

        seconds, peak = run("whole", "--keep", "mu,tau,b")
        # Enough iterations for a second or two, and the same ones with either number of
        # threads.
        steps = (
            "--method",
            "hmc",
            "--steps",
            10,
            "--step-size",
            1e-4,
            "--warmup",
            0,
            "--keep",
            "mu",
        )
        brief = ("--chains", 1, "--draws", 2 * 10**8 // rows, *steps)
        one, two = (
            run(f"on {threads}", *brief, "--threads", threads)[0]["sample"]
            for threads in (1, 2)
        )
    return {
        "start s": timing["start"],
        "gradient ms": 1e3 * timing["gradient"],
        "fit s": seconds["total"],
        "start %": 100 * seconds["compile"] / seconds["total"],
        "peak MB": peak / 1e6,
        "times the data": peak / (8 * rows * (2 + PREDICTORS)),
        "two threads": one / two,
    }


MODE = Mode(
    "Start-up, gradients, memory and threads within a chain, on large data",
    (
        "start s",
        "gradient ms",
        "fit s",
        "start %",
        "peak MB",
        "times the data",
        "two threads",
    ),
    measure,
)
