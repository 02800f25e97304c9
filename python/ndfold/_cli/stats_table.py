"""Summaries as a table."""

import sys

from ndfold._cli.columns import Cell, figure_cell, name_cell, print_columns
from ndfold._cli.histogram import bars
from ndfold._cli.summary import COUNTS, FIGURES, FileSummary, TensorSummary
from ndfold._cli.text import counted, left_out_text, printable, shape_text


def print_table(file: FileSummary) -> None:
    """Write a row for each tensor, and one for their total if there are several."""
    with_bars = any(tensor.histogram for tensor in file.tensors)
    rows = [_row(tensor, "cyan", with_bars) for tensor in file.shown]
    left_out = len(file.tensors) - len(rows)
    if file.total and (left_out or len(rows) > 1):
        rows.append(_row(file.total, "bold", with_bars))
    labels = ("tensor", "shape", "dtype", *["histogram"] * with_bars)
    headings = (*labels, *FIGURES, "nan", "inf")
    remark = counted(len(file.tensors), "tensor")
    if wordy := sum(not tensor.holds_numbers for tensor in file.tensors):
        remark += f", {wordy} with no numbers"
    print_columns(file.path, remark + left_out_text(left_out), headings, rows, len(labels))


def _row(tensor: TensorSummary, style: str, with_bars: bool) -> list[Cell]:
    is_unread = tensor.figures is None and tensor.holds_numbers
    cells = [
        name_cell(tensor.name, "bold red" if tensor.has_nonfinite else style),
        Cell(shape_text(tensor.shape), "dim"),
        Cell(printable(tensor.dtype), "yellow" if is_unread else "dim"),
    ]
    if with_bars:
        ascii_only = not sys.stdout.encoding.lower().startswith("utf")
        cells.append(Cell(bars(tensor.histogram, ascii_only), "green"))
    if tensor.figures is None:
        blank = Cell("?", "yellow") if is_unread else Cell("-", "dim")
        return cells + [blank] * (len(FIGURES) + len(COUNTS))
    cells += [figure_cell(tensor.figures[name]) for name in FIGURES]
    counts = [tensor.figures[name] for name in COUNTS]
    return cells + [Cell(str(count), "bold red" if count else "dim") for count in counts]
