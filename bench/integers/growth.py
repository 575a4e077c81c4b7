"""How the time and memory to compile a sum grow with the data.

Each run is `ergode check --data`, which compiles the program, its sum and its Gibbs
updates. The size in a program's name is its number of integers, or for the change point
the number of values of its one integer.
"""

import json
import re
import sys
from pathlib import Path

from bench import child
from bench.integers import FOLDER, processor_seconds, simulated
from bench.mode import Mode, Options, Row
from bench.programs import Program
from bench.scale import PEAK

# With the number of integers in each row of data.
MODELS = dict(
    mixture=1,
    occupancy=1,
    change_point=1,
    hidden_markov=1,
    capture_recapture=8,
    n_mixture=1,
    tree=1,
)
SIZES = (1000, 10_000, 100_000)


def programs(folder: Path, pattern: str) -> list[Program]:
    chosen = []
    for name, each in MODELS.items():
        for size in SIZES:
            program = Program(folder / f"{name}-{size}.stan")
            if re.search(pattern, program.name):
                program.source.write_text((FOLDER / f"{name}.stan").read_text())
                program.data.write_text(json.dumps(simulated(name, size // each)[0]))
                chosen.append(program)
    return chosen


def measure(program: Program, options: Options) -> Row:
    size = int(program.name.split("-")[1])
    printed = []
    command = [sys.executable, "-c", PEAK, options.build / "ergode", "check"]
    command += [program.source, "--data", program.data]
    seconds = processor_seconds(
        lambda: printed.append(child.run(command, options.limit).stdout)
    )
    if "z is summed out" not in printed[0]:
        raise child.Failure(printed[0])
    peak = 1024 * float(printed[0].split()[-1])
    return {
        "seconds": seconds,
        "peak MB": peak / 1e6,
        "µs each": 1e6 * seconds / size,
        "kB each": peak / 1e3 / size,
    }


MODE = Mode(
    "Processor time and memory to compile sums over many integers",
    ("seconds", "peak MB", "µs each", "kB each"),
    measure,
)
