"""BlackJAX's SGLD on a logistic regression, as one compiled loop that draws its own
batches.
"""

import json
from typing import Any

import blackjax
import jax
import jax.numpy as jnp

from bench.peers.kernels import loop_rate
from bench.programs import Program


def steps_per_second(
    program: Program, step: float, batch: int, seconds: float
) -> float:
    data = json.loads(program.data.read_text())
    x, y = jnp.array(data["x"]), jnp.array(data["y"], dtype=float)

    def log_likelihood(beta: Any, row: Any) -> Any:
        eta = row[0] @ beta
        return row[1] * eta - jax.nn.softplus(eta)

    gradient = blackjax.sgmcmc.gradients.grad_estimator(
        lambda b: -0.5 * b @ b, log_likelihood, data["N"]
    )
    kernel = blackjax.sgld(gradient)

    def advance(key: Any, beta: Any) -> Any:
        choice, noise = jax.random.split(key)
        rows = jax.random.randint(choice, (batch,), 0, data["N"], dtype=jnp.int32)
        # Its step is half of ours.
        return kernel.step(noise, beta, (x[rows], y[rows]), step / 2)

    return loop_rate(jnp.zeros(data["D"]), advance, seconds)
