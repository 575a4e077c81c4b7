"""PyMC models, which PyTensor's numba back end makes into compiled callbacks."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pymc
import pytensor
import pytensor.tensor as pt
from pymc.backends.arviz import (
    coords_and_dims_for_inferencedata,
    find_constants,
    find_observations,
)
from pymc.initial_point import make_initial_point_fn
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.gradient import NullTypeGradError
from pytensor.graph import ancestors, clone_replace
from pytensor.tensor.random.type import RandomType

from . import _latents
from ._errors import SamplingError, warn
from ._progress import Watch
from ._pytensor import Graphs
from ._target import Target
from ._variables import Layout

# The bounds of each discrete distribution, from its parameters. A value never leaves
# them, so it can index.
BOUNDS: dict[str, Any] = {
    "bernoulli": lambda p: (0, 1),
    "categorical": lambda p: (0, p.shape[-1] - 1),
    "discrete_uniform": lambda lower, upper: (lower, upper),
    "binomial": lambda n, p: (0, n),
    "beta_binomial": lambda n, alpha, beta: (0, n),
    "geometric": lambda p: (1, _latents.LARGEST),
    "poisson": lambda mu: (0, _latents.LARGEST),
    "negative_binomial": lambda n, p: (0, _latents.LARGEST),
}

# Like PyMC's own jitter, about its initial point.
SPREAD = 1.0


class PyMCTarget(Target):
    """It pickles as its graphs, and compiles them again."""

    def __init__(self, model: Any, log_likelihood: bool) -> None:
        model = pymc.modelcontext(model)
        if not model.free_RVs:
            raise ValueError("the model has no free variables")
        inputs = {rv.name: model.rvs_to_values[rv] for rv in model.free_RVs}
        if narrow := [
            name for name, value in inputs.items() if value.dtype == "float32"
        ]:
            raise TypeError(
                f"`{narrow[0]}` is float32; build the model with PyTensor's floatX as float64"
            )
        first = _unconstrained(model, {})
        free = Layout({name: np.shape(value) for name, value in first.items()})
        start = free.flatten(first)
        bounds = {
            rv.name: _bounds(model, rv)
            for rv in model.free_RVs
            if not rv.dtype.startswith("float")
        }

        observed = {rv.name: rv for rv in model.observed_RVs}
        pointwise = _latents.log_likelihood_names(
            observed if log_likelihood else (), model.named_vars
        )
        reported = [*model.free_RVs, *model.deterministics]
        outputs = model.replace_rvs_by_values(reported)
        if pointwise:
            outputs += model.logp(list(observed.values()), sum=False)
        names = [*(variable.name for variable in reported), *pointwise.values()]

        point = pt.tensor("point", shape=(free.size,), dtype="float64")
        pieces = {inputs[name]: piece for name, piece in free.views(point).items()}
        density, outputs = (
            _of_point(_density(model, list(inputs.values())), pieces),
            _of_point(outputs, pieces),
        )
        with model:
            examples = dict(
                zip(
                    names,
                    compile_graph([point], outputs, mode="FAST_COMPILE")(start),
                    strict=True,
                )
            )
        values = pt.concatenate(
            [output.ravel().astype("float64") for output in outputs]
        )
        width = sum(np.size(example) for example in examples.values())
        self._graphs = Graphs(
            point, density, values, width, model.check_bounds, bool(bounds)
        )
        self._graphs.check_indices(start)
        # The latest exception that rejected a point.
        self._raised: Exception | None = None

        integers, spread = _latents.integers(free, bounds), np.full(free.size, SPREAD)
        spread[list(integers)] = 0
        shapes = {name: np.shape(example) for name, example in examples.items()}
        groups = dict(
            observed_data=find_observations(model), constant_data=find_constants(model)
        )
        size = sum(np.size(data) for data in groups["observed_data"].values())
        super().__init__(
            dim=free.size,
            variables=shapes,
            derived=names[len(inputs) :],
            unconstrain=partial(
                _latents.starting_point, free, shapes, partial(_unconstrained, model)
            ),
            start=start,
            spread=spread,
            integers=integers,
            cost=1000 + 20 * (free.size + size),
            **self._graphs.compiled(self._remember),
        )
        coords, dims = coords_and_dims_for_inferencedata(model)
        whole = [
            name
            for name, example in examples.items()
            if np.asarray(example).dtype.kind in "biu"
        ]
        for name, axes in dims.items():
            dims[name] = [axis or f"{name}_dim_{at}" for at, axis in enumerate(axes)]
        known = {
            name: axes
            for name, axes in dims.items()
            if name in shapes or name in observed
        }
        known |= {name: dims[name] for name in groups["constant_data"] if name in dims}
        self._named = dataclasses.replace(
            self._named.of_model(known, coords, pointwise, groups), integers=whole
        )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {
            "_functions": dict.fromkeys(self._functions),
            "_raised": None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._functions |= self._graphs.compiled(self._remember)

    def _remember(self, exception: Exception) -> None:
        self._raised = exception

    @contextmanager
    def _watching(self, watch: Watch) -> Iterator[Watch]:
        try:
            with super()._watching(watch) as checked:
                yield checked
        except SamplingError as error:
            if self._raised is None:
                raise
            raise SamplingError(
                f"{error}\nThe model raised {self._raised!r}"
            ) from self._raised
        finally:
            raised, self._raised = self._raised, None
        # Far from the posterior, a singular matrix is to be expected.
        if raised is not None and not isinstance(raised, np.linalg.LinAlgError):
            warn(
                f"The model raised {raised!r}. The draws leave out every point at which it does so."
            )


def _unconstrained(model: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """PyMC's initial point, with these values in place of its own, by the names of the
    free variables.
    """
    overrides = {
        name: np.array(value, model[name].dtype) for name, value in values.items()
    }
    point = make_initial_point_fn(model=model, overrides=overrides)(0)
    return dict(zip((rv.name for rv in model.free_RVs), point.values(), strict=True))


def _bounds(model: Any, rv: Any) -> tuple[Any, Any]:
    operation = rv.owner.op
    kind = getattr(operation, "name", None) or type(operation).__name__
    if kind not in BOUNDS:
        raise _latents.unsupported(rv.name, kind)
    limits = [
        pt.as_tensor(limit) for limit in BOUNDS[kind](*operation.dist_params(rv.owner))
    ]
    # The number of categories comes from a parameter's shape, and not from its values.
    if kind != "categorical" and set(ancestors(limits)) & set(model.free_RVs):
        raise _latents.unsupported(rv.name, kind)
    least, greatest = pymc.draw(limits, random_seed=0, mode="FAST_COMPILE")
    return least, greatest


def _density(model: Any, inputs: Sequence[Any]) -> list[Any]:
    """The log density, and its gradient unless an operation has none."""
    value = rewrite_pregrad(model.logp())
    reals = [variable for variable in inputs if variable.dtype == "float64"]
    if not reals:
        return [value]
    try:
        slopes = dict(
            zip(
                reals,
                pytensor.grad(value, reals, disconnected_inputs="ignore"),
                strict=True,
            )
        )
    except (NullTypeGradError, NotImplementedError):
        return [value]
    pieces = [
        _tensor(slopes[each]) if each in slopes else pt.zeros_like(each, "float64")
        for each in inputs
    ]
    return [value, pt.concatenate([piece.ravel() for piece in pieces])]


def _tensor(variable: Any) -> Any:
    return pt.as_tensor(variable, allow_xtensor_conversion=True)


def _of_point(outputs: Sequence[Any], pieces: Mapping[Any, Any]) -> list[Any]:
    """The outputs as functions of the pieces of a point, with the present data as
    constants.
    """
    replacements = {
        old: old.type.filter_variable(new.astype(old.dtype))
        for old, new in pieces.items()
    }
    for variable in ancestors(outputs):
        if isinstance(variable.type, RandomType):
            raise ValueError(  # noqa: TRY004
                "the model draws random numbers as it runs, as a `Minibatch` or a `Simulator` does, but "
                "sampling needs a density and deterministics that depend on the parameters alone"
            )
        if isinstance(variable, SharedVariable):
            replacements[variable] = variable.type.make_constant(variable.get_value())
    return [_tensor(output) for output in clone_replace(list(outputs), replacements)]
