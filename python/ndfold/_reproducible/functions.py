"""Functions whose bits differ between the body of a vector and its tail, or by processor."""

import functools
from typing import Any

import torch

from ndfold._ndfold_core import find_op
from ndfold._reproducible import kernels
from ndfold._reproducible.native import FLOATS, HALVES, fill, widened
from ndfold._reproducible.stock import ON_CPU, call_stock
from ndfold._typing import Array

aten = torch.ops.aten
amends = functools.partial(kernels.amends, sums=False)
replaces = functools.partial(kernels.replaces, sums=False)

_GELUS = {"none": find_op("gelu"), "tanh": find_op("gelu_tanh")}
_SOFTPLUS = find_op("softplus")


def _mapped(op: Any, x: Array) -> Any:
    return fill(torch.empty_like(x), op, x) if x.dtype in FLOATS else NotImplemented


def _cover_function(name: str) -> None:
    op = find_op(name)

    @replaces(getattr(aten, name).default)
    def function(x: Array) -> Any:
        takes_as_float = name != "silu" and not (x.is_floating_point() or x.is_complex())
        return _mapped(op, x.to(torch.get_default_dtype()) if takes_as_float else x)


for _name in ("exp", "expm1", "log", "log1p", "sqrt", "tanh", "erf", "erfc", "sigmoid", "silu"):
    _cover_function(_name)


@replaces(aten.gelu.default)
def _gelu(x: Array, *, approximate: str = "none") -> Any:
    return _mapped(_GELUS[approximate], x) if approximate in _GELUS else NotImplemented


@replaces(aten.rsqrt.default, unless=lambda x: x.dtype not in HALVES)
def _rsqrt(x: Array) -> Array:
    return x.float().rsqrt_().to(x.dtype)


@amends(aten.softplus.default)
def _softplus(result: Array, x: Array, beta: Any = 1, threshold: Any = 20) -> None:
    scaled = widened(x) * beta
    result.copy_(torch.where(scaled > threshold, x, _mapped(_SOFTPLUS, scaled) / beta))


@amends(aten.log_sigmoid_forward.default)
def _log_sigmoid(results: Any, x: Array) -> None:
    results[0].copy_(-_mapped(_SOFTPLUS, -x))


@amends(aten.mish.default)
def _mish(result: Array, x: Array) -> None:
    result.copy_(x * _mapped(_SOFTPLUS, widened(x)).tanh_())


@amends(aten.glu.default)
def _glu(result: Array, x: Array, dim: int = -1) -> None:
    value, gate = widened(x).chunk(2, dim)
    result.copy_(value * gate.sigmoid())


@amends(aten.glu_backward.default)
def _glu_backward(result: Array, gradient: Array, x: Array, dim: int) -> None:
    value, gate = widened(x).chunk(2, dim)
    by_value = gradient * gate.sigmoid()
    result.copy_(torch.cat([by_value, by_value * value * (-gate).sigmoid_()], dim))


@amends(aten.log_sigmoid_backward.default)
def _log_sigmoid_backward(result: Array, gradient: Array, x: Array, _buffer: Array) -> None:
    result.copy_(gradient * (-widened(x)).sigmoid_())


def _fill_one_by_one(out_form: Any, result: Array, *args: Any, **kwargs: Any) -> None:
    """With gaps between the results, torch's own kernel takes its scalar path for each."""
    spaced = result.new_empty((*result.shape, 2))[..., 0]
    out = next(x.name for x in out_form._schema.arguments if x.is_out)
    result.copy_(call_stock(out_form, ON_CPU, args, kwargs | {out: spaced}))


def _cover_one_by_one(op: Any, out_form: Any) -> None:
    amends(op)(functools.partial(_fill_one_by_one, out_form))


_HYPERBOLIC = (aten.sinh, aten.cosh, aten.asinh, aten.acosh, aten.atanh)
for _op in (
    *_HYPERBOLIC,
    aten.atan2,
    aten.exp2,
    aten.hypot,
    aten.logaddexp,
    aten.logaddexp2,
    aten.elu,
):
    _cover_one_by_one(_op.default, _op.out)
_cover_one_by_one(aten.elu_backward.default, aten.elu_backward.grad_input)
_cover_one_by_one(aten.huber_loss_backward.default, aten.huber_loss_backward.out)
_cover_one_by_one(aten.smooth_l1_loss_backward.default, aten.smooth_l1_loss_backward.grad_input)
_cover_one_by_one(aten.pow.Tensor_Tensor, aten.pow.Tensor_Tensor_out)
_cover_one_by_one(aten.pow.Scalar, aten.pow.Scalar_out)


@amends(aten.pow.Tensor_Scalar, unless=lambda _, exponent: exponent in (2, 3, 1, 0, -1, -2))
def _power(result: Array, x: Array, exponent: Any) -> None:
    if abs(exponent) == 0.5:
        result.copy_(x.sqrt() if exponent > 0 else x.rsqrt())
    else:
        _fill_one_by_one(aten.pow.Tensor_Scalar_out, result, x, exponent)


@amends(aten.arange.start_out)
def _arange(result: Array, start: Any, _end: Any, step: Any = 1, **_: Any) -> None:
    """In torch, the last few values round otherwise than they would in a longer range."""
    counts = torch.arange(result.numel(), device="cpu").view(result.shape)
    result.copy_(counts.double().mul_(step).add_(start))
