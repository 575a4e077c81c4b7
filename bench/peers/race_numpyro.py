"""NumPyro models, for ergode and NumPyro's NUTS. Both use doubles."""

from typing import Any

import ergode
import jax
import jax.numpy as jnp
import numpyro
from numpyro import distributions as dist
from numpyro import sample
from numpyro.infer import MCMC, NUTS

from bench.libraries import data
from bench.libraries.timing import Fit, default_fit, timed
from bench.programs import Program

CHAINS = 4


def regression(x: Any, y: Any) -> None:
    mean = sample("a", dist.Normal(0, 5)) + x @ sample(
        "b", dist.Normal(0, 5).expand([x.shape[1]])
    )
    sample("y", dist.Normal(mean, sample("sigma", dist.HalfNormal(5))), obs=y)


def logistic(x: Any, y: Any) -> None:
    sample(
        "y",
        dist.Bernoulli(logits=x @ sample("b", dist.Normal(0, 2).expand([x.shape[1]]))),
        obs=y,
    )


def hierarchy(group: Any, x: Any, y: Any) -> None:
    z = sample("z", dist.Normal().expand([int(group.max()) + 1]))
    intercepts = sample("mu", dist.Normal()) + sample("tau", dist.HalfNormal()) * z
    sample(
        "y",
        dist.Poisson(jnp.exp(intercepts[group] + sample("b", dist.Normal()) * x)),
        obs=y,
    )


def mixture(y: Any) -> None:
    means = sample(
        "mu", dist.ImproperUniform(dist.constraints.ordered_vector, (), (2,))
    )
    numpyro.factor("prior", dist.Normal(0, 3).log_prob(means).sum())
    weights = dist.Categorical(sample("w", dist.Dirichlet(jnp.full(2, 2.0))))
    parts = dist.Normal(means, sample("sigma", dist.LogNormal().expand([2])))
    sample("y", dist.MixtureSameFamily(weights, parts), obs=y)


def volatility(y: Any) -> None:
    walk = (
        sample("tau", dist.HalfNormal(0.5))
        * sample("z", dist.Normal().expand([len(y)])).cumsum()
    )
    sample("y", dist.Normal(0, jnp.exp(sample("mu", dist.Normal()) + walk)), obs=y)


def with_numpyro(model: Any, given: data.Data) -> Fit:
    """`MCMC.run` compiles again at each call. Inside one `pmap`, its parallel chains
    are compiled once.
    """

    @jax.pmap
    def chains(key: Any) -> Any:
        mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=1000, progress_bar=False)
        mcmc.run(key, **given)
        return mcmc.get_samples()

    return lambda seed: chains(jax.random.split(jax.random.key(seed), CHAINS)).values()


def fits(program: Program, side: str, seed: int, cache: str) -> Any:
    name = program.name.split()[1]
    model, given = globals()[name], getattr(data, name)()
    if side == "ergode":
        return timed(lambda: default_fit(ergode.from_numpyro(model, **given)), seed)
    numpyro.set_host_device_count(CHAINS)
    numpyro.enable_x64()
    return timed(lambda: with_numpyro(model, given), seed)
