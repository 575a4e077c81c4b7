"""stanli's log densities, and how long they take."""

import contextlib
import time

import numpy as np
import stanli

from bench.peers.native_loop import draw_seconds, gradient_seconds
from bench.programs import POINTS, Evaluation, Program, candidates, is_finite


def evaluate(program: Program, seed: int) -> list[Evaluation]:
    """Exact results at the first few points that stanli accepts."""
    model = stanli.Model(program.source, program.data)
    accepted: list[Evaluation] = []
    for point in candidates(model.n_unconstrained, seed):
        with contextlib.suppress(RuntimeError):
            log_density, gradient = model.log_prob_grad(point)
            result: Evaluation = {
                "point": point,
                "log_density": log_density,
                "gradient": gradient.tolist(),
            }
            if is_finite(result):
                accepted.append(result)
        if len(accepted) == POINTS:
            return accepted
    raise RuntimeError("stanli rejects nearly every point")


def timing(
    program: Program, points: list[list[float]], duration: float
) -> dict[str, float]:
    """Seconds in fast mode to the first gradient, and for each of a series that lasts
    about `duration`.
    """
    at = np.array(points)

    def start() -> tuple[stanli.Model, float]:
        started = time.perf_counter()
        model = stanli.Model(program.source, program.data, fast_math=True)
        model.log_prob_grad(at[0])
        return model, time.perf_counter() - started

    # The first model also pays for setting up stanli's compiler, which later ones in a
    # process don't.
    (model, first), (_, second) = start(), start()
    return {
        "start": first,
        "restart": second,
        "gradient": gradient_seconds(model, at, duration),
    }


def draw_timing(program: Program, points: list[list[float]], duration: float) -> float:
    """Seconds in fast mode for the values of a draw."""
    model = stanli.Model(program.source, program.data, fast_math=True)
    return draw_seconds(model, np.array(points), duration)


def modes(program: Program, seeds: list[int]) -> list[float]:
    """The log density, with the Jacobian, where Stan's L-BFGS ends for each seed,
    unless it fails.
    """
    model, found = stanli.Model(program.source, program.data), []
    for seed in seeds:
        with contextlib.suppress(RuntimeError):
            found.append(
                float(model.log_prob_grad(model.optimize(seed=seed).unconstrained)[0])
            )
    return found
