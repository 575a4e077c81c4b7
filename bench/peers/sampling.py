"""The peers' fits, at their defaults, reported as the `race` example reports ergode's.

Neither peer says how many gradients initialisation took, so their counts are slightly
low.
"""

import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import nutpie
import stanli
from nutpie.compile_stan import CompiledStanModel

from bench.peers.diagnostics import diagnose, estimate
from bench.programs import Program

CHAINS, DRAWS = 4, 1000
CORES = min(CHAINS, os.cpu_count() or 1)


@contextmanager
def timed(limit: float) -> Iterator[dict[str, float]]:
    """Times a fit, leaving out imports and diagnostics. At the limit the alarm ends the
    process.
    """
    result: dict[str, float] = {}
    signal.setitimer(signal.ITIMER_REAL, limit)
    started = time.perf_counter()
    yield result
    result["seconds"] = time.perf_counter() - started
    signal.setitimer(signal.ITIMER_REAL, 0)


def with_stanli(program: Program, seed: int, limit: float) -> dict[str, float]:
    warmup = 1000
    with timed(limit) as result:
        model = stanli.Model(program.source, program.data, fast_math=True)
        # Only saved iterations report their gradients.
        settings = dict(chains=CHAINS, warmup=warmup, samples=DRAWS, save_warmup=True)
        fit = model.sample(**settings, seed=seed, parallel_chains=CORES, refresh=0)
    result["gradient_evaluations"] = float(fit["n_leapfrog__"].sum())
    return result | diagnose(fit.draws()[:, warmup:, : len(model.constrained_names)])


def stanli_verdicts(program: Program, seeds: list[int]) -> list[dict[str, Any]]:
    """For each seed, whether a fit passes Stan's usual checks, and the mean and its
    error of each answer.
    """
    model = stanli.Model(program.source, program.data, fast_math=True)
    parameters, runs = len(model.constrained_names), []
    for seed in seeds:
        fit = model.sample(
            chains=CHAINS, samples=DRAWS, seed=seed, parallel_chains=CORES, refresh=0
        )
        draws = fit.draws()
        worst, e_bfmi = diagnose(draws[:, :, :parameters]), np.asarray(fit.ebfmi())
        has_mixed = (
            worst["r_hat"] <= 1.01
            and min(worst["ess_bulk"], worst["ess_tail"]) >= 100 * CHAINS
        )
        clean = has_mixed and e_bfmi.min() >= 0.3 and not fit["divergent__"].any()
        answers = [
            estimate(draws[:, :, at]) for at in range(parameters, draws.shape[2])
        ]
        runs.append({"clean": bool(clean), "answers": answers})
    return runs


def with_nutpie(
    program: Program, seed: int, limit: float, adaptation: Any
) -> dict[str, float]:
    """Runs nutpie on stanli's library, so that it pays for no C++ compiler."""
    names = stanli.Model(program.source, program.data).constrained_names
    library = nutpie._lib.StanLibrary(stanli._runtime_lib_path())
    with timed(limit) as result:
        code = program.source.read_text()
        manifest = {
            "build_id": stanli.build_id(),
            "mir": stanli.stan_to_mir(code),
            "name": "m",
        }
        # Spliced as text, so that the peer isn't charged for Python's parsing of the
        # data.
        fields = program.data.read_text().strip().removeprefix("{").lstrip()
        data = f'{{"__stanli": {json.dumps(manifest)}{"" if fields == "}" else ","}{fields}'
        model = nutpie._lib.StanModel(library, {}, {}, {}, seed, data, None)
        compiled = CompiledStanModel(
            dims={}, _coords={}, code=code, data=None, library=library, model=model
        )
        settings: Any = dict(
            chains=CHAINS, draws=DRAWS, cores=CORES, seed=seed, adaptation=adaptation
        )
        trace = nutpie.sample(
            compiled, **settings, progress_bar=False, return_raw_trace=True
        )
    draws, statistics = trace.get_arrow_trace()
    result["gradient_evaluations"] = float(
        sum(chain["n_steps"].to_numpy().sum() for chain in statistics)
    )
    variables = {name.partition("[")[0] for name in names}
    columns = [
        np.array([chain[name].to_pylist()[-DRAWS:] for chain in draws])
        for name in variables
    ]
    return result | diagnose(
        np.concatenate(
            [column.reshape(CHAINS, DRAWS, -1) for column in columns], axis=2
        )
    )


def with_walnutpie(program: Program, seed: int, limit: float) -> dict[str, float]:
    """Also on stanli's library. It is held to the same number of draws, where it would
    stop early.
    """
    import walnutpie

    with timed(limit) as result:
        model = stanli.bridgestan_model(program.source, data=program.data)
        chains = walnutpie.walnuts_stan(
            model, num_chains=CHAINS, seed=seed, min_sampling_iter=DRAWS
        )
    return result | diagnose(
        np.array([chain.data[:, : model.param_num()] for chain in chains])
    )
