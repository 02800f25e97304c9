"""Medians and quantiles, which need each slice whole in one block."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.masks import place_weights, stand_in
from ndfold._lazy.blocks import as_operand, cut_like, has_mask, in_memory, map_bundles, unbundle
from ndfold._ndfold_core import Op, apply, call_on_one_thread, find_op, result_dtypes
from ndfold._typing import Array

QUANTILES = frozenset(
    prefix + name for prefix in ("", "nan") for name in ("median", "quantile", "percentile")
)


def require_whole_slices(caller: str, x: Array, axes: Sequence[int]) -> None:
    """Refuse to gather a slice's blocks unasked, since they may not fit in memory."""
    if split := [axis for axis in axes if x.numblocks[axis] > 1]:
        raise TypeError(
            f"{caller}: a median or quantile of a Dask array needs one chunk along each reduced "
            f"axis, but axis {split[0]} has {x.numblocks[split[0]]}; rechunk it first"
        )


def quantile_lazily(
    caller: str, op: Op, inputs: Sequence[Array], where: Array, attributes: dict[str, Any]
) -> Array:
    """The op on each block. `caller` is its name in the dialect that was called."""
    name, axis = op.name, attributes.get("axis")
    x, *others = inputs
    x, where = da.asanyarray(as_operand(name, x)), as_operand(name, where)
    weights = as_operand(name, others.pop()) if attributes.get("has_weights") else None
    fractions = [in_memory(name, "q", q) for q in others]
    given = [] if weights is None else [stand_in(weights)]
    (dtype,) = result_dtypes(
        op, stand_in(x), *fractions, *given, where=stand_in(where), **attributes
    )
    axes = normalize_axis_tuple(range(x.ndim) if axis is None or x.ndim == 0 else axis, x.ndim)
    require_whole_slices(caller, x, axes)
    if weights is not None:
        weights = place_weights(weights, x.shape, axis)
    bundles = map_bundles(
        partial(_of_block, name, fractions, attributes),
        (x, cut_like(x, weights), cut_like(x, where)),
        tuple((1,) if i in axes else chunks for i, chunks in enumerate(x.chunks)),
    )
    return unbundle(
        bundles,
        0,
        dtype.dtype,
        is_masked=has_mask(x) or has_mask(weights),
        leading=np.shape(fractions[0]) if fractions else (),
        dropped=() if attributes.get("keepdims") else axes,
    )


def _of_block(
    name: str,
    fractions: list[Array],
    attributes: dict[str, Any],
    x: Array,
    weights: Array,
    where: Array,
) -> dict[int, Array]:
    # NumPy's weights do not broadcast. This way keeps a mask.
    given = [] if weights is None else [weights * np.ones(x.shape, bool)]
    op = find_op(name)
    return {
        0: call_on_one_thread(lambda: apply(op, x, *fractions, *given, where=where, **attributes))
    }
