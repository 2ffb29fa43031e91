#!/usr/bin/env python3
"""Fits the polynomials of lib/Math, and prints lib/Math/Coefficients.h.

The fits are weighted minimax, in long double, which must be wider than double.
"""

import math
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from numpy.typing import NDArray

Array = NDArray[np.longdouble]
Function = Callable[[Array], Array]

PI = 4 * np.arctan(np.longdouble(1))
GELU_LIMIT = 5.5
ERF_LIMIT_F32 = 4.0
ERF_LIMIT_F64 = 6.25
ERFC_CENTER = 3.0
TWO_OVER_PI_BITS = 1216


@dataclass(frozen=True)
class Fit:
    """A polynomial p for which weight(x) * |p(x) - function(x)| is to be small on an interval."""

    name: str
    comment: str
    function: Function
    weight: Function
    interval: tuple[float, float]
    degrees: dict[str, int]


def series(coefficient: Callable[[int], tuple[int, int]]) -> Function:
    """The power series whose coefficient k is the given fraction."""
    terms = [np.longdouble(n) / np.longdouble(d) for n, d in map(coefficient, range(30))]
    return lambda x: np.asarray(polynomial.polyval(x, terms), np.longdouble)


# erf(x) / x * sqrt(pi) / 2, in x^2.
erf_series = series(lambda k: ((-1) ** k, math.factorial(k) * (2 * k + 1)))


def erfc(x: Array) -> Array:
    """By the series below 1, and by Laplace's continued fraction above."""
    far = np.maximum(x, 1)
    fraction = far
    for k in range(600, 0, -1):
        fraction = far + k / 2 / fraction
    near = 1 - 2 / np.sqrt(PI) * x * erf_series(x * x)
    result: Array = np.where(x < 1, near, np.exp(-x * x) / np.sqrt(PI) / fraction)
    return result


def normal_tail(x: Array) -> Array:
    return erfc(x / np.sqrt(np.longdouble(2))) / 2


def erfc_argument(u: Array) -> Array:
    return ERFC_CENTER * (1 + u) / (1 - u)


# A little wider than the reductions' exact ranges, since they round.
EXP_RANGE = (-0.3467, 0.3467)
TRIG_RANGE = (0.0, 0.617)

FITS = [
    Fit(
        "exp",
        "exp(r) = 1 + r p(r), for |r| <= log(2) / 2.",
        series(lambda k: (1, math.factorial(k + 1))),
        lambda r: np.abs(r) * np.exp(-r),
        EXP_RANGE,
        {"F32": 4, "F64": 11},
    ),
    Fit(
        "expm1",
        "exp(r) = 1 + r + r^2 p(r), for |r| <= log(2) / 2.",
        series(lambda k: (1, math.factorial(k + 2))),
        np.abs,
        EXP_RANGE,
        {"F32": 4, "F64": 10},
    ),
    Fit(
        "log",
        "log((1 + s) / (1 - s)) = 2 s + s^3 p(s^2), for |s| <= 3 - 2 sqrt(2).",
        series(lambda k: (2, 2 * k + 3)),
        np.abs,
        (0.0, 0.02944),
        {"F32": 2, "F64": 6},
    ),
    Fit(
        "sin",
        "sin(r) = r + r^3 p(r^2), for |r| <= pi / 4.",
        series(lambda k: (-((-1) ** k), math.factorial(2 * k + 3))),
        np.abs,
        TRIG_RANGE,
        {"F32": 2, "F64": 5},
    ),
    Fit(
        "cos",
        "cos(r) = 1 + r^2 p(r^2), for |r| <= pi / 4.",
        series(lambda k: (-((-1) ** k), math.factorial(2 * k + 2))),
        np.abs,
        TRIG_RANGE,
        {"F32": 3, "F64": 6},
    ),
    Fit(
        "atan",
        "atan(r) = r + r^3 p(r^2), for |r| <= 1.",
        lambda z: (np.arctan(np.sqrt(z)) / np.sqrt(z) - 1) / z,
        np.abs,
        (0.0, 1.0),
        {"F32": 7, "F64": 19},
    ),
    Fit(
        "gelu",
        "erfc(a / sqrt(2)) / 2 = p(a)^4, for 0 <= a <= geluLimit.",
        lambda a: normal_tail(a) ** 0.25,
        lambda a: 4 * normal_tail(a) ** 0.75,
        (0.0, GELU_LIMIT),
        {"F32": 8},
    ),
    Fit(
        "erf",
        "erfc(a) = (1 - a p(a) / 4)^4, for 0 <= a <= erfLimitF32.",
        lambda a: 4 * (1 - erfc(a) ** 0.25) / a,
        lambda a: a * erfc(a) ** 0.75 / (1 - erfc(a)),
        (0.0, ERF_LIMIT_F32),
        {"F32": 9},
    ),
    Fit(
        "erfNearZero",
        "erf(x) = x + x p(x^2), for |x| <= 1.",
        lambda z: 2 / np.sqrt(PI) * erf_series(z) - 1,
        np.ones_like,
        (0.0, 1.0),
        {"F64": 11},
    ),
    Fit(
        "erfc",
        "erfc(a) = exp(-a^2) p((a - erfcCenter) / (a + erfcCenter)), for 0 <= a <= erfLimitF64.",
        lambda u: erfc(erfc_argument(u)) * np.exp(erfc_argument(u) ** 2),
        lambda u: np.exp(-(erfc_argument(u) ** 2)),
        (-1.0, (ERF_LIMIT_F64 - ERFC_CENTER) / (ERF_LIMIT_F64 + ERFC_CENTER)),
        {"F64": 15},
    ),
]


def minimax(x: Array, values: Array, weight: Array, degree: int) -> Array:
    """Lawson's iteration, in the Chebyshev basis. Returns monomial coefficients, lowest first."""
    middle, radius = (x.max() + x.min()) / 2, (x.max() - x.min()) / 2
    basis = chebyshev.chebvander((x - middle) / radius, degree)
    result = np.zeros(degree + 1, np.longdouble)
    emphasis = np.ones_like(x)
    for step in range(60):
        # The solver works in double, so each step solves for a correction to the last.
        rows = weight * np.sqrt(emphasis)
        matrix = (basis * rows[:, None]).astype(np.float64)
        residual = ((values - basis @ result) * rows).astype(np.float64)
        result += np.linalg.lstsq(matrix, residual, rcond=None)[0]
        if step >= 2:
            emphasis *= np.abs(values - basis @ result) * weight
            emphasis = emphasis / emphasis.max() + 1e-12
    monomials = np.zeros(degree + 1, np.longdouble)
    for coefficient in chebyshev.cheb2poly(result)[::-1]:
        monomials = (np.roll(monomials, 1) - middle * monomials) / radius
        monomials[0] += coefficient
    return monomials


def solve(fit: Fit, precision: str, degree: int) -> tuple[list[float], float]:
    """Rounds one coefficient at a time, and refits the higher ones to make up for it."""
    low, high = fit.interval
    angles = (np.arange(1000, dtype=np.longdouble) + 0.5) * PI / 1000
    x = low + (high - low) * (1 - np.cos(angles)) / 2
    rest, weight = fit.function(x), fit.weight(x)
    coefficients = []
    for remaining in range(degree, -1, -1):
        exact = minimax(x, rest, weight, remaining)[0]
        coefficients.append(float(np.float32(exact) if precision == "F32" else exact))
        rest, weight = (rest - coefficients[-1]) / x, weight * np.abs(x)
    return coefficients, float(np.max(np.abs(rest) * weight))


def two_over_pi() -> int:
    """The leading bits of 2 / pi, by Machin's formula in integers."""
    one = 1 << (TWO_OVER_PI_BITS + 64)

    def arccot(n: int) -> int:
        terms = (one // (n ** (2 * k + 1) * (2 * k + 1)) for k in range(TWO_OVER_PI_BITS // 4))
        return sum(-term if k % 2 else term for k, term in enumerate(terms))

    return (one << (TWO_OVER_PI_BITS + 1)) // (16 * arccot(5) - 4 * arccot(239))


def main() -> None:
    if np.finfo(np.longdouble).nmant < 63:
        sys.exit("fit_math.py needs a long double that is wider than double")
    print(
        "// The constants of the math functions, lowest power first. Made by scripts/fit_math.py."
    )
    print("#pragma once\n\n// clang-format off\nnamespace inlay::formula::fitted {\n")
    print(f"inline constexpr double geluLimit = {GELU_LIMIT};")
    print(f"inline constexpr double erfLimitF32 = {ERF_LIMIT_F32};")
    print(f"inline constexpr double erfLimitF64 = {ERF_LIMIT_F64};")
    print(f"inline constexpr double erfcCenter = {ERFC_CENTER};")
    for fit in FITS:
        print(f"\n/// {fit.comment}")
        for precision, degree in fit.degrees.items():
            coefficients, error = solve(fit, precision, degree)
            digits = 9 if precision == "F32" else 17
            numbers = ", ".join(f"{c:.{digits}g}" for c in coefficients)
            print(f"inline constexpr double {fit.name}{precision}[] = {{ // Error {error:.1e}.")
            print(textwrap.indent(textwrap.fill(numbers + "};", 96), "    "))
    print("\n/// The fraction of 2 / pi, in hexadecimal.\ninline constexpr char twoOverPi[] =")
    print("\n".join(f'    "{line}"' for line in textwrap.wrap(f"{two_over_pi():x}", 76)) + ";")
    print("\n} // namespace inlay::formula::fitted\n// clang-format on")


if __name__ == "__main__":
    main()
