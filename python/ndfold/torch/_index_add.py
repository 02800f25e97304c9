"""`torch.index_add`, as groups."""

import operator
from functools import partial

import ndfold as nf
from ndfold._dialects.torch_function import numpy_keywords
from ndfold._interop.functions import call_on_arrays
from ndfold._ndfold_core import DType, Tensor
from ndfold._typing import Array

_NAME = "torch.index_add"


@numpy_keywords
def index_add(
    input: Array, dim: int, index: Array, source: Array, *, alpha: float = 1, out: Array = None
) -> Array:
    """`input`, with `alpha` times each slice of `source` added at its `index` along `dim`.

    An element and all that is added to it are summed exactly, and rounded once.
    """
    if out is not None:
        raise NotImplementedError(f"{_NAME}: out is not supported")
    compute = partial(_index_add, operator.index(dim), alpha)
    try:
        return call_on_arrays(_NAME, compute, [input, index, source])[0]
    except ValueError as error:
        if not str(error).startswith("grouped: "):
            raise
        raise IndexError(f"{_NAME}: an index is out of range") from None


def _index_add(dim: int, alpha: float, operands: list[Tensor]) -> list[Tensor]:
    target, index, source = operands
    shape, dtype = target.shape, target.dtype
    target, source, index = (x if x.ndim else x[None] for x in (target, source, index))
    if not -target.ndim <= dim < target.ndim:
        raise IndexError(f"{_NAME}: dim {dim} is out of range for {target.ndim} dimensions")
    dim %= target.ndim
    _check(target, dim, index, source)
    if dtype.kind == "c" and alpha != 1:
        raise NotImplementedError(f"{_NAME}: alpha is not supported for {dtype}")

    size = target.shape[dim]
    index = nf.astype(index, DType.int64, copy=False)
    # A negative label would be left out, but one that is too large is an error.
    labels = nf.concatenate([nf.arange(size), nf.where(index < 0, size, index)])
    if dtype.kind in "biu" and alpha != 1:  # Integers wrap, so nothing rounds.
        source, alpha = source * nf.astype(nf.asarray(alpha), dtype), 1
    reduce = partial(nf.grouped, nf.concatenate([target, source], dim), labels, axis=dim, size=size)
    if alpha == 1:
        total = reduce("any") if dtype is DType.bool else reduce("sum", dtype=dtype)
    else:
        factors = [nf.ones(size, dtype=dtype), nf.full(index.shape, alpha, dtype=dtype)]
        total = reduce("weighted_sum", weights=nf.concatenate(factors), round_to=dtype)
    return [nf.reshape(total, shape)]


def _check(target: Tensor, dim: int, index: Tensor, source: Tensor) -> None:
    if index.ndim != 1:
        raise IndexError(f"{_NAME}: index must be a vector, got the shape {index.shape}")
    if index.dtype not in (DType.int32, DType.int64):
        raise RuntimeError(f"{_NAME}: index must be int32 or int64, got {index.dtype}")
    if source.dtype is not target.dtype:
        raise RuntimeError(f"{_NAME}: input is {target.dtype}, but source is {source.dtype}")
    wanted = (*target.shape[:dim], index.shape[0], *target.shape[dim + 1 :])
    if source.shape != wanted:
        raise RuntimeError(f"{_NAME}: source must have the shape {wanted}, got {source.shape}")
