"""Runs the manual's examples on the installed ergode, and checks its links.

python manual.py            every page
python manual.py PAGE...    only those

CONTRIBUTING.md says how to write an example so that it is checked.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WIDTH = 80

BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>.*) -->\n)? *```(?P<language>\w*)\n(?P<text>(?s:.*?))^ *```$",
    re.MULTILINE,
)
LINK = re.compile(r'\]\(([^)\s]+)\)|src="([^"]+)"')
REPOSITORY_PATH = re.compile(
    r"`((?:crates|python|docs|bench|suite|examples|tools|\.ci)/[\w./-]*)`"
)
NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?( m?s\b)?")
# The sampler's choices follow rounding, which differs between processors.
CHOICE = re.compile(r"^Note: auto chose .*(\n  .*)*", re.MULTILINE)
# The name, mean and Monte Carlo error in a row of a sampler's summary.
ESTIMATE = re.compile(r"^(\S+) +(\S+) +(\S+)(?: +\S+){6} +1\.\d{3}$", re.MULTILINE)


class Mistake(Exception):
    """The manual says something that is not so."""


@dataclass
class Block:
    line: int
    mark: str
    language: str
    text: str


def blocks(page: str) -> Iterator[Block]:
    for found in BLOCK.finditer(page):
        line = page.count("\n", 0, found.start("text"))
        text = textwrap.dedent(found["text"])
        yield Block(line, found["mark"] or "", found["language"], text)


def run_shell(block: Block) -> str:
    # Building the command again would add nothing to the installed one.
    script = block.text.replace("cargo run --release -- ", "ergode ")
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        check=False,
    )
    if result.returncode != (1 if block.mark == "fails" else 0):
        raise Mistake(f"the exit status is {result.returncode}:\n{result.stdout}")
    return result.stdout


def run_python(block: Block, names: dict[str, object]) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(block.text, names)  # noqa: S102
    return output.getvalue()


def comparable(text: str, numbers_vary: bool) -> str:
    if numbers_vary:
        text = NUMBER.sub("#", CHOICE.sub("", text))
    return " ".join(text.split())


def check_output(shown: Block, output: str) -> None:
    """What is shown must be a part of the output, with anything at each `...`."""
    numbers_vary = shown.mark == "numbers vary"
    parts = comparable(shown.text, numbers_vary).split("...")
    pattern = ".*".join(re.escape(part.strip()) for part in parts)
    if not re.search(pattern, comparable(output, numbers_vary)):
        raise Mistake(f"the output is:\n{output}")
    means = {name: float(mean) for name, mean, _ in ESTIMATE.findall(output)}
    for name, mean, error in ESTIMATE.findall(shown.text):
        # Both means have that error, so this is over four of their difference's.
        if abs(means[name] - float(mean)) > 6 * float(error):
            raise Mistake(f"the mean of {name} is {means[name]}, and not {mean}")


def run_examples(page: str) -> None:
    """In the current folder. Python's blocks share their variables."""
    names: dict[str, object] = {"__name__": "__main__"}
    output = ""
    for block in blocks(page):
        try:
            if block.mark == "not run":
                output = ""
            elif file := re.fullmatch(r"file: (\S+)", block.mark):
                Path(file[1]).write_text(block.text, encoding="utf-8")
            elif edit := re.fullmatch(r"edit: (\S+), line (\d+)", block.mark):
                lines = Path(edit[1]).read_text(encoding="utf-8").splitlines(True)
                lines[int(edit[2]) - 1] = block.text
                Path(edit[1]).write_text("".join(lines), encoding="utf-8")
            elif block.language == "sh":
                output = run_shell(block)
            elif block.language == "python":
                output = run_python(block, names)
            elif block.language == "text":
                check_output(block, output)
        except Exception as error:
            error.add_note(f"This was in the block at line {block.line}.")
            raise


def prose(path: Path) -> str:
    return BLOCK.sub("", path.read_text(encoding="utf-8"))


def anchors(path: Path) -> set[str]:
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}


def flaws(path: Path) -> Iterator[str]:
    text = prose(path)
    for link in map("".join, LINK.findall(text)):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        is_found = target.exists() and (not anchor or anchor in anchors(target))
        if not is_found and "://" not in link:
            yield f"the link to {link} leads nowhere"
    for name in REPOSITORY_PATH.findall(text):
        if not (ROOT / name).exists():
            yield f"there is no {name}"
    for line in text.splitlines():
        # A table's row or a tag can't be wrapped, and nor can a link or code.
        words = re.sub(r"`[^`]*`|\[[^]]*\]", "word", line).split()
        if len(line) > WIDTH and line[0] not in "|<!" and len(words) > 2:
            yield f"this line is over {WIDTH} columns: {line}"


def check_page(path: Path) -> None:
    if found := list(flaws(path)):
        sys.exit("\n".join(found))
    # The contributors' commands build and test the project.
    if path != ROOT / "README.md" and path.parent != ROOT / "docs":
        return
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(ROOT / "examples", "examples")
        os.environ["HOME"] = folder
        os.environ["PATH"] = os.pathsep.join(
            [sysconfig.get_path("scripts"), os.environ["PATH"]]
        )
        run_examples(path.read_text(encoding="utf-8"))


def main() -> None:
    pages = [Path(name).resolve() for name in sys.argv[1:]]
    if len(pages) == 1:
        check_page(pages[0])
        return
    everywhere = ["*.md", "docs/**/*.md", "examples/*.md", "suite/*.md"]
    pages = pages or sorted(page for it in everywhere for page in ROOT.glob(it))
    failed = []
    for page in pages:
        # A process of its own, so that no page leans on another's imports.
        command = [sys.executable, __file__, str(page)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            failed.append(str(page.relative_to(ROOT)))
            print(f"{failed[-1]}:\n{result.stderr}")
    if failed:
        sys.exit(f"These pages failed: {', '.join(failed)}")
    print(f"All {len(pages)} pages passed.")


if __name__ == "__main__":
    main()
