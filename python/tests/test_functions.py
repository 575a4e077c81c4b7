"""Targets from JAX and PyTorch functions."""

import _thread
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import ergode
import numpy as np
import pytest
from conftest import assert_moments, assert_same

# Single precision can't tell these means from 1e8.
FAR = 1e8 + 0.25


@pytest.fixture(params=["jax", "torch"])
def library(request):
    """The bridge, and the library's array functions."""
    arrays = pytest.importorskip("jax.numpy" if request.param == "jax" else "torch")
    return getattr(ergode, f"from_{request.param}"), arrays


@pytest.fixture(scope="module")
def jax():
    return pytest.importorskip("jax")


@pytest.fixture(scope="module")
def skewed(jax):
    exp = jax.numpy.exp
    return ergode.from_jax(
        lambda x: (3 * x - exp(x)).sum(),
        3,
        constrain=lambda x: dict(g=exp(x), big=x > 1),
    )


def test_named_variables_are_sampled_in_doubles(library):
    bridge, arrays = library
    target = bridge(
        lambda p: (
            -0.5 * ((p["w"] - FAR) ** 2).sum()
            + 3 * p["log_s"]
            - 2 * arrays.exp(p["log_s"])
        ),
        variables={"w": (2, 3), "log_s": ()},
        constrain=lambda p: {"s": arrays.exp(p["log_s"]), "gap": p["w"][0] - FAR},
        derived=["gap"],
        start=[1e8] * 6 + [0],
    )
    fit = target.sample(seed=1, draws=500)
    assert list(fit) == ["s", "gap"] and fit["gap"].shape == (4, 500, 3)
    assert_moments(fit, "s", 1.5, 3**0.5 / 2)
    assert_moments(fit, "gap[2]", 0, 1)


def test_a_method_without_gradients_serves_too(library):
    fit = library[0](lambda x: -0.5 * x @ x, 1).sample(
        seed=1, method="pcn", chains=2, draws=500
    )
    assert_moments(fit, "x[1]", 0, 1)
    assert fit.record["gradient_evaluations"] == 0


def test_mistakes_are_named(library):
    bridge, arrays = library
    single = (
        (lambda x: x.float())
        if arrays.__name__ == "torch"
        else (lambda x: x.astype("float32"))
    )
    with pytest.raises(TypeError, match="float64, not .*float32"):
        bridge(lambda x: -single(x @ x), 2).sample()
    with pytest.raises(TypeError, match="shape"):
        bridge(lambda x: x, 2).sample()
    with pytest.raises(TypeError, match="either `dim` or `variables`"):
        bridge(lambda x: x)
    with pytest.raises(
        ergode.SamplingError, match="(?s)can't start.*the log density at"
    ):
        bridge(lambda x: arrays.log(-1 - x @ x), 2).sample()


def test_jax_keeps_its_own_precision(jax, skewed):
    fit = skewed.sample(seed=1)
    assert_moments(fit, "g[2]", 3, 3**0.5)
    assert fit["big"].dtype == np.int64 and (fit["big"] == (fit["g"] > np.e)).all()
    assert jax.numpy.ones(1).dtype == np.float32


@pytest.mark.parametrize(
    "options", [{}, dict(method="hmc", thin=3), dict(until_ess=400)]
)
def test_the_loop_makes_the_draws_of_single_calls(skewed, options, monkeypatch):
    options = dict(seed=2, draws=130, chains=2) | options
    assert skewed._loops() is not None
    looped = skewed.sample(**options)
    monkeypatch.setattr(skewed, "_loops", lambda: None)
    called = skewed.sample(**options)
    np.testing.assert_allclose(looped.rows, called.rows, rtol=1e-6, atol=1e-9)
    assert looped.record["notes"] == called.record["notes"]


def test_the_loop_gives_the_same_draws_anywhere(skewed):
    cloudpickle = pytest.importorskip("cloudpickle")
    fit = skewed.sample(seed=1, draws=50, threads=1)
    assert_same(fit, skewed.sample(seed=1, draws=50, threads=4))
    with ThreadPoolExecutor(2) as executor:
        copy = cloudpickle.loads(cloudpickle.dumps(skewed))
        assert_same(fit, copy.sample(seed=1, draws=50, executor=executor))


def test_ctrl_c_stops_the_loop(skewed):
    def interrupt(chains):
        if chains[0][1] and not sent:
            sent.append(_thread.interrupt_main())

    sent = []
    with pytest.warns(ergode.SamplingWarning, match="Interrupted"):
        fit = skewed.sample(seed=1, chains=1, draws=10**7, progress=interrupt)
    assert not fit.complete and (fit["g"] > 0).all()


def test_no_library_is_imported_until_it_is_asked_for():
    code = """
import sys, ergode
assert not {"jax", "torch", "pymc", "numpyro", "numba"} & set(sys.modules)
sys.modules["torch"] = None
ergode.from_torch(sum, 1)
"""
    errors = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=False
    ).stderr
    assert errors.endswith("pip install 'ergode[torch]'\n")


def test_an_index_that_jax_would_clamp_is_told(jax):
    with pytest.warns(
        ergode.SamplingWarning, match="index 3 is out of bounds"
    ) as caught:
        ergode.from_jax(lambda x: -(x[np.array([1, 2, 3])] ** 2).sum(), 3)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error", category=ergode.SamplingWarning):
        ergode.from_jax(lambda x: -(x[np.array([-3, 1, 2])] ** 2).sum(), 3)


def test_a_torch_function_makes_its_own_tensors_in_doubles():
    torch = pytest.importorskip("torch")
    target = ergode.from_torch(
        lambda x: -0.5 * ((torch.tensor([1e8 + 3]) - 1e8 - x) ** 2).sum(), 1
    )
    assert_moments(target.sample(seed=1, draws=500, threads=2), "x[1]", 3, 1)
    assert torch.get_default_dtype() == torch.float32
