"""The gradients of a few models, each written in several ways, on sorted and unsorted
groups.
"""

import json
import random
import re
from pathlib import Path

from bench import ergode
from bench.mode import Mode, Options, Row, cell, column
from bench.programs import Program, candidates

ROWS, GROUPS, PREDICTORS = 4000, 60, 4
PROGRAM = """functions {
  real one(int c, real m, real p) { return neg_binomial_2_log_lpmf(c | m, p); }
  real part(array[] int r, int i, int j, vector y, vector m, real s) {
    return student_t_lpdf(y[i:j] | 4, m[i:j], s);
  }
}
data { int N, J, K; array[N] int g, h, c; matrix[N, K] X; vector[N] x, y; }
parameters { %s }
model { %s }
"""
# By model: its parameters, their number, and its styles.
MODELS = {
    "counts": (
        "vector[J] a, s; vector[K] b; real<lower=0> p;",
        2 * GROUPS + PREDICTORS + 1,
        {
            "vectors": "c ~ neg_binomial_2_log(a[g] + s[g] .* x + X * b, p);",
            "glm": "c ~ neg_binomial_2_log_glm(X, a[g] + s[g] .* x, b, p);",
            "loops": """for (n in 1:N) {
                real m = a[g[n]] + s[g[n]] * x[n];
                for (k in 1:K) m += X[n, k] * b[k];
                c[n] ~ neg_binomial_2(exp(m), p);
            }""",
            "function": """real lp = 0;
                for (n in 1:N) lp += one(c[n], a[g[n]] + s[g[n]] * x[n] + X[n] * b, p);
                target += lp;""",
            "by-group": """for (j in 1:J) for (n in 1:N)
                if (g[n] == j) c[n] ~ neg_binomial_2_log(a[j] + s[j] * x[n] + X[n] * b, p);""",
        },
    ),
    "crossed": (
        "vector[J] a; vector[5] d; vector[K] b; real<lower=0> s;",
        GROUPS + 5 + PREDICTORS + 1,
        {
            "vectors": "y ~ student_t(4, a[g] + d[h] + X * b, s);",
            "loops": "for (n in 1:N) y[n] ~ student_t(4, a[g[n]] + d[h[n]] + X[n] * b, s);",
            "in-turn": """vector[N] m = rep_vector(0, N); m += X * b;
                for (n in 1:N) m[n] += a[g[n]];
                for (n in 1:N) m[n] += d[h[n]];
                target += student_t_lpdf(y | 4, m, s);""",
            "reduce_sum": "target += reduce_sum(part, g, 100, y, a[g] + d[h] + X * b, s);",
            "by-hand": "target += -2.5 * sum(log1p(square((y - a[g] - d[h] - X * b) / s) / 4)) - N * log(s);",
        },
    ),
    "mixture": (
        "simplex[3] w; vector[3] m; vector<lower=0>[3] s;",
        8,
        {
            "by-row": """for (n in 1:N) {
                vector[3] p = log(w);
                for (k in 1:3) p[k] += normal_lpdf(y[n] | m[k], s[k]);
                target += log_sum_exp(p);
            }""",
            "log_mix": """array[N] vector[3] p;
                for (k in 1:3) for (n in 1:N) p[n, k] = normal_lpdf(y[n] | m[k], s[k]);
                target += log_mix(w, p);""",
            "in-pairs": """for (n in 1:N) {
                real p = negative_infinity();
                for (k in 1:3) p = log_sum_exp(p, log(w[k]) + normal_lpdf(y[n] | m[k], s[k]));
                target += p;
            }""",
        },
    ),
}


def data(order: str) -> str:
    rng = random.Random(1)
    g, h, c = ([rng.randint(1, most) for _ in range(ROWS)] for most in (GROUPS, 5, 8))
    x, y = ([rng.gauss() for _ in range(ROWS)] for _ in range(2))
    design = [[rng.gauss() for _ in range(PREDICTORS)] for _ in range(ROWS)]
    g = sorted(g) if order == "sorted" else g
    return json.dumps(
        dict(N=ROWS, J=GROUPS, K=PREDICTORS, g=g, h=h, c=c, X=design, x=x, y=y)
    )


def programs(folder: Path, pattern: str) -> list[Program]:
    chosen = []
    for model, (parameters, _, styles) in MODELS.items():
        for style, order in (
            (style, order) for style in styles for order in ("sorted", "unsorted")
        ):
            program = Program(folder / f"{model} {style} {order}.stan")
            if re.search(pattern, program.name):
                program.source.write_text(PROGRAM % (parameters, styles[style]))
                program.data.write_text(data(order))
                chosen.append(program)
    return chosen


def measure(program: Program, options: Options) -> Row:
    point = next(candidates(MODELS[program.name.split()[0]][1], options.seed))
    timings = [
        ergode.timing(program, [point], 0.02, "avx512", options) for _ in range(3)
    ]
    return {"gradient us": 1e6 * min(timing["gradient"] for timing in timings)}


def summarise(rows: list[Row]) -> list[str]:
    times = column(rows, "gradient us")
    own = {
        model: [time for name, time in times.items() if name.startswith(model)]
        for model in MODELS
    }
    return [
        f"{model}: {cell(min(each))} to {cell(max(each))} us"
        for model, each in own.items()
        if each
    ]


MODE = Mode(
    "Whether the way that a model is written changes its gradient's time",
    ("gradient us",),
    measure,
    summarise,
)
