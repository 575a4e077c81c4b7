"""The default finds and weighs the modes of a Python function, however it is run."""

import re
from concurrent.futures import ThreadPoolExecutor

import ergode
import numpy as np
import pytest
from conftest import assert_same

# The first coordinate is a mixture of two normals that no trajectory crosses between.
# The lighter one is the higher, so going by height would get the weights wrong.
WEIGHTS = np.array([0.7, 0.3])
MEANS = np.array([-4.0, 3.0])
SDS = np.array([0.4, 0.1])


def components(x):
    return np.log(WEIGHTS / SDS) - 0.5 * ((x[0] - MEANS) / SDS) ** 2


def log_density(x):
    return np.logaddexp(*components(x)) - 0.5 * x[1] ** 2


def gradient(x):
    logs = components(x)
    shares = np.exp(logs - np.logaddexp(*logs))
    return np.array([shares @ ((MEANS - x[0]) / SDS**2), -x[1]])


def from_jax():
    jnp = pytest.importorskip("jax.numpy")
    return ergode.from_jax(
        lambda x: jnp.logaddexp(*components(x)) - 0.5 * x[1] ** 2, dim=2
    )


TARGETS = {
    "gradient": lambda: ergode.Target(log_density, 2, gradient),
    "no gradient": lambda: ergode.Target(log_density, 2),
    "jax": from_jax,
}


@pytest.fixture(scope="module", params=TARGETS)
def target(request):
    return TARGETS[request.param]()


@pytest.mark.parametrize("chains", [1, 4])
def test_the_modes_get_their_weights_and_are_reported(target, chains):
    fit = target.sample(seed=1, chains=chains, draws=2000 // chains)
    summary = fit.summary()
    assert summary.ok, summary

    # Four standard errors, if the 2,000 draws are worth 1,000.
    share = (fit["x"][..., 0] < 0).mean()
    assert abs(share - WEIGHTS[0]) < 4 * np.sqrt(WEIGHTS.prod() / 1000)

    (note,) = (note for note in summary.notes if "has 2 modes" in note)
    modes = re.findall(r"(\d+)% at x\[1\] = (\S+)", note)
    percentages, places = np.array(modes, dtype=float).T
    np.testing.assert_allclose(percentages / 100, [share, 1 - share], atol=0.01)
    np.testing.assert_allclose(places, MEANS, atol=0.3)


def test_an_executor_gives_the_same_draws(target):
    options = dict(seed=2, chains=3, draws=100)
    local = target.sample(**options)
    with ThreadPoolExecutor(2) as executor:
        spread = target.sample(executor=executor, **options)
    assert_same(local, spread)
    assert any("has 2 modes" in note for note in local.record["notes"])
    assert spread.record["notes"] == local.record["notes"]
