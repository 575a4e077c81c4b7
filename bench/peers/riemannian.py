"""Mici's SoftAbs HMC, with derivatives written out in NumPy."""

import json
import time
from typing import Any

import mici
import numpy as np
from threadpoolctl import threadpool_limits

from bench.programs import Program

# Mici takes minus the log density and its first three derivatives.
Functions = dict[str, Any]


def funnel(scale: Any) -> Functions:
    def parts(q: Any) -> tuple[Any, Any, Any]:
        precision = np.exp(-q[0]) / scale**2
        pull = precision * q[1:]
        return precision, pull, 0.5 * pull @ q[1:]

    def value(q: Any) -> Any:
        return q[0] ** 2 / 18 + 0.5 * len(scale) * q[0] + parts(q)[2]

    def gradient(q: Any) -> Any:
        _, pull, squares = parts(q)
        return np.concatenate([[q[0] / 9 + 0.5 * len(scale) - squares], pull])

    def hessian(q: Any) -> Any:
        precision, pull, squares = parts(q)
        matrix = np.diag(np.concatenate([[1 / 9 + squares], precision]))
        matrix[0, 1:] = matrix[1:, 0] = -pull
        return matrix

    def third(q: Any) -> Any:
        precision, pull, squares = parts(q)

        def contract(m: Any) -> Any:
            edge = m[0, 1:] + m[1:, 0]
            first = edge @ pull - m[0, 0] * squares - m.diagonal()[1:] @ precision
            return np.concatenate([[first], m[0, 0] * pull - edge * precision])

        return contract

    return named(value, gradient, hessian, third)


def logistic(x: Any, y: Any) -> Functions:
    identity = np.eye(x.shape[1])

    def chances(q: Any) -> Any:
        return 1 / (1 + np.exp(-(x @ q)))

    def value(q: Any) -> Any:
        eta = x @ q
        return np.logaddexp(0, eta).sum() - y @ eta + 0.5 * q @ q

    def hessian(q: Any) -> Any:
        p = chances(q)
        return (x.T * (p * (1 - p))) @ x + identity

    def third(q: Any) -> Any:
        p = chances(q)
        skew = p * (1 - p) * (1 - 2 * p)
        return lambda m: (skew * np.einsum("ij,ij->i", x @ m, x)) @ x

    return named(value, lambda q: (chances(q) - y) @ x + q, hessian, third)


def named(value: Any, gradient: Any, hessian: Any, third: Any) -> Functions:
    return dict(
        neg_log_dens=value,
        grad_neg_log_dens=gradient,
        hess_neg_log_dens=hessian,
        mtp_neg_log_dens=third,
    )


def steps_per_second(
    program: Program, step: float, steps: int, seconds: float
) -> float:
    # Products this small only lose by threads.
    threadpool_limits(1)
    data, rng = json.loads(program.data.read_text()), np.random.default_rng(1)
    if "scale" in data:
        functions, dimension = funnel(np.array(data["scale"])), data["D"] + 1
    else:
        functions, dimension = (
            logistic(np.array(data["x"]), np.array(data["y"], dtype=float)),
            data["D"],
        )
    system = mici.systems.SoftAbsRiemannianMetricSystem(**functions)
    # One of its steps covers twice its step size.
    integrator = mici.integrators.ImplicitLeapfrogIntegrator(system, step / 2)
    transition = mici.transitions.MetropolisStaticIntegrationTransition(
        system, integrator, steps
    )
    state = mici.states.ChainState(
        pos=rng.uniform(-0.1, 0.1, dimension) + ("scale" in data), mom=None, dir=1
    )
    done, acceptances, started = 0, [], time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        state.mom = system.sample_momentum(state, rng)
        state, statistics = transition.sample(state, rng)
        done += statistics["n_step"]
        acceptances.append(statistics["accept_stat"])
    if np.mean(acceptances) < 0.5:
        raise RuntimeError(
            f"it accepts only {np.mean(acceptances):.2f} of its trajectories"
        )
    return done / elapsed
