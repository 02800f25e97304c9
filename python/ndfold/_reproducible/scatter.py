"""Ops that add values at indices. All that meets at one place is summed exactly."""

from typing import Any

import torch

from ndfold._groups import grouped
from ndfold._joining import concatenate
from ndfold._reproducible.kernels import amends, replaces
from ndfold._reproducible.native import to_torch, view, widened
from ndfold._typing import Array

aten = torch.ops.aten


def _fill_sums(result: Array, start: Array, dim: int, index: Array, values: Array) -> None:
    """At each index along `dim`, the sum of `start` and of the values there."""
    if not values.numel():
        return
    places, labels = index.long().unique(return_inverse=True)
    count = len(places)
    terms = concatenate([view(start.index_select(dim, places)), view(values)], dim)
    labels = torch.cat([torch.arange(count, device="cpu"), labels])
    sums = grouped(terms, view(labels), "sum", dim, size=count)
    result.index_copy_(dim, places, to_torch(sums).to(result.dtype))


def _positions(x: Array) -> Array:
    return torch.arange(x.numel(), device="cpu").view(x.shape)


def _fill_flat_sums(result: Array, start: Array, positions: Array, values: Array) -> None:
    flat = start.flatten().clone()
    _fill_sums(flat, flat, 0, positions.flatten(), values.flatten())
    result.copy_(flat.view(result.shape))


@amends(aten.embedding_dense_backward.default)
def _embedding_backward(
    result: Array, gradient: Array, index: Array, count: int, padding: int, by_frequency: bool
) -> None:
    index, rows = index.flatten(), gradient.reshape(-1, result.shape[1])
    if by_frequency:
        rows = widened(rows) / index.bincount(minlength=count)[index, None]
    counts = index != padding
    _fill_sums(result, result.new_zeros(()).expand_as(result), 0, index[counts], rows[counts])


@amends(aten.index_add.default)
def _index_add(
    result: Array, x: Array, dim: int, index: Array, source: Array, *, alpha: Any = 1
) -> None:
    result, x, index, source = torch.atleast_1d(result, x, index, source)
    _fill_sums(result, x, dim, index, source if alpha == 1 else widened(source) * alpha)


@amends(aten.scatter_add.default)
def _scatter_add(result: Array, x: Array, dim: int, index: Array, source: Array) -> None:
    if index.numel():
        index, source = torch.atleast_1d(index, source)
        values = source[tuple(map(slice, index.shape))]
        _fill_flat_sums(result, x, _positions(x).gather(dim, index), values)


def _only_stores(
    _x: Array, _indices: Any, _values: Array, accumulate: bool = False, *_: Any
) -> bool:
    return not accumulate


@amends(aten._index_put_impl.default, unless=_only_stores)
def _index_put(result: Array, x: Array, indices: Any, values: Array, *_: Any) -> None:
    positions = aten.index.Tensor(_positions(x), indices)
    _fill_flat_sums(result, x, positions, values.expand(positions.shape))


def _only_compares(*args: Any, **_: Any) -> bool:
    return args[4] in ("amin", "amax")


@replaces(aten.scatter_reduce.two, aten.index_reduce.default, unless=_only_compares)
@replaces(aten.scatter.reduce, aten.scatter.value_reduce)
def _not_covered(*_: Any, **__: Any) -> Any:
    """These share their names with calls that are steady."""
    return NotImplemented
