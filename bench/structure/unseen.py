"""The data of the programs that were written after the sampler had been tuned."""

import numpy as np
from numpy.random import Generator

from bench.structure.simulate import (
    Data,
    autoregression,
    groups,
    intrinsic_field,
    inv_logit,
    lattice,
    negative_binomial,
    program,
    spline_basis,
)


@program
def growth_curves(rng: Generator) -> Data:
    child = groups(rng, 1200, 6000)
    clinic = groups(rng, 25, 1200)
    age = rng.uniform(0, 4, 6000)
    own = rng.multivariate_normal([5, 2], [[0.5, 0.05], [0.05, 0.04]], 1200)
    own[:, 0] += rng.normal(0, 0.3, 25)[clinic]
    mean = own[child, 0] + own[child, 1] * age - 0.15 * age**2
    return dict(
        N=6000,
        children=1200,
        clinics=25,
        child=child + 1,
        clinic=clinic + 1,
        age=age,
        height=rng.normal(mean, 0.6),
    )


@program
def bird_counts(rng: Generator) -> Data:
    route = np.repeat(np.arange(120), 25)
    year = np.tile(np.arange(25), 120)
    # An observer keeps a route for five years.
    observer = np.repeat(groups(rng, 250, 600), 5)
    log_mean = rng.normal(3 - 0.02 * year, 0.3)
    for level, scale in [(route, 0.9), (observer, 0.35), (year, 0.12)]:
        log_mean += rng.normal(0, scale, level.max() + 1)[level]
    return dict(
        N=3000,
        routes=120,
        observers=250,
        years=25,
        route=route + 1,
        observer=observer + 1,
        year=year + 1,
        count=rng.poisson(np.exp(log_mean)),
    )


@program
def house_prices(rng: Generator) -> Data:
    edges = lattice(28)
    field, _ = intrinsic_field(rng, edges)
    district = groups(rng, 784, 5000)
    x = rng.normal(size=(5000, 4))
    mean = 12 + x @ [0.3, 0.1, -0.05, 0] + 0.15 * field[district]
    return dict(
        N=5000,
        K=4,
        districts=784,
        edges=edges.shape[1],
        node1=edges[0] + 1,
        node2=edges[1] + 1,
        district=district + 1,
        x=x,
        price=rng.lognormal(mean, 0.35),
    )


@program
def poll_tracker(rng: Generator) -> Data:
    support = np.cumsum(rng.normal(0, 0.012, 1000))
    day = rng.integers(1000, size=600)
    house = groups(rng, 15, 600)
    asked = rng.integers(600, 3000, 600)
    log_odds = rng.normal(support[day] + rng.normal(0, 0.06, 15)[house], 0.03)
    return dict(
        days=1000,
        polls=600,
        houses=15,
        day=day + 1,
        house=house + 1,
        asked=asked,
        in_favour=rng.binomial(asked, inv_logit(log_odds)),
    )


@program
def drifting_regression(rng: Generator) -> Data:
    x = np.column_stack([np.ones(400), rng.normal(size=(400, 3))])
    beta = np.cumsum(rng.normal(0, [0.1, 0.05, 0.02, 0.005], (400, 4)), axis=0)
    y = (x * beta).sum(axis=1) + 0.5 * rng.standard_t(6, 400)
    return dict(T=400, K=4, x=x, y=y)


@program
def site_curves(rng: Generator) -> Data:
    site = groups(rng, 30, 3000)
    x = rng.random(3000)
    shift = rng.normal(0, 0.06, 30)[site]
    log_odds = 1.5 * np.sin(7 * (x + shift)) + rng.normal(-0.5, 0.5, 30)[site]
    trials = rng.integers(10, 60, 3000)
    return dict(
        N=3000,
        K=10,
        sites=30,
        site=site + 1,
        x=x - 0.5,
        basis=spline_basis(x, 10),
        trials=trials,
        y=rng.binomial(trials, inv_logit(log_odds)),
    )


@program
def prevalence_map(rng: Generator) -> Data:
    place = rng.uniform(0, 10, (90, 2))
    distance = np.sqrt(3) * np.linalg.norm(place[:, None] - place, axis=2) / 2.5
    covariance = (1 + distance) * np.exp(-distance)
    log_odds = np.linalg.cholesky(covariance) @ rng.normal(size=90) - 1
    tested = rng.integers(30, 200, 90)
    positive = rng.binomial(tested, inv_logit(log_odds))
    return dict(N=90, place=place, tested=tested, positive=positive)


@program
def common_trend(rng: Generator) -> Data:
    trend = 2.5 * autoregression(rng, 0.92, 500)
    mean = rng.normal(size=(6, 1)) + rng.uniform(0.3, 1, (6, 1)) * trend
    return dict(T=500, P=6, y=rng.normal(mean, rng.uniform(0.5, 1.2, (6, 1))))


@program
def varying_transmission(rng: Generator) -> Data:
    population = 5e6
    susceptible = population
    infectious = 2000.0
    infections = []
    for rate in np.repeat(0.21 * np.exp(0.15 * autoregression(rng, 0.8, 50)), 7):
        infections.append(-susceptible * np.expm1(-rate * infectious / population))
        susceptible -= infections[-1]
        infectious += infections[-1] - 0.2 * infectious
    cases = negative_binomial(rng, 0.3 * np.array(infections), 25)
    return dict(
        weeks=50, population=population, recovery=0.2, reported=0.3, cases=cases
    )
