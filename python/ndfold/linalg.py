"""Norms."""

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["vector_norm"]

_VECTOR_NORM = find_op("vector_norm")


def vector_norm(
    x: Array,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    ord: float = 2,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """The exact norm of the elements along `axis`, rounded once.

    `ord` is 1, 2, `inf` (the largest magnitude) or `-inf` (the smallest). Squares neither overflow
    nor underflow. Integers give float64. `help(ndfold)` describes the other parameters.
    """
    return apply(_VECTOR_NORM, x, axis=axis, keepdims=keepdims, ord=ord, dtype=dtype, out=out)
