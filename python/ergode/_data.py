"""Data and starting values for Stan programs."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from ._arrays import Array
from ._errors import DataError


class Named(Protocol):
    """A dict, a pandas `DataFrame`, an xarray `Dataset`, an `.npz` file or the like."""

    def items(self) -> Iterable[tuple[Any, Any]]: ...


Data = Named | str | os.PathLike[str]
# A file's name and contents, a variable's name and values, or its name and what is
# wrong with it. Values may be text, or codes from 1 with their labels.
Labelled = tuple[list[int], list[str]]
Part = tuple[str, bytes | Array | list[str] | Labelled | str]

# A longer Python tuple is only taken as an array.
MOST_MEMBERS = 64


def parts(data: Data | None) -> list[Part]:
    """A copy of the data, which later changes to the arrays or the file don't reach."""
    if data is None:
        return []
    if isinstance(data, str | os.PathLike):
        try:
            return [(os.fspath(data), Path(data).read_bytes())]
        except OSError as why:
            raise DataError(f"can't read {os.fspath(data)}: {why.strerror}") from why
    if not hasattr(data, "items"):
        raise TypeError(
            f"give values as a dict, a data frame or a path, not as {type(data).__name__}"
        )
    return [
        part for name, value in data.items() for part in _variable(str(name), value)
    ]


def _variable(name: str, value: Any) -> Iterator[Part]:
    """Only the program knows whether `(1, 2)` is an array or a tuple, so it is offered
    as both.
    """
    yield name, _labelled(value) or _text(value) or _numbers(value)
    for member, values in _members(value).items():
        yield from _variable(f"{name}.{member}", values)


def _labelled(value: Any) -> Labelled | None:
    """A pandas categorical of strings, whose categories keep their order."""
    categorical = getattr(value, "array", value)
    labels = list(getattr(categorical, "categories", ()))
    if not labels or not all(isinstance(label, str) for label in labels):
        return None
    return [int(code) + 1 for code in categorical.codes], labels


def _text(value: Any) -> list[str] | None:
    """A column of strings, in which any missing value becomes an empty one."""
    if not isinstance(value, list):
        dtype = getattr(value, "dtype", None)
        if getattr(value, "ndim", 0) != 1 or getattr(dtype, "kind", "") not in {*"OUT"}:
            return None
    if not any(isinstance(cell, str) for cell in value):
        return None
    return ["" if cell is None else str(cell) for cell in value]


def _members(value: Any) -> dict[str, Any]:
    """The members of a tuple, or of nested lists of tuples."""
    if isinstance(value, Mapping):
        return {str(key): member for key, member in value.items() if str(key).isdigit()}
    if isinstance(value, tuple) and len(value) <= MOST_MEMBERS:
        return {str(number): member for number, member in enumerate(value, 1)}
    if isinstance(value, list) and value and (first := _members(value[0])):
        each = [_members(element) for element in value]
        return {key: [members.get(key) for members in each] for key in first}
    return {}


def _numbers(value: Any) -> Array | str:
    """The value as an array, or else a complaint, which matters only if the program
    declares it.
    """
    missing = "has missing values; Stan has none, so drop or fill those entries"
    if isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value):
        return missing
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as why:
        return f"is not a rectangular array of numbers ({why})"
    if array.dtype.kind == "O":
        if any(
            element is None or type(element).__name__ == "NAType"
            for element in array.flat
        ):
            return missing
        if not all(hasattr(element, "__float__") for element in array.flat):
            return "holds more than numbers; Stan takes only numbers, so code categories as 1, 2, 3..."
    elif array.dtype.kind == "c":
        array = np.stack([array.real, array.imag], axis=-1)
    elif array.dtype.kind not in "biuf":
        return f"holds {array.dtype} values; Stan takes only numbers, so code categories as 1, 2, 3..."
    try:
        return np.array(array, dtype=np.float64, order="C")
    except (ValueError, TypeError, OverflowError) as why:
        return f"is not a rectangular array of numbers ({why})"
