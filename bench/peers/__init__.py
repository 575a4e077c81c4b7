"""The peers' side. Each module here is a set of jobs, run in a process of its own by
`ask`.
"""

import importlib
import json
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

from bench import child
from bench.programs import Program

# Importing these takes longer than most of their jobs, so they are forked from a
# process that has done it.
PRELOADED = ("density", "sampling")
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload([f"{__name__}.{module}" for module in PRELOADED])


def ask(job: str, program: Program, timeout: float, /, **arguments: object) -> Any:
    """The result of `job`, which names a function as "module.function", on a program
    and the arguments.
    """
    # The answer comes back in the file, as programs and peers print what they like.
    with tempfile.NamedTemporaryFile("w+", suffix=".json") as file:
        json.dump(arguments, file)
        file.flush()
        try:
            if job.startswith(PRELOADED):
                fork([job, str(program.source), file.name], timeout)
            else:
                child.run(
                    [sys.executable, "-m", __name__, job, program.source, file.name],
                    timeout,
                )
        except child.Failure as failure:
            raise child.Skip(failure) from None
        file.seek(0)
        return json.load(file)


def answer(job: str, source: str, letter: str) -> None:
    """The child's end of `ask`."""
    module, function = job.split(".")
    work = getattr(importlib.import_module(f"{__name__}.{module}"), function)
    try:
        result = work(Program(Path(source)), **json.loads(Path(letter).read_text()))
    except RuntimeError as error:
        sys.exit(f"error: {error}")
    Path(letter).write_text(json.dumps(result))


def answer_quietly(words: list[str], log: str) -> None:
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    answer(*words)


def fork(words: list[str], timeout: float) -> None:
    child.unpin_blas()
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        process = FORKS.Process(target=answer_quietly, args=(words, log.name))
        process.start()
        process.join(timeout)
        status = -signal.SIGALRM if process.exitcode is None else process.exitcode
        process.kill()
        child.require_success(status, log.read())
