"""Stan programs."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _ergode
from ._approximate import Approximable, Mode, RunOptions, finish, run_options
from ._arrays import Array
from ._cached import cached
from ._data import Data, Part, parts
from ._errors import warn, warn_of_program
from ._fit import Fit, load
from ._functions import Functions
from ._labels import Labels
from ._program import Folders, program_of
from ._sampling import Starts
from ._variables import Columns, element
from ._verdict import judge
from ._workflow import Calibration, thread_count

if TYPE_CHECKING:
    from ._ergode import Contents


class Model(Approximable):
    """A Stan program, compiled with its data.

    A pickled model holds its text, included files and data, and compiles again for the
    processor that loads it.

    Args:
        path: The program's file. Its `#include`s are looked for beside it.
        data: A dict or data frame of numbers, lists and arrays, or the path of a Stan
            JSON file, an R dump file, or a table in CSV, TSV or Parquet.
        code: The program's text, in place of `path`. Its `#include`s are looked for in
            the current folder.
        include_paths: A folder, or several, in which to look for `#include`s first.
        seed: The seed of any random numbers in `transformed data`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        data: Data | None = None,
        *,
        code: str | None = None,
        include_paths: Folders = (),
        seed: int = 0,
    ) -> None:
        self._data, self._seed = parts(data), seed
        self._native = _ergode.Model(
            program_of(path, code, include_paths), self._data, seed
        )
        warn_of_program(self._native.warnings())

    def __getstate__(self) -> tuple[str, list[Part], int]:
        return self.code, self._data, self._seed

    def __setstate__(self, state: tuple[str, list[Part], int]) -> None:
        code, self._data, self._seed = state
        self._native = _ergode.Model((code, False, []), self._data, self._seed)

    def __repr__(self) -> str:
        return f"<ergode.Model of {', '.join(self.parameter_names()) or 'no parameters'}; dim {self.dim}>"

    @property
    def code(self) -> str:
        """The program's text, with the files that it includes in place."""
        return self._native.code()

    @property
    def dim(self) -> int:
        """The length of an unconstrained point."""
        return self._native.dimension()

    @cached
    def functions(self) -> Functions:
        """The program's own functions, as in `model.functions.f(x)`."""
        return Functions(code=self.code)

    def describe(self) -> str:
        """How the program was compiled, as `ergode check` says it."""
        return self._native.describe()

    def parameter_names(self) -> list[str]:
        """The names that the `parameters` block declares, in order."""
        return list(
            dict.fromkeys(
                whole for _, _, whole, derived in self._variables if not derived
            )
        )

    def log_density_gradient(self, point: ArrayLike) -> tuple[float, Array]:
        """The log density and its gradient at an unconstrained point, in CmdStan's
        order.

        The Jacobian is included, and the constants that `~` drops are not. A rejected
        point gives minus infinity and a gradient of NaN, and `explain` says why.
        """
        return self._native.log_density_gradient(point)

    def explain(self, point: ArrayLike) -> str | None:
        """Why the log density or its gradient is not finite at an unconstrained point,
        if it is not.
        """
        return self._native.explain(point)

    def constrain(
        self, point: ArrayLike, *, derived: bool = False, seed: int = 0
    ) -> dict[str, NDArray[Any]]:
        """The parameters at an unconstrained point.

        With `derived`, also the transformed parameters and the generated quantities,
        which draw from `seed`.
        """
        row, failure = self._native.constrain(point, seed)
        if derived and failure:
            warn(f"Some values are NaN:\n{failure}")
        parameters, table = set(self.parameter_names()), [row[np.newaxis]]
        names = [
            name
            for name in self._columns.names
            if derived or name.partition(".")[0] in parameters
        ]
        return {name: self._columns.read(name, table)[0, 0] for name in names}

    def unconstrain(self, values: Data) -> Array:
        """The unconstrained point at which the parameters have these values. All must
        be given.
        """
        return self._native.unconstrain(parts(values))

    def generate(
        self, fit: Fit | str | os.PathLike[str], **options: Unpack[RunOptions]
    ) -> Fit:
        """Computes this program's variables at the draws of a fit, or of its folder.

        The fit may be of another program or of other data, if it has each parameter.
        """
        fit, rest = fit if isinstance(fit, Fit) else load(fit), dict(options)
        if unknown := rest.keys() - RunOptions.__annotations__:
            raise TypeError(f"`{min(unknown)}` is not an option of generate")
        every, keep, output = run_options(rest, None)
        contents, failure = _ergode.generate(
            self._native, every, keep, (fit._header_json, fit.rows), lambda _: None
        )
        generated = Fit(contents, self._labels())
        finish(generated, output, failure)
        return generated

    def calibrate(
        self, simulations: int = 200, *, seed: int = 0, threads: int | None = None
    ) -> Calibration:
        """Fits data sets that the program simulates from its own prior, and tests that
        the true values rank evenly among the draws.
        """
        count = thread_count(threads)
        return Calibration(_ergode.calibrate(self._native, simulations, seed, count))

    def _fit(self, contents: "Contents") -> Fit:
        fit = super()._fit(contents)
        fit._origin = self
        return fit

    def _prior(self, settings: str, keep: list[str] | None, output: Any) -> Fit:
        contents, failure = _ergode.prior(
            self._native, settings, keep, output, lambda _: None
        )
        fit = self._fit(contents)
        judge(fit, failure)
        return fit

    @cached
    def _without_jacobian(self) -> _ergode.Model:
        return _ergode.without_jacobian(self._native)

    def _source_without_jacobian(self, starts: Starts) -> _ergode.Source:
        return _ergode.Source.of_model(self._without_jacobian, starts.each, None)

    def _unconstrained(self, mode: Any) -> ArrayLike:
        are_values = isinstance(mode, Mapping) and not isinstance(mode, Mode)
        return self.unconstrain(mode) if are_values else super()._unconstrained(mode)

    @cached
    def _variables(self) -> list[tuple[str, list[int], str, bool]]:
        return self._native.variables()

    @cached
    def _columns(self) -> Columns:
        integers = [element(name)[0] for name in self._native.integer_variables()]
        return Columns(self._native.columns(), self._labels().shapes, integers)

    def _labels(self) -> Labels:
        """Tuples and complex numbers come in pieces, which only the names of their
        columns put together.
        """
        is_plain = all(name == whole for name, _, whole, _ in self._variables)
        shapes = (
            {name: tuple(shape) for name, shape, _, _ in self._variables}
            if is_plain
            else None
        )
        return Labels(shapes)

    def _start_at(self, fit: Fit, row: Array) -> tuple[list[str], list[float]]:
        return fit.columns, row.tolist()

    def _point_at(self, start: Any) -> Array | None:
        return self._native.unconstrain(start)

    def _given_starts(self, init: Any) -> list[list[Part] | None]:
        each = init if isinstance(init, list | tuple) else [init]
        starts = [None if values is None else parts(values) for values in each]
        given = {
            name.partition(".")[0]
            for start in starts
            for name, value in start or []
            if _is_variable(value)
        }
        # A name that the program doesn't have is probably misspelt.
        if given and (unknown := given - {whole for _, _, whole, _ in self._variables}):
            message = f"`init` has what is not a parameter, which is ignored: {', '.join(sorted(unknown))}"
            warn(f"{message} (letter case counts)")
        return starts

    def _source(self, starts: Starts) -> _ergode.Source:
        return _ergode.Source.of_model(self._native, starts.each, starts.variances)


def _is_variable(value: object) -> bool:
    return not isinstance(value, bytes)
