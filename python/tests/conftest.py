import signal
from pathlib import Path

import ergode
import pytest

# A shell starts its background jobs with Ctrl-C ignored, and the tests that send it
# would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

EXAMPLES = Path(__file__).parents[2] / "examples"

# Its generated quantities draw random numbers, and `mu` has a known posterior.
NORMAL = """
data { int N; vector[N] y; }
parameters { real mu; real<lower=0> other; }
model { mu ~ normal(0, 1); y ~ normal(mu, 1); other ~ gamma(3, 2); }
generated quantities {
  vector[N] log_lik, y_new;
  for (n in 1:N) { log_lik[n] = normal_lpdf(y[n] | mu, 1); y_new[n] = normal_rng(mu, 1); }
}
"""
Y = [0.3, 1.9, 0.8, 1.4, -0.2, 1.1, 2.3]


@pytest.fixture(scope="session")
def model():
    return ergode.Model(code=NORMAL, data={"N": len(Y), "y": Y})


@pytest.fixture(scope="session")
def fit(model):
    return model.sample(seed=1)


def assert_moments(fit, name, mean, sd):
    """Within four Monte Carlo standard errors, which are themselves small."""
    found = fit.summary()[name]
    assert found["mcse_mean"] < 0.1 * sd, found
    assert abs(found["mean"] - mean) < 4 * found["mcse_mean"], found
    assert abs(found["sd"] - sd) < 4 * found["mcse_sd"], found


def assert_same(first, second):
    assert first.columns == second.columns
    assert [rows.tobytes() for rows in first.rows] == [
        rows.tobytes() for rows in second.rows
    ]
