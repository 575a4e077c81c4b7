"""Measures the report of a made-up fit: `python -m bench.report PARAMETERS CHAINS
DRAWS`.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

ERGODE = Path(__file__).resolve().parents[1] / "target" / "release" / "ergode"
# A frame's callback runs before it is painted, and a timer set there runs after.
PAINTED = """addEventListener("load", () =>
    requestAnimationFrame(() => setTimeout(() => (window.painted = performance.now()))))"""
SORT = """() => {
    const start = performance.now();
    document.querySelector("#summary th:nth-child(3) button").click();
    document.body.offsetHeight;
    return performance.now() - start;
}"""


def write_fit(folder: Path, parameters: int, chains: int, draws: int) -> None:
    """Independent normal draws in fields of eight bytes. One in fifty is marked
    divergent.
    """
    random = np.random.default_rng(1)
    fields = np.array(
        [b"%+.4f," % value for value in random.normal(size=1 << 16)], dtype="S8"
    )
    names = [
        "divergent__",
        "energy__",
        *(f"theta.{index + 1}" for index in range(parameters)),
    ]
    for chain in range(chains):
        with open(folder / f"chain_{chain + 1}.csv", "wb") as file:
            file.write(",".join(names).encode() + b"\n")
            for _ in range(draws):
                row = fields[
                    random.integers(len(fields), size=len(names), dtype=np.uint16)
                ]
                row[0] = b"%.5f," % (random.random() < 0.02)
                file.write(row.tobytes()[:-1] + b"\n")


def open_once(browser: Browser, report: Path) -> tuple[float, float, float]:
    """Milliseconds until the page is painted, of processor time until then, and to sort
    the summary.
    """
    page = browser.new_page()
    page.add_init_script(PAINTED)
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(report.as_uri())
    opens = page.wait_for_function("window.painted").json_value()
    metrics = {
        metric["name"]: metric["value"]
        for metric in tools.send("Performance.getMetrics")["metrics"]
    }
    sorts = page.evaluate(SORT)
    page.close()
    return opens, 1e3 * metrics["TaskDuration"], sorts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("parameters", "chains", "draws"):
        parser.add_argument(name, type=int)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        write_fit(Path(folder), **vars(parser.parse_args()))
        start = time.perf_counter()
        _, _, usage = os.wait4(subprocess.Popen([ERGODE, "report", folder]).pid, 0)
        seconds, report = time.perf_counter() - start, Path(folder, "report.html")
        print(
            f"written in {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of processor time)"
        )
        print(f"peak memory {usage.ru_maxrss * 1024 / 1e6:.0f} MB")
        print(
            f"{report.stat().st_size / 1e6:.2f} MB, with plots of",
            report.read_text().count('"plots":{'),
        )

        chromium = shutil.which(os.environ.get("ERGODE_CHROMIUM", "chromium"))
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu"]
        )
        runs = [open_once(browser, report) for _ in range(5)]
        opens, busy, sorts = map(statistics.median, zip(*runs, strict=True))
        print(
            f"opens in {opens:.0f} ms ({busy:.0f} ms of the page's thread), sorts in {sorts:.0f} ms"
        )


if __name__ == "__main__":
    main()
