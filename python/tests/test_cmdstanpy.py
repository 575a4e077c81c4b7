"""Real cmdstanpy runs every method on an installation that this package made, under an
odd path.
"""

import shutil
import subprocess
import sys

import numpy as np
import pytest

cmdstanpy = pytest.importorskip("cmdstanpy")

# The posterior of p is beta(3, 9), and x is a normal of correlation 0.99 that doesn't
# depend on it.
PROGRAM = """
functions {
#include twice.stan
}
data { int k; }
transformed data { real shared = normal_rng(0, 1); }
parameters { real<lower=0, upper=1> p; vector[2] x; }
model { k ~ binomial(10, p); x ~ multi_normal([0, 0], [[1, 0.99], [0.99, 1]]); }
generated quantities { real q = twice(p), noise = normal_rng(0, 1), same = shared; }
"""
DATA = {"k": 2}
SD = np.sqrt(3 * 9 / (12**2 * 13))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients") / "l'été $x #1 50%"
    subprocess.run(
        [sys.executable, "-m", "ergode", "cmdstan", folder / "stand in"], check=True
    )
    (folder / "twice.stan").write_text("real twice(real x) { return 2 * x; }")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CMDSTAN", str(folder / "stand in"))
        yield folder


def compiled(folder, name, **options):
    (folder / name).write_text(PROGRAM)
    return cmdstanpy.CmdStanModel(stan_file=folder / name, **options)


@pytest.fixture(scope="module")
def model(folder):
    return compiled(folder, "my model.stan")


def sample(model, **options):
    return model.sample(DATA, seed=1, show_progress=False, **options)


def assert_posterior(fit):
    summary = fit.summary()
    for name, mean, sd in [
        ("p", 0.25, SD),
        ("q", 0.5, 2 * SD),
        ("x[1]", 0, 1),
        ("noise", 0, 1),
    ]:
        row = summary.loc[name]
        assert row["MCSE"] < 0.15 * sd and abs(row["Mean"] - mean) < 4 * row["MCSE"], (
            row
        )
        assert abs(row["StdDev"] - sd) < 4 * sd / np.sqrt(row["ESS_tail"]), row


@pytest.mark.parametrize("threads", [False, True])
def test_chains_share_their_data_and_nothing_else(folder, threads):
    model = compiled(
        folder, f"{threads}.stan", cpp_options={"STAN_THREADS": True} if threads else {}
    )
    assert model.exe_info()["STAN_THREADS"] == str(threads).lower()
    fit = sample(model, output_dir=folder / f"out {threads}")
    assert_posterior(fit)
    assert "no problems detected" in fit.diagnose()
    assert len(set(fit.stan_variable("same"))) == 1
    assert len(set(fit.stan_variable("noise"))) > 3990
    assert np.array_equal(
        cmdstanpy.from_output_files(folder / f"out {threads}").draws(), fit.draws()
    )


def test_settings_are_honoured(model):
    options = {
        "iter_warmup": 301,
        "iter_sampling": 1000,
        "thin": 3,
        "save_warmup": True,
        "metric": "dense_e",
    }
    fit = sample(model, adapt_delta=0.97, max_treedepth=3, sig_figs=4, **options)
    assert fit.draws(inc_warmup=True).shape[:2] == (101 + 334, 4)
    assert_posterior(fit)
    sampler = fit.method_variables()
    assert sampler["treedepth__"].max() == 3 and sampler["accept_stat__"].mean() > 0.93
    assert np.allclose(fit.inv_metric[:, 1:, 1:], [[1, 0.99], [0.99, 1]], atol=0.3)
    assert all(float(f"{value:.4g}") == value for value in fit.stan_variable("p"))


def test_a_run_can_start_from_the_tuning_of_another(model):
    first = sample(model)
    tuning = {"inv_metric": list(first.inv_metric), "step_size": list(first.step_size)}
    fit = sample(
        model,
        iter_warmup=0,
        adapt_engaged=False,
        inits=first.create_inits(seed=1),
        **tuning,
    )
    assert_posterior(fit)
    assert fit.divergences.sum() == 0
    assert np.allclose(fit.method_variables()["stepsize__"], first.step_size)


def test_fixed_parameters_stay_where_each_chain_starts(model):
    fit = sample(
        model,
        fixed_param=True,
        chains=2,
        iter_sampling=5,
        inits=[{"p": 0.125}, {"p": 0.25}],
    )
    assert list(fit.stan_variable("q")) == [0.25] * 5 + [0.5] * 5
    assert len(set(fit.stan_variable("noise"))) == 10


@pytest.mark.parametrize("algorithm", ["lbfgs", "bfgs", "newton"])
def test_modes(model, algorithm):
    for jacobian, mode in [(False, 0.2), (True, 0.25)]:
        found = model.optimize(
            DATA, seed=1, algorithm=algorithm, jacobian=jacobian, save_iterations=True
        )
        assert found.converged and found.p == pytest.approx(mode, abs=1e-5)
    with pytest.raises(RuntimeError, match="did not converge"):
        model.optimize(DATA, seed=1, algorithm=algorithm, iter=1)


def test_approximations(model):
    laplace = model.laplace_sample(DATA, seed=1, save_diagnostics=True)
    assert laplace.hessian[0, 0] == pytest.approx(-12 * 0.25 * 0.75, rel=1e-4)
    pathfinder = model.pathfinder(
        DATA, seed=1, num_paths=2, inits=[{"p": 0.1}, {"p": 0.9}]
    )
    variational = model.variational(DATA, seed=1, algorithm="fullrank")
    for draws in [laplace.x, pathfinder.x, variational.stan_variable("x", mean=False)]:
        assert draws.shape == (1000, 2) and np.corrcoef(draws.T)[0, 1] == pytest.approx(
            0.99, abs=0.005
        )
    assert model.variational(DATA, seed=1).stan_variable("x", mean=False).std() < 0.2


def test_quantities_are_generated_for_each_row(model):
    fit = sample(model, iter_warmup=50, iter_sampling=20, save_warmup=True)
    generated = model.generate_quantities(DATA, fit, seed=2)
    assert generated.column_names == ("q", "noise", "same")
    assert np.allclose(generated.stan_variable("q"), 2 * fit.stan_variable("p"))
    assert len(set(generated.stan_variable("noise"))) == 80


def test_densities_and_gradients(model):
    point = {"p": 0.5, "x": [0, 0]}
    for jacobian, (a, b) in [(False, (2, 8)), (True, (3, 9))]:
        row = model.log_prob(point, DATA, jacobian=jacobian).iloc[0]
        assert dict(row) == pytest.approx(
            {"lp__": (a + b) * np.log(0.5), "g_p": (a - b) / 2, "g_x.1": 0, "g_x.2": 0}
        )
    assert model.diagnose(point, DATA)["model"][0] == pytest.approx(-3)
    with pytest.raises(RuntimeError, match="error threshold"):
        model.diagnose(point | {"p": 0.3}, DATA, epsilon=3)


def test_an_executable_needs_only_itself(model, folder):
    copy = cmdstanpy.CmdStanModel(
        exe_file=shutil.copy(model.exe_file, folder / "a copy")
    )
    (folder / "twice.stan").rename(folder / "away")
    try:
        assert copy.optimize(DATA, seed=1).q == pytest.approx(0.4, abs=1e-4)
    finally:
        (folder / "away").rename(folder / "twice.stan")


def test_errors_name_their_cause(model, folder):
    with pytest.raises(RuntimeError, match=r"`k` is missing.*my model.stan:\d"):
        model.sample(show_progress=False)
    with pytest.raises(RuntimeError, match="doesn't support window=7"):
        sample(model, adapt_metric_window=7)
    (folder / "bad.stan").write_text("model { y ~ normal(0, 1); }")
    with pytest.raises(ValueError, match=r"bad.stan:1:9"):
        cmdstanpy.CmdStanModel(stan_file=folder / "bad.stan")


def test_a_failing_verdict_is_logged_and_a_short_chain_is_not(model, folder, caplog):
    sample(model, iter_sampling=40)
    assert "Ergode warning" not in caplog.text
    (folder / "ridge.stan").write_text(
        "parameters { real a, b; } model { 1 ~ normal(a + b, 1); }"
    )
    cmdstanpy.CmdStanModel(stan_file=folder / "ridge.stan").sample(
        seed=1, max_treedepth=5, show_progress=False
    )
    assert any(
        it.levelname == "WARNING" and "Ergode warning" in it.getMessage()
        for it in caplog.records
    )
    assert "--draws" not in caplog.text


def test_a_step_size_is_where_the_default_sampler_sets_out(model):
    fit = sample(model, step_size=0.01, max_treedepth=30)
    assert_posterior(fit)
    assert "auto chose" in fit.diagnose() and "Plain NUTS" not in fit.diagnose()
    assert "Plain NUTS" in sample(model, metric="dense_e").diagnose()


def test_the_metric_of_a_centred_hierarchy_is_its_variances(folder):
    (folder / "schools.stan").write_text("""
        parameters { real mu; real<lower=0> tau; vector[8] theta; }
        model {
          mu ~ normal(0, 5); tau ~ cauchy(0, 5); theta ~ normal(mu, tau);
          [28, 8, -3, 7, -1, 1, 18, 12] ~ normal(theta, [15, 10, 16, 11, 9, 11, 10, 18]);
        }""")
    model = cmdstanpy.CmdStanModel(stan_file=folder / "schools.stan")
    first = model.sample(seed=1, show_progress=False)
    variances = np.column_stack([first.mu, np.log(first.tau), first.theta]).var(axis=0)
    # The log of a variance from 50 effective draws with a kurtosis of 5 has an sd of
    # 0.28.
    assert np.abs(np.log(first.inv_metric / variances)).max() < 4 * 0.28
    tuning = {"inv_metric": list(first.inv_metric), "step_size": list(first.step_size)}
    inits = first.create_inits(seed=1)
    fit = model.sample(
        seed=1,
        iter_warmup=0,
        adapt_engaged=False,
        inits=inits,
        show_progress=False,
        **tuning,
    )
    # No diagonal metric suits a funnel, so NUTS diverges now and then even after its
    # own warm-up.
    assert fit.divergences.sum() < 200


def test_a_chain_alone_weighs_two_modes_and_its_file_says_so(folder):
    (folder / "sign.stan").write_text(
        "parameters { real x; } model { 9 ~ normal(square(x), 0.3); }"
    )
    fit = cmdstanpy.CmdStanModel(stan_file=folder / "sign.stan").sample(
        seed=1, show_progress=False
    )
    row = fit.summary().loc["x"]
    assert row["MCSE"] < 0.2 and abs(row["Mean"]) < 4 * row["MCSE"]
    assert "2 modes" in fit.diagnose() and "no problems detected" in fit.diagnose()
    assert np.isfinite(fit.inv_metric).all() and np.isfinite(fit.step_size).all()
