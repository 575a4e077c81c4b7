"""The checks of a fit. Their numbers are tested with the command line."""

import pickle

import ergode
import numpy as np
import pytest

CODE = """
data { int N; vector[N] x; vector[N] y; real<lower=0> noise; }
parameters { real b; }
model { b ~ normal(0, 2); y ~ normal(b * x, noise); }
"""
X = np.linspace(-1, 1, 12)
Y = 1.5 * X + np.sin(np.arange(12))


def model_with(noise):
    return ergode.Model(code=CODE, data={"x": X, "y": Y, "noise": noise})


@pytest.fixture(scope="module")
def fit():
    return model_with(1.0).sample(seed=1)


def log_evidence(x, y, noise):
    covariance = 4 * np.outer(x, x) + noise**2 * np.eye(len(x))
    _, log_determinant = np.linalg.slogdet(2 * np.pi * covariance)
    return -0.5 * (log_determinant + y @ np.linalg.solve(covariance, y))


def test_loo_and_evidence_agree_with_closed_forms(fit):
    whole = log_evidence(X, Y, 1)
    evidence = fit.evidence()
    assert abs(evidence.log_evidence - whole) < 4 * evidence.se < 0.02
    exact = [
        whole - log_evidence(np.delete(X, n), np.delete(Y, n), 1) for n in range(12)
    ]
    loo = fit.loo()
    assert np.abs(loo.pointwise - exact).max() < 4 * loo.mcse < 0.2
    assert loo.ok and "is one observation" in repr(loo)


def test_fits_are_compared(fit):
    wide = model_with(4.0).sample(seed=1)
    comparison = ergode.compare({"narrow": fit, "wide": wide})
    assert comparison["narrow"]["elpd_diff"] == 0 > comparison["wide"]["elpd_diff"]
    assert list(comparison.to_pandas().index) == ["narrow", "wide"]
    factors = ergode.compare({"narrow": fit.evidence(), "wide": wide.evidence()})
    assert factors["narrow"]["probability"] > 0.99
    with pytest.raises(ValueError, match="can't be compared"):
        ergode.compare({"narrow": fit, "wide": wide.evidence()})


def test_predictions(fit):
    replicated = fit.predict(draws=400)
    assert replicated["y_rep"].shape == (4, 100, 12)
    assert replicated.statistics["mean(y)"]["observed"] == pytest.approx(Y.mean())
    new = fit.predict(data={"x": [1000.0], "noise": 1e-9})
    np.testing.assert_allclose(new["y_rep"][..., 0], 1000 * fit["b"], atol=1e-6)


def test_prior_sensitivity_and_calibration(fit):
    model = model_with(1.0)
    prior = model.sample(prior=True, seed=1)
    assert abs(prior["b"].std() - 2) < 4 * 2 / np.sqrt(2 * 4000)
    assert prior.predict()["y_rep"].shape == (4, 1000, 12)
    assert fit.sensitivity()["b"]["likelihood"] > fit.sensitivity()["b"]["prior"]
    calibration = model.calibrate(40, seed=1)
    assert calibration.ok and len(calibration["b"]["ranks"]) == 40


def test_a_fit_finds_its_model_or_is_given_it(fit, tmp_path):
    elpd = fit.loo().elpd_loo
    fit.save(tmp_path / "whole", with_data=True)
    assert ergode.load(tmp_path / "whole").loo().elpd_loo == elpd
    fit.save(tmp_path / "bare")
    with pytest.raises(ergode.DataError, match="where its data is"):
        ergode.load(tmp_path / "bare").loo()
    copy = pickle.loads(pickle.dumps(fit))
    with pytest.raises(ValueError, match="give `model`"):
        copy.evidence()
    assert copy.loo(model=model_with(1.0)).elpd_loo == elpd
