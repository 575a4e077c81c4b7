"""Prints from_mpmath.jsonl: expressions and `~` statements in x, evaluated from their
definitions.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from mpmath import mp

# Enough to tell 1 + exp(-800) from 1.
mp.dps = 420


def case(expression: str, definition: Callable[[Any], Any], *points: float) -> None:
    step = mp.mpf(10) ** -40
    for x in points:
        slope = (definition(x + step) - definition(x - step)) / (2 * step)
        statement = expression if "~" in expression else f"target += {expression}"
        program = f"parameters {{ real x; }} model {{ {statement}; }}"
        values = {
            "log_density": float(definition(mp.mpf(x))),
            "gradient": [float(slope)],
        }
        print(json.dumps({"program": program, "point": [x], **values}))


def log_beta_cdf(a: Any, b: Any, x: Any) -> Any:
    return mp.log(mp.betainc(a, b, 0, x, regularized=True))


def log_beta_survival(a: Any, b: Any, x: Any) -> Any:
    return log_beta_cdf(b, a, 1 - x)


def log_student_cdf(freedom: Any, x: Any) -> Any:
    tail = mp.exp(log_beta_cdf(freedom / 2, 0.5, freedom / (freedom + x * x))) / 2
    return mp.log(tail if x < 0 else 1 - tail)


def log_negative_binomial(count: int, mean: int, shape: Any) -> Any:
    ways = mp.binomial(count + shape - 1, count)
    return mp.log(
        ways * (mean / (mean + shape)) ** count * (shape / (mean + shape)) ** shape
    )


LOGITS = (-800, -25, 0, 25, 200)
case("inv_logit(x)", mp.sigmoid, *LOGITS)
case("log1p_exp(x)", lambda x: mp.log(1 + mp.exp(x)), *LOGITS)
case("log_sum_exp(x, 0)", lambda x: mp.log(1 + mp.exp(x)), *LOGITS)
case("bernoulli_logit_lpmf(1 | x)", lambda x: mp.log(mp.sigmoid(x)), *LOGITS)
case(
    "bernoulli_logit_glm_lpmf({1} | [[1]], 0, [x]')",
    lambda x: mp.log(mp.sigmoid(x)),
    *LOGITS,
)
case(
    "binomial_logit_lpmf(2 | 5, x)",
    lambda x: mp.log(10 * mp.sigmoid(x) ** 2 * mp.sigmoid(-x) ** 3),
    *LOGITS,
)

SCORES = (-1e5, -40, -30.01, -29.9, -10, 0, 1e-9, 3, 10, 30)
case("normal_lcdf(x | 0, 1)", lambda x: mp.log(mp.ncdf(x)), *SCORES)
case("normal_lccdf(-x | 0, 1)", lambda x: mp.log(mp.ncdf(x)), *SCORES)
case(
    "normal_lcdf(1 | x, exp(x))", lambda x: mp.log(mp.ncdf(1, x, mp.exp(x))), -1, 0.4, 3
)
case("std_normal_lcdf(x)", lambda x: mp.log(mp.ncdf(x)), -10, 0.4, 3)
case("std_normal_lccdf(x)", lambda x: mp.log(mp.ncdf(-x)), -3, 0.4, 10)
case(
    "normal_lccdf([1, 2] | x, 2 * x)",
    lambda x: mp.log(mp.ncdf(x, 1, 2 * x) * mp.ncdf(x, 2, 2 * x)),
    0.4,
)
case(
    "0.5 ~ normal(x, 1) T[0, ]",
    lambda x: -((x - 0.5) ** 2) / 2 - mp.log(mp.ncdf(x)),
    -2,
    0.4,
)
case(
    "cauchy_lcdf(x | 0, 1)",
    lambda x: mp.log(0.5 + mp.atan(x) / mp.pi),
    -1e20,
    -1,
    0,
    1,
    2,
    1e20,
)
case("exponential_lcdf(x | 2)", lambda x: mp.log(1 - mp.exp(-2 * x)), 1e-20, 1, 50)
case("student_t_lccdf(2 | x, 0, 1)", lambda x: log_student_cdf(x, -2), 4)
for freedom in (3, 400):
    cdf = partial(log_student_cdf, mp.mpf(freedom))
    case(
        f"student_t_lcdf(x | {freedom}, 0, 1)",
        cdf,
        -1e6,
        -200,
        -3,
        -1e-5,
        0,
        1e-9,
        1e-7,
        0.5,
        40,
    )
for a, b in [(1, 30), (2.5, 700), (900, 1500)]:
    case(f"beta_lcdf(x | {a}, {b})", partial(log_beta_cdf, a, b), 1e-4, 0.3, 0.9)
    case(f"beta_lccdf(x | {a}, {b})", partial(log_beta_survival, a, b), 1e-4, 0.3, 0.9)
case("beta_lcdf(0.3 | x, 2 * x)", lambda x: log_beta_cdf(x, 2 * x, 0.3), 0.4, 5)
case("beta_cdf(0.3 | x, 2 * x)", lambda x: mp.exp(log_beta_cdf(x, 2 * x, 0.3)), 0.4, 5)
case(
    "inc_beta(2 * x, 3 + x, x)",
    lambda x: mp.exp(log_beta_cdf(2 * x, 3 + x, x)),
    0.1,
    0.8,
)

case(
    "neg_binomial_2_lpmf(7 | 3, x)",
    partial(log_negative_binomial, 7, 3),
    0.5,
    199,
    201,
    1e6,
)
case("lbeta(x, 2.5)", lambda x: mp.log(mp.beta(x, 2.5)), 0.5, 199, 201, 1e6)
case("trigamma(x)", lambda x: mp.psi(1, x), 0.3, 40)

# What stanli lacks.
MIXTURE = "log_mix([x, 1 - x]', {})"
case(
    MIXTURE.format("[x, -2]'"),
    lambda x: mp.log(x * mp.exp(x) + (1 - x) * mp.exp(-2)),
    0.3,
)
case(
    MIXTURE.format("{x, -2}"),
    lambda x: mp.log(x * mp.exp(x) + (1 - x) * mp.exp(-2)),
    0.3,
)
case(
    MIXTURE.format("{[x, 0]', [0, 1]'}"),
    lambda x: mp.log((x * mp.exp(x) + 1 - x) * (x + (1 - x) * mp.e)),
    0.3,
)
case("norm1([x, -2 * x, 1])", lambda x: 3 * x + 1, 0.7)
case("norm2([x, -2])", lambda x: mp.hypot(x, 2), 0.7)
case("distance([x, 1]', [3, 5])", lambda x: mp.hypot(x - 3, 4), 0.7)
case("trace([[x, 2], [3, x * x]])", lambda x: x + x * x, 0.7)
case("log_determinant_spd([[2, x], [x, 1]])", lambda x: mp.log(2 - x * x), 0.7)
case(
    "chol2inv(cholesky_decompose([[2, x], [x, 1]]))[1, 2]",
    lambda x: -x / (2 - x * x),
    0.7,
)
case("symmetrize_from_lower_tri([[1, 2], [x, 4]])[1, 2]", lambda x: x, 0.7)
case("sub_row([[1, 2, 3], [4, 5, x]], 2, 2, 2)[2]", lambda x: x, 0.7)
case("to_array_2d([[1, x, 3], [4, 5, 6]])[1, 2]", lambda x: x, 0.7)
case(
    "gp_exp_quad_cov({1.0, 2}, {4.0, 5, 6}, x, 3)[2, 3]",
    lambda x: x * x * mp.exp(mp.mpf(-16) / 18),
    0.7,
)
case("x * round(-2.5) + to_int(-2.7)", lambda x: -3 * x - 2, 0.7)

# What stanli gets wrong: a truncation counts once for each element, and each axis has
# its own length scale.
case(
    "[0, 0, 0] ~ normal(x, 1) T[-1, 2]",
    lambda x: -3 * (x * x / 2 + mp.log(mp.ncdf(2, x) - mp.ncdf(-1, x))),
    0.4,
)
case(
    "gp_exp_quad_cov({[1, 0]', [0, 2]'}, 2, {x, 4})[1, 2]",
    lambda x: 4 * mp.exp(-(x**-2 + 0.25) / 2),
    0.7,
)
