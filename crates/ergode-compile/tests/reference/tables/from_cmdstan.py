"""Prints from_cmdstan.jsonl, for the densities that stanli lacks or drops other terms
from.

A compilation is slow, so they are all terms of one program. The argument is CmdStan's
folder.
"""

import csv
import itertools
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from from_stanli import VARIABLES, entries, named

DENSITIES = """
multinomial {0,2,5} s; multinomial_logit {0,2,5} v; dirichlet_multinomial {0,2,5} c; multi_gp M S c
multi_gp_cholesky M L c; multi_student_t V p v S; multi_student_t_cholesky v p w L; wishart S 2+p C
inv_wishart S 2+p C; wishart_cholesky L 2+p K; inv_wishart_cholesky L 2+p K; lkj_cov S v c p
"""
# A name that ends in 0 is data. Stan approximates the gradient of `ordered_probit`.
OTHERS = """
N ~ gaussian_dlm_obs(M, L, S, C, v, S); target += gaussian_dlm_obs_lpdf(N | M, L, c, C, v, S)
N0 ~ gaussian_dlm_obs(M0, L0, S0, C0, v0, S0); {1, 3} ~ categorical_logit_glm(t, v, M)
{1, 3, 4} ~ ordered_probit(v0, o0); target += ordered_probit_lpmf({1, 3, 2} | v0, O0)
"""


def statements() -> Iterator[str]:
    for entry in entries(DENSITIES):
        name, variate, *rest = entry.split()
        call = f"{variate} ~ {name}({', '.join(rest)})"
        # With each variable in turn as the only parameter, and then with none.
        for free in [*named(entry), None]:
            known = "|".join(variable for variable in named(entry) if variable != free)
            yield re.sub(rf"\b({known})\b", r"\g<1>0", call) if known else call
        suffix = "lpdf" if variate in VARIABLES else "lpmf"
        yield f"target += {name}_{suffix}({variate} | {', '.join(rest)})"
    yield from entries(OTHERS)


def run(source: str, cmdstan: Path, folder: Path) -> dict[str, object]:
    model, inputs, output = (
        folder / "model",
        folder / "point.json",
        folder / "output.csv",
    )
    model.with_suffix(".stan").write_text(source)
    subprocess.run(
        ["make", "PRECOMPILED_HEADERS=true", "O=0", model],
        cwd=cmdstan,
        check=True,
        stdout=sys.stderr,
    )
    # Its table has a numbered row for each dimension, whether or not its finite
    # differences agree.
    diagnosis = subprocess.run(
        [model, "diagnose", "random", "seed=1"],
        cwd=folder,
        check=False,
        capture_output=True,
    )
    dimension = len(re.findall(rb"(?m)^ +\d+ +-?\d", diagnosis.stdout))
    point = list(
        itertools.islice(
            itertools.cycle([0.3, -0.4, 0.1, 0.6, -0.2, 0.5, -0.7]), dimension
        )
    )
    inputs.write_text(json.dumps({"params_r": point}))
    arguments = [
        "log_prob",
        f"unconstrained_params={inputs}",
        "output",
        f"file={output}",
        "sig_figs=18",
    ]
    subprocess.run([model, *arguments], check=True, stdout=sys.stderr)
    *_, row = csv.reader(
        line for line in output.read_text().splitlines() if not line.startswith("#")
    )
    value, *gradient = map(float, row)
    return {
        "program": source,
        "point": point,
        "log_density": value,
        "gradient": gradient,
    }


body = " ".join(f"{statement};" for statement in statements())
data = " ".join(
    f"{kind} {name}0 = {value};"
    for name, (kind, value) in VARIABLES.items()
    if f"{name}0" in body
)
free = " ".join(f"{VARIABLES[name][0]} {name};" for name in named(body))
with tempfile.TemporaryDirectory() as scratch:
    program = (
        f"transformed data {{ {data} }} parameters {{ {free} }} model {{ {body} }}"
    )
    print(json.dumps(run(program, Path(sys.argv[1]), Path(scratch))))
