"""Simulated data for each model, with the values of the parameters that made them.

The integers are always called `z`. The argument is the number of rows.
"""

import math
import random
from typing import Any

Values = dict[str, Any]
Simulated = tuple[Values, Values]


class Source(random.Random):
    def __init__(self) -> None:
        super().__init__(1)

    def normals(self, count: int) -> list[float]:
        return [round(self.gauss(0, 1), 4) for _ in range(count)]

    def binomial(self, trials: int, chance: float) -> int:
        return sum(self.random() < chance for _ in range(trials))

    def bernoulli(self, chance: float) -> int:
        return self.binomial(1, chance)

    def poisson(self, rate: float) -> int:
        count, time = 0, self.expovariate(1)
        while time < rate:
            count, time = count + 1, time + self.expovariate(1)
        return count

    def category(self, weights: list[float]) -> int:
        return 1 + self.choices(range(len(weights)), weights)[0]


def expit(x: float) -> float:
    return 1 / (1 + math.exp(-x))


def mixture(rows: int = 1000) -> Simulated:
    rng, weight, mu = Source(), [0.3, 0.3, 0.4], [-4, 0, 4]
    z = [rng.category(weight) for _ in range(rows)]
    y = [rng.gauss(mu[k - 1], 1) for k in z]
    return dict(N=rows, K=3, y=y), dict(weight=weight, mu=mu, sigma=[1] * 3, z=z)


def latent_class(rows: int = 1000) -> Simulated:
    rng, right = Source(), [0.7, 0.75, 0.8, 0.85, 0.8, 0.75]
    z = [rng.bernoulli(0.3) for _ in range(rows)]
    y = [[rng.bernoulli(p if ill else 1 - p) for p in right] for ill in z]
    truth = dict(prevalence=0.3, sensitivity=right, specificity=right, z=z)
    return dict(N=rows, J=len(right), y=y), truth


def zero_inflated(rows: int = 1000) -> Simulated:
    rng = Source()
    x, z = rng.normals(rows), [rng.bernoulli(0.6) for _ in range(rows)]
    y = [rng.poisson(z[n] * math.exp(0.3 + 0.5 * x[n])) for n in range(rows)]
    return dict(N=rows, x=x, y=y), dict(psi=0.6, a=0.3, b=0.5, z=z)


def occupancy(rows: int = 400) -> Simulated:
    rng = Source()
    x, w = rng.normals(rows), [rng.normals(4) for _ in range(rows)]
    z = [rng.bernoulli(expit(0.2 + it)) for it in x]
    y = [[rng.bernoulli(z[n] * expit(it - 0.8)) for it in w[n]] for n in range(rows)]
    return dict(N=rows, J=4, x=x, w=w, y=y), dict(a=[0.2, 1], b=[-0.8, 1], z=z)


def misclassified(rows: int = 1000) -> Simulated:
    rng = Source()
    x, z = rng.normals(rows), [rng.bernoulli(0.4) for _ in range(rows)]
    report = [rng.bernoulli(0.1 + 0.7 * it) for it in z]
    y = [rng.gauss(0.5 * x[n] + z[n], 1) for n in range(rows)]
    truth = dict(prevalence=0.4, b=[0, 0.5, 1], sigma=1, z=z)
    return dict(N=rows, x=x, y=y, report=report), truth


def change_point(rows: int = 500) -> Simulated:
    rng, change = Source(), 2 * rows // 5
    y = [rng.gauss(0 if n < change else 0.7, 1) for n in range(1, rows + 1)]
    return dict(N=rows, y=y), dict(early=0, late=0.7, sigma=1, z=change)


def hidden_markov(rows: int = 1000) -> Simulated:
    rng, move, mu, z = Source(), [[0.95, 0.05], [0.1, 0.9]], [0, 1.5], [1]
    while len(z) < rows:
        z.append(rng.category(move[z[-1] - 1]))
    y = [rng.gauss(mu[k - 1], 1) for k in z]
    return dict(N=rows, K=2, y=y), dict(move=move, mu=mu, sigma=1, z=z)


def capture_recapture(rows: int = 300) -> Simulated:
    rng, times = Source(), 8
    x, z = rng.normals(rows), []
    for covariate in x:
        life = [1]
        for _ in range(times):
            life.append(rng.bernoulli(life[-1] * expit(1.2 + 0.5 * covariate)))
        z.append(life[1:])
    y = [[rng.bernoulli(0.4 * alive) for alive in life] for life in z]
    return dict(N=rows, T=times, x=x, y=y), dict(a=[1.2, 0.5], p=0.4, z=z)


def multistate(rows: int = 300) -> Simulated:
    rng, times, z = Source(), 8, []
    move: list[list[float]] = [[0.56, 0.24, 0.2], [0.35, 0.35, 0.3], [0, 0, 1]]
    see: list[list[float]] = [[0.7, 0, 0.3], [0, 0.5, 0.5], [0, 0, 1]]
    for _ in range(rows):
        life = [1]
        for _ in range(times):
            life.append(rng.category(move[life[-1] - 1]))
        z.append(life[1:])
    y = [[rng.category(see[state - 1]) for state in life] for life in z]
    truth = dict(survival=[0.8, 0.7], leave=[0.3, 0.5], p=[0.7, 0.5], z=z)
    return dict(N=rows, T=times, y=y), truth


def dynamic_occupancy(rows: int = 200) -> Simulated:
    rng, times = Source(), 8
    x, z = rng.normals(rows), []
    for covariate in x:
        site = [rng.bernoulli(0.5)]
        while len(site) < times:
            site.append(rng.bernoulli(expit(2 * site[-1] - 1 + 0.5 * covariate)))
        z.append(site)
    y = [[rng.binomial(3, 0.35 * present) for present in site] for site in z]
    truth = dict(a=[1, 0.5], b=[-1, 0.5], psi=0.5, p=0.35, z=z)
    return dict(N=rows, T=times, J=3, x=x, y=y), truth


def n_mixture(rows: int = 60) -> Simulated:
    rng = Source()
    x = rng.normals(rows)
    z = [rng.poisson(math.exp(2 + 0.3 * it)) for it in x]
    y = [[rng.binomial(count, 0.5) for _ in range(4)] for count in z]
    return dict(N=rows, J=4, K=100, x=x, y=y), dict(a=[2, 0.3], p=0.5, z=z)


def population_size(rows: int = 400) -> Simulated:
    rng, p = Source(), [0.1, 0.15, 0.1, 0.2, 0.1]
    y = [[rng.bernoulli(chance) for chance in p] for _ in range(rows)]
    caught = [sum(column) for column in zip(*y, strict=True)]
    data = dict(T=len(p), K=5 * rows, seen=sum(map(any, y)), caught=caught)
    return data, dict(p=p)


def tree(rows: int = 1000) -> Simulated:
    rng, z = Source(), [0]
    parent = [max(1, n // 2) for n in range(1, rows + 1)]
    for above in parent[1:]:
        z.append(rng.bernoulli(0.9 if z[above - 1] else 0.1))
    y = [rng.gauss(2 * it, 1) for it in z]
    truth = dict(gain=0.1, keep=0.9, mu=[0, 2], sigma=1, z=z)
    return dict(N=rows, parent=parent, y=y), truth
