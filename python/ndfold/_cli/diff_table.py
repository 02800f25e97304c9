"""Differences as a table."""

from collections import Counter

from ndfold._cli.columns import Cell, figure_cell, name_cell, print_columns
from ndfold._cli.diff_report import Report
from ndfold._cli.distance import FIGURES, Distance
from ndfold._cli.pairing import Pair
from ndfold._cli.text import counted, left_out_text, printable, shape_text
from ndfold._cli.tolerance import Tolerance, passes

_LABELS = ("tensor", "status", "shape", "dtype")
_BLANK = Cell("-", "dim")


def print_table(report: Report) -> None:
    """Write how many tensors have each status, a row for each that is not equal, and the total."""
    pairs, tolerance = report.pairs, report.tolerance
    counts = [f"{n} {status}" for status, n in Counter(pair.status for pair in pairs).items()]
    remark = counted(len(pairs), "tensor") + (f": {', '.join(counts)}" if counts else "")
    if tolerance:
        remark += f"; {len(pairs) - report.failures} passed, {report.failures} failed"
    unequal = [pair for pair in pairs if pair.status != "equal"]
    rows = [_row(pair, tolerance) for pair in report.ranked(unequal)]
    left_out = len(unequal) - len(rows)
    remark += left_out_text(left_out)
    total, compared = report.total, sum(pair.distance is not None for pair in pairs)
    if total and unequal and (left_out or compared > 1):
        labels = [Cell("total", "bold"), _BLANK, Cell(str(total.size), "dim"), _BLANK]
        rows.append(labels + _figures(total) + [_BLANK] * (2 if tolerance else 0))
    headings = (*_LABELS, *FIGURES, *(("allowed", "result") if tolerance else ()))
    print_columns(" -> ".join(report.paths), remark, headings if rows else (), rows, len(_LABELS))


def _row(pair: Pair, tolerance: Tolerance | None) -> list[Cell]:
    present = [tensor for tensor in (pair.a, pair.b) if tensor]
    cells = [
        name_cell(pair.name, "cyan"),
        Cell(pair.status, "yellow"),
        _one_or_both([shape_text(tensor.shape) for tensor in present]),
        _one_or_both([printable(tensor.dtype) for tensor in present]),
        *_figures(pair.distance),
    ]
    if tolerance:
        cells.append(figure_cell(tolerance.allowed(pair.distance)) if pair.distance else _BLANK)
        cells.append(Cell("pass", "green") if passes(pair, tolerance) else Cell("FAIL", "bold red"))
    return cells


def _figures(distance: Distance | None) -> list[Cell]:
    return (
        list(map(figure_cell, distance.figures.values())) if distance else [_BLANK] * len(FIGURES)
    )


def _one_or_both(texts: list[str]) -> Cell:
    return Cell(texts[0], "dim") if texts[0] == texts[-1] else Cell("->".join(texts), "yellow")
