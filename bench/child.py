"""Running either side in a process of its own, where it may hang or crash."""

import os
import signal
import subprocess
from collections.abc import Sequence

from bench.programs import ROOT


class Failure(Exception):
    """A program could not be measured."""


class Skip(Failure):
    """The fault is the peer's."""


def unpin_blas() -> None:
    """These variables can pin a peer's linear algebra to a slower kernel than the
    processor has.
    """
    for name in [name for name in os.environ if name.startswith("OPENBLAS_")]:
        del os.environ[name]


def run(
    command: Sequence[object], limit: float, **variables: str
) -> subprocess.CompletedProcess[str]:
    """Runs a command to a successful end, with extra environment variables."""
    unpin_blas()
    try:
        done = subprocess.run(
            [str(word) for word in command],
            env={**os.environ, "PYTHONPATH": str(ROOT), **variables},
            timeout=limit,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failure("out of time") from None
    except OSError as error:
        raise Failure(error) from None
    require_success(done.returncode, done.stderr)
    return done


def require_success(status: int, messages: str) -> None:
    if status == -signal.SIGALRM:
        raise Failure("out of time")
    if status != 0:
        raise Failure(reason(messages) or f"exit status {status}")


def reason(messages: str) -> str:
    """The line that says what went wrong: the first marked as an error, or else the
    last.
    """
    lines = [line.strip() for line in messages.strip().splitlines()] or [""]
    return next(
        (line for line in lines if line.startswith("error:")), lines[-1]
    ).removeprefix("error: ")[:200]
