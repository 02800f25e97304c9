"""The reductions of `torch.linalg`."""

from typing import Any

from ndfold._dialects.torch_function import apply_like_torch, numpy_keywords
from ndfold._ndfold_core import find_op
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike

__all__ = ["matrix_norm", "norm", "vecdot", "vector_norm"]

_VECTOR_NORM = find_op("torch.linalg.vector_norm")
_MATRIX_NORM = find_op("torch.linalg.matrix_norm")
_NORM = find_op("torch.linalg.norm")
_VECDOT = find_op("torch.linalg.vecdot")


@numpy_keywords
def vector_norm(
    input: Array,
    ord: Any = 2,
    dim: Axes = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """The norm of the elements along `dim`. `dtype` may only widen."""
    if isinstance(ord, str):
        raise TypeError(f"{_VECTOR_NORM.name}: ord must be a number, got {ord!r}")
    return apply_like_torch(
        _VECTOR_NORM, input, ord=ord, axis=dim, keepdims=keepdim, dtype=dtype, out=out
    )


@numpy_keywords
def matrix_norm(
    input: Array,
    ord: float | str = "fro",
    dim: Axes = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """The norm of each matrix, whose rows and columns `dim` names. `dtype` may only widen."""
    if ord is None:
        raise TypeError(f"{_MATRIX_NORM.name}: ord must be a number, 'fro' or 'nuc', got None")
    return apply_like_torch(
        _MATRIX_NORM, input, ord=ord, axis=dim, keepdims=keepdim, dtype=dtype, out=out
    )


@numpy_keywords
def norm(
    input: Array,
    ord: float | str | None = None,
    dim: Axes = None,
    keepdim: bool = False,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """`vector_norm` over one axis, or `matrix_norm` over two."""
    order = "euclidean" if ord is None else ord
    return apply_like_torch(
        _NORM, input, ord=order, axis=dim, keepdims=keepdim, dtype=dtype, out=out
    )


def vecdot(x: Array, y: Array, *, dim: int = -1, out: Array = None) -> Array:
    """The exact sum of `conj(x) * y` along `dim`, rounded once."""
    return apply_like_torch(_VECDOT, x, y, axis=dim, out=out)
