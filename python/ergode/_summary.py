"""Estimates, diagnostics and a verdict, which the Rust library works out."""

import json
import math
from html import escape
from typing import Any

from ._cached import cached


class Summary:
    """It prints as `ergode summary` does. `summary["theta[1]"]["mean"]` is one
    estimate.
    """

    def __init__(self, contents: str, table: str, whole_table: str) -> None:
        self._json, self._table, self._whole_table = contents, table, whole_table

    def __repr__(self) -> str:
        return self._table

    def __getitem__(self, name: str) -> dict[str, float]:
        if name not in self.variables:
            rows = self._contents["variables"]
            labels = (row.get("label", name) for row in rows if row["name"] == name)
            name = next(labels, name)
        return self.variables[name]

    @property
    def ok(self) -> bool:
        """Whether the verdict found no problem."""
        return bool(self._contents["verdict"]["ok"])

    @property
    def problems(self) -> list[dict[str, Any]]:
        """The `kind`, `message`, `advice` and `variables` of each, gravest first."""
        return list(self._contents["verdict"]["problems"])

    @property
    def notes(self) -> list[str]:
        """Things worth knowing that are no reason to distrust the draws."""
        return list(self._contents["verdict"]["notes"])

    @property
    def chains(self) -> list[dict[str, Any]]:
        """The `draws`, `divergences`, `depth_hits` and `e_bfmi` of each chain."""
        return list(self._contents["chains"])

    @cached
    def variables(self) -> dict[str, dict[str, float]]:
        """The estimates for each element, whose indices count from 1 or are labels.

        They are `mean`, `sd`, `mcse_mean`, `mcse_sd`, `q5`, `median`, `q95`,
        `ess_bulk`, `ess_tail` and `r_hat`.
        """
        return {
            row.get("label", row["name"]): {
                key: math.nan if value is None else value
                for key, value in row.items()
                if key not in ("name", "label", "parameter", "non_finite")
            }
            for row in self._contents["variables"]
        }

    def table(self) -> str:
        """The text, with every element however many there are."""
        return self._whole_table

    def to_pandas(self) -> Any:
        """A data frame with a row for each element."""
        import pandas

        return pandas.DataFrame.from_dict(self.variables, orient="index")

    @cached
    def _contents(self) -> Any:
        return json.loads(self._json)

    def _repr_html_(self) -> str:
        """The verdict, then the table. In `pre`, neither markup nor a notebook's TeX
        touches users' names.
        """
        table, _, verdict = repr(self).partition("\n\n")
        colour = "#2e8b57" if self.ok else "#d9730d"
        return (
            f'<pre style="border-left: 4px solid {colour}; padding-left: 0.8em; white-space: pre-wrap">'
            f"{escape(verdict.strip())}</pre>\n"
            f'<pre style="overflow-x: auto; white-space: pre">{escape(table)}</pre>'
        )
