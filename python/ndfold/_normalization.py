"""Layer, root-mean-square and group normalisation."""

import operator
from typing import SupportsIndex

from ndfold._ndfold_core import Op, apply, find_op
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["group_norm", "layer_norm", "rms_norm"]

_LAYER_NORM = find_op("layer_norm")
_RMS_NORM = find_op("rms_norm")
_GROUP_NORM = find_op("group_norm")


def layer_norm(
    x: Array,
    *,
    weight: Array = None,
    bias: Array = None,
    axis: Axes = -1,
    eps: float = 1e-5,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """(x - mean) / sqrt(var + eps) * weight + bias, with the mean and variance over `axis`.

    `weight` and `bias` broadcast to the shape of those axes, in their order in `x`. A large offset
    or scale costs no accuracy. A slice with NaN or an infinity gives NaN. `help(ndfold)` describes
    the other parameters.
    """
    return _normalize(_LAYER_NORM, x, weight, bias, axis, eps, dtype, out)


def rms_norm(
    x: Array,
    *,
    weight: Array = None,
    bias: Array = None,
    axis: Axes = -1,
    eps: float | None = None,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """X / sqrt(mean(x**2) + eps) * weight + bias, with the mean over `axis`.

    By default `eps` is 2**-23 for float32 and the halves, and 2**-52 otherwise, as in torch. The
    rest is as in `layer_norm`.
    """
    return _normalize(_RMS_NORM, x, weight, bias, axis, eps, dtype, out)


def group_norm(
    x: Array,
    num_groups: SupportsIndex,
    weight: Array = None,
    bias: Array = None,
    eps: float = 1e-5,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """As `layer_norm`, over each sample's groups of channels, with all the later axes.

    The channels lie on axis 1. `weight` and `bias` have one value for each.
    """
    parameters = [given for given in (weight, bias) if given is not None]
    options = {"groups": operator.index(num_groups), "eps": eps, "dtype": dtype, "out": out}
    return apply(_GROUP_NORM, x, *parameters, bias_only=weight is None, **options)


def _normalize(
    op: Op,
    x: Array,
    weight: Array,
    bias: Array,
    axis: Axes,
    eps: float | None,
    dtype: DTypeLike,
    out: Array,
) -> Array:
    """Each call is spelled out, since packing its arguments takes as long as a short row."""
    if weight is None:
        biases = () if bias is None else (bias,)
        return apply(op, x, *biases, bias_only=True, axis=axis, eps=eps, dtype=dtype, out=out)
    if bias is None:
        return apply(op, x, weight, axis=axis, eps=eps, dtype=dtype, out=out)
    return apply(op, x, weight, bias, axis=axis, eps=eps, dtype=dtype, out=out)
