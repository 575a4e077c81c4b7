"""Plots each program's ratios: `python -m bench.plot PICTURE
NAME=RESULTS.json...`, from `--json` files.
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from bench.mode import column

PANELS = {
    "Gradient speed, times stanli's fast mode": ("gradient", "gradient ratio"),
    "Effective draws per second, times the best peer's": ("fit", "speed ratio"),
}


def main(picture: str, *named: str) -> None:
    results = {
        name: json.loads(Path(path).read_text())
        for name, path in (each.split("=", 1) for each in named)
    }
    figure = Figure(figsize=(11, 4), layout="constrained")
    for axes, (title, (mode, ratio)) in zip(
        figure.subplots(1, len(PANELS)), PANELS.items(), strict=True
    ):
        for name, modes in results.items():
            ratios = sorted(column(modes[mode], ratio).values())
            ranks = [100 * (rank + 0.5) / len(ratios) for rank in range(len(ratios))]
            axes.plot(ranks, ratios, ".", label=f"{name} ({len(ratios)})")
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set(title=title, yscale="log", xlabel="Programs, from worst to best (%)")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
        axes.legend(loc="upper left")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
