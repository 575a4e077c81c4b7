import traceback

import ergode
import numpy as np
import pytest
from conftest import assert_moments, assert_same
from ergode import kernels

RHO = 0.6


def start(rng):
    return rng.normal(size=2)


def log_density(x):
    """Two standard normals with correlation RHO."""
    return -0.5 * (x[0] ** 2 - 2 * RHO * x[0] * x[1] + x[1] ** 2) / (1 - RHO**2)


def at_site(x, site):
    return x[site : site + 1]


def walk(x, context):
    return x + context.scale * context.rng.normal(size=2)


def independent(x, context):
    new = context.rng.normal(0.5, 1.5, size=2)
    return new, np.sum((new - 0.5) ** 2 - (x - 0.5) ** 2) / 4.5


def draw(x, context):
    x[context.site] = context.rng.normal(
        RHO * x[1 - context.site], ((1 - RHO**2) / context.beta) ** 0.5
    )


def nudge(x, context):
    new = x.copy()
    new[context.site] += context.scale * context.rng.normal()
    return kernels.Proposal(new, log_density(new) - log_density(x))


def conditional(x, context):
    return context.beta * log_density(x), context.beta * (RHO * x[::-1] - x) / (
        1 - RHO**2
    )


KERNELS = {
    "metropolis": kernels.metropolis(walk).sweep(3),
    "hastings": kernels.metropolis(independent, symmetric=False).sweep(2),
    "local": kernels.local_metropolis(nudge, lambda _, new: new).sweep(2),
    "gibbs": kernels.gibbs(draw).sweep(2),
    "slice": kernels.slice(at_site).sweep(2),
    "local slice": kernels.slice(
        at_site, lambda x, context: context.beta * log_density(x)
    ).sweep(2),
    "block": kernels.block(lambda x, _: x, conditional),
    "combined": kernels.cycle(
        kernels.metropolis(walk),
        kernels.mixture(
            (1, kernels.gibbs(draw).sweep(2)), (3, kernels.metropolis(walk))
        ),
    ),
}


@pytest.mark.parametrize("name", KERNELS)
def test_each_kernel_keeps_its_distribution(name):
    system = ergode.System(
        start, log_density, KERNELS[name], observe=lambda x: {"x": x, "sum": x.sum()}
    )
    fit = system.sample(seed=1, chains=2, warmup=200, draws=1500)
    assert_moments(fit, "x[2]", 0, 1)
    assert_moments(fit, "sum", 0, (2 + 2 * RHO) ** 0.5)


def test_a_forgotten_hastings_ratio_would_be_seen():
    kernel = kernels.metropolis(lambda x, context: independent(x, context)[0]).sweep(2)
    with pytest.raises(AssertionError):
        assert_moments(
            ergode.System(start, log_density, kernel).sample(seed=1, chains=2),
            "x[2]",
            0,
            1,
        )


def test_the_seed_decides_the_draws_whatever_the_threads():
    system = ergode.System(start, log_density, KERNELS["combined"])
    assert_same(
        *(
            system.sample(seed=1, warmup=20, draws=20, threads=threads)
            for threads in (1, 3)
        )
    )


def test_tempering_weighs_modes_and_finds_the_evidence():
    # The state is a plain number. The modes have weights 1 and 3.
    system = ergode.System(
        lambda rng: rng.normal(0, 5),
        lambda x: -2 * (abs(x) - 5) ** 2 + np.log(3) * (x > 0),
        kernels.metropolis(lambda x, context: x + context.scale * context.rng.normal()),
        log_reference=lambda x: -x * x / 50,
        observe=lambda x: {"is_right": x > 0},
    )
    fit = system.sample(method="tempering", seed=1, chains=2, draws=2000)
    found = fit.summary()["is_right"]
    assert abs(found["mean"] - 0.75) < 4 * found["mcse_mean"] < 0.15
    exact = np.log(4 * 0.5 / 25.25**0.5) - 12.5 / 25.25
    assert fit.record["chains"][0]["log_evidence"] == pytest.approx(exact, abs=0.25)


def test_annealing_sorts_a_list():
    def swap(order, context):
        i, j = context.rng.integers(6, size=2)
        order[i], order[j] = order[j], order[i]

    system = ergode.System(
        lambda rng: rng.permutation(6).tolist(),
        lambda order: -sum(abs(place - item) for place, item in enumerate(order)),
        kernels.metropolis(swap),
    )
    best = system.anneal(seed=1, searches=2)
    assert (best.state, best.log_density, best.frozen, len(best.searches)) == (
        [0, 1, 2, 3, 4, 5],
        0,
        True,
        2,
    )
    with pytest.raises(ValueError, match="speed"):
        system.anneal(speed=0)


def test_a_conditional_must_heed_the_temperature():
    assert (
        ergode.System(start, log_density, KERNELS["gibbs"])
        .anneal(seed=1, searches=1)
        .log_density
        > -1e-6
    )
    with pytest.raises(ValueError, match="ignores the temperature"):
        ergode.System(start, log_density, kernels.gibbs(lambda x, context: x)).anneal()


@pytest.mark.parametrize("run", ["sample", "anneal"])
@pytest.mark.parametrize(
    "place", ["log_density", "metropolis", "gibbs", "slice", "block"]
)
def test_an_exception_reaches_the_caller_with_its_traceback(place, run):
    def deep_inside(*_):
        raise LookupError("mine")

    if place == "log_density":
        system = ergode.System(start, deep_inside, KERNELS["slice"])
    else:
        arguments = [deep_inside] * (2 if place == "block" else 1)
        system = ergode.System(
            start, log_density, getattr(kernels, place)(*arguments).sweep(10**9)
        )
    with pytest.raises(LookupError, match="mine") as caught:
        getattr(system, run)()
    assert traceback.extract_tb(caught.tb)[-1].name == "deep_inside"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: kernels.slice(lambda x, site: x[site]), "not a number or a copy"),
        (lambda: kernels.slice(lambda x, site: x[[site]]), "not a number or a copy"),
        (lambda: kernels.slice(lambda x, site: x), "moves one number"),
        (
            lambda: kernels.local_metropolis(
                lambda x, _: kernels.Proposal(x + 1, 0), lambda _, x: x
            ),
            "would change by",
        ),
        (lambda: kernels.mixture((-1, KERNELS["gibbs"])), "weights"),
        (kernels.cycle, "one or more kernels"),
        (lambda: walk, "must come from"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises((TypeError, ValueError, ergode.SamplingError), match=message):
        ergode.System(start, log_density, make()).sample()
