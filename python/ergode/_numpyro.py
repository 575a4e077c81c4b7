"""NumPyro models.

The model is only ever traced, never run step by step, which would compile each of its
operations alone.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpyro import distributions, handlers
from numpyro.distributions import biject_to, constraints
from numpyro.infer import init_to_uniform, util

from . import _latents
from ._jax import JaxTarget
from ._target import RADIUS, Target
from ._variables import Layout

Model = Callable[[], Any]

# A count with no upper bound starts within this of its lower one.
FIRST_COUNTS = 100


def target(
    model: Model,
    log_likelihood: bool,
    dims: Mapping[str, Sequence[str]],
    coords: Mapping[str, Any],
) -> Target:
    sites = _survey(model)
    latent = {name: site for name, site in sites.items() if site["role"] == "latent"}
    if not latent:
        raise ValueError("the model has no latent sites")
    free = Layout({name: site["free"] for name, site in latent.items()})
    bounds = {name: site["bounds"] for name, site in latent.items() if "bounds" in site}
    derived = [name for name, site in sites.items() if site["role"] == "deterministic"]
    observed = {
        name: site["value"]
        for name, site in sites.items()
        if site["role"] == "observed"
    }
    pointwise = _latents.log_likelihood_names(observed if log_likelihood else (), sites)
    # A `param` or a `module` needs a key for its first value, which it then keeps.
    seeded = partial(_seeded, model)

    def given(x: Any) -> tuple[Model, dict[str, Any], dict[str, Any]]:
        """The model with its integers in place, those, and the unconstrained reals."""
        reals = free.views(x)
        whole = {name: reals.pop(name).astype(int) for name in bounds}
        return handlers.substitute(seeded, whole), whole, reals

    def log_density(x: Any) -> Any:
        conditioned, _, reals = given(x)
        return -util.potential_energy(conditioned, (), {}, reals)

    def report(x: Any) -> dict[str, Any]:
        conditioned, whole, reals = given(x)
        values = whole | util.constrain_fn(
            conditioned, (), {}, reals, return_deterministic=True
        )
        if pointwise:
            drawn = {name: values[name] for name in latent}
            trace = handlers.trace(handlers.substitute(seeded, drawn)).get_trace()
            values |= {
                new: trace[name]["fn"].log_prob(trace[name]["value"])
                for name, new in pointwise.items()
            }
        return {name: values[name] for name in [*latent, *derived, *pointwise.values()]}

    integers = _latents.integers(free, bounds)
    start, spread = np.zeros(free.size), np.full(free.size, RADIUS)
    for at, (least, greatest) in integers.items():
        if greatest == _latents.LARGEST:
            start[at], spread[at] = least, RADIUS * FIRST_COUNTS / greatest
    shapes = {name: site["shape"] for name, site in latent.items()}
    options = dict(
        derived=[*derived, *pointwise.values()],
        integers=integers,
        start=start,
        spread=spread,
        unconstrain=partial(
            _latents.starting_point, free, shapes, partial(_unconstrained, model)
        ),
    )
    result = JaxTarget(log_density, free, report, True, options)
    result._named = result._named.of_model(
        {name: site["dims"] for name, site in sites.items() if site["dims"]}
        | dict(dims),
        coords,
        pointwise,
        {
            "observed_data": {
                name: value for name, value in observed.items() if value is not None
            }
        },
    )
    return result


def _seeded(model: Model) -> None:
    handlers.seed(model, 0)()


def _trace(model: Model, key: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    # Not every distribution can be drawn from.
    started = handlers.substitute(
        handlers.seed(model, key), substitute_fn=init_to_uniform
    )
    return dict(handlers.trace(handlers.substitute(started, dict(values))).get_trace())


def _unconstrain(site: Mapping[str, Any]) -> Any:
    support = site["fn"].support
    return (
        site["value"] if support.is_discrete else biject_to(support).inv(site["value"])
    )


def _unconstrained(model: Model, values: Mapping[str, Any]) -> dict[str, Any]:
    with jax.enable_x64(True), distributions.distribution.validation_enabled(False):
        trace = _trace(
            model, 0, {name: jnp.asarray(value) for name, value in values.items()}
        )
        return {name: np.asarray(_unconstrain(trace[name])) for name in values}


def _survey(model: Model) -> dict[str, dict[str, Any]]:
    """The role, shape and axes of each site, and whatever else is the same at every
    point.
    """
    sites: dict[str, dict[str, Any]] = {}
    unknown: list[str] = []

    def visit(key: Any) -> None:
        unknown.clear()
        for name, site in _trace(model, key, {}).items():
            if site["type"] == "plate" and site["args"][1] not in (
                None,
                site["args"][0],
            ):
                raise ValueError(
                    f"the plate `{name}` subsamples, but sampling needs all the data"
                )
            if site["type"] == "deterministic":
                sites[name] = dict(role="deterministic", dims=_axes(site, 0))
            elif site["type"] != "sample" or isinstance(site["fn"], distributions.Unit):
                continue
            elif site["is_observed"]:
                value = _known(site["value"])
                sites[name] = dict(
                    role="observed", dims=_axes(site, site["fn"].event_dim), value=value
                )
                unknown.extend([name] * (value is None))
            elif isinstance(site["fn"], distributions.Delta):
                raise ValueError(
                    f"`{name}` has a delta distribution; make it a `numpyro.deterministic`"
                )
            else:
                sites[name] = dict(
                    role="latent", dims=_axes(site, site["fn"].event_dim)
                )
                sites[name] |= dict(
                    shape=jnp.shape(site["value"]), free=jnp.shape(_unconstrain(site))
                )
                if site["fn"].support.is_discrete:
                    sites[name] |= dict(
                        bounds=_bounds(site["fn"].support),
                        kind=type(site["fn"]).__name__,
                    )
                    unknown.extend([name] * (sites[name]["bounds"] is None))

    def visit_slowly(key: Any) -> None:
        with jax.ensure_compile_time_eval():
            visit(key)

    with jax.enable_x64(True):
        key = jax.ShapeDtypeStruct((2,), np.uint32)
        jax.eval_shape(visit, key)
        # What JAX computed from data alone is known if each such operation is run.
        if unknown:
            jax.eval_shape(visit_slowly, key)
    for name in unknown:
        if sites[name]["role"] == "latent":
            raise _latents.unsupported(name, sites[name]["kind"])
    return sites


def _known(value: Any) -> Any:
    return None if isinstance(value, jax.core.Tracer) else np.asarray(value)


def _bounds(support: Any) -> tuple[Any, Any] | None:
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    if isinstance(support, type(constraints.boolean)):
        return 0, 1
    if support.event_dim or not hasattr(support, "lower_bound"):
        return None
    least, greatest = (
        _known(support.lower_bound),
        _known(getattr(support, "upper_bound", _latents.LARGEST)),
    )
    return None if least is None or greatest is None else (least, greatest)


def _axes(site: Mapping[str, Any], event_axes: int) -> list[str]:
    """The names of its plates, among those that ArviZ would make up. There are none if
    it has no plate.
    """
    shape = jnp.shape(site["value"])
    plates = {}
    for plate in site["cond_indep_stack"]:
        at = len(shape) - event_axes + (plate.dim or 0)
        if 0 <= at < len(shape) and shape[at] == plate.size:
            plates[at] = plate.name
    events = site.get("infer", {}).get("event_dims", ())
    plates |= dict(enumerate(events, len(shape) - len(events)))
    return (
        [plates.get(at, f"{site['name']}_dim_{at}") for at in range(len(shape))]
        if plates
        else []
    )
