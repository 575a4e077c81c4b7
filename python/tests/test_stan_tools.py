"""A fit's folder loads in the real cmdstanpy, ArviZ, cmdstanr and brms, and their
tables load here.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import ergode
import numpy as np
import pytest

pytestmark = pytest.mark.filterwarnings(
    "ignore::ergode.VerdictWarning", "ignore:from_csv is deprecated"
)

# They differ in their columns, and in how the planned draws relate to those made.
RUNS = {
    "default": {},
    "thinned": dict(draws=30, thin=3, warmup=100, chains=1),
    "extended": dict(draws=20, until_ess=200),
    "walk": dict(method="random-walk", draws=50),
    "tempering": dict(method="tempering", draws=50, chains=2),
}


@pytest.fixture(scope="module")
def folders(model, tmp_path_factory):
    root = tmp_path_factory.mktemp("fits")
    for name, options in RUNS.items():
        model.sample(seed=1, output=root / name, **options)
    model.sample(seed=1, draws=10).save(root / "resumed")
    model.resume(root / "resumed", draws=25)
    model.resume(root / "resumed")
    model.generate(root / "default", seed=1, output=root / "generated")
    return {folder: ergode.load(folder) for folder in root.iterdir()}


def test_cmdstanpy_loads_a_folder(folders, model, tmp_path):
    cmdstanpy = pytest.importorskip("cmdstanpy")
    for folder, fit in folders.items():
        for given in folder, str(folder / "*.csv"), sorted(folder.glob("*.csv")):
            assert np.array_equal(
                cmdstanpy.from_csv(given).draws(), np.stack(fit.rows, axis=1)
            ), folder
    mode, draws = (
        model.optimize(seed=1, output=tmp_path / "a"),
        model.pathfinder(seed=1, output=tmp_path / "b"),
    )
    assert cmdstanpy.from_csv(tmp_path / "a").mu == mode["mu"]
    assert np.array_equal(cmdstanpy.from_csv(tmp_path / "b").mu, draws["mu"][0])


def test_arviz_loads_a_folder(folders):
    arviz, cmdstanpy = pytest.importorskip("arviz"), pytest.importorskip("cmdstanpy")
    for folder, fit in folders.items():
        loaded = [arviz.from_cmdstanpy(cmdstanpy.from_csv(folder))]
        if hasattr(arviz, "from_cmdstan"):
            loaded.append(arviz.from_cmdstan(str(folder / "*.csv")))
        assert all(
            np.array_equal(data.posterior["y_new"], fit["y_new"]) for data in loaded
        ), folder


def test_cmdstanpys_table_of_all_chains_loads_here(folders, tmp_path):
    cmdstanpy = pytest.importorskip("cmdstanpy")
    folder = next(folder for folder in folders if folder.name == "default")
    cmdstanpy.from_csv(folder).draws_pd().to_csv(tmp_path / "table.csv")
    table = ergode.load(tmp_path / "table.csv")
    assert np.array_equal(table.rows, folders[folder].rows)
    assert np.array_equal(table["y_new"], folders[folder]["y_new"])
    assert table.summary().variables == folders[folder].summary().variables


def r(code, *arguments, needs):
    """Runs R code, and returns what it printed. The test is skipped if R lacks the
    package.
    """
    rscript = shutil.which(os.environ.get("ERGODE_RSCRIPT", "Rscript"))
    if rscript is None:
        pytest.skip("there is no Rscript")
    # Programs that come with R, such as make, lie beside it.
    environment = os.environ | {
        "PATH": os.pathsep.join([os.environ["PATH"], str(Path(rscript).parent)])
    }
    prelude = (
        f'if (!requireNamespace("{needs}", quietly = TRUE)) quit(status = 77); '
        "given <- commandArgs(TRUE)"
    )
    command = [rscript, "-e", prelude, "-e", " ".join(code.split()), *arguments]
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, check=False
    )
    if result.returncode == 77:
        pytest.skip(f"R has no {needs}")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    ("package", "draws"),
    [
        (
            "cmdstanr",
            'cmdstanr::as_cmdstan_fit(files, basename(folder) != "walk")$draws("y_new")[, , 7]',
        ),
        (
            "brms",
            'rstan::extract(brms::read_csv_as_stanfit(files), "y_new", permuted = FALSE)[, , 7]',
        ),
        (
            "rstan",
            'rstan::extract(rstan::read_stan_csv(files), "y_new", permuted = FALSE)[, , 7]',
        ),
    ],
    ids=["cmdstanr", "brms", "rstan"],
)
def test_r_loads_a_folder(folders, package, draws):
    code = f"""for (folder in given) {{
        files <- Sys.glob(file.path(folder, "*.csv"));
        writeLines(jsonlite::toJSON(as.vector({draws}), digits = NA)) }}"""
    lines = r(code, *folders, needs=package).splitlines()
    for fit, line in zip(folders.values(), lines, strict=True):
        np.testing.assert_allclose(
            json.loads(line), fit["y_new"][..., 6].ravel(), rtol=1e-13
        )


def test_posteriors_table_of_all_chains_loads_here(folders, tmp_path):
    folder = next(folder for folder in folders if folder.name == "default")
    code = """fit <- cmdstanr::as_cmdstan_fit(Sys.glob(file.path(given[1], "*.csv")));
        write.csv(fit$draws(format = "df"), given[2])"""
    r(code, folder, tmp_path / "table.csv", needs="cmdstanr")
    np.testing.assert_allclose(
        ergode.load(tmp_path / "table.csv")["mu"], folders[folder]["mu"], rtol=1e-13
    )


def test_cmdstanr_shows_a_failing_verdict_as_brms_calls_it(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "ergode", "cmdstan", tmp_path / "home"], check=True
    )
    (tmp_path / "ridge.stan").write_text(
        "parameters { real a, b; } model { 1 ~ normal(a + b, 1); }"
    )
    code = """cmdstanr::set_cmdstan_path(given[1]); model <- cmdstanr::cmdstan_model(given[2]);
        for (refresh in c(100, 0)) {
            fit <- model$sample(seed = 1, chains = 1, refresh = refresh, max_treedepth = 5,
                show_exceptions = FALSE);
            cat("draws:", posterior::ndraws(fit$draws()), fill = TRUE) }"""
    shown = r(code, tmp_path / "home", tmp_path / "ridge.stan", needs="cmdstanr").split(
        "draws: 1000\n"
    )
    assert ["Chain 1 Ergode warning:" in run for run in shown] == [True, True, False]
