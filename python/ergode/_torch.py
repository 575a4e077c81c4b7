"""PyTorch functions as functions of NumPy arrays."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from ._arrays import Array

# The nanoseconds of a backward pass through a few operations.
COST = 1e5

# The default type, once for each call that is under way.
_usual: list[Any] = []
_lock = threading.Lock()


@contextmanager
def _in_doubles() -> Iterator[None]:
    """Meanwhile tensors that are made from Python's numbers are doubles. All threads
    share that setting.
    """
    with _lock:
        _usual.append(_usual[0] if _usual else torch.get_default_dtype())
        torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        with _lock:
            usual = _usual.pop()
            if not _usual:
                torch.set_default_dtype(usual)


def densities(
    function: Callable[[Any], Any],
) -> tuple[Callable[[Array], float], Callable[[Array], Any]]:
    """The log density alone, and with its gradient."""

    def checked(point: Any) -> Any:
        with _in_doubles():
            value = function(point)
        # A bare minus infinity is the natural way to reject a point.
        if isinstance(value, float) and value == -torch.inf:
            return torch.tensor(value, dtype=torch.float64)
        if not isinstance(value, torch.Tensor) or value.numel() != 1:
            found = (
                f"shape {tuple(value.shape)}"
                if torch.is_tensor(value)
                else type(value).__name__
            )
            raise TypeError(
                f"the log density must be a tensor of one number, not {found}"
            )
        if value.dtype != torch.float64 and value.isfinite():
            raise TypeError(
                f"the log density must be computed in float64, not {value.dtype}"
            )
        return value

    def value(x: Array) -> float:
        with torch.no_grad():
            return float(checked(torch.from_numpy(x)))

    def value_and_gradient(x: Array) -> tuple[float, Any]:
        with torch.enable_grad():
            point = torch.from_numpy(x).requires_grad_()
            value = checked(point)
        if not value.isfinite():
            return value.item(), None
        # Unlike `backward`, this leaves the gradients of the user's own parameters
        # alone.
        return value.item(), torch.autograd.grad(value, point)[0].numpy()

    return value, value_and_gradient


def reporting(
    function: Callable[[Any], Mapping[str, Any]],
) -> Callable[[Array], dict[str, Any]]:
    def constrain(x: Array) -> dict[str, Any]:
        with torch.no_grad(), _in_doubles():
            values = function(torch.tensor(x))
        return {
            name: torch.as_tensor(value).numpy(force=True)
            for name, value in values.items()
        }

    return constrain
