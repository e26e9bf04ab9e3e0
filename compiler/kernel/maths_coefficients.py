"""Print maths_coefficients.h: Chebyshev fits, which are close to minimax.

Usage, with mpmath installed:
    python maths_coefficients.py | clang-format-19 --assume-filename=x.h > maths_coefficients.h
"""

from collections.abc import Callable
from dataclasses import dataclass

import mpmath as mp

mp.mp.dps = 80
NEAR_ZERO = mp.mpf("1e-20")  # Several of the functions are 0/0 at 0 itself.
MARGIN = mp.mpf("1.02")  # The reduction of a large angle can overshoot its range.


@dataclass
class Fit:
    """A function, its range, and how many terms each precision gets."""

    name: str
    meaning: str
    function: Callable[[mp.mpf], mp.mpf]
    interval: tuple[mp.mpf, mp.mpf]
    single_terms: int
    double_terms: int


def of_square(function: Callable[[mp.mpf], mp.mpf]) -> Callable[[mp.mpf], mp.mpf]:
    """Turn an even function of x into a function of x^2."""
    return lambda square: function(mp.sqrt(square))


def scaled_erfc(t: mp.mpf) -> mp.mpf:
    """Return exp(x^2) erfc(x) at the x for which t = (x - 2) / (x + 2)."""
    x = 2 * (1 + t) / (1 - t)
    return mp.exp(x * x) * mp.erfc(x)


EXP_RANGE = (-mp.ln2 / 2, mp.ln2 / 2 + NEAR_ZERO)
LOG_RANGE = (NEAR_ZERO, (3 - 2 * mp.sqrt(2)) ** 2)
ANGLE_RANGE = (NEAR_ZERO, (MARGIN * mp.pi / 4) ** 2)
UNIT_RANGE = (NEAR_ZERO, mp.mpf(1))

FITS = [
    Fit("exp", "exp(r) = 1 + r + r^2 P(r), for |r| <= log(2) / 2",
        lambda r: (mp.expm1(r) - r) / r**2, EXP_RANGE, 5, 10),
    Fit("log", "2 atanh(s) = 2 s + s^3 P(s^2), for |s| <= 3 - sqrt(8)",
        of_square(lambda s: (2 * mp.atanh(s) - 2 * s) / s**3), LOG_RANGE, 3, 7),
    Fit("wide_log", "2 atanh(s) = 2 s + 2 s^3 / 3 + s^5 P(s^2), likewise, for F64 only",
        of_square(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5), LOG_RANGE, 0, 8),
    Fit("sin", "sin(r) = r + r^3 P(r^2), for |r| <= pi / 4",
        of_square(lambda r: (mp.sin(r) - r) / r**3), ANGLE_RANGE, 4, 7),
    Fit("cos", "cos(r) = 1 + r^2 P(r^2), likewise",
        of_square(lambda r: (mp.cos(r) - 1) / r**2), ANGLE_RANGE, 4, 7),
    Fit("half_turn", "sin(pi a) = a P(a^2), for |a| <= 1 / 2",
        of_square(lambda a: mp.sinpi(a) / a), (NEAR_ZERO, mp.mpf(1) / 4), 5, 8),
    Fit("atan", "atan(t) = t + t^3 P(t^2), for |t| <= 1",
        of_square(lambda t: (mp.atan(t) - t) / t**3), UNIT_RANGE, 9, 21),
    Fit("erf", "erf(x) = x + x P(x^2), for |x| <= 1",
        of_square(lambda x: mp.erf(x) / x - 1), UNIT_RANGE, 7, 12),
    Fit("erfc", "erfc(x) = exp(-x^2) P((x - 2) / (x + 2)), for x from 1 to 6",
        scaled_erfc, (-mp.mpf(1) / 3, mp.mpf(1) / 2), 7, 16),
]  # fmt: skip


def coefficients(fit: Fit, terms: int) -> list[float]:
    """Return the fitted polynomial, constant term first."""
    fitted = mp.chebyfit(fit.function, fit.interval, terms) if terms else []
    return [float(coefficient) for coefficient in reversed(fitted)]


def main() -> None:
    """Print the header."""
    print("// Polynomials for the elementary functions. Printed by maths_coefficients.py; do not edit.")
    print('#pragma once\n#include "compiler/kernel/maths_tools.h"\n\nnamespace nnm::kernel {\n')
    for fit in FITS:
        single = ", ".join(f"{c:.9g}" for c in coefficients(fit, fit.single_terms))
        double = ", ".join(repr(c) for c in coefficients(fit, fit.double_terms))
        print(f"/// {fit.meaning}.")
        print(f"inline constexpr Fit {fit.name}_fit{{{{{single}}}, {{{double}}}}};\n")
    print("}  // namespace nnm::kernel")


if __name__ == "__main__":
    main()
