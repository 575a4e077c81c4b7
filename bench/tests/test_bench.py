"""The tool's own judgements, with no peer and no build: `python -m pytest bench`."""

import math
import sys
from pathlib import Path

import pytest

from bench import against, child, draws, fit
from bench.mode import Mode, Options, Row, spread
from bench.programs import (
    ODE_TOLERANCE,
    ROOT,
    TOLERANCE,
    Density,
    Program,
    distance,
    find,
)


def density(value: float, *gradient: float) -> list[Density]:
    return [{"log_density": value, "gradient": list(gradient)}]


def a_fit(seconds: float, gradients: int, r_hat: float = 1.0) -> dict[str, float]:
    return dict(
        seconds=seconds,
        gradient_evaluations=gradients,
        ess_bulk=900,
        ess_tail=100,
        r_hat=r_hat,
    )


def test_only_programs_with_data_and_a_matching_name_are_found(tmp_path: Path) -> None:
    for name in [
        "a1.stan",
        "a1.json",
        "a1.reference.json",
        "a2.stan",
        "b.stan",
        "b.json",
    ]:
        (tmp_path / name).touch()
    assert [program.name for program in find(tmp_path, "")] == ["a1", "b"]
    assert [program.name for program in find(tmp_path, "^a")] == ["a1"]


def test_only_ode_programs_get_the_loose_tolerance() -> None:
    tolerances = {
        program.name: program.tolerance for program in find(ROOT / "suite", "")
    }
    assert [tolerances.pop(name) for name in ("ode_nonstiff", "ode_stiff")] == [
        ODE_TOLERANCE
    ] * 2
    assert set(tolerances.values()) == {TOLERANCE}


def test_errors_are_relative_to_scale() -> None:
    assert distance(density(-200, 1000, 0), density(-200, 1000, 1)) == pytest.approx(
        1e-3
    )
    assert distance(density(-200, 1000, 0), density(-202, 1000, 1)) == pytest.approx(
        1e-2
    )
    assert distance(density(0, 0), density(0, 1e-12)) == pytest.approx(1e-12)


@pytest.mark.parametrize("found", [density(-math.inf, 1, 2), density(0, 1, math.nan)])
def test_what_is_not_finite_never_agrees(found: list[Density]) -> None:
    assert distance(density(0, 1, 2), found) == math.inf


def test_each_ratio_is_to_the_best_converged_peer() -> None:
    unconverged = a_fit(0.001, 1, r_hat=1.2)
    row = fit.compare(
        {
            "ergode": a_fit(1, 500),
            "fast": a_fit(3, 9000),
            "frugal": a_fit(8, 250),
            "x": unconverged,
        }
    )
    assert (row["ergode /s"], row["ergode cost"]) == (100, 5)
    assert (row["speed ratio"], row["cost ratio"]) == pytest.approx((3, 0.5))
    assert row["note"] == "x: R-hat 1.20"


def test_ergode_fails_only_where_a_peer_converges() -> None:
    assert "failed" in fit.compare(
        {"ergode": a_fit(1, 1, r_hat=1.1), "peer": a_fit(1, 1)}
    )
    assert "failed" not in fit.compare(
        {"ergode": a_fit(1, 1, r_hat=1.1), "peer": {"problem": "out of time"}}
    )


def test_gaps_count_both_sides_errors_and_the_number_of_comparisons() -> None:
    assert draws.score(
        {"mean": 2, "mcse_mean": 0.3}, {"mean": 1, "mcse_mean": 0.4}, "mean"
    ) == pytest.approx(2)
    assert draws.critical_score(1) == pytest.approx(2.576, abs=1e-3)
    assert draws.critical_score(1000) == pytest.approx(4.417, abs=1e-3)


def test_ratios_are_summarised() -> None:
    assert (
        spread("x", {"a": 16.0, "b": 1.0})
        == "x, over 2: geometric mean 4, median 8.5, worst 1 (b), 16 (a)"
    )


def test_one_failure_does_not_stop_a_run(tmp_path: Path) -> None:
    def measure(program: Program, _: Options) -> Row:
        raise {"ours": child.Failure, "theirs": child.Skip}[program.name]("why")

    programs = [Program(Path("ours.stan")), Program(Path("theirs.stan"))]
    rows = Mode("", (), measure).run(
        programs, Options(1, 1, 0, 4, 1, 2, tmp_path, tmp_path, None, None)
    )
    assert rows == [
        {"program": "ours", "failed": "why"},
        {"program": "theirs", "skipped": "why"},
    ]


def test_children_lose_blas_settings_and_report_why_they_failed(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    with pytest.raises(child.Failure, match="KeyError: 'OPENBLAS_CORETYPE'"):
        child.run(
            [sys.executable, "-c", "import os; os.environ['OPENBLAS_CORETYPE']"], 60
        )


def test_a_child_that_hangs_is_stopped() -> None:
    with pytest.raises(child.Failure, match="out of time"):
        child.run([sys.executable, "-c", "import signal; signal.pause()"], 0.1)


def test_gains_are_capped_and_need_every_run_to_finish() -> None:
    def run(seconds: float, **more: object) -> against.Run:
        return a_fit(0, 0) | dict(processor_seconds=seconds, divergences=0) | more

    row = against.compare([run(1, problems=[]), run(4, problems=["ess"])], [run(6)])
    assert row["gain"] == pytest.approx(3)
    assert (row["clean"], row["base clean"], row["note"]) == ("1/2", "0/1", "ess")
    assert against.compare([run(1)], [run(500)])["gain"] == 100
    assert "failed" in against.compare([run(1), None], [run(6)])
    assert "gain" not in against.compare([run(1)], [None])
