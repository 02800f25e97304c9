"""Files whose names say that they are one of several, as in `model-00001-of-00003.gguf`."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ndfold._readers.errors import note

_NUMBERED = re.compile(r"(.*[-_.])([0-9]{1,9})(-of-([0-9]{1,9})\..*)", re.DOTALL)


class Series(NamedTuple):
    """What the names of all the parts share."""

    before: str
    after: str
    digits: int
    total: int

    def name(self, number: int) -> str:
        """That of one part."""
        return f"{self.before}{number:0{self.digits}}{self.after}"


def place_of(path: Path) -> tuple[Series, int] | None:
    """A file's series and its number in it, if it has one."""
    if (match := _NUMBERED.fullmatch(path.name)) is None:
        return None
    before, number, after, total = match.groups()
    return Series(before, after, len(number), int(total)), int(number)


def note_lone_shard(path: Path) -> None:
    """For a file that is read by itself."""
    if (place := place_of(path)) and (place[0].total, place[1]) != (1, 1):
        note("it is only one shard of a checkpoint; give the index or the folder to read them all")


def missing_parts(paths: Iterable[Path]) -> Iterator[str]:
    """A cause for each series of which only some parts are among `paths`."""
    found: dict[tuple[str, str], tuple[Series, set[int]]] = {}
    for series, number in filter(None, map(place_of, paths)):
        found.setdefault((series.before, series.after), (series, set()))[1].add(number)
    for series, numbers in found.values():
        # Of the makers that count from 0, some end at the total and some one before it.
        wanted = range(series.total) if 0 in numbers else range(1, series.total + 1)
        if lacking := len(wanted) - sum(number in wanted for number in numbers):
            names = [series.name(n) for n in islice((n for n in wanted if n not in numbers), 2)]
            listed = ", ".join(names) + ", ..." * (lacking > 2)
            yield f"it lacks {lacking} of {series.total} parts: {listed}"
