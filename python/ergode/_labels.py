"""What a target says of its variables, beyond the names of their columns."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from . import _ergode
from ._arrays import Shape
from ._json import decoded, encoded

FILE = "labels.json"


@dataclass(frozen=True)
class Labels:
    shapes: dict[str, Shape] | None = None
    dims: dict[str, list[str]] = field(default_factory=dict)
    coords: dict[str, Any] = field(default_factory=dict)
    # The variables that take whole values, beside those that a Stan program declares.
    integers: list[str] = field(default_factory=list)
    # The variable that holds each observed variable's pointwise log likelihood.
    log_likelihood: dict[str, str] = field(default_factory=dict)
    # ArviZ's groups of data, such as "observed_data".
    data: dict[str, dict[str, Any]] = field(default_factory=dict)

    def with_axes(
        self, dims: Mapping[str, Sequence[str]] | None, coords: Mapping[str, Any] | None
    ) -> Self:
        """Checks them, as a mistake would otherwise show only after sampling."""
        named = {
            name: [axes] if isinstance(axes, str) else list(axes)
            for name, axes in (dims or {}).items()
        }
        labels = dict(coords or {})
        shapes = {
            name: np.shape(array)
            for group in self.data.values()
            for name, array in group.items()
        }
        shapes |= self.shapes or {}
        for name, axes in named.items():
            if name not in shapes:
                raise ValueError(
                    f"`dims` has `{name}`, but the variables are {', '.join(shapes)}"
                )
            if len(axes) != len(shapes[name]):
                raise ValueError(
                    f"`dims` gives `{name}` the axes {axes}, but its shape is {shapes[name]}"
                )
            for axis, length in zip(axes, shapes[name], strict=True):
                if axis in labels and len(labels[axis]) != length:
                    raise ValueError(
                        f"`{axis}` has {len(labels[axis])} labels, but `{name}` has {length} along it"
                    )
        return replace(self, dims=named, coords=labels)

    def of_model(
        self,
        dims: Mapping[str, Sequence[str]],
        coords: Mapping[str, Any],
        log_likelihood: dict[str, str],
        data: dict[str, dict[str, Any]],
    ) -> Self:
        """Adds what a model of another library knows."""
        dims, shapes = dict(dims), self.shapes or {}
        for name, pointwise in log_likelihood.items():
            if name in dims:
                # A multivariate observation has one log likelihood.
                dims[pointwise] = dims[name][: len(shapes[pointwise])]
        return replace(self, log_likelihood=log_likelihood, data=data).with_axes(
            dims, coords
        )

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes only what the columns don't say."""
        said = {key: value for key, value in vars(self).items() if value}
        if said.keys() - {"shapes"} or not all(
            map(str.isidentifier, self.shapes or {})
        ):
            said["coords"] = {
                axis: list(labels) for axis, labels in self.coords.items()
            }
            said["shapes"] = {
                name: list(shape) for name, shape in (self.shapes or {}).items()
            }
            _ergode.write_whole(Path(folder, FILE), json.dumps(encoded(said)) + "\n")

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Self:
        path = Path(folder, FILE)
        if not path.is_file():
            return cls()
        try:
            saved = json.loads(path.read_text(), object_hook=decoded)
            shapes = {
                name: tuple(map(int, shape))
                for name, shape in saved.get("shapes", {}).items()
            }
            data = {
                group: {name: np.array(values) for name, values in arrays.items()}
                for group, arrays in saved.get("data", {}).items()
            }
            integers, pointwise = (
                list(saved.get("integers", [])),
                dict(saved.get("log_likelihood", {})),
            )
            labels = cls(
                shapes or None, integers=integers, log_likelihood=pointwise, data=data
            )
            return labels.with_axes(saved.get("dims"), saved["coords"])
        except (ValueError, KeyError, TypeError, AttributeError) as why:
            raise OSError(
                f"{path} is damaged ({why!r}); the draws can be read without it"
            ) from why
