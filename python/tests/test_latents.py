"""Targets from PyMC and NumPyro models. Each model is written for both, and has an
exact posterior.
"""

import ergode
import numpy as np
import pytest
from conftest import Y, assert_moments, assert_same

COLOURS, COUNTS = ["red", "green", "blue"], np.array([5, 0, 2])


def pymc_reals():
    pm = pytest.importorskip("pymc")
    with pm.Model(coords=dict(colour=COLOURS, row=range(len(Y)))):
        mu, rate = pm.Normal("mu"), pm.Gamma("rate", 3, pm.Data("prior_rate", 2.0))
        shares = pm.Dirichlet("shares", np.ones(3), dims="colour")
        pm.Uniform("under", 0, rate)
        pm.Deterministic("scaled", rate * shares, dims="colour")
        pm.Normal("y", mu, 1, observed=Y, dims="row")
        pm.Multinomial("counts", 7, shares, observed=COUNTS, dims="colour")
        target = ergode.from_pymc(log_likelihood=True)
        # The target keeps the data that it was made with.
        pm.set_data({"prior_rate": 50.0})
        return target


def numpyro_reals():
    numpyro = pytest.importorskip("numpyro")
    dist, sample = numpyro.distributions, numpyro.sample

    def model(y, *, counts):
        mu, rate = sample("mu", dist.Normal()), sample("rate", dist.Gamma(3, 2))
        shares = sample(
            "shares", dist.Dirichlet(np.ones(3)), infer={"event_dims": ["colour"]}
        )
        sample("under", dist.Uniform(0, rate))
        numpyro.deterministic("scaled", rate * shares)
        numpyro.factor("nothing", 0.0)
        with numpyro.plate("row", len(y)):
            sample("y", dist.Normal(mu, 1), obs=y)
        sample("counts", dist.Multinomial(7, shares), obs=counts)

    labels = dict(dims={"scaled": ["colour"]}, coords={"colour": COLOURS})
    return ergode.from_numpyro(
        model, np.array(Y), counts=COUNTS, log_likelihood=True, **labels
    )


@pytest.fixture(scope="module", params=[pymc_reals, numpyro_reals])
def target(request):
    return request.param()


@pytest.fixture(scope="module")
def fit(target):
    return target.sample(seed=1)


def test_constrained_variables_have_their_posterior(fit):
    assert list(fit) == [
        "mu",
        "rate",
        "shares",
        "under",
        "scaled",
        "log_lik_y",
        "log_lik_counts",
    ]
    assert_moments(fit, "mu", sum(Y) / 8, 8**-0.5)
    assert_moments(fit, "rate", 1.5, 3**0.5 / 2)
    assert_moments(fit, "shares[1]", 0.6, (0.24 / 11) ** 0.5)
    assert_moments(fit, "under", 0.75, (1 - 0.75**2) ** 0.5)
    np.testing.assert_allclose(
        fit["scaled"], fit["rate"][..., np.newaxis] * fit["shares"]
    )


def test_arviz_gets_axes_data_and_log_likelihood_even_from_a_folder(fit, tmp_path):
    arviz = pytest.importorskip("arviz")
    fit.save(tmp_path)
    for data in fit.to_arviz(), ergode.load(tmp_path).to_arviz():
        assert set(data.posterior.data_vars) == {
            "mu",
            "rate",
            "shares",
            "under",
            "scaled",
        }
        assert (
            data.posterior["scaled"].sel(colour="blue") == fit["scaled"][..., 2]
        ).all()
        assert data.observed_data["y"].dims == ("row",) and list(
            data.observed_data["counts"]
        ) == [5, 0, 2]
        assert data.log_likelihood["y"].dims == ("chain", "draw", "row")
        assert data.log_likelihood["counts"].dims == ("chain", "draw")
        exact = -0.5 * ((Y - fit["mu"][..., np.newaxis]) ** 2 + np.log(2 * np.pi))
        np.testing.assert_allclose(data.log_likelihood["y"], exact)
    assert arviz.loo(data, var_name="y", pointwise=True).pareto_k.shape == (7,)


def test_chains_start_from_constrained_values(target, fit):
    still = dict(method="random-walk", warmup=0, step_size=1e-9, draws=1, seed=1)
    started = target.sample(init={"rate": 4, "shares": [0.2, 0.3, 0.5]}, **still)
    np.testing.assert_allclose(started["scaled"][:, 0], [[0.8, 1.2, 2]] * 4, rtol=1e-6)
    assert len(set(started["mu"].round(4).ravel())) == 4
    np.testing.assert_allclose(
        target.sample(init=fit, **still)["under"], fit["under"][:, -1:], rtol=1e-6
    )
    for init, message in [
        (dict(rate=-1), "support"),
        (dict(shares=[1]), "shape"),
        (dict(nu=1), "`nu`"),
    ]:
        with pytest.raises(ValueError, match=message):
            target.sample(init=init)


def test_the_approximations_serve_too(target):
    # The posterior of `mu` is normal, and independent of the rest.
    mu = target.laplace(seed=1)["mu"]
    assert abs(mu.mean() - sum(Y) / 8) < 4 * (8 * mu.size) ** -0.5
    assert abs(mu.std() - 8**-0.5) < 4 * (16 * mu.size) ** -0.5


def test_a_pickled_target_gives_the_same_draws(target, fit):
    cloudpickle = pytest.importorskip("cloudpickle")
    assert_same(
        fit, cloudpickle.loads(cloudpickle.dumps(target)).sample(seed=1, threads=1)
    )


def pymc_integers(refused=False):
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        z, n = pm.Categorical("z", [0.2, 0.3, 0.5], shape=2), pm.Poisson("n", 4)
        pm.Normal(
            "y",
            pm.math.constant([0.0, 1.0, 2.0])[z[0]] + pm.Normal("mu"),
            1,
            observed=0.0,
        )
        pm.Binomial("seen", n, 0.5, observed=None if refused else 3)
    return ergode.from_pymc(model)


def numpyro_integers(refused=False):
    numpyro = pytest.importorskip("numpyro")
    dist, sample = numpyro.distributions, numpyro.sample

    seen = pytest.importorskip("jax.numpy").array(3)

    def model():
        z = sample("z", dist.Categorical(np.array([0.2, 0.3, 0.5])).expand([2]))
        n = sample("n", dist.Poisson(4))
        sample("y", dist.Normal(z[0] + sample("mu", dist.Normal()), 1), obs=0.0)
        sample("seen", dist.Binomial(n, 0.5), obs=None if refused else seen)

    return ergode.from_numpyro(model)


@pytest.mark.parametrize("build", [pymc_integers, numpyro_integers])
def test_discrete_variables_are_sampled_or_refused(build):
    fit = build().sample(seed=1, chains=2)
    assert fit["z"].dtype == fit["n"].dtype == np.int64
    values = np.arange(3)
    weights = np.array([0.2, 0.3, 0.5]) * np.exp(-(values**2) / 4)
    mean, square = (np.average(values**power, weights=weights) for power in (1, 2))
    assert_moments(fit, "z[1]", mean, (square - mean**2) ** 0.5)
    assert_moments(fit, "mu", -mean / 2, (0.5 + (square - mean**2) / 4) ** 0.5)
    assert_moments(fit, "n", 5, 2**0.5)
    with pytest.raises(ValueError, match="`seen` is a discrete latent.*Marginalise"):
        build(refused=True)


def test_pymc_minibatches_are_refused():
    pm = pytest.importorskip("pymc")
    with pm.Model(), pytest.raises(ValueError, match="Minibatch"):
        pm.Normal(
            "y",
            pm.Normal("mu"),
            observed=pm.Minibatch(np.array(Y), batch_size=2),
            total_size=len(Y),
        )
        ergode.from_pymc()


def test_numpyro_subsamples_are_refused():
    numpyro = pytest.importorskip("numpyro")

    def model():
        with numpyro.plate("row", 10, subsample_size=2):
            numpyro.sample("x", numpyro.distributions.Normal())

    with pytest.raises(ValueError, match="`row` subsamples"):
        ergode.from_numpyro(model)


def test_a_numpyro_scan_is_one_variable():
    numpyro = pytest.importorskip("numpyro")
    from numpyro.contrib.control_flow import scan

    def step(last, _):
        return 2 * (
            numpyro.sample("x", numpyro.distributions.LogNormal(last, 0.1)) * 0.0,
        )

    fit = ergode.from_numpyro(lambda: scan(step, 0.0, None, length=4)).sample(seed=1)
    assert fit["x"].shape == (4, 1000, 4)
    assert_moments(fit, "x[3]", np.exp(0.005), (np.expm1(0.01) * np.exp(0.01)) ** 0.5)
