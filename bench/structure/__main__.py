"""Writes each program as NAME.stan, and its simulated data as NAME.json."""

from pathlib import Path

from bench import simulated
from bench.structure import unseen  # noqa: F401, as it registers its programs
from bench.structure.simulate import SIMULATORS

arguments = simulated.parser("python -m bench.structure", __doc__).parse_args()
sources = Path(__file__).with_name("programs")
simulated.write(SIMULATORS, sources, arguments.folder, arguments.only)
