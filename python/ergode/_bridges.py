"""Targets from other libraries' functions and models. Each library is imported only
when it is asked for.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._errors import needing
from ._target import Target
from ._variables import Layout

Shapes = Mapping[str, int | Sequence[int]]


def from_jax(
    log_density: Callable[[Any], Any],
    dim: int | None = None,
    *,
    variables: Shapes | None = None,
    constrain: Callable[[Any], Mapping[str, Any]] | None = None,
    **options: Any,
) -> Target:
    """A target from a JAX function, which is differentiated and compiled in doubles.

    JAX's own settings are left as they are. Unless they allow doubles, `jnp.array` has
    already rounded any data that the function closes over, so keep data in NumPy
    arrays.

    Args:
        log_density: A function of an unconstrained vector, or with `variables` of a
            dict of arrays.
        dim: The length of that vector.
        variables: The name and shape of each of those arrays.
        constrain: A JAX function of the same argument, which returns a dict of what
            each draw is to report.
        **options: As for `Target`, such as `derived`, `dims`, `coords`, `start` and
            `integers`.
    """
    free, argument = _argument(dim, variables)
    with needing("jax"):
        from ._doubles import widening
        from ._jax import JaxTarget

    def build(
        log_density: Callable[[Any], Any], constrain: Callable[[Any], Any] | None
    ) -> Target:
        report = (lambda x: constrain(argument(x))) if constrain else free.views
        return JaxTarget(
            lambda x: log_density(argument(x)),
            free,
            report,
            constrain is not None,
            options,
        )

    return widening(build, log_density, constrain)


def from_torch(
    log_density: Callable[[Any], Any],
    dim: int | None = None,
    *,
    variables: Shapes | None = None,
    constrain: Callable[[Any], Mapping[str, Any]] | None = None,
    **options: Any,
) -> Target:
    """A target from a PyTorch function, which gets doubles on the CPU and must return a
    double.

    The arguments are as for `from_jax`. Call `.double()` on any module that the
    function uses.
    """
    free, argument = _argument(dim, variables)
    with needing("torch"):
        from . import _torch
    if constrain is None:
        options["variables"] = free.shapes
    else:
        options["constrain"] = _torch.reporting(lambda x: constrain(argument(x)))
    value, both = _torch.densities(lambda x: log_density(argument(x)))
    options.setdefault("cost", _torch.COST)
    return Target(value, free.size, value_and_gradient=both, **options)


def from_pymc(model: Any = None, *, log_likelihood: bool = False) -> Target:
    """A target from a PyMC model, compiled by PyTensor and numba with the data that it
    has now.

    A draw has the model's free variables, constrained, and its deterministics.
    `to_arviz` adds its dims, coords and data.

    Args:
        model: By default, that of the enclosing `with`.
        log_likelihood: Whether draws are to have the pointwise log likelihood of each
            observed variable `y`, as `log_lik_y`, for ArviZ's `loo`.
    """
    with needing("pymc"):
        from ._pymc import PyMCTarget
    return PyMCTarget(model, log_likelihood)


def from_numpyro(
    model: Callable[..., Any],
    /,
    *args: Any,
    log_likelihood: bool = False,
    dims: Mapping[str, Sequence[str]] | None = None,
    coords: Mapping[str, Any] | None = None,
    **kwargs: Any,
) -> Target:
    """A target from a NumPyro model, compiled in doubles as by `from_jax`.

    A draw has the model's latent sites, constrained, and its deterministic ones.

    Args:
        model: It is called with `args` and `kwargs`.
        log_likelihood: As for `from_pymc`.
        dims: The names of each site's axes. By default they are those of its plates.
        coords: The labels along each named axis.
    """
    with needing("numpyro"):
        from ._doubles import widening
        from ._numpyro import target

    def build(model: Callable[..., Any], args: Any, kwargs: Any) -> Target:
        return target(
            lambda: model(*args, **kwargs), log_likelihood, dims or {}, coords or {}
        )

    return widening(build, model, args, kwargs)


def _argument(
    dim: int | None, variables: Shapes | None
) -> tuple[Layout, Callable[[Any], Any]]:
    """The layout of a point, and what the user's functions are given for one."""
    if variables is not None and dim is None:
        return (free := Layout(variables)), free.views
    if dim is None or variables is not None:
        raise TypeError("give either `dim` or `variables`")
    return Layout({"x": dim}), lambda x: x
