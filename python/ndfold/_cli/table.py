"""Summaries as aligned text. No name or figure is ever cut short."""

import sys
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ndfold._cli.summary import COUNTS, FIGURES, Figure, FileSummary, TensorSummary
from ndfold._cli.text import counted, printable

_GAP = "  "
_LABELS = ("tensor", "shape", "dtype")
_HEADINGS = (*_LABELS, *FIGURES, "nan", "inf")


class _Cell(NamedTuple):
    text: str
    style: str = ""


def print_table(file: FileSummary) -> None:
    """Write one line a tensor, or two where a terminal is too narrow for one."""
    title = Text.assemble(
        (printable(file.path), "bold"), (f"{_GAP}{counted(len(file.tensors), 'tensor')}", "dim")
    )
    rows = [[_Cell(heading, "bold") for heading in _HEADINGS], *map(_row, file.tensors)]
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    lines = [_line(row, widths) for row in rows]
    if not sys.stdout.isatty():
        print(*(line.plain for line in (title, *lines)), sep="\n")
        return

    console = Console()
    if lines[0].cell_len > console.width:
        lines = _two_lines_each(rows, widths, console.width)
    dash = "-" if console.options.ascii_only else "─"
    lines.insert(1, Text(dash * min(lines[0].cell_len, console.width), "dim"))
    console.print(Text("\n").join([title, *lines]), soft_wrap=True)


def _row(tensor: TensorSummary) -> list[_Cell]:
    cells = [
        _Cell(printable(tensor.name) or '""', "bold red" if tensor.has_nonfinite else "cyan"),
        _Cell("x".join(map(str, tensor.shape)) or "scalar", "dim"),
        _Cell(printable(tensor.dtype), "yellow" if tensor.figures is None else "dim"),
    ]
    if tensor.figures is None:
        return cells + [_Cell("?", "yellow")] * (len(FIGURES) + len(COUNTS))
    cells += [_figure(tensor.figures[name]) for name in FIGURES]
    counts = [tensor.figures[name] for name in COUNTS]
    return cells + [_Cell(str(count), "bold red" if count else "dim") for count in counts]


def _figure(value: Figure) -> _Cell:
    if value is None:
        return _Cell("null", "dim")
    return _Cell(str(value) if isinstance(value, int) else f"{value:.6g}")


def _line(row: list[_Cell], widths: list[int], first: int = 0) -> Text:
    """The cells from column `first` on: labels flush left, numbers flush right."""
    padded = []
    for column in range(first, len(row)):
        cell = Text(row[column].text, row[column].style)
        cell.align("left" if column < len(_LABELS) else "right", widths[column])
        padded.append(cell)
    return Text(_GAP).join(padded)


def _two_lines_each(rows: list[list[_Cell]], widths: list[int], width: int) -> list[Text]:
    """Give each name a line of its own, and put shape and dtype beside it if they too must move."""
    heading, *tensors = rows
    fits_without_name = len(_GAP) + _line(heading, widths, 1).cell_len <= width
    first = 1 if fits_without_name else len(_LABELS)
    lines = [Text(_GAP) + _line(heading, widths, first)]
    for row in tensors:
        lines.append(Text(_GAP).join(Text(*cell) for cell in row[:first]))
        lines.append(Text(_GAP) + _line(row, widths, first))
    return lines
