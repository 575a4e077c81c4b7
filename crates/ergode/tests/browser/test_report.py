"""Opens reports in headless Chromium, as local files, and uses them as a reader would.

It runs the release build of `ergode`, and the browser that `ERGODE_CHROMIUM` names or
that is on PATH.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import Browser, Page, ViewportSize, expect, sync_playwright

ROOT = Path(__file__).resolve().parents[4]
ERGODE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release" / "ergode"
EXAMPLES = ROOT / "examples"
CENTRED_SCHOOLS = """
data { int J; vector[J] y; vector[J] sigma; }
parameters { real mu; real<lower=0> tau; vector[J] theta; }
model { mu ~ normal(0, 5); tau ~ cauchy(0, 5); theta ~ normal(mu, tau); y ~ normal(theta, sigma); }
"""

Open = Callable[..., Page]
PHONE: ViewportSize = {"width": 360, "height": 740}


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


def cards(page: Page) -> list[str]:
    return page.locator(".card h3").all_text_contents()


def focused(page: Page) -> str:
    return str(page.evaluate("document.activeElement.textContent"))


def resize(page: Page, size: ViewportSize) -> None:
    page.set_viewport_size(size)
    page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")


def travel(page: Page, steps: int) -> None:
    """Goes back or forward within the page."""
    page.evaluate(
        "steps => new Promise(done => { addEventListener('popstate', () => done()); history.go(steps); })",
        steps,
    )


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

    def open_page(fit: Path, *options: str) -> Page:
        address = Path(ergode("report", fit, *options).strip()).as_uri()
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
        "Intervals",
        "Pairs",
        "Energy",
        "Chains",
        "Predictive checks",
        "Cross-validation",
        "Sensitivity",
        "Program",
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
    page.locator("#summary").get_by_role("link", name="theta[7]").click()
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
    resize(page, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    sizes = page.locator("svg text").evaluate_all(
        """all => all.map(it =>
            parseFloat(getComputedStyle(it).fontSize) * Math.hypot(it.getCTM().a, it.getCTM().b))"""
    )
    assert len(sizes) > 100 and min(sizes) > 11.5

    page.locator("#summary .scrolls").evaluate("it => it.scrollLeft = it.scrollWidth")
    cells = page.locator("#summary tbody tr").first.locator("td")
    name, problems = cells.first.bounding_box(), cells.last.bounding_box()
    assert name and problems
    assert 0 <= name["x"] < problems["x"] < PHONE["width"] - problems["width"]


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
    assert column(page, 1)[-2:] == ["gap", "one"]
    assert column(page, 12)[-1].endswith("not finite")
    assert (
        page.locator(".card .panels").count() == 4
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
    assert page.locator(".card .panels").count() == (2 if any(lengths) else 0)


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

    # The last in line has no plots, and the page gives a command that makes them.
    page.get_by_label("Filter by name").fill("")
    page.get_by_role("button", name="Problems").click()
    last = column(page, 1)[0]
    page.locator("#summary tbody a").first.click()
    assert "no room for the plots of" in page.locator("#plots .limit").inner_text()
    assert "no room" in page.locator("#pairs .limit").inner_text()
    _, _, _, option, names, *_ = shlex.split(page.locator(".card code").inner_text())
    more = open_report(tmp_path, option, names)
    assert cards(more) == [last] and more.locator("path.trace").count() == 2
    assert "1 of the fit's 10,000" in more.locator("#summary .limit").inner_text()


@pytest.mark.parametrize("chains", [4, 8])
def test_every_parameter_of_a_large_fit_has_its_plots(
    open_report: Open, tmp_path: Path, chains: int
) -> None:
    random = np.random.default_rng(1)
    draws = random.integers(1000, size=(chains, 600, 1551)) / 8
    draws[:, :, 0] = random.random((chains, 600)) < 0.2
    names = ["divergent__", *(f"alpha.{index + 1}" for index in range(1550))]
    page = open_report(write_chains(tmp_path, names, list(draws)))
    assert (tmp_path / "report.html").stat().st_size < 5e6
    assert page.get_by_label("Variable 1").locator("option").count() == 1550
    assert "no room" not in page.locator("main").inner_text()

    page.get_by_role("button", name="Problems").click()
    last = column(page, 1)[0]
    page.locator("#summary tbody a").first.click()
    assert cards(page) == [last] and page.locator(".card path.trace").count() == 4
    page.get_by_label("Variable 1").select_option(last)
    cloud = page.locator("#pairs svg").first.locator("path.cloud")
    dots = cloud.evaluate_all("all => all.map(it => it.getAttribute('d')).join('')")
    assert dots.count("M") == 250 and "NaN" not in dots


def test_the_filter_takes_lists_and_either_spelling(
    open_report: Open, tmp_path: Path
) -> None:
    names = ["mu", "tau", "alpha.3", "alpha.30", "alpha.300", "m.1.2", "m.2.1"]
    draws = np.random.default_rng(1).normal(size=(2, 20, len(names)))
    page = open_report(write_chains(tmp_path, names, list(draws)))
    page.get_by_role("button", name="Name").click()
    for text, expected in {
        "mu, tau": ["mu", "tau"],
        "tau,mu;": ["mu", "tau"],
        "alpha.300": ["alpha[300]"],
        "alpha.3": ["alpha[3]"],
        "alpha[30]": ["alpha[30]"],
        "alpha[30": ["alpha[30]"],
        "alph": ["alpha[3]", "alpha[30]", "alpha[300]"],
        "m[1, 2], mu": ["mu", "m[1,2]"],
        "m.2.1": ["m[2,1]"],
        "m[2,": ["m[2,1]"],
        "sigma": [],
    }.items():
        page.get_by_label("Filter by name").fill(text)
        assert column(page, 1) == expected, text
        assert sorted(cards(page)) == sorted(expected), text


def test_back_and_forward_restore_the_controls_with_the_content(
    open_report: Open, schools: Path
) -> None:
    page = open_report(schools)

    def state() -> list[object]:
        return [
            page.get_by_label("Filter by name").input_value(),
            page.get_by_label("Only problems").is_checked(),
            page.get_by_label("Variable 1").input_value(),
            page.locator("[aria-sort]").inner_text(),
            column(page, 1),
            cards(page),
            page.locator("#pairs svg").first.get_attribute("aria-label"),
        ]

    first = state()
    page.get_by_label("Filter by name").fill("theta")
    page.get_by_label("Only problems").check()
    page.get_by_label("Variable 1").select_option("theta[3]")
    page.get_by_role("button", name="Mean").click()
    chosen = state()
    page.locator("#worst a").click()
    jumped = state()
    assert first != chosen != jumped and jumped[0] == ""
    travel(page, -1)
    assert state() == chosen and focused(page) == page.locator("#worst a").inner_text()
    travel(page, 1)
    assert state() == jumped
    travel(page, -1)
    page.goto("about:blank")
    page.go_back()
    assert state() == chosen
    page.reload()
    assert state() == chosen


def test_the_focus_follows_a_jump_and_stays_on_a_pager(
    open_report: Open, schools: Path
) -> None:
    page = open_report(schools)
    page.locator("#summary").get_by_role("link", name="theta[7]").press("Enter")
    assert page.evaluate("document.activeElement.matches('.card h3')")
    assert focused(page) == "theta[7]"
    travel(page, -1)
    assert page.evaluate("document.activeElement.matches('#summary a')")
    assert focused(page) == "theta[7]"

    page.locator("#plots").get_by_label("Next page").focus()
    for _ in range(4):
        page.keyboard.press("Enter")
    assert page.locator("#plots nav span").inner_text() == "11–11 of 11"
    assert focused(page) == "›"


def test_the_first_screen_names_the_worst_and_links_to_the_evidence(
    open_report: Open, schools: Path
) -> None:
    page = open_report(schools)
    resize(page, PHONE)
    worst = next(name for name in column(page, 1) if name != "lp__")
    assert (
        page.locator("#worst")
        .inner_text()
        .startswith(f"The worst parameter is {worst} ")
    )
    expect(page.locator("#worst a")).to_be_in_viewport(ratio=1)

    problems = json.loads(ergode("summary", schools, "--json"))["verdict"]["problems"]
    assert {"divergences", "ess"} <= {problem["kind"] for problem in problems}
    for number, problem in enumerate(problems):
        page.locator("#verdict .evidence").nth(number).locator("a").first.click()
        sections = {"divergences": "Pairs", "e_bfmi": "Energy"}
        assert focused(page) == (
            sections.get(problem["kind"]) or problem["variables"][0]
        )
        expect(page.locator(":focus")).to_be_in_viewport()


GROUPS = """data { int N, J; vector[N] y; array[N] int<lower=1, upper=J> site; }
parameters { vector[J] a; }
model { a ~ normal(0, 10); y ~ normal(a[site], 1); }  // <b>&amp;</script>
"""


def test_intervals_have_labels_and_the_program_is_shown(
    open_report: Open, tmp_path: Path
) -> None:
    (tmp_path / "y.csv").write_text("site,y\nNew York,5\n<b>east,-4\nwest,0.5\n")
    fit = sample(tmp_path, GROUPS, "--data", tmp_path / "y.csv")
    page = open_report(fit)
    assert page.locator("#program pre").text_content() == GROUPS
    assert page.locator("b").count() == 0

    def labels() -> list[str]:
        return page.locator("#intervals text[text-anchor=end]").all_text_contents()

    assert labels() == ["a[<b>east]", "a[New York]", "a[west]"]
    rows = json.loads(ergode("summary", fit, "--json"))["variables"][1:]
    ends = [row[end] for row in rows for end in ("q5", "q95")]
    path = page.locator("path.interval").get_attribute("d") or ""
    pixels = [float(point.split()[0]) for point in re.split("[ML]", path)[1:]]
    assert np.corrcoef(ends, pixels)[0, 1] > 0.99999
    page.get_by_label("Sort by median").check()
    assert labels() == ["a[<b>east]", "a[west]", "a[New York]"]
    for text in ["a[new york]", "a.2"]:
        page.get_by_label("Filter by name").fill(text)
        assert column(page, 1) == ["a[New York]"]


def test_modes_have_their_weights(open_report: Open, tmp_path: Path) -> None:
    page = open_report(sample(tmp_path, (EXAMPLES / "position.stan").read_text()))
    places, weights = (
        page.locator(f"#modes td:nth-child({number})").all_text_contents()
        for number in (1, 2)
    )
    assert places[0].startswith("north = 4.") and places[1].startswith("north = -4.")
    draws = [
        line.rsplit(",", 1)[1]
        for chain in tmp_path.glob("fit/*.csv")
        for line in chain.read_text().splitlines()
        if line[0] not in "#l"
    ]
    south = 100 * np.mean([draw.startswith("-") for draw in draws])
    assert float(weights[1].rstrip("%")) == pytest.approx(south, abs=0.06)
    assert page.locator("#modes figcaption").all_text_contents() == ["north"]


def test_the_checks_of_the_model_are_shown_or_explained(
    open_report: Open, tmp_path: Path
) -> None:
    program = """data { int N; vector[N] y; } parameters { real mu; }
        model { mu ~ normal(0, 0.1); y ~ normal(mu, 1); }"""
    y = np.random.default_rng(1).normal(3, 1, 100)
    (tmp_path / "y.json").write_text(json.dumps({"y": list(y)}))
    fit = sample(tmp_path, program, "--data", tmp_path / "y.json")
    page = open_report(fit)
    resize(page, PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.locator("#predictive svg").count() == 2
    assert page.locator("#predictive path.observed").count() > 0
    name, mean, *_, share = (
        page.locator("#predictive tbody tr").first.locator("td").all_text_contents()
    )
    assert (name, mean, share) == ("mean(y)", f"{y.mean():.3f}", "0.00")
    elpd = json.loads(ergode("loo", fit, "--json"))["elpd_loo"]
    assert page.locator("#accuracy td").nth(1).inner_text() == f"{elpd:.1f}"
    assert "doesn't reproduce mean(y)" in page.locator("#of-model").inner_text()
    page.locator("#of-model").get_by_role("link", name="Sensitivity").click()
    assert focused(page) == "Sensitivity"
    assert page.locator("#sensitivity td").last.inner_text() == "prior-data conflict"

    (tmp_path / "y.json").unlink()
    page = open_report(fit)
    assert "need the fit's data" in page.locator("#no-checks").inner_text()
    assert "Sensitivity" not in headings(page)
