"""Distributions on states of any type, moved by kernels of your own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from . import _ergode
from ._labels import Labels
from ._sampling import Sampled, Starts
from ._variables import Layout
from .kernels import Kernel

State = TypeVar("State")

NO_INIT = "a system takes no `init`, as its `start` gives the starting states"


@dataclass(frozen=True)
class Optimum(Generic[State]):
    """The best state that any search met. Nothing proves that there is no better one."""

    state: State
    log_density: float
    searches: list[float]
    """The best log density of each search, best first. If few agree, search more slowly."""
    frozen: bool
    """Whether every search froze before the limit on stages."""


class System(Sampled, Generic[State]):
    """A distribution on any Python objects that `copy.deepcopy` can copy, and a way to
    move among them.

    At inverse temperature β its log density is `log_reference + β × log_density`. β is
    1, except under `sample(method="tempering")` and `anneal`.

    Args:
        start: `start(rng)` returns a new starting state. Dispersed ones let R-hat
            notice a chain that is stuck.
        log_density: `log_density(state)` returns minus an energy, or a log likelihood.
        kernel: One iteration, from `ergode.kernels`.
        observe: `observe(state)` returns a dict of what each draw reports. By default
            that is the state itself if it is a dict, and otherwise the state as `x`.
        log_reference: The part that no temperature changes, such as a log prior. By
            default it is uniform.
    """

    _threads = 1

    def __init__(
        self,
        start: Callable[[np.random.Generator], State],
        log_density: Callable[[State], float],
        kernel: Kernel,
        *,
        observe: Callable[[State], Mapping[str, Any]] | None = None,
        log_reference: Callable[[State], float] | None = None,
    ) -> None:
        if not isinstance(kernel, Kernel):
            raise TypeError("`kernel` must come from `ergode.kernels`")
        self._parts = dict(
            start=start,
            log_density=log_density,
            kernel=kernel,
            log_reference=log_reference,
        )
        self._start, self._observe = start, observe or _whole

    def anneal(
        self,
        *,
        searches: int | None = None,
        seed: int | None = None,
        threads: int = 1,
        speed: float | None = None,
        first_beta: float | None = None,
        tolerance: float | None = None,
        max_stages: int | None = None,
    ) -> Optimum[State]:
        """Looks for the state of greatest log density among those that the reference
        allows.

        Args:
            searches: Independent searches, of which the best wins (8).
            seed: Random by default.
            threads: More help only if the functions release the GIL.
            speed: A stage's rise in β, times the sd of the log density (0.05). Less is
                slower, and misses less.
            first_beta: By default it follows how much the log density varies among
                random starts.
            tolerance: A search has frozen when the log density varies by this share of
                its size (1e-8).
            max_stages: A search ends here even if it has not frozen (100,000).
        """
        options = dict(
            searches=searches,
            seed=seed,
            threads=threads,
            speed=speed,
            first_beta=first_beta,
            tolerance=tolerance,
            max_stages=max_stages,
        )
        return Optimum(*_ergode.anneal(self._native(Layout({})), options))

    def _layout(self) -> Layout:
        values = self._observe(self._start(np.random.default_rng(0)))
        if not isinstance(values, Mapping):
            raise TypeError(
                f"`observe` must return a dict, not {type(values).__name__}"
            )
        for name, value in values.items():
            if np.asarray(value).dtype.kind not in "biuf":
                raise TypeError(
                    f"`{name}` is not an array of numbers; give `observe` to say what draws report"
                )
        return Layout({name: np.shape(value) for name, value in values.items()})

    def _native(self, layout: Layout) -> dict[str, Any]:
        return self._parts | dict(
            layout=layout.native(), observe=lambda x: layout.flatten(self._observe(x))
        )

    def _given_starts(self, init: Any) -> list[None]:
        if init is not None:
            raise TypeError(NO_INIT)
        return [None]

    def _start_at(self, fit: object, row: object) -> None:
        raise TypeError(NO_INIT)

    def _point_at(self, start: object) -> None:
        return None

    def _source(self, starts: Starts) -> _ergode.Source:
        return _ergode.Source.of_system(self._native(self._layout()))

    def _labels(self) -> Labels:
        return Labels(self._layout().in_draw())


def _whole(state: Any) -> Mapping[str, Any]:
    return state if isinstance(state, Mapping) else {"x": state}
