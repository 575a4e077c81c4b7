"""Run `python -m bench.workflow race`, `errors FOLDER` or `million`."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

HERE = Path(__file__).parent


def run(
    *command: Any, errors: int | None = subprocess.DEVNULL
) -> tuple[Any, float, float]:
    """The JSON on a command's last line, its processor seconds and its megabytes."""
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        output.seek(0)
        last = (output.read().strip().splitlines() or [""])[-1]
    result = json.loads(last) if last.startswith("{") else None
    return result, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def simulate(name: str, rows: int) -> dict[str, Any]:
    """The regression has outliers and the counts are overdispersed, so that some
    Pareto k are high.
    """
    rng = np.random.default_rng(1)
    design = np.column_stack([np.ones(rows), rng.standard_t(5, (rows, 3))])
    group = rng.integers(40, size=rows)
    eta = design @ [1.0, 0.4, -0.3, 0.2]
    outcomes = {
        "regression": eta + rng.standard_t(1.5, rows),
        "counts": rng.poisson(np.exp(eta + 1.5) * rng.gamma(0.7, 1, rows)),
        "multilevel": rng.logistic(eta + rng.normal(0, 1, 40)[group]) > 0,
    }
    y = outcomes[name] * 1
    arrays = {"X": design, "y": y, "group": group + 1}
    return {"N": rows, "K": 4, "J": 40} | {k: v.tolist() for k, v in arrays.items()}


def sample(ergode: str, program: Path, data: Path, fit: Path, *options: Any) -> None:
    run(ergode, "sample", program, "--data", data, "--output", fit, *options)


def race(arguments: argparse.Namespace, folder: Path) -> None:
    for name, rows in [("regression", 200), ("counts", 300), ("multilevel", 2000)]:
        program = folder / f"{name}.stan"
        program.write_text((HERE / program.name).read_text())
        data = folder / f"{name}.json"
        data.write_text(json.dumps(simulate(name, rows)))
        sample(arguments.ergode, program, data, folder / name, "--seed", 1)
        theirs, _, _ = run(
            arguments.rscript, HERE / "peers.R", program, data, errors=None
        )
        for command, key in [("loo", "elpd_loo"), ("evidence", "log_evidence")]:
            ours, seconds, _ = run(arguments.ergode, command, folder / name, "--json")
            error = ours.get("mcse", ours["se"])
            print(
                f"{name} {command}: {ours[key]:.3f} (error {error:.3f}) in {seconds:.3f} s;"
                f" R has {theirs[key]:.3f} in {theirs[command]:.2f} s,"
                f" which is {theirs[command] / seconds:.0f} times as long;"
                f" mended {len(ours.get('mended', []))}"
            )
        print(
            f"  R left {theirs['high']} high k; its evidence has the error {theirs['se']:.3f}"
        )


def errors(arguments: argparse.Namespace, folder: Path) -> None:
    """Sets the spread of the evidence over independent fits beside its reported error."""
    for program in sorted(arguments.folder.glob("*.stan")):
        results = []
        for seed in range(arguments.seeds):
            fit = folder / f"{program.stem}-{seed}"
            sample(
                arguments.ergode,
                program,
                program.with_suffix(".json"),
                fit,
                "--seed",
                seed,
            )
            results.append(
                run(arguments.ergode, "evidence", fit, "--json", "--seed", seed)[0]
            )
        clean = [it for it in results if it and it["verdict"]["ok"]]
        line = f"{program.stem}: {len(clean)} of {len(results)} clean"
        if len(clean) > 2:
            spread = np.std([it["log_evidence"] for it in clean], ddof=1)
            error = np.sqrt(np.mean([it["se"] ** 2 for it in clean]))
            line += f", spread {spread:.4f}, reported {error:.4f}, ratio {spread / error:.2f}"
        print(line, flush=True)


def million(arguments: argparse.Namespace, folder: Path) -> None:
    program = folder / "model.stan"
    program.write_text((HERE / "counts.stan").read_text().partition("generated")[0])
    for rows in (100_000, 1_000_000):
        rng = np.random.default_rng(1)
        design = rng.normal(size=(rows, 4)).round(3)
        y = rng.poisson(np.exp(design @ [0.4, -0.3, 0.2, 0.1]))
        data = folder / "data.json"
        data.write_text(json.dumps({"X": design.tolist(), "y": y.tolist()}))
        fit = folder / str(rows)
        sample(arguments.ergode, program, data, fit, "--seed", 1)
        for command in ("loo", "evidence", "sensitivity"):
            _, seconds, megabytes = run(arguments.ergode, command, fit)
            print(
                f"{rows} rows, {command}: {seconds:.1f} s, {megabytes:.0f} MB",
                flush=True,
            )


def main() -> None:
    parts = {"race": race, "errors": errors, "million": million}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", nargs="?", type=Path, help="NAME.stan with NAME.json")
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--ergode", default="target/release/ergode")
    parser.add_argument("--rscript", default="Rscript", help="an R that has rstan")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        parts[arguments.part](arguments, Path(folder))


if __name__ == "__main__":
    main()
