"""The chains of one fit, spread over an executor.

A task takes one chain as far as it can go alone: to its end, or under `auto` to the end
of a round of warm-up. There its state comes back, meets those of its group, and goes
out again, just as on the threads of one machine.
"""

import json
import os
import time
from concurrent.futures import CancelledError, Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _ergode
from ._arrays import Array, doubles
from ._progress import Watch
from ._tasks import Tasks

if TYPE_CHECKING:
    from ._ergode import Contents, Told
    from ._sampling import Sampled


@dataclass
class Job:
    sampled: "Sampled"
    starts: list[Any]
    settings: dict[str, Any]
    keep: list[str] | None
    # Only an executor's threads in the caller's own process can see it change.
    is_over: bool = False

    def leg(
        self, index: int, begin: int | bytes | None
    ) -> tuple[bytes | None, list[Array], list["Told"]]:
        """`begin` is a chain's state, or `None` for its start, or the size of a group
        to run whole.
        """
        count = begin if isinstance(begin, int) else 1
        # A source gives chain i its start number i % count.
        chains = sorted(range(index, index + count), key=lambda chain: chain % count)
        source = self.sampled._source(
            [self.starts[chain % len(self.starts)] for chain in chains]
        )
        with self.sampled._watching(self._go_on) as watch:
            state, contents, told = _ergode.leg(
                source, json.dumps(self.settings), self.keep, index, begin, watch
            )
        return state, contents[1], told

    def _go_on(self, _: object) -> None:
        if self.is_over:
            raise CancelledError


def spread(
    job: Job,
    executor: Executor,
    output: tuple[str | os.PathLike[str], str] | None,
    watch: Watch,
) -> tuple["Contents", str | None, bool]:
    """Returns what `_ergode.sample` does. After Ctrl-C the fit has the chains that had
    finished.
    """
    if job.settings["until_ess"] is not None:
        raise ValueError(
            "`until_ess` can't extend chains on an executor; give `draws`, or leave out `executor`"
        )
    if output is not None:
        _ergode.check_free(output)
    started, chains = time.perf_counter(), job.settings["chains"]
    told: list[list[Told]] = [[] for _ in range(chains)]

    def gathered(rows: list[Array]) -> tuple["Contents", str | None]:
        return _ergode.gather(
            job.sampled._source(job.starts[:1]),
            json.dumps(job.settings),
            job.keep,
            told,
            rows,
        )

    # This also refuses bad options before anything is sent.
    (header, _, _), _ = gathered([])
    rows = [np.empty((0, len(json.loads(header)["columns"])))] * chains
    progress, was_interrupted = [(0, 0)] * chains, False
    waiting: dict[int, bytes] = {}

    def group_of(index: int) -> range:
        first = index - index % _ergode.POOL
        return range(first, min(first + _ergode.POOL, chains))

    try:
        with Tasks(executor, job, Job.leg) as tasks:
            goes_whole = job.settings["method"] == "auto" and job.sampled._learns()
            for index in range(0, chains, _ergode.POOL if goes_whole else 1):
                tasks.submit(index, len(group_of(index)) if goes_whole else None)
            for first, (state, tables, reports) in tasks.results(
                lambda: watch(progress)
            ):
                for index, (table, report) in enumerate(
                    zip(tables, reports, strict=True), first
                ):
                    rows[index] = doubles(table)
                    told[index].append(report)
                    progress[index] = json.loads(report[0]).get("warmup", 0), len(table)
                if state is not None:
                    waiting[first] = state
                if all(index in waiting for index in group_of(first)):
                    states = _ergode.meet(
                        [waiting.pop(index) for index in group_of(first)]
                    )
                    for index, met in zip(group_of(first), states, strict=True):
                        tasks.submit(index, met)
    except KeyboardInterrupt:
        was_interrupted = True
    finally:
        job.is_over = True
    (header, rows, text), failure = gathered(rows)
    seconds = time.perf_counter() - started
    record = json.loads(text) | {
        "seconds": {"compile": 0.0, "sample": seconds, "total": seconds}
    }
    return (header, rows, json.dumps(record)), failure, was_interrupted
