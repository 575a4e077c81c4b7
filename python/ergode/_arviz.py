"""Fits as ArviZ wants them."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ._ergode import __version__

if TYPE_CHECKING:
    from ._fit import Fit

STATISTICS: dict[str, tuple[str, type]] = {
    "lp__": ("lp", float),
    "accept_stat__": ("acceptance_rate", float),
    "stepsize__": ("step_size", float),
    "treedepth__": ("tree_depth", int),
    "n_leapfrog__": ("n_steps", int),
    "divergent__": ("diverging", bool),
    "energy__": ("energy", float),
}


def convert(
    fit: "Fit",
    chosen: Mapping[str, str | Iterable[str] | Mapping[str, str]],
    known: Mapping[str, dict[str, Any]],
    dims: dict[str, list[str]],
    coords: dict[str, Any],
) -> Any:
    try:
        import arviz
    except ImportError as why:
        raise ImportError("`to_arviz` needs ArviZ: pip install arviz") from why

    groups: dict[str, dict[str, Any]] = {"posterior": dict(fit)}
    for group, given in chosen.items():
        names = [given] if isinstance(given, str) else given
        renamed = (
            names if isinstance(names, Mapping) else {name: name for name in names}
        )
        groups[group] = {new: fit[old] for new, old in renamed.items()}
        for new, old in renamed.items():
            groups["posterior"].pop(old, None)
            if old in dims:
                dims.setdefault(new, dims[old])
    groups["sample_stats"] = {
        new: fit[old].astype(kind)
        for old, (new, kind) in STATISTICS.items()
        if old in fit
    }
    groups = {
        group: variables
        for group, variables in {**groups, **known}.items()
        if variables
    }

    def build(groups: dict[str, Any], dims: dict[str, list[str]]) -> Any:
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, dims=dims, coords=coords)
        return arviz.from_dict(groups, dims=dims, coords=coords)

    pointwise = groups.pop("log_likelihood", {})
    data = build(groups, dims)
    if pointwise:
        # A multivariate observation has one log likelihood, and so fewer axes under the
        # same name.
        fewer = {
            name: dims[name][: values.ndim - 2]
            for name, values in pointwise.items()
            if name in dims
        }
        data["log_likelihood"] = build({"log_likelihood": pointwise}, fewer)[
            "log_likelihood"
        ]
    for group in [*groups, *["log_likelihood"] * bool(pointwise)]:
        data[group].attrs.update(
            inference_library="ergode", inference_library_version=__version__
        )
    return data
