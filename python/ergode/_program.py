"""The ways of giving a Stan program."""

import os
from collections.abc import Iterable

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def program_of(
    path: str | os.PathLike[str] | None, code: str | None, include_paths: Folders
) -> tuple[str, bool, list[str]]:
    """The path or the code, whether it is the path, and the folders of included files."""
    each = (
        [include_paths]
        if isinstance(include_paths, str | os.PathLike)
        else include_paths
    )
    folders = [os.fspath(folder) for folder in each]
    if path is None and code is not None:
        return code, False, folders
    if path is None or code is not None:
        raise TypeError("give a program either as its path or as `code`")
    if "{" in os.fspath(path) and not os.path.exists(path):
        raise TypeError(
            "the first argument is a path; give the text of a program as `code=`"
        )
    return os.fspath(path), True, folders
