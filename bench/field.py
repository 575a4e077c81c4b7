"""Five models against a wider field: CmdStan, walnutpie and NumPyro, beside the best of
the usual peers.

NumPyro runs the same models as `--libraries` has them. Each side's figure is its median
over three seeds.
"""

import json
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bench import child, fit, libraries, peers, reference
from bench.libraries import data
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

SEEDS, CHAINS = 3, 4
SOURCES = {
    "regression": """data { int N; matrix[N, 6] x; vector[N] y; }
parameters { real a; vector[6] b; real<lower=0> sigma; }
model { a ~ normal(0, 5); b ~ normal(0, 5); sigma ~ normal(0, 5); y ~ normal_id_glm(x, a, b, sigma); }""",
    "logistic": """data { int N; matrix[N, 10] x; array[N] int y; }
parameters { vector[10] b; }
model { b ~ normal(0, 2); y ~ bernoulli_logit_glm(x, 0, b); }""",
    "hierarchy": """data { int N; array[N] int group, y; vector[N] x; }
parameters { vector[max(group)] z; real mu, b; real<lower=0> tau; }
model {
  z ~ std_normal(); mu ~ std_normal(); tau ~ std_normal(); b ~ std_normal();
  y ~ poisson_log((mu + tau * z)[group] + b * x);
}""",
    "mixture": """data { int N; vector[N] y; }
parameters { ordered[2] mu; real<lower=0, upper=1> w; vector<lower=0>[2] sigma; }
model {
  mu ~ normal(0, 3); w ~ beta(2, 2); sigma ~ lognormal(0, 1);
  for (x in y) target += log_mix(w, normal_lpdf(x | mu[1], sigma[1]), normal_lpdf(x | mu[2], sigma[2]));
}""",
    "volatility": """data { int N; vector[N] y; }
parameters { real mu; real<lower=0> tau; vector[N] z; }
model {
  mu ~ std_normal(); tau ~ normal(0, 0.5); z ~ std_normal();
  y ~ normal(0, exp(mu + tau * cumulative_sum(z)));
}""",
}
RIVALS = (
    "usual peers",
    "walnutpie",
    "NumPyro",
    "NumPyro, compiled",
    "CmdStan",
    "CmdStan, compiled",
)


def programs(folder: Path, pattern: str) -> list[Program]:
    chosen = [
        Program(folder / f"{name}.stan") for name in SOURCES if re.search(pattern, name)
    ]
    for program in chosen:
        given = getattr(data, program.name)()
        lists = {
            name: (values + (name == "group")).tolist()
            for name, values in given.items()
        }
        program.source.write_text(SOURCES[program.name])
        program.data.write_text(json.dumps(lists | {"N": len(given["y"])}))
    return chosen


def with_cmdstan(
    executable: Path, program: Program, options: Options
) -> dict[str, float]:
    """A process for each chain, as its clients run it."""
    from bench.peers.diagnostics import diagnose

    files = [program.source.with_suffix(f".{chain}.csv") for chain in range(CHAINS)]
    words = [
        executable,
        "sample",
        "data",
        f"file={program.data}",
        "random",
        f"seed={options.seed}",
    ]
    commands = [
        [*words, f"id={chain + 1}", "output", f"file={file}"]
        for chain, file in enumerate(files)
    ]
    started = time.perf_counter()
    with ThreadPoolExecutor(CHAINS) as pool:
        list(pool.map(lambda command: child.run(command, options.limit), commands))
    seconds = time.perf_counter() - started
    draws = [
        np.loadtxt(file, delimiter=",", comments=("#", "lp__"))[:, 7:] for file in files
    ]
    return {"seconds": seconds} | diagnose(np.array(draws))


def speed(result: Any, more_seconds: float = 0) -> float:
    return (
        0
        if fit.problem(result)
        else float(fit.effective_draws(result) / (result["seconds"] + more_seconds))
    )


def measure(program: Program, options: Options) -> Row:
    assert options.cmdstan
    started = time.perf_counter()
    executable = reference.build(
        program, options.cmdstan, program.source.parent / "cmdstan", level=3
    )
    compiling, rounds = time.perf_counter() - started, []
    for seeded in (
        replace(options, seed=options.seed + offset) for offset in range(SEEDS)
    ):
        usual, stan = (
            fit.measure(program, seeded)["fits"],
            with_cmdstan(executable, program, seeded),
        )
        limits = dict(seed=seeded.seed, limit=options.limit)
        rounds.append(
            {
                "ergode /s": speed(usual.pop("ergode")),
                "usual peers": max(map(speed, usual.values())),
                "walnutpie": speed(
                    peers.ask(
                        "sampling.with_walnutpie", program, options.limit, **limits
                    )
                ),
                "CmdStan": speed(stan, compiling),
                "CmdStan, compiled": speed(stan),
            }
        )
    speeds = {
        name: statistics.median(own[name] for own in rounds) for name in rounds[0]
    }
    numpyro = libraries.speeds(
        Program(Path(f"numpyro {program.name}")), options, "peer"
    )
    speeds |= {"NumPyro": numpyro["first ratio"], "NumPyro, compiled": numpyro["ratio"]}
    ours = speeds.pop("ergode /s")
    return {"ergode /s": ours} | {
        name: ours / theirs for name, theirs in speeds.items() if theirs
    }


MODE = Mode(
    "Effective draws per second, times those of CmdStan, walnutpie and NumPyro, on five models",
    ("ergode /s", *RIVALS),
    measure,
    lambda rows: [spread(f"Times {name}", column(rows, name)) for name in RIVALS],
)
