"""The command line."""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import bench
from bench import (
    against,
    agreement,
    approximate,
    check,
    draws,
    field,
    fit,
    from_python,
    gradient,
    integers,
    libraries,
    methods,
    modes,
    quantities,
    reference,
    scale,
    styles,
    threads,
    verdicts,
)
from bench.integers import growth
from bench.mode import Options
from bench.programs import ROOT, find
from bench.structure import growth as field_growth


def parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=(bench.__doc__ or "").splitlines()[0],
        epilog="Build first: cargo build --release -p ergode --bins --example race",
    )
    parser.add_argument(
        "folder", nargs="?", type=Path, default=ROOT / "suite", help="default: suite/"
    )
    add = parser.add_argument_group("modes (default: the first three)").add_argument
    add("--check", action="store_true", help=check.MODE.title)
    add("--gradient", action="store_true", help=gradient.MODE.title)
    add("--fit", action="store_true", help=fit.MODE.title)
    add("--quantities", action="store_true", help=quantities.MODE.title)
    add("--threads", action="store_true", help=threads.MODE.title)
    add("--from-python", action="store_true", help=from_python.MODE.title)
    add("--libraries", action="store_true", help=libraries.MODE.title)
    add("--methods", action="store_true", help=methods.MODE.title)
    add("--integers", action="store_true", help=integers.MODE.title)
    add("--integer-growth", action="store_true", help=growth.MODE.title)
    add("--field-growth", action="store_true", help=field_growth.MODE.title)
    add("--draws", type=Path, metavar="REFERENCE_DRAWS", help=draws.MODE.title)
    add("--reference", type=Path, metavar="CMDSTAN", help=reference.MODE.title)
    add("--approximate", type=Path, metavar="CMDSTAN", help=approximate.MODE.title)
    add("--field", type=Path, metavar="CMDSTAN", help=field.MODE.title)
    add("--against", type=Path, metavar="RACE", help=against.MODE.title)
    add("--agreement", type=Path, metavar="ERGODE", help=agreement.MODE.title)
    add("--scale", action="store_true", help=scale.MODE.title)
    add("--styles", action="store_true", help=styles.MODE.title)
    add("--modes", action="store_true", help=modes.MODE.title)
    add("--verdicts", action="store_true", help=verdicts.MODE.title)
    add = parser.add_argument
    add(
        "--only",
        default="",
        metavar="REGEX",
        help="keep the programs whose name has a match",
    )
    add("--json", type=Path, metavar="FILE", help="also write every row here")
    add("--seed", type=int, default=1, help="of points and of samplers; default: 1")
    add(
        "--seeds",
        type=int,
        help="how many runs; default: 100 in --verdicts and 3 in --against",
    )
    add(
        "--peer-seeds",
        type=int,
        default=0,
        help="how many Stan runs there; default: none",
    )
    add(
        "--chains",
        type=int,
        default=4,
        help="of ergode in --fit, --against and --verdicts; the peers run 4; default: 4",
    )
    add(
        "--limit",
        type=int,
        default=120,
        metavar="SECONDS",
        help="for each run of either side; default: 120",
    )
    add(
        "--build",
        type=Path,
        default=ROOT / "target/release",
        help="holds ergode and examples/race",
    )
    add(
        "--cache",
        type=Path,
        default=ROOT / "target/cmdstan",
        help="keeps CmdStan's executables",
    )
    return parser


def main(scratch: Path) -> int:
    arguments = parser().parse_args()
    known = dict(
        reference=reference, check=check, gradient=gradient, fit=fit, draws=draws
    )
    known |= dict(from_python=from_python, approximate=approximate, modes=modes)
    known |= dict(against=against, agreement=agreement, quantities=quantities)
    known |= dict(threads=threads)
    own = dict(
        methods=methods,
        integers=integers,
        integer_growth=growth,
        field_growth=field_growth,
        libraries=libraries,
        field=field,
        scale=scale,
        styles=styles,
        verdicts=verdicts,
    )
    chosen = [name for name in known | own if getattr(arguments, name)] or [
        "check",
        "gradient",
        "fit",
    ]
    if own.keys().isdisjoint(chosen):
        programs = find(arguments.folder, arguments.only)
    elif len(chosen) == 1:
        programs = own[chosen[0]].programs(scratch, arguments.only)
    else:
        sys.exit(
            f"error: --{', --'.join(own)} have programs of their own, so each goes with no other mode"
        )
    if arguments.draws:
        programs = [
            program
            for program in programs
            if (arguments.draws / program.data.name).exists()
        ]
    if not programs:
        sys.exit(f"error: no program in {arguments.folder} fits the options")
    options = Options(
        seed=arguments.seed,
        seeds=arguments.seeds or (3 if arguments.against else 100),
        peer_seeds=arguments.peer_seeds,
        chains=arguments.chains,
        limit=arguments.limit,
        programs=len(programs),
        build=arguments.build,
        cache=arguments.cache,
        cmdstan=arguments.reference or arguments.approximate or arguments.field,
        reference_draws=arguments.draws,
        baseline=arguments.against or arguments.agreement,
    )

    print(f"Programs: {len(programs)}. Cores: {os.cpu_count()}. Seed: {options.seed}.")
    results = {}
    for name in chosen:
        results[name] = (known | own)[name].MODE.run(programs, options)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    return int(any("failed" in row for rows in results.values() for row in rows))


with tempfile.TemporaryDirectory() as folder:
    sys.exit(main(Path(folder)))
