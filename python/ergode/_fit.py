"""The draws of a run."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _arviz, _ergode
from ._arrays import Array, doubles
from ._cached import cached
from ._data import Data, parts
from ._errors import warn
from ._labels import Labels
from ._options import Format
from ._summary import Summary
from ._variables import Columns, element
from ._workflow import Checked

if TYPE_CHECKING:
    from ._ergode import Contents
    from ._model import Model


class Fit(Checked, Mapping[str, NDArray[Any]]):
    """A mapping from each variable's name to its draws: chain, draw, then the
    variable's own shape.

    The sampler's own columns, such as `fit["lp__"]` and `fit["divergent__"]`, can be
    read but aren't listed. If chains differ in length, as after Ctrl-C, an array has
    the largest block of draws that some of them share.

    Attributes:
        columns: The names of the columns, as Stan CSV has them.
        rows: Every draw of each chain, as a read-only array with those columns.
        record: What `run.json` holds: the seed, the settings, the seconds, and what
            each chain reported.
    """

    def __init__(self, contents: "Contents", labels: Labels | None = None) -> None:
        self._header_json, rows, record = contents
        self._header: dict[str, Any] = json.loads(self._header_json)
        # An executor may hand back arrays that lie unaligned in its messages.
        self.rows = [doubles(table) for table in rows]
        self._labels = labels or Labels()
        self.columns: list[str] = self._header["columns"]
        self.record: dict[str, Any] = json.loads(record)
        for table in self.rows:
            table.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (
            (self._header_json, self.rows, json.dumps(self.record)),
            self._labels,
        )

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._columns.read(name, self._block)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._columns.names if not name.endswith("__"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        return name in self._columns.names

    # A mapping would compare its arrays.
    __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        names = [f"{name}{list(self._columns.shape(name)) or ''}" for name in self]
        listed = ", ".join(names[:12]) + (", ..." if len(names) > 12 else "")
        draws = len(self._block[0]) if self._block else 0
        state = "" if self.complete else ", incomplete"
        return f"<ergode.Fit of {listed}; {len(self._block)} chains of {draws} draws{state}>"

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    @property
    def complete(self) -> bool:
        """Whether every chain has the draws that it was meant to have."""
        planned = self._header["draws"] or 1
        return (
            all(len(table) >= planned for table in self.rows)
            and not self._header["unfinished"]
        )

    @property
    def seed(self) -> int | None:
        """The seed that gives these draws again. A fit read from bare CSV files has
        none.
        """
        return int(self.record["seed"]) if self.record["version"] else None

    def summary(self, variables: str | Iterable[str] | None = None) -> Summary:
        """Estimates, diagnostics and a verdict, from every draw.

        Args:
            variables: The variables or elements to show, such as `["mu", "theta[1]"]`.
                The verdict is still on them all.
        """
        if variables is None:
            return self._summary
        names = _names(variables)
        return Summary(*_ergode.summary(self._header_json, self.rows, names))

    def to_pandas(self) -> Any:
        """Every draw as a row of a data frame, whose index is the chain and the draw,
        counted from 1. The columns have the names that the summary shows, and the
        sampler's own are among them.
        """
        import pandas

        names = _ergode.column_names(self._header_json)
        frames = {
            chain: pandas.DataFrame(rows, index=range(1, len(rows) + 1), columns=names)
            for chain, rows in enumerate(self.rows, 1)
        }
        return pandas.concat(frames, names=["chain", "draw"]).copy()

    def last_draws(self) -> list[dict[str, NDArray[Any]]]:
        """The variables at the end of each chain that has any draws, or in an
        approximation's last eight.
        """
        count = 8 if self._header["approximation"] else 1
        return [
            self._variables_in(row) for table in self.rows for row in table[-count:]
        ]

    def _variables_in(self, row: NDArray[Any]) -> dict[str, NDArray[Any]]:
        return {name: self._columns.read(name, [row[None]])[0, 0] for name in self}

    def predict(
        self,
        data: Data | None = None,
        *,
        draws: int | None = None,
        model: "Model | None" = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> "Predictions":
        """Draws the observations anew, as `y_rep` for each observed `y`, beside the
        program's generated quantities.

        Args:
            data: New data to predict. It needs only what differs from the fit's, and
                not the outcomes.
            draws: Uses at most this many of the fit's draws.
        """
        new = None if data is None else parts(data)
        checker = self._checker(model, seed, threads)
        (contents, failure), statistics = checker.predict(new, draws)
        if failure:
            warn(failure)
        predictions = Predictions(contents)
        predictions.statistics = {it.pop("name"): it for it in json.loads(statistics)}
        return predictions

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        format: Format = "csv",
        with_data: bool = False,
    ) -> None:
        """Writes a fit's folder, as `ergode sample` does. It never overwrites another
        fit. `with_data` copies the data into it, so that it can be sent on whole.
        """
        data = self._checker(None, 0, None).data_json() if with_data else None
        record = json.dumps(self.record | {"complete": self.complete})
        _ergode.save((path, format), self._header_json, self.rows, record, data)
        self._labels.save(path)

    def report(
        self,
        path: str | os.PathLike[str] = "report.html",
        *,
        title: str | None = None,
        variables: str | Iterable[str] = (),
        checks: bool = True,
        model: "Model | None" = None,
    ) -> Path:
        """Writes the verdict, summary and plots as one self-contained HTML file, and
        returns its path.

        Args:
            variables: The variables or elements to show, if not all. The verdict is
                still on them all.
            checks: Whether to add predictive checks, cross-validation and sensitivity.
            model: The model for those, if the fit doesn't know it.
        """
        _ergode.report(
            path,
            Path(path).stem if title is None else title,
            (self._header_json, self.rows, json.dumps(self.record)),
            _names(variables),
            checks,
            self._native_origin(model),
        )
        return Path(path)

    def to_arviz(
        self,
        *,
        log_likelihood: str | Iterable[str] | Mapping[str, str] | None = None,
        posterior_predictive: str | Iterable[str] | Mapping[str, str] = (),
        observed_data: Mapping[str, Any] | None = None,
        dims: Mapping[str, Sequence[str]] | None = None,
        coords: Mapping[str, Any] | None = None,
    ) -> Any:
        """The fit as ArviZ wants it: a `DataTree`, or before ArviZ 1.0 an
        `InferenceData`.

        Args:
            log_likelihood: The variables that are pointwise log likelihoods. By default
                that is `log_lik`, if there is one. A dict such as `{"y": "log_lik"}`
                names each after its observed variable.
            posterior_predictive: Likewise, those that are replicated data.
            observed_data: The observed variables' values.
            dims: The names of each variable's axes, beside those that the target gave.
            coords: The labels along each named axis, likewise.
        """
        if log_likelihood is None:
            usual = self._labels.log_likelihood or {"log_lik": "log_lik"}
            log_likelihood = {
                name: kept for name, kept in usual.items() if kept in self
            }
        return _arviz.convert(
            self,
            dict(
                log_likelihood=log_likelihood, posterior_predictive=posterior_predictive
            ),
            self._labels.data
            | ({} if observed_data is None else {"observed_data": dict(observed_data)}),
            self._labels.dims
            | {name: list(axes) for name, axes in (dims or {}).items()},
            self._labels.coords | dict(coords or {}),
        )

    @cached
    def _columns(self) -> Columns:
        declared = [element(name)[0] for name in self.record.get("integers", [])]
        return Columns(
            self.columns, self._labels.shapes, self._labels.integers + declared
        )

    @cached
    def _summary(self) -> Summary:
        return Summary(*_ergode.summary(self._header_json, self.rows, None))

    @property
    def _block(self) -> list[Array]:
        lengths = sorted(map(len, self.rows), reverse=True)
        _, _, length = max(
            (count * length, count, length) for count, length in enumerate(lengths, 1)
        )
        return [table[:length] for table in self.rows if len(table) >= length]


def _names(variables: str | Iterable[str]) -> list[str]:
    return [variables] if isinstance(variables, str) else list(variables)


class Predictions(Fit):
    """Replicated or predicted observations, with the shape of a fit.

    Attributes:
        statistics: For each of `mean(y)`, `sd(y)` and so on, its `observed` value, the
            5%, 50% and 95% points of its `replicated` values, and the share `p` of
            those above it. It is empty if the data had no outcomes.
    """

    statistics: dict[str, dict[str, Any]]


def load(*paths: str | os.PathLike[str]) -> Fit:
    """Reads a fit's folder, or any Stan CSV files or a folder's Parquet files as the
    chains of one fit.
    """
    if not paths:
        raise TypeError("give a fit's folder, or Stan CSV files")
    fit = Fit(
        _ergode.load(paths), Labels.load(paths[0]) if Path(paths[0]).is_dir() else None
    )
    if len(paths) == 1 and (
        "program" in fit.record or "program" in (fit.record["settings"] or {})
    ):
        fit._origin = os.path.abspath(paths[0])
    if not fit.complete:
        warn(f"{paths[0]} is incomplete: it has only {sum(map(len, fit.rows))} draws.")
    return fit


def loaded(init: Any) -> Any:
    """The fit in the folder that `init` names, or else `init` as it is."""
    return (
        load(init)
        if isinstance(init, str | os.PathLike) and os.path.isdir(init)
        else init
    )
