"""Writes each program as NAME.stan, and its simulated data as NAME.json."""

import argparse
import json
import re
import shutil
import zlib
from pathlib import Path

import numpy as np

from bench.programs import Program
from bench.structure import unseen  # noqa: F401, as it registers its programs
from bench.structure.simulate import SIMULATORS

SOURCES = Path(__file__).with_name("programs")
DECIMALS = 6


def write(name: str, folder: Path) -> None:
    program = Program(folder / f"{name}.stan")
    shutil.copyfile(SOURCES / program.source.name, program.source)
    data = SIMULATORS[name](np.random.default_rng(zlib.crc32(name.encode())))
    rounded = {key: np.round(value, DECIMALS).tolist() for key, value in data.items()}
    program.data.write_text(json.dumps(rounded, separators=(",", ":")))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.structure", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the names")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in SIMULATORS:
        if re.search(arguments.only, name):
            write(name, arguments.folder)


if __name__ == "__main__":
    main()
