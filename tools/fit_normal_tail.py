"""Prints the coefficients of `_scaled_tail` in the library's
functions/error_function.stan.

It is Phi(-z) exp(z^2 / 2) for all z >= 0 as one ratio of polynomials, exact at zero.
The fit is least squares of the relative error, made linear by weighting with the last
denominator.
"""

import mpmath as mp

DEGREE = 10
POINTS = 120


def scaled_tail(z: mp.mpf) -> mp.mpf:
    return mp.ncdf(-z) * mp.exp(z * z / 2)


def main() -> None:
    mp.mp.dps = 80
    points = [3 * mp.tan(mp.pi * (k + 0.5) / (2 * POINTS)) ** 2 for k in range(POINTS)]
    values = [scaled_tail(z) for z in points]
    top: list[mp.mpf] = []
    bottom = [mp.binomial(DEGREE + 1, k) / 3**k for k in range(DEGREE + 2)]
    for _ in range(6):
        rows, sides = [], []
        for z, value in zip(points, values, strict=True):
            weight = 1 / (value * mp.polyval(bottom[::-1], z))
            powers = [weight * z**k for k in range(1, DEGREE + 2)]
            rows.append(powers[:-1] + [-value * power for power in powers])
            sides.append(weight * (value - 0.5))
        solution = list(mp.qr_solve(mp.matrix(rows), mp.matrix(sides))[0])
        top, bottom = [0.5, *solution[:DEGREE]], [1, *solution[DEGREE:]]
    top, bottom = [float(c) for c in top], [float(c) for c in bottom]
    fitted = [mp.polyval(top[::-1], z) / mp.polyval(bottom[::-1], z) for z in points]
    error = max(abs(fit / value - 1) for fit, value in zip(fitted, values, strict=True))
    print(f"numerator {top}\ndenominator {bottom}\nrelative error {float(error):.1e}")


if __name__ == "__main__":
    main()
