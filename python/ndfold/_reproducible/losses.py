"""The losses that have kernels of their own. torch composes the others of covered ops."""

from typing import Any

import torch

from ndfold._reproducible.kernels import amends
from ndfold._reproducible.native import widened
from ndfold._reproducible.stock import ON_CPU, call_stock
from ndfold._typing import Array

aten = torch.ops.aten
_NONE, _MEAN, _SUM = range(3)


def _fill_reduced(result: Array, terms: Array, reduction: int) -> None:
    result.copy_(
        terms if reduction == _NONE else terms.mean() if reduction == _MEAN else terms.sum()
    )


@amends(aten.nll_loss_forward.default, aten.nll_loss2d_forward.default)
def _nll_loss(
    results: Any, x: Array, target: Array, weight: Array, reduction: int, ignore_index: int
) -> None:
    if reduction == _NONE or not x.numel():
        return
    classes = min(1, x.ndim - 1)
    target = target.long().reshape(*x.shape[:classes], 1, *x.shape[classes + 1 :])
    counts = target != ignore_index
    picked = x.gather(classes, target * counts)[counts].double()
    weights = torch.ones_like(picked) if weight is None else weight[target[counts]].double()
    loss, total = (-picked * weights).sum(), weights.sum()
    results[0].copy_(loss / total if reduction == _MEAN else loss)
    results[1].copy_(total)


@amends(aten.mse_loss.default)
def _mse_loss(result: Array, x: Array, target: Array, reduction: int = _MEAN) -> None:
    _fill_reduced(result, (widened(x) - widened(target)).square_(), reduction)


def _huber_terms(x: Array, target: Array, delta: float) -> Array:
    gap = (widened(x) - widened(target)).abs_()
    return torch.where(gap < delta, 0.5 * gap * gap, delta * (gap - 0.5 * delta))


@amends(aten.huber_loss.default)
def _huber_loss(
    result: Array, x: Array, target: Array, reduction: int = _MEAN, delta: float = 1.0
) -> None:
    _fill_reduced(result, _huber_terms(x, target, delta), reduction)


@amends(aten.smooth_l1_loss.default)
def _smooth_l1_loss(
    result: Array, x: Array, target: Array, reduction: int = _MEAN, beta: float = 1.0
) -> None:
    terms = _huber_terms(x, target, beta) / beta if beta else (widened(x) - widened(target)).abs_()
    _fill_reduced(result, terms, reduction)


@amends(aten.binary_cross_entropy.default)
def _binary_cross_entropy(
    result: Array, x: Array, target: Array, weight: Array = None, reduction: int = _MEAN
) -> None:
    operands = (widened(x), widened(target), None if weight is None else widened(weight))
    terms = call_stock(aten.binary_cross_entropy.default, ON_CPU, (*operands, _NONE), {})
    _fill_reduced(result, terms, reduction)
