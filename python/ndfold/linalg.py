"""Norms, and dot products."""

from ndfold._matmul import matmul, tensordot
from ndfold._ndfold_core import apply, find_op
from ndfold._paired import vecdot
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["matmul", "matrix_norm", "norm", "tensordot", "vecdot", "vector_norm"]

_VECTOR_NORM = find_op("vector_norm")
_MATRIX_NORM = find_op("matrix_norm")
_NORM = find_op("norm")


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
    """The norm of the elements along `axis`: the sum of `abs(x) ** ord`, to the power `1 / ord`.

    Order 0 counts the elements that are not zero, `inf` gives the largest magnitude and `-inf` the
    smallest. Those and the orders 1 and 2 are exact, rounded once; of complex input, only 0 and 2.
    Nothing overflows on the way. Integers give float64. `help(ndfold)` describes the other
    parameters.
    """
    return apply(_VECTOR_NORM, x, axis=axis, keepdims=keepdims, ord=ord, dtype=dtype, out=out)


def matrix_norm(
    x: Array,
    /,
    *,
    ord: float | str | None = "fro",
    axis: Axes = (-2, -1),
    keepdims: bool = False,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """The norm of each matrix, whose rows and columns `axis` names.

    `ord` is "fro"; 1 or -1, for the largest or least column sum of magnitudes; `inf` or `-inf`, for
    the same of rows; 2 or -2, for the largest or least singular value; or "nuc", for their sum. A
    NaN or an infinity spoils only its own matrix. `help(ndfold)` describes the other parameters.
    """
    order = "fro" if ord is None else ord
    return apply(_MATRIX_NORM, x, axis=axis, keepdims=keepdims, ord=order, dtype=dtype, out=out)


def norm(
    x: Array,
    ord: float | str | None = None,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """`vector_norm` over one axis, or `matrix_norm` over two.

    With no `ord`, it is the root of the sum of squares, and then by default of all the elements.
    """
    order = "euclidean" if ord is None else ord
    return apply(_NORM, x, axis=axis, keepdims=keepdims, ord=order, dtype=dtype, out=out)
