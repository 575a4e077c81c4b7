"""Exceptions and warnings. A bad option is a `ValueError` or `TypeError`, and a bad
file an `OSError`.
"""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """The base of ergode's own exceptions."""


class ProgramError(Error, ValueError):
    """A Stan program can't be read, or is not valid."""


class DataError(Error, ValueError):
    """The data can't be read, or the program can't be compiled with it."""


class SamplingError(Error, RuntimeError):
    """Sampling could not start or go on."""


class ProgramWarning(UserWarning):
    """A Stan program is valid, but probably has a mistake or is in old syntax."""


class SamplingWarning(UserWarning):
    """A run returned, but there is reason to doubt its draws."""


class VerdictWarning(SamplingWarning):
    """The verdict on a fit or an approximation has found problems."""


def warn(message: str, category: type[UserWarning] = SamplingWarning) -> None:
    """The warning points at the line that called this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[
        0
    ] in (
        "ergode",
        "contextlib",
    ):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def warn_of_program(messages: list[str]) -> None:
    for message in messages:
        warn(message.removeprefix("warning: "), ProgramWarning)


@contextmanager
def needing(library: str) -> Iterator[None]:
    """Surrounds the imports of a bridge."""
    try:
        yield
    except ModuleNotFoundError as why:
        raise ImportError(
            f"`from_{library}` needs {why.name}: pip install 'ergode[{library}]'"
        ) from why
