"""Ivy's signatures."""

from typing import Any

import numpy as np

import ndfold as nf
from ndfold._interop.kinds import is_traced
from ndfold._interop.torch import TorchKind
from ndfold._ndfold_core import apply, find_op
from ndfold._typing import DialectAxes as Axes, DTypeLike, Initial
from ndfold.ivy._array import Array, to_native, with_default_dtype
from ndfold.ivy._backend import on_backend
from ndfold.ivy._container import nestable

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "log_softmax",
    "matrix_norm",
    "max",
    "mean",
    "median",
    "min",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanprod",
    "nansum",
    "prod",
    "quantile",
    "softmax",
    "std",
    "sum",
    "trace",
    "var",
    "vecdot",
    "vector_norm",
]


def _run(name: str, x: Any, *others: Any, out: Any, **attributes: Any) -> Any:
    """The result is wrapped if `x` is."""
    op, inputs = find_op(f"ivy.{name}"), [with_default_dtype(x), *map(to_native, others)]
    attributes = {key: to_native(value) for key, value in attributes.items()}
    if out is None:
        result = on_backend(apply(op, *inputs, **attributes))
        return Array(result) if isinstance(x, Array) else result
    if not isinstance(out, Array) or _can_write(out.data, inputs):
        apply(op, *inputs, out=to_native(out), **attributes)
        return out

    if attributes.get("dtype") is None and nf.isdtype(nf.DType[out.dtype], "real floating"):
        attributes["round_to"] = out.dtype
    result = apply(op, *inputs, **attributes)
    if tuple(result.shape) != out.shape:
        raise ValueError(f"{op.name}: out has shape {out.shape}, not {tuple(result.shape)}")
    out.data = on_backend(nf.astype(result, out.dtype))
    return out


def _can_write(out: Any, inputs: list[Any]) -> bool:
    is_mutable = isinstance(out, np.ndarray | nf.Tensor) or TorchKind().matches(out)
    return is_mutable and not [x for x in (out, *inputs) if is_traced(x)]


@nestable
def sum(
    x: Any,
    /,
    *,
    axis: Axes = None,
    dtype: DTypeLike = None,
    keepdims: bool = False,
    out: Any = None,
) -> Any:
    """The exact sum, rounded once."""
    return _run("sum", x, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


@nestable
def nansum(
    x: Any,
    /,
    *,
    axis: Axes = None,
    dtype: DTypeLike = None,
    keepdims: bool = False,
    out: Any = None,
) -> Any:
    """As `sum`, leaving out NaN."""
    return _run("nansum", x, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


@nestable
def prod(
    x: Any,
    /,
    *,
    axis: Axes = None,
    dtype: DTypeLike = None,
    keepdims: bool = False,
    out: Any = None,
) -> Any:
    """The product."""
    return _run("prod", x, axis=axis, dtype=dtype, keepdims=keepdims, out=out)


@nestable
def nanprod(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    dtype: DTypeLike = None,
    out: Any = None,
    initial: Initial = None,
    where: Any = None,
) -> Any:
    """As `prod`, leaving out NaN."""
    return _run(
        "nanprod",
        x,
        axis=axis,
        keepdims=keepdims,
        dtype=dtype,
        out=out,
        initial=initial,
        where=where,
    )


@nestable
def mean(
    x: Any,
    /,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The exact mean, rounded once. `dtype` casts the input first."""
    return _run("mean", x, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


@nestable
def nanmean(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """As `mean`, leaving out NaN."""
    return _run("nanmean", x, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


@nestable
def var(
    x: Any,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Any = None,
) -> Any:
    """The exact variance, rounded once."""
    return _run("var", x, axis=axis, correction=correction, keepdims=keepdims, out=out)


@nestable
def std(
    x: Any,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    out: Any = None,
) -> Any:
    """The square root of the exact variance, rounded once."""
    return _run("std", x, axis=axis, correction=correction, keepdims=keepdims, out=out)


@nestable
def min(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Any = None,
    out: Any = None,
) -> Any:
    """The smallest element."""
    return _run("min", x, axis=axis, keepdims=keepdims, initial=initial, where=where, out=out)


@nestable
def nanmin(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Any = None,
    out: Any = None,
) -> Any:
    """As `min`, leaving out NaN."""
    return _run("nanmin", x, axis=axis, keepdims=keepdims, initial=initial, where=where, out=out)


@nestable
def max(x: Any, /, *, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Any:
    """The largest element."""
    return _run("max", x, axis=axis, keepdims=keepdims, out=out)


@nestable
def argmin(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    dtype: DTypeLike = None,
    select_last_index: bool = False,
    out: Any = None,
) -> Any:
    """The position of the smallest element."""
    return _run(
        "argmin", x, axis=axis, keepdims=keepdims, dtype=dtype, reverse=select_last_index, out=out
    )


@nestable
def argmax(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    dtype: DTypeLike = None,
    select_last_index: bool = False,
    out: Any = None,
) -> Any:
    """The position of the largest element."""
    return _run(
        "argmax", x, axis=axis, keepdims=keepdims, dtype=dtype, reverse=select_last_index, out=out
    )


@nestable
def any(x: Any, /, *, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Any:
    """Whether some element is not zero."""
    return _run("any", x, axis=axis, keepdims=keepdims, out=out)


@nestable
def all(x: Any, /, *, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Any:
    """Whether no element is zero."""
    return _run("all", x, axis=axis, keepdims=keepdims, out=out)


@nestable
def count_nonzero(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The number of elements that are not zero."""
    return _run("count_nonzero", x, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


@nestable
def cumsum(
    x: Any,
    /,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The running sums."""
    return _run("cumsum", x, axis=axis, exclusive=exclusive, reverse=reverse, dtype=dtype, out=out)


@nestable
def cumprod(
    x: Any,
    /,
    *,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The running products."""
    return _run("cumprod", x, axis=axis, exclusive=exclusive, reverse=reverse, dtype=dtype, out=out)


@nestable
def median(x: Any, /, *, axis: Axes = None, keepdims: bool = False, out: Any = None) -> Any:
    """The middle value, or the mean of the two middle ones."""
    return _run("median", x, axis=axis, keepdims=keepdims, out=out)


@nestable
def nanmedian(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    overwrite_input: bool = False,  # noqa: ARG001
    out: Any = None,
) -> Any:
    """As `median`, leaving out NaN."""
    return _run("nanmedian", x, axis=axis, keepdims=keepdims, out=out)


@nestable
def quantile(
    x: Any,
    q: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    interpolation: str = "linear",
    out: Any = None,
) -> Any:
    """The value a fraction `q` of the way through each sorted slice."""
    return _run("quantile", x, q, axis=axis, keepdims=keepdims, method=interpolation, out=out)


@nestable
def vecdot(x: Any, y: Any, /, *, axis: int = -1, out: Any = None) -> Any:
    """The exact sum of `conj(x) * y`, rounded once."""
    return _run("vecdot", x, y, axis=axis, out=out)


@nestable
def vector_norm(
    x: Any,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    ord: float = 2,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The norm of the elements along `axis`."""
    return _run("vector_norm", x, axis=axis, keepdims=keepdims, ord=ord, dtype=dtype, out=out)


@nestable
def matrix_norm(
    x: Any,
    /,
    *,
    ord: float | str = "fro",
    axis: Axes = (-2, -1),
    keepdims: bool = False,
    dtype: DTypeLike = None,
    out: Any = None,
) -> Any:
    """The norm of each matrix. `dtype` casts the input first."""
    return _run("matrix_norm", x, ord=ord, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


@nestable
def softmax(x: Any, /, *, axis: Axes = None, out: Any = None) -> Any:
    """exp(x) / sum(exp(x)), by default along the last axis."""
    return _run("softmax", x, axis=axis, out=out)


@nestable
def log_softmax(x: Any, /, *, axis: Axes = None, out: Any = None) -> Any:
    """The log of `softmax`."""
    return _run("log_softmax", x, axis=axis, out=out)


@nestable
def trace(x: Any, /, *, offset: int = 0, axis1: int = 0, axis2: int = 1, out: Any = None) -> Any:
    """The exact sum of a diagonal, rounded once."""
    return _run("trace", x, offset=offset, axes=(axis1, axis2), out=out)
