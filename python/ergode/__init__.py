"""Fast Markov chain Monte Carlo for Stan programs and Python functions.

    model = ergode.Model("schools.stan", data={"J": 8, "y": y, "sigma": sigma})
    fit = model.sample(seed=1)
    print(fit.summary())
    fit["theta"]  # chain, draw, then the declared shape

`Target` samples a function of a vector, and `System` any state, by moves of your own
from `ergode.kernels`. `from_jax`, `from_torch`, `from_pymc` and `from_numpyro` make
targets, and `ergode.score` reverses diffusions.
"""

from . import kernels, score
from ._approximate import Approximation, Mode
from ._bridges import from_jax, from_numpyro, from_pymc, from_torch
from ._ergode import Context, __version__
from ._errors import (
    DataError,
    Error,
    ProgramError,
    ProgramWarning,
    SamplingError,
    SamplingWarning,
    VerdictWarning,
)
from ._fit import Fit, Predictions, load
from ._functions import Functions
from ._many import sample_many
from ._model import Model
from ._options import Options
from ._summary import Summary
from ._system import Optimum, System
from ._target import Target
from ._workflow import Calibration, Comparison, Evidence, Loo, Sensitivity, compare

__all__ = [
    "Approximation",
    "Calibration",
    "Comparison",
    "Context",
    "DataError",
    "Error",
    "Evidence",
    "Fit",
    "Functions",
    "Loo",
    "Mode",
    "Model",
    "Optimum",
    "Options",
    "Predictions",
    "ProgramError",
    "ProgramWarning",
    "SamplingError",
    "SamplingWarning",
    "Sensitivity",
    "Summary",
    "System",
    "Target",
    "VerdictWarning",
    "__version__",
    "compare",
    "from_jax",
    "from_numpyro",
    "from_pymc",
    "from_torch",
    "kernels",
    "load",
    "sample_many",
    "score",
]
