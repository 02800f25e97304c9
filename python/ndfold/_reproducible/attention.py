"""Fused attention.

torch takes its unfused path for some masks and layouts, which may depend on the batch. So the steps
here are that path's, with its roundings, and both give the same bits.
"""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import torch

from ndfold._ndfold_core import find_op
from ndfold._reproducible.kernels import replaces
from ndfold._reproducible.native import FLOATS, fill, widened
from ndfold._reproducible.products import matmul
from ndfold._typing import Array

aten = torch.ops.aten
_SOFTMAX = find_op("softmax")
_LOGSUMEXP = find_op("logsumexp")
# A tile has this many queries, of as many samples as keep its scores in cache.
_QUERIES = 128
_SCORES = 1 << 19

_Index: TypeAlias = tuple[slice, slice, slice]


class _Attention:
    """One call, whose operands are (batch, heads, positions, width)."""

    def __init__(
        self, query: Array, key: Array, mask: Array, scale: float | None, is_causal: bool
    ) -> None:
        scale = 1 / math.sqrt(query.shape[3]) if scale is None else scale
        self.key_factor = math.sqrt(abs(scale))
        self.query_factor = math.copysign(self.key_factor, scale)
        self.query = widened(query) * self.query_factor
        self.key = widened(key) * self.key_factor
        self.mask = None if mask is None else mask.expand(*query.shape[:3], key.shape[2])
        self.is_causal = is_causal

    def tiles(self) -> Iterator[tuple[_Index, _Index]]:
        """The index of some queries, and that of the keys which they may see."""
        batch, heads, length, _ = self.query.shape
        step = max(1, _SCORES // (heads * min(length, _QUERIES) * self.key.shape[2]))
        for first in range(0, batch, step):
            samples = slice(first, first + step), slice(None)
            for start in range(0, length, _QUERIES):
                stop = min(start + _QUERIES, length)
                seen = slice(stop if self.is_causal else None)
                yield (*samples, slice(start, stop)), (*samples, seen)

    def by_key_head(self, x: Array) -> Array:
        """The rows of all the heads that share a head of keys, as one matrix."""
        return x.reshape(x.shape[0], self.key.shape[1], -1, x.shape[3])

    def product(self, rows: Array, of_keys: Array) -> Array:
        """Each head's rows, times the matrix of its head of keys."""
        return matmul(self.by_key_head(rows), of_keys).view(*rows.shape[:3], -1)

    def weights(self, queries: _Index, keys: _Index) -> tuple[Array, Array]:
        """A tile's softmax, and each row's log-sum. Both are zero for a row that sees no key."""
        scores = self.product(self.query[queries], self.key[keys].mT)
        if self.mask is not None:
            scores += self.mask[(*queries, keys[2])]
        if self.is_causal:
            later = scores.new_ones(scores.shape[2:], dtype=torch.bool).triu_(queries[2].start + 1)
            scores.masked_fill_(later, -math.inf)
        log_sums = fill(scores.new_empty(scores.shape[:3]), _LOGSUMEXP, scores, axis=3)
        weights = fill(torch.empty_like(scores), _SOFTMAX, scores, axis=3)
        if (is_blind := log_sums.isneginf()).any():
            weights.masked_fill_(is_blind[..., None], 0)
            log_sums.masked_fill_(is_blind, 0)
        return weights, log_sums


def _fit(query: Array, key: Array, value: Array, mask: Array, dropout: float) -> bool:
    return bool(
        query.ndim == key.ndim == 4
        and key.shape == value.shape
        and query.dtype in FLOATS
        and query.dtype is key.dtype is value.dtype
        and query.numel()
        and key.numel()
        and (query.shape[0], query.shape[3]) == (key.shape[0], key.shape[3])
        and query.shape[1] % key.shape[1] == 0
        and (mask is None or (mask.ndim in (2, 4) and mask.dtype in (query.dtype, torch.float32)))
        and not dropout
    )


def _zeros_by_position(like: Array, shape: tuple[int, ...]) -> Array:
    """In torch's layout, where the heads of a position lie together."""
    return like.new_zeros((shape[0], shape[2], shape[1], *shape[3:])).transpose(1, 2)


@replaces(aten._scaled_dot_product_flash_attention_for_cpu.default)
def _forward(
    query: Array,
    key: Array,
    value: Array,
    dropout: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Array = None,
    scale: float | None = None,
) -> Any:
    if not _fit(query, key, value, attn_mask, dropout):
        return NotImplemented
    call, value = _Attention(query, key, attn_mask, scale, is_causal), widened(value)
    output, log_sums = torch.empty_like(query), _zeros_by_position(value, query.shape[:3])
    for queries, keys in call.tiles():
        # Only a backward pass outside the block reads the log-sums.
        weights, log_sums[queries] = call.weights(queries, keys)
        output[queries] = call.product(weights, value[keys])
    return output, log_sums


@replaces(aten._scaled_dot_product_flash_attention_for_cpu_backward.default)
def _backward(
    gradient: Array,
    query: Array,
    key: Array,
    value: Array,
    _output: Array,
    _log_sums: Array,
    dropout: float,
    is_causal: bool,
    *,
    attn_mask: Array = None,
    scale: float | None = None,
) -> Any:
    if not _fit(query, key, value, attn_mask, dropout) or gradient.shape != query.shape:
        return NotImplemented
    call = _Attention(query, key, attn_mask, scale, is_causal)
    gradient, value = widened(gradient), widened(value)
    by_query, by_key, by_value = (_zeros_by_position(value, x.shape) for x in (query, key, value))
    rows = call.by_key_head
    for queries, keys in call.tiles():
        weights, _ = call.weights(queries, keys)
        by_weights = call.product(gradient[queries], value[keys].mT)
        by_scores = weights * (by_weights - (by_weights * weights).sum(3, keepdim=True))
        by_query[queries] = call.product(by_scores, call.key[keys])
        by_key[keys].add_(matmul(rows(by_scores).mT, rows(call.query[queries])))
        by_value[keys].add_(matmul(rows(weights).mT, rows(gradient[queries])))
    gradients = by_query.mul_(call.query_factor), by_key.mul_(call.key_factor), by_value
    return tuple(x.to(query.dtype) for x in gradients)
