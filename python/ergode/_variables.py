"""Named arrays, and where their elements lie in a row."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, Shape

Positions = NDArray[np.intp]
NativeLayout = tuple[list[tuple[str, Shape, bool]], list[int]]

# A name, its indices (.2) and tuple members (:2), and the part of a complex number.
COLUMN = re.compile(r"(.*?)((?:[.:]\d+)*)(\.real|\.imag)?", re.DOTALL)


class Layout:
    """The variables of a target or system. Their values come one after another, each
    last index fastest.
    """

    def __init__(
        self, shapes: Mapping[str, int | Sequence[int]], derived: Collection[str] = ()
    ) -> None:
        self.shapes: dict[str, Shape] = {}
        self.positions: dict[str, Positions] = {}
        self.size = 0
        for name, given in shapes.items():
            if not isinstance(name, str) or not re.fullmatch(r"[^\r\n]+(?<!__)", name):
                raise ValueError(
                    f"{name!r} can't name a column of Stan CSV: use text with no line break, "
                    "which doesn't end in two underscores"
                )
            shape = self.shapes[name] = tuple(
                int(length) for length in np.atleast_1d(given)
            )
            if any(length < 0 for length in shape):
                raise ValueError(f"`{name}` can't have the shape {shape}")
            self.positions[name] = self.size + np.arange(math.prod(shape)).reshape(
                shape
            )
            self.size += math.prod(shape)
        if unknown := set(derived) - set(shapes):
            raise ValueError(
                f"`derived` names what is not a variable: {', '.join(sorted(unknown))}"
            )
        self.derived = frozenset(derived)

    def flatten(self, values: Any) -> Any:
        """A mapping's arrays, one after another. Anything else is taken to be flat
        already.
        """
        if not isinstance(values, Mapping):
            return values
        flat, start = np.empty(self.size), 0
        for name, shape in self.shapes.items():
            if name not in values:
                raise ValueError(
                    f"a draw has no `{name}`, but only {', '.join(map(str, values))}"
                )
            value = np.asarray(values[name])
            if value.shape != shape:
                raise ValueError(
                    f"`{name}` has the shape {value.shape}, but was to have {shape}"
                )
            flat[start : start + value.size] = value.ravel()
            start += value.size
        return flat

    def split(self, flat: Array) -> dict[str, Array]:
        return {name: flat[positions] for name, positions in self.positions.items()}

    def views(self, flat: Any) -> dict[str, Any]:
        """Likewise by slices, which suit the arrays of any library."""
        views, start = {}, 0
        for name, shape in self.shapes.items():
            views[name] = (
                flat[start : start + math.prod(shape)].reshape(shape)
                if shape
                else flat[start]
            )
            start += math.prod(shape)
        return views

    def in_draw(self) -> dict[str, Shape]:
        """The shapes in the order of a draw, which has the parameters first."""
        return {
            name: self.shapes[name]
            for name in sorted(self.shapes, key=self.derived.__contains__)
        }

    def native(self) -> NativeLayout:
        variables = [
            (name, shape, name in self.derived)
            for name, shape in self.in_draw().items()
        ]
        return variables, [
            at
            for name, _, _ in variables
            for at in self.positions[name].ravel("F").tolist()
        ]


def element(column: str) -> tuple[str, Shape, bool]:
    """The variable that a column belongs to, its index from 0, and whether it is an
    imaginary part.
    """
    # The tables of cmdstanpy and posterior have `a[1,2]` for `a.1.2`.
    dotted = re.sub(
        r"\[(\d+(?:,\d+)*)\]$",
        lambda indices: "." + indices[1].replace(",", "."),
        column,
    )
    match = COLUMN.fullmatch(dotted)
    assert match
    name, path, part = match.groups()
    if ":" in path:
        name += "".join("." + member for member in re.findall(r":(\d+)", path))
        path = re.sub(r":\d+", "", path)
    return name, tuple(int(index) - 1 for index in path.split(".")[1:]), part == ".imag"


class Columns:
    """The arrays that the columns of Stan CSV stand for. A tuple's members are `t.1`,
    `t.2`, as in data.
    """

    def __init__(
        self,
        columns: Sequence[str],
        shapes: Mapping[str, Shape] | None = None,
        integers: Collection[str] = (),
    ) -> None:
        """`shapes`, in the order of a draw, saves guessing whether `w.1` is a name or
        an element.
        """
        self._real: dict[str, Positions] = {}
        self._imaginary: dict[str, Positions] = {}
        self._integers, start = set(integers), 0
        if shapes is not None:
            start = sum(column.endswith("__") for column in columns)
            self._real = {
                column: np.array(at) for at, column in enumerate(columns[:start])
            }
            for name, shape in shapes.items():
                size, first = math.prod(shape), name + ".1" * len(shape)
                # Some may not have been kept.
                if size == 0 or first in columns[start : start + 1]:
                    self._real[name] = start + np.arange(size).reshape(shape, order="F")
                    start += size
        self._guess(columns, start)
        self.names = list(self._real)

    def _guess(self, columns: Sequence[str], start: int) -> None:
        elements = defaultdict[tuple[str, bool], dict[Shape, int]](dict)
        for at in range(start, len(columns)):
            name, index, is_imaginary = element(columns[at])
            elements[name, is_imaginary][index] = at
        for (name, is_imaginary), cells in elements.items():
            shape = tuple(index + 1 for index in max(cells))
            if math.prod(shape) == len(cells) and all(
                index in cells for index in np.ndindex(shape)
            ):
                positions = np.array(
                    [cells[index] for index in np.ndindex(shape)]
                ).reshape(shape)
                (self._imaginary if is_imaginary else self._real)[name] = positions
            else:
                # Another program's file may have only some elements of an array.
                self._real.update({columns[at]: np.array(at) for at in cells.values()})

    def shape(self, name: str) -> Shape:
        return self._real[name].shape

    def read(self, name: str, tables: Sequence[Array]) -> NDArray[Any]:
        """A variable's values in tables of one length: table, row, then its own shape."""
        if name not in self._real:
            raise KeyError(f"there is no `{name}`; there are {', '.join(self.names)}")

        def gather(positions: Positions) -> Array:
            values = np.empty(
                (len(tables), len(tables[0]) if tables else 0, *positions.shape)
            )
            for table, out in zip(tables, values, strict=True):
                # The mode only spares NumPy a buffer.
                np.take(table, positions, axis=1, out=out, mode="clip")
            return values

        real = gather(self._real[name])
        # Generated quantities that failed are NaN, which no integer can hold.
        if name in self._integers and np.isfinite(real).all():
            return real.astype(np.int64)
        if name not in self._imaginary:
            return real
        return np.stack([real, gather(self._imaginary[name])], axis=-1).view(
            np.complex128
        )[..., 0]
