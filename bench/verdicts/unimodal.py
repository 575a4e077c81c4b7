"""Targets with one mode, many with heavy tails, on which the test of the tails was
tuned.
"""

import numpy as np

from bench.verdicts.case import Case, midpoints, normal, quadrature


def student_3() -> Case:
    return Case(
        "parameters { real x; } model { x ~ student_t(3, 0, 1); }",
        {"x": 0, "abs(x)": 2 * 3**0.5 / np.pi, "x > 2.353363": 0.05},
    )


def student_5() -> Case:
    return Case(
        "parameters { real x; } model { x ~ student_t(5, 0, 1); }",
        {"x": 0, "square(x)": 5 / 3},
    )


def cauchy() -> Case:
    return Case(
        "parameters { real x; } model { x ~ cauchy(0, 1); }",
        {"x > 1": 0.25, "abs(x) > 12.706205": 0.05, "log(abs(x))": 0},
    )


def twenty_students() -> Case:
    return Case(
        "parameters { vector[20] x; } model { x ~ student_t(5, 0, 1); }",
        {"x[1]": 0, "mean(square(x))": 5 / 3, "x[2] > 2.015048": 0.05},
    )


def joint_student() -> Case:
    return Case(
        """parameters { vector[10] x; }
        model { x ~ multi_student_t(6, rep_vector(0, 10), add_diag(rep_matrix(0.8, 10, 10), 0.2)); }""",
        {"x[1]": 0, "square(x[2])": 1.5, "x[3] > 1.94318": 0.05},
    )


def one_student_of_fifty() -> Case:
    return Case(
        "parameters { real x; vector[49] z; } model { x ~ student_t(5, 0, 1); z ~ std_normal(); }",
        {"square(x)": 5 / 3, "z[1]": 0},
    )


def autoregression() -> Case:
    return Case(
        """parameters { vector[100] x; }
        model { x[1] ~ std_normal(); x[2:] ~ normal(0.9 * x[:99], sqrt(0.19)); }""",
        {"x[50]": 0, "x[1] * x[2]": 0.9},
    )


def ring() -> Case:
    return Case(
        "parameters { vector[2] x; } model { target += -0.5 * square((norm2(x) - 3) / 0.01); }",
        {"x[1]": 0, "square(x[2])": 4.5},
    )


def funnel() -> Case:
    return Case(
        "parameters { real v; vector[9] x; } model { v ~ normal(0, 3); x ~ normal(0, exp(v / 2)); }",
        {"v": 0, "v < -5": 0.04779},
    )


def banana() -> Case:
    return Case(
        "parameters { real x; real y; } model { x ~ std_normal(); y ~ normal(square(x), 0.5); }",
        {"x": 0, "y": 1},
    )


def small_shape() -> Case:
    return Case(
        "parameters { real<lower=0> x; } model { x ~ gamma(0.3, 1); }",
        {"x": 0.3, "log(x)": -3.502524},
    )


def few_points() -> Case:
    """With these priors the slope has a Student distribution, and the variance an
    inverse χ².
    """
    x, y = np.arange(8.0), np.array([1.2, 1.6, 3.4, 4.4, 4.4, 6.3, 6.6, 8.4])
    slope, intercept = np.polyfit(x, y, 1)
    return Case(
        """parameters { real a; real b; real<lower=0> sigma; }
        model { y ~ normal(a + b * x, sigma); target += -log(sigma); }""",
        {"b": slope, "square(sigma)": ((y - intercept - slope * x) ** 2).sum() / 4},
        dict(x=x, y=y),
    )


def logistic() -> Case:
    rng = np.random.default_rng(13)
    x = rng.normal(size=25)
    y = (rng.logistic(size=25) < 2 * x).astype(int)
    signs = 2 * y - 1
    return Case(
        "parameters { real a; real b; } model { [a, b] ~ normal(0, 10); y ~ bernoulli_logit(a + b * x); }",
        quadrature(
            [midpoints(-10, 10, 500), midpoints(-5, 25, 750)],
            lambda a, b: (
                normal(a, 0, 10)
                + normal(b, 0, 10)
                - sum(
                    np.logaddexp(0, -sign * (a + b * at))
                    for sign, at in zip(signs, x, strict=True)
                )
            ),
            {"a": lambda a, b: a, "b": lambda a, b: b},
        ),
        dict(x=x, y=y),
    )


CASES = [
    student_3,
    student_5,
    cauchy,
    twenty_students,
    joint_student,
    one_student_of_fifty,
    autoregression,
    ring,
    funnel,
    banana,
    small_shape,
    few_points,
    logistic,
]
