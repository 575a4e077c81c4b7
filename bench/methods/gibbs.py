"""Gibbs sampling against JAGS's, on models with integer parameters. `jags` must be on
the path.

Each side runs one chain of the same length from the values that the data were simulated
with, and keeps the same variables. The same code estimates both sides' least bulk ESS.
Our time includes compiling and writing the draws, and JAGS's includes neither.
"""

import json
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bench import child, jags
from bench.methods.race import Race
from bench.mode import Options
from bench.programs import ROOT, Program

Values = dict[str, Any]
WARMUP = 200


@dataclass(frozen=True)
class Model:
    stan: str
    jags: str
    kept: tuple[str, ...]
    # The data, and the values of the parameters that they came from.
    simulate: Callable[[int], tuple[Values, Values]]


def mixture(rows: int) -> tuple[Values, Values]:
    rng, weight, mu = random.Random(1), [0.3, 0.3, 0.4], [-4, 0, 4]
    z = rng.choices([1, 2, 3], weight, k=rows)
    y = [round(rng.gauss(mu[k - 1], 1), 4) for k in z]
    data = dict(N=rows, K=3, y=y, alpha=[5] * 3, centre=mu)
    return data, dict(weight=weight, mu=mu, precision=[1] * 3, z=z)


def change_point(times: int) -> tuple[Values, Values]:
    rng, change = random.Random(1), 2 * times // 5
    y = [
        sum(rng.random() < (0.03 if t < change else 0.01) for _ in range(100))
        for t in range(1, times + 1)
    ]
    return dict(T=times, y=y), dict(early=3, late=1, change=change)


def topics(documents: int) -> tuple[Values, Values]:
    rng, count, words = random.Random(1), 5, 200

    def dirichlet(shape: float, size: int) -> list[float]:
        draws = [rng.gammavariate(shape, 1) + 1e-9 for _ in range(size)]
        return [draw / sum(draws) for draw in draws]

    theta, phi = (
        [dirichlet(0.5, count) for _ in range(documents)],
        [dirichlet(0.1, words) for _ in range(count)],
    )
    document = [d for d in range(1, documents + 1) for _ in range(100)]
    topic = [1 + rng.choices(range(count), theta[d - 1])[0] for d in document]
    word = [1 + rng.choices(range(words), phi[k - 1])[0] for k in topic]
    data = dict(
        K=count, V=words, D=documents, N=len(word), word=word, document=document
    )
    return data | dict(alpha=[0.5] * count, beta=[[0.1] * words] * count), dict(
        theta=theta, phi=phi, topic=topic
    )


MIXTURE = Model(
    """
    data { int N, K; vector[N] y; vector[K] alpha, centre; }
    parameters {
      simplex[K] weight; vector[K] mu; vector<lower=0>[K] precision;
      array[N] int<lower=1, upper=K> z;
    }
    model {
      weight ~ dirichlet(alpha); mu ~ normal(centre, 1); precision ~ gamma(4, 4);
      z ~ categorical(weight); y ~ normal(mu[z], inv_sqrt(precision)[z]);
    }""",
    """
    weight ~ ddirch(alpha)
    for (k in 1:K) { mu[k] ~ dnorm(centre[k], 1); precision[k] ~ dgamma(4, 4) }
    for (n in 1:N) { z[n] ~ dcat(weight); y[n] ~ dnorm(mu[z[n]], precision[z[n]]) }""",
    ("weight", "mu", "precision"),
    mixture,
)

CHANGE_POINT = Model(
    (ROOT / "examples/change_point.stan").read_text(),
    """
    early ~ dexp(0.5); late ~ dexp(0.5); change ~ dcat(rep(1, T))
    rate[1] <- early; rate[2] <- late
    for (t in 1:T) { y[t] ~ dpois(rate[1 + step(t - change)]) }""",
    ("early", "late", "change"),
    change_point,
)

TOPICS = Model(
    (ROOT / "examples/topics.stan").read_text()
    + "generated quantities { array[10] real share = theta[1:10, 1]; }",
    """
    for (d in 1:D) { theta[d, 1:K] ~ ddirch(alpha) }
    for (k in 1:K) { phi[k, 1:V] ~ ddirch(beta[k, ]) }
    for (n in 1:N) { topic[n] ~ dcat(theta[document[n], ]); word[n] ~ dcat(phi[topic[n], ]) }
    share <- theta[1:10, 1]""",
    ("share",),
    topics,
)


def least_ess(fit: Path, options: Options) -> float:
    summary = json.loads(
        child.run(
            [options.build / "ergode", "summary", fit, "--json"], options.limit
        ).stdout
    )
    return float(
        min(row["ess_bulk"] for row in summary["variables"] if row["name"] != "lp__")
    )


def ours(
    model: Model, size: int, draws: int, program: Program, options: Options
) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        fit, start = Path(scratch, "fit"), Path(scratch, "start.json")
        start.write_text(json.dumps(model.simulate(size)[1]))
        command = [
            options.build / "ergode",
            "sample",
            program.source,
            "--data",
            program.data,
            "--method",
            "gibbs",
        ]
        run = [
            "--chains",
            1,
            "--warmup",
            WARMUP,
            "--draws",
            draws,
            "--seed",
            options.seed,
            "--init",
            start,
        ]
        child.run(
            [*command, *run, "--keep", ",".join(model.kept), "--output", fit],
            options.limit,
        )
        seconds = json.loads((fit / "run.json").read_text())["seconds"]
        return least_ess(fit, options) / float(seconds["compile"] + seconds["sample"])


def theirs(model: Model, size: int, draws: int, _: Program, options: Options) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        fit, text = Path(scratch, "fit.csv"), f"model {{ {model.jags} }}"
        values = model.simulate(size)
        taken = jags.sample(text, values, model.kept, (WARMUP, draws), fit, options)
        return least_ess(fit, options) / taken


def race(name: str, model: Model, size: int, draws: int) -> Race:
    sides = partial(ours, model, size, draws), partial(theirs, model, size, draws)
    return Race(
        f"gibbs {name}",
        model.stan,
        lambda: model.simulate(size)[0],
        "JAGS",
        "ESS",
        *sides,
    )


RACES = [
    race("small mixture", MIXTURE, 100, 20_000),
    race("small change point", CHANGE_POINT, 100, 4_000),
    race("large mixture", MIXTURE, 5_000, 1_000),
    race("large topics", TOPICS, 50, 1_000),
]
