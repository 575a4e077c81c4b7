"""Ctrl-C ends a Stan program that never would."""

import _thread
import threading
from collections.abc import Callable

import ergode
import pytest

SPINS = "while (1) { }"
# A trace stops at `print`, so only the interpreter comes to the loop.
FAR_OUT = f"""
    parameters {{ real x; }}
    model {{ x ~ std_normal(); if (x > 2) {{ print("far"); {SPINS} }} }}
"""


def assert_interrupted(work: Callable[[], object]) -> None:
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        work()


@pytest.mark.parametrize("block", ["transformed data", "model"])
def test_while_compiling(block):
    assert_interrupted(lambda: ergode.Model(code=f"{block} {{ {SPINS} }}"))


def test_while_compiling_generated_quantities():
    model = ergode.Model(
        code=f"parameters {{ real x; }} generated quantities {{ {SPINS} }}"
    )
    assert_interrupted(model.describe)
    assert_interrupted(lambda: model.sample(seed=1, warmup=0))


def test_while_evaluating_and_the_model_survives():
    model = ergode.Model(code=FAR_OUT)
    assert_interrupted(lambda: model.log_density_gradient([3.0]))
    assert_interrupted(lambda: model.sample(seed=1, init={"x": 3}))
    assert_interrupted(lambda: model.optimize(seed=1, init={"x": 3}))
    assert model.log_density_gradient([1.0])[0] == -0.5
