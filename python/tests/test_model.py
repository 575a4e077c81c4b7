import json
import os
import pickle
import subprocess
import sys

import ergode
import numpy as np
import pytest
from conftest import EXAMPLES, NORMAL, Y, assert_moments, assert_same


def echo(declaration, value):
    """What a program sees of one variable."""
    code = (
        f"data {{ {declaration} x; }} generated quantities {{ {declaration} y = x; }}"
    )
    return ergode.Model(code=code, data={"x": value}).constrain([], derived=True)


def test_a_posterior_is_right(fit):
    assert_moments(fit, "mu", sum(Y) / 8, 8**-0.5)
    assert_moments(fit, "other", 1.5, 3**0.5 / 2)
    assert list(fit) == ["mu", "other", "log_lik", "y_new"]
    assert (fit["mu"].shape, fit["y_new"].shape, fit["lp__"].shape) == (
        (4, 1000),
        (4, 1000, 7),
        (4, 1000),
    )


@pytest.mark.parametrize(
    "method", ["nuts", "hmc", "riemannian", "mala", "random-walk", "tempering", "gibbs"]
)
def test_each_exact_method_is_reached(model, method):
    fit = model.sample(method=method, seed=2, keep=["mu"])
    assert fit.record["settings"]["method"] == method
    assert_moments(fit, "mu", sum(Y) / 8, 8**-0.5)


def test_the_seed_decides_the_draws(model, fit):
    assert_same(fit, model.sample(seed=np.int64(1), threads=1, warmup=None))
    unseeded = model.sample(draws=10)
    assert_same(unseeded, model.sample(draws=10, seed=unseeded.seed))
    assert unseeded.seed != model.sample(draws=10).seed


def test_until_ess_extends_the_chains(model):
    fit = model.sample(seed=1, draws=50, until_ess=1500)
    assert fit.complete and fit["mu"].shape[1] > 50
    assert fit.summary()["other"]["ess_tail"] >= 1500


def test_data_may_be_a_dict_a_frame_or_a_file(model, tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"y": Y, "unused": list("abcdefg")})
    (tmp_path / "data.json").write_text(json.dumps({"N": 7, "y": Y}))
    (tmp_path / "data.R").write_text(f"N <- 7\ny <- c{tuple(Y)}")
    expected = model.log_density_gradient([0.5, 0.1])[0]
    for data in [
        {"N": np.int8(7), **frame},
        tmp_path / "data.json",
        str(tmp_path / "data.R"),
    ]:
        assert (
            ergode.Model(code=NORMAL, data=data).log_density_gradient([0.5, 0.1])[0]
            == expected
        )
    fixed = ergode.Model(
        code=NORMAL.replace(
            "int N; vector[N] y; }", "vector[7] y; } transformed data { int N = 7; }"
        ),
        data=frame,
    )
    assert fixed.log_density_gradient([0.5, 0.1])[0] == expected


def test_arrays_keep_their_shape_whatever_their_memory():
    values = np.arange(24.0).reshape(2, 3, 4)
    for given in [
        values,
        np.asfortranarray(values),
        values.astype(">i2"),
        values.tolist(),
    ]:
        np.testing.assert_array_equal(echo("array[2] matrix[3, 4]", given)["y"], values)
    np.testing.assert_array_equal(echo("vector[3]", (1, 2, 3))["y"], [1, 2, 3])


def test_tuples_and_complex_numbers_go_in_and_come_out():
    numbers = np.array([[1 + 2j, 3j], [4, 5 - 1j], [6, 7]])
    np.testing.assert_array_equal(echo("complex_matrix[3, 2]", numbers)["y"], numbers)
    found = echo(
        "array[2] tuple(real, vector[3])",
        [(1.5, [1, 2, 3]), {"1": 2.5, "2": np.array([4, 5, 6])}],
    )
    assert {name: value.tolist() for name, value in found.items()} == {
        "y.1": [1.5, 2.5],
        "y.2": [[1, 2, 3], [4, 5, 6]],
    }


@pytest.mark.parametrize(
    ("value", "complaint"),
    [
        ([1, None], "missing values"),
        (np.ma.array([1, 2], mask=[0, 1]), "missing values"),
        (["one", 2], "also has numbers"),
        ([[1], [2, 3]], "not a rectangular array"),
        ([1, 2, 3], "a list of 3 values"),
        ([1, 2.5], "declared `int`"),
    ],
)
def test_bad_data_is_named(value, complaint):
    with pytest.raises(ergode.DataError, match=f"`x.*{complaint}"):
        echo("array[2] int", value)


def test_bad_programs_and_options_are_named(model, tmp_path):
    with pytest.raises(ergode.ProgramError, match="model.stan:1"):
        ergode.Model(code="model { y ~ normal(0, 1); }")
    with pytest.raises(ergode.ProgramError, match="cannot read"):
        ergode.Model(tmp_path / "absent.stan")
    with pytest.raises(ergode.DataError, match="can't read"):
        ergode.Model(code=NORMAL, data=tmp_path / "absent.json")
    with pytest.raises(TypeError, match="code="):
        ergode.Model(NORMAL)
    with pytest.raises(TypeError, match="`chain` is not an option"):
        model.sample(chain=2)
    for options, message in [
        (dict(method="nut"), "`method`.*random-walk"),
        (dict(draws=-1), "`draws`.*a whole number, 0 or more"),
        (dict(chains=0), "number of chains"),
        (dict(step_size=np.nan), "`step_size` must be finite"),
        (dict(keep=["nu"]), "can't keep `nu`"),
        (dict(init=[{}, {}]), "2 starts, but there are 4"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.sample(**options)
    with pytest.raises(ergode.SamplingError, match="(?s)can't start.*never"):
        ergode.Model(code='parameters { real x; } model { reject("never"); }').sample()


def test_the_density_and_the_transforms(model):
    point = np.array([0.5, np.log(2.0)])
    value, gradient = model.log_density_gradient(point)
    assert value == pytest.approx(
        -0.125 - 0.5 * np.sum((np.array(Y) - 0.5) ** 2) + 3 * np.log(2) - 4
    )
    np.testing.assert_allclose(gradient, [sum(Y) - 8 * 0.5, 3 - 4])
    assert (model.dim, model.parameter_names()) == (2, ["mu", "other"])
    assert model.constrain(point) == pytest.approx({"mu": 0.5, "other": 2.0})
    np.testing.assert_allclose(
        model.unconstrain(model.constrain(point, derived=True)), point
    )
    with pytest.raises(ValueError, match="`other` has no value"):
        model.unconstrain({"mu": 1})
    with pytest.raises(ValueError, match="other"):
        model.unconstrain({"mu": 1, "other": -1})
    with pytest.raises(ValueError, match="must have 2 values, but has 3"):
        model.log_density_gradient([1, 2, 3])


def test_a_rejected_point_is_explained():
    model = ergode.Model(
        code='parameters { real x; } model { if (x > 0) reject("too big: ", x); }'
    )
    value, gradient = model.log_density_gradient([1.0])
    assert value == -np.inf and np.isnan(gradient).all()
    assert "too big: 1" in model.explain([1.0]) and model.explain([-1.0]) is None


def test_deep_recursion_has_the_stack_that_it_needs():
    code = """functions { real f(real x, int n) { return n == 0 ? x : f(x, n - 1); } }
        parameters { real x; } model { target += f(x, 3000); if (x > 0) fatal_error("positive"); }"""
    model = ergode.Model(code=code)
    assert model.log_density_gradient([-1.0])[0] == -1
    with pytest.raises(ergode.SamplingError, match="positive"):
        model.log_density_gradient([1.0])


def test_chains_start_where_they_are_told(model, fit, tmp_path):
    def first(init):
        still = dict(method="random-walk", warmup=0, step_size=1e-9, draws=1, seed=1)
        return model.sample(init=init, **still)["mu"][:, 0]

    np.testing.assert_allclose(first({"mu": 7}), 7)
    np.testing.assert_allclose(
        first([{"mu": value} for value in (1, 2, 3, 4)]), [1, 2, 3, 4]
    )
    fit.save(tmp_path)
    for earlier in [fit, tmp_path]:
        np.testing.assert_allclose(first(earlier), fit["mu"][:, -1], atol=1e-7)
    with pytest.warns(ergode.SamplingWarning, match="ignored: nu"):
        first({"nu": 7})


def test_known_faults_are_warned_of():
    with pytest.warns(ergode.SamplingWarning, match="transitions diverged"):
        ergode.Model(EXAMPLES / "funnel.stan").sample(
            method="nuts", step_size=2.0, seed=1, draws=100
        )
    code = """parameters { real x; } model { x ~ std_normal(); }
        generated quantities { real y = normal_rng(0, x); }"""
    with pytest.warns(ergode.SamplingWarning, match="Generated quantities failed in"):
        ergode.Model(code=code).sample(seed=1, draws=20)


def test_a_pickle_needs_none_of_the_files(tmp_path):
    files = {
        "model.stan": "#include data.stan\nparameters { real x; } // #include absent\n#include <rest.stan>",
        "data.stan": "data { real m; }\n#include shift.stan\n// The end",
        "shift.stan": "transformed data { real shift = normal_rng(m, 1); }",
        "rest.stan": "model { x ~ normal(shift, 1); }",
        "data.json": '{"m": 3}',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    model = ergode.Model(tmp_path / "model.stan", tmp_path / "data.json", seed=5)
    for name in files:
        (tmp_path / name).unlink()
    assert_same(
        model.sample(seed=1, draws=20),
        pickle.loads(pickle.dumps(model)).sample(seed=1, draws=20),
    )


def test_later_changes_to_the_data_reach_no_pickle():
    y = np.array(Y)
    model = ergode.Model(code=NORMAL, data={"N": 7, "y": y})
    y[:] = 0
    assert (
        pickle.loads(pickle.dumps(model)).log_density_gradient([1, 1])[0]
        == model.log_density_gradient([1, 1])[0]
    )


def test_includes_are_looked_for_in_the_given_folders(tmp_path):
    (tmp_path / "pre").mkdir()
    (tmp_path / "pre" / "a.stan").write_text("parameters { real x; }")
    code = "#include /pre/a.stan\nmodel { x ~ std_normal(); }"
    for folders in tmp_path, ["nowhere", str(tmp_path)]:
        assert ergode.Model(code=code, include_paths=folders).dim == 1
    (fit,) = ergode.sample_many(
        code=code, datasets=[{}], include_paths=tmp_path, seed=1, draws=1e3
    )
    assert fit["x"].shape == (4, 1000)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
def test_a_child_that_is_forked_during_an_evaluation_can_evaluate():
    # Far out the evaluation never ends, and it says when it has begun.
    script = """
import os, sys, threading, ergode
code = 'parameters { real x; } model { x ~ std_normal(); if (x > 2) { print("far"); while (1) { } } }'
model = ergode.Model(code=code)
threading.Thread(target=model.log_density_gradient, args=([3.0],), daemon=True).start()
sys.stdin.readline()
if os.fork() == 0:
    import signal; signal.alarm(60)
    os._exit(int(model.log_density_gradient([1.0])[0] != -0.5))
os._exit(os.waitstatus_to_exitcode(os.wait()[1]) != 0)
"""
    pipes = dict(
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], text=True, **pipes
    ) as process:
        assert process.stdout.readline() == "far\n"
        process.communicate("go\n")
    assert process.returncode == 0


def test_a_start_from_an_earlier_fit_is_that_of_the_command_line(model, fit, tmp_path):
    fit.save(tmp_path / "earlier")
    (tmp_path / "normal.stan").write_text(NORMAL)
    (tmp_path / "data.json").write_text(json.dumps({"N": len(Y), "y": list(Y)}))
    words = "sample normal.stan --data data.json --init earlier --output fit"
    options = "--chains 6 --draws 20 --seed 2"
    command = [sys.executable, "-m", "ergode", *words.split(), *options.split()]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    started = model.sample(init=fit, chains=6, draws=20, seed=2)
    assert_same(started, ergode.load(tmp_path / "fit"))


def test_a_likely_mistake_is_a_warning_when_the_model_is_made():
    code = "parameters { real<lower=0> s; } model { log(s) ~ std_normal(); }"
    with pytest.warns(ergode.ProgramWarning, match="needs a Jacobian") as caught:
        ergode.Model(code=code)
    assert [warning.filename for warning in caught] == [__file__]
