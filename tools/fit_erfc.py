"""Prints the tables of src/exact/special_tables.h. It needs mpmath.

Each is a ratio of polynomials that follows exp(x^2) erfc(x) on [0, end]. The fit is least squares
on the linearised relative error. Lawson's reweighting then brings it close to the minimax one.
"""

from typing import Any

import mpmath as mp

mp.mp.dps = 90
Reals = list[Any]


def scaled_erfc(x: Any) -> Any:
    return mp.exp(x * x) * mp.erfc(x)


def nodes(end: float, count: int) -> Reals:
    """Chebyshev's nodes in x / (x + 3), in which the function is nearly a polynomial."""
    last = mp.mpf(end) / (end + 3)
    spread = [last * (1 - mp.cospi(mp.mpf(i) / (count - 1))) / 2 for i in range(count)]
    return [3 * t / (1 - t) for t in spread]


def error(top: Reals, bottom: Reals, x: Any, value: Any) -> Any:
    return abs(mp.polyval(top, x) / mp.polyval(bottom, x) / value - 1)


def fit(degree: int, end: float) -> tuple[Reals, Reals]:
    """Highest powers first. The denominator is monic, and of one degree more."""
    xs = nodes(end, 8 * degree + 20)
    values = [scaled_erfc(x) for x in xs]
    weights = [mp.mpf(1)] * len(xs)
    bottom = [mp.binomial(degree + 1, i) for i in range(degree + 2)]
    for turn in range(12):
        rows, targets = [], []
        for x, value, weight in zip(xs, values, weights, strict=True):
            size = mp.sqrt(weight) / mp.polyval(bottom, x)
            powers = [size * x**i for i in range(degree, -1, -1)]
            rows.append([p / value for p in powers] + [-p for p in powers])
            targets.append(powers[0] * x)
        solution = list(mp.lu_solve(mp.matrix(rows), mp.matrix(targets)))
        top, bottom = solution[: degree + 1], [mp.mpf(1), *solution[degree + 1 :]]
        if turn > 1:
            errors = [error(top, bottom, x, value) for x, value in zip(xs, values, strict=True)]
            weights = [w * e / max(errors) for w, e in zip(weights, errors, strict=True)]
    return top, bottom


def constant(value: Any, words: int = 2) -> str:
    high = float(value)
    parts = [high, float(value - high)][:words]
    return "{" + ", ".join(part.hex() for part in parts) + "}"


def print_fit(degree: int, end: float, words: int) -> None:
    top, bottom = fit(degree, end)
    worst = max(error(top, bottom, x, scaled_erfc(x)) for x in nodes(end, 2000))
    print(f"// Within 2^{float(mp.log(worst, 2)):.1f} on [0, {end}].")
    for name, table in (("kErfcTop", top), ("kErfcBottom", bottom)):
        entries = ", ".join(constant(value, words) for value in table)
        print(f"static constexpr Constant {name}[] = {{{entries}}};")


if __name__ == "__main__":
    print_fit(4, 10.5, words=1)
    print_fit(10, 28, words=2)
    for label, number in {
        "kLnOfTwo": mp.log(2),
        "kHalfRootOfTwo": mp.sqrt(2) / 2,
        "kErfSlope": 2 / mp.sqrt(mp.pi),
        "kGeluLinear": mp.sqrt(8 / mp.pi),
        "kGeluCubic": mp.sqrt(8 / mp.pi) * mp.mpf("0.044715"),
    }.items():
        print(f"inline constexpr Constant {label}{constant(number)};")
