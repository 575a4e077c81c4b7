"""Data from tables and data frames, labels, and draws as a data frame."""

from decimal import Decimal

import ergode
import numpy as np
import pandas as pd
import pytest

CODE = """
data { int N, J; vector[N] y; array[N] int<lower=1, upper=J> site; }
parameters { vector[J] a; }
model { a ~ std_normal(); y ~ normal(a[site], 1); }
"""
FRAME = pd.DataFrame(
    {
        "site": ["north", "south", "north", "east"],
        "y": [1.5, -2, 3, 0.25],
        "day": pd.to_datetime(["2026-01-01"] * 4),
    }
)


def gradient(data):
    return ergode.Model(code=CODE, data=data).log_density_gradient(np.zeros(3))[1]


def test_a_frame_and_its_files_give_the_same_model(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv")
    FRAME.to_csv(tmp_path / "a.tsv", sep="\t", index=False)
    FRAME.to_csv(tmp_path / "b.csv", sep=";", decimal=",")
    FRAME.to_parquet(tmp_path / "a.parquet")
    coded = FRAME.astype({"site": "category"})
    coded.to_parquet(tmp_path / "b.parquet", compression="zstd", row_group_size=3)
    for data in [FRAME, coded, FRAME.to_dict("list"), *tmp_path.iterdir()]:
        np.testing.assert_allclose(gradient(data), [0.25, 4.5, -2])


def test_parquet_decimals_and_unmarked_text(tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    for kind in [pa.decimal128(9, 2), pa.decimal128(38, 18)]:
        y = pa.array([Decimal(str(y)) for y in FRAME["y"]], kind)
        site = [site.encode() for site in FRAME["site"]]
        parquet.write_table(pa.table({" y ": y, "site": site}), tmp_path / "a.parquet")
        np.testing.assert_allclose(gradient(tmp_path / "a.parquet"), [0.25, 4.5, -2])


def test_parquet_that_would_be_misread_is_refused(tmp_path):
    import pyarrow as pa
    from pyarrow import parquet

    ordered = pd.Categorical(FRAME["site"], ["south", "north", "east"], ordered=True)
    twice = pa.table([FRAME["site"], FRAME["y"], -FRAME["y"]], ["site", "y", "y"])
    for table, message in [
        (FRAME.assign(y=pd.to_timedelta(FRAME["y"], unit="D")), "dates or times"),
        (FRAME.assign(y=pd.period_range("2020", periods=4, freq="M")), "dates or"),
        (FRAME.assign(site=ordered), "whose order can't be read"),
        (FRAME[:0], "no rows"),
        (twice, "several columns"),
    ]:
        parquet.write_table(
            pa.table(table), tmp_path / "a.parquet", use_dictionary=False
        )
        with pytest.raises(ergode.DataError, match=message):
            gradient(tmp_path / "a.parquet")
    FRAME.to_csv(tmp_path / "a.parquet")
    with pytest.raises(ergode.DataError, match="not Parquet"):
        gradient(tmp_path / "a.parquet")


def test_categories_keep_their_order(tmp_path):
    site = pd.Categorical(FRAME["site"], ["south", "north", "east"], ordered=True)
    np.testing.assert_allclose(gradient(FRAME.assign(site=site)), [-2, 4.5, 0.25])
    FRAME.assign(site=site).to_parquet(tmp_path / "a.parquet", row_group_size=1)
    np.testing.assert_allclose(gradient(tmp_path / "a.parquet"), [-2, 4.5, 0.25])


@pytest.mark.parametrize("dtype", ["object", "string", "category"])
def test_a_missing_label_is_named(dtype, tmp_path):
    frame = FRAME.assign(site=pd.Series(["north", None, "north", "east"], dtype=dtype))
    frame.to_parquet(tmp_path / "a.parquet")
    for data in [frame, tmp_path / "a.parquet"]:
        with pytest.raises(ergode.DataError, match=r"site\[2\].*no missing values"):
            gradient(data)


def test_labels_and_the_program_stay_with_a_fit(tmp_path):
    ergode.Model(code=CODE, data=FRAME).sample(seed=1).save(tmp_path / "fit")
    assert (tmp_path / "fit/ergode-program.stan").read_text() == CODE
    fit = ergode.load(tmp_path / "fit")
    assert fit.summary()["a[south]"] == fit.summary()["a[3]"]
    assert list(fit.summary(["a[south]", "lp__"]).variables) == ["a[south]", "lp__"]
    with pytest.raises(ValueError, match="the fit has no `b`"):
        fit.summary("b")
    draws = fit.to_pandas()
    assert draws.loc[(2, 10), "a[north]"] == fit["a"][1, 9, 1]
    assert len(draws) == 4000


def test_a_report_has_checks_if_the_model_is_known(tmp_path):
    model = ergode.Model(code=CODE, data=FRAME)
    fit = model.sample(seed=1)
    elpd = f'"elpd_loo":{fit.loo().elpd_loo}'
    assert elpd in fit.report(tmp_path / "a.html").read_text()
    assert elpd not in fit.report(tmp_path / "a.html", checks=False).read_text()
    fit.save(tmp_path / "fit")
    loaded = ergode.load(tmp_path / "fit")
    assert "need the fit's data" in loaded.report(tmp_path / "a.html").read_text()
    page = loaded.report(tmp_path / "a.html", model=model, variables="a")
    assert elpd in page.read_text() and '"name":"lp__"' not in page.read_text()
