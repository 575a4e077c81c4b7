"""Tasks on any executor that share one large object, such as a model with its data.

An executor has no way to broadcast. So a task goes out with only the object's token,
and one that lands on a worker without the object comes straight back and goes out again
with it. Each worker thus gets it about once, and one that joins late or replaces a dead
one needs nothing special. Where tasks run, and retrying them, is up to the executor.
"""

import itertools
import os
import pickle
import queue
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from ._cached import cached

Shared = TypeVar("Shared")
Result = TypeVar("Result")

# A worker keeps the objects of this many calls, as it is never told that one is over.
REMEMBERED = 2
WATCH_SECONDS = 0.05

_own: dict[str, Any] = {}
_received: dict[str, Any] = {}
_unpickling = threading.Lock()
_interpreter = uuid.uuid4().hex


@dataclass
class _Missing:
    worker: tuple[str, int]


class _Present:
    """What an empty task returns from a worker that has the object."""

    def __init__(self, _shared: object) -> None: ...


def _run(
    token: str,
    pickled: bytes | None,
    _number: int,
    work: Callable[..., Any],
    *arguments: Any,
) -> Any:
    """The number makes each submission unlike the others, as Dask runs equal ones only
    once.
    """
    if (shared := _own.get(token)) is None:
        with _unpickling:
            if pickled is not None and token not in _received:
                _received[token] = pickle.loads(pickled)
                for old in list(_received)[:-REMEMBERED]:
                    del _received[old]
            shared = _received.get(token)
    return (
        _Missing((_interpreter, os.getpid()))
        if shared is None
        else work(shared, *arguments)
    )


class Tasks(Generic[Shared, Result]):
    """Calls of `work(shared, index, argument)`. Leaving the context cancels those that
    have not begun.
    """

    def __init__(
        self,
        executor: Executor,
        shared: Shared,
        work: Callable[[Shared, int, Any], Result],
    ) -> None:
        self._executor, self._shared, self._work = executor, shared, work
        self._token, self._numbers = uuid.uuid4().hex, itertools.count()
        self._pending: dict[Future[Any], tuple[int, int, Any]] = {}
        self._done = queue.SimpleQueue[Future[Any]]()
        # By worker, the number of the last task that carried the object because that
        # worker lacked it.
        self._carried: dict[tuple[str, int], int] = {}

    def __enter__(self) -> Self:
        _own[self._token] = self._shared
        return self

    def __exit__(self, *_: object) -> None:
        del _own[self._token]
        for future in self._pending:
            future.cancel()

    def submit(self, index: int, argument: Any, pickled: bytes | None = None) -> int:
        return self._send(index, argument, pickled, self._work, index, argument)

    def submit_large(self, index: int, argument: Any) -> None:
        """Sends an empty task ahead, lest the argument go in vain to a worker without
        the object.
        """
        self._send(index, argument, None, _Present)

    def _send(
        self, index: int, argument: Any, pickled: bytes | None, *call: Any
    ) -> int:
        number = next(self._numbers)
        future = self._executor.submit(_run, self._token, pickled, number, *call)
        self._pending[future] = number, index, argument
        future.add_done_callback(self._done.put)
        return number

    def results(self, watch: Callable[[], object]) -> Iterator[tuple[int, Result]]:
        """Each task's index and result, as it ends. More may be submitted meanwhile."""
        watched = time.monotonic()
        while self._pending:
            if time.monotonic() - watched >= WATCH_SECONDS:
                watch()
                watched = time.monotonic()
            try:
                future = self._done.get(timeout=WATCH_SECONDS)
            except queue.Empty:
                continue
            (number, index, argument), result = (
                self._pending.pop(future),
                future.result(),
            )
            if not isinstance(result, _Missing | _Present):
                yield index, result
            elif isinstance(result, _Present) or number < self._carried.get(
                result.worker, -1
            ):
                # The object is there, or on its way.
                self.submit(index, argument)
            else:
                self._carried[result.worker] = self.submit(
                    index, argument, self._pickled
                )

    @cached
    def _pickled(self) -> bytes:
        try:
            # It can also send lambdas, and the functions of a notebook.
            from cloudpickle import dumps
        except ImportError:
            return pickle.dumps(self._shared)
        return bytes(dumps(self._shared))
