"""Moves for a `System`, and the ways to put them together. Each way leaves invariant
whatever its parts do.

A function that changes the state may do so in place and return `None`, or return the
new state. Its `context` has the random generator `rng`, the inverse temperature `beta`,
the sweep's `site` and a tuned proposal `scale`.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array
from ._ergode import Context

__all__ = [
    "Kernel",
    "Proposal",
    "block",
    "cycle",
    "gibbs",
    "local_metropolis",
    "metropolis",
    "mixture",
    "slice",
]


@dataclass(frozen=True)
class Kernel:
    """A random move that leaves a system's distribution as it is. The functions of this
    module make them.
    """

    kind: str
    functions: tuple[Callable[..., Any], ...] = ()
    parts: tuple["Kernel", ...] = ()
    weights: tuple[float, ...] = ()
    sites: int = 0

    def __post_init__(self) -> None:
        if not all(map(callable, self.functions)):
            raise TypeError(f"`{self.kind}` takes functions")
        if not all(isinstance(part, Kernel) for part in self.parts) or not (
            self.parts or self.functions
        ):
            raise TypeError(f"`{self.kind}` takes one or more kernels")

    def sweep(self, sites: int) -> "Kernel":
        """This kernel at each `context.site` in turn. One that ignores the site is
        simply repeated.
        """
        if not 0 <= operator.index(sites) < 2**32:
            raise ValueError("the number of sites must be from 0 to 2³² - 1")
        return Kernel("sweep", parts=(self,), sites=sites)


class Proposal(NamedTuple):
    """A change that `local_metropolis` may make, and what it would do."""

    change: Any
    difference: float
    """The new log density minus the old, whatever the temperature."""
    reference_difference: float = 0.0
    log_hastings: float = 0.0
    """log q(old | new) - log q(new | old)."""


def metropolis(
    propose: Callable[[Any, Context], Any], *, symmetric: bool = True
) -> Kernel:
    """Metropolis-Hastings on the whole log density. `propose(state, context)` is given
    a copy to change.

    Unless it is `symmetric`, it returns a pair: the new state, and log q(old | new) -
    log q(new | old).
    """
    return Kernel(
        "metropolis",
        (partial(_symmetric, propose) if symmetric and callable(propose) else propose,),
    )


def local_metropolis(
    propose: Callable[[Any, Context], Proposal], apply: Callable[[Any, Any], Any]
) -> Kernel:
    """Metropolis-Hastings that costs only what a move touches.

    `propose(state, context)` returns a `Proposal`, and `apply(state, change)` makes one
    that is accepted. A wrong difference ends the run, if a spot check finds it.
    """
    return Kernel("local_metropolis", (propose, apply))


def gibbs(draw: Callable[[Any, Context], Any]) -> Kernel:
    """`draw(state, context)` draws a part of the state from its conditional at
    `context.beta`.
    """
    return Kernel("gibbs", (draw,))


def slice(
    select: Callable[[Any, int], Array],
    conditional: Callable[[Any, Context], float] | None = None,
) -> Kernel:
    """A slice update of one number. `select(state, site)` returns a view of it:
    `state[site:site + 1]`.

    It is cheaper with `conditional(state, context)`: the terms that hold that number,
    at `context.beta`.
    """
    return Kernel(
        "slice",
        (partial(_view, select), *([] if conditional is None else [conditional])),
    )


def block(
    select: Callable[[Any, int], Array],
    conditional: Callable[[Any, Context], tuple[float, Any]],
) -> Kernel:
    """One iteration of NUTS, or the run's method, on reals. `select(state, site)`
    returns a view of them.

    `conditional(state, context)` returns their log density given the rest, at
    `context.beta`, and its gradient.
    """
    return Kernel("block", (partial(_view, select), conditional))


def cycle(*kernels: Kernel) -> Kernel:
    """Each of the kernels in turn."""
    return Kernel("cycle", parts=kernels)


def mixture(*weighted: tuple[float, Kernel]) -> Kernel:
    """One of the kernels at each step, chosen in proportion to its weight."""
    weights = tuple(float(weight) for weight, _ in weighted)
    return Kernel(
        "mixture", parts=tuple(kernel for _, kernel in weighted), weights=weights
    )


def _symmetric(
    propose: Callable[[Any, Context], Any], state: Any, context: Context
) -> tuple[Any, float]:
    return propose(state, context), 0.0


def _view(select: Callable[[Any, int], Array], state: Any, site: int) -> Array:
    """Writing to a copy would change nothing, and give no sign of it. A copy is
    elsewhere each time.
    """
    view: Any = select(state, site)
    if not (
        isinstance(view, np.ndarray)
        and view.dtype == np.float64
        and view.flags.carray
        and (view.size == 0 or np.may_share_memory(view, select(state, site)))
    ):
        raise TypeError(
            "`select` must return a contiguous, writable float64 array that is part of the state, "
            "such as `state[site:site + 1]` or `state['mu']`, and not a number or a copy"
        )
    return view
