"""What models, targets and systems have in common: `sample`."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Unpack

from . import _ergode
from ._chains import Job, spread
from ._fit import Fit
from ._labels import Labels
from ._options import Format, Options, kept, settings
from ._progress import Watch, watcher
from ._verdict import judge


class Sampled(ABC):
    """Something that has chains."""

    # The default of `threads`. Python functions hold the GIL, so more threads would
    # only contend for it.
    _threads: int | None = None

    @abstractmethod
    def _starts(self, init: Any) -> list[Any]:
        """One start for all chains, or one for each, in a form that pickles."""

    @abstractmethod
    def _source(self, starts: Sequence[Any]) -> _ergode.Source: ...

    def _labels(self) -> Labels:
        return Labels()

    def _learns(self) -> bool:
        """Whether the density depends on the points it has seen, so a chain must stay
        in one task.
        """
        return False

    def _watching(self, watch: Watch) -> AbstractContextManager[Watch]:
        """Surrounds each run on this machine."""
        return nullcontext(watch)

    def sample(
        self,
        *,
        init: Any = None,
        keep: Iterable[str] | None = None,
        output: str | os.PathLike[str] | None = None,
        format: Format = "csv",
        progress: bool | Watch = True,
        executor: Executor | None = None,
        **options: Unpack[Options],
    ) -> Fit:
        """Draws from the distribution. The defaults need no tuning.

        If the verdict on the draws finds problems, it gives a `VerdictWarning`.

        Ctrl-C stops the run, and returns the draws so far with a warning. If there are
        none yet, it raises `KeyboardInterrupt`.

        Args:
            init: Starting values for all chains, a list with those of each chain, or an
                earlier `Fit` or its folder, from whose last draws the chains start. By
                default they start dispersed.
            keep: The variables to keep. By default, all.
            output: A folder to write the draws to as they are made, or with an executor
                at the end. It must not hold a fit.
            format: How that folder stores them: "csv", or "parquet", which is quicker
                for wide fits.
            progress: Whether to show progress in a terminal or notebook. A function is
                instead given the warm-up iterations and draws of each chain, every 50
                ms.
            executor: Runs the chains elsewhere, with the same draws.
            **options: `chains` (4), `draws` (1000), `seed` (random), `method` ("auto"),
                `warmup` (until tuned), `until_ess`, `threads` and the rest of
                `Options`, as on the command line.
        """
        every, starts = settings(options, self._threads), self._starts(init)
        is_earlier = isinstance(init, Fit | str | os.PathLike)
        if len(starts) != 1 and (
            not starts or len(starts) != every["chains"] and not is_earlier
        ):
            raise ValueError(
                f"`init` has {len(starts)} starts, but there are {every['chains']} chains"
            )
        names, folder = kept(keep), None if output is None else (output, format)
        with watcher(progress, every["draws"]) as watch:
            if executor is None:
                with self._watching(watch) as watch:
                    result = _ergode.sample(
                        self._source(starts), json.dumps(every), names, folder, watch
                    )
            else:
                result = spread(
                    Job(self, starts, every, names), executor, folder, watch
                )
        contents, failure, was_interrupted = result
        fit = Fit(contents, self._labels())
        if output is not None and executor is None:
            fit._labels.save(output)
        if was_interrupted and not any(map(len, fit.rows)):
            raise KeyboardInterrupt
        if output is not None and executor is not None:
            fit.save(output, format=format)
        judge(fit, failure)
        return fit

    def resume(
        self,
        path: str | os.PathLike[str],
        *,
        draws: int | None = None,
        init: Any = None,
        threads: int | None = None,
        progress: bool | Watch = True,
    ) -> Fit:
        """Finishes the fit in a folder, with the draws that an unbroken run would have
        made.

        Args:
            path: The fit's folder. It must have been sampled from this same
                distribution.
            draws: Extends each chain to this many draws.
            init: The starting values that it was given, if any.
            threads: By default, as many as before.
            progress: As in `sample`.
        """
        checked = settings({"draws": draws, "threads": threads})
        draws, threads = draws and checked["draws"], checked["threads"]
        planned = draws or json.loads(Path(path, "run.json").read_bytes()).get(
            "course", {}
        ).get("draws", 1)
        source = self._source(self._starts(init) or self._starts(None))
        with watcher(progress, planned) as watch, self._watching(watch) as watch:
            contents, failure, _ = _ergode.resume(source, path, draws, threads, watch)
        fit = Fit(contents, self._labels())
        fit._labels.save(path)
        judge(fit, failure)
        return fit
