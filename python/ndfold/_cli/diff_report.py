"""What `diff` found, and its form in JSON."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ndfold._cli.distance import FIGURES, Distance, joined
from ndfold._cli.pairing import Pair
from ndfold._cli.ranking import Ranking
from ndfold._cli.tolerance import Tolerance, passes
from ndfold._readers import StoredTensor

COLUMNS = ("tensor", "name", "status", "shape", "dtype", *FIGURES, "allowed", "result")
"""What the pairs can be sorted by."""


@dataclass(frozen=True)
class Report:
    """Two files, and every pair of their tensors."""

    paths: tuple[str, str]
    errors: list[str | None]
    pairs: list[Pair]
    tolerance: Tolerance | None
    ranking: Ranking

    @cached_property
    def total(self) -> Distance | None:
        """Over the pairs that were compared. A fault could hide any difference."""
        parts = [pair.distance for pair in self.pairs if pair.distance]
        return joined(parts) if parts and not any(self.errors) else None

    @cached_property
    def failures(self) -> int:
        """The number of pairs that do not pass."""
        return sum(not passes(pair, self.tolerance) for pair in self.pairs)

    def allowed(self, pair: Pair) -> float | None:
        """The bound on its `max_diff`, if it has one."""
        return self.tolerance.allowed(pair.distance) if self.tolerance and pair.distance else None

    def ranked(self, pairs: list[Pair]) -> list[Pair]:
        """Those to show."""
        return self.ranking.rows(pairs, self._cells)

    def document(self) -> dict[str, Any]:
        """For `--json`."""
        files = zip("ab", self.paths, self.errors, strict=True)
        shown, total = self.ranked(self.pairs), self.total
        return {
            **{side: {"path": path, "error": error} for side, path, error in files},
            "tensors": list(map(self._entry, shown)),
            "left_out": len(self.pairs) - len(shown),
            "total": {"count": total.size if total else None, **_figures(total)},
            "failures": self.failures,
        }

    def _cells(self, pair: Pair) -> dict[str, Any]:
        labels = {"tensor": pair.name, "name": pair.name, "status": pair.status}
        tensor = pair.a or pair.b
        kind = {"shape": tensor.size, "dtype": tensor.dtype} if tensor else {}
        verdict = {"allowed": self.allowed(pair), "result": passes(pair, self.tolerance)}
        return labels | kind | _figures(pair.distance) | verdict

    def _entry(self, pair: Pair) -> dict[str, Any]:
        return {
            "name": pair.name,
            "status": pair.status,
            "a": _side(pair.a),
            "b": _side(pair.b),
            **_figures(pair.distance),
            "allowed": self.allowed(pair),
            "passes": passes(pair, self.tolerance),
            "name_in_a": _name_in_file(pair.a),
            "name_in_b": _name_in_file(pair.b),
        }


def _figures(distance: Distance | None) -> dict[str, float | None]:
    return distance.figures if distance else dict.fromkeys(FIGURES)


def _side(tensor: StoredTensor | None) -> dict[str, Any] | None:
    return None if tensor is None else {"shape": tensor.shape, "dtype": tensor.dtype}


def _name_in_file(tensor: StoredTensor | None) -> str | None:
    if tensor is None:
        return None
    return tensor.name if tensor.renamed_from is None else tensor.renamed_from
