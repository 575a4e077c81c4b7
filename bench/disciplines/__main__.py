"""Writes each program as NAME.stan, and its simulated data as NAME.json."""

from pathlib import Path

from bench import simulated
from bench.disciplines.simulate import SIMULATORS

parser = simulated.parser("python -m bench.disciplines", __doc__)
parser.add_argument("--size", type=int, default=1, help="times the usual; default: 1")
arguments = parser.parse_args()
sources = Path(__file__).with_name("programs")
simulated.write(SIMULATORS, sources, arguments.folder, arguments.only, arguments.size)
