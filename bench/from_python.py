"""One Stan fit, source to summary, from Python and from the command line. It needs
`pip install .`.
"""

import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

from bench import child
from bench.child import Failure
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

REPEATS = 3


def measure(program: Program, options: Options) -> Row:
    import ergode

    def command(folder: Path) -> str:
        flags = ["--data", program.data, "--seed", options.seed, "--output", folder]
        return child.run(
            [options.build / "ergode", "sample", program.source, *flags], options.limit
        ).stdout

    def python(folder: Path | None) -> str:
        model = ergode.Model(program.source, program.data, seed=options.seed)
        fit = model.sample(seed=options.seed, output=folder, progress=False)
        # Every variable is made an array.
        dict(fit)
        return str(fit.summary())

    sides: dict[str, Callable[[Path], str]] = {
        "command": command,
        "python": lambda _: python(None),
        "saved": python,
    }
    seconds: dict[str, list[float]] = {side: [] for side in sides}
    verdicts = set()
    with (
        tempfile.TemporaryDirectory() as scratch,
        warnings.catch_warnings(action="ignore"),
    ):
        for repeat in range(REPEATS):
            for side, run in sides.items():
                started = time.perf_counter()
                verdicts.add(
                    run(Path(scratch, f"{side}-{repeat}")).partition("\n\n")[2]
                )
                seconds[side].append(time.perf_counter() - started)
    if len(verdicts) > 1:
        raise Failure("the fits differ; build both sides from one version")
    best = {side: min(times) for side, times in seconds.items()}
    ratios = {
        "ratio": best["command"] / best["python"],
        "saved ratio": best["command"] / best["saved"],
    }
    return {f"{side} ms": 1e3 * least for side, least in best.items()} | ratios


MODE = Mode(
    "Time of a whole fit from the command line, from Python, and from Python writing the same files",
    ("command ms", "python ms", "saved ms", "ratio", "saved ratio"),
    measure,
    lambda rows: [
        spread("Python's speed, times the command's", column(rows, "ratio")),
        spread("The same, writing the files", column(rows, "saved ratio")),
    ],
)
