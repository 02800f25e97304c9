"""Reductions of the last axis. The names without `rows` reduce everything unless given an axis."""

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, DTypeLike

__all__ = ["argmax_rows", "count_equal_rows", "mean_rows", "sum_rows"]

_SUM_ROWS = find_op("sum_rows")
_MEAN_ROWS = find_op("mean_rows")
_ARGMAX_ROWS = find_op("argmax_rows")
_COUNT_EQUAL_ROWS = find_op("count_equal_rows")


def sum_rows(
    a: Array, *, dtype: DTypeLike = None, out: Array = None, keepdims: bool = False
) -> Array:
    """`sum(a, axis=-1)`."""
    return apply(_SUM_ROWS, a, dtype=dtype, out=out, keepdims=keepdims)


def mean_rows(
    a: Array, *, dtype: DTypeLike = None, out: Array = None, keepdims: bool = False
) -> Array:
    """`mean(a, axis=-1)`."""
    return apply(_MEAN_ROWS, a, dtype=dtype, out=out, keepdims=keepdims)


def argmax_rows(a: Array, *, out: Array = None, keepdims: bool = False) -> Array:
    """`argmax(a, axis=-1)`."""
    return apply(_ARGMAX_ROWS, a, out=out, keepdims=keepdims)


def count_equal_rows(x1: Array, x2: Array, /, *, keepdims: bool = False) -> Array:
    """`count_equal(x1, x2, axis=-1)`."""
    return apply(_COUNT_EQUAL_ROWS, x1, x2, keepdims=keepdims)
