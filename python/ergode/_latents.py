"""What the models of PyMC and NumPyro have in common."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ._arrays import Array
from ._variables import Layout

# The upper bound of a count that has none.
LARGEST = 2**31 - 1


def log_likelihood_names(
    observed: Collection[str], taken: Collection[str]
) -> dict[str, str]:
    """The variable of a draw that holds each observed variable's pointwise log
    likelihood.
    """
    names = {name: f"log_lik_{name}" for name in observed}
    if clash := set(names.values()) & set(taken):
        raise ValueError(
            f"`log_likelihood` needs the name `{min(clash)}`, which the model already uses"
        )
    return names


def unsupported(name: str, distribution: str) -> ValueError:
    return ValueError(
        f"`{name}` is a discrete latent variable ({distribution}) that can't be sampled: each element "
        "must range freely over whole numbers, between bounds that depend on no parameter. Marginalise it."
    )


def integers(
    free: Layout, bounds: Mapping[str, tuple[Any, Any]]
) -> dict[int, tuple[int, int]]:
    """The bounds of each coordinate, from those of each discrete variable."""
    return {
        int(at): (int(least), int(min(greatest, LARGEST)))
        for name, pair in bounds.items()
        for at, least, greatest in np.broadcast(free.positions[name], *pair)
    }


def starting_point(
    free: Layout,
    shapes: Mapping[str, tuple[int, ...]],
    transform: Callable[[dict[str, Array]], Mapping[str, Any]],
    values: Mapping[str, Any],
) -> Array:
    """The point of some variables' values, with NaN for the rest. `shapes` are the
    constrained ones.
    """
    given = {}
    for name in values.keys() & free.shapes.keys():
        if np.shape(values[name]) not in [(), shapes[name]]:
            raise ValueError(f"`init` must give `{name}` the shape {shapes[name]}")
        given[name] = np.broadcast_to(values[name], shapes[name])
    with np.errstate(all="ignore"):
        point, transformed = np.full(free.size, np.nan), transform(given)
    for name in given:
        if not np.isfinite(transformed[name]).all():
            raise ValueError(
                f"`init` gives `{name}` a value that is not inside its support"
            )
        point[free.positions[name]] = transformed[name]
    return point
