"""Writing a set of programs with their seeded, simulated data."""

import argparse
import json
import re
import shutil
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench.programs import Program

DECIMALS = 6


def parser(command: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(command, description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="of the names")
    return parser


def write(
    simulators: Mapping[str, Callable[..., dict[str, Any]]],
    sources: Path,
    folder: Path,
    pattern: str,
    *arguments: object,
) -> None:
    """Each simulator is given a generator, and then the arguments."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in filter(re.compile(pattern).search, simulators):
        program = Program(folder / f"{name}.stan")
        shutil.copyfile(sources / program.source.name, program.source)
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        data = simulators[name](rng, *arguments)
        rounded = {key: np.round(it, DECIMALS).tolist() for key, it in data.items()}
        program.data.write_text(json.dumps(rounded, separators=(",", ":")))
