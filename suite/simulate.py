"""Simulates the data of each program here: `python suite/simulate.py [NAME ...]`.

New data needs new reference values, from `python -m bench --reference`.
"""

import json
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.integrate import solve_ivp
from scipy.linalg import expm
from scipy.special import expit, i0, softmax

Data = dict[str, Any]
SIMULATORS: dict[str, Callable[[Generator], Data]] = {}


def program(simulator: Callable[[Generator], Data]) -> Callable[[Generator], Data]:
    SIMULATORS[simulator.__name__] = simulator
    return simulator


@program
def linear_regression(rng: Generator) -> Data:
    weather = (
        [15, 12, 60, 8, 5]
        + rng.normal(size=(400, 1)) * [6, 5, -8, 3, 0]
        + rng.normal(0, 2, (400, 5))
    )
    power = rng.normal(120 + weather @ [-2, 0.5, 0.3, -1, 1.5], 6)
    return dict(days=400, readings=5, weather=weather, power=power)


@program
def robust_regression(rng: Generator) -> Data:
    trusted, humidity = rng.gamma(4, 3, 300), rng.uniform(-1, 1, 300)
    cheap = 1.5 + (0.9 + 0.1 * humidity) * trusted + rng.standard_t(3, 300)
    return dict(pairs=300, trusted=trusted, humidity=humidity, cheap=cheap)


@program
def weighted_regression(rng: Generator) -> Data:
    income, members, weeks = (
        rng.normal(3, 0.6, 600),
        1 + rng.poisson(1.4, 600),
        rng.integers(1, 5, 600),
    )
    return dict(
        households=600,
        log_income=income,
        members=members,
        design_weight=rng.lognormal(5, 0.4, 600),
        weeks_recorded=weeks,
        log_spending=rng.normal(
            0.4 + 0.7 * income + 0.35 * np.log(members), 0.4 / np.sqrt(weeks)
        ),
    )


@program
def heteroscedastic(rng: Generator) -> Data:
    setting = rng.uniform(-1, 1, (500, 4))
    error = rng.normal(
        0.2 + setting @ [0.8, 0, -0.4, 0], np.exp(-0.5 + setting @ [0, 0.6, 0.3, 0])
    )
    return dict(parts=500, dials=4, setting=setting, error=error)


@program
def logistic_regression(rng: Generator) -> Data:
    usage = 0.8 * rng.normal(size=(800, 8)) + 0.5 * rng.normal(size=(800, 1))
    cancelled = rng.binomial(1, expit(-1 + usage @ rng.normal(0, 0.6, 8)))
    return dict(subscribers=800, features=8, usage=usage, cancelled=cancelled)


@program
def count_regression(rng: Generator) -> Data:
    condition, kilometres = rng.normal(size=(400, 3)), rng.lognormal(1, 0.6, 400)
    faults = rng.poisson(
        kilometres
        * np.exp(0.2 + condition @ [0.5, -0.3, 0.1])
        * rng.gamma(3, 1 / 3, 400)
    )
    return dict(
        stretches=400,
        features=3,
        condition=condition,
        kilometres=kilometres,
        faults=faults,
    )


@program
def discrete_choice(rng: Generator) -> Data:
    hours, fare = rng.gamma(4, 0.2, (300, 4)), rng.gamma(3, 1, (300, 4))
    utility = [0.6, 0, -0.2, -0.4] - 2 * hours - 0.3 * fare + rng.gumbel(size=(300, 4))
    return dict(
        trips=300, modes=4, hours=hours, fare=fare, chosen=1 + utility.argmax(axis=1)
    )


@program
def multilevel_loop(rng: Generator) -> Data:
    depot, route, express = (
        rng.integers(15, size=4000),
        rng.integers(40, size=4000),
        rng.binomial(1, 0.3, 4000),
    )
    risk = (
        -1
        + rng.normal(0, 0.8, 15)[depot]
        + rng.normal(0, 0.3, 40)[route]
        - 0.6 * express
    )
    sizes = dict(parcels=4000, depots=15, routes=40)
    return dict(
        sizes,
        depot=1 + depot,
        route=1 + route,
        express=express,
        late=rng.binomial(1, expit(risk)),
    )


@program
def multilevel_vectorised(rng: Generator) -> Data:
    field, farm = rng.integers(80, size=900), rng.permutation(80) % 12
    nitrogen, level = (
        rng.normal(size=900),
        rng.normal(8, 1.5, 12)[farm] + rng.normal(0, 0.5, 80),
    )
    sizes, harvest = (
        dict(plots=900, fields=80, farms=12),
        rng.normal(level[field] + 0.6 * nitrogen, 1),
    )
    return dict(
        sizes, field=1 + field, farm=1 + farm, nitrogen=nitrogen, harvest=harvest
    )


@program
def correlated_effects(rng: Generator) -> Data:
    battery = rng.integers(40, size=400)
    design = np.column_stack(
        [np.ones(400), rng.uniform(-1, 1, 400), rng.normal(size=400)]
    )
    own = rng.multivariate_normal(
        [2, -1, -0.3], [[0.5, 0.2, 0], [0.2, 0.3, 0.1], [0, 0.1, 0.2]], 40
    )
    capacity = rng.normal((design * own[battery]).sum(axis=1), 0.8)
    return dict(
        tests=400, batteries=40, battery=1 + battery, design=design, capacity=capacity
    )


@program
def item_response(rng: Generator) -> Data:
    candidate, question = np.divmod(rng.permutation(120 * 25)[:2000], 25)
    knows = expit(
        rng.lognormal(0.2, 0.3, 25)[question] * rng.normal(size=120)[candidate]
        + rng.normal(size=25)[question]
    )
    sizes = dict(answers=2000, candidates=120, questions=25)
    return dict(
        sizes,
        candidate=1 + candidate,
        question=1 + question,
        right=rng.binomial(1, 0.2 + 0.8 * knows),
    )


@program
def ordinal(rng: Generator) -> Data:
    taster, roast = rng.integers(8, size=500), rng.normal(size=(500, 3))
    liking = rng.logistic(roast @ [0.9, -0.5, 0.2] + rng.normal(0, 0.6, 8)[taster])
    grade = 1 + np.digitize(liking, [-2, -0.6, 0.5, 2.2])
    return dict(
        cups=500, tasters=8, grades=5, taster=1 + taster, roast=roast, grade=grade
    )


@program
def mixture(rng: Generator) -> Data:
    median = rng.choice([10, 19, 32], 500, p=[0.45, 0.35, 0.2])
    return dict(fish=500, classes=3, length_cm=rng.lognormal(np.log(median), 0.13))


@program
def zero_inflated(rng: Generator) -> Data:
    altitude, warmth = rng.normal(size=(2, 400))
    moths = rng.binomial(1, expit(0.7 - altitude)) * rng.poisson(
        np.exp(1.2 + 0.5 * warmth)
    )
    return dict(traps=400, altitude=altitude, warmth=warmth, moths=moths)


@program
def censored_survival(rng: Generator) -> Data:
    stress, looked = rng.normal(size=(350, 2)), rng.uniform(1, 7, 350)
    life = np.exp(1.3 + stress @ [-0.4, 0.2]) * rng.weibull(1.8, 350)
    outcome = np.where(life > looked, 3, 1 + rng.binomial(1, 0.3, 350))
    return dict(
        pumps=350,
        stress=stress,
        years=np.where(outcome == 1, life, looked),
        outcome=outcome,
    )


@program
def truncation(rng: Generator) -> Data:
    width, delay, window = (
        rng.logistic(1.8, 0.4, 400),
        rng.exponential(1.5, 250),
        rng.uniform(1, 6, 250),
    )
    width, seen = width[(width > 1) & (width < 3)], delay < window - 0.01
    grains = dict(grains=len(width), fine=1, coarse=3, width=width)
    return dict(grains, reports=seen.sum(), window=window[seen], delay=delay[seen])


@program
def topic_model(rng: Generator) -> Data:
    prior = np.ones((3, 20))
    prior[:, :6] += 25 * np.eye(3).repeat(2, axis=1)
    taste = np.array([rng.dirichlet(counts) for counts in prior])
    bought = rng.multinomial(60, rng.dirichlet([1.5] * 3, 30) @ taste)
    return dict(baskets=30, products=20, themes=3, bought=bought, prior_counts=prior)


@program
def hidden_markov(rng: Generator) -> Data:
    states = [0]
    while len(states) < 250:
        states.append(rng.choice(3, p=0.06 + 0.82 * np.eye(3)[states[-1]]))
    return dict(minutes=250, requests=rng.poisson(np.array([2, 8, 20])[states]))


@program
def garch(rng: Generator) -> Data:
    level, change = 1.0, []
    for unit in rng.standard_t(6, 600) * np.sqrt(4 / 6):
        change.append(0.05 + np.sqrt(level) * unit)
        level = 0.1 + (0.05 + 0.16 * (change[-1] < 0)) * level * unit**2 + 0.77 * level
    return dict(days=600, change=change)


@program
def arma(rng: Generator) -> Data:
    rain, surprise, anomaly = (
        rng.exponential(1, 400),
        rng.normal(0, 0.5, 400),
        np.zeros(400),
    )
    for d in range(2, 400):
        anomaly[d] = (
            1.0 * anomaly[d - 1]
            - 0.4 * anomaly[d - 2]
            + surprise[d]
            + 0.3 * surprise[d - 1]
        )
    return dict(days=400, rain=rain, level=2 + 0.6 * rain + anomaly)


@program
def state_space(rng: Generator) -> Data:
    velocity, has_fix = np.zeros(150), rng.binomial(1, 0.85, 150)
    for h in range(1, 150):
        velocity[h] = rng.normal(0.8 * velocity[h - 1], 0.4)
    return dict(
        hours=150, has_fix=has_fix, fix=has_fix * rng.normal(velocity.cumsum(), 0.8)
    )


@program
def gaussian_process(rng: Generator) -> Data:
    place = rng.uniform(0, 8, (45, 2))
    squares = ((place[:, None] - place) ** 2).sum(axis=2)
    acidity = rng.multivariate_normal(
        np.full(45, 6.2), 0.6 * np.exp(-squares / 8) + 0.04 * np.eye(45)
    )
    return dict(
        cores=45,
        place=place,
        acidity=acidity,
        queries=5,
        query=rng.uniform(0, 8, (5, 2)),
    )


@program
def eigendecomposition(rng: Generator) -> Data:
    steps, start, hour = (
        np.diff(np.eye(6), axis=0),
        np.array([8, 0, 5, -3, 0, 4]),
        np.linspace(0.2, 5, 15),
    )
    flow = 0.15 * np.eye(6) + steps.T @ np.diag([0.9, 0.3, 0.6, 1.2, 0.4]) @ steps
    warmth = rng.normal([expm(-time * flow) @ start for time in hour], 0.2)
    return dict(rooms=6, readings=15, start=start, hour=hour, warmth=warmth)


@program
def neural_network(rng: Generator) -> Data:
    signal, inner, outer = (
        rng.normal(size=(200, 4)),
        rng.normal(size=(4, 5)),
        np.array([1.5, -1.2, 1, -1.8, 1.3]),
    )
    reading = rng.normal(
        np.tanh(signal @ rng.normal(inner, 0.2) + rng.normal(0, 0.3, 5)) @ outer, 0.4
    )
    sizes = dict(cases=200, inputs=4, units=5)
    return dict(
        sizes, signal=signal, reading=reading, earlier_inner=inner, earlier_outer=outer
    )


@program
def ode_nonstiff(rng: Generator) -> Data:
    def tank(_: float, amount: Any) -> list[float]:
        uptake = 1.1 * amount[0] / (1.2 + amount[0]) * amount[1]
        return [0.3 * (5 - amount[0]) - uptake / 0.7, uptake - 0.3 * amount[1]]

    day = np.linspace(0.5, 12, 24)
    amount = solve_ivp(tank, (0, 12), [5, 0.15], t_eval=day, rtol=1e-8).y.T
    return dict(
        samples=24, day=day, dilution=0.3, measured=rng.lognormal(np.log(amount), 0.12)
    )


@program
def ode_stiff(rng: Generator) -> Data:
    def plasma(_: float, drug: Any) -> list[float]:
        binding = 2000 * (1.3 * drug[0] * (2 - drug[1]) - drug[1])
        return [0.1 - binding - 0.45 * drug[0], binding]

    hour = np.linspace(0.5, 12, 12)
    drug = solve_ivp(plasma, (0, 12), [5, 0], "Radau", t_eval=hour, rtol=1e-8).y
    unbound, bound = rng.lognormal(np.log(drug), 0.12)
    return dict(samples=12, hour=hour, dose=5, unbound=unbound, bound=bound)


@program
def user_functions(rng: Generator) -> Data:
    season = rng.uniform(-1, 1, 200)
    middle = expit(np.polynomial.chebyshev.chebval(season, [0.2, -0.5, 0.4, 0.2]))
    fullness = (
        1 - rng.uniform(size=200) ** (np.log1p(-(middle**4)) / np.log(0.5))
    ) ** (1 / 4)
    return dict(visits=200, season=season, fullness=fullness.clip(0.001, 0.999))


@program
def branches(rng: Generator) -> Data:
    outside = rng.uniform(0, 28, 300)
    demand = 2 + 0.5 * np.maximum(15.5 - outside, 0) + 0.7 * rng.standard_t(4, 300)
    return dict(days=300, outside=outside, demand=demand)


@program
def constrained_vectors(rng: Generator) -> Data:
    return dict(
        aim=np.sort(rng.normal(1, 1.5, (6, 4))),
        grid=rng.normal(size=(2, 3, 4)),
        heading=[0.5, -1, 0.8],
    )


@program
def constrained_matrices(rng: Generator) -> Data:
    reading = rng.multivariate_normal(
        np.zeros(3), [[1, 0.5, -0.2], [0.5, 1, 0.1], [-0.2, 0.1, 1]], 40
    )
    return dict(
        draws=40, reading=reading, loading_guess=np.tril(rng.normal(1, 0.5, (4, 2)))
    )


@program
def stochastic_matrices(rng: Generator) -> Data:
    return dict(
        moves=rng.multinomial(200, softmax(rng.normal(0, 0.6, 12))).reshape(3, 4)
    )


@program
def control_flow(rng: Generator) -> Data:
    x = rng.normal(size=300)
    anomaly, line = x + 0.5, 0.5 + 0.4 * x
    for _ in range(50):
        anomaly = x + 0.5 + 0.4 * np.sin(anomaly)
    curve = (
        anomaly + np.log(i0(2 * np.exp(line / 2))) + np.tanh(line) + np.exp(line - 1)
    )
    return dict(N=300, x=x, y=rng.normal(curve, 0.5), parts=[1, 1, 1, 1, 0, 0])


def main() -> None:
    for name in sys.argv[1:] or SIMULATORS:
        data = SIMULATORS[name](np.random.default_rng(zlib.crc32(name.encode())))
        values = {
            key: json.dumps(np.round(value, 4).tolist(), separators=(",", ":"))
            for key, value in data.items()
        }
        lines = ",\n".join(f' "{key}": {value}' for key, value in values.items())
        Path(__file__).with_name(f"{name}.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    main()
