"""JAX targets compute in doubles, whatever the process has done before, and leave its
own precision alone.
"""

import ergode
import numpy as np
import pytest
from conftest import assert_moments

jax = pytest.importorskip("jax")
jnp = jax.numpy

START = jnp.array([1.0, 2.0])


@pytest.mark.parametrize("targets_turn", [0, 1])
def test_numpy_data_has_a_copy_for_each_precision(targets_turn):
    y = np.full(4, 1e8 + 3)

    def log_density(p):
        return -0.5 * jnp.sum((jnp.asarray(y) - 1e8 - p) ** 2)

    own = jax.jit(log_density)
    if targets_turn == 1:
        own(jnp.zeros(4))
    fit = ergode.from_jax(log_density, 4).sample(seed=1)
    assert_moments(fit, "x[1]", 3, 1)
    # Single precision rounds the 3 away.
    value = own(jnp.zeros(4))
    assert value.dtype == np.float32 and value == 0


def test_numpyros_own_sampler_shares_its_arrays_with_a_target():
    numpyro = pytest.importorskip("numpyro")
    from numpyro.infer import MCMC, NUTS

    groups, y = np.array([0, 1, 1, 1]), np.array([2.0, 1.0, 1.0, 2.0])

    def model(groups, y):
        mu = numpyro.sample("mu", numpyro.distributions.Normal().expand([2]))
        numpyro.sample("y", numpyro.distributions.Normal(mu[groups]), obs=y)

    kept = []
    for _ in range(2):
        own = MCMC(NUTS(model), num_warmup=10, num_samples=10, progress_bar=False)
        own.run(jax.random.key(0), groups, y)
        assert own.get_samples()["mu"].dtype == np.float32
        target = ergode.from_numpyro(model, groups, y)
        assert_moments(target.sample(seed=1), "mu[2]", 1, 0.5)
        kept += [own, target]


def scanned(p, start):
    """Each element of `start + 3 p` is a standard normal."""
    end, _ = jax.lax.scan(
        lambda last, _: (last + p, None), jnp.zeros_like(start) + start, length=3
    )
    return -0.5 * end @ end


def of_a_global(x):
    return scanned(x[0], START)


class Holder:
    def __init__(self):
        self.data = {"start": START}

    def log_density(self, x):
        return scanned(x[0], self.data["start"])


def integrated():
    from jax.experimental.ode import odeint

    start, times = jnp.array([1.0, 2.0]), jnp.array([0.0, 3.0])
    return lambda x: (
        -0.5 * (odeint(lambda y, t, p: p + 0 * y, start, times, x[0])[1] ** 2).sum()
    )


@pytest.mark.parametrize(
    "make", [lambda: of_a_global, lambda: jax.jit(Holder().log_density), integrated]
)
def test_loops_may_start_from_single_precision_arrays(make):
    fit = ergode.from_jax(make(), 1).sample(seed=1, chains=2)
    assert_moments(fit, "x[1]", -0.5, 18**-0.5)
    assert START.dtype == np.float32


def test_so_may_those_of_a_numpyro_model_even_when_pickled():
    numpyro, cloudpickle = (
        pytest.importorskip("numpyro"),
        pytest.importorskip("cloudpickle"),
    )

    def model(*, start):
        p = numpyro.sample("p", numpyro.distributions.Normal(0, 1e4))
        numpyro.factor("end", scanned(p, start))

    target = cloudpickle.loads(
        cloudpickle.dumps(ergode.from_numpyro(model, start=START))
    )
    assert_moments(target.sample(seed=1, chains=2), "p", -0.5, 18**-0.5)


def test_pickling_keeps_the_digits_of_doubles():
    cloudpickle = pytest.importorskip("cloudpickle")
    with jax.enable_x64(True):
        y = jnp.array([1e8 + 3])
    target = ergode.from_jax(lambda x: -0.5 * ((y - 1e8 - x) ** 2).sum(), 1)
    assert_moments(
        cloudpickle.loads(cloudpickle.dumps(target)).sample(seed=1), "x[1]", 3, 1
    )
