"""The linear layer, the normalisations and the loss of `torch.nn.functional`."""

from collections.abc import Sequence

from ndfold._dialects.function import given
from ndfold._dialects.torch_autocast import apply_autocast
from ndfold._ndfold_core import Op, find_op
from ndfold._typing import Array, DTypeLike

__all__ = [
    "cross_entropy",
    "group_norm",
    "layer_norm",
    "linear",
    "log_softmax",
    "rms_norm",
    "softmax",
]

_LINEAR = find_op("torch.nn.functional.linear")
_SOFTMAX = find_op("torch.softmax")
_LOG_SOFTMAX = find_op("torch.log_softmax")
_LAYER_NORM = find_op("torch.nn.functional.layer_norm")
_RMS_NORM = find_op("torch.nn.functional.rms_norm")
_GROUP_NORM = find_op("torch.nn.functional.group_norm")
_CROSS_ENTROPY = find_op("torch.nn.functional.cross_entropy")


def linear(input: Array, weight: Array, bias: Array = None) -> Array:
    """`input @ weight.T + bias`, with each entry exact and rounded once."""
    return apply_autocast(_LINEAR, input, weight, *given(bias))


def softmax(
    input: Array, dim: int | None = None, _stacklevel: int = 3, dtype: DTypeLike = None
) -> Array:
    """exp(input) / sum(exp(input)) along `dim`."""
    return apply_autocast(_SOFTMAX, input, axis=_class_axis(input, dim), dtype=dtype)


def log_softmax(
    input: Array, dim: int | None = None, _stacklevel: int = 3, dtype: DTypeLike = None
) -> Array:
    """The log of `softmax`."""
    return apply_autocast(_LOG_SOFTMAX, input, axis=_class_axis(input, dim), dtype=dtype)


def layer_norm(
    input: Array,
    normalized_shape: Sequence[int],
    weight: Array = None,
    bias: Array = None,
    eps: float = 1e-5,
) -> Array:
    """`ndfold.layer_norm` over the last axes, whose extents are `normalized_shape`."""
    axes = _last_axes(_LAYER_NORM, input, normalized_shape)
    return apply_autocast(
        _LAYER_NORM, input, *given(weight, bias), bias_only=weight is None, axis=axes, eps=eps
    )


def rms_norm(
    input: Array, normalized_shape: Sequence[int], weight: Array = None, eps: float | None = None
) -> Array:
    """`ndfold.rms_norm` over the last axes, whose extents are `normalized_shape`."""
    axes = _last_axes(_RMS_NORM, input, normalized_shape)
    return apply_autocast(_RMS_NORM, input, *given(weight), axis=axes, eps=eps)


def group_norm(
    input: Array, num_groups: int, weight: Array = None, bias: Array = None, eps: float = 1e-5
) -> Array:
    """As `ndfold.group_norm`."""
    parameters = given(weight, bias)
    return apply_autocast(
        _GROUP_NORM, input, *parameters, bias_only=weight is None, groups=num_groups, eps=eps
    )


def cross_entropy(
    input: Array,
    target: Array,
    weight: Array = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Array:
    """As `ndfold.cross_entropy`."""
    if size_average is not None or reduce is not None:
        reduction = "none" if reduce is False else "sum" if size_average is False else "mean"
    return apply_autocast(
        _CROSS_ENTROPY,
        input,
        target,
        *given(weight),
        ignore_index=ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    )


def _class_axis(input: Array, dim: int | None) -> int:
    """Without `dim`, torch guesses whether there is a batch axis."""
    return int(input.ndim not in (0, 1, 3)) if dim is None else dim


def _last_axes(op: Op, input: Array, extents: Sequence[int]) -> tuple[int, ...]:
    if not extents or tuple(input.shape[-len(extents) :]) != tuple(extents):
        raise RuntimeError(f"{op.name}: shape {tuple(input.shape)} must end in {tuple(extents)}")
    return tuple(range(-len(extents), 0))
