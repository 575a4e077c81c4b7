"""The verdict reaches the caller unasked, however a fit was made."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import ergode
import numpy as np
import pytest
from conftest import assert_same
from ergode import kernels

# Only the sum is identified.
RIDGE = "parameters { real a, b; } model { 1 ~ normal(a + b, 1); }"
SHORT = dict(seed=1, draws=50, max_depth=5)


def resumed(folder):
    model = ergode.Model(code=RIDGE)
    with warnings.catch_warnings(action="ignore"):
        model.sample(output=folder, **SHORT)
    return model.resume(folder, draws=60)


def on_executor(_):
    with ThreadPoolExecutor(2) as executor:
        return ergode.Model(code=RIDGE).sample(executor=executor, **SHORT)


def stuck_system(_):
    def creep(x, context):
        x += 1e-6 * context.rng.normal()

    system = ergode.System(
        lambda rng: rng.normal(size=1), lambda x: -x @ x, kernels.metropolis(creep)
    )
    return system.sample(seed=1, draws=50)


def from_jax(_):
    pytest.importorskip("jax")
    return ergode.from_jax(lambda x: -(x.sum() ** 2), 2).sample(**SHORT)


ROUTES = {
    "sample": lambda _: ergode.Model(code=RIDGE).sample(**SHORT),
    "resume": resumed,
    "executor": on_executor,
    "many": lambda _: ergode.sample_many(code=RIDGE, datasets=[{}], **SHORT)[0],
    "target": lambda _: ergode.Target(
        lambda x: -(x.sum() ** 2), 2, lambda x: np.full(2, -2 * x.sum())
    ).sample(**SHORT),
    "system": stuck_system,
    "jax": from_jax,
    "laplace": lambda _: ergode.Model(
        code="parameters { real x; } model { x ~ cauchy(0, 1); }"
    ).laplace(seed=1),
}


@pytest.mark.parametrize("route", ROUTES)
def test_problems_are_one_warning_at_the_callers_line(route, tmp_path):
    with pytest.warns(ergode.VerdictWarning) as caught:
        fit = ROUTES[route](tmp_path)
    (warning,) = (
        each for each in caught if issubclass(each.category, ergode.SamplingWarning)
    )
    assert warning.filename == __file__ and not fit.summary().ok
    assert all(
        problem["message"] in str(warning.message) for problem in fit.summary().problems
    )
    assert "--" not in str(warning.message)


def test_a_sound_fit_gives_none(model):
    with warnings.catch_warnings(action="error"):
        assert model.sample(seed=1).summary().ok


def test_what_only_the_sampler_sees_comes_back_from_an_executor_and_from_bare_files(
    model, tmp_path
):
    options = dict(seed=1, method="tempering", replicas=40, draws=20, chains=2)
    with (
        ThreadPoolExecutor(2) as executor,
        pytest.warns(ergode.VerdictWarning, match="round trips"),
    ):
        model.sample(executor=executor, output=tmp_path / "fit", **options)
    ergode.load(*(tmp_path / "fit").glob("*.csv")).save(tmp_path / "copy")
    kinds = [
        problem["kind"] for problem in ergode.load(tmp_path / "copy").summary().problems
    ]
    assert kinds.count("round_trips") == 1


def test_an_executor_judges_the_parameters_that_are_not_kept(tmp_path):
    model = ergode.Model(
        code=RIDGE
        + "generated quantities { real sum = a + b, noise = normal_rng(0, 1); }"
    )
    options = dict(seed=1, max_depth=5, keep=["noise"])
    with ThreadPoolExecutor(2) as executor, pytest.warns(ergode.VerdictWarning):
        local, spread = (
            model.sample(**options),
            model.sample(executor=executor, output=tmp_path, **options),
        )
    assert_same(local, spread)
    for fit in spread, ergode.load(tmp_path):
        assert fit.summary().notes == local.summary().notes
        assert fit.summary().problems == local.summary().problems
        assert any("a" in problem["variables"] for problem in fit.summary().problems)
