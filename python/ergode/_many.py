"""One program fitted to many data sets."""

import itertools
import json
import os
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError, Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Unpack

from . import _ergode
from ._data import Data, Part, parts
from ._errors import warn, warn_of_program
from ._fit import Fit
from ._options import Options, kept, settings
from ._program import Folders, program_of
from ._tasks import Tasks
from ._verdict import judge


@dataclass
class Study:
    code: str
    common: list[Part]
    start: list[Part] | None
    settings: dict[str, Any]
    keep: list[str] | None
    is_over: bool = False

    def fit(self, index: int, own: list[Part]) -> tuple[Fit, str | None, bool]:
        seed = (self.settings["seed"] + index) % 2**64
        try:
            model = _ergode.Model((self.code, False, []), self.common + own, seed)
            source, every = (
                _ergode.Source.of_model(model, [self.start], None),
                self.settings | {"seed": seed},
            )
            contents, failure, was_interrupted = _ergode.sample(
                source, json.dumps(every), self.keep, None, self._go_on
            )
        except Exception as error:
            error.add_note(f"This was in datasets[{index}].")
            raise
        return Fit(contents), failure, was_interrupted

    def _go_on(self, _: object) -> None:
        if self.is_over:
            raise CancelledError


def sample_many(
    path: str | os.PathLike[str] | None = None,
    datasets: Iterable[Data] = (),
    *,
    code: str | None = None,
    include_paths: Folders = (),
    data: Data | None = None,
    init: Data | None = None,
    keep: Iterable[str] | None = None,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> list[Fit]:
    """Fits a Stan program to each of many data sets, as cross-validation and
    calibration do.

    Data set `i` has the seed `seed + i`, both for sampling and for `transformed data`.
    Ctrl-C returns, with a warning, the fits up to the first that had not finished.

    Args:
        path: The program's file, unless `code` gives its text.
        include_paths: As for `Model`.
        datasets: What differs from fit to fit. Its variables replace those of `data`.
        data: What the fits have in common. It is sent to each worker about once.
        init: Starting values for every chain.
        keep: The variables to keep. By default, all.
        executor: Takes each fit as one task, which uses one thread unless `threads`
            says otherwise.
        **options: As for `Model.sample`.
    """
    if isinstance(datasets, str) or hasattr(datasets, "items"):
        raise TypeError(
            "`datasets` must be a list of data sets; what they have in common goes in `data`"
        )
    text, warnings = _ergode.Model.read(program_of(path, code, include_paths))
    warn_of_program(warnings)
    study = Study(
        code=text,
        common=parts(data),
        start=None if init is None else parts(init),
        settings=settings(options, threads=None if executor is None else 1),
        keep=kept(keep),
    )

    def results() -> Generator[tuple[int, tuple[Fit, str | None, bool]], None, None]:
        if executor is None:
            yield from (
                (index, study.fit(index, parts(own)))
                for index, own in enumerate(datasets)
            )
            return
        with Tasks(executor, study, Study.fit) as tasks:
            for index, own in enumerate(datasets):
                tasks.submit_large(index, parts(own))
            yield from tasks.results(lambda: None)

    fits: dict[int, Fit] = {}
    try:
        with closing(results()) as each:
            for index, (fit, failure, was_interrupted) in each:
                if was_interrupted:
                    raise KeyboardInterrupt
                fits[index] = fit
                judge(fit, failure, f"datasets[{index}]: ")
    except KeyboardInterrupt:
        if 0 not in fits:
            raise
        warn("Interrupted. Only the first data sets have fits.")
    finally:
        study.is_over = True
    return [
        fits[index]
        for index in itertools.takewhile(fits.__contains__, itertools.count())
    ]
