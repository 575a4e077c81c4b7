"""The command line's progress bars, in a terminal or a notebook."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _ergode

# It is given the warm-up iterations and the draws of each chain.
Watch = Callable[[list[tuple[int, int]]], object]

# Each update of a notebook is a message to the browser, and a quick fit needs none.
NOTEBOOK_SECONDS = 0.25


@contextmanager
def watcher(progress: bool | Watch, draws: int) -> Iterator[Watch]:
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda _: None
    else:
        bars = _ergode.Bars(draws)
        screen = _Notebook(bars) if _is_in_notebook() else bars
        try:
            yield screen.show
        finally:
            screen.clear()


def _is_in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(
        sys.modules["IPython"].get_ipython(), "kernel"
    )


class _Notebook:
    def __init__(self, bars: _ergode.Bars) -> None:
        self._bars, self._shown = bars, time.monotonic()
        self._handle: Any = None

    def show(self, chains: list[tuple[int, int]]) -> None:
        if time.monotonic() - self._shown >= NOTEBOOK_SECONDS:
            self._shown = time.monotonic()
            self._replace(
                "\n".join(self._bars.lines(chains)).replace("Ctrl-C", "Interrupting")
            )

    def clear(self) -> None:
        if self._handle is not None:
            self._replace("")

    def _replace(self, text: str) -> None:
        from IPython.display import display

        bundle = {
            "text/plain": text,
            "text/html": f"<pre>{html.escape(text)}</pre>" if text else "",
        }
        if self._handle is None:
            self._handle = display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)
