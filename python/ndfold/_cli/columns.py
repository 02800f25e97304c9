"""Rows of cells as aligned text. No name or figure is ever cut short."""

import sys
import textwrap
from itertools import pairwise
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
    """Write one line a row, or several where a terminal is too narrow for one.

    The first `labels` columns are flush left, and the others flush right. With no headings there is
    only the title.
    """
    top = [Text(printable(title), "bold"), Text(remark, "dim")]
    rows = [[Cell(heading, "bold") for heading in headings], *rows] if headings else []
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    if not sys.stdout.isatty():
        lines = [_line(row, widths, labels, range(len(row))) for row in rows]
        print(*(line.plain.rstrip() for line in (Text(_GAP).join(top), *lines)), sep="\n")
        return

    console = Console()
    bands = _bands(widths, labels, console.width)
    lines = [_line(row, widths, labels, band) for row in rows for band in bands]
    if lines:
        dash = "-" if console.options.ascii_only else "─"
        length = min(max(_length(widths, band) for band in bands), console.width)
        lines.insert(len(bands), Text(dash * length, "dim"))
    if (joined := Text(_GAP).join(top)).cell_len <= console.width:
        top = [joined]
    else:
        top[1:] = (Text(line, "dim") for line in textwrap.wrap(remark, console.width))
    console.print(Text("\n").join([*top, *lines]), soft_wrap=True)


def _line(row: list[Cell], widths: list[int], labels: int, band: range) -> Text:
    """The cells of some columns. All but a row's first line are indented."""
    padded = [Text()] if band.start else []
    for column in band:
        cell = Text(row[column].text, row[column].style)
        cell.align("left" if column < labels else "right", widths[column])
        padded.append(cell)
    line = Text(_GAP).join(padded)
    line.rstrip()  # Else one long name would make the terminal wrap the padding of all others.
    return line


def _length(widths: list[int], band: range) -> int:
    return sum(widths[column] + len(_GAP) for column in band) - (0 if band.start else len(_GAP))


def _bands(widths: list[int], labels: int, width: int) -> list[range]:
    """The columns of each line of a row: as few lines as fit, split by kind if that is as few."""
    count = len(widths)
    bands, start = [], 0
    for stop in range(1, count + 1):
        if stop == count or _length(widths, range(start, stop + 1)) > width:
            bands.append(range(start, stop))
            start = stop
    for cuts in ((0, labels, count), (0, 1, count), (0, 1, labels, count)):
        tidy = [range(*ends) for ends in pairwise(cuts)]
        if len(tidy) <= len(bands) and all(
            len(x) == 1 or _length(widths, x) <= width for x in tidy
        ):
            return tidy
    return bands
