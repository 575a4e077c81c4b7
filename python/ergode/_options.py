"""The options of sampling. Their defaults and limits are the Rust library's."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

import numpy as np

from . import _ergode

Format = Literal["csv", "parquet"]


class Options(TypedDict, total=False):
    """The command line's options, as keywords of `sample`. `None` takes the default."""

    method: str | None
    chains: int | None
    draws: int | None
    until_ess: int | None
    thin: int | None
    warmup: int | None
    seed: int | None
    threads: int | None
    metric: Literal["auto", "unit", "diagonal", "low-rank", "dense"] | None
    step_size: float | None
    target_accept: float | None
    steps: int | None
    jitter: float | None
    kernel: str | None
    replicas: int | None
    batch_size: int | None
    step_decay: float | None
    control_variates: bool | None
    max_depth: int | None


def settings(options: Mapping[str, Any], threads: int | None = None) -> dict[str, Any]:
    """Every setting, checked, with a seed chosen if need be. `threads` is the default
    of that option.
    """
    given = plain([("threads", threads), *options.items()])
    every: dict[str, Any] = json.loads(_ergode.settings(json.dumps(given)))
    return every


def plain(options: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Those that are given, as JSON can hold them."""
    given = {}
    for name, value in options:
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, int | float | str | None):
            raise TypeError(f"`{name}` can't be of type {type(value).__name__}")
        if isinstance(value, float) and not np.isfinite(value):
            raise ValueError(f"`{name}` must be finite")
        if isinstance(value, float) and value.is_integer() and 0 < value < 2**53:
            # A count may be written as 1e6.
            value = int(value)
        if value is not None:
            given[name] = value
    return given


def kept(keep: Iterable[str] | None) -> list[str] | None:
    """The names that `keep` gives. A string is one name."""
    return None if keep is None else [keep] if isinstance(keep, str) else list(keep)
