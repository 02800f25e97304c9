"""Rows of cells as aligned text. No name or figure is ever cut short."""

import sys
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from ndfold._cli.text import printable

_GAP = "  "


class Cell(NamedTuple):
    """Text that is safe to print, and its style on a terminal."""

    text: str
    style: str = ""


def name_cell(name: str, style: str) -> Cell:
    """A name from a file, which may be anything."""
    return Cell(printable(name) or '""', style)


def figure_cell(value: float | None) -> Cell:
    """An integer in full, or six digits."""
    if value is None:
        return Cell("null", "dim")
    return Cell(str(value) if isinstance(value, int) else f"{value:.6g}")


def print_columns(
    title: str, remark: str, headings: tuple[str, ...], rows: list[list[Cell]], labels: int
) -> None:
    """Write one line a row, or two where a terminal is too narrow for one.

    The first `labels` columns are flush left, and the others flush right. With no headings there is
    only the title.
    """
    top = Text.assemble((printable(title), "bold"), (f"{_GAP}{remark}", "dim"))
    rows = [[Cell(heading, "bold") for heading in headings], *rows] if headings else []
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    lines = [_line(row, widths, labels) for row in rows]
    if not sys.stdout.isatty():
        print(*(line.plain.rstrip() for line in (top, *lines)), sep="\n")
        return

    console = Console()
    if lines:
        if lines[0].cell_len > console.width:
            lines = _two_lines_each(rows, widths, labels, console.width)
        dash = "-" if console.options.ascii_only else "─"
        lines.insert(1, Text(dash * min(lines[0].cell_len, console.width), "dim"))
    console.print(Text("\n").join([top, *lines]), soft_wrap=True)


def _line(row: list[Cell], widths: list[int], labels: int, first: int = 0) -> Text:
    """The cells from column `first` on."""
    padded = []
    for column in range(first, len(row)):
        cell = Text(row[column].text, row[column].style)
        cell.align("left" if column < labels else "right", widths[column])
        padded.append(cell)
    return Text(_GAP).join(padded)


def _two_lines_each(
    rows: list[list[Cell]], widths: list[int], labels: int, width: int
) -> list[Text]:
    """Give each name its own line, and put the other labels beside it if they too must move."""
    heading, *tensors = rows
    fits_without_name = len(_GAP) + _line(heading, widths, labels, 1).cell_len <= width
    first = 1 if fits_without_name else labels
    lines = [Text(_GAP) + _line(heading, widths, labels, first)]
    for row in tensors:
        lines.append(Text(_GAP).join(Text(*cell) for cell in row[:first]))
        lines.append(Text(_GAP) + _line(row, widths, labels, first))
    return lines
