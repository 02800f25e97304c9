"""Checks of where the tensors lie in a file."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Span(NamedTuple):
    """The bytes of one tensor."""

    begin: int
    end: int
    name: str


def truncation(spans: Iterable[Span], size: int) -> Iterator[str]:
    """The cause to give if some lie beyond the `size` bytes that are there."""
    if (needed := reach(spans)) > max(size, 0):
        yield f"truncated: the data needs {needed} bytes, and {max(size, 0)} are there"


def overlaps(spans: Iterable[Span]) -> Iterator[str]:
    """A cause for each tensor that starts inside another."""
    for earlier, span in _after_furthest(spans):
        if span.begin < earlier.end:
            yield f"tensors {earlier.name!r:.200} and {span.name!r:.200} overlap"


def gaps(spans: Iterable[Span], size: int, padding: int = 0) -> Iterator[str]:
    """A cause for each stretch of more than `padding` bytes, up to `size`, that is in no span."""
    for earlier, span in _after_furthest([*spans, Span(size, size, "")]):
        if (length := min(span.begin, size) - earlier.end) > padding:
            yield f"no tensor holds bytes {earlier.end} to {earlier.end + length} of the data"


def reach(spans: Iterable[Span]) -> int:
    """Where the last one ends."""
    return max((span.end for span in spans), default=0)


def _after_furthest(spans: Iterable[Span]) -> Iterator[tuple[Span, Span]]:
    """Each span in the file's order, with the one before it that reaches furthest."""
    furthest = Span(0, 0, "")
    for span in sorted(spans):
        yield furthest, span
        furthest = max(furthest, span, key=lambda x: x.end)
