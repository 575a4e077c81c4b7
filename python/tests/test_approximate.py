"""Modes, approximations and generated quantities."""

import os
import pickle
import signal
import time
from pathlib import Path
from typing import Any

import ergode
import numpy as np
import pytest

COVARIANCE = np.array([[4.0, 1.9], [1.9, 1.0]])
MEAN = np.array([1.0, -2.0])


def correlated(x: Any) -> tuple[float, Any]:
    gradient = np.linalg.solve(COVARIANCE, MEAN - x)
    return 0.5 * gradient @ (x - MEAN), gradient


TARGET = ergode.Target(value_and_gradient=correlated, dim=2)
GAMMA = ergode.Model(code="parameters { real<lower=0> x; } model { x ~ gamma(30, 2); }")


def test_the_jacobian_moves_a_mode() -> None:
    plain, adjusted = (
        GAMMA.optimize(seed=1, save_iterations=True),
        GAMMA.optimize(seed=1, jacobian=True),
    )
    assert (plain["x"], adjusted["x"]) == pytest.approx((14.5, 15), rel=1e-5)
    assert (
        plain.converged and adjusted.iterations is None and plain.iterations is not None
    )
    assert (np.diff(plain.iterations["lp__"][0]) > 0).all()
    for mode in adjusted, {"x": 15}, np.log([15]):
        logs = np.log(GAMMA.laplace(mode=mode, seed=1)["x"])
        assert abs(logs.mean() - np.log(15)) < 4 / np.sqrt(30 * 1000)


@pytest.mark.parametrize("method", ["laplace", "pathfinder", "variational"])
def test_a_normal_target_is_recovered(method: str, tmp_path: Path) -> None:
    options = {"family": "full-rank"} if method == "variational" else {}
    fit = getattr(TARGET, method)(seed=1, output=tmp_path / "fit", **options)
    white = np.linalg.solve(np.linalg.cholesky(COVARIANCE), (fit["x"][0] - MEAN).T)
    assert np.abs(white.mean(axis=1)).max() < 4 / np.sqrt(1000)
    assert np.abs(np.cov(white) - np.eye(2)).max() < 4 * np.sqrt(2 / 1000)
    assert (
        fit.summary().ok
        and ergode.load(tmp_path / "fit").summary().table() == fit.summary().table()
    )
    assert pickle.loads(pickle.dumps(fit)).pareto_k == fit.pareto_k
    assert (
        len(fit.last_draws()) == 8
        and TARGET.sample(init=fit, seed=1, draws=10, progress=False).complete
    )


def test_a_folder_is_checked_first_and_can_start_a_fit(tmp_path: Path) -> None:
    fit = TARGET.laplace(seed=1, output=tmp_path, format="parquet")
    assert (tmp_path / "chain_1.parquet").exists()
    direct, saved = (
        TARGET.sample(init=init, seed=1, draws=10)["x"] for init in (fit, tmp_path)
    )
    assert (direct == saved).all()
    with pytest.raises(OSError, match="holds a fit"):
        ergode.Target(value_and_gradient=lambda x: 1 // 0, dim=1).pathfinder(
            output=tmp_path
        )


def test_what_is_not_to_be_trusted_is_warned_of() -> None:
    with pytest.warns(ergode.SamplingWarning, match="approximation"):
        fit = TARGET.variational(seed=1)
    assert not fit.summary().ok and fit.effective_draws < 500
    with pytest.warns(ergode.SamplingWarning, match="did not converge"):
        assert not TARGET.optimize(seed=1, iterations=1).converged


def test_quantities_are_generated_with_new_data() -> None:
    code = "data { real k; } parameters { real<lower=0> x; } generated quantities { real y = k * x; }"
    fit, model = (
        GAMMA.sample(seed=1, draws=50, progress=False),
        ergode.Model(code=code, data={"k": 3}),
    )
    generated = model.generate(fit, keep=["y"])
    assert list(generated) == ["y"] and (generated["y"] == 3 * fit["x"]).all()
    with pytest.raises(ergode.DataError, match="no column `x`"):
        model.generate(generated)


def test_bad_options_and_targets_are_refused() -> None:
    with pytest.raises(TypeError, match="`chains` is not an option of pathfinder"):
        GAMMA.pathfinder(chains=2)  # type: ignore[call-arg]
    with pytest.raises(ValueError, match="number of replicas has no effect"):
        GAMMA.sample(replicas=5)
    with pytest.raises(ValueError, match="history"):
        GAMMA.optimize(history=0)
    with pytest.raises(ValueError, match="needs a gradient"):
        ergode.Target(lambda x: -x @ x, dim=1).laplace()


def test_exceptions_and_ctrl_c_end_a_run() -> None:
    with pytest.raises(ZeroDivisionError):
        ergode.Target(value_and_gradient=lambda x: 1 // 0, dim=1).pathfinder()
    calls = []

    def slow(x: Any) -> tuple[float, Any]:
        calls.append(x)
        if len(calls) == 1:
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.001)
        return correlated(x)

    with pytest.raises(KeyboardInterrupt):
        ergode.Target(value_and_gradient=slow, dim=2).pathfinder()
    assert len(calls) < 4000
