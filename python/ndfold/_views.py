"""Other ways to look at an array's memory. A view takes constant time, on any device."""

from typing import Any, SupportsIndex

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, Integers

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "diagonal",
    "expand_dims",
    "flip",
    "imag",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "ravel",
    "real",
    "reshape",
    "rollaxis",
    "squeeze",
    "swapaxes",
    "transpose",
    "unstack",
]

_RESHAPE = find_op("reshape", gives_scalars=False)
_RAVEL = find_op("ravel", gives_scalars=False)
_EXPAND_DIMS = find_op("expand_dims", gives_scalars=False)
_SQUEEZE = find_op("squeeze", gives_scalars=False)
_PERMUTE_DIMS = find_op("permute_dims", gives_scalars=False)
_TRANSPOSE = find_op("transpose", gives_scalars=False)
_MATRIX_TRANSPOSE = find_op("matrix_transpose", gives_scalars=False)
_SWAPAXES = find_op("swapaxes", gives_scalars=False)
_MOVEAXIS = find_op("moveaxis", gives_scalars=False)
_ROLLAXIS = find_op("rollaxis", gives_scalars=False)
_FLIP = find_op("flip", gives_scalars=False)
_UNSTACK = find_op("unstack", gives_scalars=False)
_BROADCAST_TO = find_op("broadcast_to", gives_scalars=False)
_BROADCAST_ARRAYS = find_op("broadcast_arrays", gives_scalars=False)
_REAL = find_op("real", gives_scalars=False)
_IMAG = find_op("imag", gives_scalars=False)
_DIAGONAL = find_op("diagonal", gives_scalars=False)


def reshape(a: Array, /, shape: Integers, order: str = "C", *, copy: bool | None = None) -> Array:
    """The same elements in another shape, of which one length may be -1.

    It is a copy only if no strides can describe it. `copy=True` always copies, and `copy=False`
    raises instead. With `order="F"` the first axis counts fastest.
    """
    return apply(_RESHAPE, a, shape=shape, order=order, copy=copy)


def ravel(a: Array, order: str = "C") -> Array:
    """The elements side by side along one axis: a copy unless they lie so already."""
    return apply(_RAVEL, a, order=order)


def expand_dims(a: Array, axis: Integers = 0) -> Array:
    """A view with new axes of length one, at these places of the result."""
    return apply(_EXPAND_DIMS, a, axes=axis)


def squeeze(a: Array, axis: Integers | None = None) -> Array:
    """A view without axes of length one: those named, or all."""
    return apply(_SQUEEZE, a, axes=axis)


def permute_dims(a: Array, axes: Integers | None = None) -> Array:
    """A view whose axis i is `axes[i]` of `a`. By default the axes are reversed."""
    return apply(_PERMUTE_DIMS, a, axes=axes)


def transpose(a: Array, axes: Integers | None = None) -> Array:
    """The same as `permute_dims`."""
    return apply(_TRANSPOSE, a, axes=axes)


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes swapped."""
    return apply(_MATRIX_TRANSPOSE, x)


def swapaxes(a: Array, axis1: SupportsIndex, axis2: SupportsIndex) -> Array:
    """A view with two axes swapped."""
    return apply(_SWAPAXES, a, axis=axis1, destination=axis2)


def moveaxis(a: Array, source: Integers, destination: Integers) -> Array:
    """A view with each axis in `source` at its `destination`. The others keep their order."""
    return apply(_MOVEAXIS, a, axes=source, destination=destination)


def rollaxis(a: Array, axis: SupportsIndex, start: SupportsIndex = 0) -> Array:
    """A view with `axis` just before the axis that is now at `start`."""
    return apply(_ROLLAXIS, a, axis=axis, destination=start)


def flip(m: Array, axis: Integers | None = None) -> Array:
    """A view with the elements reversed along these axes, or along all."""
    return apply(_FLIP, m, axes=axis)


def unstack(x: Array, /, *, axis: SupportsIndex = 0) -> tuple[Array, ...]:
    """Views of the slices along `axis`, each without that axis."""
    return _as_tuple(apply(_UNSTACK, x, axis=axis))


def broadcast_to(array: Array, shape: Integers) -> Array:
    """A read-only view that repeats `array` to fill `shape`."""
    return apply(_BROADCAST_TO, array, shape=shape)


def broadcast_arrays(*args: Array) -> tuple[Array, ...]:
    """Views in the shape that all broadcast to. Those that had another shape are read-only."""
    return _as_tuple(apply(_BROADCAST_ARRAYS, *args))


def broadcast_shapes(*args: Integers) -> tuple[int, ...]:
    """The shape that all these broadcast to."""
    views = broadcast_arrays(False, *(broadcast_to(False, shape) for shape in args))
    return tuple(views[0].shape)


def real(val: Array) -> Array:
    """A view of the real parts."""
    return apply(_REAL, val)


def imag(val: Array) -> Array:
    """A view of the imaginary parts. For a real array, read-only zeros."""
    return apply(_IMAG, val)


def diagonal(
    a: Array, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1
) -> Array:
    """A read-only view of the elements at i on `axis1` and i + offset on `axis2`.

    They lie along a last axis that replaces those two.
    """
    return apply(_DIAGONAL, a, axis=(axis1, axis2), offset=offset)


def _as_tuple(results: Any) -> tuple[Array, ...]:
    return results if isinstance(results, tuple) else (results,)
