"""Targets with several modes, on which the search for modes was tuned."""

from itertools import product
from math import erf, sqrt
from typing import Any

import numpy as np

from bench.verdicts.case import (
    Case,
    linear_evidence,
    midpoints,
    normal,
    quadrature,
    shares,
    student,
)


def unknown_sign() -> Case:
    y = np.random.default_rng(1).normal(9, 1, 20)
    return Case(
        "parameters { real theta; } model { theta ~ normal(0, 10); y ~ normal(square(theta - 0.3), 1); }",
        quadrature(
            [midpoints(-5, 5, 20_000)],
            lambda x: (
                normal(x, 0, 10) + sum(normal(value, (x - 0.3) ** 2, 1) for value in y)
            ),
            {"theta > 0": lambda x: x > 0, "theta": lambda x: x},
        ),
        dict(y=y),
    )


def mirrored_position() -> Case:
    east, distances = np.array([-3.0, 0, 3]), np.array([6.03, 4.64, 4.83])

    def log_density(a: Any, b: Any) -> Any:
        seen = (
            normal(d, np.hypot(a - x, b - 0.5), 0.1)
            for x, d in zip(east, distances, strict=True)
        )
        return normal(a, 0, 10) + normal(b, 0, 10) + sum(seen)

    return Case(
        """parameters { vector[2] p; }
        model {
          p ~ normal(0, 10); distances ~ normal(sqrt(square(p[1] - east) + square(p[2] - 0.5)), 0.1);
        }""",
        quadrature(
            [midpoints(-1, 4, 500), midpoints(-6, 7, 1300)],
            log_density,
            {"p[2] > 0": lambda a, b: b > 0, "p[1]": lambda a, b: a},
        ),
        dict(east=east, distances=distances),
    )


def period() -> Case:
    rng = np.random.default_rng(2)
    t = np.sort(rng.uniform(0, 40, 30))
    y = np.sin(3 * t) + 0.5 * np.cos(3 * t) + rng.normal(0, 0.3, 30)

    def log_density(w: Any) -> Any:
        design = np.stack([np.sin(w[:, None] * t), np.cos(w[:, None] * t)], axis=-1)
        return normal(np.log(w), 0, 1) - np.log(w) + linear_evidence(design, y, 2, 0.3)

    return Case(
        """parameters { real a; real b; real<lower=0> w; }
        model {
          [a, b] ~ normal(0, 2); w ~ lognormal(0, 1); y ~ normal(a * sin(w * t) + b * cos(w * t), 0.3);
        }""",
        quadrature([midpoints(0, 50, 50_000)], log_density, {"w": lambda w: w}),
        dict(t=t, y=y),
    )


def spring() -> Case:
    rng = np.random.default_rng(3)
    t = np.sort(rng.uniform(0.2, 10, 12))
    y = np.cos(4 * t) + rng.normal(0, 0.1, 12)

    def log_density(k: Any) -> Any:
        seen = (
            normal(value, np.cos(np.sqrt(k) * time), 0.1)
            for time, value in zip(t, y, strict=True)
        )
        return normal(np.log(k), 0, 1.5) - np.log(k) + sum(seen)

    return Case(
        """functions { vector slope(real t, vector z, real k) { return [z[2], -k * z[1]]'; } } // data
        parameters { real<lower=0> k; }
        model {
          k ~ lognormal(0, 1.5);
          y ~ normal(ode_rk45(slope, [1, 0]', 0, to_array_1d(t), k)[:, 1], 0.1);
        }""",
        quadrature([midpoints(0, 1000, 200_000)], log_density, {"k": lambda k: k}),
        dict(t=t, y=y),
    )


def two_widths() -> Case:
    return Case(
        """parameters { real a; vector[99] x; }
        model {
          target += log_mix(0.9, normal_lpdf(a | 1, 0.03) + normal_lpdf(x | 0, 0.5),
                            normal_lpdf(a | -1, 0.03) + normal_lpdf(x | 0, 1.5));
        }""",
        {"a > 0": 0.9, "square(x[1])": 0.9 * 0.25 + 0.1 * 2.25},
    )


def two_scales() -> Case:
    return Case(
        """parameters { real x; }
        model { target += log_mix(0.8, normal_lpdf(x | 0, 1), normal_lpdf(x | 0, 30)); }""",
        {"square(x)": 0.8 + 0.2 * 900, "abs(x) > 10": 0.2 * (1 - erf(1 / 3 / sqrt(2)))},
    )


def nested_shells() -> Case:
    return Case(
        """parameters { vector[20] x; }
        model { target += log_mix(0.6, normal_lpdf(x | 0, 1), normal_lpdf(x | 0, 8)); }""",
        {"dot_self(x) > 150": 0.4, "square(x[1])": 0.6 + 0.4 * 64},
    )


def model_indicator() -> Case:
    y = np.random.default_rng(4).normal(0, 1, 20)
    y *= np.sqrt(27.9 / (y @ y))
    logs = [normal(y, 0, np.sqrt(1 + scale**2)).sum() for scale in (0.1, 1)]
    return Case(
        """parameters { int<lower=0, upper=1> g; vector[20] b; }
        model { b ~ normal(0, g ? 1.0 : 0.1); y ~ normal(b, 1); }""",
        {"g == 1": shares(logs)[1]},
        dict(y=y),
    )


def selected_predictors() -> Case:
    rng = np.random.default_rng(5)
    x = rng.normal(size=(40, 4))
    y = x @ [0.45, 0, 0.3, 1] + rng.normal(size=40)
    models = np.array(list(product([0, 1], repeat=4)))
    weights = shares(
        [linear_evidence(x, y, np.where(model, 2, 0.01), 1) for model in models]
    )
    return Case(
        """parameters { array[4] int<lower=0, upper=1> g; vector[4] b; }
        model { for (j in 1:4) b[j] ~ normal(0, g[j] ? 2.0 : 0.01); y ~ normal(x * b, 1); }""",
        {f"g[{j + 1}] == 1": float(weights @ models[:, j]) for j in range(3)},
        dict(x=x, y=y),
    )


def two_correlations() -> Case:
    return Case(
        """functions {
          real series_lpdf(vector x, real r) {
            return std_normal_lpdf(x[1]) + normal_lpdf(x[2:] | r * x[:49], sqrt(1 - r^2));
          }
        } // data
        parameters { vector[50] x; }
        model { target += log_mix(0.95, series_lpdf(x - 1 | 0.3), series_lpdf(x + 1 | 0.99)); }""",
        {"x[1]": 0.9, "x[25] * x[26]": 1 + 0.95 * 0.3 + 0.05 * 0.99},
    )


def far_apart() -> Case:
    return Case(
        """parameters { vector[3] x; }
        model { target += log_mix(0.25, normal_lpdf(x | 0, 1), normal_lpdf(x | 60, 2)); }""",
        {"x[1] > 30": 0.75},
    )


def low_barrier() -> Case:
    return Case(
        """parameters { real x; vector[5] z; }
        model {
          target += log_mix(0.7, normal_lpdf(x | -3.5, 1), normal_lpdf(x | 3.5, 1)); z ~ normal(x / 7, 1);
        }""",
        {"x": -1.4, "z[1]": -0.2},
    )


def outlying_cluster() -> Case:
    rng = np.random.default_rng(6)
    y = np.concatenate([rng.normal(0, 0.5, 6), rng.normal(12, 0.5, 6)])
    return Case(
        "parameters { real mu; } model { mu ~ normal(0, 20); y ~ student_t(2, mu, 0.5); }",
        quadrature(
            [midpoints(-20, 30, 20_000)],
            lambda mu: (
                normal(mu, 0, 20) + sum(student(value, 2, mu, 0.5) for value in y)
            ),
            {"mu > 6": lambda mu: mu > 6, "mu": lambda mu: mu},
        ),
        dict(y=y),
    )


def swapped_rates() -> Case:
    """Absorption and elimination can trade places, if the volume makes up for it."""

    def curve(absorbed: Any, cleared: Any, time: Any) -> Any:
        return np.log(
            absorbed
            * (np.exp(-cleared * time) - np.exp(-absorbed * time))
            / (absorbed - cleared)
        )

    t = np.array([0.25, 0.5, 1, 2, 3, 4, 6, 8, 12, 18])
    y = curve(1.5, 0.2, t) + np.random.default_rng(7).normal(0, 0.1, 10)

    def log_density(a: Any, e: Any) -> Any:
        # The log of the volume is integrated out.
        gaps = np.array(
            [
                value - curve(np.exp(a), np.exp(e), time)
                for time, value in zip(t, y, strict=True)
            ]
        )
        fit = -50 * (gaps**2).sum(0) + 0.5 * (100 * gaps.sum(0)) ** 2 / (1000 + 0.25)
        return normal(a, 0, 1.5) + normal(e, -1, 1.5) + fit

    return Case(
        """parameters { real<lower=0> ka; real<lower=0> ke; real<lower=0> v; }
        model {
          ka ~ lognormal(0, 1.5); ke ~ lognormal(-1, 1.5); v ~ lognormal(0, 2);
          y ~ normal(log(ka / (v * (ka - ke)) * (exp(-ke * t) - exp(-ka * t))), 0.1);
        }""",
        quadrature(
            [midpoints(-2.5, 1.5, 800), midpoints(-2.501, 1.499, 800)],
            log_density,
            {"ka > ke": lambda a, e: a > e, "log(ka)": lambda a, e: a},
        ),
        dict(t=t, y=y),
    )


def labels(count: int) -> Case:
    rng = np.random.default_rng(8)
    y = rng.normal(4.0 * rng.integers(count, size=50 * count), 0.8)
    return Case(
        """parameters { simplex[K] share; vector[K] mu; vector<lower=0>[K] sigma; }
        model {
          share ~ dirichlet(rep_vector(5, K)); mu ~ normal(3, 5); sigma ~ lognormal(0, 0.4);
          for (value in y) {
            vector[K] terms = log(share);
            for (k in 1:K) terms[k] += normal_lpdf(value | mu[k], sigma[k]);
            target += log_sum_exp(terms);
          }
        }""",
        {"mu[1] < mu[2]": 0.5, "mu[1] == max(mu)": 1 / count, "share[1]": 1 / count},
        dict(K=count, y=y),
    )


def two_labels() -> Case:
    return labels(2)


def three_labels() -> Case:
    return labels(3)


def factor_sign() -> Case:
    rng = np.random.default_rng(9)
    y = np.outer(rng.normal(size=150), [1, 0.8, -0.7, 0.9, 0.6, 1.1]) + rng.normal(
        0, 0.7, (150, 6)
    )
    return Case(
        """parameters { vector[6] loading; vector<lower=0>[6] sigma; }
        model {
          loading ~ normal(0, 2); sigma ~ lognormal(0, 1);
          scatter ~ wishart(150, add_diag(loading * loading', square(sigma)));
        }""",
        {"loading[1] > 0": 0.5, "loading[3]": 0},
        dict(scatter=y.T @ y),
    )


def nine_modes() -> Case:
    centres = np.array(list(product([-6.0, 0, 6], repeat=2)))
    weights = np.arange(1, 10) / 45
    return Case(
        """parameters { vector[2] x; }
        model {
          vector[9] terms = log(weights);
          for (k in 1:9) terms[k] += normal_lpdf(x | centres[k]', 0.2 + 0.03 * k);
          target += log_sum_exp(terms);
        }""",
        {
            "x[1]": weights @ centres[:, 0],
            "x[2]": weights @ centres[:, 1],
            "max(x) < -3": 1 / 45,
        },
        dict(centres=centres, weights=weights),
    )


def product_of_two() -> Case:
    return Case(
        """parameters { real a; real b; }
        model { a ~ normal(0.5, 2); b ~ normal(0, 2); 4 ~ normal(a * b, 0.5); }""",
        quadrature(
            [midpoints(-12, 12, 1200)] * 2,
            lambda a, b: normal(a, 0.5, 2) + normal(b, 0, 2) + normal(4, a * b, 0.5),
            {"a > 0": lambda a, b: a > 0, "square(b)": lambda a, b: b * b},
        ),
    )


def four_wells() -> Case:
    well = quadrature(
        [midpoints(-3, 3, 6000)],
        lambda x: 0.3 * x - 15 * (x * x - 1) ** 2,
        {"right": lambda x: x > 0},
    )
    return Case(
        "parameters { vector[4] x; } model { target += 0.3 * x - 15 * square(square(x) - 1); }",
        {"x[1] > 0": well["right"], "min(x) > 0": well["right"] ** 4},
    )


def moving_average() -> Case:
    """A moving average has the same likelihood when its coefficient is inverted."""
    shocks = np.random.default_rng(10).normal(size=151)
    y = shocks[1:] + 0.45 * shocks[:-1]
    # The covariance is a polynomial in one fixed matrix, whose eigenvectors make the
    # values independent.
    roots, vectors = np.linalg.eigh(np.eye(150, k=1) + np.eye(150, k=-1))
    rotated = vectors.T @ y

    def log_density(theta: Any, log_sigma: Any) -> Any:
        scales = (
            np.exp(log_sigma) * np.sqrt(1 + theta**2 + theta * root) for root in roots
        )
        seen = (
            normal(value, 0, scale)
            for value, scale in zip(rotated, scales, strict=True)
        )
        return normal(theta, 0, 2) + normal(log_sigma, 0, 1) + sum(seen)

    return Case(
        """parameters { real theta; real<lower=0> sigma; }
        model {
          theta ~ normal(0, 2); sigma ~ lognormal(0, 1);
          rotated ~ normal(0, sigma * sqrt(1 + theta^2 + theta * roots));
        }""",
        quadrature(
            [midpoints(-1, 9, 1000), midpoints(-2.6, 0.6, 320)],
            log_density,
            {
                "theta > 1": lambda theta, _: theta > 1,
                "sigma": lambda _, log_sigma: np.exp(log_sigma),
            },
        ),
        dict(roots=roots, rotated=rotated),
    )


def kinked() -> Case:
    y = np.random.default_rng(11).laplace(5, 0.5, 7)
    return Case(
        "parameters { real x; } model { x ~ normal(1, 5); y ~ double_exponential(abs(x), 0.5); }",
        quadrature(
            [midpoints(-12, 12, 24_000)],
            lambda x: normal(x, 1, 5) - sum(abs(value - abs(x)) / 0.5 for value in y),
            {"x > 0": lambda x: x > 0},
        ),
        dict(y=y),
    )


def mirrored_hierarchy() -> Case:
    rng = np.random.default_rng(12)
    y = rng.normal(9, 1.5, 30)

    def log_density(root: Any, tau: Any) -> Any:
        seen = (normal(value, root**2, np.sqrt(1 + tau**2)) for value in y)
        return normal(root, 1, 3) + normal(tau, 0, 2) + sum(seen)

    return Case(
        """parameters { real root; real<lower=0> tau; vector[30] effect; }
        model {
          root ~ normal(1, 3); tau ~ normal(0, 2); effect ~ normal(square(root), tau); y ~ normal(effect, 1);
        }""",
        quadrature(
            [midpoints(-4, 4, 2000), midpoints(0, 5, 250)],
            log_density,
            {"root > 0": lambda root, _: root > 0, "tau": lambda _, tau: tau},
        ),
        dict(y=y),
    )


def light_mode() -> Case:
    return Case(
        """parameters { vector[4] x; }
        model { target += log_mix(0.02, normal_lpdf(x | 5, 0.3), normal_lpdf(x | 0, 1)); }""",
        {"mean(x) > 4": 0.02},
    )


def two_thousand_apart() -> Case:
    return Case(
        "parameters { real x; } model { x ~ normal(0, 2000); 1e6 ~ normal(square(x - 100), 1000); }",
        {"x > 0": shares(normal(np.array([1100, -900]), 0, 2000))[0]},
    )


def one_wide_coordinate() -> Case:
    return Case(
        """parameters { real x; vector[10] z; }
        model {
          z ~ std_normal(); target += log_mix(0.9, normal_lpdf(x | 0, 1), normal_lpdf(x | 0, 100));
        }""",
        {"square(x)": 1000.9},
    )


def two_rings() -> Case:
    return Case(
        """parameters { vector[2] x; }
        model { target += log_mix(0.5, normal_lpdf(norm2(x) | 2, 0.1), normal_lpdf(norm2(x) | 5, 0.1)); }""",
        {"norm2(x) > 3.5": 5 / 7},
    )


def spectral_line() -> Case:
    """A line in a spectrum, in nanometres, that is one of two bumps."""
    at = np.linspace(400, 700, 150)
    y = np.exp(-0.5 * ((at - 486) / 6) ** 2) + np.exp(-0.5 * ((at - 610) / 6) ** 2)

    def log_density(line: Any) -> Any:
        shapes = (np.exp(-0.5 * ((x - line) / 6) ** 2) for x in at)
        seen = (
            normal(value, shape, 0.2) for value, shape in zip(y, shapes, strict=True)
        )
        return normal(line, 550, 60) + sum(seen)

    return Case(
        """parameters { real line; }
        model { line ~ normal(550, 60); y ~ normal(exp(-0.5 * square((at - line) / 6)), 0.2); }""",
        quadrature(
            [midpoints(300, 800, 20_000)],
            log_density,
            {"line > 550": lambda x: x > 550},
        ),
        dict(at=at, y=y),
    )


def calendar_age() -> Case:
    """A radiocarbon age on a calibration curve that wiggles."""

    def log_density(year: Any) -> Any:
        curve = year + 60 * np.sin(year / 25)
        return normal(year, 9000, 200) + normal(8980, curve, 3)

    return Case(
        """parameters { real year; }
        model { year ~ normal(9000, 200); age ~ normal(year + 60 * sin(year / 25), 3); }""",
        quadrature([midpoints(8500, 9500, 50_000)], log_density, {"year": lambda x: x}),
        dict(age=8980.0),
    )


def map_reference() -> Case:
    """A position in metres on a national grid, from two ranges."""
    east = np.array([431_000.0, 431_400.0])
    ranges = np.array([320.0, 290.0])

    def log_density(a: Any, b: Any) -> Any:
        seen = (
            normal(d, np.hypot(a - x, b - 5_411_000), 5)
            for x, d in zip(east, ranges, strict=True)
        )
        return normal(a, 431_200, 500) + normal(b, 5_411_100, 500) + sum(seen)

    return Case(
        """parameters { real a; real b; }
        model {
          a ~ normal(431200, 500); b ~ normal(5411100, 500);
          ranges ~ normal(sqrt(square(a - east) + square(b - 5411000)), 5);
        }""",
        quadrature(
            [midpoints(431_150, 431_300, 300), midpoints(5_410_700, 5_411_300, 1200)],
            log_density,
            {"b > 5411000": lambda a, b: b > 5_411_000},
        ),
        dict(east=east, ranges=ranges),
    )


def year_of_event() -> Case:
    """The year of a short dip in a series that has two."""
    years = np.arange(1900.0, 2020.0)
    y = -np.exp(-0.5 * ((years - 1931) / 2) ** 2) - np.exp(
        -0.5 * ((years - 1983) / 2) ** 2
    )

    def log_density(when: Any, depth: Any) -> Any:
        dips = (-depth * np.exp(-0.5 * ((year - when) / 2) ** 2) for year in years)
        seen = (normal(value, dip, 0.2) for value, dip in zip(y, dips, strict=True))
        return normal(when, 1960, 30) + normal(depth, 1, 0.3) + sum(seen)

    return Case(
        """parameters { real when; real depth; }
        model {
          when ~ normal(1960, 30); depth ~ normal(1, 0.3);
          y ~ normal(-depth * exp(-0.5 * square((years - when) / 2)), 0.2);
        }""",
        quadrature(
            [midpoints(1900, 2020, 2400), midpoints(0, 2, 100)],
            log_density,
            {"when > 1960": lambda when, depth: when > 1960},
        ),
        dict(years=years, y=y),
    )


CASES = [
    unknown_sign,
    mirrored_position,
    period,
    spring,
    two_widths,
    two_scales,
    nested_shells,
    model_indicator,
    selected_predictors,
    two_correlations,
    far_apart,
    low_barrier,
    outlying_cluster,
    swapped_rates,
    two_labels,
    three_labels,
    factor_sign,
    nine_modes,
    product_of_two,
    four_wells,
    moving_average,
    kinked,
    mirrored_hierarchy,
    light_mode,
    two_thousand_apart,
    one_wide_coordinate,
    two_rings,
    spectral_line,
    calendar_age,
    map_reference,
    year_of_event,
]
