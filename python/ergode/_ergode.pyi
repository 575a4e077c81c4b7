"""The compiled part, from crates/ergode-python."""

import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array
from ._data import Part
from ._progress import Watch

__version__: str
XLA_HANDLER: int

# These exist only for type checkers.
Contents: TypeAlias = tuple[str, list[Array], str]
_Values: TypeAlias = list[Part] | tuple[list[str], list[float]]
Text: TypeAlias = tuple[str, bool, list[str]]
Shown: TypeAlias = tuple[str, str, str]
_Path: TypeAlias = str | os.PathLike[str]
_Output: TypeAlias = tuple[_Path, str]

@final
class Context:
    """What a kernel's functions are given beside the state."""

    @property
    def rng(self) -> np.random.Generator:
        """Draw from it alone, and the seed decides the run."""
    @property
    def beta(self) -> float:
        """The inverse temperature. Under tempering and annealing, a conditional must
        read it.
        """
    @property
    def site(self) -> int:
        """How far the innermost sweep has got, from 0."""
    @property
    def scale(self) -> float:
        """A size for a Metropolis proposal, which warm-up tunes."""

@final
class Functions:
    def __new__(cls, text: Text) -> Functions: ...
    def code(self) -> str: ...
    def names(self) -> list[str]: ...
    def argument_names(self, name: str, count: int) -> list[str]: ...
    def call(self, name: str, parts: list[Part], seed: int) -> Any: ...

@final
class Model:
    def __new__(cls, text: Text, parts: list[Part], seed: int) -> Model: ...
    @staticmethod
    def read(text: Text) -> str: ...
    def code(self) -> str: ...
    def dimension(self) -> int: ...
    def describe(self) -> str: ...
    def variables(self) -> list[tuple[str, list[int], str, bool]]: ...
    def integer_variables(self) -> list[str]: ...
    def columns(self) -> list[str]: ...
    def log_density_gradient(self, point: ArrayLike) -> tuple[float, Array]: ...
    def explain(self, point: ArrayLike) -> str | None: ...
    def constrain(self, point: ArrayLike, seed: int) -> tuple[Array, str | None]: ...
    def unconstrain(self, values: _Values) -> Array: ...

@final
class Source:
    @staticmethod
    def of_model(
        model: Model, starts: Sequence[_Values | None], variances: list[float] | None
    ) -> Source: ...
    @staticmethod
    def of_target(
        functions: dict[str, Any],
        starts: Sequence[Callable[[Array], Array] | None],
        variances: list[float] | None,
        loops: dict[str, Any] | None,
    ) -> Source: ...
    @staticmethod
    def of_system(parts: dict[str, Any]) -> Source: ...

@final
class Coordinator:
    def __new__(
        cls, source: Source, settings: str, keep: list[str] | None
    ) -> Coordinator: ...
    def first_tasks(self) -> list[bytes]: ...
    def receive(self, result: bytes) -> list[bytes]: ...
    def progress(self) -> list[tuple[int, int]]: ...
    def finish(self) -> tuple[Contents, str | None]: ...

@final
class Bars:
    def __new__(cls, draws: int) -> Bars: ...
    def lines(self, chains: list[tuple[int, int]]) -> list[str]: ...
    def show(self, chains: list[tuple[int, int]]) -> None: ...
    def clear(self) -> None: ...

def approximate(
    source: Source,
    settings: str,
    keep: list[str] | None,
    method: tuple[str, str, list[float] | None],
    watch: Watch,
) -> tuple[tuple[Contents, str | None], Array, Array]: ...
def generate(
    model: Model,
    settings: str,
    keep: list[str] | None,
    fit: tuple[str, list[Array]],
    watch: Watch,
) -> tuple[Contents, str | None]: ...
def without_jacobian(model: Model) -> Model: ...
def command_line(arguments: list[str], launcher: list[str]) -> int: ...
def settings(given: str) -> str: ...
def sample(
    source: Source,
    settings: str,
    keep: list[str] | None,
    output: _Output | None,
    watch: Watch,
) -> tuple[Contents, str | None, bool]: ...
def resume(
    source: Source, path: _Path, draws: int | None, threads: int | None, watch: Watch
) -> tuple[Contents, str | None, bool]: ...
def work(
    source: Source, settings: str, keep: list[str] | None, task: bytes, watch: Watch
) -> bytes: ...
def from_fit(
    chains: list[Array],
    width: int,
    count: int,
    point: Callable[[Array], list[float] | None],
) -> tuple[list[Array], list[float] | None]: ...
def paths(name: str, options: str) -> int: ...
def anneal(
    parts: dict[str, Any], options: dict[str, Any]
) -> tuple[Any, float, list[float], bool]: ...
def reverse(
    model: Callable[..., Any],
    rows: int,
    dimension: int,
    options: dict[str, Any],
    noise: int | Callable[[], Any],
) -> Array: ...
def summary(header: str, chains: list[Array], names: list[str] | None) -> list[str]: ...
def column_names(header: str) -> list[str]: ...
def report(
    path: _Path,
    title: str,
    header: str,
    chains: list[Array],
    record: str,
    variables: list[str],
) -> None: ...
def save(
    output: _Output, header: str, chains: list[Array], record: str, data: str | None
) -> None: ...
def write_whole(path: _Path, text: str) -> None: ...
def check_free(output: _Output) -> None: ...
def load(paths: Sequence[_Path]) -> Contents: ...

@final
class Comparable: ...

@final
class Checker:
    def __new__(
        cls,
        origin: Model | _Path | None,
        fit: tuple[str, list[Array]],
        seed: int,
        threads: int | None,
    ) -> Checker: ...
    def data_json(self) -> str: ...
    def loo(self, leave_out: str) -> tuple[Shown, Comparable]: ...
    def evidence(self) -> tuple[Shown, Comparable]: ...
    def sensitivity(self) -> Shown: ...
    def predict(
        self, new: list[Part] | None, most: int | None
    ) -> tuple[tuple[Contents, str | None], str]: ...

def compare(results: list[tuple[str, Comparable]]) -> Shown: ...
def calibrate(
    model: Model, simulations: int, seed: int, threads: int | None
) -> Shown: ...
def prior(
    model: Model,
    settings: str,
    keep: list[str] | None,
    output: _Output | None,
    watch: Watch,
) -> tuple[Contents, str | None]: ...
