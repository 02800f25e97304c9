"""What a task knows of some blocks: a state that merges with others in any order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ndfold._accumulator import Accumulator
from ndfold._describe import describe
from ndfold._interop.host import is_masked
from ndfold._typing import Array

# These never round, so the results of blocks merge by another reduction.
_MERGED_BY = {
    "any": "max",
    "all": "min",
    "count_nonzero": "sum",
    "norm_inf": "max",
    "norm_neg_inf": "min",
}
_EXTREME_OF = {"argmin": "min", "argmax": "max", "nanargmin": "nanmin", "nanargmax": "nanmax"}


class Request(NamedTuple):
    """What every task of one reduction is told."""

    statistics: tuple[str, ...]
    axes: tuple[int, ...]
    options: dict[str, Any]
    """`dtype`, `ddof`, `skip`, `round_to` and `initial`, where they are given."""
    chunks: tuple[tuple[int, ...], ...]

    @property
    def finds_positions(self) -> bool:
        """Whether a block must know where it lies."""
        return any(name in _EXTREME_OF for name in self.statistics)


class _Pick(NamedTuple):
    """A statistic that is one value of a block, or a count."""

    value: NDArray[Any]
    exists: NDArray[np.bool_]
    position: NDArray[np.int64] | None = None


@dataclass(frozen=True)
class Partial:
    """Never changed, since Dask may hand it to a task again."""

    sums: Accumulator | None
    picks: dict[str, _Pick]

    def __sizeof__(self) -> int:
        arrays = [x for pick in self.picks.values() for x in pick if x is not None]
        return sum(x.nbytes for x in (*arrays, self.sums) if x is not None)

    def results(self) -> dict[str, Array]:
        """By name, with the reduced axes kept."""
        picked = {
            name: x.value if x.position is None else x.position for name, x in self.picks.items()
        }
        return picked | (self.sums.result() if self.sums else {})


def summarise(
    request: Request, place: Sequence[int], x: Array, where: Array, weights: Array
) -> Partial:
    """The state of the block whose number along each axis is in `place`."""
    if is_masked(where):
        where = where.filled(False)
    if is_masked(x):
        x, where = x.data, np.asarray(~np.ma.getmaskarray(x) & where)
    picked = [name for name in request.statistics if name in _MERGED_BY or name in _EXTREME_OF]
    summed = [name for name in request.statistics if name not in picked]
    sums = None
    if summed:
        sums = Accumulator(summed, request.axes, keepdims=True, **request.options)
        sums.update(x, weights=weights, where=where)
    if not picked:
        return Partial(sums, {})

    names = dict.fromkeys(["count", *picked, *filter(None, map(_EXTREME_OF.get, picked))])
    found = describe(x, names, request.axes, keepdims=True, where=where, **request.options)

    def pick(name: str) -> _Pick:
        value = np.asarray(found[name])
        if name not in _EXTREME_OF:
            return _Pick(value, np.asarray(found["count"] > 0))
        position = _position_in_whole(request, place, value)
        return _Pick(np.asarray(found[_EXTREME_OF[name]]), np.asarray(value >= 0), position)

    return Partial(sums, {name: pick(name) for name in picked})


def _position_in_whole(
    request: Request, place: Sequence[int], position: NDArray[np.int64]
) -> NDArray[np.int64]:
    """From a row-major position among a block's reduced axes, to that among the array's."""
    whole, left, step = np.zeros_like(position), position, 1
    for axis in reversed(request.axes):
        lengths, number = request.chunks[axis], place[axis]
        left, index = np.divmod(left, max(lengths[number], 1))
        whole += (sum(lengths[:number]) + index) * step
        step *= sum(lengths)
    return np.where(position < 0, -1, whole)


def merge(partials: Sequence[Partial]) -> Partial:
    """The state of all their blocks."""
    first, *others = [x.sums for x in partials]
    total = None if first is None else reduce(Accumulator.merge, filter(None, others), first.copy())
    picks = {
        name: _merge_picks(name, [x.picks[name] for x in partials]) for name in partials[0].picks
    }
    return Partial(total, picks)


def _merge_picks(name: str, picks: list[_Pick]) -> _Pick:
    def reduced(statistic: str, x: Array, where: Array) -> Array:
        return np.asarray(describe(x, statistic, 0, where=where)[statistic])

    values = np.stack([pick.value for pick in picks])
    exist = np.stack([pick.exists for pick in picks])
    exists = reduced("any", exist, True)
    if name in _MERGED_BY:
        # The others have a value even for no elements.
        return _Pick(
            reduced(_MERGED_BY[name], values, exist if name == "norm_neg_inf" else True), exists
        )
    best = reduced(_EXTREME_OF[name], values, exist)
    # A NaN that counts is the extreme.
    tied = exist & ((values == best) | (values != values))
    first = reduced("min", np.stack([x.position for x in picks if x.position is not None]), tied)
    return _Pick(best, exists, np.where(exists, first, -1))
