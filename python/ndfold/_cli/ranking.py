"""`--sort` and `--top`, which choose the rows of a report and change none of its figures."""

import argparse
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

Row = TypeVar("Row")

# Text, and the figures whose small end is the one to look at.
_RISING = ("tensor", "name", "dtype", "status", "min", "cosine", "result")


def add_ranking_options(parser: argparse.ArgumentParser, columns: Sequence[str]) -> None:
    """Add the options that `Ranking` follows."""
    parser.add_argument(
        "--sort",
        choices=columns,
        metavar="COLUMN",
        help=f"sort by one of {', '.join(columns)}; the largest come first, "
        f"except for {', '.join(x for x in columns if x in _RISING)}",
    )
    parser.add_argument(
        "--top",
        type=_count,
        metavar="N",
        help="show only the first N tensors; the total and the exit code still cover all",
    )


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number that is 0 or more")
    return int(text)


class Ranking(NamedTuple):
    """What the user asked for."""

    column: str | None = None
    top: int | None = None

    def rows(self, rows: Sequence[Row], cells: Callable[[Row], dict[str, Any]]) -> list[Row]:
        """NaN comes first, and rows that lack the figure last. Ties keep their order."""
        if self.column is None:
            return list(rows[: self.top])
        keyed = [(cells(row).get(self.column), row) for row in rows]
        with_nan = [row for key, row in keyed if _is_nan(key)]
        ranked = [(key, row) for key, row in keyed if key is not None and not _is_nan(key)]
        ranked.sort(key=lambda entry: entry[0], reverse=self.column not in _RISING)
        lacking = [row for key, row in keyed if key is None]
        return [*with_nan, *(row for _, row in ranked), *lacking][: self.top]


def _is_nan(key: object) -> bool:
    return isinstance(key, float) and math.isnan(key)
