"""A target whose answers are known exactly, and the ways to work them out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Case:
    """`answers` has the exact mean of each Stan expression. That of a comparison is a
    probability.
    """

    code: str
    answers: dict[str, float]
    data: dict[str, Any] = field(default_factory=dict)

    def program(self) -> str:
        """The code, with the data declared and the expressions as the vector `answer`."""
        declarations = " ".join(
            declaration(name, value) for name, value in self.data.items()
        )
        functions, _, rest = self.code.rpartition("// data")
        answers = f"vector[{len(self.answers)}] answer = [{', '.join(self.answers)}]';"
        return f"{functions}data {{ {declarations} }}\n{rest}\ngenerated quantities {{ {answers} }}\n"


def declaration(name: str, value: Any) -> str:
    shape, is_whole = np.shape(value), np.asarray(value).dtype.kind == "i"
    if not shape:
        return f"{'int' if is_whole else 'real'} {name};"
    sizes = ", ".join(map(str, shape))
    if is_whole:
        return f"array[{sizes}] int {name};"
    return f"{'vector' if len(shape) == 1 else 'matrix'}[{sizes}] {name};"


def is_probability(expression: str) -> bool:
    return any(sign in expression for sign in ("<", ">", "=="))


def midpoints(low: float, high: float, count: int) -> Array:
    return low + (high - low) * (np.arange(count) + 0.5) / count


def quadrature(
    axes: Sequence[Array],
    log_density: Callable[..., Any],
    quantities: dict[str, Callable[..., Any]],
) -> dict[str, float]:
    """The mean of each quantity over an even grid. Every function takes an argument for
    each axis.
    """
    grid = np.meshgrid(*axes, indexing="ij", sparse=True)
    logs = log_density(*grid)
    weights = np.exp(logs - logs.max())
    weights /= weights.sum()
    return {
        name: float((weights * quantity(*grid)).sum())
        for name, quantity in quantities.items()
    }


def normal(x: Any, mean: Any, deviation: Any) -> Any:
    return -0.5 * ((x - mean) / deviation) ** 2 - np.log(deviation)


def student(x: Any, freedom: float, mean: Any, scale: Any) -> Any:
    return -0.5 * (freedom + 1) * np.log1p(
        ((x - mean) / scale) ** 2 / freedom
    ) - np.log(scale)


def linear_evidence(design: Array, y: Array, prior: Any, noise: float) -> Any:
    """log p(y) + constant, for y ~ normal(design b, noise), b ~ normal(0, prior) and
    any stack of designs.
    """
    scaled = design * prior / noise
    precision = scaled.swapaxes(-1, -2) @ scaled + np.eye(design.shape[-1])
    pull = scaled.swapaxes(-1, -2) @ (y / noise)
    fit = (pull * np.linalg.solve(precision, pull[..., None])[..., 0]).sum(-1)
    return 0.5 * (fit - np.linalg.slogdet(precision)[1])


def shares(logs: Any) -> Array:
    weights: Array = np.exp(np.asarray(logs) - np.max(logs))
    return weights / float(weights.sum())
