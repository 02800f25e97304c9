"""Matrix products and covariances."""

import operator
from collections.abc import Sequence
from typing import SupportsIndex

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["dot", "linear", "matmul", "tensordot"]

_MATMUL = find_op("matmul")
_LINEAR = find_op("linear")
_DOT = find_op("dot")
_TENSORDOT = find_op("tensordot")


def matmul(x1: Array, x2: Array, /, out: Array = None, *, dtype: DTypeLike = None) -> Array:
    """The matrix product `x1 @ x2`, with each entry exact and rounded once.

    The matrices lie in the last two axes, and the other axes broadcast. A vector counts as a row on
    the left and as a column on the right, and that axis is dropped from the result. Integers wrap.
    `help(ndfold)` describes the other parameters.
    """
    return apply(_MATMUL, x1, x2, dtype=dtype, out=out)


def linear(x: Array, weight: Array, bias: Array = None) -> Array:
    """`x @ weight.T + bias`, with each entry exact and rounded once.

    `weight` has a row for each output, and `bias` broadcasts to the result.
    """
    return apply(_LINEAR, x, weight) if bias is None else apply(_LINEAR, x, weight, bias)


def dot(a: Array, b: Array, out: Array = None) -> Array:
    """The exact sums over the last axis of `a` and the second to last of `b`, rounded once.

    If `b` is a vector, its one axis is summed over. If either is a scalar, this is their product.
    """
    return apply(_DOT, a, b, out=out)


def tensordot(a: Array, b: Array, axes: SupportsIndex | Sequence[Axes] = 2) -> Array:
    """The exact sums of products over pairs of axes, rounded once.

    `axes` gives those of `a` and their partners in `b`. A number n stands for the last n of `a` and
    the first n of `b`. The result has the other axes of `a`, and then those of `b`.
    """
    if isinstance(axes, Sequence) or getattr(axes, "ndim", 0):
        own, partners = axes  # type: ignore[misc]
    elif (count := operator.index(axes)) < 0:
        raise ValueError(f"tensordot: axes must not be negative, got {count}")
    else:
        own, partners = tuple(range(-count, 0)), tuple(range(count))
    return apply(_TENSORDOT, a, b, axes=own, destination=partners)
