"""Summaries as CSV that a spreadsheet can open without running anything."""

import csv
import math
import re
import sys

from ndfold._cli.summary import STATISTICS, Figure, FileSummary, TensorSummary
from ndfold._cli.text import printable, shape_text

# Where a formula can start. Some locales split cells at semicolons, whatever the quotes say. The
# escapes are the full-width forms of the four signs.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[ "]*[=+\-@'\uff1d\uff0b\uff0d\uff20])""")
_NUMBER_OR_DATE = re.compile(r"[ .(]*\d[\d .,:/%)eE+\-]*")


def print_csv(files: list[FileSummary]) -> None:
    """Write one row a tensor and one for each file's total, with every digit."""
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(("file", "row", "name", "shape", "dtype", *STATISTICS))
    for file in files:
        for tensor in file.shown:
            writer.writerow((_text(file.path), "tensor", _text(tensor.name), *_cells(tensor)))
        if file.total:
            writer.writerow((_text(file.path), "total", "", *_cells(file.total)))


def _cells(tensor: TensorSummary) -> list[Figure | str]:
    figures = [(tensor.figures or {}).get(name) for name in STATISTICS]
    numbers = ["Infinity" if x == math.inf else x for x in figures]
    return [shape_text(tensor.shape), _text(tensor.dtype), *numbers]


def _text(text: str) -> str:
    """An apostrophe makes a spreadsheet take what follows as text."""
    text = printable(text)
    return f"'{text}" if _NUMBER_OR_DATE.fullmatch(text) else _FORMULA.sub("'", text)
