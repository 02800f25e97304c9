"""Rolling statistics. Each block borrows from its neighbours what its windows reach."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.masks import stand_in
from ndfold._lazy.blocks import as_operand, has_mask, in_memory, map_bundles, unbundle
from ndfold._ndfold_core import STATISTICS, apply, call_on_one_thread, find_op, result_dtypes
from ndfold._typing import Array

_ROLLING = find_op("rolling")


class _Request(NamedTuple):
    axis: int
    before: int
    """How many elements each block but the first has borrowed from the one before it."""
    lengths: tuple[int, ...]
    q: list[Array]
    attributes: dict[str, Any]


def roll_lazily(inputs: Sequence[Array], attributes: dict[str, Any]) -> list[Array]:
    """A Dask array for each statistic."""
    x, *q = inputs
    x = da.asanyarray(as_operand("rolling", x))
    times = [in_memory("rolling", "times", q.pop(0))] if attributes.get("has_times") else []
    q = [in_memory("rolling", "q", fractions) for fractions in q]
    dtypes = result_dtypes(_ROLLING, stand_in(x), *times, *q, **attributes)
    (axis,) = normalize_axis_tuple(attributes["axis"], x.ndim)
    if math.isnan(x.shape[axis]):
        raise ValueError("rolling: windows need known chunk sizes; call compute_chunk_sizes()")

    window = attributes["window"]
    if times:
        before, after = _reach_of_times(np.asarray(times[0]), x.chunks[axis], attributes), 0
    else:
        after = (int(window) - 1) // 2 if attributes.get("center") else 0
        before = int(window) - 1 - after
    if x.size == 0:  # Dask can neither join nor overlap blocks that have no elements.
        before = after = 0
    else:
        x = x.rechunk({axis: _at_least(max(before, after), x.chunks[axis])})
    lengths = x.chunks[axis]
    depth = (before, after) if len(lengths) > 1 else (0, 0)
    operands = [_overlapped(x, axis, depth), None]
    if times:
        ticks = _overlapped(da.from_array(np.asarray(times[0]), (lengths,)), 0, depth)
        operands[1] = ticks[tuple(slice(None) if i == axis else None for i in range(x.ndim))]

    request = _Request(axis, before, lengths, q, attributes)
    bundles = map_bundles(partial(_of_block, request), operands, x.chunks)
    return [
        unbundle(
            bundles,
            place,
            dtype.dtype,
            is_masked=has_mask(x),
            leading=np.shape(q[0]) if STATISTICS[name].takes_q else (),
        )
        for place, (name, dtype) in enumerate(zip(attributes["statistics"], dtypes, strict=True))
    ]


def _reach_of_times(times: Array, lengths: Sequence[int], attributes: dict[str, Any]) -> int:
    """The most elements that the first window of a chunk has before that chunk."""
    # The op also refuses times that are out of order, which no single block could tell.
    counts = apply(
        _ROLLING,
        np.zeros(len(times), np.float32),
        times,
        **attributes | {"statistics": ("count",), "axis": 0},
    )
    starts = [start for start in accumulate(lengths[:-1]) if start < len(times)]
    return int(counts[starts].max(initial=1)) - 1


def _at_least(least: int, lengths: Sequence[int]) -> tuple[int, ...]:
    """Chunks joined until each has that many elements, so that windows reach only neighbours."""
    joined = [0]
    for length in lengths:
        if joined[-1] >= max(least, 1):
            joined.append(0)
        joined[-1] += length
    if len(joined) > 1 and joined[-1] < least:
        joined[-2:] = [joined[-2] + joined[-1]]
    return tuple(joined)


def _overlapped(x: Array, axis: int, depth: tuple[int, int]) -> Array:
    return da.overlap.overlap_internal(x, {axis: depth}) if any(depth) else x


def _of_block(
    request: _Request, x: Array, times: Array, block_id: tuple[int, ...] = ()
) -> dict[int, Array]:
    others = [*([] if times is None else [times.ravel()]), *request.q]
    found = call_on_one_thread(lambda: apply(_ROLLING, x, *others, **request.attributes))
    number = block_id[request.axis]
    start = request.before if number else 0
    # The axes of q come first, so the axis is counted from the end.
    own = (..., slice(start, start + request.lengths[number]))
    own += (slice(None),) * (x.ndim - 1 - request.axis)
    return dict(enumerate(y[own] for y in (found if isinstance(found, tuple) else (found,))))
