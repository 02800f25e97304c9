"""Groups that span blocks. Their exact states merge in Dask's tree.

A state has a cell for every group, so it can be far larger than a block. A part of the tree
therefore stays raw, as its blocks with their labels, until those outweigh a few states.
"""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

from ndfold._accumulator import Accumulator
from ndfold._interop.groups import Grouping, plain_labels
from ndfold._interop.kinds import convert, unwrap, unwrap_condition
from ndfold._interop.masks import statistic_lacks_values
from ndfold._interop.wrappers import is_masked
from ndfold._lazy.blocks import map_bundles
from ndfold._ndfold_core import STATISTICS, call_on_one_thread
from ndfold._typing import Array

# The least that a cell with a sum takes, and how many states a raw part may outweigh.
_BYTES_OF_CELL = 48
_MOST_RAW_STATES = 4

_OPTIONS = ("dtype", "ddof", "skip", "round_to", "bias", "fisher")


class GroupRequest(NamedTuple):
    """What every task of one call is told."""

    axes: tuple[int, ...]
    q: Array
    attributes: dict[str, Any]
    is_declared_masked: bool


def reduce_block(
    request: GroupRequest, x: Array, labels: Array, weights: Array, where: Array, **changes: Any
) -> dict[str, Array]:
    """The results of whole groups. The labels have as many axes as `x`."""
    if request.is_declared_masked and not is_masked(x):
        x = np.ma.MaskedArray(x)
    labels = labels.reshape([x.shape[axis] for axis in request.axes])
    call = Grouping(x, labels, weights, request.q, where, request.attributes)
    return call_on_one_thread(lambda: call.run(call.statistics, **changes))


class _Piece(NamedTuple):
    """Plain operands with all the input's axes, and where they start along the reduced ones."""

    offset: tuple[int, ...]
    x: Array
    labels: Array
    weights: Array
    where: Array


@dataclass(frozen=True)
class _Part:
    """A box of blocks: either their state, or the pieces themselves."""

    state: Accumulator | None
    pieces: tuple[_Piece, ...]
    is_masked: bool

    def __sizeof__(self) -> int:
        arrays = (y for piece in self.pieces for y in piece[1:] if y is not None)
        return sys.getsizeof(self.state) + sum(y.nbytes for y in arrays)


def group_in_tree(request: GroupRequest, operands: Sequence[Array]) -> Array:
    """Bundles of results by name, with the groups along the first reduced axis."""
    x, axes = operands[0], request.axes
    starts = tuple(tuple(accumulate(x.chunks[axis], initial=0)) for axis in axes)
    tree = _Tree(request, starts)
    chunks = [(1,) * len(c) if axis in axes else c for axis, c in enumerate(x.chunks)]
    meta = np.empty((0,) * x.ndim, object)
    roots = da.reduction(
        map_bundles(partial(_leaf, tree), operands, tuple(chunks)),
        _itself,
        partial(_finish, tree),
        axis=axes,
        keepdims=True,
        dtype=object,
        combine=partial(_combine, tree),
        name="grouped",
        concatenate=False,
        meta=meta,
    )
    chunks = list(roots.chunks)
    chunks[axes[0]] = (request.attributes["size"],)
    return map_bundles(_itself, [roots], tuple(chunks))


class _Tree(NamedTuple):
    request: GroupRequest
    starts: tuple[tuple[int, ...], ...]
    """Where the chunks start along each reduced axis, and then where the last one ends."""


def _itself(part: Any, **_: Any) -> Any:
    return part


def _leaf(
    tree: _Tree,
    x: Array,
    labels: Array,
    weights: Array,
    where: Array,
    block_id: tuple[int, ...] = (),
) -> _Part:
    x, labels, weights = (convert("grouped", unwrap, y) for y in (x, labels, weights))
    has_mask = tree.request.is_declared_masked or any(map(is_masked, (x, labels, weights)))
    kept = [~np.ma.getmaskarray(y) for y in (x, weights) if is_masked(y)]
    if where is not None:
        kept.append(np.asarray(unwrap_condition(where)))
    piece = _Piece(
        tuple(
            starts[block_id[axis]]
            for starts, axis in zip(tree.starts, tree.request.axes, strict=True)
        ),
        np.asarray(x),
        np.asarray(plain_labels(labels)),
        None if weights is None else np.asarray(weights),
        reduce(np.logical_and, kept) if kept else None,
    )
    return _merged(tree, [_Part(None, (piece,), has_mask)])


def _parts(nest: Any) -> Iterator[_Part]:
    if isinstance(nest, _Part):
        yield nest
    else:
        for branch in nest:
            yield from _parts(branch)


def _combine(tree: _Tree, nest: Any, computing_meta: bool = False, **_: Any) -> Any:
    return nest if computing_meta else _merged(tree, list(_parts(nest)))


def _merged(tree: _Tree, parts: list[_Part], *, is_root: bool = False) -> _Part:
    has_mask = any(part.is_masked for part in parts)
    if all(part.state is None for part in parts):
        pieces = tuple(piece for part in parts for piece in part.pieces)
        parts = [_Part(None, pieces, has_mask)]
        if is_root or sys.getsizeof(parts[0]) < _most_raw_bytes(tree.request, pieces[0].x.shape):
            return parts[0]
    first, *others = (part.state or _state_of(tree, part.pieces) for part in parts)
    # A copy, since Dask may hand the same state to a task again.
    state = call_on_one_thread(lambda: reduce(Accumulator.merge, others, first.copy()))
    return _Part(state, (), has_mask)


def _most_raw_bytes(request: GroupRequest, shape: tuple[int, ...]) -> int:
    outputs = math.prod(n for axis, n in enumerate(shape) if axis not in request.axes)
    return int(_MOST_RAW_STATES * _BYTES_OF_CELL * request.attributes["size"] * outputs)


def _joined(axes: tuple[int, ...], pieces: Sequence[_Piece]) -> _Piece:
    """The one piece that a box of them makes."""
    if len(pieces) == 1:
        return pieces[0]
    starts = np.array([piece.offset for piece in pieces])
    stops = starts + [[piece.x.shape[axis] for axis in axes] for piece in pieces]
    offset = starts.min(0)
    extents = dict(zip(axes, (stops.max(0) - offset).tolist(), strict=True))

    def join(arrays: Sequence[Array]) -> Array:
        if not (given := [y for y in arrays if y is not None]):
            return None
        # Along a kept axis, some pieces of `where` may be broadcast.
        shape = [
            extents.get(axis, next((n for n in lengths if n != 1), 1))
            for axis, lengths in enumerate(zip(*(y.shape for y in given), strict=True))
        ]
        whole = np.empty(shape, np.result_type(*{y.dtype for y in given}))
        for y, start, stop in zip(arrays, starts - offset, stops - offset, strict=True):
            box = dict(zip(axes, map(slice, start, stop), strict=True))
            key = tuple(box.get(axis, slice(None)) for axis in range(whole.ndim))
            whole[key] = True if y is None else y
        return whole

    _, *operands = zip(*pieces, strict=True)
    return _Piece(tuple(offset.tolist()), *map(join, operands))


def _state_of(tree: _Tree, pieces: Sequence[_Piece]) -> Accumulator:
    axes, attributes = tree.request.axes, tree.request.attributes
    offset, x, labels, weights, where = _joined(axes, pieces)
    names = dict.fromkeys((*attributes["statistics"], "count", "nan_count"))
    state = Accumulator(
        names,
        axes,
        size=attributes["size"],
        **{key: attributes[key] for key in _OPTIONS if attributes.get(key) is not None},
    )
    return call_on_one_thread(
        lambda: state.update(
            x,
            labels=labels.reshape([x.shape[axis] for axis in axes]),
            weights=weights if any(STATISTICS[name].takes_weights for name in names) else None,
            where=True if where is None else where,
            offset=offset,
            extents=[starts[-1] for starts in tree.starts],
        )
    )


def _finish(tree: _Tree, nest: Any, computing_meta: bool = False, **_: Any) -> Any:
    if computing_meta:
        return nest
    request, part = tree.request, _merged(tree, list(_parts(nest)), is_root=True)
    if part.state is None:
        whole = _joined(request.axes, part.pieces)
        return reduce_block(request._replace(is_declared_masked=part.is_masked), *whole[1:])
    found = call_on_one_thread(part.state.result)
    names = request.attributes["statistics"]
    return {name: _shown(name, found, request.attributes, part.is_masked) for name in names}


def _shown(name: str, found: dict[str, Array], attributes: dict[str, Any], has_mask: bool) -> Array:
    """A state knows neither `min_count` nor masks, but its counts tell what they would give."""
    result, counts = found[name], (found["count"], found["nan_count"])
    if attributes.get("min_count") and not STATISTICS[name].is_count:
        lacks = statistic_lacks_values(name, *counts, attributes | {"ddof": 0})
        result = result.astype(np.float64 if result.dtype.kind in "biu" else result.dtype)
        result[lacks] = np.nan
    if has_mask:
        return np.ma.MaskedArray(result, statistic_lacks_values(name, *counts, attributes))
    return result
