"""The data of each program in `programs/`, by a function of the program's name.

The work of a gradient grows in proportion to `size`. The data are for timing, so many
come from a simpler case of their model.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from bench.structure.simulate import (
    Array,
    Data,
    autoregression,
    groups,
    inv_logit,
    negative_binomial,
)

Simulator = Callable[[Generator, int], Data]
SIMULATORS: dict[str, Simulator] = {}


def program(simulator: Simulator) -> Simulator:
    SIMULATORS[simulator.__name__] = simulator
    return simulator


def coins(rng: Generator, chance: Any) -> Array:
    return np.asarray(rng.binomial(1, chance))


def choices(rng: Generator, utility: Array) -> Array:
    """From 1, by a softmax along the last axis."""
    return np.asarray(1 + np.argmax(utility + rng.gumbel(size=utility.shape), axis=-1))


def softmax(x: Array) -> Array:
    return np.asarray(np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True))


def design(rng: Generator, rows: int, columns: int) -> tuple[Array, Array]:
    """Predictors, and a linear function of them."""
    x = rng.normal(size=(rows, columns))
    return x, x @ rng.normal(0, 0.3, columns)


def firsts(lengths: Array) -> Array:
    """Where each of some runs starts, from 1."""
    return np.asarray(1 + np.cumsum(lengths) - lengths)


def side(usual: int, size: int) -> int:
    """Of a square with `size` times the usual area."""
    return round(usual * float(np.sqrt(size)))


# Survival


def cohort(rng: Generator, rows: int) -> Data:
    """Censored times, in order."""
    x, eta = design(rng, rows, 5)
    failure = 0.01 + rng.weibull(1.3, rows) * np.exp(-eta)
    end = rng.uniform(0.2, 3, rows)
    time = np.minimum(failure, end)
    order = np.argsort(time)
    event = (failure < end).astype(int)
    return dict(N=rows, P=5, X=x[order], time=time[order], event=event[order])


@program
def weibull_frailty(rng: Generator, size: int) -> Data:
    rows, clinics = 1000 * size, 30 * size
    return cohort(rng, rows) | dict(G=clinics, clinic=1 + groups(rng, clinics, rows))


@program
def piecewise_hazard(rng: Generator, size: int) -> Data:
    return cohort(rng, 500 * size) | dict(K=15, cuts=np.linspace(0, 3, 16))


@program
def spline_hazard(rng: Generator, size: int) -> Data:
    data = cohort(rng, 1000 * size)
    time, power = data["time"][:, None] / 3, np.arange(1, 7)
    entry = time * rng.uniform(0, 0.3, time.shape)
    bases = dict(basis=power * time ** (power - 1) / 3, integral=time**power)
    return data | bases | dict(K=6, integral_at_entry=entry**power)


@program
def cox(rng: Generator, size: int) -> Data:
    return cohort(rng, 500 * size)


@program
def cure_fraction(rng: Generator, size: int) -> Data:
    data = cohort(rng, 800 * size)
    left = np.maximum(np.floor(4 * data["time"]) / 4, 0.01)
    return data | dict(left=left, right=left + 0.25)


@program
def joint_marker(rng: Generator, size: int) -> Data:
    people, visits = 200 * size, 1200 * size
    data, person = cohort(rng, people), groups(rng, people, visits)
    visit = data["time"][person] * rng.random(visits)
    line = rng.normal(0, 0.7, (2, people))[:, person]
    marker = rng.normal(line[0] + line[1] * visit, 0.3)
    node, weight = np.polynomial.legendre.leggauss(15)
    measured = dict(M=visits, id=1 + person, visit=visit, marker=marker)
    return data | measured | dict(Q=15, node=node, weight=weight)


@program
def illness_death(rng: Generator, size: int) -> Data:
    rows = 500 * size
    start = rng.integers(2, size=rows)
    end = choices(rng, 1.5 * np.eye(3)[start])
    states = {"from": 1 + start, "to": end}
    return states | dict(N=rows, gap=rng.uniform(0.3, 2, rows), x=rng.normal(size=rows))


# Point processes


def clustered_times(rng: Generator, count: int) -> Array:
    return np.cumsum(0.001 + rng.exponential(rng.choice([0.1, 2], count)))


@program
def hawkes(rng: Generator, size: int) -> Data:
    count = 1000 * size
    kind = 1 + groups(rng, 3, count)
    return dict(N=count, K=3, time=clustered_times(rng, count), kind=kind)


@program
def aftershocks(rng: Generator, size: int) -> Data:
    count = side(300, size)
    magnitude = rng.exponential(0.43, count)
    return dict(N=count, time=clustered_times(rng, count), magnitude=magnitude)


@program
def cox_process(rng: Generator, size: int) -> Data:
    rows, columns = side(20, size), side(25, size)
    count = rng.poisson(np.exp(autoregression(rng, 0.9, rows * columns)))
    grid = dict(north=np.arange(rows), east=np.arange(columns))
    return grid | dict(R=rows, C=columns, count=count)


@program
def spatial_capture(rng: Generator, size: int) -> Data:
    animals, trap = 100 * size, np.indices((7, 7)).reshape(2, -1).T
    centre = rng.uniform(-1, 7, (animals, 1, 2))
    chance = 0.2 * np.exp(-np.square(centre - trap).sum(axis=2))
    caught = rng.binomial(5, chance * (rng.random((animals, 1)) < 0.5))
    return dict(M=animals, J=len(trap), K=5, trap=trap, y=caught)


# Econometrics


@program
def mixed_logit(rng: Generator, size: int) -> Data:
    people = 100 * size
    x = rng.normal(size=(people, 10, 4, 5))
    utility = (x * rng.normal(0.3, 0.5, (people, 1, 1, 5))).sum(axis=3)
    return dict(I=people, T=10, A=4, P=5, X=x, choice=choices(rng, utility))


@program
def vector_autoregression(rng: Generator, size: int) -> Data:
    return dict(T=200 * size, K=5, P=4, y=autoregression(rng, 0.6, 5, 200 * size).T)


@program
def markov_switching(rng: Generator, size: int) -> Data:
    regime = autoregression(rng, 0.95, 500 * size) > 0
    return dict(T=len(regime), y=rng.normal(1.5 * regime, 0.7))


@program
def sample_selection(rng: Generator, size: int) -> Data:
    rows = 1000 * size
    (x, mean), (z, index) = design(rng, rows, 4), design(rng, rows, 4)
    luck = rng.normal(size=rows)
    works = (index + luck > 0).astype(int)
    wage = works * rng.normal(mean + 0.5 * luck)
    return dict(N=rows, P=4, X=x, Z=z, works=works, wage=wage)


@program
def stochastic_frontier(rng: Generator, size: int) -> Data:
    x, frontier = design(rng, 600 * size, 4)
    output = rng.normal(frontier, 0.4) - np.abs(rng.normal(size=len(x)))
    return dict(N=len(x), P=4, X=x, y=output)


@program
def dynamic_correlation(rng: Generator, size: int) -> Data:
    days = 500 * size
    shocks = rng.normal(size=(days, 3)) + rng.normal(size=(days, 1))
    return dict(T=days, K=3, y=shocks * np.exp(autoregression(rng, 0.9, 3, days).T / 3))


@program
def yield_curve(rng: Generator, size: int) -> Data:
    months, maturity = 120 * size, np.array([0.25, 0.5, 1, 2, 3, 5, 7, 10])
    level, slope = autoregression(rng, 0.95, 2, months)[:, :, None]
    rates = rng.normal(level + slope * np.exp(-0.4 * maturity), 0.1)
    return dict(T=months, M=len(maturity), maturity=maturity, y=rates)


@program
def multivariate_probit(rng: Generator, size: int) -> Data:
    x, index = design(rng, 300 * size, 2)
    latent = rng.normal(rng.normal(index)[:, None], 1, (len(x), 4))
    return dict(N=len(x), D=4, P=2, x=x / 3, y=(latent > 0).astype(int))


@program
def spatial_error(rng: Generator, size: int) -> Data:
    """Each region of a ring has four neighbours."""
    count = 500 * size
    x, mean = design(rng, count, 4)
    near = np.sort((np.arange(count)[:, None] + [-2, -1, 1, 2]) % count).ravel()
    angle = 2 * np.pi * np.arange(count) / count
    weights = dict(E=len(near), w=np.full(len(near), 0.25), v=1 + near)
    weights |= dict(u=1 + 4 * np.arange(count + 1))
    weights |= dict(eigenvalue=(np.cos(angle) + np.cos(2 * angle)) / 2)
    return weights | dict(N=count, P=4, X=x, y=mean + autoregression(rng, 0.5, count))


# Pharmacometrics


def levels(rng: Generator, time: Array, given: Array) -> Array:
    """Noisy concentrations after oral doses."""
    since = np.maximum(time[..., None] - given, 0)
    level = 3.5 * (np.exp(-0.08 * since) - np.exp(-since)).sum(axis=-1)
    return np.asarray(level * rng.lognormal(0, 0.2, level.shape))


@program
def repeated_doses(rng: Generator, size: int) -> Data:
    people, given = 40 * size, 12.0 * np.arange(14)
    time = np.sort(rng.uniform(0.5, 180, (people, 12)))
    doses = dict(D=len(given), given=given, weight=rng.uniform(50, 100, people))
    return doses | dict(I=people, T=12, time=time, y=levels(rng, time, given))


@program
def event_records(rng: Generator, size: int) -> Data:
    people, given = 20 * size, 12.0 * np.arange(6)
    sampled = rng.uniform(0.5, 80, (people, 10))
    time = np.sort(np.hstack([np.tile(given, (people, 1)), sampled])).ravel()
    records = dict(time=time, is_dose=np.isin(time, given).astype(int))
    records |= dict(id=1 + np.arange(people).repeat(16), y=levels(rng, time, given))
    return records | dict(I=people, N=len(time))


@program
def saturable_clearance(rng: Generator, size: int) -> Data:
    people, time = 20 * size, np.array([0.5, 1, 2, 3, 4, 6, 8, 12, 18, 24])
    level = levels(rng, np.tile(time, (people, 1)), np.zeros(1))
    return dict(I=people, T=len(time), time=time, y=level)


@program
def turnover(rng: Generator, size: int) -> Data:
    people, time = 30 * size, np.arange(1, 13)
    marker = 5 - 1.2 * time * np.exp(-time / 5)
    return dict(I=people, T=12, y=rng.normal(marker, 0.3, (people, 12)))


@program
def dose_response(rng: Generator, size: int) -> Data:
    count = 30 * size
    compound = np.arange(count).repeat(24)
    dose = np.tile(np.geomspace(0.03, 30, 8), 3 * count)
    response = rng.normal(3 * dose / (dose + rng.lognormal(0, 1, count)[compound]), 0.2)
    readings = dict(N=len(dose), compound=1 + compound, dose=dose, y=response)
    return readings | dict(C=count, limit=0.2)


@program
def treatment_network(rng: Generator, size: int) -> Data:
    arms = rng.choice([2, 2, 2, 3, 4], 60 * size)
    given = np.concatenate([np.sort(rng.permutation(12)[:count]) for count in arms])
    patients = rng.integers(30, 300, len(given))
    odds = rng.normal(size=len(arms)).repeat(arms) + rng.normal(0, 0.5, 12)[given]
    results = dict(
        patients=patients, responders=rng.binomial(patients, inv_logit(odds))
    )
    trials = dict(S=len(arms), arms=arms, first=firsts(arms))
    return trials | results | dict(K=12, N=len(given), treatment=1 + given)


# Ecology


@program
def ring_recovery(rng: Generator, size: int) -> Data:
    colonies, years = 3 * size, 20
    wait = np.arange(years) - np.arange(years)[:, None]
    cell = np.triu(0.7 * 0.4 * (0.7 * 0.6) ** np.abs(wait))
    cell = np.column_stack([cell, 1 - cell.sum(axis=1)])
    return dict(G=colonies, T=years, seen=rng.multinomial(80, cell, (colonies, years)))


@program
def distance_sampling(rng: Generator, size: int) -> Data:
    cover = rng.normal(size=40 * size)
    count = rng.poisson(np.exp(1.5 + 0.3 * cover))
    site = np.arange(len(cover)).repeat(count)
    away = np.minimum(np.abs(rng.normal(0, np.exp(-0.2 * cover[site]))), 3)
    sightings = dict(N=len(site), site=1 + site, away=away)
    return sightings | dict(S=len(cover), cover=cover, count=count)


@program
def animal_movement(rng: Generator, size: int) -> Data:
    steps = 1000 * size
    travels = autoregression(rng, 0.9, steps) > 0
    moves = dict(stride=0.001 + rng.gamma(2, 0.2 + travels))
    moves |= dict(turn=rng.vonmises(0, 0.5 + 3 * travels))
    track = 1 + np.arange(steps) // 200
    return moves | dict(T=steps, track=track, warmth=rng.normal(size=steps))


@program
def catch_at_age(rng: Generator, size: int) -> Data:
    years, ages = side(40, size), side(12, size)
    age = np.arange(1, ages + 1)
    share = softmax(np.log(inv_logit(age - 3)) - 0.35 * age)
    growth = dict(mass=(1 - np.exp(-0.3 * age)) ** 3, mature=inv_logit(age - 4))
    landed, survey = np.exp(0.3 * autoregression(rng, 0.8, 2, years))
    seen = dict(
        landed=landed / 4, survey=survey, aged=rng.multinomial(200, share, years)
    )
    return growth | seen | dict(Y=years, A=ages)


@program
def joint_species(rng: Generator, size: int) -> Data:
    sites, species = side(100, size), side(30, size)
    x = rng.normal(size=(sites, 6))
    count = negative_binomial(rng, np.exp(x @ rng.normal(0, 0.4, (6, species))), 3)
    return dict(N=sites, S=species, P=4, D=2, X=x[:, :4], y=count)


@program
def diet_composition(rng: Generator, size: int) -> Data:
    x = rng.normal(size=(200 * size, 3))
    mean = softmax(x @ rng.normal(0, 0.4, (3, 8)))
    share = softmax(np.log(rng.gamma(15 * mean) + 1e-9))
    return dict(N=len(x), K=8, P=3, X=x, y=rng.multinomial(40, share))


# Psychometrics


@program
def partial_credit(rng: Generator, size: int) -> Data:
    people, top = 200 * size, rng.integers(2, 6, 15)
    person, item = np.indices((people, 15)).reshape(2, -1)
    score = rng.binomial(top[item], inv_logit(rng.normal(size=people)[person]))
    answers = dict(N=len(score), item=1 + item, person=1 + person, y=1 + score)
    return answers | dict(I=15, J=people, top=top, first=firsts(top))


def reactions(rng: Generator, subjects: int) -> Data:
    subject = 1 + np.arange(subjects).repeat(100)
    time = 0.25 + rng.wald(0.5, 1.5, len(subject))
    return dict(S=subjects, N=len(subject), subject=subject, time=time)


@program
def drift_diffusion(rng: Generator, size: int) -> Data:
    data = reactions(rng, 10 * size)
    stimulus = rng.choice([-1.0, 1.0], data["N"])
    return data | dict(stimulus=stimulus, upper_bound=coins(rng, inv_logit(stimulus)))


@program
def ballistic_race(rng: Generator, size: int) -> Data:
    data = reactions(rng, 10 * size)
    return data | dict(response=1 + rng.binomial(1, 0.2, data["N"]))


@program
def reward_learning(rng: Generator, size: int) -> Data:
    subjects, trials = 30 * size, 100
    worth = rng.normal(0, 0.5, (subjects, 1, 4))
    choice = choices(rng, worth * np.linspace(0, 3, trials)[:, None])
    reward = rng.normal(np.take_along_axis(worth[:, 0], choice - 1, axis=1), 0.5)
    return dict(S=subjects, T=trials, choice=choice, reward=reward)


@program
def skill_diagnosis(rng: Generator, size: int) -> Data:
    pupils, needs = 300 * size, rng.integers(1, 16, 20)
    able = (np.arange(16)[:, None] & needs == needs).astype(int)
    right = coins(rng, 0.15 + 0.75 * able[rng.integers(16, size=pupils)])
    return dict(J=pupils, I=20, C=16, able=able, y=right)


@program
def structural_equations(rng: Generator, size: int) -> Data:
    people, factor = 300 * size, np.arange(3).repeat(4)
    answer = rng.normal(autoregression(rng, 0.5, people, 3)[:, factor], 0.7)
    missing = rng.random(answer.shape) < 0.05
    which = 1 + np.argsort(missing, kind="stable")
    seen = dict(answered=(~missing).sum(axis=1), which=which, y=answer * ~missing)
    return seen | dict(N=people, P=len(factor), factor_of=1 + factor)


# Phylogenetics


def tree(rng: Generator, tips: int) -> Array:
    """The two children of each inner node, from 0. The tips come first."""
    roots, children = list(range(tips)), []
    for node in range(tips, 2 * tips - 1):
        children.append([roots.pop(rng.integers(len(roots))) for _ in range(2)])
        roots.append(node)
    return np.array(children)


@program
def sequence_evolution(rng: Generator, size: int) -> Data:
    tips, sites = side(16, size), side(200, size)
    child, base = tree(rng, tips), rng.integers(4, size=(2 * tips - 1, sites))
    for node in reversed(range(tips - 1)):
        is_kept = rng.random((2, sites)) > 0.1
        base[child[node]] = np.where(is_kept, base[tips + node], base[child[node]])
    return dict(S=tips, L=sites, child=1 + child, base=1 + base[:tips])


@program
def trait_evolution(rng: Generator, size: int) -> Data:
    tips = round(100 * float(np.cbrt(size)))
    below, apart = [[tip] for tip in range(tips)], np.zeros((tips, tips))
    for height, (left, right) in enumerate(tree(rng, tips), 1):
        apart[np.ix_(below[left], below[right])] = 2 * height / tips
        below.append(below[left] + below[right])
    apart += apart.T
    x = rng.normal(size=tips)
    trait = x / 2 + np.linalg.cholesky(np.exp(-apart)) @ rng.normal(size=tips)
    return dict(S=tips, apart=apart, x=x, y=trait)


@program
def skygrid(rng: Generator, size: int) -> Data:
    count, epochs = 500 * size, 50 * size
    lineages = np.arange(count + 1, 1, -1)
    span = rng.exponential(2000 / lineages / (lineages - 1))
    epoch = 1 + np.arange(count) * epochs // count
    intervals = dict(N=count, lineages=lineages, span=span, merges=np.ones(count, int))
    return intervals | dict(K=epochs, epoch=epoch)


@program
def diversification(rng: Generator, size: int) -> Data:
    nodes = rng.integers(10, 80, 20 * size)
    ages = dict(N=nodes.sum(), age=rng.exponential(2, nodes.sum()))
    clades = dict(C=len(nodes), nodes=nodes, sampled=rng.uniform(0.5, 1, len(nodes)))
    return ages | clades


# Networks


def ties(rng: Generator, actors: int) -> Data:
    place = rng.normal(size=(actors, 2))
    apart = np.linalg.norm(place[:, None] - place, axis=2)
    return dict(N=actors, tie=coins(rng, inv_logit(0.5 - apart)))


@program
def latent_space(rng: Generator, size: int) -> Data:
    return ties(rng, side(80, size))


@program
def mixed_membership(rng: Generator, size: int) -> Data:
    return ties(rng, side(50, size)) | dict(K=4)


@program
def social_relations(rng: Generator, size: int) -> Data:
    homes = side(25, size)
    a, b = np.triu_indices(homes, 1)
    gives, takes = rng.normal(0, 0.6, (2, homes))
    bond = rng.normal(size=len(a))
    there = rng.poisson(np.exp(gives[a] + takes[b] + bond))
    back = rng.poisson(np.exp(gives[b] + takes[a] + bond))
    return dict(N=homes, D=len(a), a=1 + a, b=1 + b, gifts_ab=there, gifts_ba=back)


@program
def relational_events(rng: Generator, size: int) -> Data:
    events = 200 * size
    sender, receiver = 1 + groups(rng, 12, events), 1 + groups(rng, 12, events)
    return dict(N=12, E=events, sender=sender, receiver=receiver)
