"""The reductions of `paddle.linalg`."""

from ndfold._dialects import paddle_signatures as _like
from ndfold._dialects.paddle_function import apply_like_paddle, torch_keywords
from ndfold._ndfold_core import find_op
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike

__all__ = ["matrix_norm", "norm", "vecdot", "vector_norm"]

_VECTOR_NORM = find_op("paddle.linalg.vector_norm")
_MATRIX_NORM = find_op("paddle.linalg.matrix_norm")

vecdot = _like.VectorDot("paddle.vecdot")


@torch_keywords
def vector_norm(
    x: Array,
    p: float = 2.0,
    axis: Axes = None,
    keepdim: bool = False,
    name: object = None,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """The norm of the elements along `axis`."""
    if p is None or isinstance(p, str):
        raise ValueError(f"{_VECTOR_NORM.name}: p must be a number, got {p!r}")
    return apply_like_paddle(
        _VECTOR_NORM, x, ord=p, axis=axis, keepdims=keepdim, dtype=dtype, out=out
    )


def matrix_norm(
    x: Array,
    p: float | str = "fro",
    axis: Axes = (-2, -1),
    keepdim: bool = False,
    name: object = None,
) -> Array:
    """The norm of each matrix, whose rows and columns `axis` names."""
    return _matrix_norm(x, p, axis=axis, keepdims=keepdim)


@torch_keywords
def norm(
    x: Array,
    p: float | str | None = None,
    axis: Axes = None,
    keepdim: bool = False,
    out: Array = None,
    dtype: DTypeLike = None,
    name: object = None,
) -> Array:
    """`matrix_norm` over two axes, and otherwise `vector_norm`. By default `p` is 2 for both."""
    p = 2.0 if p is None else p
    axes = list(axis) if isinstance(axis, list | tuple) else [axis]
    if p == "fro" and len(axes) == 1:
        p = 2.0
    if isinstance(p, str) or len(axes) == 2:
        axis = tuple(range(x.ndim)) if axis is None else axis
        return _matrix_norm(x, p, axis=axis, keepdims=keepdim, dtype=dtype, out=out)
    return vector_norm(x, p, axis, keepdim, dtype=dtype, out=out)


def _matrix_norm(x: Array, p: float | str | None, **attributes: object) -> Array:
    if p in (None, "euclidean"):
        raise ValueError(f"{_MATRIX_NORM.name}: p must be a number, 'fro' or 'nuc', got {p!r}")
    return apply_like_paddle(_MATRIX_NORM, x, ord=p, **attributes)
