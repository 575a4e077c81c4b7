import multiprocessing
import os
import signal
import threading
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import ergode
import numpy as np
import pytest
from conftest import EXAMPLES, NORMAL, Y, assert_same

# Each fit leaves out one row of a large shared matrix.
FOLDS = """
data { matrix[7, 3000] x; int held_out; }
parameters { real mu; }
model { for (n in 1:7) if (n != held_out) x[n, 1] ~ normal(mu, 1); }
"""
SHARED = {"x": np.outer(Y, np.ones(3000))}
DATASETS = [{"held_out": 1 + index % 7} for index in range(28)]


class Watched(Executor):
    """Counts the tasks that carry the shared object, and calls `before` with the number
    of each task.
    """

    def __init__(self, inner, before=lambda number: None):
        self.inner, self.before, self.tasks, self.carriers = inner, before, 0, 0
        # How many carried a data set of their own.
        self.arguments = 0

    def submit(self, function, token, pickled, *rest):
        self.tasks, self.carriers = (
            self.tasks + 1,
            self.carriers + (pickled is not None),
        )
        self.arguments += any(isinstance(argument, list) for argument in rest)
        self.before(self.tasks)
        return self.inner.submit(function, token, pickled, *rest)


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(
        2, mp_context=multiprocessing.get_context("spawn")
    ) as executor:
        yield executor


@pytest.fixture
def dask():
    distributed = pytest.importorskip("distributed")
    options = dict(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, processes=True, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def assert_same_run(first, second):
    assert_same(first, second)
    for key in ["complete", "chains", "notes", "gradient_evaluations", "settings"]:
        assert first.record[key] == second.record[key]


@pytest.mark.parametrize("method", ["auto", "nuts", "gibbs", "tempering"])
def test_processes_make_the_same_draws(model, processes, method):
    # Eleven chains pool their warm-up as eight and three.
    options = dict(
        method=method,
        chains=11,
        draws=50,
        thin=2,
        seed=4,
        init=[{"mu": mu} for mu in range(11)],
    )
    assert_same_run(
        model.sample(**options), model.sample(executor=processes, **options)
    )


@pytest.mark.filterwarnings("ignore:.*diverged")
def test_so_does_a_program_that_is_compiled_again_as_it_runs(processes):
    model = ergode.Model(
        EXAMPLES / "../suite/control_flow.stan", EXAMPLES / "../suite/control_flow.json"
    )
    assert "compiled again" in model.describe()
    starts = [model.constrain(np.full(model.dim, 0.01 * chain)) for chain in range(11)]
    options = dict(chains=11, warmup=60, max_depth=3, draws=5, seed=1, init=starts)
    assert_same_run(
        model.sample(**options), model.sample(executor=processes, **options)
    )


def test_targets_and_systems_travel_too(processes):
    pytest.importorskip("cloudpickle")
    walk = ergode.kernels.metropolis(lambda x, context: x + context.rng.normal())
    for sampled in [
        ergode.Target(
            lambda x: -x @ x, variables={"a": (), "b": 2}, gradient=lambda x: -2 * x
        ),
        ergode.System(lambda rng: rng.normal(), lambda x: -x * x, walk),
    ]:
        assert_same_run(
            sampled.sample(seed=1, draws=20),
            sampled.sample(seed=1, draws=20, executor=processes),
        )
    with pytest.raises(ZeroDivisionError) as caught:
        ergode.Target(lambda x: 1 / 0, dim=1).sample(executor=processes)
    assert "<lambda>" in str(caught.value.__cause__)


def test_threads_need_no_pickle():
    lock = threading.Lock()
    target = ergode.Target(lambda x: -x @ x + lock.locked(), dim=1)
    with ThreadPoolExecutor(2) as executor:
        assert_same_run(
            target.sample(seed=1, draws=20),
            target.sample(seed=1, draws=20, executor=executor),
        )


def test_what_an_executor_cant_do_is_refused_before_anything_is_sent(model, tmp_path):
    executor = Watched(None)
    for options in [dict(until_ess=100), dict(keep=["nu"])]:
        with pytest.raises(ValueError, match=next(iter(options))):
            model.sample(executor=executor, **options)
    for where in [executor, None]:
        with pytest.raises(ValueError, match="more memory.*`output`"):
            model.sample(executor=where, draws=10**13)
    with ThreadPoolExecutor(2) as threads:
        assert_same(
            model.sample(executor=threads, output=tmp_path), ergode.load(tmp_path)
        )
    with pytest.raises(OSError, match="already holds a fit"):
        model.sample(executor=executor, output=tmp_path)
    assert executor.tasks == 0


def test_ctrl_c_keeps_the_chains_that_had_finished(model):
    release = threading.Event()

    def interrupt(chains):
        if chains[0][1]:
            signal.raise_signal(signal.SIGINT)

    with ThreadPoolExecutor(1) as pool:
        executor = Watched(
            pool, lambda number: number == 2 and pool.submit(release.wait, 60)
        )
        with pytest.warns(ergode.SamplingWarning, match="Interrupted"):
            fit = model.sample(
                method="nuts", seed=1, executor=executor, progress=interrupt
            )
        release.set()
    assert not fit.complete
    np.testing.assert_array_equal(
        fit["mu"], model.sample(method="nuts", seed=1)["mu"][:1]
    )


def test_many_data_sets_are_each_sent_once():
    options = dict(code=FOLDS, datasets=DATASETS, data=SHARED, seed=10, draws=200)
    with ProcessPoolExecutor(
        1, mp_context=multiprocessing.get_context("spawn")
    ) as process:
        executor = Watched(process)
        fits = ergode.sample_many(executor=executor, **options)
    assert (executor.carriers, executor.arguments) == (1, len(DATASETS))
    for here, there in zip(ergode.sample_many(**options), fits, strict=True):
        assert_same(here, there)
    assert_same(
        fits[3],
        ergode.Model(code=FOLDS, data=SHARED | DATASETS[3]).sample(seed=13, draws=200),
    )
    assert len({fit["mu"].tobytes() for fit in fits}) == 28


def test_a_bad_data_set_is_named(processes):
    with pytest.raises(ergode.DataError, match=r"(?s)`y`.*datasets\[1\]"):
        ergode.sample_many(
            code=NORMAL,
            datasets=[{"y": Y}, {"y": Y[1:]}],
            data={"N": 7},
            executor=processes,
        )


def test_ctrl_c_keeps_the_fits_so_far():
    def datasets():
        yield from DATASETS[:2]
        signal.raise_signal(signal.SIGINT)

    with pytest.warns(ergode.SamplingWarning, match="Interrupted"):
        assert (
            len(ergode.sample_many(code=FOLDS, datasets=datasets(), data=SHARED)) == 2
        )


@pytest.mark.filterwarnings("ignore:.*diverged")
def test_a_dask_cluster_survives_the_death_of_a_worker(dask):
    model = ergode.Model(
        EXAMPLES / "eight_schools.stan", EXAMPLES / "eight_schools.json"
    )
    options, killed = dict(chains=16, draws=200, thin=20, seed=1), []

    def kill_a_worker(number):
        # By now both workers have the model, and chains in the middle of their warm-up.
        if number == 60:
            killed.append(min(dask.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    executor = Watched(dask.get_executor(), kill_a_worker)
    assert_same_run(model.sample(**options), model.sample(executor=executor, **options))
    assert killed and killed[0] not in dask.run(os.getpid).values()

    options = dict(code=FOLDS, datasets=DATASETS, data=SHARED, seed=10, draws=50)
    executor = Watched(dask.get_executor())
    for here, there in zip(
        ergode.sample_many(**options),
        ergode.sample_many(executor=executor, **options),
        strict=True,
    ):
        assert_same(here, there)
    assert executor.carriers < len(DATASETS) / 2
