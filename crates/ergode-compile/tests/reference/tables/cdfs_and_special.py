"""Prints cdfs_and_special.jsonl: every cdf and special function, with all its
derivatives, by mpmath.

Values come from definitions, sums and adaptive quadrature, and derivatives from central
differences.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from mpmath import mp

mp.dps = 40
STEP = mp.mpf(10) ** -13

Point = float | tuple[float, ...]
Function = Callable[..., Any]
Tails = tuple[Any, Any]


def coordinates(point: Point) -> list[float]:
    return list(point) if isinstance(point, tuple) else [point]


def slopes(function: Function, point: list[float]) -> list[Any]:
    def slope(index: int) -> Any:
        step = STEP * (abs(point[index]) or 1)
        up, down = (
            function(
                *(mp.mpf(x) + sign * step * (k == index) for k, x in enumerate(point))
            )
            for sign in (1, -1)
        )
        # What is left of a slope of zero is noise.
        return (up - down) / (2 * step) if abs(up - down) > 1e-34 * abs(up) else 0

    return [slope(index) for index in range(len(point))]


def emit(
    expression: str, results: Iterable[tuple[list[float], Any, list[Any]]]
) -> None:
    """The parameters are the single letters in the expression, in order."""
    names = ", ".join(dict.fromkeys(re.findall(r"\b[a-z]\b", expression)))

    def short(number: Any) -> float:
        return float(f"{float(mp.re(number)):.13g}")

    points = [
        {
            "point": point,
            "log_density": short(value),
            "gradient": [short(slope) for slope in gradient],
        }
        for point, value, gradient in results
    ]
    program = f"parameters {{ real {names}; }} model {{ target += {expression}; }}"
    print(json.dumps({"program": program, "points": points}, separators=(",", ":")))


def case(expression: str, function: Function, *points: Point) -> None:
    lists = map(coordinates, points)
    emit(
        expression,
        (
            (point, function(*map(mp.mpf, point)), slopes(function, point))
            for point in lists
        ),
    )


def family(
    call: str,
    tails: Callable[..., Tails],
    *points: Point,
    forms: str = "cdf lcdf lccdf",
) -> None:
    """`tails` gives the chances below and above. Only the smaller need be accurate."""
    both = cache(tails)
    known = []
    for point in map(coordinates, points):
        below, above = both(*map(mp.mpf, point))
        if below < above:
            known.append(
                (point, below, 1 - below, slopes(lambda *x: both(*x)[0], point))
            )
        else:
            known.append(
                (point, 1 - above, above, slopes(lambda *x: -both(*x)[1], point))
            )

    def log(chance: Any, rest: Any) -> Any:
        return mp.log(chance) if chance < rest else mp.log1p(-rest)

    results = {
        "cdf": [(x, p, rise) for x, p, _, rise in known[:2]],
        "lcdf": [
            (x, log(p, q), [slope / p for slope in rise]) for x, p, q, rise in known
        ],
        "lccdf": [
            (x, log(q, p), [-slope / q for slope in rise]) for x, p, q, rise in known
        ],
    }
    for form in forms.split():
        emit(call.replace("(", f"_{form}(", 1), results[form])


def survival(log_above: Any) -> Tails:
    return -mp.expm1(log_above), mp.exp(log_above)


def gamma(x: Any, a: Any) -> Tails:
    if x < a:
        below = mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1)) * mp.hyp1f1(
            1, a + 1, x, maxterms=10**6
        )
        return below, 1 - below
    above = mp.gammainc(a, x, mp.inf, regularized=True)
    return 1 - above, above


def beta(x: Any, a: Any, b: Any) -> Tails:
    if x > a / (a + b):
        return beta(1 - x, b, a)[::-1]
    below = (
        x**a
        * (1 - x) ** b
        / (a * mp.beta(a, b))
        * mp.hyp2f1(a + b, 1, a + 1, x, maxterms=10**6)
    )
    return below, 1 - below


def normal(z: Any) -> Tails:
    return mp.ncdf(z), mp.ncdf(-z)


def student(z: Any, nu: Any) -> Tails:
    tail = beta(nu / (nu + z * z), nu / 2, mp.mpf(0.5))[0] / 2
    return (tail, 1 - tail) if z < 0 else (1 - tail, tail)


def laplace(z: Any, tau: Any) -> Tails:
    if z < 0:
        return survival(mp.log(tau) + 2 * (1 - tau) * z)[::-1]
    return survival(mp.log(1 - tau) - 2 * tau * z)


def integral(function: Function, cuts: list[Any]) -> Any:
    """mpmath's tolerance is absolute, so the integrand is scaled."""
    scale = max(function(cut) for cut in cuts if mp.isfinite(cut))
    return scale * mp.quad(lambda x: function(x) / scale, cuts, method="gauss-legendre")


def skew_normal(z: Any, alpha: Any) -> Tails:
    if z > 0.2:
        return skew_normal(-z, -alpha)[::-1]
    reach = 1 / (1 + abs(z) * (1 + max(alpha, 0) ** 2) + abs(alpha))
    cuts = [z - reach * k for k in (256, 64, 16, 4, 1, 0)]
    below = integral(lambda x: 2 * mp.npdf(x) * mp.ncdf(alpha * x), cuts)
    return below, 1 - below


def exp_mod_normal(z: Any, k: Any) -> Tails:
    carried = mp.exp(k * k / 2 - k * z) * mp.ncdf(z - k)
    return mp.ncdf(z) - carried, mp.ncdf(-z) + carried


def von_mises(y: Any, mu: Any, kappa: Any) -> Tails:
    def arc(start: Any, end: Any) -> Any:
        mass = integral(
            lambda x: mp.exp(kappa * mp.cos(x - mu)), mp.linspace(start, end, 9)
        )
        return mass / (2 * mp.pi * mp.besseli(0, kappa))

    return arc(-mp.pi, y), arc(y, mp.pi)


def summed(mass: Function, last: int, *parameters: Any) -> Tails:
    with mp.workdps(200):
        below = mp.fsum(mass(mp.mpf(n), *parameters) for n in range(last + 1))
        return below, 1 - below


def poisson(n: Any, rate: Any) -> Any:
    return rate**n * mp.exp(-rate) / mp.factorial(n)


def binomial(n: Any, p: Any) -> Any:
    return mp.binomial(40, n) * p**n * (1 - p) ** (40 - n)


def neg_binomial(n: Any, a: Any, b: Any) -> Any:
    return mp.binomial(n + a - 1, n) * (b / (1 + b)) ** a / (1 + b) ** n


def neg_binomial_2(n: Any, mu: Any, phi: Any) -> Any:
    return neg_binomial(n, phi, phi / mu)


def beta_binomial(n: Any, a: Any, b: Any) -> Any:
    return mp.binomial(40, n) * mp.beta(n + a, 40 - n + b) / mp.beta(a, b)


def beta_neg_binomial(n: Any, r: Any, a: Any, b: Any) -> Any:
    return mp.binomial(n + r - 1, n) * mp.beta(a + r, b + n) / mp.beta(a, b)


def yule_simon(n: Any, a: Any) -> Any:
    return a * mp.beta(n, a + 1) if n else 0


def continuous() -> None:
    def shifted(tails: Callable[..., Tails]) -> Callable[..., Tails]:
        return lambda y, mu, sigma, *shapes: tails((y - mu) / sigma, *shapes)

    near, far = (
        [(1.1, 0.3, 1.7), (-2, 0.3, 0.8)],
        [(-50, 1, 2), (50, 1, 2), (-3e3, 1, 2), (3e3, 1, 2)],
    )
    family("normal(y | m, s)", shifted(normal), *near, *far)
    family("std_normal(y)", normal, 0.4, -6, 0, 9)
    case("std_normal_lcdf(y)", lambda y: mp.log(mp.ncdf(y)), -1e12)
    family("cauchy(y | m, s)", shifted(lambda z: student(z, mp.mpf(1))), *near, *far)
    family(
        "logistic(y | m, s)",
        shifted(lambda z: (mp.sigmoid(z), mp.sigmoid(-z))),
        *near,
        *far,
    )
    family(
        "double_exponential(y | m, s)", shifted(lambda z: laplace(z, 0.5)), *near, *far
    )
    family(
        "gumbel(y | m, s)",
        shifted(lambda z: survival(-mp.exp(-z))[::-1]),
        *near,
        (-9, 1, 2),
        *far[1::2],
    )
    family(
        "uniform(y | a, b)",
        lambda y, a, b: ((y - a) / (b - a), (b - y) / (b - a)),
        (1, 0.3, 4),
    )
    family(
        "student_t(y | n, m, s)",
        lambda y, nu, mu, sigma: student((y - mu) / sigma, nu),
        *[
            (1.1, 4, 0.3, 1.7),
            (-9, 0.3, 1, 2),
            (1e12, 40, 1, 2),
            (-80, 3e3, 1, 2),
            (5.5, 1e4, 1, 2),
        ],
    )
    family(
        "skew_normal(y | m, s, a)",
        shifted(skew_normal),
        *[
            (1.1, 0.3, 1.7, 2),
            (-2, 0.3, 0.8, -3),
            (-1, 0, 1, 0),
            (0.01, 0, 1, 20),
            (-20, 0, 2, 6),
        ],
        *[(9, 0, 1, 0.5), (3, 0, 1, -4), (-1e-3, 0, 1, 0.4), (-60, 0, 1, -0.01)],
    )
    family(
        "exp_mod_normal(y | m, s, l)",
        lambda y, mu, sigma, rate: exp_mod_normal((y - mu) / sigma, rate * sigma),
        *[
            (1.1, 0.3, 1.7, 2),
            (4, 0.3, 0.8, 0.5),
            (-50, 0, 1.2, 3),
            (900, 0, 1.2, 3),
            (12, 0, 1.2, 80),
        ],
    )
    family(
        "skew_double_exponential(y | m, s, t)",
        shifted(laplace),
        *[(*point, 0.2) for point in near + far],
    )
    family(
        "von_mises(y | m, k)",
        von_mises,
        *[
            (1.1, 0.3, 1.7),
            (-2, 8.9, 4),
            (-1, 0.3, 200),
            (0.35, 0.3, 60),
            (3, -2.9, 30),
            (2, 1, 1e-3),
        ],
    )

    positive = [(1.1, 2.3, 1.7), (4, 0.3, 0.8), (1e-40, 9, 2), (900, 1.5, 2)]
    family(
        "lognormal(y | m, s)",
        lambda y, mu, sigma: normal((mp.log(y) - mu) / sigma),
        *positive,
    )
    family("weibull(y | a, s)", lambda y, a, s: survival(-((y / s) ** a)), *positive)
    family(
        "frechet(y | a, s)",
        lambda y, a, s: survival(-((s / y) ** a))[::-1],
        *positive[:2],
        (1e40, 9, 2),
    )
    family(
        "loglogistic(y | a, b)",
        lambda y, a, b: (1 / (1 + (a / y) ** b), 1 / (1 + (y / a) ** b)),
        *positive,
        forms="cdf",
    )
    shapes = [*positive, (3, 1e-3, 0.2), (5e3, 9900, 2), (5e3, 10100, 2), (40, 17, 0.5)]
    family("gamma(y | a, b)", lambda y, a, b: gamma(y * b, a), *shapes)
    family(
        "inv_gamma(y | a, b)",
        lambda y, a, b: gamma(b / y, a)[::-1],
        *positive[:2],
        (1e-4, 9, 2),
    )
    family(
        "scaled_inv_chi_square(y | n, s)",
        lambda y, nu, s: gamma(nu * s * s / (2 * y), nu / 2)[::-1],
        *positive[:2],
        (1e40, 30, 2),
    )
    pairs = [(1.1, 2.3), (4, 0.3), (1e-3, 9), (3e3, 1.5)]
    family("chi_square(y | n)", lambda y, nu: gamma(y / 2, nu / 2), *pairs)
    family(
        "inv_chi_square(y | n)", lambda y, nu: gamma(1 / (2 * y), nu / 2)[::-1], *pairs
    )
    family("exponential(y | b)", lambda y, b: survival(-y * b), *pairs)
    family("rayleigh(y | s)", lambda y, s: survival(-((y / s) ** 2) / 2), *pairs)
    family(
        "pareto(y | m, a)",
        lambda y, m, a: survival(a * mp.log(m / y)),
        (3, 2, 1.5),
        (1e90, 2, 9),
        (2.001, 2, 1),
    )
    family(
        "pareto_type_2(y | m, l, a)",
        lambda y, mu, scale, a: survival(-a * mp.log1p((y - mu) / scale)),
        *[(3, 1, 2.5, 1.5), (-1, -2, 2, 9), (1e12, 1, 2, 90), (1e-20, 0, 2, 3)],
    )
    family(
        "beta(y | a, b)",
        beta,
        *[
            (0.3, 2.5, 4),
            (0.9, 0.2, 0.4),
            (1e-50, 30, 2),
            (0.99, 3, 500),
            (0.37, 900, 1500),
            (0.5, 1e-3, 1),
        ],
    )
    family(
        "beta_proportion(y | m, k)",
        lambda y, mu, kappa: beta(y, mu * kappa, (1 - mu) * kappa),
        *[(0.3, 0.4, 5), (0.95, 0.1, 900)],
        forms="lcdf lccdf",
    )


def discrete() -> None:
    family("bernoulli(0 | p)", lambda p: (1 - p, p), 0.3, 1e-20)
    case("x * discrete_range_cdf(2 | -1, 8)", lambda x: x * 4 / 10, 1)
    case("x * discrete_range_lcdf(2 | -1, 8)", lambda x: x * mp.log(0.4), 1)
    case("x * discrete_range_lccdf(2 | -1, 8)", lambda x: x * mp.log(0.6), 1)
    family("poisson(12 | l)", partial(summed, poisson, 12), 9, 20, 1e-8, 2e3)
    family(
        "binomial(12 | 40, p)", partial(summed, binomial, 12), 0.2, 0.4, 1e-9, 0.999999
    )
    family(
        "neg_binomial(12 | a, b)",
        partial(summed, neg_binomial, 12),
        (3, 0.4),
        (0.2, 1e4),
        (900, 0.1),
    )
    family(
        "neg_binomial_2(12 | m, p)",
        partial(summed, neg_binomial_2, 12),
        (9, 2),
        (1e-5, 3),
        (2e3, 1e4),
    )
    family(
        "beta_binomial(12 | 40, a, b)",
        partial(summed, beta_binomial, 12),
        (2, 3),
        (0.1, 5e3),
        (900, 0.5),
    )
    family(
        "beta_neg_binomial(12 | r, a, b)",
        partial(summed, beta_neg_binomial, 12),
        *[(3, 2, 4), (0.5, 0.3, 2), (2, 900, 3), (1.5, 6, 0.7), (300, 2, 400)],
    )
    family("yule_simon(12 | a)", partial(summed, yule_simon, 12), 0.2, 2, 900)

    def at_12(mass: Function) -> Function:
        return lambda *parameters: mp.log(mass(mp.mpf(12), *parameters))

    case("neg_binomial_lpmf(12 | a, b)", at_12(neg_binomial), (1e4, 2e3))
    case("beta_binomial_lpmf(12 | 40, a, b)", at_12(beta_binomial), (3e3, 5e3))
    case(
        "beta_neg_binomial_lpmf(12 | r, a, b)", at_12(beta_neg_binomial), (3, 900, 4e3)
    )
    case("yule_simon_lpmf(12 | a)", at_12(yule_simon), 1e5)


def densities_in_tails() -> None:
    def between(eta: Any, low: Any, high: Any) -> Any:
        sign = 1 if eta > low else -1
        return mp.log(
            sign * (mp.ncdf(sign * (high - eta)) - mp.ncdf(sign * (low - eta)))
        )

    case(
        "ordered_probit_lpmf(2 | e, [a, b]')",
        between,
        (0.3, 0, 1),
        (-50, 0, 0.1),
        (50, 0, 0.1),
        (0, -7, 6),
    )
    case(
        "ordered_probit_lpmf(1 | e, [0.5]')",
        lambda e: mp.log(mp.ncdf(0.5 - e)),
        -5,
        0.5,
        60,
    )
    case(
        "ordered_probit_lpmf(2 | e, [0.5]')",
        lambda e: mp.log(mp.ncdf(e - 0.5)),
        5,
        0.5,
        -60,
    )
    case(
        "skew_normal_lpdf(y | m, s, a)",
        lambda y, mu, s, a: mp.log(2 * mp.npdf(y, mu, s) * mp.ncdf(a * (y - mu) / s)),
        (-30, 1, 2, 9),
    )
    case(
        "exp_mod_normal_lpdf(y | m, s, l)",
        lambda y, mu, s, k: (
            mp.log(k * mp.ncdf((y - mu) / s - k * s)) + k * (mu - y + k * s * s / 2)
        ),
        *[(-90, 1, 2, 3), (2, 1, 2, 100), (400, 1, 2, 3)],
    )
    case(
        "von_mises_lpdf(y | m, k)",
        lambda y, mu, k: k * mp.cos(y - mu) - mp.log(2 * mp.pi * mp.besseli(0, k)),
        *[(1, 0.99, 1e5), (40, -3, 24), (1, 2, 0)],
    )


def passage(t: Any, a: Any, w: Any, v: Any, sv: Any = 0) -> Any:
    """The Wiener density at the upper boundary, by the method of images alone."""
    if t <= 0:
        return mp.zero
    x, reach = a * (1 - w), int(2 + 7 * mp.sqrt(t) / a)
    images = mp.fsum(
        (x + 2 * k * a) * mp.exp(-((x + 2 * k * a) ** 2) / (2 * t))
        for k in range(-reach, reach)
    )
    spread = 1 + sv * sv * t
    drifted = mp.exp(((sv * x) ** 2 + 2 * x * v - v * v * t) / (2 * spread))
    return images * drifted / mp.sqrt(2 * mp.pi * t**3 * spread)


def passage_mass(is_upper: bool, t: Any, a: Any, w: Any, v: Any) -> Any:
    """The Fourier series, integrated term by term."""
    with mp.workdps(100):
        rates = [
            (k, v * v + (k * mp.pi / a) ** 2)
            for k in range(1, int(3 + 8 * a / mp.sqrt(t)))
        ]
        series = mp.fsum(
            k * mp.sinpi(k * (1 - w)) * mp.exp(-rate * t / 2) / rate
            for k, rate in rates
        )
        above = 2 * mp.pi / a**2 * mp.exp(v * a * (1 - w)) * series
        return (
            above
            if is_upper
            else mp.expm1(-2 * v * a * w) / mp.expm1(-2 * v * a) - above
        )


def rule(kind: str, count: int) -> list[tuple[Any, Any]]:
    nodes, weights = mp.gauss_quadrature(count, kind)
    return [
        (node, weight / mp.fsum(weights))
        for node, weight in zip(nodes, weights, strict=True)
    ]


def wiener() -> None:
    uniform, gaussian = rule("legendre", 8), rule("hermite", 12)

    def full_density(
        y: Any, a: Any, t0: Any, w: Any, v: Any, sv: Any, sw: Any, st0: Any
    ) -> Any:
        def at(t: Any) -> Any:
            return mp.fsum(
                weight * passage(t, a, w + sw * x / 2, v, sv) for x, weight in uniform
            )

        cuts = mp.linspace(max(y - t0 - st0, 0), y - t0, 2 if y - t0 > st0 else 9)
        return mp.log(mp.quad(at, cuts, method="gauss-legendre", maxdegree=4) / st0)

    def full_mass(
        is_upper: bool, y: Any, a: Any, t0: Any, w: Any, v: Any, *spreads: Any
    ) -> Any:
        sv, sw, st0 = spreads
        terms = (
            p
            * q
            * r
            * passage_mass(
                is_upper,
                y - t0 - st0 * (1 + x) / 2,
                a,
                w + sw * u / 2,
                v + sv * z * mp.sqrt(2),
            )
            for x, p in uniform
            for u, q in uniform
            for z, r in gaussian
        )
        return mp.log(mp.fsum(terms))

    def density(y: Any, a: Any, t0: Any, *rest: Any) -> Any:
        return mp.log(passage(y - t0, a, *rest))

    def mass(is_upper: bool, y: Any, a: Any, t0: Any, w: Any, v: Any) -> Any:
        return mp.log(passage_mass(is_upper, y - t0, a, w, v))

    points = [
        (0.9, 1.5, 0.2, 0.4, 0.7),
        (0.59, 1, 0.2, 0.1, -2),
        (0.61, 1, 0.2, 0.8, 9),
        (0.21, 2, 0.2, 0.5, 1),
    ]
    points.append((4, 1.2, 0.2, 0.3, -0.5))
    case("wiener_lpdf(y | a, t, w, v)", density, *points)
    case(
        "wiener_lpdf(y | a, t, w, v, s)",
        density,
        *((*point, 0.8) for point in points[:3]),
    )
    case("wiener_lpdf(y | a, t, w, v, s, 1e-4)", density, (*points[0], 0.8))
    case("wiener_lpdf(y | a, t, w, v, s, 0, 0)", density, (*points[0], 0.8))
    full = (0.9, 1.5, 0.2, 0.4, 0.7, 0.3, 0.1, 0.15)
    case(
        "wiener_lpdf(y | a, t, w, v, s, r, q)",
        full_density,
        full,
        (0.45, *full[1:-1], 0.3),
    )
    for name, is_upper in [
        ("wiener_lcdf_unnorm", False),
        ("wiener_lccdf_unnorm", True),
    ]:
        tails = [*points[:2], *([points[2], points[4]] if is_upper else [points[3]])]
        case(f"{name}(y, a, t, w, v)", partial(mass, is_upper), *tails)
        case(
            f"{name}(y, a, t, w, v, s, r, q, 1e-4)", partial(full_mass, is_upper), full
        )


def special() -> None:
    def quantile(log_p: Any) -> Any:
        if log_p > -0.5:
            return -quantile(mp.log(-mp.expm1(log_p)))
        return mp.findroot(
            lambda z: mp.log(mp.ncdf(z)) / log_p - 1, -mp.sqrt(-2 * log_p) + 0.1
        )

    def owens_t(h: Any, a: Any) -> Any:
        cuts = [0, *(a / 2**k for k in range(9, -1, -1))]
        return integral(
            lambda x: mp.exp(-h * h * (1 + x * x) / 2) / (1 + x * x), cuts
        ) / (2 * mp.pi)

    def inv_inc_beta(a: Any, b: Any, p: Any) -> Any:
        def gap(log_odds: Any) -> Any:
            below, above = beta(mp.sigmoid(log_odds), a, b)
            return mp.log(below / above) - mp.log(p / (1 - p))

        return mp.sigmoid(mp.findroot(gap, (-60, 20), solver="anderson", maxsteps=200))

    case(
        "sin(x) + 2 * cos(x) + 4 * tan(x)",
        lambda x: mp.sin(x) + 2 * mp.cos(x) + 4 * mp.tan(x),
        0.3,
        -20,
    )
    case("asin(x)", mp.asin, 0.3, -0.999)
    case("acos(x)", mp.acos, 0.3, -0.999)
    case("atan(x)", mp.atan, 0.3, -1e9)
    case("atan2(y, x)", mp.atan2, (1, 2), (-1, -3), (2, 0))
    case("asinh(x)", mp.asinh, 0, 1e-20, -3, 1e11, -1e300)
    case("acosh(x)", mp.acosh, 1.001, 3, 1e300)
    case("cbrt(x)", lambda x: mp.sign(x) * mp.cbrt(abs(x)), 0.3, -27)
    case("hypot(x, y)", mp.hypot, (3, -4), (1e200, 2e200), (1e-200, 2e-200))
    case("fmod(x, y)", lambda x, y: x - y * int(x / y), (7.5, 2), (-7.5, 2))
    case("ldexp(x, 7) + ldexp(x, -3)", lambda x: 128.125 * x, 0.3)
    case("lambert_w0(x)", mp.lambertw, -0.3678, -0.2, 1e-20, 3, 1e300)
    case("lambert_wm1(x)", partial(mp.lambertw, k=-1), -0.3678, -0.26, -0.24, -1e-300)
    case(
        "binary_log_loss(1, p) + 2 * binary_log_loss(0, p)",
        lambda p: -mp.log(p * (1 - p) ** 2),
        0.3,
    )
    case(
        "log_inv_logit_diff(x, y)",
        lambda x, y: mp.log(
            mp.sigmoid(x) * mp.sigmoid(-y) - mp.sigmoid(-x) * mp.sigmoid(y)
        ),
        *[(1, -0.5), (900, 899), (-899, -900)],
    )

    case("erf(x)", mp.erf, 1e-20, -0.7, 3)
    case("erfc(x)", mp.erfc, -0.7, 20)
    case("Phi(x)", mp.ncdf, -37, -3, 0, 0.7, 5)
    case(
        "inv_Phi(p)",
        lambda p: quantile(mp.log(p)),
        1e-300,
        0.01,
        0.249,
        0.251,
        0.5 + 2**-30,
        0.999,
    )
    case("std_normal_qf(p)", lambda p: quantile(mp.log(p)), 0.1)
    case("std_normal_log_qf(l)", quantile, -1e12, -900, -0.7, -0.3, -1e-30)
    case(
        "inv_erfc(x)", lambda x: -quantile(mp.log(x / 2)) / mp.sqrt(2), 1e-200, 0.9, 1.7
    )
    case(
        "owens_t(h, a)",
        owens_t,
        (0.7, 0.4),
        (-2, -3),
        (0.01, 90),
        (20, 0.1),
        (1, 1e-20),
    )

    case("tgamma(x)", mp.gamma, 0.3, -2.5, 150)
    case("trigamma(x)", partial(mp.psi, 1), -2.3)
    case(
        "lmgamma(3, x)",
        lambda x: mp.log(mp.pi**1.5 * mp.gammaprod([x, x - 0.5, x - 1], [])),
        2.7,
    )
    case("x * choose(33, 16)", lambda x: x * mp.binomial(33, 16), 1)
    case("rising_factorial(x, 4)", lambda x: mp.rf(x, 4), 2.5, -2)
    case("falling_factorial(x, 4)", lambda x: mp.ff(x, 4), 7.5, 2)
    case(
        "log_rising_factorial(x, n)",
        lambda x, n: mp.log(mp.rf(x, n)),
        (2.5, 3.2),
        (1e9, 2),
        (300, -299.5),
    )
    case(
        "log_falling_factorial(x, n)",
        lambda x, n: mp.log(mp.ff(x, n)),
        (7.5, 3.2),
        (1e9, 2),
        (300, 299.5),
    )
    case("gamma_p(a, x)", lambda a, x: gamma(x, a)[0], (2.5, 1), (0.2, 4), (30, 1e-3))
    case("gamma_q(a, x)", lambda a, x: gamma(x, a)[1], (2.5, 1), (3, 4.5), (30, 600))
    case(
        "inc_beta(a, b, x)",
        lambda a, b, x: beta(x, a, b)[0],
        (2, 3, 0.3),
        (0.5, 1, 0.9),
    )
    case(
        "inv_inc_beta(a, b, p)",
        inv_inc_beta,
        (2, 3, 0.3),
        (0.4, 0.7, 0.9),
        (30, 500, 1e-200),
    )

    for order in (0, 3, -3):
        case(f"bessel_first_kind({order}, x)", partial(mp.besselj, order), 0.7, -30)
        case(f"bessel_second_kind({order}, x)", partial(mp.bessely, order), 0.7, 30)
        case(
            f"modified_bessel_first_kind({order}, x)",
            partial(mp.besseli, order),
            1e-5,
            -4,
            300,
        )
        case(
            f"modified_bessel_second_kind({order}, x)",
            partial(mp.besselk, order),
            1e-9,
            4,
            300,
        )
    case("modified_bessel_first_kind(1, x)", partial(mp.besseli, 1), 0)
    case(
        "log_modified_bessel_first_kind(v, x)",
        lambda v, x: mp.log(mp.besseli(v, x)),
        *[
            (0.5, 2),
            (-0.9, 0.3),
            (-1, 3),
            (1, 26),
            (2.5, 1e6),
            (300, 1e-3),
            (40, 700),
            (10, 76),
        ],
    )

    case("hypergeometric_1F0(a, z)", lambda a, z: (1 - z) ** -a, (2.5, 0.3))
    case(
        "hypergeometric_2F1(a, b, c, z)",
        mp.hyp2f1,
        *[
            (1, 2.5, 3.2, 0.4),
            (1.5, 0.7, 2, -30),
            (-3, 2, 4, 0.6),
            (0.5, 1, 2, 0.99),
            (1, 2, 3, 0),
        ],
    )
    case("hypergeometric_2F1(-3, b, c, z)", partial(mp.hyp2f1, -3), (2, 4, 7))
    case(
        "hypergeometric_2F1(a, b, c, 1)",
        lambda a, b, c: mp.hyp2f1(a, b, c, 1),
        (0.5, 1.2, 2.4),
    )
    case(
        "hypergeometric_3F2({a, b, c}, [d, f], z)",
        mp.hyp3f2,
        (1, 2, 0.5, 3, 1.5, -0.7),
        (1, 2, 0.5, 3, 1.5, -1),
    )
    case(
        "hypergeometric_pFq([a]', [b]', z)", mp.hyp1f1, (1.5, 2.7, 20), (1.5, 2.7, -40)
    )
    case("hypergeometric_pFq([a], [b, c], z)", mp.hyp1f2, (1.5, 2.7, -0.5, -9))


for part in (continuous, discrete, densities_in_tails, wiener, special):
    part()
