"""Reductions of two operands."""

from typing import SupportsIndex

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["average", "count_equal", "nanaverage", "vecdot"]

_VECDOT = find_op("vecdot")
_AVERAGE = find_op("average")
_NANAVERAGE = find_op("nanaverage")
_COUNT_EQUAL = find_op("count_equal")


def vecdot(
    x1: Array,
    x2: Array,
    /,
    out: Array = None,
    *,
    axis: SupportsIndex = -1,
    keepdims: bool = False,
    dtype: DTypeLike = None,
) -> Array:
    """The exact sum of `conj(x1) * x2` along `axis`, rounded once.

    The other axes broadcast. Integers wrap. `help(ndfold)` describes the other parameters.
    """
    return apply(_VECDOT, x1, x2, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


def average(
    a: Array,
    axis: Axes = None,
    weights: Array = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array:
    """The exact sum of `weights * a` over that of `weights`, rounded once.

    Weights are real. They broadcast to `a`, unless they have just the extents of the reduced axes,
    and then lie along those. Weights that sum to zero raise ZeroDivisionError. With `returned`,
    their sum is a second result.
    """
    inputs = (a,) if weights is None else (a, weights)
    return apply(_AVERAGE, *inputs, axis=axis, keepdims=keepdims, with_total=returned)


def nanaverage(
    a: Array,
    axis: Axes = None,
    weights: Array = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array:
    """As `average`, leaving out each NaN of `a` with its weight.

    A slice whose remaining weights sum to zero gives NaN.
    """
    inputs = (a,) if weights is None else (a, weights)
    return apply(_NANAVERAGE, *inputs, axis=axis, keepdims=keepdims, with_total=returned)


def count_equal(x1: Array, x2: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements of `x1 == x2` are true, without making that array."""
    return apply(_COUNT_EQUAL, x1, x2, axis=axis, keepdims=keepdims)
