"""The normalisations and the loss of `paddle.nn.functional`."""

from collections.abc import Sequence

from ndfold._dialects.function import given
from ndfold._dialects.paddle_function import apply_like_paddle, torch_keywords
from ndfold._ndfold_core import Op, apply, find_op
from ndfold._typing import Array, DTypeLike
from ndfold._views import moveaxis, reshape

__all__ = ["cross_entropy", "group_norm", "layer_norm", "log_softmax", "rms_norm", "softmax"]

_SOFTMAX = find_op("paddle.nn.functional.softmax")
_LOG_SOFTMAX = find_op("paddle.nn.functional.log_softmax")
_LAYER_NORM = find_op("paddle.nn.functional.layer_norm")
_RMS_NORM = find_op("paddle.nn.functional.rms_norm")
_GROUP_NORM = find_op("paddle.nn.functional.group_norm")
_OF_CLASSES = find_op("paddle.nn.functional.cross_entropy")
_OF_SHARES = find_op("paddle.nn.functional.cross_entropy(soft_label)")

_CHANNELS_FIRST = ("NCL", "NCHW", "NCDHW")
_CHANNELS_LAST = ("NLC", "NHWC", "NDHWC")


@torch_keywords
def softmax(
    x: Array, axis: int = -1, dtype: DTypeLike = None, name: object = None, *, out: Array = None
) -> Array:
    """exp(x) / sum(exp(x)) along `axis`."""
    return apply_like_paddle(_SOFTMAX, x, axis=axis, dtype=dtype, out=out)


def log_softmax(x: Array, axis: int = -1, dtype: DTypeLike = None, name: object = None) -> Array:
    """The log of `softmax`."""
    return apply(_LOG_SOFTMAX, x, axis=axis, dtype=dtype)


def layer_norm(
    x: Array,
    normalized_shape: int | Sequence[int],
    weight: Array = None,
    bias: Array = None,
    epsilon: float = 1e-5,
    name: object = None,
) -> Array:
    """`ndfold.layer_norm` over the last axes. `weight` and `bias` may be flat."""
    return _over_last_axes(_LAYER_NORM, x, normalized_shape, weight, bias, epsilon)


def rms_norm(
    input: Array,
    normalized_shape: int | Sequence[int],
    weight: Array = None,
    eps: float = 1e-5,
    name: object = None,
) -> Array:
    """`ndfold.rms_norm` over the last axes. `weight` may be flat."""
    return _over_last_axes(_RMS_NORM, input, normalized_shape, weight, None, eps)


def group_norm(
    x: Array,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Array = None,
    bias: Array = None,
    data_format: str = "NCHW",
    name: object = None,
) -> Array:
    """As `ndfold.group_norm`, with the channels where `data_format` has its C."""
    if data_format in _CHANNELS_LAST:
        return moveaxis(group_norm(moveaxis(x, -1, 1), num_groups, epsilon, weight, bias), 1, -1)
    if data_format not in _CHANNELS_FIRST:
        raise ValueError(f"{_GROUP_NORM.name}: unknown data_format {data_format!r}")
    return apply(
        _GROUP_NORM,
        x,
        *given(weight, bias),
        bias_only=weight is None,
        groups=num_groups,
        eps=epsilon,
    )


def cross_entropy(
    input: Array,
    label: Array,
    weight: Array = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: object = None,
) -> Array:
    """The cross-entropy of `softmax(input)` with class indices, or with `soft_label` shares."""
    if not use_softmax:
        raise NotImplementedError(f"{_OF_CLASSES.name}: use_softmax=False is not supported")
    # With smoothing, Paddle tells the kind of label by its shape, and keeps the class axis.
    if label_smoothing:
        soft_label = tuple(label.shape) == tuple(input.shape)
    return apply(
        _OF_SHARES if soft_label else _OF_CLASSES,
        input,
        label,
        *given(weight),
        axis=axis,
        keepdims=bool(label_smoothing) or label.ndim == input.ndim,
        ignore_index=ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    )


def _over_last_axes(
    op: Op, x: Array, extents: int | Sequence[int], weight: Array, bias: Array, eps: float
) -> Array:
    shape = (extents,) if isinstance(extents, int) else tuple(extents)
    if not shape or tuple(x.shape)[-len(shape) :] != shape:
        raise ValueError(f"{op.name}: shape {tuple(x.shape)} must end in {shape}")
    parameters = [p if tuple(p.shape) == shape else reshape(p, shape) for p in given(weight, bias)]
    axes = tuple(range(-len(shape), 0))
    return apply(op, x, *parameters, bias_only=weight is None, axis=axes, eps=eps)
