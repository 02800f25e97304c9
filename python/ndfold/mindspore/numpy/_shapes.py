"""The same elements in other shapes. These take arrays only, and give views where they can."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

import ndfold as nf
from ndfold._typing import Array, Integers
from ndfold.mindspore._dtypes import promote
from ndfold.mindspore._tensor import is_nested, like_mindspore, to_native

__all__ = [
    "concatenate",
    "expand_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "squeeze",
    "swapaxes",
    "transpose",
]

# NumPy 1 took an axis from its limit of dimensions on for None, and MindSpore follows it.
_FLATTENING_AXIS = 32


@like_mindspore
def transpose(a: Array, axes: Integers | None = None) -> Any:
    """Axis i of the result is `axes[i]` of `a`. By default the axes are reversed."""
    return nf.transpose(_array("transpose", a), axes)


@like_mindspore
def expand_dims(a: Array, axis: Integers) -> Any:
    """New axes of length one, at these places of the result."""
    if axis is None:
        raise TypeError("expand_dims: axis must be one or more integers, got None")
    return nf.expand_dims(_array("expand_dims", a), axis)


@like_mindspore
def squeeze(a: Array, axis: Integers | None = None) -> Any:
    """Without axes of length one: those named, or all."""
    return nf.squeeze(_array("squeeze", a), axis)


@like_mindspore
def rollaxis(x: Array, axis: SupportsIndex, start: SupportsIndex = 0) -> Any:
    """With `axis` just before the axis that is now at `start`."""
    return nf.rollaxis(_array("rollaxis", x), axis, start)


@like_mindspore
def swapaxes(x: Array, axis1: SupportsIndex, axis2: SupportsIndex) -> Any:
    """With two axes swapped."""
    return nf.swapaxes(_array("swapaxes", x), axis1, axis2)


@like_mindspore
def reshape(x: Array, new_shape: Integers) -> Any:
    """In another shape, of which one length may be -1."""
    return nf.reshape(_array("reshape", x), new_shape)


@like_mindspore
def ravel(x: Array) -> Any:
    """Along one axis."""
    return nf.ravel(_array("ravel", x))


@like_mindspore
def concatenate(arrays: Sequence[Array], axis: int | None = 0) -> Any:
    """The arrays one after another, flattened first for None. One array is a sequence of rows."""
    parts = arrays if isinstance(arrays, list | tuple) else _array("concatenate", arrays)
    flattens = isinstance(axis, int) and axis >= _FLATTENING_AXIS
    natives = promote([_array("concatenate", part) for part in parts])
    return nf.concatenate(natives, None if flattens else axis)


def _array(caller: str, x: Array) -> nf.Tensor:
    if is_nested(x):
        raise TypeError(f"{caller}: expected a Tensor or an array, got {type(x).__name__}")
    return to_native(x)
