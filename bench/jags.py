"""Running one chain of JAGS, which must be on the path."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench import child
from bench.mode import Options

Values = dict[str, Any]


def dump(values: Values) -> str:
    """In R's format, which has matrices by columns."""

    def literal(value: Any) -> str:
        if not isinstance(value, list):
            return json.dumps(value)
        if not isinstance(value[0], list):
            return f"c({', '.join(map(repr, value))})"
        columns = [entry for column in zip(*value, strict=True) for entry in column]
        return f"structure({literal(columns)}, .Dim = c({len(value)}, {len(value[0])}))"

    return "".join(f'"{name}" <- {literal(value)}\n' for name, value in values.items())


def sample(
    model: str,
    values: tuple[Values, Values],
    kept: Sequence[str],
    lengths: tuple[int, int],
    fit: Path,
    options: Options,
) -> float:
    """Writes the draws to `fit` as CSV, given the data and the starting values, and
    the lengths of warm-up and of the draws. Returns the seconds that those two took.
    """
    if not shutil.which("jags"):
        raise child.Skip("jags is not on the path")
    folder, (data, start), (warmup, draws) = fit.parent, values, lengths
    start = start | {".RNG.name": "base::Mersenne-Twister", ".RNG.seed": options.seed}
    for name, text in dict(model=model, data=dump(data), start=dump(start)).items():
        (folder / name).write_text(text)
    script = [
        f'model in "{folder}/model"',
        f'data in "{folder}/data"',
        "compile",
        f'parameters in "{folder}/start"',
        "initialize",
        f'samplers to "{folder}/begun"',
        f"update {warmup}",
        *(f"monitor {name}" for name in kept),
        f"update {draws}",
        f'parameters to "{folder}/ended"',
        f'coda *, stem("{folder}/")',
        "exit\n",
    ]
    (folder / "script").write_text("\n".join(script))
    try:
        child.run(["jags", folder / "script"], options.limit)
    except child.Failure as failure:
        raise child.Skip(failure) from None
    # The file has each variable's draws in turn, as lines of an iteration and a value.
    columns = (folder / "chain1.txt").read_text().split()[1::2]
    rows = [[f"x.{number + 1}" for number in range(len(columns) // draws)]]
    rows += [columns[draw::draws] for draw in range(draws)]
    fit.write_text("".join(",".join(row) + "\n" for row in rows))
    # JAGS reports no times, so two files that it writes mark them.
    return (folder / "ended").stat().st_mtime - (folder / "begun").stat().st_mtime
