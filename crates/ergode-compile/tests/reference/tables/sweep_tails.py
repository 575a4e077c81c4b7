"""The chances below and above a point, to many digits, where mpmath's own functions
give up.
"""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

from mpmath import mp
from mpmath.calculus.quadrature import GaussLegendre

# Only the smaller of the two need be accurate.
Tails = tuple[mp.mpf, mp.mpf]
LogDensity = Callable[[mp.mpf], mp.mpf]

# 24 nodes on (-1, 1), with their weights.
RULE = GaussLegendre(mp).calc_nodes(4, 100)
# Past this slope in the log of a density, a tail is short, and too small to be a
# complement.
STEEP = 100


def below(chance: mp.mpf) -> Tails:
    return chance, 1 - chance


def above(chance: mp.mpf) -> Tails:
    return 1 - chance, chance


def survival(log_above: mp.mpf) -> Tails:
    return -mp.expm1(log_above), mp.exp(log_above)


def mirrored(tails: Tails) -> Tails:
    return tails[1], tails[0]


def outward(
    log_density: LogDensity, start: mp.mpf, side: int, limit: mp.mpf = mp.inf
) -> mp.mpf:
    """The integral of a density that falls from `start`. Its panels are fixed, so it
    can be differenced.
    """
    top = log_density(start)
    powers = range(-200, 12)
    low, high = 0, len(powers) - 1
    while low < high:
        middle = (low + high) // 2
        reach = mp.mpf(2) ** powers[middle]
        is_far = reach >= limit or top - log_density(start + side * reach) > 50
        low, high = (low, middle) if is_far else (middle + 1, high)
    length = min(mp.mpf(2) ** powers[low], limit)
    panels = max(4, int(2 * length))
    edges = [length * k / panels for k in range(panels + 1)]
    return mp.fsum(
        (b - a)
        / 2
        * weight
        * mp.exp(log_density(start + side * (a + (b - a) * (1 + node) / 2)))
        for a, b in pairwise(edges)
        for node, weight in RULE
    )


def normal(z: mp.mpf) -> Tails:
    tail = mp.exp(-z * z / 2) * mills(abs(z)) / mp.sqrt(2 * mp.pi)
    return below(tail) if z < 0 else above(tail)


def mills(z: mp.mpf) -> mp.mpf:
    if z < 30:
        return mp.ncdf(-z) / mp.npdf(z)
    fraction = z
    for k in range(int(20 + 5000 / z), 0, -1):
        fraction = z + k / fraction
    return 1 / fraction


def gamma(x: mp.mpf, a: mp.mpf) -> Tails:
    def log_kernel(t: mp.mpf) -> mp.mpf:
        return a * t - mp.exp(t) - constant

    constant = mp.loggamma(a)
    if a < 10 * STEEP and x - a < STEEP:
        with mp.extradps(80):
            return below(
                mp.exp(a * mp.log(x) - x - mp.loggamma(a + 1)) * mp.hyp1f1(1, a + 1, x)
            )
    return (
        below(outward(log_kernel, mp.log(x), -1))
        if x < a
        else above(outward(log_kernel, mp.log(x), 1))
    )


def log_beta(a: mp.mpf, b: mp.mpf) -> mp.mpf:
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def beta(odds: mp.mpf, a: mp.mpf, b: mp.mpf) -> Tails:
    def log_kernel(t: mp.mpf) -> mp.mpf:
        return a * t - (a + b) * mp.log1p(mp.exp(t)) - constant

    if odds > 1:
        return mirrored(beta(1 / odds, b, a))
    gap = (b * odds - a) / (1 + odds)
    if a < 10 * STEEP and gap < STEEP:
        with mp.extradps(80):
            constant = log_beta(a, b)
            return below(
                mp.exp(log_kernel(mp.log(odds)))
                / a
                * mp.hyp2f1(a + b, 1, a + 1, odds / (1 + odds))
            )
    constant = log_beta(a, b)
    return (
        below(outward(log_kernel, mp.log(odds), -1))
        if gap < 0
        else above(outward(log_kernel, mp.log(odds), 1))
    )


def student(t: mp.mpf, freedom: mp.mpf) -> Tails:
    tail = beta(freedom / t**2, freedom / 2, mp.mpf(0.5))[0] / 2
    return below(tail) if t < 0 else above(tail)


def skew_normal(z: mp.mpf, shape: mp.mpf) -> Tails:
    """The light tail is Owen's integral from the shape on, and the two tails add up to
    twice the normal's.
    """
    if z > 0:
        return mirrored(skew_normal(-z, -shape))
    start = mp.asinh(abs(shape))
    light = outward(
        lambda t: -((z * mp.cosh(t)) ** 2) / 2 - mp.log(mp.pi * mp.cosh(t)), start, 1
    )
    return (
        below(light)
        if shape > 0
        else (2 * normal(z)[0] - light, mp.erf(-z / mp.sqrt(2)) + light)
    )


def exp_mod_normal(z: mp.mpf, rate: mp.mpf) -> Tails:
    carried = mp.exp(rate * (rate / 2 - z)) * normal(z - rate)[0]
    return normal(z)[0] - carried, normal(z)[1] + carried


def von_mises(y: mp.mpf, mu: mp.mpf, kappa: mp.mpf) -> Tails:
    """For a location above zero. Each piece between the mode, the antimode and the ends
    is monotone.
    """

    def piece(a: mp.mpf, b: mp.mpf) -> mp.mpf:
        start, side = (a, 1) if mp.cos(a - mu) > mp.cos(b - mu) else (b, -1)
        return outward(lambda t: kappa * (mp.cos(t - mu) - 1), start, side, b - a)

    pieces = [
        (b, piece(a, b))
        for a, b in pairwise(sorted([-mp.pi, mu - mp.pi, mu, y, +mp.pi]))
    ]
    lower, upper = (
        mp.fsum(area for end, area in pieces if (end <= y) == side)
        for side in (True, False)
    )
    return lower / (lower + upper), upper / (lower + upper)


def summed(log_mass: Callable[..., mp.mpf]) -> Callable[..., Tails]:
    """For small counts."""

    @cache
    def tails(n: mp.mpf, *rest: mp.mpf) -> Tails:
        with mp.extradps(250):
            return below(
                mp.fsum(mp.exp(log_mass(mp.mpf(k), *rest)) for k in range(int(n) + 1))
            )

    return tails


def normal_quantile(log_chance: mp.mpf) -> mp.mpf:
    if log_chance > -0.5:
        return -normal_quantile(mp.log(-mp.expm1(log_chance)))
    z = -mp.sqrt(-2 * log_chance)
    for _ in range(14):
        z += (log_chance - mp.log(normal(z)[0])) * mills(-z)
    return z


def owens_t(h: mp.mpf, a: mp.mpf) -> mp.mpf:
    area = outward(
        lambda t: -((h * mp.cosh(t)) ** 2) / 2 - mp.log(mp.cosh(t)),
        mp.zero,
        1,
        mp.asinh(abs(a)),
    )
    return mp.sign(a) * area / (2 * mp.pi)


def bessel_k(order: mp.mpf, x: mp.mpf) -> mp.mpf:
    peak = mp.asinh(order / x)
    return (
        mp.fsum(
            outward(lambda t: order * t - x * mp.cosh(t), peak, side)
            for side in (-1, 1)
        )
        / 2
    )


def log_bessel_i(order: mp.mpf, x: mp.mpf) -> mp.mpf:
    """At large orders, by Poisson's integral, DLMF 10.32.2."""
    if order < 10 * STEEP:
        return mp.log(mp.besseli(order, x))
    peak = mp.atanh(x / (order + 0.5 + mp.hypot(order + 0.5, x)))

    def log_integrand(t: mp.mpf) -> mp.mpf:
        return x * mp.tanh(t) - (2 * order + 1) * mp.log(mp.cosh(t))

    area = mp.fsum(outward(log_integrand, peak, side) for side in (-1, 1))
    return (
        mp.log(area)
        + order * mp.log(x / 2)
        - mp.log(mp.pi) / 2
        - mp.loggamma(order + 0.5)
    )


def beta_quantile(a: mp.mpf, b: mp.mpf, chance: mp.mpf) -> mp.mpf:
    """By Newton's method on the log of the cdf, which is concave in the log odds."""
    if chance > 0.5:
        return 1 - beta_quantile(b, a, 1 - chance)
    t, step = mp.log(a / b), mp.inf
    while abs(step) > 1e-50:
        lower = beta(mp.exp(t), a, b)[0]
        step = (
            mp.log(chance / lower)
            * lower
            / mp.exp(a * t - (a + b) * mp.log1p(mp.exp(t)) - log_beta(a, b))
        )
        t += step
    return mp.sigmoid(t)


def log_passage(t: mp.mpf, a: mp.mpf, w: mp.mpf, v: mp.mpf) -> mp.mpf:
    """The log density of a Wiener process's passage through the upper boundary, by
    images or by waves.
    """
    u, gap = t / a**2, 1 - w
    if u < 1:
        images = (
            (gap + 2 * k) * mp.exp(-((gap + 2 * k) ** 2) / (2 * u))
            for k in range(-12, 13)
        )
        driftless = mp.fsum(images) / mp.sqrt(2 * mp.pi * u**3)
    else:
        driftless = mp.pi * mp.fsum(
            k * mp.exp(-((k * mp.pi) ** 2) * u / 2) * mp.sinpi(k * gap)
            for k in range(1, 9)
        )
    return mp.log(driftless / a**2) + v * a * gap - v * v * t / 2
