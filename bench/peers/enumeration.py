"""The models of `bench.integers` in NumPyro, which sums their integers out by
enumeration. It uses doubles.
"""

import json
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax.nn import sigmoid
from jax.scipy.special import gammaln
from numpyro import distributions as dist
from numpyro import factor, plate, sample
from numpyro.contrib.control_flow import scan
from numpyro.infer import MCMC, NUTS

from bench.programs import Program

# NumPyro has no exact zero for a probability or a rate that it differentiates.
TINY = 1e-300


def latent(distribution: Any) -> Any:
    return sample("z", distribution, infer={"enumerate": "parallel"})


def normals(name: str, count: int) -> Any:
    return sample(name, dist.Normal(0, 2).expand([count]).to_event(1))


def chances(name: str, count: int, low: float = 0) -> Any:
    return sample(name, dist.Uniform(low, 1).expand([count]).to_event(1))


def means(count: int) -> Any:
    mu = sample(
        "mu", dist.ImproperUniform(dist.constraints.ordered_vector, (), (count,))
    )
    factor("prior", dist.Normal(0, 5).log_prob(mu).sum())
    return mu


def mixture(N: int, K: int, y: Any) -> None:
    weight, mu = sample("weight", dist.Dirichlet(jnp.full(K, 2.0))), means(K)
    sigma = sample("sigma", dist.LogNormal(0, 0.5).expand([K]).to_event(1))
    with plate("rows", N):
        z = latent(dist.Categorical(weight))
        sample("y", dist.Normal(mu[z], sigma[z]), obs=y)


def latent_class(N: int, J: int, y: Any) -> None:
    prevalence = sample("prevalence", dist.Uniform())
    positive = jnp.stack(
        [1 - chances("specific", J, 0.5), chances("sensitive", J, 0.5)]
    )
    with plate("rows", N):
        z = latent(dist.Bernoulli(prevalence))
        sample("y", dist.Bernoulli(positive[z]).to_event(1), obs=y)


def zero_inflated(N: int, x: Any, y: Any) -> None:
    psi, a = sample("psi", dist.Uniform()), normals("a", 2)
    with plate("rows", N):
        z = latent(dist.Bernoulli(psi))
        sample("y", dist.Poisson(TINY + z * jnp.exp(a[0] + a[1] * x)), obs=y)


def occupancy(N: int, J: int, x: Any, w: Any, y: Any) -> None:
    a, b = normals("a", 2), normals("b", 2)
    with plate("rows", N):
        z = latent(dist.Bernoulli(logits=a[0] + a[1] * x))
        seen = z[..., None] * sigmoid(b[0] + b[1] * w)
        sample("y", dist.Bernoulli(seen).to_event(1), obs=y)


def misclassified(N: int, x: Any, y: Any, report: Any) -> None:
    prevalence, b = sample("prevalence", dist.Uniform()), normals("b", 3)
    sigma = sample("sigma", dist.LogNormal())
    with plate("rows", N):
        z = latent(dist.Bernoulli(prevalence))
        sample("report", dist.Bernoulli(0.1 + 0.7 * z), obs=report)
        sample("y", dist.Normal(b[0] + b[1] * x + b[2] * z, sigma), obs=y)


def change_point(N: int, y: Any) -> None:
    level, sigma = normals("level", 2), sample("sigma", dist.LogNormal())
    z = latent(dist.Categorical(logits=jnp.zeros(N)))
    with plate("rows", N):
        mean = jnp.where(jnp.arange(N) < z, level[0], level[1])
        sample("y", dist.Normal(mean, sigma), obs=y)


def hidden_markov(N: int, K: int, y: Any) -> None:
    move = sample("move", dist.Dirichlet(jnp.ones((K, K))).to_event(1))
    mu, sigma = means(K), sample("sigma", dist.LogNormal())

    def step(before: Any, row: Any) -> Any:
        z = latent(dist.Categorical(jnp.where(row[0] == 0, 1 / K, move[before])))
        sample("y", dist.Normal(mu[z], sigma), obs=row[1])
        return z, None

    scan(step, 0, (jnp.arange(N), y))


def histories(
    first: int, move: Callable[..., Any], see: Callable[..., Any], y: Any
) -> None:
    """A chain for each row of `y`. `move` is given the state before and the time."""

    def step(before: Any, row: Any) -> Any:
        with plate("rows", len(y)):
            z = latent(move(before, row[0]))
            sample("y", see(z), obs=row[1])
        return z, None

    scan(step, jnp.full(len(y), first), (jnp.arange(y.shape[1]), y.T))


def capture_recapture(N: int, T: int, x: Any, y: Any) -> None:
    a, p = normals("a", 2), sample("p", dist.Uniform())
    survival = sigmoid(a[0] + a[1] * x)
    histories(
        1, lambda z, _: dist.Bernoulli(z * survival), lambda z: dist.Bernoulli(z * p), y
    )


def multistate(N: int, T: int, y: Any) -> None:
    s, leave, p = (chances(name, 2) for name in ("survival", "leave", "p"))
    move = TINY + jnp.array(
        [
            [s[0] * (1 - leave[0]), s[0] * leave[0], 1 - s[0]],
            [s[1] * leave[1], s[1] * (1 - leave[1]), 1 - s[1]],
            [0, 0, 1],
        ]
    )
    see = TINY + jnp.array([[p[0], 0, 1 - p[0]], [0, p[1], 1 - p[1]], [0, 0, 1]])
    histories(
        0,
        lambda z, _: dist.Categorical(move[z]),
        lambda z: dist.Categorical(see[z]),
        y - 1,
    )


def dynamic_occupancy(N: int, T: int, J: int, x: Any, y: Any) -> None:
    a, b, (psi, p) = normals("a", 2), normals("b", 2), chances("chances", 2)
    stay, arrive = sigmoid(a[0] + a[1] * x), sigmoid(b[0] + b[1] * x)
    histories(
        0,
        lambda z, t: dist.Bernoulli(jnp.where(t == 0, psi, jnp.where(z, stay, arrive))),
        lambda z: dist.Binomial(J, TINY + z * p),
        y,
    )


def n_mixture(N: int, J: int, K: int, x: Any, y: Any) -> None:
    a, p = normals("a", 2), sample("p", dist.Beta(4, 4))
    with plate("rows", N):
        z = latent(dist.Categorical(logits=jnp.zeros(K + 1)))
        seen = dist.Binomial(jnp.maximum(z[..., None], y), p).log_prob(y).sum(-1)
        prior = dist.Poisson(jnp.exp(a[0] + a[1] * x)).log_prob(z)
        factor("y", jnp.where(z >= y.max(1), prior + seen, -jnp.inf))


def population_size(T: int, K: int, seen: int, caught: Any) -> None:
    p = chances("p", T)
    size = seen + latent(dist.Categorical(logits=jnp.zeros(K - seen + 1)))
    ways = gammaln(size + 1) - gammaln(size - seen + 1)
    factor("y", ways + size * jnp.log1p(-p).sum() + caught @ jnp.log(p / (1 - p)))


def fit(program: Program, seed: int) -> Any:
    """One chain's draws of the reals, and the processor's seconds."""
    if program.name not in globals():
        raise RuntimeError("it has no enumeration of such a graph")
    numpyro.enable_x64()
    given = json.loads(program.data.read_text())
    given |= {name: jnp.array(it) for name, it in given.items() if isinstance(it, list)}

    def chain(key: Any) -> Any:
        kernel = NUTS(globals()[program.name])
        mcmc = MCMC(kernel, num_warmup=1000, num_samples=1000, progress_bar=False)
        mcmc.run(key, **given)
        return [draws.reshape(1000, -1) for draws in mcmc.get_samples().values()]

    start, key = time.process_time(), jax.random.key(seed)
    compiled = jax.jit(chain).lower(key).compile()
    middle = time.process_time()
    draws = np.hstack(compiled(key))
    return {
        "compile": middle - start,
        "sample": time.process_time() - middle,
        "draws": draws.tolist(),
    }
