"""What every mode shares: its options, its table and its summary of ratios."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.child import Failure, Skip
from bench.programs import Program

# One program's results by column. "failed", "skipped" and "note" hold reasons; a
# failure fails the run.
Row = dict[str, Any]
REMARKS = ("failed", "skipped", "note")


@dataclass(frozen=True)
class Options:
    seed: int
    seeds: int
    peer_seeds: int
    chains: int
    limit: int
    programs: int
    build: Path
    cache: Path
    cmdstan: Path | None
    reference_draws: Path | None
    baseline: Path | None = None


@dataclass(frozen=True)
class Mode:
    title: str
    columns: tuple[str, ...]
    measure: Callable[[Program, Options], Row]
    summarise: Callable[[list[Row]], list[str]] = lambda rows: []

    def run(self, programs: list[Program], options: Options) -> list[Row]:
        """Measures each program, and prints its row as soon as it is known."""
        width = max(len("program"), *(len(program.name) for program in programs))
        heading: Row = {"program": "program"} | {
            column: column for column in self.columns
        }
        print(f"\n{self.title}\n{self.line(heading, width)}")
        rows = []
        for program in programs:
            row: Row = {"program": program.name}
            try:
                row |= self.measure(program, options)
            except Failure as failure:
                row["skipped" if isinstance(failure, Skip) else "failed"] = str(failure)
            print(self.line(row, width), flush=True)
            rows.append(row)
        failed, skipped = (
            sum(key in row for row in rows) for key in ("failed", "skipped")
        )
        print(f"Of {len(rows)} programs, {failed} failed and {skipped} were skipped.")
        print(*self.summarise(rows), sep="\n")
        return rows

    def line(self, row: Row, width: int) -> str:
        cells = [
            cell(row.get(column)).rjust(max(len(column), 8)) for column in self.columns
        ]
        remarks = [f"{key}: {row[key]}" for key in REMARKS if key in row]
        return "  ".join([row["program"].ljust(width), *cells, *remarks])


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 100 <= value < 1e7 else f"{value:.3g}"
    return "-" if value is None else str(value)


def column(rows: list[Row], name: str) -> dict[str, float]:
    """By program, for those that have it."""
    return {row["program"]: row[name] for row in rows if name in row}


def spread(label: str, ratios: Mapping[str, float]) -> str:
    """Summarises ratios of which more is better."""
    if not ratios:
        return f"{label}: nothing to compare"
    mean, median = (
        statistics.geometric_mean(ratios.values()),
        statistics.median(ratios.values()),
    )
    worst = ", ".join(
        f"{cell(ratios[name])} ({name})"
        for name in sorted(ratios, key=ratios.__getitem__)[:3]
    )
    return f"{label}, over {len(ratios)}: geometric mean {cell(mean)}, median {cell(median)}, worst {worst}"
