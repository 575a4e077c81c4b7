"""Writes NAME.reference.json, which the compiler's tests hold every back end to."""

import csv
import json
import re
import shutil
from pathlib import Path

from bench import child
from bench.mode import Mode, Options, Row
from bench.programs import POINTS, Evaluation, Program, candidates, is_finite

# The first build also compiles CmdStan's headers.
BUILD_SECONDS = 1800


def build(program: Program, cmdstan: Path, cache: Path, level: int = 0) -> Path:
    cache.mkdir(parents=True, exist_ok=True)
    copy = cache.resolve() / program.source.name
    if not copy.exists() or copy.read_text() != program.source.read_text():
        shutil.copyfile(program.source, copy)
    # Three gradients don't repay optimising. Conda's compilers put -O2 in CPPFLAGS,
    # which would win.
    command = [
        "make",
        "-C",
        cmdstan,
        "PRECOMPILED_HEADERS=true",
        f"O={level}",
        copy.with_suffix(""),
    ]
    child.run(command, BUILD_SECONDS, CPPFLAGS="-DNDEBUG")
    return copy.with_suffix("")


def output(executable: Path, method: list[str], program: Program, limit: int) -> str:
    file = executable.with_suffix(".csv")
    child.run(
        [
            executable,
            *method,
            "data",
            f"file={program.data}",
            "output",
            f"file={file}",
            "sig_figs=18",
        ],
        limit,
    )
    return file.read_text()


def evaluate(
    executable: Path, point: list[float], program: Program, limit: int
) -> Evaluation:
    file = executable.with_suffix(".point.json")
    file.write_text(json.dumps({"params_r": point}))
    text = output(
        executable, ["log_prob", f"unconstrained_params={file}"], program, limit
    )
    _, values = csv.reader(
        line for line in text.splitlines() if not line.startswith("#")
    )
    return {
        "point": point,
        "log_density": float(values[0]),
        "gradient": list(map(float, values[1:])),
    }


def measure(program: Program, options: Options) -> Row:
    assert options.cmdstan
    executable = build(program, options.cmdstan, options.cache)
    # CmdStan tells its dimension only by the rows of its gradient test, whose verdict
    # is of no interest.
    test = output(
        executable, ["diagnose", "test=gradient", "error=1e300"], program, options.limit
    )
    dimension = len(re.findall(r"^#\s+\d+\s", test, re.MULTILINE))
    version = ".".join(re.findall(r"stan_version_\w+ = (\d+)", test))

    points = candidates(dimension, options.seed)
    results = [
        evaluate(executable, next(points), program, options.limit)
        for _ in range(POINTS)
    ]
    if not all(map(is_finite, results)):
        raise child.Failure("CmdStan's result is not finite; try another --seed")
    head = f'"source": "CmdStan {version} log_prob", "tolerance": {program.tolerance}'
    lines = ",\n ".join(map(json.dumps, results))
    program.reference.write_text(f'{{{head}, "points": [\n {lines}\n]}}\n')
    return {"dimension": dimension, "tolerance": program.tolerance}


MODE = Mode(
    "CmdStan's log densities and gradients, saved beside each program",
    ("dimension", "tolerance"),
    measure,
)
