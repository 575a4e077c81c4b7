"""The data of each program in `programs/`, by a function of the program's name."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Array = NDArray[Any]
Data = dict[str, Any]
SIMULATORS: dict[str, Callable[[Generator], Data]] = {}


def program(simulator: Callable[[Generator], Data]) -> Callable[[Generator], Data]:
    SIMULATORS[simulator.__name__] = simulator
    return simulator


def inv_logit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def negative_binomial(rng: Generator, mean: Any, precision: float) -> Any:
    return rng.poisson(rng.gamma(precision, mean / precision))


def groups(rng: Generator, count: int, members: int) -> Array:
    """The group of each member, from 0. Sizes are uneven, and no group is empty."""
    rest = rng.choice(count, members - count, p=rng.dirichlet(np.full(count, 2.0)))
    return rng.permutation(np.concatenate([np.arange(count), rest]))


def autoregression(rng: Generator, correlation: float, *shape: int) -> Array:
    """Stationary along the last axis, with a variance of 1."""
    x = rng.normal(size=shape)
    for t in range(1, shape[-1]):
        x[..., t] *= np.sqrt(1 - correlation**2)
        x[..., t] += correlation * x[..., t - 1]
    return x


def gaussian_process(rng: Generator, x: Array, length: float) -> Array:
    """With a squared exponential covariance and a variance of 1, by random waves."""
    waves = 500
    angles = np.outer(x, rng.normal(0, 1 / length, waves))
    angles += rng.uniform(0, 2 * np.pi, waves)
    return np.asarray(np.sqrt(2 / waves) * np.cos(angles).sum(axis=1))


def lattice(side: int) -> Array:
    """The two ends of each edge of a square lattice, from 0."""
    cell = np.arange(side * side).reshape(side, side)
    across = [cell[:, :-1].ravel(), cell[:, 1:].ravel()]
    down = [cell[:-1].ravel(), cell[1:].ravel()]
    return np.hstack([across, down])


def intrinsic_field(rng: Generator, edges: Array) -> tuple[Array, float]:
    """A draw on a connected graph, and the geometric mean of the marginal variances."""
    size = edges.max() + 1
    adjacent = np.zeros((size, size))
    adjacent[edges[0], edges[1]] = adjacent[edges[1], edges[0]] = 1
    # Adding 1 / size to every entry gives the constant direction a variance of 1.
    precision = np.diag(adjacent.sum(axis=1)) - adjacent + 1 / size
    covariance = np.linalg.inv(precision)
    field = np.linalg.cholesky(covariance) @ rng.normal(size=size)
    variances = np.diag(covariance) - 1 / size
    return field - field.mean(), float(np.exp(np.log(variances).mean()))


def spline_basis(x: Array, size: int) -> Array:
    """The penalised part of a cubic spline on (0, 1), whose coefficients are
    independent under a penalty on second differences (Eilers and Marx 1996).
    """
    distance = np.abs(x[:, None] * (size - 1) - np.arange(-1, size + 1))
    cubic = np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3
    differences = np.diff(np.eye(size + 2), 2, axis=0)
    basis = cubic / 6 @ np.linalg.pinv(differences)
    return np.asarray((basis - basis.mean(axis=0)) / size)


def sparse_predictor(rng: Generator, x: Array, effects: list[float]) -> Array:
    """Of as many columns, chosen at random, as there are effects."""
    return np.asarray(
        x[:, rng.choice(x.shape[1], len(effects), replace=False)] @ effects
    )


@program
def crossed_normal(rng: Generator) -> Data:
    rows = 40_000
    student, lecturer = groups(rng, 2500, rows), groups(rng, 570, rows)
    department = groups(rng, 30, 570)[lecturer]
    x = np.column_stack([np.ones(rows), rng.normal(size=rows), rng.random(rows) < 0.4])
    mean = x @ [3.2, 0.1, -0.15]
    data: Data = dict(N=rows, K=3, X=x, prior_only=0)
    factors = [(student, 0.35), (lecturer, 0.5), (department, 0.2)]
    for number, (level, scale) in enumerate(factors, 1):
        levels = level.max() + 1
        mean += rng.normal(0, scale, levels)[level]
        data |= {f"N_{number}": levels, f"J_{number}": level + 1}
        data[f"Z_{number}_1"] = np.ones(rows)
    return data | dict(Y=rng.normal(mean, 1.2))


@program
def slopes_logistic(rng: Generator) -> Data:
    rows = 9600
    subject = np.repeat(np.arange(240), 40)
    item = np.concatenate([rng.choice(160, 40, replace=False) for _ in range(240)])
    x = np.column_stack([(subject + item) % 2 - 0.5, rng.normal(size=rows)])
    log_odds = 0.8 + x @ [0.6, -0.25]
    data: Data = dict(N=rows, Kc=2, Xc=x, prior_only=0)
    factors = [
        (subject, [[0.8, 0.2], [0.2, 0.3]]),
        (item, [[0.4, -0.05], [-0.05, 0.1]]),
    ]
    for number, (level, covariance) in enumerate(factors, 1):
        levels = level.max() + 1
        effects = rng.normal(size=(levels, 2)) @ np.linalg.cholesky(covariance).T
        log_odds += effects[level, 0] + effects[level, 1] * x[:, 0]
        data |= {f"N_{number}": levels, f"J_{number}": level + 1}
        data |= {f"Z_{number}_1": np.ones(rows), f"Z_{number}_2": x[:, 0]}
    return data | dict(Y=rng.binomial(1, inv_logit(log_odds)))


@program
def nested_counts(rng: Generator) -> Data:
    region, hospital = groups(rng, 12, 150), groups(rng, 150, 1200)
    ward = groups(rng, 1200, 6000)
    teaching, crowding = rng.binomial(1, 0.3, 150), rng.normal(size=6000)
    by_hospital = rng.normal(rng.normal(-5, 0.3, 12)[region] + 0.2 * teaching, 0.35)
    by_ward = rng.normal(by_hospital[hospital], 0.25)
    bed_days = rng.gamma(5, 80, 6000)
    mean = bed_days * np.exp(by_ward[ward] + 0.15 * crowding)
    return dict(
        regions=12,
        hospitals=150,
        wards=1200,
        N=6000,
        region=region + 1,
        hospital=hospital + 1,
        ward=ward + 1,
        teaching=teaching,
        crowding=crowding,
        bed_days=bed_days,
        infections=negative_binomial(rng, mean, 5),
    )


@program
def ordinal_ratings(rng: Generator) -> Data:
    rater, product = groups(rng, 600, 10_000), groups(rng, 150, 10_000)
    x = rng.normal(size=(10_000, 3))
    liking = x @ [0.4, -0.2, 0] + rng.logistic(size=10_000)
    liking += rng.normal(0, 0.9, 600)[rater] + rng.normal(0, 1.2, 150)[product]
    return dict(
        N=10_000,
        K=3,
        raters=600,
        products=150,
        rater=rater + 1,
        product=product + 1,
        x=x,
        rating=1 + np.digitize(liking, [-2.8, -1.4, 0, 1.7]),
    )


@program
def bym2(rng: Generator) -> Data:
    edges = lattice(40)
    field, scaling = intrinsic_field(rng, edges)
    effect = np.sqrt(0.7 / scaling) * field + np.sqrt(0.3) * rng.normal(size=1600)
    expected, deprivation = rng.gamma(3, 4, 1600), rng.normal(size=1600)
    return dict(
        N=1600,
        edges=edges.shape[1],
        node1=edges[0] + 1,
        node2=edges[1] + 1,
        scaling=scaling,
        expected=expected,
        deprivation=deprivation,
        cases=rng.poisson(expected * np.exp(0.2 * deprivation + 0.5 * effect)),
    )


@program
def icar(rng: Generator) -> Data:
    edges = lattice(32)
    field, _ = intrinsic_field(rng, edges)
    altitude, tested = rng.normal(size=1024), rng.poisson(rng.gamma(2, 10, 1024))
    return dict(
        N=1024,
        edges=edges.shape[1],
        node1=edges[0] + 1,
        node2=edges[1] + 1,
        altitude=altitude,
        tested=tested,
        positive=rng.binomial(tested, inv_logit(-1.5 - 0.3 * altitude + 0.5 * field)),
    )


@program
def space_time(rng: Generator) -> Data:
    edges = lattice(22)
    field, _ = intrinsic_field(rng, edges)
    time = np.cumsum(np.cumsum(rng.normal(0, 0.015, (20, 1)), axis=0), axis=0)
    log_expected = rng.normal(1.5, 0.7, 484) + np.linspace(0, 0.2, 20)[:, None]
    log_mean = log_expected + time + rng.normal(0.3 * field, 0.1)
    return dict(
        areas=484,
        years=20,
        edges=edges.shape[1],
        node1=edges[0] + 1,
        node2=edges[1] + 1,
        log_expected=log_expected,
        deaths=rng.poisson(np.exp(log_mean)),
    )


@program
def level_slope_season(rng: Generator) -> Data:
    slope = 0.03 + np.cumsum(rng.normal(0, 0.01, 300))
    level = 10 + np.cumsum(rng.normal(slope, 0.15))
    season = 1.5 * np.sin(np.arange(300) * np.pi / 6)
    for t in range(11, 300):
        season[t] = rng.normal(-season[t - 11 : t].sum(), 0.05)
    return dict(T=300, y=rng.normal(level + season, 0.4))


@program
def volatility(rng: Generator) -> Data:
    log_variance = -0.5 + 0.8 * autoregression(rng, 0.97, 3000)
    return dict(T=3000, returns=rng.normal(0, np.exp(log_variance / 2)))


@program
def splines(rng: Generator) -> Data:
    x = rng.random((3, 3000))
    knots = [30, 20, 10]
    mean = (
        np.sin(12 * x[0]) * np.exp(-x[0]) + np.exp(-20 * (x[1] - 0.4) ** 2) + x[2] / 2
    )
    bases = {f"Zs_{j + 1}_1": spline_basis(x[j], knots[j]) for j in range(3)}
    return bases | dict(
        N=3000, Y=rng.normal(mean, 0.5), Ks=3, Xs=x.T - 0.5, knots=knots, prior_only=0
    )


@program
def basis_gps(rng: Generator) -> Data:
    day = np.arange(1, 4001)
    angle = 2 * np.pi * day / 365.25
    cycle = 0.3 * np.exp(1.5 * np.cos(angle - 3)) + 0.15 * np.sin(4 * angle)
    y = rng.normal(0.7 * gaussian_process(rng, day, 500) + cycle - cycle.mean(), 0.5)
    return dict(N=4000, day=day, y=y, M=30, harmonics=12)


@program
def latent_gp(rng: Generator) -> Data:
    x = np.sort(rng.uniform(0, 10, 100))
    return dict(N=100, x=x, y=rng.poisson(np.exp(2 + gaussian_process(rng, x, 1))))


@program
def factor_scores(rng: Generator) -> Data:
    factor = np.repeat(np.arange(3), 4)
    correlation = [[1, 0.5, 0.3], [0.5, 1, 0.4], [0.3, 0.4, 1]]
    scores = rng.normal(size=(800, 3)) @ np.linalg.cholesky(correlation).T
    mean = rng.normal(3, 0.5, 12) + rng.uniform(0.5, 1.2, 12) * scores[:, factor]
    y = rng.normal(mean, rng.uniform(0.4, 0.9, 12))
    return dict(N=800, P=12, F=3, factor_of=factor + 1, y=y)


@program
def item_response(rng: Generator) -> Data:
    margin = rng.normal(size=2000) - rng.normal(-0.3, 1, (40, 1))
    chance = inv_logit(rng.lognormal(0, 0.35, (40, 1)) * margin)
    return dict(people=2000, items=40, correct=rng.binomial(1, chance))


@program
def renewal(rng: Generator) -> Data:
    lags = np.arange(1, 15)
    generation = lags**2.5 * np.exp(-0.7 * lags)
    generation /= generation.sum()
    # Behaviour pulls R back towards 1, which keeps the counts at real sizes.
    weekly = np.exp(0.03 + 0.18 * autoregression(rng, 0.8, 6, 20))
    infections = np.tile(rng.lognormal(4, 0.5, (6, 1)), 14 + 140)
    for t in range(140):
        pressure = infections[:, t : t + 14] @ generation[::-1]
        infections[:, 14 + t] = weekly[:, t // 7] * pressure
    cases = negative_binomial(rng, infections[:, 14:], 20)
    return dict(regions=6, days=140, lags=14, generation=generation, cases=cases)


@program
def horseshoe(rng: Generator) -> Data:
    x = autoregression(rng, 0.5, 150, 600)
    mean = 1 + sparse_predictor(rng, x, [2, -1.5, 1, -1, 0.7, 0.5, -0.4, 0.3])
    return dict(N=150, P=600, x=x, y=rng.normal(mean, 1), expected_nonzero=10)


@program
def r2d2_logistic(rng: Generator) -> Data:
    x = autoregression(rng, 0.5, 120, 400)
    log_odds = -0.3 + sparse_predictor(rng, x, [2.5, -2, 1.5, -1, 0.5])
    return dict(
        N=120,
        Y=rng.binomial(1, inv_logit(log_odds)),
        Kc=400,
        Xc=x - x.mean(axis=0),
        R2D2_mean_R2=0.5,
        R2D2_prec_R2=4,
        R2D2_cons_D2=np.full(400, 0.2),
        prior_only=0,
    )


@program
def horseshoe_plus_counts(rng: Generator) -> Data:
    rows = 100
    # Two copies of each of 500 linked genes, of which about a third are variants.
    markers = (autoregression(rng, 0.8, 2, rows, 500) > 0.45).sum(axis=0)
    age = rng.normal(size=rows)
    treated = rng.binomial(1, 0.5, rows)
    log_exposure = rng.normal(0, 0.3, rows)
    known = log_exposure + 2 + 0.3 * age - 0.4 * treated
    mean = np.exp(known + sparse_predictor(rng, markers, [0.7, -0.6, 0.5, -0.3]))
    return dict(
        N=rows,
        P=500,
        markers=markers,
        age=age,
        treated=treated,
        log_exposure=log_exposure,
        y=negative_binomial(rng, mean, 10),
    )


@program
def horseshoe_groups(rng: Generator) -> Data:
    rows = 160
    x = autoregression(rng, 0.7, rows, 300)
    batch = groups(rng, 12, rows)
    mean = rng.normal(0, 0.6, 12)[batch]
    mean += sparse_predictor(rng, x, [1.5, -1, 0.8, 0.6, -0.5, 0.3])
    return dict(
        N=rows,
        Y=mean + rng.standard_t(5, rows),
        Kc=300,
        Xc=x - x.mean(axis=0),
        hs_scale_global=0.003,
        N_1=12,
        J_1=batch + 1,
        prior_only=0,
    )
