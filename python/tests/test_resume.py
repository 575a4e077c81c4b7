import subprocess
import sys
import time

import ergode
import numpy as np
import pytest
from conftest import NORMAL, Y, assert_same


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_fit_is_extended_to_the_draws_of_a_longer_run(model, tmp_path, format):
    options = dict(seed=1, init={"mu": 3}, keep=["mu", "y_new"])
    model.sample(draws=50, output=tmp_path, format=format, **options)
    whole = model.sample(draws=200, **options)
    assert_same(model.resume(tmp_path, draws=200, init={"mu": 3}), whole)
    assert_same(ergode.load(tmp_path), whole)
    assert (tmp_path / f"chain_4.{format}").exists()


def test_an_interrupted_function_is_finished(tmp_path):
    target = ergode.Target(lambda x: -0.5 * x @ x, dim=2, gradient=lambda x: -x)

    def stop(chains):
        if chains[0][1] > 0:
            raise KeyboardInterrupt

    with pytest.warns(ergode.SamplingWarning, match="Interrupted"):
        target.sample(seed=1, draws=20000, output=tmp_path, progress=stop)
    with pytest.warns(ergode.SamplingWarning, match="incomplete"):
        assert not ergode.load(tmp_path).complete
    assert_same(target.resume(tmp_path), target.sample(seed=1, draws=20000))


def test_a_saved_fit_is_extended_only_by_its_own_model(model, fit, tmp_path):
    fit.save(tmp_path)
    with pytest.raises(ergode.DataError, match="the data `y`"):
        ergode.Model(code=NORMAL, data={"N": len(Y), "y": np.negative(Y)}).resume(
            tmp_path, draws=1100
        )
    assert_same(model.resume(tmp_path, draws=1100), model.sample(seed=1, draws=1100))


def test_pyarrow_reads_the_parquet(fit, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    with pytest.raises(ValueError, match="`format` must be"):
        fit.save(tmp_path, format="feather")
    fit.save(tmp_path, format="parquet")
    table = parquet.read_table(tmp_path / "chain_2.parquet")
    assert table.column_names == fit.columns and table.schema.metadata[b"seed"] == b"1"
    assert np.array_equal(
        np.column_stack([column.to_numpy() for column in table.columns]), fit.rows[1]
    )


@pytest.mark.skipif(
    sys.platform == "win32", reason="Windows ends a process without asking"
)
def test_the_command_keeps_its_draws_when_a_scheduler_ends_it(tmp_path):
    (tmp_path / "model.stan").write_text(
        "parameters { real x; } model { x ~ std_normal(); }"
    )
    command = [
        sys.executable,
        "-m",
        "ergode",
        "sample",
        "model.stan",
        "--draws",
        "1e9",
        "--thin",
        "100",
    ]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        while not (tmp_path / "model-fit" / "run.json").exists():
            assert process.poll() is None
            time.sleep(0.001)
        process.terminate()
        assert (
            process.communicate()[1].startswith("Interrupted.")
            and process.returncode == 130
        )
    with pytest.warns(ergode.SamplingWarning, match="incomplete"):
        ergode.load(tmp_path / "model-fit")
