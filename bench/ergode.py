"""Our side: the command line and the `race` example."""

import json
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from bench import child
from bench.mode import Options
from bench.programs import Density, Program

Points = list[list[float]]


def densities(
    program: Program, points: Points, isa: str, options: Options
) -> list[Density]:
    results = json.loads(density(program, points, [], options, ERGODE_ISA=isa).stdout)
    # What is not finite comes as a string.
    return [
        {
            "log_density": float(result["log_density"]),
            "gradient": list(map(float, result["gradient"])),
        }
        for result in results
    ]


def timing(
    program: Program,
    points: Points,
    duration: float,
    isa: str,
    options: Options,
    work: str = "gradient",
) -> dict[str, float]:
    """Seconds to the first "gradient" or "draw", and for each of a series that lasts
    about `duration`.
    """
    repeat = 1
    while True:
        flags = ["--repeat", str(repeat)] + ["--quantities"] * (work == "draw")
        report = density(program, points, flags, options, ERGODE_ISA=isa).stderr
        figures = {
            name: float(value)
            for name, value in re.findall(r"(\w+seconds)=([\d.]+)", report)
        }
        each = figures[f"{work}_nanoseconds"] / 1e9
        enough = duration / each / len(points)
        if repeat >= enough / 2:
            return {"start": figures[f"first_{work}_seconds"], work: each}
        repeat = 1 + int(enough)


def density(
    program: Program,
    points: Points,
    flags: list[str],
    options: Options,
    **variables: str,
) -> subprocess.CompletedProcess[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(points, file)
        file.flush()
        command = [
            options.build / "ergode",
            "density",
            program.source,
            "--data",
            program.data,
        ]
        return child.run(
            [*command, "--at", file.name, *flags], options.limit, **variables
        )


def race(program: Program, options: Options) -> Any:
    command = [
        options.build / "examples/race",
        program.source,
        program.data,
        options.seed,
        options.chains,
    ]
    return json.loads(child.run(command, options.limit).stdout.splitlines()[-1])


def command_seconds(program: Program, options: Options, *flags: object) -> float:
    """The whole of `ergode sample`, which also writes the draws and summarises them."""
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        child.run(
            [*sampling(program, Path(scratch, "fit"), options), *flags], options.limit
        )
        return time.perf_counter() - started


def sampling(program: Program, fit: Path, options: Options) -> list[object]:
    """The command for a default fit."""
    given = [
        program.source,
        "--data",
        program.data,
        "--seed",
        options.seed,
        "--output",
        fit,
    ]
    return [options.build / "ergode", "sample", *given]


def fit(program: Program, flags: list[object], options: Options) -> Any:
    """The summary of a fit with these flags, as its JSON has it."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "fit")
        child.run([*sampling(program, folder, options), *flags], options.limit)
        command = [options.build / "ergode", "summary", folder, "--json"]
        return json.loads(child.run(command, options.limit).stdout)


def summary(
    program: Program, keep: set[str] | None, options: Options
) -> dict[str, Any]:
    """The estimates from a default fit, by the name of each element of the kept
    variables, or of all.
    """
    rows = fit(program, ["--keep", ",".join(keep)] if keep else [], options)[
        "variables"
    ]
    return {row["name"]: row for row in rows}
