"""A histogram small enough for a column of a table."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from ndfold import histogram

_BINS = 10
_BARS = " ▁▂▃▄▅▆▇█"
_ASCII_BARS = " .:-=+*%#"


def count_bins(blocks: Iterable[NDArray[Any]], low: float | None, high: float | None) -> list[int]:
    """The counts in equal bins from `low` to `high`. There are none if those are None."""
    if low is None or high is None:
        return []
    # The width of the range can overflow, and in a narrow one the edges can round out of order.
    inner = (low * (1 - i / _BINS) + high * (i / _BINS) for i in range(1, _BINS))
    edges = [float(x) for x in (low, *sorted(min(max(x, low), high) for x in inner), high)]
    counts: Any = sum(histogram(block, edges)[0] for block in blocks)
    return list(map(int, counts))


def bars(counts: list[int], ascii_only: bool) -> str:
    """One character a bin. Only an empty bin is blank, so that a lone outlier shows."""
    glyphs, tallest = _ASCII_BARS if ascii_only else _BARS, max(counts, default=0) or 1
    return "".join(glyphs[-(-count * (len(glyphs) - 1) // tallest)] for count in counts)
