"""Softmax and the normalisations.

A backward pass gets the rounded results of the forward one, and no `eps`, so ndfold's own
derivatives do not fit. These are torch's formulas, in ops that are themselves covered.
"""

from collections.abc import Sequence
from typing import Any

import torch

from ndfold._ndfold_core import DType, apply, find_op
from ndfold._reproducible.kernels import amends, replaces
from ndfold._reproducible.native import FLOATS, HALVES, fill, view, widened
from ndfold._typing import Array

aten = torch.ops.aten
_LAYER_NORM = find_op("layer_norm")
_GROUP_NORM = find_op("group_norm")
_DESCRIBE = find_op("describe")
_ADD, _SQRT, _RECIPROCAL, _COPY = map(find_op, ("add", "sqrt", "reciprocal", "copy"))


def _cover_softmax(name: str, aten_op: Any) -> None:
    op = find_op(name)

    @replaces(aten_op, unless=lambda x, *_: x.ndim == 0)
    def softmax(x: Array, dim: int, half_to_float: bool) -> Any:
        if half_to_float or x.dtype not in FLOATS:
            return NotImplemented
        return fill(x.new_empty(x.shape), op, x, axis=dim)


_cover_softmax("softmax", aten._softmax.default)
_cover_softmax("log_softmax", aten._log_softmax.default)


@amends(aten._softmax_backward_data.default)
def _softmax_backward(result: Array, gradient: Array, output: Array, dim: int, _: Any) -> None:
    gradient, output = widened(gradient), widened(output)
    result.copy_(output * (gradient - (gradient * output).sum(dim, keepdim=True)))


@amends(aten._log_softmax_backward_data.default)
def _log_softmax_backward(result: Array, gradient: Array, output: Array, dim: int, _: Any) -> None:
    gradient = widened(gradient)
    result.copy_(gradient - widened(output).exp().mul_(gradient.sum(dim, keepdim=True)))


def _fill_moments(mean: Array, rstd: Array, x: Array, axes: tuple[int, ...], eps: float) -> None:
    """What a backward pass is given: the mean, and the reciprocal of sqrt(var + eps)."""
    centre, variance = apply(
        _DESCRIBE,
        view(x),
        statistics=("mean", "var"),
        axis=axes,
        keepdims=True,
        round_to=DType.float64 if x.dtype is torch.float64 else DType.float32,
    )
    apply(_COPY, centre, out=view(mean))
    apply(_RECIPROCAL, apply(_SQRT, apply(_ADD, variance, eps)), out=view(rstd))


@replaces(aten.native_layer_norm.default, unless=lambda x, *_: not x.numel())
def _layer_norm(x: Array, shape: Sequence[int], weight: Array, bias: Array, eps: float) -> Any:
    shape, count = tuple(shape), len(shape)
    parameters = [given for given in (weight, bias) if given is not None]
    dtype = parameters[0].dtype if parameters else x.dtype
    if not (
        x.dtype in FLOATS
        and (dtype is x.dtype or (x.dtype in HALVES and dtype is torch.float32))
        and count
        and x.shape[-count:] == shape
        and all(given.shape == shape and given.dtype is dtype for given in parameters)
    ):
        return NotImplemented
    axes = tuple(range(-count, 0))
    output = x.new_empty(x.shape)
    fill(output, _LAYER_NORM, x, *parameters, bias_only=weight is None, axis=axes, eps=eps)
    kept = (*x.shape[:-count], *(1,) * count)
    mean, rstd = x.new_empty(kept, dtype=dtype), x.new_empty(kept, dtype=dtype)
    _fill_moments(mean, rstd, x, axes, eps)
    return output, mean, rstd


@amends(aten.native_group_norm.default)
def _group_norm(results: Any, x: Array, weight: Array, bias: Array, *options: Any) -> None:
    batch, _, _, groups, eps = options
    output, mean, rstd = results
    parameters = [given for given in (weight, bias) if given is not None]
    fill(output, _GROUP_NORM, x, *parameters, bias_only=weight is None, groups=groups, eps=eps)
    _fill_moments(mean[..., None], rstd[..., None], x.reshape(batch, groups, -1), (2,), eps)


def _fill_gradients(
    results: Sequence[Array], gradient: Array, x: Array, mean: Array, rstd: Array, weight: Array
) -> None:
    """For slices along the last two of four axes, and parameters along the middle two."""
    gradient = widened(gradient)
    z = (widened(x) - mean) * rstd
    by_x, by_weight, by_bias = results
    if by_x is not None:
        h = gradient if weight is None else gradient * weight
        across = h - h.mean((2, 3), keepdim=True) - z * (h * z).mean((2, 3), keepdim=True)
        by_x.copy_(across.mul_(rstd).reshape(by_x.shape))
    if by_weight is not None:
        by_weight.copy_((gradient * z).sum((0, 3)).view(by_weight.shape))
    if by_bias is not None:
        by_bias.copy_(gradient.sum((0, 3)).view(by_bias.shape))


@amends(aten.native_layer_norm_backward.default, unless=lambda _, x, *__: not x.numel())
def _layer_norm_backward(
    results: Any, gradient: Array, x: Array, _shape: Any, mean: Array, rstd: Array, *rest: Any
) -> None:
    rows, weight = mean.numel(), rest[0]
    gradient, x, mean, rstd = (given.reshape(rows, 1, -1, 1) for given in (gradient, x, mean, rstd))
    weight = None if weight is None else weight.reshape(-1, 1)
    _fill_gradients(results, gradient, x, mean, rstd, weight)


@amends(aten.native_group_norm_backward.default, unless=lambda _, x, *__: not x.numel())
def _group_norm_backward(
    results: Any, gradient: Array, x: Array, mean: Array, rstd: Array, weight: Array, *options: Any
) -> None:
    batch, _, size, groups, _ = options
    gradient, x = (given.reshape(batch, groups, -1, size) for given in (gradient, x))
    mean, rstd = (given.reshape(batch, groups, 1, 1) for given in (mean, rstd))
    weight = None if weight is None else weight.reshape(groups, -1, 1)
    _fill_gradients(results, gradient, x, mean, rstd, weight)
