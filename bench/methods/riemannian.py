"""Riemannian HMC against Mici's, with the same SoftAbs metric, step, tolerance and
checks.
"""

from functools import partial
from typing import Any

from bench import peers
from bench.methods.race import LOGISTIC, SECONDS, Race, logistic_data
from bench.methods.steps import steps_per_second
from bench.mode import Options
from bench.programs import Program

# The scales differ, as Mici divides by the gaps between eigenvalues.
FUNNEL = """
data { int D; vector[D] scale; }
parameters { real v; vector[D] x; }
model { v ~ normal(0, 3); x ~ normal(0, scale * exp(v / 2)); }
"""
STEP, STEPS = 0.2, 10


def mici(program: Program, options: Options) -> float:
    settings = dict(step=STEP, steps=STEPS, seconds=4 * SECONDS)
    return float(
        peers.ask("riemannian.steps_per_second", program, options.limit, **settings)
    )


# The one iteration of warm-up tunes nothing, but it starts the chain in the bulk of the
# target.
FLAGS = [
    "--method",
    "riemannian",
    "--step-size",
    STEP,
    "--steps",
    STEPS,
    "--metric",
    "unit",
    "--warmup",
    1,
]
ours = partial(steps_per_second, FLAGS)
MODELS: dict[str, tuple[str, partial[dict[str, Any]]]] = {
    "small": (FUNNEL, partial(dict, D=9, scale=[1 / (1 + i / 8) for i in range(9)])),
    "large": (LOGISTIC, partial(logistic_data, 2_000, 30)),
}
RACES = [
    Race(f"riemannian {size}", *model, "Mici", "steps", ours, mici)
    for size, model in MODELS.items()
]
