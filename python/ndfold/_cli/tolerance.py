"""Which differences `diff` lets pass."""

import argparse
import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from ndfold._cli.distance import Distance
from ndfold._cli.pairing import Pair


class Tolerance(NamedTuple):
    """Both are exactly as they were typed."""

    atol: Fraction
    rtol: Fraction

    def allowed(self, distance: Distance) -> float:
        """The largest `max_diff` that passes, rounded as that is, or not at all for integers."""
        bound = min(
            self.atol + self.rtol * Fraction(distance.max_abs), Fraction(sys.float_info.max)
        )
        is_exact = isinstance(distance.max_diff, int) and bound > 2**53
        return math.floor(bound) if is_exact else float(bound)


def passes(pair: Pair, tolerance: Tolerance | None) -> bool:
    """Whether it leaves the exit code at 0."""
    if tolerance and pair.distance:
        return pair.distance.max_diff <= tolerance.allowed(pair.distance)
    return pair.status in ("equal", "no_numbers")


def parse_tolerance(text: str) -> Fraction:
    """For argparse."""
    try:
        if 0 <= (number := float(text)) < math.inf:
            return Fraction(Decimal(text) if number else 0)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a finite number that is 0 or more")
