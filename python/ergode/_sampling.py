"""What models, targets and systems have in common: `sample`."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from . import _ergode
from ._arrays import Array
from ._chains import Job, spread
from ._fit import Fit, loaded
from ._labels import Labels
from ._options import Format, Options, kept, settings
from ._progress import Watch, watcher
from ._verdict import judge

if TYPE_CHECKING:
    from ._ergode import Contents


@dataclass
class Starts:
    """Where chains set out from, in a form that pickles."""

    # Chains take them in turn.
    each: list[Any]
    # Those of the unconstrained coordinates, if an earlier fit showed them.
    variances: list[float] | None = None


class Sampled(ABC):
    """Something that has chains."""

    # The default of `threads`. Python functions hold the GIL, so more threads would
    # only contend for it.
    _threads: int | None = None

    @abstractmethod
    def _given_starts(self, init: Any) -> list[Any]:
        """One start for all chains, or one for each."""

    @abstractmethod
    def _start_at(self, fit: Fit, row: Array) -> Any:
        """The start that a row of a fit gives."""

    @abstractmethod
    def _point_at(self, start: Any) -> Array | None:
        """The unconstrained point of a start, if it leaves nothing to chance."""

    @abstractmethod
    def _source(self, starts: Starts) -> _ergode.Source: ...

    def _starts(self, init: Any, count: int) -> Starts:
        """From an earlier fit, there is a start for each of `count` chains."""
        earlier = loaded(init)
        if not isinstance(earlier, Fit):
            return Starts(self._given_starts(init))

        def point(row: Array) -> list[float] | None:
            try:
                found = self._point_at(self._start_at(earlier, row))
            except ValueError:
                # It lacks a parameter, or one has rounded onto its bound.
                return None
            return None if found is None else found.tolist()

        width = len(earlier.columns)
        rows, variances = _ergode.from_fit(earlier.rows, width, count, point)
        return Starts([self._start_at(earlier, row) for row in rows], variances)

    def _labels(self) -> Labels:
        return Labels()

    def _fit(self, contents: "Contents") -> Fit:
        return Fit(contents, self._labels())

    def _prior(self, settings: str, keep: list[str] | None, output: Any) -> Fit:
        raise TypeError("only a Stan program's prior can be told from its likelihood")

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
        prior: bool = False,
        **options: Unpack[Options],
    ) -> Fit:
        """Draws from the distribution. The defaults need no tuning.

        If the verdict on the draws finds problems, it gives a `VerdictWarning`.

        Ctrl-C stops the run, and returns the draws so far with a warning. If there are
        none yet, it raises `KeyboardInterrupt`.

        Args:
            init: Starting values for all chains, a list with those of each chain, or an
                earlier `Fit` or its folder, whose draws give the starts and the first
                metric. By default they start dispersed.
            keep: The variables to keep. By default, all.
            output: A folder to write the draws to as they are made, or with an executor
                at the end. It must not hold a fit.
            format: How that folder stores them: "csv", or "parquet", which is quicker
                for wide fits.
            progress: Whether to show progress in a terminal or notebook. A function is
                instead given the warm-up iterations and draws of each chain, every 50
                ms.
            executor: Runs the chains elsewhere, with the same draws.
            prior: Draws from the prior of a Stan program, with every observation left
                out. It takes no `init` and no `executor`.
            **options: `chains` (4), `draws` (1000), `seed` (random), `method` ("auto"),
                `warmup` (until tuned), `until_ess`, `threads` and the rest of
                `Options`, as on the command line.
        """
        every = settings(options, self._threads)
        chains = every["chains"]
        names = kept(keep)
        folder = None if output is None else (output, format)
        if prior:
            if init is not None or executor is not None:
                raise TypeError("`prior` takes no `init` and no `executor`")
            return self._prior(json.dumps(every), names, folder)
        starts = self._starts(init, chains)
        if len(starts.each) not in (1, chains):
            raise ValueError(
                f"`init` has {len(starts.each)} starts, but there are {chains} chains"
            )
        with watcher(progress, every["draws"]) as watch:
            if executor is None:
                with self._watching(watch) as watch:
                    result = _ergode.sample(
                        self._source(starts), json.dumps(every), names, folder, watch
                    )
            else:
                if folder is not None:
                    _ergode.check_free(folder)
                job = Job(self, starts, json.dumps(every), names)
                result = spread(job, executor, watch)
        contents, failure, was_interrupted = result
        fit = self._fit(contents)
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
        draws = draws and checked["draws"]
        threads = checked["threads"]
        record = json.loads(Path(path, "run.json").read_bytes())
        planned = draws or record.get("course", {}).get("draws", 1)
        chains = record.get("settings", {}).get("chains", 1)
        source = self._source(self._starts(init, chains))
        with watcher(progress, planned) as watch, self._watching(watch) as watch:
            contents, failure, _ = _ergode.resume(source, path, draws, threads, watch)
        fit = self._fit(contents)
        fit._labels.save(path)
        judge(fit, failure)
        return fit
