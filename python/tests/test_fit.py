import pickle
import re
import subprocess
import sys
from html.parser import HTMLParser

import ergode
import numpy as np
import pytest
from conftest import EXAMPLES, Y, assert_same


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "ergode", *map(str, words)],
        check=False,
        capture_output=True,
        text=True,
    )


def test_the_command_writes_what_python_saves(tmp_path):
    program, data = EXAMPLES / "eight_schools.stan", EXAMPLES / "eight_schools.json"
    done = command(
        "sample", program, "--data", data, "--seed", 3, "--output", tmp_path / "command"
    )
    model = ergode.Model(program, data)
    fit = model.sample(seed=3)
    fit.save(tmp_path / "saved")
    assert_same(fit, model.sample(seed=3, output=tmp_path / "streamed"))
    assert (done.returncode, done.stdout) == (0, str(fit.summary()))
    for folder in ["saved", "streamed"]:
        assert (tmp_path / folder / "chain_4.csv").read_text() == (
            tmp_path / "command/chain_4.csv"
        ).read_text()
        assert command("summary", tmp_path / folder).stdout == done.stdout
    assert_same(fit, ergode.load(tmp_path / "command"))
    assert [
        command("sample").returncode,
        command("check", tmp_path / "absent").returncode,
    ] == [2, 1]


def test_a_fit_survives_files_and_pickles(fit, tmp_path):
    fit.save(tmp_path)
    for copy in [ergode.load(tmp_path), pickle.loads(pickle.dumps(fit))]:
        assert_same(fit, copy)
        assert (
            copy.complete
            and copy.record == fit.record
            and str(copy.summary()) == str(fit.summary())
        )
    with pytest.raises(OSError, match="already holds a fit"):
        fit.save(tmp_path)
    with pytest.raises(OSError, match="absent"):
        ergode.load(tmp_path / "absent")


def test_another_programs_files_are_read(tmp_path):
    (tmp_path / "a.csv").write_text(
        "lp__,m.1.1,m.2.1,m.1.2,m.2.2,n.obs,v.3\n" + "0,11,21,12,22,5,6\n" * 3
    )
    fit = ergode.load(tmp_path / "a.csv")
    assert list(fit) == ["m", "n.obs", "v.3"] and fit.complete
    np.testing.assert_array_equal(fit["m"][0, 2], [[11, 12], [21, 22]])
    with pytest.raises(KeyError, match="there is no `z`"):
        fit["z"]


def test_uneven_chains_give_their_largest_block(tmp_path):
    for number, length in enumerate([10, 0, 9, 2], 1):
        (tmp_path / f"{number}.csv").write_text("x\n" + f"{number}\n" * length)
    with pytest.warns(ergode.SamplingWarning, match="incomplete"):
        fit = ergode.load(tmp_path)
    np.testing.assert_array_equal(fit["x"], [[1] * 9, [3] * 9])
    assert [len(rows) for rows in fit.rows] == [10, 0, 9, 2]


def test_the_summary_has_numbers_and_a_verdict(fit, model):
    summary = fit.summary()
    assert summary.ok and not summary.problems and len(summary.chains) == 4
    assert summary["y_new[2]"]["mean"] == pytest.approx(fit["y_new"][..., 1].mean())
    assert "biased" in [
        problem["kind"]
        for problem in model.sample(method="ula", seed=1).summary().problems
    ]
    pytest.importorskip("pandas")
    assert summary.to_pandas().loc["mu", "r_hat"] == summary["mu"]["r_hat"]


def test_advice_names_keywords_and_not_flags(model, tmp_path):
    fit = model.sample(seed=1, draws=20)
    for text in repr(fit.summary()), fit.report(tmp_path / "fit.html").read_text():
        assert "`draws=" in text and "--draws" not in text


def test_names_stay_text_in_a_notebook_and_a_report(tmp_path):
    name = "</pre><img src=x onerror=alert(1)>&amp;"
    fit = ergode.Target(lambda x: -x @ x, variables={name: ()}).sample(seed=1, draws=20)
    tags, text = [], []
    parser = HTMLParser()
    parser.handle_starttag, parser.handle_data = (
        lambda tag, _: tags.append(tag),
        text.append,
    )
    parser.feed(fit._repr_html_())
    assert (
        tags == ["pre", "pre"]
        and "Verdict" in text[0]
        and name in " ".join(text[0].split())
        and name in text[-1]
    )
    page = fit.report(tmp_path / "fit.html").read_text()
    assert "onerror=alert(1)" in page and "<img src=x" not in page


def test_arviz_summarises_plots_and_cross_validates(fit):
    arviz = pytest.importorskip("arviz")
    pytest.importorskip("matplotlib").use("agg")
    data = fit.to_arviz(
        log_likelihood={"y": "log_lik"},
        posterior_predictive={"y": "y_new"},
        observed_data={"y": np.array(Y)},
        dims={"y_new": ["day"]},
        coords={"day": list("MTWtFSs")},
    )
    assert list(data.posterior.data_vars) == ["mu", "other"]
    assert data.log_likelihood["y"].sel(day="W").shape == (4, 1000)
    assert data.sample_stats["diverging"].dtype == bool

    theirs, ours = arviz.summary(data, round_to=8).loc["mu"], fit.summary()["mu"]
    for key in ["mean", "sd", "ess_bulk", "r_hat"]:
        assert float(theirs[key]) == pytest.approx(ours[key], rel=1e-3)

    # Without a point, the rest predict it as a normal.
    means, variance = (sum(Y) - np.array(Y)) / 7, 1 + 1 / 7
    exact = np.sum(
        -0.5 * (Y - means) ** 2 / variance - 0.5 * np.log(2 * np.pi * variance)
    )
    for each in [data, fit.to_arviz()]:
        loo = arviz.loo(each)
        assert (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) == pytest.approx(
            exact, abs=0.1
        )

    for plot in [
        arviz.plot_trace,
        arviz.plot_forest,
        arviz.plot_energy,
        arviz.plot_pair,
        arviz.plot_rank,
    ]:
        assert plot(data) is not None


def test_stan_ints_are_integer_arrays(tmp_path):
    code = """
    parameters { real x; }
    model { x ~ std_normal(); }
    generated quantities {
      array[2] int signs = {x > 0, -1};
      array[2] tuple(int, real) pairs = {(1, 2.0), (3, 4.0)};
      real whole = 1;
    }
    """
    (tmp_path / "m.stan").write_text(code)
    command("sample", tmp_path / "m.stan", "--output", tmp_path / "fit")
    model = ergode.Model(code=code)
    fits = [
        model.sample(seed=1),
        model.laplace(seed=1),
        *ergode.sample_many(code=code, datasets=[{}], seed=1),
    ]
    for fit in [*fits, ergode.load(tmp_path / "fit")]:
        assert [name for name in fit if fit[name].dtype == np.int64] == [
            "signs",
            "pairs.1",
        ]
        assert (fit["signs"][..., 0] == (fit["x"] > 0)).all()


def test_a_folder_that_lost_a_chain_warns(fit, tmp_path):
    fit.save(tmp_path)
    (tmp_path / "chain_3.csv").unlink()
    with pytest.warns(ergode.SamplingWarning, match="incomplete"):
        assert (
            ergode.load(tmp_path)
            .summary()
            .problems[0]["advice"]
            .startswith("`model.resume`")
        )


def test_a_wide_fit_names_no_command(tmp_path):
    fit = ergode.Model(
        code="parameters { vector[30] x; } model { x ~ std_normal(); }"
    ).sample(seed=1)
    for text in [str(fit.summary()), fit.report(tmp_path / "a.html").read_text()]:
        assert "fit.summary().table()" in text and "--all" not in text


def test_advice_names_keywords(model):
    summary = model.sample(seed=1, draws=30).summary()
    assert re.search(r"\(`draws=\d+`\)", str(summary)) and "--" not in str(
        summary.problems
    )
    with pytest.raises(ergode.SamplingError, match=r"\(`step_size`\)"):
        model.sample(method="ula", step_size=50, seed=1)
