"""Derivatives and optimisers' steps, spelled out in ops that round once each.

torch's kernels fuse a product with a sum on some paths, and round halves more often on others.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch.nn.functional import softplus

from ndfold._reproducible.kernels import replaces
from ndfold._reproducible.native import FLOATS, HALVES
from ndfold._reproducible.stock import ON_CPU, call_stock
from ndfold._typing import Array

aten = torch.ops.aten
_GELU_SLOPE, _GELU_CUBE = math.sqrt(2 / math.pi), 0.044715

_Formula: TypeAlias = Callable[..., Array]


def _formula(
    *ops: Any, unless: Callable[..., bool] | None = None
) -> Callable[[_Formula], _Formula]:
    """The function gets tensors of the result's shape, with halves widened, and makes a new one."""

    def cover(formula: _Formula) -> _Formula:
        for op in ops:
            replaces(op, unless=unless, sums=False)(_kernel(op, formula))
        return formula

    return cover


def _kernel(op: Any, formula: _Formula) -> Callable[..., Any]:
    def evaluate(like: Array, args: tuple[Any, ...], options: dict[str, Any]) -> Array:
        dtype = torch.float32 if like.dtype in HALVES else like.dtype
        operands = [x.to(dtype).expand_as(like) if torch.is_tensor(x) else x for x in args]
        return formula(*operands, **options)

    def compute(*args: Any, **options: Any) -> Any:
        if _are_alike(*args, *options.values()):
            return evaluate(args[0], args, options).to(args[0].dtype)
        # torch's own kernel decides the dtype and the layout, or refuses.
        result = call_stock(op, ON_CPU, args, options)
        if result.dtype in FLOATS:
            return result.copy_(evaluate(result, args, options))
        return NotImplemented if result.is_complex() else result

    return compute


def _are_alike(first: Any, *others: Any) -> bool:
    """Whether the result is simply like the first operand."""
    if not (torch.is_tensor(first) and first.dtype in FLOATS and first.is_contiguous()):
        return False
    return all(
        x.dtype is first.dtype and x.shape == first.shape and x.is_contiguous()
        if torch.is_tensor(x)
        else type(x) in (int, float) or x in ("none", "tanh")
        for x in others
    )


def _is_unscaled(_x: Any, _y: Any, *, alpha: Any = 1) -> bool:
    return alpha in (1, -1)


@_formula(aten.add.Tensor, unless=_is_unscaled)
def _add(x: Any, y: Any, *, alpha: Any) -> Array:
    return torch.add(x, y * alpha)


@_formula(aten.sub.Tensor, unless=_is_unscaled)
def _subtract(x: Any, y: Any, *, alpha: Any) -> Array:
    return torch.sub(x, y * alpha)


@_formula(aten.addcmul.default)
def _addcmul(x: Array, a: Array, b: Array, *, value: Any = 1) -> Array:
    return (a * value).mul_(b).add_(x)


@_formula(aten.addcdiv.default)
def _addcdiv(x: Array, a: Array, b: Array, *, value: Any = 1) -> Array:
    return (a * value).div_(b).add_(x)


@_formula(aten.lerp.Scalar, aten.lerp.Tensor)
def _lerp(start: Array, end: Array, weight: Any) -> Array:
    """Going from the nearer end makes both ends exact."""
    is_near = abs(weight) < 0.5
    if torch.is_tensor(weight):
        factor, origin = weight.where(is_near, weight - 1), start.where(is_near, end)
    else:
        factor, origin = (weight, start) if is_near else (weight - 1, end)
    return (end - start).mul_(factor).add_(origin)


@_formula(aten.tanh_backward.default)
def _tanh_backward(gradient: Array, y: Array) -> Array:
    return (1 - y * y).mul_(gradient)


@_formula(aten.sigmoid_backward.default)
def _sigmoid_backward(gradient: Array, y: Array) -> Array:
    return (1 - y).mul_(y).mul_(gradient)


@_formula(aten.silu_backward.default)
def _silu_backward(gradient: Array, x: Array) -> Array:
    share = x.sigmoid()
    return (1 - share).mul_(x).add_(1).mul_(share).mul_(gradient)


@_formula(aten.softplus_backward.default)
def _softplus_backward(gradient: Array, x: Array, beta: Any, threshold: Any) -> Array:
    scaled = x * beta
    return scaled.sigmoid().masked_fill_(scaled > threshold, 1).mul_(gradient)


@_formula(aten.mish_backward.default)
def _mish_backward(gradient: Array, x: Array) -> Array:
    gate = softplus(x, threshold=math.inf).tanh_()
    return (gate + x * x.sigmoid() * (1 - gate * gate)).mul_(gradient)


@_formula(aten.gelu_backward.default)
def _gelu_backward(gradient: Array, x: Array, *, approximate: str = "none") -> Array:
    square = x * x
    if approximate == "none":
        density = square.mul_(-0.5).exp_().mul_(1 / math.sqrt(2 * math.pi))
        return (x * -math.sqrt(0.5)).erfc_().mul_(0.5).add_(density.mul_(x)).mul_(gradient)
    gate = (_GELU_SLOPE * x * (1 + _GELU_CUBE * square)).tanh_()
    inner_slope = _GELU_SLOPE * (1 + 3 * _GELU_CUBE * square)
    return (1 + gate + x * (1 - gate * gate) * inner_slope).mul_(0.5).mul_(gradient)
