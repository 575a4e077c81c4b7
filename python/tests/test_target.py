import ctypes
import pickle
import sys
import threading
import traceback

import ergode
import numpy as np
import pytest
from conftest import assert_moments, assert_same

MEAN, SD = np.array([1.0, -2.0]), np.array([0.5, 3.0])


def log_density(x):
    return -0.5 * np.sum(((x - MEAN) / SD) ** 2)


def gradient(x):
    return (MEAN - x) / SD**2


def both(x):
    return log_density(x), gradient(x)


def check(fit):
    for index in range(2):
        assert_moments(fit, f"x[{index + 1}]", MEAN[index], SD[index])


def test_with_and_without_a_gradient():
    check(ergode.Target(log_density, dim=2).sample(seed=1))
    apart = ergode.Target(log_density, dim=2, gradient=gradient).sample(seed=1)
    check(apart)
    assert_same(
        apart, ergode.Target(value_and_gradient=both, dim=2).sample(seed=1, threads=2)
    )
    with pytest.raises(ValueError, match="`nuts` needs a gradient"):
        ergode.Target(log_density, dim=2).sample(method="nuts")


def test_a_callback_may_keep_or_spoil_its_point_and_return_any_array():
    def spoiling(x):
        value, slopes = both(x)
        x[:] = np.nan
        return np.array(value), np.repeat(slopes, 2)[::2]

    fits = [
        ergode.Target(value_and_gradient=f, dim=2).sample(seed=1, draws=20)
        for f in (both, spoiling)
    ]
    assert_same(*fits)


def test_a_rejected_point_needs_no_gradient():
    target = ergode.Target(
        value_and_gradient=lambda x: (-x[0], [-1]) if x[0] > 0 else (-np.inf, None),
        dim=1,
    )
    assert_moments(target.sample(seed=1, method="mala", draws=4000), "x[1]", 1, 1)
    with pytest.raises(ergode.SamplingError, match="the log density at .* is NaN"):
        ergode.Target(lambda x: np.nan, dim=2).sample()


def test_variables_split_the_point_last_index_fastest(tmp_path):
    centre = np.arange(7.0)
    target = ergode.Target(
        value_and_gradient=lambda x: (
            -5e5 * np.sum((x - centre) ** 2),
            1e6 * (centre - x),
        ),
        variables={"layer.1": (), "net::w": (2, 3)},
        dims={"net::w": ["row", "column"]},
        coords={"column": np.array([10, 20, 30])},
    )
    fit = target.sample(seed=1, draws=20, output=tmp_path)
    for each in [fit, ergode.load(tmp_path)]:
        assert list(each) == ["layer.1", "net::w"]
        np.testing.assert_allclose(
            each["net::w"][3, -1], [[1, 2, 3], [4, 5, 6]], atol=0.01
        )
    assert list(target.sample(draws=1, keep="net::w")) == ["net::w"]
    pytest.importorskip("arviz")
    assert ergode.load(tmp_path).to_arviz().posterior["net::w"].sel(
        column=30
    ).shape == (4, 20, 2)


def test_constrain_gives_the_draws():
    def constrain(x):
        return {"outer": np.outer(x, [1, 2, 3]), "scale": np.exp(x[0])}

    plain = ergode.Target(value_and_gradient=both, dim=2).sample(seed=1, draws=20)["x"]
    fit = ergode.Target(
        value_and_gradient=both, dim=2, constrain=constrain, derived=["outer"]
    ).sample(seed=1, draws=20)
    assert list(fit) == ["scale", "outer"]
    np.testing.assert_allclose(fit["scale"], np.exp(plain[..., 0]))
    np.testing.assert_array_equal(fit["outer"], plain[..., None] * [1, 2, 3])


def test_starting_points():
    def first(init=None, **given):
        target = ergode.Target(log_density, variables={"a": (), "b": ()}, **given)
        fit = target.sample(init=init, warmup=0, step_size=1e-9, draws=1, seed=1)
        return np.hstack([fit["a"], fit["b"]])

    points = np.arange(1.0, 9.0).reshape(4, 2)
    np.testing.assert_allclose(first(points), points)
    np.testing.assert_allclose(first([5, 6]), [[5, 6]] * 4)
    partly = first({"b": 9}, start=100, spread=1)
    assert (
        np.allclose(partly[:, 1], 9)
        and (abs(partly[:, 0] - 100) < 1).all()
        and np.ptp(partly[:, 0]) > 0.01
    )
    drawn = first(start=lambda rng: rng.normal(50, 1, 2))
    assert (abs(drawn - 50) < 5).all() and np.ptp(drawn[:, 0]) > 0.01
    np.testing.assert_array_equal(drawn, first(start=lambda rng: rng.normal(50, 1, 2)))


def test_integer_coordinates():
    # A fair die, and a normal around it.
    fit = ergode.Target(
        lambda x: -0.125 * (x[1] - x[0]) ** 2, dim=2, integers={0: (1, 6)}
    ).sample(seed=1)
    assert set(fit["x"][..., 0].flat) == {1, 2, 3, 4, 5, 6}
    assert_moments(fit, "x[2]", 3.5, (4 + 35 / 12) ** 0.5)


def test_minibatches():
    y, sizes = np.random.default_rng(0).normal(3, 1, 400), set()

    def minibatch(x, rows):
        sizes.add(len(rows))
        residuals, weight = y[rows] - x[0], len(y) / len(rows)
        return -0.5 * weight * residuals @ residuals, [weight * residuals.sum()]

    target = ergode.Target(minibatch=minibatch, rows=400, dim=1)
    fit = target.sample(method="sgld", batch_size=16, seed=1, chains=2, draws=500)
    found = fit.summary()["x[1]"]
    assert sizes == {16, 400}
    assert abs(found["mean"] - y.mean()) < 4 * found["mcse_mean"]
    # SGLD is biased, by a few per cent at the step that it chooses.
    assert abs(found["sd"] - 0.05) < 4 * found["mcse_sd"] + 0.003
    with pytest.raises(ValueError, match="`minibatch` and `rows`"):
        ergode.Target(value_and_gradient=both, dim=2).sample(method="sgld")


def test_a_metric_of_ones_own():
    def metric(x):
        return np.diag([4 + x[1] ** 2 / 9, 1 / 9])

    def derivative(x):
        slopes = np.zeros((2, 2, 2))
        slopes[0, 0, 1] = 2 * x[1] / 9
        return slopes

    def sample(draws, **given):
        target = ergode.Target(value_and_gradient=both, dim=2, **given)
        return target.sample(
            method="riemannian",
            seed=1,
            chains=2,
            draws=draws,
            warmup=0,
            step_size=0.4,
            steps=4,
        )

    exact = sample(400, metric=metric, metric_derivative=derivative)
    check(exact)
    # A derivative with its axes mixed up would not keep the energy.
    assert exact["accept_stat__"].mean() > 0.95
    np.testing.assert_allclose(
        sample(5, metric=metric)["x"], exact["x"][:, :5], atol=1e-6
    )
    assert (
        sample(50, hessian=lambda x: np.diag(-(SD**-2)))["accept_stat__"].mean() > 0.95
    )


@pytest.mark.parametrize("role", ["log_density", "gradient", "constrain", "start"])
def test_an_exception_reaches_the_caller_with_its_traceback(role):
    class Own(Exception):
        pass

    def deep_inside(_):
        raise Own("mine")

    functions = dict(log_density=log_density, gradient=gradient) | {role: deep_inside}
    with pytest.raises(Own, match="mine") as caught:
        ergode.Target(dim=2, variables={"x": 2}, **functions).sample(threads=2)
    assert traceback.extract_tb(caught.tb)[-1].name == "deep_inside"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            dict(log_density=lambda x: None),
            "log density must be a number, not NoneType",
        ),
        (dict(log_density=lambda x: x), r"not an array of shape \(2,\)"),
        (
            dict(log_density=log_density, gradient=lambda x: None),
            "gradient must be an array",
        ),
        (
            dict(log_density=log_density, gradient=lambda x: [1]),
            "must have 2 values, but has 1",
        ),
        (dict(value_and_gradient=log_density), "must be a pair"),
        (dict(log_density="f"), "must be a function"),
        (dict(log_density=3), "not the address of a function"),
        (dict(log_density=log_density, variables={"a": 3}), "3 values, but `dim` is 2"),
        (dict(log_density=log_density, variables={"a\nb": 2}), "can't name a column"),
        (
            dict(log_density=log_density, dims={"x": ["i"]}, coords={"i": [1]}),
            "`i` has 1 labels",
        ),
        (
            dict(log_density=log_density, start=[1, 2, 3]),
            "`start` must be 2 finite numbers",
        ),
        (dict(log_density=log_density, integers={2: (0, 1)}), "an index below 2"),
        (
            dict(log_density=ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(abs)),
            "must have the signature",
        ),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ergode.Target(dim=2, **given).sample()


@pytest.fixture(scope="module")
def compiled():
    numba = pytest.importorskip("numba")
    signature = (
        "float64(int64, CPointer(float64), CPointer(float64), CPointer(float64))"
    )

    @numba.cfunc(signature)
    def value_and_gradient(dim, x, slopes, data):
        if data[dim] < 0:
            raise ValueError("a negative scale")
        total = 0.0
        for i in range(dim):
            slopes[i] = (data[i] - x[i]) / data[dim + i] ** 2
            total += 0.5 * slopes[i] * (x[i] - data[i])
        return total

    return value_and_gradient


def test_compiled_callbacks(compiled):
    data = np.concatenate([MEAN, SD])
    target = ergode.Target(value_and_gradient=compiled, dim=2, user_data=data)
    fit = target.sample(seed=1)
    check(fit)
    assert fit.record["settings"]["threads"] is None
    by_address = ergode.Target(
        value_and_gradient=compiled.address, dim=2, user_data=data.ctypes.data
    )
    assert_same(fit, by_address.sample(seed=1))
    with pytest.raises(TypeError, match="can't be pickled"):
        pickle.dumps(by_address)
    with pytest.raises(ValueError, match="a negative scale"):
        ergode.Target(value_and_gradient=compiled, dim=2, user_data=-data).sample()


def test_c_function_pointers_run_on_several_threads():
    doubles, threads = ctypes.POINTER(ctypes.c_double), set()
    meeting = threading.Barrier(2, timeout=30)

    @ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, doubles, ctypes.c_void_p)
    def value(dim, x, _):
        if threading.get_ident() not in threads:
            threads.add(threading.get_ident())
            meeting.wait()
        return -0.5 * x[0] ** 2

    @ctypes.CFUNCTYPE(None, ctypes.c_int64, doubles, doubles, ctypes.c_void_p)
    def constrain(dim, x, values, _):
        values[0], values[1] = x[0], 2 * x[0]

    fit = ergode.Target(value, dim=1, constrain=constrain, variables={"y": 2}).sample(
        seed=1, threads=2
    )
    assert len(threads) == 2
    assert_moments(fit, "y[2]", 0, 2)


def test_compiled_callbacks_run_while_python_holds_the_gil():
    numba = pytest.importorskip("numba")

    @numba.cfunc("float64(int64, CPointer(float64), CPointer(float64))")
    def counting(dim, x, calls):
        calls[0] += 1
        return -(x[0] ** 2)

    calls, gains = np.zeros(1), []

    def watch(_):
        before = calls[0]
        # Unlike `time.sleep`, this keeps the GIL.
        ctypes.PyDLL(None).usleep(100_000)
        gains.append(calls[0] - before)
        if gains[-1] or len(gains) == 100:
            raise StopIteration

    interval = sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        with pytest.raises(StopIteration):
            ergode.Target(counting, dim=1, user_data=calls).sample(
                chains=1, thin=10**9, progress=watch
            )
    finally:
        sys.setswitchinterval(interval)
    assert gains[-1] > 0
