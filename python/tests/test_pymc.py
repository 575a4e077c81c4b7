"""What goes wrong inside a PyMC model, and its names and labels."""

import datetime

import ergode
import numpy as np
import pytest
from conftest import assert_moments

pm, pd = pytest.importorskip("pymc"), pytest.importorskip("pandas")

pytestmark = pytest.mark.filterwarnings("ignore:Numba will use object mode")


@pytest.mark.parametrize(
    "index",
    [
        lambda a: a[[1, 2, 3]],
        lambda a: a[pm.Data("group", [0, -4, 1])],
        lambda a: (a[:, None] * a)[[0, 1, 2], [1, 2, 3]],
        lambda a: a[pm.DiscreteUniform("z", 0, 3, shape=3)],
        lambda a: a[(2 * a**2).astype(int)],
        lambda a: a[pm.Poisson("n", 2)],
    ],
    ids=["list", "data", "pairs", "latent", "real", "scalar"],
)
def test_an_index_out_of_range_is_an_error(index):
    with pm.Model(), pytest.raises(IndexError):
        pm.Normal("y", index(pm.Normal("a", shape=3)), observed=[0.0, 1.0, 2.0])
        ergode.from_pymc().sample(seed=1)


def raising_above(limit):
    """A standard normal, whose density is a Python function that raises an exception
    above `limit`.
    """
    from pytensor.graph.basic import Apply
    from pytensor.graph.op import Op

    class HalfSquare(Op):
        def make_node(self, x):
            return Apply(self, [x], [x.type()])

        def perform(self, node, inputs, outputs):
            if inputs[0] > limit:
                raise RuntimeError("too large")
            outputs[0][0] = np.asarray(0.5 * inputs[0] ** 2)

    with pm.Model():
        pm.Potential("normal", -HalfSquare()(pm.Flat("x")))
        return ergode.from_pymc()


def test_an_exception_in_a_python_op_rejects_the_point_and_is_told():
    with pytest.warns(ergode.SamplingWarning, match="RuntimeError.*too large"):
        fit = raising_above(0).sample(seed=1, chains=2)
    assert_moments(fit, "x", -((2 / np.pi) ** 0.5), (1 - 2 / np.pi) ** 0.5)
    with pytest.raises(ergode.SamplingError, match="too large") as caught:
        raising_above(-np.inf).sample(seed=1)
    assert type(caught.value.__cause__) is RuntimeError


def test_names_and_labels_come_back_from_a_folder(tmp_path):
    pytest.importorskip("arviz")
    days = pd.date_range("2024-03-30", periods=2)
    coords = {
        "day": days,
        "zoned": days.tz_localize("Europe/Paris"),
        "numpy": days.to_numpy().astype("datetime64[ns]"),
        "date": [datetime.date(2024, 1, day) for day in (1, 2)],
        "lag": days - days[0],
        "month": pd.period_range("2024-01", periods=2, freq="M"),
        "bin": pd.interval_range(0, 2),
    }
    names = ["poly(x, 2)", 'C(g, Treatment("a"))', " x", "1|g", "a:b", "x[1]", "w.1"]
    with pm.Model(coords=coords):
        for name, axis in zip(names, coords, strict=True):
            pm.Normal(name, dims=axis)
        fit = ergode.from_pymc().sample(seed=1)
    made = fit.to_arviz().posterior
    for format in "csv", "parquet":
        fit.save(tmp_path / format, format=format)
        loaded = ergode.load(tmp_path / format)
        assert list(loaded) == names and all(
            (loaded[name] == fit[name]).all() for name in names
        )
        for axis in coords:
            labels = loaded.to_arviz().posterior[axis]
            assert labels.dtype == made[axis].dtype and list(labels.values) == list(
                made[axis].values
            )
    assert made["day"].dtype.kind == "M"
