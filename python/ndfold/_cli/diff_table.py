"""Differences as a table."""

from collections import Counter

from ndfold._cli.columns import Cell, figure_cell, name_cell, print_columns
from ndfold._cli.comparison import Pair
from ndfold._cli.text import counted, printable, shape_text

_LABELS = ("tensor", "status", "shape", "dtype")
_HEADINGS = (*_LABELS, "unequal", "max_diff", "rms_diff")


def print_table(a: str, b: str, pairs: list[Pair]) -> None:
    """Write how many tensors have each status, and a row for each that is not equal."""
    counts = [f"{n} {status}" for status, n in Counter(pair.status for pair in pairs).items()]
    remark = counted(len(pairs), "tensor") + (f": {', '.join(counts)}" if counts else "")
    rows = [_row(pair) for pair in pairs if pair.status != "equal"]
    print_columns(f"{a} -> {b}", remark, _HEADINGS if rows else (), rows, len(_LABELS))


def _row(pair: Pair) -> list[Cell]:
    present = [tensor for tensor in (pair.a, pair.b) if tensor]
    figures = map(figure_cell, pair.distance) if pair.distance else [Cell("-", "dim")] * 3
    return [
        name_cell(pair.name, "cyan"),
        Cell(pair.status, "yellow"),
        _one_or_both([shape_text(tensor.shape) for tensor in present]),
        _one_or_both([printable(tensor.dtype) for tensor in present]),
        *figures,
    ]


def _one_or_both(texts: list[str]) -> Cell:
    return Cell(texts[0], "dim") if texts[0] == texts[-1] else Cell("->".join(texts), "yellow")
