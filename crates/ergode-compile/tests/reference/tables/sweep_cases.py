"""What the sweep covers: each function's definition, and a grid of arguments.

The arguments are the single letters of a call, in order.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import product

import sweep_tails as tails
from mpmath import mp
from sweep_tails import Tails, above, below, log_beta, mirrored, survival

Function = Callable[..., mp.mpf]
Points = list[tuple[float, ...]]


@dataclass
class Case:
    call: str
    function: Function
    points: Points
    is_density: bool = False


CASES: list[Case] = []

SHAPES = (1e-20, 1e-8, 0.003, 0.4, 2.5, 170.0, 3e4, 2e6, 1e10, 1e15, 1e24)
SCALES = (1e-40, 3e-7, 1.3, 4e8, 1e40)
COUNTS = (0, 1, 7, 300, 80_000, 3_000_000, 2_000_000_000)
CHANCES = (1e-40, 1e-9, 0.02, 0.4, 1 - 1e-9)
SCORES = (-1e12, -3e4, -45.0, -7.0, -0.8, -1e-9, 1e-9, 0.6, 5.0, 33.0, 600.0, 1e12)
DEVIATIONS = (-300.0, -20.0, -1.5, 0.3, 4.0, 25.0, 1e4)
RATIOS = (1e-30, 1e-4, 0.6, 1.7, 1e3, 1e18)
SIZES = (1e-100, 1e-12, 3e-4, 0.3, 0.97, 1.6, 12.5, 140.5, 3e4 + 0.5, 1e12 + 0.5, 1e100)
SIGNED = (*SIZES, *(-size for size in SIZES))


def grid(*axes: Iterable[float]) -> Points:
    return list(product(*axes))


def with_variates(
    variates: Callable[..., Iterable[float]], *axes: Iterable[float]
) -> Points:
    return [(y, *rest) for rest in product(*axes) for y in variates(*rest)]


def around(centre: float, spread: float) -> list[float]:
    """Positive values near a centre, in both tails and far beyond. The spread is
    relative.
    """
    near = [centre * math.exp(k * spread) for k in DEVIATIONS if abs(k * spread) < 100]
    return near + [centre * ratio for ratio in RATIOS]


def counts_around(mean: float, spread: float, most: int = 2_000_000_000) -> list[int]:
    return [n for n in (*(int(y) for y in around(mean, spread)), *COUNTS) if n < most]


def shares_around(a: float, b: float) -> list[float]:
    shares = (odds / (1 + odds) for odds in around(a / b, math.sqrt(1 / a + 1 / b)))
    return [y for y in (*shares, *CHANCES) if y < 1]


def located(*axes: Iterable[float]) -> Points:
    """A variate, a location and a scale, before any other arguments."""
    return [
        (s * (z + 0.7), s * 0.7, s, *rest)
        for z, s, *rest in product(SCORES, SCALES, *axes)
    ]


def function(call: str, definition: Function, points: Points) -> None:
    CASES.append(Case(call, definition, points))


def density(call: str, definition: Function, points: Points) -> None:
    CASES.append(Case(call, definition, points, is_density=True))


def log_chance(chance: mp.mpf, rest: mp.mpf) -> mp.mpf:
    return mp.log(chance) if chance < rest else mp.log1p(-rest)


def cdfs(
    call: str,
    definition: Callable[..., Tails],
    points: Points,
    forms: str = "cdf lcdf lccdf",
) -> None:
    both = cache(definition)
    definitions = {
        "cdf": lambda *x: both(*x)[0],
        "lcdf": lambda *x: log_chance(*both(*x)),
        "lccdf": lambda *x: log_chance(*mirrored(both(*x))),
    }
    for form in forms.split():
        function(call.replace("(", f"_{form}(", 1), definitions[form], points)


def family(
    call: str,
    log_density: Function,
    chances: Callable[..., Tails],
    points: Points,
    forms: str = "cdf lcdf lccdf",
) -> None:
    density(
        call.replace("(", "_lpmf(" if "(n |" in call else "_lpdf(", 1),
        log_density,
        points,
    )
    cdfs(call, chances, points, forms)


def shifted(
    call: str,
    log_density: Function,
    chances: Callable[..., Tails],
    *axes: Iterable[float],
) -> None:
    """A family of location and scale, from its standard member."""
    family(
        call,
        lambda y, m, s, *rest: log_density((y - m) / s, *rest) - mp.log(s),
        lambda y, m, s, *rest: chances((y - m) / s, *rest),
        located(*axes),
    )


def capped_exp(x: mp.mpf) -> mp.mpf:
    """Past this a result is out of range anyway, and mpmath would run out of memory."""
    return mp.exp(min(x, 1000))


def log_normal(z: mp.mpf) -> mp.mpf:
    return -z * z / 2 - mp.log(2 * mp.pi) / 2


def log_logistic(z: mp.mpf) -> mp.mpf:
    return -abs(z) - 2 * mp.log1p(mp.exp(-abs(z)))


def logistic(z: mp.mpf) -> Tails:
    return mp.sigmoid(z), mp.sigmoid(-z)


def log_student(z: mp.mpf, v: mp.mpf) -> mp.mpf:
    return (
        -(v + 1) / 2 * mp.log1p(z * z / v)
        - log_beta(v / 2, mp.mpf(0.5))
        - mp.log(v) / 2
    )


def laplace(z: mp.mpf, t: mp.mpf) -> Tails:
    return (
        below(t * mp.exp(2 * (1 - t) * z))
        if z < 0
        else above((1 - t) * mp.exp(-2 * t * z))
    )


def log_gamma(y: mp.mpf, a: mp.mpf, b: mp.mpf) -> mp.mpf:
    return a * mp.log(b * y) - b * y - mp.loggamma(a) - mp.log(y)


def log_inv_gamma(y: mp.mpf, a: mp.mpf, b: mp.mpf) -> mp.mpf:
    return log_gamma(1 / y, a, b) - 2 * mp.log(y)


def log_dirichlet(shares: list[mp.mpf], shapes: list[mp.mpf]) -> mp.mpf:
    parts = (
        (a - 1) * mp.log(y) - mp.loggamma(a)
        for y, a in zip(shares, shapes, strict=True)
    )
    return mp.fsum(parts) + mp.loggamma(mp.fsum(shapes))


def log_arrangements(*counts: mp.mpf) -> mp.mpf:
    return mp.loggamma(mp.fsum(counts) + 1) - mp.fsum(
        mp.loggamma(n + 1) for n in counts
    )


def log_binomial(n: mp.mpf, trials: mp.mpf, odds: mp.mpf) -> mp.mpf:
    return log_arrangements(n, trials - n) + n * mp.log(odds) - trials * mp.log1p(odds)


def log_poisson(n: mp.mpf, rate: mp.mpf) -> mp.mpf:
    return n * mp.log(rate) - rate - mp.loggamma(n + 1)


def log_neg_binomial(n: mp.mpf, a: mp.mpf, b: mp.mpf) -> mp.mpf:
    return log_arrangements(n, a - 1) + a * mp.log(b) - (a + n) * mp.log1p(b)


def log_beta_binomial(n: mp.mpf, trials: mp.mpf, a: mp.mpf, b: mp.mpf) -> mp.mpf:
    return (
        log_arrangements(n, trials - n)
        + log_beta(n + a, trials - n + b)
        - log_beta(a, b)
    )


def log_beta_neg_binomial(n: mp.mpf, r: mp.mpf, a: mp.mpf, b: mp.mpf) -> mp.mpf:
    return log_arrangements(n, r - 1) + log_beta(a + r, b + n) - log_beta(a, b)


def log_wishart(w: mp.mpf, v: mp.mpf, s: mp.mpf, power: int) -> mp.mpf:
    """Of the variate [[w, 0], [0, 2 w]] and the scale [[s, 0], [0, 2 s]]. The inverse
    has a power of -1.
    """
    constant = (
        v * mp.log(2)
        + mp.log(mp.pi) / 2
        + mp.loggamma(v / 2)
        + mp.loggamma((v - 1) / 2)
    )
    return (
        power * v * mp.log(w / s)
        - (w / s) ** power
        - 1.5 * mp.log(2 * w * w)
        - constant
    )


# Families of location and scale.
SKEWS = (-1e9, -4.0, -1e-9, 0.5, 1e9)
shifted("normal(y | m, s)", log_normal, tails.normal)
shifted("logistic(y | m, s)", log_logistic, logistic)
shifted(
    "cauchy(y | m, s)",
    lambda z: log_student(z, mp.one),
    lambda z: tails.student(z, mp.one),
)
shifted(
    "gumbel(y | m, s)",
    lambda z: -z - capped_exp(-z),
    lambda z: mirrored(survival(-capped_exp(-z))),
)
shifted(
    "double_exponential(y | m, s)",
    lambda z: -abs(z) - mp.log(2),
    lambda z: laplace(z, mp.mpf(0.5)),
)
shifted(
    "skew_double_exponential(y | m, s, t)",
    lambda z, t: mp.log(2 * t * (1 - t)) - 2 * z * (t - (z < 0)),
    laplace,
    CHANCES,
)
shifted(
    "skew_normal(y | m, s, a)",
    lambda z, a: log_normal(z) + mp.log(2 * tails.normal(a * z)[0]),
    tails.skew_normal,
    SKEWS,
)
family(
    "exp_mod_normal(y | m, s, r)",
    lambda y, m, s, r: (
        mp.log(r * tails.normal((y - m) / s - r * s)[0]) + r * (r * s * s / 2 - y + m)
    ),
    lambda y, m, s, r: tails.exp_mod_normal((y - m) / s, r * s),
    [
        (y, m, s, k / s)
        for y, m, s, k in located((1e-20, 1e-9, 1e-3, 0.7, 60.0, 1e7, 1e15))
    ],
)
family(
    "student_t(y | v, m, s)",
    lambda y, v, m, s: log_student((y - m) / s, v) - mp.log(s),
    lambda y, v, m, s: tails.student((y - m) / s, v),
    [(y, v, m, s) for y, m, s, v in located(SHAPES)]
    + grid((-1e200, 1e170), SHAPES, (0.5,), (1.5,)),
)
family(
    "von_mises(y | m, k)",
    lambda y, m, k: k * mp.cos(y - m) - mp.log(2 * mp.pi * mp.besseli(0, k)),
    tails.von_mises,
    with_variates(
        lambda m, k: (-3.1, -1.0, 3.1, *(m + z / math.sqrt(1 + k) for z in (-2, 1))),
        (0.4,),
        SHAPES,
    ),
)
family(
    "uniform(y | a, b)",
    lambda y, a, b: -mp.log(b - a),
    lambda y, a, b: ((y - a) / (b - a), (b - y) / (b - a)),
    [
        (s * y, -s * a, s * b)
        for s, y, a, b in grid(SCALES, (-0.2, 0.3), (1.0, 1e20), (1.0, 1e20))
    ],
)

# Families on the positive numbers.
SCALED = with_variates(lambda s: around(s, 1), SCALES)
POWERS = with_variates(lambda a, s: around(s, 1 / a), SHAPES[:-2], SCALES)
family(
    "exponential(y | b)",
    lambda y, b: mp.log(b) - b * y,
    lambda y, b: survival(-b * y),
    [(y, 1 / s) for y, s in SCALED],
)
family(
    "rayleigh(y | s)",
    lambda y, s: mp.log(y / s**2) - (y / s) ** 2 / 2,
    lambda y, s: survival(-((y / s) ** 2) / 2),
    SCALED,
)
family(
    "lognormal(y | m, s)",
    lambda y, m, s: log_normal((mp.log(y) - m) / s) - mp.log(s * y),
    lambda y, m, s: tails.normal((mp.log(y) - m) / s),
    with_variates(
        lambda m, s: around(math.exp(m), s), (-90.0, 0.3, 90.0), (1e-9, 0.01, 2.0, 1e12)
    ),
)
family(
    "weibull(y | a, s)",
    lambda y, a, s: mp.log(a / y) + a * mp.log(y / s) - capped_exp(a * mp.log(y / s)),
    lambda y, a, s: survival(-capped_exp(a * mp.log(y / s))),
    POWERS,
)
family(
    "frechet(y | a, s)",
    lambda y, a, s: mp.log(a / y) + a * mp.log(s / y) - capped_exp(a * mp.log(s / y)),
    lambda y, a, s: mirrored(survival(-capped_exp(a * mp.log(s / y)))),
    POWERS,
)
family(
    "loglogistic(y | s, a)",
    lambda y, s, a: mp.log(a / y) + log_logistic(a * mp.log(y / s)),
    lambda y, s, a: logistic(a * mp.log(y / s)),
    [(y, s, a) for y, a, s in POWERS],
    forms="cdf",
)
family(
    "pareto(y | s, a)",
    lambda y, s, a: mp.log(a / y) + a * mp.log(s / y),
    lambda y, s, a: survival(a * mp.log(s / y)),
    [(y, s, a) for y, a, s in POWERS if y > s],
)
family(
    "pareto_type_2(y | m, s, a)",
    lambda y, m, s, a: mp.log(a / s) - (a + 1) * mp.log1p((y - m) / s),
    lambda y, m, s, a: survival(-a * mp.log1p((y - m) / s)),
    [
        (y, -y / 3, s, a)
        for y, s, a in with_variates(lambda s, a: around(s / a, 1), SCALES, SHAPES)
    ],
)
GAMMAS = with_variates(lambda a, b: around(max(a, 1) / b, a**-0.5), SHAPES, SCALES)
SQUARES = with_variates(lambda v: around(max(v, 1), v**-0.5), SHAPES)
family("gamma(y | a, b)", log_gamma, lambda y, a, b: tails.gamma(y * b, a), GAMMAS)
family(
    "inv_gamma(y | a, b)",
    log_inv_gamma,
    lambda y, a, b: mirrored(tails.gamma(b / y, a)),
    [(1 / y, a, b) for y, a, b in GAMMAS],
)
family(
    "chi_square(y | v)",
    lambda y, v: log_gamma(y, v / 2, 0.5),
    lambda y, v: tails.gamma(y / 2, v / 2),
    SQUARES,
)
family(
    "inv_chi_square(y | v)",
    lambda y, v: log_inv_gamma(y, v / 2, 0.5),
    lambda y, v: mirrored(tails.gamma(0.5 / y, v / 2)),
    [(1 / y, v) for y, v in SQUARES],
)
family(
    "scaled_inv_chi_square(y | v, s)",
    lambda y, v, s: log_inv_gamma(y, v / 2, v * s * s / 2),
    lambda y, v, s: mirrored(tails.gamma(v * s * s / 2 / y, v / 2)),
    [(v * s * s / y, v, s) for (y, v), s in product(SQUARES, SCALES)],
)

density(
    "wiener_lpdf(y | a, 1e-30, w, v)",
    tails.log_passage,
    grid((1e-9, 0.01, 0.9, 300.0), (1e-3, 1.5, 1e3), CHANCES[1:], (-200.0, 0.4, 30.0)),
)

# Shares.
BETAS = with_variates(shares_around, SHAPES, SHAPES)
family(
    "beta(y | a, b)",
    lambda y, a, b: log_dirichlet([y, 1 - y], [a, b]),
    lambda y, a, b: tails.beta(y / (1 - y), a, b),
    BETAS,
)
family(
    "beta_proportion(y | m, k)",
    lambda y, m, k: log_dirichlet([y, 1 - y], [m * k, (1 - m) * k]),
    lambda y, m, k: tails.beta(y / (1 - y), m * k, (1 - m) * k),
    with_variates(lambda m, k: shares_around(m * k, (1 - m) * k), CHANCES, SHAPES),
    forms="lcdf lccdf",
)
density(
    "dirichlet_lpdf([y, (1 - y) / 4, 3 * (1 - y) / 4]' | [a, b / 4, 3 * b / 4]')",
    lambda y, a, b: log_dirichlet(
        [y, (1 - y) / 4, 3 * (1 - y) / 4], [a, b / 4, 3 * b / 4]
    ),
    BETAS,
)

# Counts.
TRIALS = COUNTS[1:]
POISSONS = with_variates(lambda r: counts_around(r, r**-0.5), (*SHAPES, 1.5e9))
BINOMIALS = with_variates(
    lambda t, p: counts_around(t * p, (t * p) ** -0.5, t), TRIALS, CHANCES
)
SPREAD = with_variates(
    lambda m, k: counts_around(m, math.sqrt(1 / m + 1 / k)),
    (*SHAPES[1:-1], 1e9),
    SHAPES,
)
FEW_SHAPES = (1e-12, 0.4, 30.0, 3e4, 1e8, 1e16)
URNS = with_variates(
    lambda t, a, b: counts_around(t * a / (a + b), 1e-3, t),
    TRIALS,
    FEW_SHAPES,
    FEW_SHAPES,
)
WAITS = with_variates(
    lambda r, a, b: counts_around(r * b / a, 1e-3), FEW_SHAPES, FEW_SHAPES, FEW_SHAPES
)
family(
    "poisson(n | r)",
    log_poisson,
    lambda n, r: mirrored(tails.gamma(r, n + 1)),
    POISSONS,
)
density(
    "poisson_log_lpmf(n | a)",
    lambda n, a: log_poisson(n, mp.exp(a)),
    [(n, math.log(r)) for n, r in POISSONS],
)
family(
    "bernoulli(n | p)",
    lambda n, p: mp.log1p(-p),
    lambda n, p: above(p),
    grid((0,), CHANCES),
)
density(
    "bernoulli_logit_lpmf(n | a)",
    lambda n, a: log_binomial(n, mp.one, mp.exp(a)),
    grid((0, 1), SCORES),
)
family(
    "binomial(n | t, p)",
    lambda n, t, p: log_binomial(n, t, p / (1 - p)),
    lambda n, t, p: tails.beta((1 - p) / p, t - n, n + 1),
    BINOMIALS,
)
density(
    "binomial_logit_lpmf(n | t, a)",
    lambda n, t, a: log_binomial(n, t, mp.exp(a)),
    [(n, t, math.log(p / (1 - p))) for n, t, p in BINOMIALS],
)
family(
    "neg_binomial(n | a, b)",
    log_neg_binomial,
    lambda n, a, b: tails.beta(b, a, n + 1),
    [(n, k, k / m) for n, m, k in SPREAD],
)
family(
    "neg_binomial_2(n | m, k)",
    lambda n, m, k: log_neg_binomial(n, k, k / m),
    lambda n, m, k: tails.beta(k / m, k, n + 1),
    SPREAD,
)
density(
    "neg_binomial_2_log_lpmf(n | a, k)",
    lambda n, a, k: log_neg_binomial(n, k, k / mp.exp(a)),
    [(n, math.log(m), k) for n, m, k in SPREAD],
)
density("beta_binomial_lpmf(n | t, a, b)", log_beta_binomial, URNS)
cdfs(
    "beta_binomial(n | t, a, b)",
    tails.summed(log_beta_binomial),
    [urn for urn in URNS if urn[0] < 10 and urn[1] < 999],
)
density("beta_neg_binomial_lpmf(n | r, a, b)", log_beta_neg_binomial, WAITS)
cdfs(
    "beta_neg_binomial(n | r, a, b)",
    tails.summed(log_beta_neg_binomial),
    [wait for wait in WAITS if wait[0] < 10],
)
family(
    "yule_simon(n | a)",
    lambda n, a: mp.log(a) + log_beta(n, a + 1),
    lambda n, a: survival(mp.log(n) + log_beta(n, a + 1)),
    grid(TRIALS, SHAPES),
)
density(
    "multinomial_lpmf({n, t - n, 0} | [p, 1 - p, 0]')",
    lambda n, t, p: log_binomial(n, t, p / (1 - p)),
    BINOMIALS,
)
density(
    "multinomial_logit_lpmf({n, t - n, 0} | [a, 0, negative_infinity()]')",
    lambda n, t, a: log_binomial(n, t, mp.exp(a)),
    [(n, t, math.log(p / (1 - p))) for n, t, p in BINOMIALS],
)
density("dirichlet_multinomial_lpmf({n, t - n} | [a, b]')", log_beta_binomial, URNS)
density(
    "hypergeometric_lpmf(n | t, a, b)",
    lambda n, t, a, b: (
        log_arrangements(n, a - n)
        + log_arrangements(t - n, b - t + n)
        - log_arrangements(t, a + b - t)
    ),
    [
        (n, t, a, b)
        for n, t, a, b in with_variates(
            lambda t, a, b: counts_around(t * a / (a + b), 1e-3), *[TRIALS] * 3
        )
        if n <= min(t, a) and t - n <= b
    ],
)

# Categories, and matrices.
CUTS = grid(SCORES, (-40.0, -0.3, 1e-12), (2e-12, 0.5, 1e4))
density(
    "categorical_logit_lpmf(1 | [a, b, negative_infinity()]')",
    lambda a, b: -mp.log1p(mp.exp(b - a)),
    grid(SCORES, SCORES),
)


def log_between(low: Tails, high: Tails) -> mp.mpf:
    return mp.log(low[1] - high[1] if low[0] > low[1] else high[0] - low[0])


for name, link in [("logistic", logistic), ("probit", tails.normal)]:
    density(
        f"ordered_{name}_lpmf(2 | x, [a, b]')",
        lambda x, a, b, link=link: log_between(link(a - x), link(b - x)),
        CUTS,
    )
WISHARTS = with_variates(lambda v, s: around(v * s, v**-0.5), SHAPES[4:], SCALES[1:-1])
INVERSES = [(1 / w, v, 1 / s) for w, v, s in WISHARTS]
for name, power, points in [("wishart", 1, WISHARTS), ("inv_wishart", -1, INVERSES)]:
    density(
        f"{name}_lpdf([[w, 0], [0, 2 * w]] | v, [[s, 0], [0, 2 * s]])",
        lambda w, v, s, power=power: log_wishart(w, v, s, power),
        points,
    )
    density(
        f"{name}_cholesky_lpdf(sqrt([[w, 0], [0, 2 * w]]) | v, sqrt([[s, 0], [0, 2 * s]]))",
        lambda w, v, s, power=power: (
            log_wishart(w, v, s, power) + mp.log(4 * w * mp.sqrt(2 * w))
        ),
        points,
    )
density(
    "lkj_corr_lpdf([[d, r], [r, d]] | a)",
    lambda d, r, a: (a - 1) * mp.log(d * d - r * r) - log_beta(a, mp.mpf(0.5)),
    [
        (1.0, r, a)
        for r, a in with_variates(
            lambda a: (-0.99999, 0.3, 0.5 / math.sqrt(1 + a)), SHAPES
        )
    ],
)
density(
    "multi_student_t_lpdf([y, y]' | v, [0, 0]', [[s, 0], [0, s]])",
    lambda y, v, s: (
        -(v / 2 + 1) * mp.log1p(2 * y * y / (s * v)) - mp.log(2 * mp.pi * s)
    ),
    grid(SCORES, SHAPES, SCALES),
)

# Truncation, as `T[a, b]` and brms write it.
RANGES = [
    (z + width * max(abs(z), 1), z)
    for z, width in grid(SCORES[1:-1], (1e-7, 0.01, 3.0))
]
SPANS = [
    (a * ratio, a)
    for a, ratio in grid((1e-200, 1e-9, 0.6, 45.0, 900.0, 1e7), (1 + 1e-7, 1.01, 30.0))
]
for call, chances, ranges, values in [
    ("normal_lcdf({} | 0, s)", lambda y, s: tails.normal(y / s), RANGES, (0.3, 1e20)),
    ("logistic_lcdf({} | 0, s)", lambda y, s: logistic(y / s), RANGES, (0.3, 1e20)),
    (
        "student_t_lcdf({} | 400, 0, s)",
        lambda y, s: tails.student(y / s, mp.mpf(400)),
        RANGES,
        (0.3, 1e20),
    ),
    ("exponential_lcdf({} | s)", lambda y, s: survival(-y * s), SPANS, (1e-20, 2.0)),
    ("gamma_lcdf({} | s, 1)", tails.gamma, SPANS, (1e-9, 2.5, 800.0)),
    ("weibull_lcdf({} | s, 1)", lambda y, s: survival(-(y**s)), SPANS, (1e-3, 2.5)),
]:
    logs = f"log_diff_exp({call.format('b')}, {call.format('a')})"
    plain = f"log({call.format('b')} - {call.format('a')})".replace("_lcdf", "_cdf")
    for written in (logs, plain):
        density(
            written,
            lambda b, s, a, chances=chances: log_between(chances(a, s), chances(b, s)),
            [(b, s, a) for (b, a), s in product(ranges, values)],
        )

# Functions of one argument.
POSITIVE, REAL = grid(SIZES), grid(SIGNED)
MODEST = [(x,) for x in SIGNED if abs(x) < 1e5]
INSIDE = [(x,) for x in (*SIGNED, 1 - 1e-12, 1e-12 - 1) if abs(x) < 1]
SHARES = grid((1e-300, *CHANCES, 0.5 + 1e-12))
for name, definition, points in [
    ("asinh", mp.asinh, [*REAL, (1e200,)]),
    ("acosh", mp.acosh, [(1 + x,) for x in SIZES[1:]]),
    ("atanh", mp.atanh, INSIDE),
    ("asin", mp.asin, INSIDE),
    ("acos", mp.acos, INSIDE),
    ("atan", mp.atan, REAL),
    ("sinh", mp.sinh, MODEST),
    ("cosh", mp.cosh, MODEST),
    ("tanh", mp.tanh, MODEST),
    ("expm1", mp.expm1, MODEST),
    ("log1p", mp.log1p, POSITIVE + INSIDE),
    ("cbrt", mp.cbrt, POSITIVE),
    ("logit", lambda p: mp.log(p / (1 - p)), SHARES),
    ("inv_logit", mp.sigmoid, MODEST),
    ("inv_cloglog", lambda x: -mp.expm1(-capped_exp(x)), MODEST),
    ("log1p_exp", lambda x: mp.log1p(mp.exp(x)), MODEST),
    ("log_inv_logit", lambda x: -mp.log1p(mp.exp(-x)), MODEST),
    ("log1m_inv_logit", lambda x: -mp.log1p(mp.exp(x)), MODEST),
    ("log1m_exp", lambda x: log_chance(*survival(x)), [(-x,) for x in SIZES[:-1]]),
    ("erf", mp.erf, MODEST),
    ("erfc", mp.erfc, MODEST),
    ("Phi", lambda z: tails.normal(z)[0], MODEST),
    ("inv_Phi", lambda p: tails.normal_quantile(mp.log(p)), SHARES),
    ("inv_erfc", lambda p: -tails.normal_quantile(mp.log(p / 2)) / mp.sqrt(2), SHARES),
    ("std_normal_log_qf", tails.normal_quantile, [(-x,) for x in SIZES[:-1]]),
    ("tgamma", mp.gamma, MODEST),
    ("lgamma", lambda x: mp.re(mp.loggamma(x)), POSITIVE + MODEST),
    ("digamma", mp.digamma, POSITIVE + MODEST),
    ("trigamma", lambda x: mp.psi(1, x), POSITIVE + INSIDE),
    ("lambert_w0", mp.lambertw, [(x,) for x in (*SIGNED, -0.367879) if x > -0.368]),
    (
        "lambert_wm1",
        lambda x: mp.lambertw(x, -1).real,
        [(-x,) for x in (*SIZES, 0.367879) if x < 0.368],
    ),
]:
    function(f"{name}(x)", definition, points)
for name, link in [
    ("Phi", tails.normal),
    ("Phi_approx", lambda x: logistic(mp.mpf("0.07056") * x**3 + mp.mpf("1.5976") * x)),
    ("inv_logit", logistic),
    ("inv_cloglog", lambda x: survival(-capped_exp(x))),
]:
    function(f"log({name}(x))", lambda x, link=link: log_chance(*link(x)), grid(SCORES))
    function(
        f"log(1 - {name}(x))",
        lambda x, link=link: log_chance(*mirrored(link(x))),
        grid(SCORES),
    )
    density(
        f"log({name}(b) - {name}(a))",
        lambda b, a, link=link: log_between(link(a), link(b)),
        [(z + 0.5, z) for z in SCORES[1:-2]],
    )

# Functions of several.
ORDERED = [(a, b) for a, b in grid(SCORES, SCORES) if a > b]
ORDERS = (0, 1, 6, 150, 40_000, 1_000_000)
LIMITS = [(a, y * b) for y, a, b in GAMMAS if b == SCALES[2]]
function(
    "log_sum_exp(a, b)",
    lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
    grid(SCORES, SCORES),
)
function("log_diff_exp(a, b)", lambda a, b: a + mp.log1p(-mp.exp(b - a)), ORDERED)
function(
    "log_inv_logit_diff(a, b)",
    lambda a, b: mp.log1p(-mp.exp(b - a)) - mp.log1p(mp.exp(-a)) - mp.log1p(mp.exp(b)),
    ORDERED,
)
density(
    "log_mix(p, a, b)",
    lambda p, a, b: mp.log(p * mp.exp(a) + (1 - p) * mp.exp(b)),
    grid(CHANCES, SCORES, SCORES),
)
function(
    "hypot(a, b)", mp.hypot, grid((*SIGNED, 1e-250, 1e250), (*SIZES, 1e-250, 1e250))
)
function("atan2(a, b)", mp.atan2, grid(SIGNED, SIGNED))
function("lbeta(a, b)", log_beta, grid(SHAPES, SHAPES))
density(
    "lchoose(a, b)",
    lambda a, b: log_arrangements(b, a - b),
    [(a, b) for a, b in grid(SHAPES, SHAPES) if a > b],
)
function(
    "log_rising_factorial(x, n)",
    lambda x, n: mp.loggamma(x + n) - mp.loggamma(x),
    grid(SHAPES, SHAPES),
)
function(
    "log_falling_factorial(x, n)",
    lambda x, n: mp.loggamma(x + 1) - mp.loggamma(x - n + 1),
    [(x, n) for x, n in grid(SHAPES, SHAPES) if x > n],
)
function(
    "lmgamma(2, x)",
    lambda x: mp.log(mp.pi) / 2 + mp.loggamma(x) + mp.loggamma(x - 0.5),
    grid(SHAPES[4:]),
)
function("gamma_p(a, x)", lambda a, x: tails.gamma(x, a)[0], LIMITS)
function("gamma_q(a, x)", lambda a, x: tails.gamma(x, a)[1], LIMITS)
function(
    "inc_beta(a, b, x)",
    lambda a, b, x: tails.beta(x / (1 - x), a, b)[0],
    [(a, b, y) for y, a, b in BETAS],
)
function(
    "inv_inc_beta(a, b, p)",
    tails.beta_quantile,
    grid(SHAPES[2:-2:2], SHAPES[3:-1:2], CHANCES[1:]),
)
function("owens_t(h, a)", tails.owens_t, grid((-33.0, -1e-9, 0.6, 5.0), SKEWS))
function("bessel_first_kind(n, x)", mp.besselj, grid(ORDERS[:4], SIZES[:-1]))
function("bessel_second_kind(n, x)", mp.bessely, grid(ORDERS[:3], SIZES[1:-1]))
function("modified_bessel_first_kind(n, x)", mp.besseli, grid(ORDERS[:4], SIZES[:-2]))
function(
    "modified_bessel_second_kind(n, x)", tails.bessel_k, grid(ORDERS[:4], SIZES[2:-2])
)
density(
    "log_modified_bessel_first_kind(v, x)",
    tails.log_bessel_i,
    grid((*SHAPES[:-1], 2001.0), (*SIZES[1:-1], 3e9)),
)
function(
    "hypergeometric_1F0(a, z)",
    lambda a, z: (1 - z) ** -a,
    grid((-30.5, 1e-9, 2.5), (-0.999, 1e-9, 0.99999)),
)
function(
    "hypergeometric_2F1(a, b, c, z)",
    mp.hyp2f1,
    grid(
        (-2.5, 0.5, 1.0, 12.0),
        (1e-6, 1.5, 30.0),
        (0.3, 2.5, 45.0),
        (-1e9, -300.0, -0.9, 0.4, 0.97, 0.99999, 1 - 1e-12),
    ),
)
function(
    "hypergeometric_3F2([a, 1.5, 1], [b, 2.25], z)",
    lambda a, b, z: mp.hyp3f2(a, 1.5, 1, b, 2.25, z),
    grid((-2.5, 0.5, 4.0), (0.3, 7.0), (-40.0, -0.7, 1e-9, 0.7)),
)
function(
    "hypergeometric_pFq([a], [b], z)",
    mp.hyp1f1,
    grid((-2.5, 1e-6, 0.5, 12.0), (0.3, 2.5, 45.0), (-3e3, -40.0, 1e-9, 5.0, 300.0)),
)
function(
    "hypergeometric_pFq(zeros_vector(0), [b], z)",
    mp.hyp0f1,
    grid((0.3, 2.5, 45.0), (-3e4, -40.0, 1e-9, 300.0)),
)
function(
    "hypergeometric_3F2([1, 1, 1], [2, 2], z)",
    lambda z: (mp.pi**2 / 6 - mp.log(z) * mp.log1p(-z) - mp.polylog(2, 1 - z)) / z,
    grid((0.99, 0.99999, 1 - 1e-12)),
)
