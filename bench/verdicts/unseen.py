"""Targets that were written after the sampler was tuned. Whoever tunes on one must move
it out of here.
"""

from math import lgamma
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


def orbit() -> Case:
    """A star's radial velocity, with an unknown period, offset and noise."""
    rng = np.random.default_rng(101)
    t = np.sort(rng.uniform(0, 120, 25))
    y = 3 + 4 * np.sin(2 * np.pi * t / 4.7 + 1) + rng.normal(0, 1, 25)

    def log_density(log_period: Any) -> Any:
        angle = 2 * np.pi * t / np.exp(log_period[:, None])
        design = np.stack([np.sin(angle), np.cos(angle), np.ones_like(angle)], axis=-1)
        return normal(log_period, 2, 1) + linear_evidence(design, y, 5, 1)

    return Case(
        """parameters { vector[3] b; real<lower=0> period; }
        model {
          b ~ normal(0, 5); period ~ lognormal(2, 1);
          y ~ normal(b[1] * sin(2 * pi() * t / period) + b[2] * cos(2 * pi() * t / period) + b[3], 1);
        }""",
        quadrature([midpoints(-1, 5, 100_000)], log_density, {"period": np.exp}),
        dict(t=t, y=y),
    )


def aliased() -> Case:
    """At even times a frequency looks like its reflection about the Nyquist frequency."""
    t = np.arange(24.0)
    y = np.cos(2.2 * t) + np.random.default_rng(102).normal(0, 0.4, 24)
    return Case(
        "parameters { real<lower=0, upper=6> w; } model { w ~ normal(2, 2); y ~ normal(cos(w * t), 0.4); }",
        quadrature(
            [midpoints(0, 6, 60_000)],
            lambda w: (
                normal(w, 2, 2)
                + sum(
                    normal(v, np.cos(w * at), 0.4) for at, v in zip(t, y, strict=True)
                )
            ),
            {"w > pi()": lambda w: w > np.pi},
        ),
        dict(t=t, y=y),
    )


def depth_or_height() -> Case:
    """A source is heard by four sensors in one plane."""
    sensors = np.array([[0.0, 0], [8, 0], [0, 8], [8, 8]])
    ranges = np.sqrt(((sensors - [3, 5]) ** 2).sum(1) + 36)

    def log_density(a: Any, b: Any, c: Any) -> Any:
        gaps = (np.sqrt((a - x) ** 2 + (b - y) ** 2 + c**2) for x, y in sensors)
        seen = sum(
            normal(value, gap, 0.2) for value, gap in zip(ranges, gaps, strict=True)
        )
        return normal(a, 0, 20) + normal(b, 0, 20) + normal(c, -3, 6) + seen

    return Case(
        """parameters { row_vector[2] p; real z; }
        model {
          p ~ normal(0, 20); z ~ normal(-3, 6);
          for (i in 1:4) ranges[i] ~ normal(sqrt(squared_distance(p, sensors[i]) + z^2), 0.2);
        }""",
        quadrature(
            [midpoints(1.5, 4.5, 60), midpoints(3.5, 6.5, 60), midpoints(-8, 8, 400)],
            log_density,
            {"z > 0": lambda a, b, c: c > 0, "p[1]": lambda a, b, c: a},
        ),
        dict(sensors=sensors, ranges=ranges),
    )


def two_lines() -> Case:
    """A robust regression through points of which nearly half follow another slope."""
    rng = np.random.default_rng(103)
    x = np.tile(np.linspace(1, 5, 7), 2)
    y = np.repeat([1.0, -1.5], 7) * x + rng.normal(0, 0.3, 14)

    def log_density(a: Any, b: Any) -> Any:
        seen = (
            student(value, 1, a + b * at, 0.3) for at, value in zip(x, y, strict=True)
        )
        return normal(a, 0, 1) + normal(b, 0, 3) + sum(seen)

    return Case(
        """parameters { real a; real b; }
        model { a ~ std_normal(); b ~ normal(0, 3); y ~ cauchy(a + b * x, 0.3); }""",
        quadrature(
            [midpoints(-6, 6, 800), midpoints(-5, 5, 2000)],
            log_density,
            {"b > 0": lambda a, b: b > 0, "a": lambda a, b: a},
        ),
        dict(x=x, y=y),
    )


def prior_against_data() -> Case:
    return Case(
        "parameters { real mu; } model { mu ~ student_t(4, 0, 0.5); 25 ~ student_t(4, mu, 0.7); }",
        quadrature(
            [midpoints(-60, 90, 150_000)],
            lambda mu: student(mu, 4, 0, 0.5) + student(25, 4, mu, 0.7),
            {"mu > 12.5": lambda mu: mu > 12.5},
        ),
    )


def decay_chain() -> Case:
    """The last of three compartments can't tell which of two transfers is the quicker."""

    def arrived(first: Any, second: Any, time: Any) -> Any:
        return 1 - (second * np.exp(-first * time) - first * np.exp(-second * time)) / (
            second - first
        )

    t = np.linspace(0.3, 12, 20)
    y = arrived(2, 0.3, t) + np.random.default_rng(104).normal(0, 0.01, 20)

    def log_density(a: Any, b: Any) -> Any:
        seen = (
            normal(v, arrived(np.exp(a), np.exp(b), at), 0.01)
            for at, v in zip(t, y, strict=True)
        )
        return normal(a, 0, 1) + normal(b, -0.5, 1) + sum(seen)

    return Case(
        """functions {
          vector flow(real t, vector z, real a, real b) {
            return [-a * z[1], a * z[1] - b * z[2], b * z[2]]';
          }
        } // data
        parameters { real<lower=0> a; real<lower=0> b; }
        model {
          a ~ lognormal(0, 1); b ~ lognormal(-0.5, 1);
          y ~ normal(ode_rk45(flow, [1, 0, 0]', 0, to_array_1d(t), a, b)[:, 3], 0.01);
        }""",
        quadrature(
            [midpoints(-1.6, 1.6, 1200), midpoints(-1.601, 1.599, 1200)],
            log_density,
            {"a > b": lambda a, b: a > b},
        ),
        dict(t=t, y=y),
    )


def two_rates_of_counts() -> Case:
    rng = np.random.default_rng(105)
    counts = rng.poisson(np.where(rng.uniform(size=80) < 0.35, 14, 3))
    return Case(
        """parameters { vector<lower=0>[2] rate; real<lower=0, upper=1> share; }
        model {
          rate ~ gamma(2, 0.2);
          for (n in counts) target += log_mix(share, poisson_lpmf(n | rate[1]), poisson_lpmf(n | rate[2]));
        }""",
        {"rate[1] > rate[2]": 0.5, "share": 0.5},
        dict(counts=counts),
    )


def two_regimes() -> Case:
    rng = np.random.default_rng(106)
    y = rng.normal(3.0 * (np.cumsum(rng.uniform(size=120) < 0.1) % 2), 1)
    return Case(
        """parameters { vector[2] mu; vector<lower=0, upper=1>[2] stay; real<lower=0> sigma; }
        model {
          mu ~ normal(0, 5); stay ~ beta(4, 1); sigma ~ lognormal(0, 0.5);
          matrix[2, 120] seen;
          for (k in 1:2) for (n in 1:120) seen[k, n] = normal_lpdf(y[n] | mu[k], sigma);
          target += hmm_marginal(seen, [[stay[1], 1 - stay[1]], [1 - stay[2], stay[2]]], [0.5, 0.5]');
        }""",
        {"mu[1] > mu[2]": 0.5},
        dict(y=y),
    )


def rank_one() -> Case:
    rng = np.random.default_rng(107)
    y = np.outer(rng.normal(size=12), rng.normal(size=8)) + rng.normal(0, 0.5, (12, 8))
    return Case(
        """parameters { vector[12] u; row_vector[8] v; }
        model { u ~ std_normal(); v ~ std_normal(); to_vector(y) ~ normal(to_vector(u * v), 0.5); }""",
        {"u[1] > 0": 0.5, "v[2]": 0},
        dict(y=y),
    )


def lost_phase() -> Case:
    """Only the squares of projections are seen."""
    rng = np.random.default_rng(108)
    x = rng.normal(size=(150, 15))
    y = (x @ rng.normal(0, 0.5, 15)) ** 2 + rng.normal(0, 1, 150)
    return Case(
        "parameters { vector[15] b; } model { b ~ std_normal(); y ~ normal(square(x * b), 1); }",
        {"b[1] > 0": 0.5, "b[2]": 0},
        dict(x=x, y=y),
    )


def polynomial_degree() -> Case:
    rng = np.random.default_rng(109)
    x = np.linspace(-1, 1, 30)[:, None] ** np.arange(4)
    y = x @ [1, 1, 0.5, 0] + rng.normal(0, 0.4, 30)
    weights = shares(
        [linear_evidence(x[:, :terms], y, 3, 0.4) for terms in range(1, 5)]
    )
    return Case(
        """parameters { int<lower=1, upper=4> terms; vector[4] b; }
        model {
          b ~ normal(0, 3);
          vector[4] used;
          for (j in 1:4) used[j] = j <= terms ? b[j] : 0;
          y ~ normal(x * used, 0.4);
        }""",
        {"terms == 2": weights[1], "terms == 3": weights[2]},
        dict(x=x, y=y),
    )


def two_indicators() -> Case:
    rng = np.random.default_rng(110)
    y = rng.normal(0, 1.25, (2, 15))
    odds = [
        shares([normal(row, 0, np.sqrt(1 + s**2)).sum() for s in (0.05, 1.2)])[1]
        for row in y
    ]
    return Case(
        """parameters { array[2] int<lower=0, upper=1> g; matrix[2, 15] b; }
        model { for (k in 1:2) { b[k] ~ normal(0, g[k] ? 1.2 : 0.05); y[k] ~ normal(b[k], 1); } }""",
        {"g[1] == 1": odds[0], "g[2] == 1": odds[1]},
        dict(y=y),
    )


def three_in_eighty() -> Case:
    centres = np.random.default_rng(111).normal(0, 1.5, (3, 80))
    weights = np.array([0.6, 0.3, 0.1])
    return Case(
        """parameters { vector[80] x; }
        model {
          vector[3] terms = log(weights);
          for (k in 1:3) terms[k] += normal_lpdf(x | centres[k]', 0.7 + 0.05 * k);
          target += log_sum_exp(terms);
        }""",
        {"x[1]": weights @ centres[:, 0], "distance(x, centres[3]) < 12": 0.1},
        dict(centres=centres, weights=weights),
    )


def crossing_curves() -> Case:
    """A circle and a parabola meet in four places."""
    return Case(
        """parameters { real x; real y; }
        model { [x, y] ~ normal([1, 0], 4); 9 ~ normal(x^2 + y^2, 0.5); -4 ~ normal(y - x^2, 0.3); }""",
        quadrature(
            [midpoints(-4, 4, 1600)] * 2,
            lambda x, y: (
                normal(x, 1, 4)
                + normal(y, 0, 4)
                + normal(9, x * x + y * y, 0.5)
                + normal(-4, y - x * x, 0.3)
            ),
            {"x > 0": lambda x, y: x > 0, "y > 0": lambda x, y: y > 0},
        ),
    )


def student_4() -> Case:
    return Case(
        "parameters { vector[3] x; } model { x ~ student_t(4, [-50, 0, 3], [0.1, 1, 20]); }",
        {"x[1]": -50, "abs(x[2])": 1, "x[3] > 3 + 20 * 2.776445": 0.025},
    )


def student_8() -> Case:
    return Case(
        "parameters { vector[5] x; } model { x[1] ~ student_t(8, 0, 1); x[2:] ~ student_t(8, x[:4], 1); }",
        {"x[5]": 0, "square(x[1])": 4 / 3, "square(x[5])": 20 / 3},
    )


def pareto() -> Case:
    return Case(
        "parameters { real<lower=1> x; } model { x ~ pareto(1, 5); }",
        {"x": 1.25, "x > 2": 1 / 32},
    )


def three_observations() -> Case:
    """The mean has a Student distribution with 2 degrees of freedom."""
    y = np.array([4.1, 5.0, 7.1])
    return Case(
        """parameters { real mu; real<lower=0> sigma; }
        model { y ~ normal(mu, sigma); target += -log(sigma); }""",
        {
            f"mu > {y.mean() + 2.919986 * y.std(ddof=1) / 3**0.5}": 0.05,
            "1 / square(sigma)": 1 / y.var(ddof=1),
        },
        dict(y=y),
    )


def sparse_shares() -> Case:
    alpha = np.array([0.5, 0.5, 1, 2, 6, 30])
    return Case(
        "parameters { simplex[6] p; } model { p ~ dirichlet(alpha); }",
        {"p[1]": 0.5 / 40, "p[5]": 6 / 40},
        dict(alpha=alpha),
    )


def pooled_rates() -> Case:
    events = np.random.default_rng(112).poisson(
        np.random.default_rng(113).gamma(4, 1.5, 25)
    )

    def log_density(log_shape: Any, log_mean: Any) -> Any:
        shape, mean, log_gamma = (
            np.exp(log_shape),
            np.exp(log_mean),
            np.vectorize(lgamma),
        )
        seen = (
            log_gamma(n + shape)
            - log_gamma(shape)
            + shape * log_shape
            + n * log_mean
            - (n + shape) * np.log(shape + mean)
            for n in events
        )
        return normal(log_shape, 1, 1) + normal(log_mean, 1, 2) + sum(seen)

    return Case(
        """parameters { real<lower=0> shape; real<lower=0> mu; vector<lower=0>[25] rate; }
        model {
          shape ~ lognormal(1, 1); mu ~ lognormal(1, 2);
          rate ~ gamma(shape, shape / mu); events ~ poisson(rate);
        }""",
        quadrature(
            [midpoints(-2, 6, 400), midpoints(0.5, 3.5, 400)],
            log_density,
            {"log(shape)": lambda shape, _: shape, "mu": lambda _, mean: np.exp(mean)},
        ),
        dict(events=events),
    )


def transit_time() -> Case:
    """The Julian date of a planet's transit, in a light curve with two dips."""
    dates = 2_459_000 + np.arange(0, 20, 0.1)
    dips = [np.exp(-0.5 * ((dates - 2_459_000 - day) / 0.3) ** 2) for day in (6, 13.5)]
    y = 1 - 0.01 * (dips[0] + dips[1])

    def log_density(when: Any) -> Any:
        curve = (1 - 0.01 * np.exp(-0.5 * ((date - when) / 0.3) ** 2) for date in dates)
        seen = (
            normal(value, flux, 0.002) for value, flux in zip(y, curve, strict=True)
        )
        return normal(when, 2_459_010, 5) + sum(seen)

    return Case(
        """parameters { real when; }
        model {
          when ~ normal(2459010, 5);
          y ~ normal(1 - 0.01 * exp(-0.5 * square((dates - when) / 0.3)), 0.002);
        }""",
        quadrature(
            [midpoints(2_458_990, 2_459_030, 20_000)],
            log_density,
            {"when > 2459010": lambda x: x > 2_459_010},
        ),
        dict(dates=dates, y=y),
    )


def detuning() -> Case:
    """A frequency in hertz, from the beats that it makes with a known one."""

    def log_density(pitch: Any) -> Any:
        return normal(pitch, 32_770, 20) + normal(14, np.hypot(pitch - 32_768, 1), 0.2)

    return Case(
        """parameters { real pitch; }
        model { pitch ~ normal(32770, 20); beats ~ normal(hypot(pitch - 32768, 1), 0.2); }""",
        quadrature(
            [midpoints(32_740, 32_800, 20_000)],
            log_density,
            {"pitch > 32768": lambda x: x > 32_768},
        ),
        dict(beats=14.0),
    )


MULTIMODAL = [
    orbit,
    aliased,
    depth_or_height,
    two_lines,
    prior_against_data,
    decay_chain,
    two_rates_of_counts,
    two_regimes,
    rank_one,
    lost_phase,
    polynomial_degree,
    two_indicators,
    three_in_eighty,
    crossing_curves,
    transit_time,
    detuning,
]
UNIMODAL = [
    student_4,
    student_8,
    pareto,
    three_observations,
    sparse_shares,
    pooled_rates,
]
