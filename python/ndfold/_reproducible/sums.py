"""Sums, means, products, variances and norms."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from ndfold._ndfold_core import apply, find_op
from ndfold._reproducible.kernels import amends, replaces
from ndfold._reproducible.native import FLOATS, to_torch, view
from ndfold._typing import Array

aten = torch.ops.aten

_Dims: TypeAlias = Sequence[int] | int | None


def _axes(x: Array, dims: _Dims) -> tuple[int, ...] | None:
    """For torch, no dimensions mean all of them, and a scalar has a dimension 0."""
    axes = (dims,) if isinstance(dims, int) else tuple(dims or ())
    return None if not axes or (x.ndim == 0 and axes in ((0,), (-1,))) else axes


def _reduced(name: str, x: Array, dims: _Dims, keepdim: bool, **attributes: Any) -> Any:
    if x.dtype not in FLOATS:
        return NotImplemented
    axes = _axes(x, dims)
    return to_torch(apply(find_op(name), view(x), axis=axes, keepdims=keepdim, **attributes))


def _cover_total(name: str, *ops: Any) -> None:
    @replaces(*ops)
    def total(x: Array, dims: _Dims = None, keepdim: bool = False, *, dtype: Any = None) -> Any:
        if dtype is not None and dtype not in FLOATS:
            return NotImplemented
        return _reduced(name, x if dtype is None else x.to(dtype), dims, keepdim)


_cover_total("sum", aten.sum.dim_IntList)
_cover_total("nansum", aten.nansum.default)
_cover_total("mean", aten.mean.dim)
_cover_total("prod", aten.prod.default, aten.prod.dim_int)


def _has_no_freedom(x: Array, dims: _Dims = None, *, correction: Any = None, **_: Any) -> bool:
    """There is then nothing to round, and torch has a warning of its own."""
    axes = _axes(x, dims)
    count = x.numel() if axes is None else math.prod(map(x.size, axes))
    return bool(count <= (1 if correction is None else correction))


def _cover_spread(name: str, alone: Any, with_mean: Any) -> None:
    @replaces(alone, unless=_has_no_freedom)
    def spread(
        x: Array, dims: _Dims = None, *, correction: Any = None, keepdim: bool = False
    ) -> Any:
        return _reduced(name, x, dims, keepdim, ddof=1 if correction is None else correction)

    @replaces(with_mean, unless=_has_no_freedom)
    def both(x: Array, dims: _Dims = None, *, correction: Any = None, keepdim: bool = False) -> Any:
        first = spread(x, dims, correction=correction, keepdim=keepdim)
        return first if first is NotImplemented else (first, _reduced("mean", x, dims, keepdim))


_cover_spread("var", aten.var.correction, aten.var_mean.correction)
_cover_spread("std", aten.std.correction, aten.std_mean.correction)


def _is_empty(x: Array, *_: Any, **__: Any) -> bool:
    return not x.numel()


@replaces(
    aten.linalg_vector_norm.default,
    aten.norm.ScalarOpt_dim,
    aten.norm.ScalarOpt_dim_dtype,
    unless=_is_empty,
)
def _norm(
    x: Array, order: Any = 2, dims: _Dims = None, keepdim: bool = False, *, dtype: Any = None
) -> Any:
    if dtype is not None:
        if x.dtype not in FLOATS or torch.promote_types(x.dtype, dtype) is not dtype:
            return NotImplemented
        x = x.to(dtype)
    return _reduced("vector_norm", x, dims, keepdim, ord=2 if order is None else order)


@amends(aten.trace.default)
def _trace(result: Array, x: Array) -> None:
    result.copy_(x.diagonal().sum())
