"""Checking and comparing fits. The Rust library works out each result."""

import json
import os
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _ergode
from ._arrays import Array
from ._errors import VerdictWarning, warn
from ._options import settings

if TYPE_CHECKING:
    from ._ergode import Shown
    from ._model import Model


class Result:
    """It prints as the command of the same name does."""

    def __init__(self, shown: "Shown") -> None:
        contents, self._text, self._whole_text = shown
        self._contents: Any = json.loads(contents)

    def __repr__(self) -> str:
        return self._text.rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self._text)}</pre>"

    def table(self) -> str:
        """The text, with every row however many there are."""
        return self._whole_text

    @property
    def ok(self) -> bool:
        """Whether the verdict found no problem."""
        return not self.problems

    @property
    def problems(self) -> list[dict[str, Any]]:
        """The `message` and `advice` of each."""
        return [it for verdict in self._verdicts for it in verdict["problems"]]

    @property
    def notes(self) -> list[str]:
        """What was taken as an observation or a prior, and what was mended."""
        return [it for verdict in self._verdicts for it in verdict["notes"]]

    @property
    def _verdicts(self) -> list[Any]:
        return [self._contents["verdict"]]

    def _number(self, key: str) -> float:
        return float(np.float64(self._contents[key]))


class Table(Result, Mapping[str, dict[str, Any]]):
    """A result that maps the name of each of its rows to that row's figures."""

    @property
    def _rows(self) -> list[dict[str, Any]]:
        return list(self._contents["variables"])

    def __getitem__(self, name: str) -> dict[str, Any]:
        for row in self._rows:
            if row["name"] == name:
                return {k: v for k, v in row.items() if k not in ("name", "verdict")}
        raise KeyError(name)

    def __iter__(self) -> Any:
        return (row["name"] for row in self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def to_pandas(self) -> Any:
        """A data frame of the rows, without their lists."""
        import pandas

        rows = [
            {k: v for k, v in row.items() if not isinstance(v, list | dict)}
            for row in self._rows
        ]
        return pandas.DataFrame(rows).set_index("name")


class Score(Result):
    """A result that `compare` takes."""

    def __init__(self, shown: "Shown", native: _ergode.Comparable) -> None:
        super().__init__(shown)
        self._native = native
        self.se = self._number("se")
        if problems := self.problems:
            lines = [f"- {it['message']} {it['advice']}" for it in problems]
            warn("\n".join(["The estimate may be wrong.", *lines]), VerdictWarning)


class Loo(Score):
    """The predictive accuracy of a fit.

    Attributes:
        elpd_loo: The sum of the log predictive densities of the observations.
        se: Its standard error over data sets.
        mcse: Its Monte Carlo standard error.
        p_loo: The effective number of parameters.
        pointwise: The log predictive density of each observation, in the data's order.
        pareto_k: The Pareto k of each, after mending.
        mended: The `index`, `name`, first `pareto_k` and `remedy` of those mended.
    """

    def __init__(self, shown: "Shown", native: _ergode.Comparable) -> None:
        super().__init__(shown, native)
        self.elpd_loo = self._number("elpd_loo")
        self.mcse = self._number("mcse")
        self.p_loo = self._number("p_loo")
        self.pointwise: Array = np.array(self._contents["pointwise"], dtype=float)
        self.pareto_k: Array = np.array(self._contents["pareto_k"], dtype=float)
        self.mended: list[dict[str, Any]] = self._contents["mended"]


class Evidence(Score):
    """The marginal likelihood of a model.

    Attributes:
        log_evidence: Its logarithm.
        se: The Monte Carlo standard error of that.
    """

    def __init__(self, shown: "Shown", native: _ergode.Comparable) -> None:
        super().__init__(shown, native)
        self.log_evidence = self._number("log_evidence")


class Sensitivity(Table):
    """The `prior` and `likelihood` sensitivity of each parameter, with a `diagnosis`."""


class Calibration(Table):
    """The `ranks` of each parameter, their `p` value, and its `coverage`."""


class Comparison(Table):
    """Each fit's own figures, with its `elpd_diff`, `se_diff` and stacking `weight`, or
    with its `log_bayes_factor` and `probability`.
    """

    @property
    def _rows(self) -> list[dict[str, Any]]:
        return list(self._contents)

    @property
    def _verdicts(self) -> list[Any]:
        return [row["verdict"] for row in self._contents]


def thread_count(threads: int | None) -> int | None:
    """Refuses one that sampling would."""
    checked: int | None = settings({"threads": threads})["threads"]
    return checked


class Checked:
    """The checks of a fit.

    Each needs the Stan program and its data. A fit knows them if it was sampled here,
    or loaded from a folder that can find them. Otherwise give the `model`. The same
    `seed` gives the same result, on any number of `threads`.
    """

    _header_json: str
    rows: list[Array]
    # The model that made it, or else its folder.
    _origin: "Model | str | os.PathLike[str] | None" = None

    def _native_origin(
        self, model: "Model | None"
    ) -> "_ergode.Model | str | os.PathLike[str] | None":
        origin = self._origin if model is None else model
        if origin is None or isinstance(origin, str | os.PathLike):
            return origin
        return origin._native

    def _checker(
        self, model: "Model | None", seed: int, threads: int | None
    ) -> _ergode.Checker:
        native = self._native_origin(model)
        fit = (self._header_json, self.rows)
        return _ergode.Checker(native, fit, seed, thread_count(threads))

    def loo(
        self,
        *,
        folds: int | None = None,
        group: str | None = None,
        mend: bool = True,
        model: "Model | None" = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> Loo:
        """How well the model predicts each observation from the others.

        Without a Stan program, it reads the draws of `log_lik`.

        Args:
            folds: Leaves out each of so many random sets, with a refit for each.
            group: Leaves out together the observations that share a value of this
                variable of the data.
            mend: Whether a high Pareto k is mended, or only reported.
        """
        leave_out = json.dumps({"folds": folds, "group": group, "mend": mend})
        return Loo(*self._checker(model, seed, threads).loo(leave_out))

    def evidence(
        self, *, model: "Model | None" = None, seed: int = 0, threads: int | None = None
    ) -> Evidence:
        """The log marginal likelihood, with the constants and the prior normalised."""
        return Evidence(*self._checker(model, seed, threads).evidence())

    def sensitivity(
        self, *, model: "Model | None" = None, threads: int | None = None
    ) -> Sensitivity:
        """How far each parameter leans on the prior and on the likelihood."""
        return Sensitivity(self._checker(model, 0, threads).sensitivity())


def compare(fits: Mapping[str, Checked | Loo | Evidence]) -> Comparison:
    """Compares fits of the same observations by their predictions, and stacks them.

    Given the results of `loo`, it uses those. Given the results of `evidence`, it
    gives Bayes factors.
    """
    scores = {
        name: fit.loo() if isinstance(fit, Checked) else fit
        for name, fit in fits.items()
    }
    natives = [(str(name), score._native) for name, score in scores.items()]
    return Comparison(_ergode.compare(natives))
