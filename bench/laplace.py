"""The embedded Laplace functions against CmdStan's, in accuracy and in speed.

The argument is CmdStan's executable for `SOURCE`. With `--table`, this prints the
reference values that the compiler's tests keep.
"""

import argparse
import contextlib
import json
import math
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).parent.parent
ERGODE = ROOT / "target/release/ergode"
SOURCE = ROOT / "crates/ergode-compile/tests/reference/tables/laplace.stan"
POINTS = [[0.1, -0.2, 0.3, -0.4], [-0.5, 0.4, 1.0, 0.1]]
DEFAULT_TOLERANCE = 1.49012e-8
TIGHT_TOLERANCE = 1e-14
SECONDS = 0.3
# CmdStan is timed with the fastest of its solvers that comes this near.
AGREEMENT = 1e-2

Data = dict[str, Any]
Table = NDArray[np.float64]
Engine = Callable[[Data, int], Table]


@dataclass
class Case:
    name: str
    form: int
    # Zero stands for all the latent values.
    block_size: int = 1
    # CmdStan's built-in forms take only one row for each latent value.
    is_built_in: bool = False


CASES = [
    Case("Poisson", 1),
    Case("negative binomial", 2),
    Case("Student t", 3),
    Case("location and scale", 4, block_size=2),
    Case("categorical", 5, block_size=3),
    Case("dense Hessian", 6, block_size=0),
    Case("multivariate t", 7, block_size=2),
    Case("built-in Poisson", 8, is_built_in=True),
    Case("built-in Bernoulli", 9, is_built_in=True),
]


def simulate(case: Case, n: int, tolerance: float) -> Data:
    rng = np.random.default_rng(n)
    x = np.sort(rng.uniform(0, math.sqrt(n) + 2, n))
    group = np.arange(n) if case.is_built_in else np.tile(np.arange(n), 3)
    signal = 0.5 + np.sin(x)[group]
    return {
        "form": case.form,
        "block_size": case.block_size or n,
        "n": n,
        "rows": len(group),
        "x": x.round(3).tolist(),
        "group": (group + 1).tolist(),
        "y": rng.poisson(np.exp(signal)).tolist(),
        "z": (signal + 0.7 * rng.standard_t(3, len(group))).round(3).tolist(),
        "tolerance": tolerance,
        "solver": 1,
    }


def run(folder: Path, data: Data, points: object, *command: object) -> str:
    (folder / "data.json").write_text(json.dumps(data))
    (folder / "points.json").write_text(json.dumps(points))
    words = [str(word) for word in command]
    return subprocess.check_output(
        words, cwd=folder, text=True, timeout=300, stderr=subprocess.DEVNULL
    )


def ergode(folder: Path) -> Engine:
    def evaluate(data: Data, repeats: int) -> Table:
        options = f"--data data.json --at points.json --repeat {repeats}".split()
        output = run(folder, data, POINTS, ERGODE, "density", SOURCE, *options)
        rows = json.loads(output)
        return np.array([[row["log_density"], *row["gradient"]] for row in rows])

    return evaluate


def cmdstan(folder: Path, executable: Path) -> Engine:
    def evaluate(data: Data, repeats: int) -> Table:
        if data["form"] == 9:
            # CmdStan 2.39 reads the groups as numbers of trials.
            data = data | {"group": [1] * data["n"]}
        options = (
            "log_prob unconstrained_params=points.json data file=data.json "
            "output file=output.csv sig_figs=17"
        )
        points = {"params_r": POINTS * repeats}
        run(folder, data, points, executable, *options.split())
        lines = (folder / "output.csv").read_text().splitlines()
        rows = [line.split(",") for line in lines if not line.startswith("#")]
        return np.array(rows[1 : 1 + len(POINTS)], dtype=float)

    return evaluate


def seconds_per_gradient(engine: Engine, data: Data) -> float:
    """Processor time, less that of a run with the fewest points."""

    def seconds(repeats: int) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        engine(data, repeats)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    base = seconds(1)
    repeats = 2
    while (extra := seconds(repeats) - base) < SECONDS:
        repeats *= 3
    return extra / ((repeats - 1) * len(POINTS))


def solutions(theirs: Engine, data: Data) -> Iterator[tuple[Data, Table]]:
    """The results of each of CmdStan's solvers that does not fail."""
    for solver in (1, 2, 3):
        chosen = data | {"solver": solver}
        with contextlib.suppress(subprocess.CalledProcessError):
            yield chosen, theirs(chosen, 1)


def compare(case: Case, n: int, ours: Engine, theirs: Engine) -> str:
    usual = simulate(case, n, DEFAULT_TOLERANCE)
    found = ours(usual, 1)

    def gap(expected: Table) -> float:
        return float(np.max(np.abs(found - expected) / (1 + np.abs(expected))))

    own = seconds_per_gradient(ours, usual)
    start = f"| {case.name} | {n} | {own * 1e3:.3g} |"
    agreed = [data for data, it in solutions(theirs, usual) if gap(it) < AGREEMENT]
    if not agreed:
        return f"{start} fails or differs | | |"
    other = min(seconds_per_gradient(theirs, data) for data in agreed)
    tight = gap(theirs(agreed[0] | {"tolerance": TIGHT_TOLERANCE}, 1))
    return f"{start} {other * 1e3:.3g} | {other / own:.1f} | {tight:.0e} |"


def table_row(case: Case, theirs: Engine) -> str:
    data, results = next(solutions(theirs, simulate(case, 12, TIGHT_TOLERANCE)))
    points = [
        {"point": point, "log_density": row[0], "gradient": row[1:]}
        for point, row in zip(POINTS, results.tolist(), strict=True)
    ]
    return json.dumps({"data": json.dumps(data), "points": points})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executable", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[12, 96, 480])
    parser.add_argument("--table", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        ours = ergode(Path(name))
        theirs = cmdstan(Path(name), options.executable.resolve())
        if options.table:
            for case in CASES:
                print(table_row(case, theirs))
            return
        print("| Likelihood | Size | ergode, ms | CmdStan, ms | Ratio | Gap |")
        for n in options.sizes:
            for case in CASES:
                print(compare(case, n, ours, theirs), flush=True)


if __name__ == "__main__":
    main()
