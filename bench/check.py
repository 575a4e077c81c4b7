"""Log densities and gradients against stanli's, on every instruction set."""

from bench import ergode, peers
from bench.mode import Mode, Options, Row, cell
from bench.programs import TOLERANCE, Program, distance

# Each is a cap: a processor that lacks one runs the best that it has.
ISAS = ("portable", "avx2", "avx512")


def measure(program: Program, options: Options) -> Row:
    expected = peers.ask("density.evaluate", program, options.limit, seed=options.seed)
    points = [result["point"] for result in expected]
    errors = {
        isa: distance(expected, ergode.densities(program, points, isa, options))
        for isa in ISAS
    }
    row: Row = {"dimension": len(points[0]), **errors, "tolerance": program.tolerance}
    if max(errors.values()) > program.tolerance:
        row["failed"] = "over the tolerance"
    return row


def summarise(rows: list[Row]) -> list[str]:
    lines = []
    for label, loose in [("without ODEs", False), ("with ODEs", True)]:
        group = [
            row
            for row in rows
            if "tolerance" in row and (row["tolerance"] > TOLERANCE) == loose
        ]
        if group:
            error, name = max(
                (row[isa], row["program"]) for row in group for isa in ISAS
            )
            lines.append(
                f"Largest error of {len(group)} {label}: {cell(error)} ({name})"
            )
    return lines


MODE = Mode(
    "Error of log density and gradient against stanli's exact mode, relative to their scale",
    ("dimension", *ISAS, "tolerance"),
    measure,
    summarise,
)
