"""The C library, through BridgeStan's own client and nutpie."""

import ctypes
import json
import math
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

bridgestan = pytest.importorskip("bridgestan")
pytestmark = pytest.mark.filterwarnings("ignore:The version of the compiled model")

CODE = """
data { int N; vector[N] y; }
parameters { real mu; real<lower=0> sigma; }
transformed parameters { real variance = square(sigma); }
model { y ~ normal(mu, sigma); }
generated quantities { real fresh = normal_rng(mu, sigma); }
"""
Y = np.array([1.5, -0.5, 2.0, 0.25, 1.0, 3.0, -1.0, 0.5])
DATA = {"N": len(Y), "y": Y}


def ergode(*arguments):
    command = [sys.executable, "-m", "ergode", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def load(folder, code, data=None, **options):
    (folder / "it.stan").write_text(code)
    made = ergode("library", folder / "it.stan")
    assert made.returncode == 0, made.stderr
    return bridgestan.StanModel(made.stdout.strip(), data, **options)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return load(tmp_path_factory.mktemp("normal"), CODE, DATA)


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    made = ergode("bridgestan", tmp_path / "stand in")
    assert made.returncode == 0, made.stderr
    monkeypatch.setenv("BRIDGESTAN", str(tmp_path / "stand in"))


@pytest.mark.parametrize("jacobian", [False, True])
@pytest.mark.parametrize("propto", [False, True])
def test_densities_and_derivatives_match_the_closed_form(model, propto, jacobian):
    point = np.array([0.3, -0.2])
    n, sigma = len(Y), math.exp(point[1])
    z = (Y - point[0]) / sigma
    constant = 0 if propto else -n * math.log(2 * math.pi) / 2
    value = constant - z @ z / 2 + (jacobian - n) * point[1]
    gradient = [z.sum() / sigma, z @ z - n + jacobian]
    mixed = -2 * z.sum() / sigma
    hessian = np.array([[-n / sigma**2, mixed], [mixed, -2 * z @ z]])

    terms = {"propto": propto, "jacobian": jacobian}
    vector = np.array([1e6, -3e6])
    first = model.log_density_gradient(point, **terms)
    second = model.log_density_hessian(point, **terms)
    product = model.log_density_hessian_vector_product(point, vector, **terms)
    values = [model.log_density(point, **terms), first[0], second[0], product[0]]
    np.testing.assert_allclose(values, value, 1e-13)
    np.testing.assert_allclose([first[1], second[1]], [gradient] * 2, 1e-13)
    np.testing.assert_allclose(second[2], hessian, 1e-9)
    np.testing.assert_allclose(product[1], hessian @ vector, 1e-9)


def test_each_block_is_there_only_if_it_is_asked_for(model):
    assert model.name() == "it_model"
    point = np.array([0.5, math.log(2)])
    known = {"mu": 0.5, "sigma": 2, "variance": 4}
    known["fresh"] = model.param_constrain(
        point, include_gq=True, rng=model.new_rng(1)
    )[2]
    for transformed in [False, True]:
        for generated in [False, True]:
            blocks = {"include_tp": transformed, "include_gq": generated}
            names = ["mu", "sigma"] + ["variance"] * transformed + ["fresh"] * generated
            assert model.param_names(**blocks) == names
            assert model.param_num(**blocks) == len(names)
            values = model.param_constrain(point, **blocks, rng=model.new_rng(1))
            np.testing.assert_allclose(values, [known[name] for name in names])

    rng, count = model.new_rng(2), 2000
    fresh = [
        model.param_constrain(point, include_gq=True, rng=rng)[2] for _ in range(count)
    ]
    z = (np.array(fresh) - 0.5) / 2
    assert abs(z.mean()) < 4 / math.sqrt(count) and abs(z.var() - 1) < 4 * math.sqrt(
        2 / count
    )


def test_containers_have_their_names_and_make_the_round_trip(tmp_path):
    code = "parameters { matrix[2, 2] m; array[2] vector[2] a; simplex[3] p; tuple(real, real) t; }"
    model = load(tmp_path, code)
    point = np.arange(12) / 10
    values = model.param_constrain(point)
    named = dict(zip(model.param_names(), values, strict=True))
    assert (
        " ".join(named)
        == "m.1.1 m.2.1 m.1.2 m.2.2 a.1.1 a.2.1 a.1.2 a.2.2 p.1 p.2 p.3 t:1 t:2"
    )
    free = dict(zip(model.param_unc_names(), point, strict=True))
    assert set(named) - set(free) == {"p.3"}
    assert all(named[name] == free[name] for name in free if name[0] != "p")
    np.testing.assert_allclose(model.param_unconstrain(values), point, atol=1e-14)
    given = {
        "m": [[0, 0.2], [0.1, 0.3]],
        "a": [[0.4, 0.5], [0.6, 0.7]],
        "p": list(values[8:11]),
        "t": {"1": 1.0, "2": 1.1},
    }
    np.testing.assert_allclose(
        model.param_unconstrain_json(json.dumps(given)), point, atol=1e-14
    )


def test_starting_points_keep_what_is_given_and_have_a_density(tmp_path):
    model = load(
        tmp_path, "parameters { real x; real<lower=0> s; } model { x ~ uniform(0, 9); }"
    )
    rng = model.new_rng(1)
    points = np.array(
        [model.param_initialize(rng, {"s": 1}, init_radius=0.5) for _ in range(50)]
    )
    assert 0 < points[:, 0].min() < 0.1 and 0.4 < points[:, 0].max() < 0.5
    assert not points[:, 1].any()
    with pytest.raises(RuntimeError, match="after 3 tries"):
        model.param_initialize(rng, {"x": -1}, max_tries=3)


def test_errors_name_their_cause_and_leave_the_model_sound(tmp_path, model):
    with pytest.raises(RuntimeError, match="`y` is missing"):
        bridgestan.StanModel(model.lib_path, {"N": 1}, warn=False)
    with pytest.raises(RuntimeError, match="sigma"):
        model.param_unconstrain(np.array([0.0, -1]))
    with pytest.raises(RuntimeError, match="`sigma` has no value"):
        model.param_unconstrain_json('{"mu": 1}')
    code = """
        parameters { real x; }
        model { if (x > 1) reject("too big: ", x); if (x < -1) target += negative_infinity(); }
        generated quantities { real y = normal_rng(0, x); }"""
    picky = load(tmp_path, code)
    for evaluate in [picky.log_density, picky.log_density_gradient] * 2:
        with pytest.raises(RuntimeError, match="too big: 2"):
            evaluate(np.array([2.0]))
    assert picky.log_density(np.array([-2.0])) == -math.inf
    assert picky.log_density(np.array([0.0])) == 0
    assert picky.param_constrain(np.array([-0.5]), include_tp=True) == [-0.5]
    with pytest.raises(RuntimeError, match="normal_rng"):
        picky.param_constrain(np.array([-0.5]), include_gq=True, rng=picky.new_rng(1))


def test_null_pointers_are_errors_and_data_may_be_a_path(tmp_path, model):
    library = ctypes.CDLL(model.lib_path)
    library.bs_model_construct.restype = ctypes.c_void_p
    (tmp_path / "data.json").write_text('{"N": 1, "y": [0]}')
    path = os.fsencode(tmp_path / "data.json")
    handle = ctypes.c_void_p(library.bs_model_construct(path, 1, None))
    assert library.bs_param_unc_num(handle) == 2
    message = ctypes.c_char_p()
    for given, cause in [(None, b"model is null"), (handle, b"numbers is null")]:
        assert (
            library.bs_log_density(given, 1, 1, None, None, ctypes.byref(message)) == -1
        )
        assert cause in message.value
        library.bs_free_error_msg(message)
    library.bs_model_destruct(handle)
    assert library.bs_model_construct(None, 1, None) is None


def test_prints_reach_the_callback_once(tmp_path, capsys):
    code = """transformed data { print("made"); } parameters { real x; }
        model { print("x is ", x); x ~ uniform(0, 1); }"""
    model = load(tmp_path, code)
    model.log_density_hessian(np.array([0.5]), propto=False)
    model.log_density_gradient(np.array([0.25]))
    assert capsys.readouterr().out == "made\nx is 0.5\nx is 0.25\n"


def test_threads_share_a_model(model):
    points = np.random.default_rng(1).normal(size=(4000, 2))

    def gradient(point):
        return model.log_density_gradient(point)[1]

    with ThreadPoolExecutor(8) as pool:
        shared = list(pool.map(gradient, points))
    np.testing.assert_array_equal(shared, [gradient(point) for point in points])


def test_deep_recursion_needs_no_stack_of_the_caller(tmp_path):
    code = """
        functions { real f(real x, int n) { if (n == 0) return x; return f(x, n - 1) + x; } }
        parameters { real x; } model { if (x > 0) target += f(x, 900); }"""
    usual = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            model = pool.submit(load, tmp_path, code).result()
            for x, slope in [(-1.0, 0), (1.0, 901)] * 3:
                found = pool.submit(model.log_density_gradient, np.array([x]))
                assert found.result()[1] == [slope]
    finally:
        threading.stack_size(usual)


def test_the_command_refuses_what_would_not_work(tmp_path):
    program = tmp_path / "it.stan"
    for code, options, cause in [
        ("parameters { real x }", [], "it.stan:1"),
        ("parameters { int<lower=0, upper=1> k; }", [], "int parameters"),
        (CODE + "//" + "x" * 2**20, [], "room for 1 MB"),
        (CODE, ["--output", program], "must end in .so"),
    ]:
        program.write_text(code)
        refusal = ergode("library", program, *options)
        assert refusal.returncode and cause in refusal.stderr
    assert list(tmp_path.iterdir()) == [program]


def test_the_client_compiles_through_the_stand_in(tmp_path, stand_in):
    (folder := tmp_path / "it's $(a) folder").mkdir()
    (tmp_path / "part.stan").write_text("parameters { real x; }")
    (folder / "a b.stan").write_text("#include part.stan\nmodel { x ~ normal(3, 1); }")
    options = [f"--include-paths={tmp_path}", "--O1"]
    model = bridgestan.StanModel(folder / "a b.stan", stanc_args=options)
    assert model.log_density_gradient(np.zeros(1))[1] == [3]
    with pytest.raises(RuntimeError, match=r"part\.stan"):
        bridgestan.compile_model(folder / "a b.stan")


def test_nutpie_samples_the_posterior(stand_in):
    nutpie = pytest.importorskip("nutpie")
    arviz = pytest.importorskip("arviz")
    compiled = nutpie.compile_stan_model(code=CODE).with_data(**DATA)
    posterior = nutpie.sample(compiled, seed=1, chains=4, progress_bar=False).posterior
    # With flat priors, the precision has a gamma distribution.
    precision = (len(Y) - 2) / ((Y - Y.mean()) ** 2).sum()
    for draws, exact in [
        (posterior["mu"].values, Y.mean()),
        (posterior["fresh"].values, Y.mean()),
        (1 / posterior["variance"].values, precision),
    ]:
        assert abs(draws.mean() - exact) < 4 * np.asarray(arviz.mcse(draws)).item()
