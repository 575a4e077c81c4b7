"""Checks an installed ergode by fitting a model whose posterior is known. It needs
nothing from the checkout.

python smoke.py PATH    the command at that path
python smoke.py         the package that this Python has, and its command
"""

import json
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping
from pathlib import Path

PROGRAM = """
data { int N; array[N] int y; }
parameters { vector<lower=0>[N] rate; }
model { rate ~ gamma(3, 2); y ~ poisson(rate); }
"""
# More than the widest vector holds, and an odd number.
COUNTS = [0, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
DATA = {"N": len(COUNTS), "y": COUNTS}


def check(what: str, estimates: Mapping[str, Mapping[str, float]]) -> None:
    """Each rate is gamma(3 + y, 3)."""
    for n, count in enumerate(COUNTS, 1):
        found, mean, sd = (
            estimates[f"rate[{n}]"],
            (3 + count) / 3,
            (3 + count) ** 0.5 / 3,
        )
        assert found["mcse_mean"] < 0.05 * sd, found
        assert abs(found["mean"] - mean) < 5 * found["mcse_mean"], (found, mean)
        assert abs(found["sd"] - sd) < 5 * found["mcse_sd"], (found, sd)
    print(f"{what} finds the exact posterior.")


def check_command(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str) -> bytes:
            return subprocess.run(
                [path, *arguments], cwd=folder, check=True, stdout=subprocess.PIPE
            ).stdout

        Path(folder, "model.stan").write_text(PROGRAM)
        Path(folder, "data.json").write_text(json.dumps(DATA))
        run(
            "sample",
            "model.stan",
            "--data",
            "data.json",
            "--output",
            "fit",
            "--seed",
            "1",
        )
        rows = json.loads(run("summary", "fit", "--json"))["variables"]
        run("report", "fit")
        assert "rate[11]" in Path(folder, "fit", "report.html").read_text(
            encoding="utf-8"
        )
    check(str(path), {row["name"]: row for row in rows})


def check_package() -> None:
    import ergode

    check(
        ergode.__file__,
        ergode.Model(code=PROGRAM, data=DATA).sample(seed=1).summary().variables,
    )
    check_command(Path(sysconfig.get_path("scripts"), "ergode"))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        check_command(Path(sys.argv[1]).absolute())
    else:
        check_package()
