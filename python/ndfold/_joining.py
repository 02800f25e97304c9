"""New arrays made of the elements of others."""

from collections.abc import Mapping, Sequence
from typing import SupportsIndex

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, DTypeLike, Integers

__all__ = ["concat", "concatenate", "stack", "take", "take_along_axis", "tile"]

_CONCATENATE = find_op("concatenate")
_STACK = find_op("stack")
_TILE = find_op("tile", gives_scalars=False)
_TAKE = find_op("take")
_TAKE_ALONG_AXIS = find_op("take_along_axis")


def concatenate(
    arrays: Sequence[Array],
    /,
    axis: SupportsIndex | None = 0,
    out: Array = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """The arrays one after another along `axis`. With `axis=None` they are flattened first.

    Each is cast to `dtype`, or that of `out`, or their `result_type`, if `casting` allows it.
    """
    _require_sequence("concatenate", arrays)
    return apply(_CONCATENATE, *arrays, axis=axis, out=out, dtype=dtype, casting=casting)


concat = concatenate


def stack(
    arrays: Sequence[Array],
    axis: SupportsIndex = 0,
    out: Array = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays of one shape, side by side along a new axis. Otherwise as `concatenate`."""
    _require_sequence("stack", arrays)
    return apply(_STACK, *arrays, axis=axis, out=out, dtype=dtype, casting=casting)


def tile(A: Array, reps: Integers) -> Array:
    """`A` over and over, so many times along each of the last axes."""
    if reps is None:
        raise TypeError("tile: reps must be integers, got None")
    return apply(_TILE, A, repeats=reps)


def take(
    a: Array,
    indices: Array,
    axis: SupportsIndex | None = None,
    out: Array = None,
    mode: str = "raise",
) -> Array:
    """The slices at `indices`, whose axes replace `axis`. With None, `a` is flattened first.

    Negative indices count from the end. For any others out of bounds, `mode` is "raise", "wrap" or
    "clip"; the last takes all negative ones as 0.
    """
    return apply(_TAKE, a, indices, axis=axis, out=out, out_of_bounds=mode)


def take_along_axis(arr: Array, indices: Array, axis: SupportsIndex | None = -1) -> Array:
    """For each index, the element at that position along `axis`, as `argmax` finds them.

    On the other axes, `arr` and `indices` broadcast.
    """
    return apply(_TAKE_ALONG_AXIS, arr, indices, axis=axis)


def _require_sequence(caller: str, arrays: object) -> None:
    # A set has no order, and an iterator may have no end.
    if isinstance(arrays, Mapping) or not hasattr(arrays, "__getitem__"):
        raise TypeError(f"{caller}: expected a sequence of arrays, got {type(arrays).__name__}")
