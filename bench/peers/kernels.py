"""BlackJAX's kernels on a logistic regression, in doubles, each as one compiled loop."""

import json
import time
from typing import Any

import blackjax
import jax
import jax.numpy as jnp

from bench.programs import Program

jax.config.update("jax_enable_x64", True)


def iterations_per_second(
    program: Program, method: str, step: float, leapfrog_steps: int, seconds: float
) -> float:
    data = json.loads(program.data.read_text())
    x, y, ones = (
        jnp.array(data["x"]),
        jnp.array(data["y"], dtype=float),
        jnp.ones(data["D"]),
    )

    def log_density(beta: Any) -> Any:
        eta = x @ beta
        return jnp.sum(y * eta - jax.nn.softplus(eta)) - 0.5 * beta @ beta

    kernel = {
        "random-walk": lambda: blackjax.normal_random_walk(log_density, step * ones),
        # Its step is half of ours.
        "mala": lambda: blackjax.mala(log_density, step / 2),
        "hmc": lambda: blackjax.hmc(log_density, step, ones, leapfrog_steps),
    }[method]()
    return loop_rate(
        kernel.init(0 * ones), lambda key, state: kernel.step(key, state)[0], seconds
    )


def loop_rate(state: Any, step: Any, seconds: float) -> float:
    """Calls of `step(key, state)` for each second, with compiling left out and no draws
    kept.
    """
    key = jax.random.key(1)

    def body(index: Any, state: Any) -> Any:
        return step(jax.random.fold_in(key, index), state)

    run = jax.jit(lambda count: jax.lax.fori_loop(0, count, body, state))
    jax.block_until_ready(run(1))
    count = 10
    while True:
        started = time.perf_counter()
        jax.block_until_ready(run(count))
        elapsed = time.perf_counter() - started
        if elapsed >= seconds:
            return count / elapsed
        count = 1 + int(1.5 * count * seconds / elapsed)
