"""Matrix products and covariances."""

import operator
from collections.abc import Sequence
from typing import Any, SupportsIndex

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["corrcoef", "cov", "dot", "linear", "matmul", "tensordot"]

_MATMUL = find_op("matmul")
_LINEAR = find_op("linear")
_DOT = find_op("dot")
_TENSORDOT = find_op("tensordot")
_COV = find_op("cov")
_CORRCOEF = find_op("corrcoef")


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
    own, partners = _paired_axes(axes)
    if own is None or partners is None:
        raise TypeError(f"tensordot: axes must be a number or two lists of axes, got {axes}")
    return apply(_TENSORDOT, a, b, axes=own, destination=partners)


def _paired_axes(axes: Any) -> Any:
    if isinstance(axes, Sequence) or getattr(axes, "ndim", 0) > 0:
        return axes
    if (count := operator.index(axes)) < 0:
        raise ValueError(f"tensordot: axes must not be negative, got {count}")
    return tuple(range(-count, 0)), tuple(range(count))


def cov(
    m: Array,
    y: Array = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: float | None = None,
    fweights: Array = None,
    aweights: Array = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """The exact covariance of each pair of variables, rounded once.

    Each row of `m` is a variable, or without `rowvar` each column. `y` holds more of them. `ddof`
    is 1 by default, or 0 with `bias`. `fweights` say how often each observation occurs, and
    `aweights` how much it matters. The result is float64 or complex128, unless `dtype` is given.
    """
    return apply(
        _COV,
        m,
        *(x for x in (y, fweights, aweights) if x is not None),
        axis=1 if rowvar else 0,
        ddof=(0 if bias else 1) if ddof is None else ddof,
        has_frequencies=fweights is not None,
        has_weights=aweights is not None,
        dtype=dtype,
    )


def corrcoef(x: Array, y: Array = None, rowvar: bool = True, *, dtype: DTypeLike = None) -> Array:
    """The exact correlation of each pair of variables, rounded once.

    A correlation with a constant is NaN. The parameters are those of `cov`.
    """
    inputs = (x,) if y is None else (x, y)
    return apply(_CORRCOEF, *inputs, axis=1 if rowvar else 0, dtype=dtype)
