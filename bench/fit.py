"""Whole fits, from source to draws, against the best peer that converges on each
program.

Effective draws are the least bulk or tail ESS of any parameter, over 4 chains of 1,000
draws.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from bench import ergode, peers
from bench.child import Failure
from bench.mode import Mode, Options, Row, column, spread
from bench.programs import Program

MAX_R_HAT = 1.05
# A peer's imports and diagnostics don't count towards its time limit.
GRACE_SECONDS = 300
# Nor is it waited for once it could no longer be the best, even with this many
# effective draws.
MOST_EFFECTIVE = 8000
# Start-up decides the fits that a peer finishes in this time.
BRIEF_SECONDS = 0.25
PEERS = {
    "nutpie": ("sampling.with_nutpie", {"adaptation": "diag"}),
    "low-rank": ("sampling.with_nutpie", {"adaptation": "low_rank"}),
    "stanli": ("sampling.with_stanli", {}),
}


def measure(program: Program, options: Options) -> Row:
    fits, limit = (
        {"ergode": attempt(partial(ergode.race, program, options))},
        float(options.limit),
    )
    for name, (job, settings) in PEERS.items():
        ask = partial(
            peers.ask,
            job,
            program,
            limit + GRACE_SECONDS,
            seed=options.seed,
            limit=limit,
        )
        fit = fits[name] = attempt(partial(ask, **settings))
        if not problem(fit):
            limit = min(limit, MOST_EFFECTIVE * fit["seconds"] / effective_draws(fit))
    row = compare(fits)
    if "speed ratio" in row:
        seconds = ergode.command_seconds(program, options, "--chains", options.chains)
        row["command ratio"] = row["speed ratio"] * fits["ergode"]["seconds"] / seconds
    return row


def attempt(run: Callable[[], Any]) -> Any:
    try:
        return run()
    except Failure as failure:
        return {"problem": str(failure)}


def effective_draws(fit: dict[str, Any]) -> float:
    return float(min(fit["ess_bulk"], fit["ess_tail"]))


def problem(fit: dict[str, Any]) -> str | None:
    if "problem" in fit:
        return str(fit["problem"])
    if None in (fit["r_hat"], fit["ess_bulk"], fit["ess_tail"]):
        return "no diagnostics"
    return None if fit["r_hat"] <= MAX_R_HAT else f"R-hat {fit['r_hat']:.2f}"


def compare(fits: dict[str, Any]) -> Row:
    """Each ratio is to the peer that is best by that measure, and is over 1 where
    ergode is better.
    """
    problems = {name: why for name, fit in fits.items() if (why := problem(fit))}
    effective = {
        name: effective_draws(fit) for name, fit in fits.items() if name not in problems
    }
    speed = {name: draws / fits[name]["seconds"] for name, draws in effective.items()}
    cost = {
        name: fits[name]["gradient_evaluations"] / draws
        for name, draws in effective.items()
    }
    row: Row = {"fits": fits, "converged": list(effective)}
    for name in effective:
        row |= {f"{name} /s": speed[name], f"{name} cost": cost[name]}
    rivals = effective.keys() - {"ergode"}
    if rivals and "ergode" in effective:
        row["speed ratio"] = speed["ergode"] / max(speed[name] for name in rivals)
        row["brief"] = any(fits[name]["seconds"] < BRIEF_SECONDS for name in rivals)
        row["cost ratio"] = min(cost[name] for name in rivals) / cost["ergode"]
    if problems:
        # Some posteriors defeat every sampler, and those say nothing against ergode.
        remark = "failed" if rivals and "ergode" in problems else "note"
        row[remark] = "; ".join(f"{name}: {why}" for name, why in problems.items())
    return row


def summarise(rows: list[Row]) -> list[str]:
    converged = [set(row["converged"]) for row in rows]
    counts = ", ".join(
        f"{name} {sum(name in names for names in converged)}" for name in SAMPLERS
    )
    return [
        f"Converged: {counts}; ergode alone {converged.count({'ergode'})}; none {converged.count(set())}",
        spread(
            "Effective draws per second, times the best peer's",
            column(rows, "speed ratio"),
        ),
        *(
            spread(
                f"Where {which} finishes in {BRIEF_SECONDS} s",
                column(group, "speed ratio"),
            )
            for which, brief in (("a peer", True), ("no peer", False))
            if (group := [row for row in rows if row.get("brief") is brief])
        ),
        spread("With the command line's whole time", column(rows, "command ratio")),
        spread(
            "Gradients per effective draw, times fewer than the best peer's",
            column(rows, "cost ratio"),
        ),
    ]


SAMPLERS = ("ergode", *PEERS)
MODE = Mode(
    "Effective draws per second (/s) and gradients per effective draw (cost), against stanli and nutpie",
    (
        *(f"{name} /s" for name in SAMPLERS),
        "speed ratio",
        "command ratio",
        *(f"{name} cost" for name in SAMPLERS),
        "cost ratio",
    ),
    measure,
    summarise,
)
