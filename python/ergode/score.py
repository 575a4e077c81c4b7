"""Turns noise into samples, given a model of the data at each level of noise, such as a
diffusion network.

    def model(x, level):  # The score of N(2, 0.5²), after noising.
        return (2 * level.signal - x) / ((0.5 * level.signal) ** 2 + level.noise**2)

    samples = ergode.score.generate(model, (500, 1), seed=1)

The samples are independent, and as accurate as the model and the schedule allow. They
are not a chain, so they have no R-hat and no ESS.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _ergode
from ._arrays import Array
from ._options import settings

Method = Literal[
    "ddpm",
    "variance-preserving",
    "variance-exploding",
    "predictor-corrector",
    "annealed-langevin",
]


class Level(NamedTuple):
    """A point at this level is `signal` × data + `noise` × a standard normal."""

    signal: float
    noise: float
    # Its index in a `Discrete` schedule, which is what a network trained on one takes.
    timestep: int | None


@dataclass(frozen=True)
class Exploding:
    """The signal stays 1, and the noise falls geometrically from `largest` to
    `smallest`.
    """

    largest: float
    smallest: float
    levels: int


@dataclass(frozen=True)
class Preserving:
    """dx = -(β/2) x dt + √β dW, where β goes linearly from `first_rate` at time 0 to
    `last_rate` at 1.
    """

    first_rate: float
    last_rate: float
    levels: int


@dataclass(frozen=True)
class Discrete:
    """Timestep t multiplies by √(1 - βₜ) and adds variance βₜ.

    `timesteps` lists those to visit, in falling order, or says how many to visit with
    the given `spacing`. By default all are.
    """

    betas: Sequence[float] | Array
    timesteps: Sequence[int] | int | None = None
    spacing: Literal["leading", "trailing", "linspace"] = "leading"


def generate(
    model: Callable[[Array, Level], ArrayLike],
    shape: int | Sequence[int],
    *,
    method: Method = "ddpm",
    schedule: Exploding | Preserving | Discrete | None = None,
    prediction: Literal["score", "noise", "data", "velocity"] = "score",
    clip: float | None = None,
    variance: Literal["small", "large"] | None = None,
    corrections: int | None = None,
    langevin_step: float | None = None,
    seed: int | None = None,
    noise: Callable[[tuple[int, ...]], ArrayLike] | None = None,
) -> Array:
    """Samples by reverse diffusion, annealed Langevin steps, or both, on the caller's
    thread.

    Args:
        model: `model(x, level)` gets the whole batch as doubles, and returns an array
            of the same shape.
        shape: That of the batch, whose first axis counts the samples.
        method: It decides the defaults of the options that are `None`.
        schedule: The levels of noise. For a trained network, give the schedule that it
            was trained on.
        prediction: What the model returns.
        clip: Clamps each estimate of the clean data to within this of zero.
        variance: That of a reverse step: given the clean data, or that of the forward
            step.
        corrections: Langevin steps at each level.
        langevin_step: Their size, over the level's noise variance.
        seed: Random by default.
        noise: In place of a seed, `noise(shape)` returns standard normal draws: for the
            start, and then for each step that adds any.
    """
    whole = tuple(operator.index(length) for length in np.atleast_1d(shape))
    if not whole or min(whole) < 1:
        raise ValueError(
            f"`shape` must have an axis, and each a length of 1 or more, not {whole}"
        )
    if not isinstance(schedule, Exploding | Preserving | Discrete | None):
        raise TypeError(
            "`schedule` must be an `Exploding`, a `Preserving` or a `Discrete`"
        )
    sizes = [getattr(schedule, name, None) for name in ("levels", "timesteps")]
    if any(np.min(size, initial=0) < 0 for size in sizes if size is not None):
        raise ValueError("a schedule's levels and timesteps can't be negative")
    if seed is not None and noise is not None:
        raise TypeError("give `seed` or `noise`, not both")
    if corrections is not None and corrections < 0:
        raise ValueError("`corrections` must be 0 or more")

    def shaped(values: Any, what: str) -> Any:
        # Another shape of the same size, such as channels last, would be silently
        # scrambled.
        if values is not None and tuple(np.shape(values)) != whole:
            raise ValueError(
                f"{what} must have the shape {whole}, not {tuple(np.shape(values))}"
            )
        return values

    options = dict(
        method=method,
        schedule=schedule,
        prediction=prediction,
        clip=clip,
        variance=variance,
        corrections=corrections,
        langevin_step=langevin_step,
    )
    return _ergode.reverse(
        lambda x, *level: shaped(
            model(x.reshape(whole), Level(*level)), "the model's output"
        ),
        whole[0],
        math.prod(whole[1:]),
        options,
        (lambda: shaped(noise(whole), "the noise"))
        if noise
        else settings({"seed": seed})["seed"],
    ).reshape(whole)
