"""Default fits against long runs of another build of the command.

The other build's chains are thinned until they take about the time limit. A gap is the
difference between two means or standard deviations of a parameter, in standard errors
of that difference. If both builds are right, the gaps have a root mean square near 1.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bench import child
from bench.integers import processor_seconds
from bench.mode import Mode, Options, Row
from bench.programs import Program

PILOT_DRAWS = 100
# Below this, a standard error means little.
LEAST_ESS = 100


def fit(
    command: Path | None, program: Program, options: Options, *flags: object
) -> tuple[dict[str, Any], float]:
    """The summary's row for each parameter, and the processor time."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "fit")
        sample: list[object] = [
            command,
            "sample",
            program.source,
            "--data",
            program.data,
        ]
        sample += ["--threads", 1, "--format", "parquet", "--output", folder, *flags]
        seconds = processor_seconds(lambda: child.run(sample, 10 * options.limit))
        summary = [options.build / "ergode", "summary", folder, "--json"]
        rows = json.loads(child.run(summary, options.limit).stdout)["variables"]
    return {row["name"]: row for row in rows if row["name"] != "lp__"}, seconds


def measure(program: Program, options: Options) -> Row:
    ours, _ = fit(options.build / "ergode", program, options, "--seed", options.seed)
    other, seed = options.baseline, options.seed + 1
    _, pilot = fit(other, program, options, "--seed", seed, "--draws", PILOT_DRAWS)
    # Warm-up is most of the pilot, and a tenth or so of a run with no thinning.
    thin = max(1, round(options.limit / pilot / 3))
    theirs, seconds = fit(other, program, options, "--seed", seed, "--thin", thin)
    names = [name for name in ours if (theirs[name]["ess_bulk"] or 0) >= LEAST_ESS]
    row: Row = {"its seconds": seconds, "compared": f"{len(names)}/{len(ours)}"}
    for figure in ("mean", "sd") if names else ():
        a, b = (
            np.array([[it[n][figure], it[n][f"mcse_{figure}"]] for n in names], float)
            for it in (ours, theirs)
        )
        gaps = (a[:, 0] - b[:, 0]) / np.hypot(a[:, 1], b[:, 1])
        row[f"{figure} rms"] = float(np.sqrt(np.nanmean(gaps**2)))
        row[f"{figure} most"] = float(np.nanmax(np.abs(gaps)))
    return row


MODE = Mode(
    "Gaps from long runs of another build, in standard errors",
    ("its seconds", "compared", "mean rms", "mean most", "sd rms", "sd most"),
    measure,
)
