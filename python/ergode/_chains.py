"""The chains of one fit, spread over an executor.

The Rust library decides what the tasks are. This only carries them there and back.
"""

import itertools
from concurrent.futures import CancelledError, Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from . import _ergode
from ._progress import Watch
from ._tasks import Tasks

if TYPE_CHECKING:
    from ._ergode import Contents
    from ._sampling import Sampled, Starts


@dataclass
class Job:
    sampled: "Sampled"
    starts: "Starts"
    settings: str
    keep: list[str] | None
    # Only an executor's threads in the caller's own process can see it change.
    is_over: bool = False

    def work(self, _number: int, task: bytes) -> bytes:
        source = self.sampled._source(self.starts)
        with self.sampled._watching(self._go_on) as watch:
            return _ergode.work(source, self.settings, self.keep, task, watch)

    def _go_on(self, _: object) -> None:
        if self.is_over:
            raise CancelledError


def spread(
    job: Job, executor: Executor, watch: Watch
) -> tuple["Contents", str | None, bool]:
    """Returns what `_ergode.sample` does. After Ctrl-C the fit has the chains that had
    finished.
    """
    source = job.sampled._source(job.starts)
    coordinator = _ergode.Coordinator(source, job.settings, job.keep)
    numbers = itertools.count()
    was_interrupted = False
    try:
        with Tasks(executor, job, Job.work) as tasks:
            for task in coordinator.first_tasks():
                tasks.submit(next(numbers), task)
            for _, result in tasks.results(lambda: watch(coordinator.progress())):
                for task in coordinator.receive(result):
                    tasks.submit(next(numbers), task)
    except KeyboardInterrupt:
        was_interrupted = True
    finally:
        job.is_over = True
    return *coordinator.finish(), was_interrupted
