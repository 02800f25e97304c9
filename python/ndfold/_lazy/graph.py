"""The graph of one reduction: a state for each block, Dask's tree, and the results."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from ndfold._accumulator import Accumulator
from ndfold._interop.kinds import convert, unwrap
from ndfold._interop.masks import statistic_lacks_values
from ndfold._interop.wrappers import is_masked
from ndfold._lazy.blocks import cut_like
from ndfold._ndfold_core import STATISTICS, call_on_one_thread
from ndfold._typing import Array

_TRUTHS = ("all", "any")


class Request(NamedTuple):
    """What every task of one reduction is told."""

    statistics: tuple[str, ...]
    axes: tuple[int, ...]
    options: dict[str, Any]
    """Those of `Accumulator`'s that are given."""
    chunks: tuple[tuple[int, ...], ...]
    is_declared_masked: bool
    """Blocks may prove to be masked without it."""

    @property
    def finds_positions(self) -> bool:
        """Whether a block must know where it lies."""
        return any(STATISTICS[name].finds_position for name in self.statistics)

    @property
    def with_helpers(self) -> tuple[str, ...]:
        """The statistics, and those that tell which of their results have no values."""
        added = (helper for name in self.statistics for helper in _telling_emptiness(name, self))
        return tuple(dict.fromkeys((*self.statistics, *added)))


@dataclass(frozen=True)
class _State:
    accumulator: Accumulator
    is_masked: bool

    def __sizeof__(self) -> int:
        return sys.getsizeof(self.accumulator)


def reduce_lazily(
    name: str,
    request: Request,
    operands: tuple[Array, Array, Array],
    results: np.dtype[np.void],
    keepdims: bool,
) -> list[Array]:
    """A Dask array for each field of `results`, from the input, the mask and the weights."""
    x, *others = operands
    states = da.map_blocks(
        partial(_summarise, request),
        x,
        *(cut_like(x, other) for other in others),
        chunks=[(1,) * len(c) if axis in request.axes else c for axis, c in enumerate(x.chunks)],
        meta=np.empty((0,) * x.ndim, object),
    )
    records = da.reduction(
        states,
        _merge,
        partial(_finish, name, request, results),
        axis=request.axes,
        keepdims=keepdims,
        dtype=results,
        combine=_merge,
        name=name,
        concatenate=False,
        meta=np.empty((0,) * (x.ndim if keepdims else x.ndim - len(request.axes)), results),
    )
    empty = np.ma.empty if request.is_declared_masked else np.empty
    return [
        records.map_blocks(_field, field, meta=empty((0,) * records.ndim, results[field]))
        for field in request.statistics
    ]


# Dask runs tasks side by side, so each keeps to the thread that it was given.
def _summarise(
    request: Request, x: Array, where: Array, weights: Array, block_id: tuple[int, ...] = ()
) -> _State:
    offset = extents = None
    if request.finds_positions:
        offset = [sum(request.chunks[axis][: block_id[axis]]) for axis in request.axes]
        extents = [sum(request.chunks[axis]) for axis in request.axes]
    x, weights = (convert("Accumulator.update", unwrap, y) for y in (x, weights))
    state = Accumulator(request.with_helpers, request.axes, keepdims=True, **request.options)
    call_on_one_thread(
        lambda: state.update(x, weights=weights, where=where, offset=offset, extents=extents)
    )
    return _State(state, request.is_declared_masked or is_masked(x) or is_masked(weights))


def _leaves(nest: Any) -> Iterator[_State]:
    if isinstance(nest, _State):
        yield nest
    else:
        for branch in nest:
            yield from _leaves(branch)


def _merge(nest: Any, computing_meta: bool = False, **_: Any) -> Any:
    if computing_meta:
        return nest
    states = list(_leaves(nest))
    first, *others = (state.accumulator for state in states)
    # A copy, since Dask may hand the same state to a task again.
    merged = call_on_one_thread(lambda: reduce(Accumulator.merge, others, first.copy()))
    return _State(merged, any(state.is_masked for state in states))


def _finish(
    name: str,
    request: Request,
    results: np.dtype[np.void],
    nest: Any,
    axis: tuple[int, ...],
    keepdims: bool,
    computing_meta: bool = False,
) -> Any:
    if computing_meta:
        return nest
    state = _merge(nest)
    found = {key: np.asarray(x) for key, x in call_on_one_thread(state.accumulator.result).items()}
    row = STATISTICS.get(name)
    if (
        row
        and row.finds_position
        and row.skips_nan
        and not state.is_masked
        and (found[name] < 0).any()
    ):
        raise ValueError(f"{name}: All-NaN slice encountered")
    empty = np.ma.empty if state.is_masked else np.empty
    records = empty(found[request.statistics[0]].shape, results)
    for field in request.statistics:
        values = found[field]
        if state.is_masked:
            values = np.ma.MaskedArray(values, _lacks_values(field, found, request))
        records[field] = values
    return records if keepdims else records.squeeze(axis)


def _telling_emptiness(name: str, request: Request) -> tuple[str, ...]:
    """The cheapest other statistics from which `_lacks_values` can tell."""
    row = STATISTICS[name]
    if row.is_count or row.finds_position or "initial" in request.options:
        return ()
    return _TRUTHS if name in _TRUTHS else ("count", "nan_count")


def _lacks_values(name: str, found: dict[str, Array], request: Request) -> Array:
    """As in memory, a result with no values is masked. An integer has no other way to say so."""
    if STATISTICS[name].finds_position:
        return found[name] < 0
    if name in _TRUTHS:
        return found["all"] & ~found["any"]
    if not _telling_emptiness(name, request):
        return np.ma.nomask
    return statistic_lacks_values(name, found["count"], found["nan_count"], request.options)


def _field(records: NDArray[np.void], name: str) -> Any:
    return records[name].copy()[()]
