"""Means, standard deviations and 5% and 95% quantiles against reference draws.

The reference for NAME is NAME.json, as posteriordb keeps them: a list of chains, each a
map from a name such as "theta[1]" to its values.
"""

import json
import math
from statistics import NormalDist
from typing import Any

from bench import ergode
from bench.child import Failure
from bench.mode import Mode, Options, Row, cell, column
from bench.programs import Program

# The chance that a correct sampler fails anywhere in a run, shared equally among its
# programs.
FALSE_ALARM = 0.01
# Chains that barely move have so wide an error that they agree with anything.
LEAST_ESS = 100


def estimates(chains: list[list[float]]) -> dict[str, float]:
    # Late, as these are slow to import and the other modes do without.
    import numpy as np
    from arviz_stats.base import array_stats

    draws = np.array(chains)
    errors = {
        f"mcse_{name}": float(array_stats.mcse(draws, method=name))
        for name in ("mean", "sd")
    }
    return {"mean": float(draws.mean()), "sd": float(draws.std(ddof=1)), **errors}


def score(ours: dict[str, Any], theirs: dict[str, float], statistic: str) -> float:
    """The gap between two estimates, in their joint Monte Carlo standard errors."""
    if ours[statistic] == theirs[statistic]:
        return 0
    error = f"mcse_{statistic}"
    if ours[statistic] is None or ours[error] is None:
        return math.inf
    return float(
        abs(ours[statistic] - theirs[statistic])
        / math.hypot(ours[error], theirs[error])
    )


def quantile_score(
    ours: dict[str, Any], chains: list[list[float]], percent: int
) -> float:
    """Likewise for the share of the reference draws, which are taken as independent,
    below our quantile.
    """
    draws, quantile, share = (
        [draw for chain in chains for draw in chain],
        ours[f"q{percent}"],
        percent / 100,
    )
    if quantile is None or not ours["ess_tail"]:
        return 0 if quantile == min(draws) == max(draws) else math.inf
    below = sum(draw <= quantile for draw in draws) / len(draws)
    # On the arcsine scale, a share has the same error whatever it is.
    gap = 2 * abs(math.asin(math.sqrt(below)) - math.asin(math.sqrt(share)))
    return gap / math.sqrt(1 / ours["ess_tail"] + 1 / len(draws))


def critical_score(comparisons: int) -> float:
    """Bonferroni's two-sided bound, which holds however the comparisons are correlated."""
    return -NormalDist().inv_cdf(FALSE_ALARM / comparisons / 2)


def measure(program: Program, options: Options) -> Row:
    assert options.reference_draws
    chains = json.loads((options.reference_draws / program.data.name).read_text())
    theirs = {name: estimates([chain[name] for chain in chains]) for name in chains[0]}
    ours = ergode.summary(program, {name.partition("[")[0] for name in theirs}, options)
    if missing := theirs.keys() - ours.keys():
        raise Failure(f"the fit has no {min(missing)}")
    scores = {
        f"{statistic} of {name}": score(ours[name], theirs[name], statistic)
        for name in theirs
        for statistic in ("mean", "sd")
    } | {
        f"{percent}% quantile of {name}": quantile_score(
            ours[name], [chain[name] for chain in chains], percent
        )
        for name in theirs
        for percent in (5, 95)
    }
    worst, allowed = (
        max(scores, key=scores.__getitem__),
        critical_score(len(scores) * options.programs),
    )
    row: Row = {
        "comparisons": len(scores),
        "least ESS": min(ours[name]["ess_bulk"] or math.inf for name in theirs),
        "rms gap": math.sqrt(sum(gap**2 for gap in scores.values()) / len(scores)),
        "worst gap": scores[worst],
        "allowed": allowed,
    }
    if scores[worst] > allowed:
        row["failed"] = f"the {worst} is too far out"
    elif row["least ESS"] < LEAST_ESS:
        row["failed"] = "too few effective draws to judge"
    return row


def summarise(rows: list[Row]) -> list[str]:
    gaps, counts = column(rows, "rms gap"), column(rows, "comparisons")
    if not gaps:
        return []
    total = sum(counts.values())
    rms = math.sqrt(sum(counts[name] * gap**2 for name, gap in gaps.items()) / total)
    worst, name = max((gap, name) for name, gap in column(rows, "worst gap").items())
    return [
        f"Over {total} comparisons: rms gap {cell(rms)} (1 is expected), worst {cell(worst)} ({name})"
    ]


MODE = Mode(
    "Gaps from the means, sds and quantiles of reference draws, in Monte Carlo standard errors",
    ("comparisons", "least ESS", "rms gap", "worst gap", "allowed"),
    measure,
    summarise,
)
