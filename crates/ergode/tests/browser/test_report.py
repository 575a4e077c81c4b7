"""Opens reports in headless Chromium, as local files, and uses them as a reader would.

It runs the release build of `ergode`, and the browser that `ERGODE_CHROMIUM` names or
that is on PATH.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[4]
ERGODE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "ergode"
EXAMPLES = ROOT / "examples"
CENTRED_SCHOOLS = """
data { int J; vector[J] y; vector[J] sigma; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model { mu ~ normal(0, 5); tau ~ cauchy(0, 5); theta ~ normal(mu, tau); y ~ normal(theta, sigma); }
"""

Open = Callable[[Path], Page]


def ergode(*arguments: str | Path) -> str:
    return subprocess.run(
        [ERGODE, *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def sample(folder: Path, program: str, *options: str | Path) -> Path:
    (folder / "model.stan").write_text(program)
    ergode(
        "sample",
        folder / "model.stan",
        "--output",
        folder / "fit",
        "--seed",
        "1",
        *options,
    )
    return folder / "fit"


def write_chains(folder: Path, names: list[str], chains: list[np.ndarray]) -> Path:
    for number, draws in enumerate(chains, 1):
        np.savetxt(
            folder / f"{number}.csv",
            draws,
            "%.5g",
            ",",
            header=",".join(names),
            comments="",
        )
    return folder


def column(page: Page, number: int) -> list[str]:
    return page.locator(f"#summary td:nth-child({number})").all_text_contents()


def headings(page: Page) -> list[str]:
    return page.locator("section:visible h2").all_text_contents()


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    names = [
        os.environ.get("ERGODE_CHROMIUM"),
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    path = next(filter(None, (shutil.which(name) for name in names if name)), None)
    assert path, "install Chromium, or name it in ERGODE_CHROMIUM"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def open_report(browser: Browser) -> Iterator[Open]:
    """Opens a fit's report offline. The page must log no error and ask for nothing but
    itself.
    """
    context = browser.new_context(offline=True, viewport={"width": 1200, "height": 900})
    surprises: list[str] = []

    def open_page(fit: Path) -> Page:
        address = Path(ergode("report", fit).strip()).as_uri()
        page = context.new_page()
        page.on("pageerror", lambda error: surprises.append(str(error)))
        page.on("console", lambda message: surprises.append(message.text))
        page.on("request", lambda request: surprises.extend({request.url} - {address}))
        page.goto(address)
        return page

    yield open_page
    context.close()
    assert not surprises


@pytest.fixture(scope="module")
def schools(tmp_path_factory: pytest.TempPathFactory) -> Path:
    options = [
        "--data",
        str(EXAMPLES / "eight_schools.json"),
        "--method",
        "nuts",
        "--step-size",
        "0.3",
    ]
    return sample(tmp_path_factory.mktemp("schools"), CENTRED_SCHOOLS, *options)


def test_the_verdict_leads_and_the_worst_is_plotted_first(
    open_report: Open, schools: Path
) -> None:
    page, verdict = (
        open_report(schools),
        json.loads(ergode("summary", schools, "--json"))["verdict"],
    )
    assert headings(page)[0].startswith("Warning")
    assert headings(page)[1:] == [
        "Summary",
        "Plots, worst first",
        "Pairs",
        "Energy",
        "Chains",
    ]
    messages = [problem["message"] for problem in verdict["problems"]]
    assert page.locator("#verdict strong").all_text_contents() == messages
    worst = next(
        problem["variables"][0]
        for problem in verdict["problems"]
        if problem["variables"]
    )
    card = page.locator(".card").first
    assert card.locator("h3").text_content() == column(page, 1)[0] == worst
    captions = card.locator("figcaption").all_text_contents()
    assert captions == ["Trace", "Ranks", "Density", "Autocorrelation by lag"]
    assert (
        card.locator("path.trace").count()
        == page.locator("#energy figure").count()
        == 4
    )


def test_the_summary_sorts_filters_and_leads_to_plots(
    open_report: Open, schools: Path
) -> None:
    page = open_report(schools)
    for descending in (False, True):
        page.get_by_role("button", name="Mean").click()
        means = [float(mean) for mean in column(page, 3)]
        assert len(means) == 11 and means == sorted(means, reverse=descending)
    page.get_by_role("button", name="Name").click()
    page.get_by_role("link", name="theta[7]").click()
    assert page.locator(".card h3").first.text_content() == "theta[7]"
    page.get_by_label("Filter by name").fill("TAU theta[2")
    assert column(page, 1) == ["tau", "theta[2]"]
    assert sorted(page.locator(".card h3").all_text_contents()) == ["tau", "theta[2]"]


def test_pairs_mark_the_divergences_in_the_neck(
    open_report: Open, schools: Path
) -> None:
    page = open_report(schools)
    chains = json.loads(ergode("summary", schools, "--json"))["chains"]
    plot = page.locator("#pairs svg").first

    def across(style: str) -> list[float]:
        path = plot.locator(f"path.{style}").first.get_attribute("d") or ""
        return [float(point.split()[0]) for point in path.split("M")[1:]]

    assert (plot.get_attribute("aria-label") or "").startswith("tau")
    assert len(across("divergent")) == min(
        500, sum(chain["divergences"] for chain in chains)
    )
    assert np.median(across("divergent")) < np.median(across("cloud"))
    page.get_by_label("Variable 1").select_option("lp__")
    assert (plot.get_attribute("aria-label") or "").startswith("lp__ against")


def test_it_follows_the_colour_scheme_and_fits_a_phone(
    open_report: Open, schools: Path
) -> None:
    page = open_report(schools)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize("method", ["random-walk", "mala", "ula", "gibbs"])
def test_methods_without_energy_and_awkward_values(
    open_report: Open, tmp_path: Path, method: str
) -> None:
    program = """
        parameters { real x; } model { x ~ std_normal(); }
        generated quantities { int k = x > 1; real one = 1; real gap = x > 1 ? not_a_number() : x; }"""
    page = open_report(sample(tmp_path, program, "--method", method))
    assert (
        "Energy" not in headings(page)
        and page.locator("path.divergent[d*=M]").count() == 0
    )
    assert column(page, 1)[-2:] == ["gap", "one"] and column(page, 12)[-2].endswith(
        "not finite"
    )
    assert (
        page.locator(".card h3").count() == 4
        and page.get_by_text("Frequency").count() == 1
    )


@pytest.mark.parametrize("lengths", [[0, 0], [1], [3, 0, 2], [700, 41]])
def test_fits_that_stopped_early(
    open_report: Open, tmp_path: Path, lengths: list[int]
) -> None:
    chains = [
        np.random.default_rng(length).normal(size=(length, 4)) for length in lengths
    ]
    fit = write_chains(tmp_path, ["energy__", "divergent__", "a", "b"], chains)
    for file in fit.glob("*.csv"):
        file.write_text("# num_samples = 1000\n" + file.read_text())
    page = open_report(fit)
    assert "incomplete" in page.locator("#verdict").inner_text()
    assert page.locator(".card").count() == (2 if any(lengths) else 0)


def test_names_stay_text(open_report: Open, tmp_path: Path) -> None:
    names = [
        "</script><b>a</b>",
        "<img src=b onerror=console.log(1)>",
        "<!--<script>",
        "&lt;{{}}",
        "θ",
    ]
    (folder := tmp_path / "<b>fit").mkdir()
    page = open_report(
        write_chains(
            folder, names, list(np.random.default_rng(1).normal(size=(2, 20, 5)))
        )
    )
    assert (
        sorted(column(page, 1))
        == sorted(page.locator(".card h3").all_text_contents())
        == sorted(names)
    )
    assert page.locator("h1").text_content() == "<b>fit"
    assert page.locator("b, img").count() == 0


def test_ten_thousand_parameters(open_report: Open, tmp_path: Path) -> None:
    chains = np.random.default_rng(1).normal(size=(2, 50, 10_000))
    chains[0, :, 7776] += 50
    page = open_report(
        write_chains(
            tmp_path, [f"x.{index + 1}" for index in range(10_000)], list(chains)
        )
    )
    assert (tmp_path / "report.html").stat().st_size < 5e6
    assert page.locator("#summary nav span").text_content() == "1–15 of 10,000"
    assert page.locator(".card h3").first.text_content() == "x[7777]"
    page.locator("#summary").get_by_label("Next page").click()
    assert page.locator("#summary nav span").text_content() == "16–30 of 10,000"
    page.get_by_label("Filter by name").fill("x[9999]")
    assert column(page, 1) == ["x[9999]"]
