"""Times each program against stanli's fast mode.

Those whose names start with `draws` are timed from source to one chain of 1,000 draws
in memory, which is nearly all generated quantities. The others are written to FOLDER,
for `python -m bench FOLDER --gradient`.
"""

import argparse
import json
import re
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import stanli

from bench import child
from bench.programs import ROOT, Program

SOURCES = Path(__file__).with_name("programs")
ROWS = 1000
REPEATS = 3
LIMIT = 60


def write(source: Path, folder: Path) -> Program:
    program = Program(folder / source.name)
    shutil.copyfile(source, program.source)
    rng = np.random.default_rng(1)
    x = rng.normal(0, 0.5, ROWS).round(4)
    data = {"N": ROWS, "x": x.tolist(), "counts": rng.poisson(np.exp(x)).tolist()}
    program.data.write_text(json.dumps(data))
    return program


def ours(program: Program, race: Path) -> float:
    done = child.run([race, program.source, program.data, 1, 1], LIMIT)
    return float(json.loads(done.stdout)["seconds"])


def theirs(program: Program) -> float:
    started = time.process_time()
    model = stanli.Model(program.source, program.data, fast_math=True)
    model.sample(chains=1, warmup=200, refresh=0)
    return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.control", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the names")
    parser.add_argument(
        "--race", type=Path, default=ROOT / "target/release/examples/race"
    )
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    print("| Program | ergode, ms | stanli, ms | Ratio |")
    for source in sorted(SOURCES.glob("*.stan")):
        if not source.name.startswith("draws"):
            write(source, arguments.folder)
        elif re.search(arguments.only, source.stem):
            with tempfile.TemporaryDirectory() as folder:
                program = write(source, Path(folder))
                own = min(ours(program, arguments.race) for _ in range(REPEATS))
                other = theirs(program)
            figures = f"{own * 1e3:.0f} | {other * 1e3:.0f} | {other / own:.1f}"
            print(f"| {source.stem} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
