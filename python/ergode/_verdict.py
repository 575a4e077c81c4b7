"""Warns of what is wrong with a new fit, whichever way it was made."""

from ._errors import VerdictWarning, warn
from ._fit import Fit


def judge(fit: Fit, failure: str | None, prefix: str = "") -> None:
    """`failure` says why generated quantities failed, if they did. Each warning starts
    with `prefix`.
    """
    if failure:
        warn(prefix + failure)
    if fit.record.get("course", {}).get("spliced"):
        warn(
            f"{prefix}The fit was resumed by another version or processor, and differs from an unbroken run."
        )
    if not fit.complete:
        # Whoever has pressed Ctrl-C doesn't want to wait for a summary.
        draws = sum(map(len, fit.rows))
        warn(
            f"{prefix}Interrupted. The fit has the {draws} draws so far, which `fit.summary()` can check."
        )
    elif problems := fit.summary().problems:
        lines = [f"- {problem['message']} {problem['advice']}" for problem in problems]
        warn("\n".join([f"{prefix}The result may be wrong.", *lines]), VerdictWarning)
