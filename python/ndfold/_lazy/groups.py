"""Grouped statistics. Where each group can lie in one block, the blocks are reduced alone."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.dask import is_dask_array
from ndfold._interop.groups import GROUPED, Grouping, plain_labels
from ndfold._interop.masks import place_weights, stand_in
from ndfold._lazy.blocks import as_operand, cut_like, has_mask, in_memory, map_bundles, unbundle
from ndfold._lazy.group_tree import GroupRequest, group_in_tree, reduce_block
from ndfold._lazy.quantiles import require_whole_slices
from ndfold._ndfold_core import STATISTICS, DType, parse_dtype, result_dtypes
from ndfold._typing import Array

# Moving the edges of chunks to those of groups may make the longest this many times as long.
_MOST_GROWTH = 2


def group_lazily(inputs: Sequence[Array], where: Array, attributes: dict[str, Any]) -> list[Array]:
    """A Dask array for each statistic."""
    call = Grouping.of(inputs, where, attributes)
    x, labels, weights, where = (
        as_operand("grouped", operand)
        for operand in (call.x, call.labels, call.weights, call.where)
    )
    q = in_memory("grouped", "q", call.q)
    if any(math.isnan(n) for n in (*x.shape, *labels.shape)):
        raise ValueError("grouped: groups need known chunk sizes; call compute_chunk_sizes()")
    given = [y for y in (stand_in(x), stand_in(labels), stand_in(weights), q) if y is not None]
    dtypes = result_dtypes(GROUPED, *given, where=stand_in(where), **attributes)

    axis, size = attributes.get("axis"), attributes["size"]
    axes = tuple(sorted(normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)))
    is_masked = any(map(has_mask, (x, labels, weights)))
    request = GroupRequest(axes, q, attributes | {"axis": axes}, is_masked)
    x = da.asanyarray(x)
    if weights is not None:
        weights = place_weights(weights, x.shape, axis)
    if not is_dask_array(labels):
        labels = plain_labels(labels)
        if labels.size and labels.max() >= size:
            raise ValueError(f"grouped: the label {labels.max()} is not below size, {size}")

    firsts: Sequence[int] | None = None
    if all(x.numblocks[i] == 1 for i in axes):
        firsts = (0, size)
    elif len(axes) == 1 and (edges := _edges_of_groups(labels, x.chunks[axes[0]], size)):
        x, firsts = x.rechunk({axes[0]: edges[0]}), edges[1]

    labels = labels[tuple(slice(None) if i in axes else None for i in range(x.ndim))]
    operands = (x, *(cut_like(x, y) for y in (labels, weights, where)))
    if firsts is not None:
        bundles = dict.fromkeys(call.statistics, _block_by_block(request, operands, firsts))
    else:
        if not all(STATISTICS[name].streams for name in call.statistics):
            require_whole_slices("grouped", x, axes)
        bundles = {}
        for part in _by_rounding(request, x.dtype, dtypes):
            bundles |= dict.fromkeys(part.attributes["statistics"], group_in_tree(part, operands))
    return [
        unbundle(
            bundles[name],
            name,
            dtype.dtype,
            is_masked=is_masked,
            leading=np.shape(q) if STATISTICS[name].takes_q else (),
            dropped=axes[1:],
        )
        for name, dtype in zip(call.statistics, dtypes, strict=True)
    ]


def _by_rounding(request: GroupRequest, dtype: Any, results: list[DType]) -> list[GroupRequest]:
    """With `min_count`, a sum of integers is rounded once to float64, which a state must be told.

    Any statistic with a narrower result then needs a state of its own.
    """
    given = request.attributes
    cast = parse_dtype(dtype if given.get("dtype") is None else given["dtype"])
    if not given.get("min_count") or given.get("round_to") is not None or cast.kind not in "biu":
        return [request]
    pairs = list(zip(given["statistics"], results, strict=True))
    narrow = tuple(name for name, y in pairs if y.kind == "f" and y is not DType.float64)
    wide = tuple(name for name, _ in pairs if name not in narrow)
    changes: list[dict[str, Any]] = [
        {"statistics": wide, "round_to": DType.float64},
        {"statistics": narrow},
    ]
    return [request._replace(attributes=given | y) for y in changes if y["statistics"]]


def _edges_of_groups(
    labels: Array, lengths: Sequence[int], size: int
) -> tuple[tuple[int, ...], list[int]] | None:
    """For sorted labels: chunks that split no group, and the first group of each, then `size`."""
    if is_dask_array(labels) or not labels.size:
        return None
    # An element that is left out stays with the group before it.
    latest = np.maximum.accumulate(labels)
    if ((labels != latest) & (labels >= 0)).any():
        return None
    cuts = np.cumsum(lengths[:-1])
    split = latest[cuts[cuts < labels.size]]
    cuts = cuts[: len(split)]
    starts, stops = (np.searchsorted(latest, split, side) for side in ("left", "right"))
    nearest = np.unique(np.where(cuts - starts <= stops - cuts, starts, stops))
    edges = nearest[(nearest > 0) & (nearest < labels.size)]
    edges = edges[latest[edges] > 0]  # So that every block has a group.
    moved = np.diff([0, *edges, labels.size])
    if moved.max() > _MOST_GROWTH * max(lengths):
        return None
    return tuple(moved.tolist()), [0, *latest[edges].tolist(), size]


def _block_by_block(
    request: GroupRequest, operands: Sequence[Array], firsts: Sequence[int]
) -> Array:
    x, (axis, *others) = operands[0], request.axes
    chunks = [(1,) if i in others else lengths for i, lengths in enumerate(x.chunks)]
    chunks[axis] = tuple(np.diff(firsts).tolist())
    starts = tuple(accumulate(x.chunks[axis], initial=0))
    function = partial(_of_block, request, tuple(firsts), starts)
    return map_bundles(function, operands, tuple(chunks))


def _of_block(
    request: GroupRequest,
    firsts: Sequence[int],
    starts: Sequence[int],
    x: Array,
    labels: Array,
    weights: Array,
    where: Array,
    block_id: tuple[int, ...] = (),
) -> dict[str, Array]:
    number = block_id[request.axes[0]]
    first, stop = firsts[number : number + 2]
    if first:
        labels = np.where(labels < 0, -1, labels.astype(np.int64) - first)
    found = reduce_block(request, x, labels, weights, where, size=stop - first)
    for name, result in found.items():
        if STATISTICS[name].finds_position:
            positions = np.ma.getdata(result)
            positions[positions >= 0] += starts[number]
    return found
