"""How a whole fit's time and memory grow with its latent field.

The size in a program's name is its number of rows, and it has a tenth as many latent
values. Each fit is the default one, on one thread, and saves only its scales.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.random import Generator

from bench import child
from bench.integers import judge, processor_seconds
from bench.mode import Mode, Options, Row
from bench.programs import Program
from bench.scale import PEAK
from bench.structure.simulate import Array, autoregression, groups

SOURCE = """data {
  int N, J, K; array[N] int<lower=1, upper=J> j; array[N] int<lower=1, upper=K> k;
  vector[N] y;
}
parameters { real mu; vector<lower=0>[3] scale; vector[J] a; vector[K] b; }
model {
  scale ~ std_normal(); b ~ normal(0, scale[2]); %s;
  y ~ normal(mu + a[j] + b[k], scale[3]);
}
"""
PRIORS = {
    "nested": "a ~ normal(0, scale[1])",
    "crossed": "a ~ normal(0, scale[1])",
    "banded": "a[1] ~ std_normal(); a[2:] ~ normal(0.95 * a[:J - 1], scale[1])",
}
SIZES = (10_000, 100_000, 1_000_000)


def simulate(kind: str, rows: int, rng: Generator) -> dict[str, Array | int]:
    latent = rows // 10
    few = 7 if kind == "banded" else latent // 10
    many = latent - few
    j = groups(rng, many, rows)
    k = groups(rng, few, many)[j] if kind == "nested" else groups(rng, few, rows)
    a = autoregression(rng, 0.95 if kind == "banded" else 0, many)
    y = rng.normal(0.5 * a[j] + rng.normal(0, 0.3, few)[k]).round(4)
    return dict(N=rows, J=many, K=few, j=j + 1, k=k + 1, y=y)


def programs(folder: Path, pattern: str) -> list[Program]:
    chosen = []
    for kind, prior in PRIORS.items():
        for rows in SIZES:
            program = Program(folder / f"{kind}-{rows}.stan")
            if re.search(pattern, program.name):
                data = simulate(kind, rows, np.random.default_rng(1))
                program.source.write_text(SOURCE % prior)
                program.data.write_text(json.dumps(data, default=np.ndarray.tolist))
                chosen.append(program)
    return chosen


def measure(program: Program, options: Options) -> Row:
    rows = int(program.name.split("-")[1])
    printed = []
    with tempfile.TemporaryDirectory() as scratch:
        fit = Path(scratch, "fit")
        command = [sys.executable, "-c", PEAK, options.build / "ergode", "sample"]
        command += [program.source, "--data", program.data, "--seed", options.seed]
        command += ["--threads", 1, "--keep", "mu,scale", "--output", fit]
        seconds = processor_seconds(
            lambda: printed.append(child.run(command, options.limit).stdout)
        )
        ess, _ = judge(fit, options)
    return {
        "seconds": seconds,
        "peak MB": 1024 * float(printed[0].split()[-1]) / 1e6,
        "ESS": ess,
        "µs a row": 1e6 * seconds / rows,
        "clean": "no problems found" in printed[0],
    }


MODE = Mode(
    "Processor time and memory of fits with large latent fields",
    ("seconds", "peak MB", "ESS", "µs a row", "clean"),
    measure,
)
