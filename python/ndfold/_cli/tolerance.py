"""Which differences `diff` lets pass."""

import argparse
import math
import sys
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from ndfold._cli.distance import Distance
from ndfold._cli.pairing import Pair

_LARGEST = Fraction(sys.float_info.max)


class Tolerance(NamedTuple):
    """Both are exactly as they were typed."""

    atol: Fraction
    rtol: Fraction

    def allowed(self, distance: Distance) -> float:
        """The bound on `max_diff`, rounded to float64."""
        return float(self._bound(distance))

    def admits(self, distance: Distance) -> bool:
        """A float `max_diff` was rounded, so its bound is too: 0.1 is within 0.1."""
        is_exact = isinstance(distance.max_diff, int)
        return distance.max_diff <= (self._bound(distance) if is_exact else self.allowed(distance))

    def _bound(self, distance: Distance) -> Fraction:
        """It stays finite, so that an infinite difference never passes."""
        return min(self.atol + self.rtol * Fraction(distance.max_abs), _LARGEST)


def passes(pair: Pair, tolerance: Tolerance | None) -> bool:
    """Whether it leaves the exit code at 0."""
    if tolerance and pair.distance:
        return tolerance.admits(pair.distance)
    return pair.status in ("equal", "no_numbers")


def parse_tolerance(text: str) -> Fraction:
    """For argparse."""
    try:
        if 0 <= (number := float(text)) < math.inf:
            return Fraction(Decimal(text) if number else 0)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a finite number that is 0 or more")
