"""A Stan program's own functions."""

import os
import secrets
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from . import _ergode
from ._data import parts
from ._program import Folders, program_of


class Functions:
    """The `functions` block of a Stan program. Each function is an attribute.

    They take numbers, arrays and tuples, in order or by name. An `int` or a `real` may
    be given as an array, and the function is then called for each element. The keyword
    `_seed`, which no Stan argument can be called, fixes any random draws.

    Args:
        path: The program's file.
        code: The program's text, in place of `path`.
        include_paths: A folder, or several, in which to look for `#include`s first.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        code: str | None = None,
        include_paths: Folders = (),
    ) -> None:
        self._native = _ergode.Functions(program_of(path, code, include_paths))

    def __getstate__(self) -> tuple[str, bool, list[str]]:
        return self._native.code(), False, []

    def __setstate__(self, text: tuple[str, bool, list[str]]) -> None:
        self._native = _ergode.Functions(text)

    def __dir__(self) -> Iterable[str]:
        return dict.fromkeys(self._native.names())

    def __repr__(self) -> str:
        return f"<ergode.Functions: {', '.join(self.__dir__()) or 'none'}>"

    def __getattr__(self, name: str) -> Callable[..., Any]:
        # Stan's names start with a letter.
        if name.startswith("_") or name not in self._native.names():
            raise AttributeError(f"the program has no function `{name}`")
        return lambda *given, **named: self._call(name, given, named)

    def _call(self, name: str, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        seed = named.pop("_seed", None)
        names = self._native.argument_names(name, len(given) + len(named))
        if named.keys() != set(names[len(given) :]):
            raise TypeError(f"the arguments of `{name}` are {', '.join(names)}")
        arguments = parts(dict(zip(names, given, strict=False)) | named)
        seed = secrets.randbits(64) if seed is None else seed
        return _value(self._native.call(name, arguments, seed))


def _value(returned: Any) -> Any:
    if returned is None:
        return None
    if isinstance(returned, list):
        return tuple(map(_value, returned))
    array, is_integer, is_complex = returned
    if is_integer:
        array = array.astype(np.int64)
    if is_complex:
        array = array.view(np.complex128)[..., 0]
    return array if array.ndim else array.item()
