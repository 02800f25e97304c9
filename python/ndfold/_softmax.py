"""Log-sums, softmax and cross-entropy."""

from typing import Literal, SupportsIndex

from ndfold._ndfold_core import apply, find_op
from ndfold._shortcut import shortcut
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["cross_entropy", "cross_entropy_rows", "log_softmax", "log_sum", "logsumexp", "softmax"]

_LOGSUMEXP = find_op("logsumexp")
_LOG_SUM = find_op("log_sum")
_SOFTMAX = find_op("softmax")
_LOG_SOFTMAX = find_op("log_softmax")
_CROSS_ENTROPY = find_op("cross_entropy")
_CROSS_ENTROPY_ROWS = find_op("cross_entropy_rows")


@shortcut
def logsumexp(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """log(sum(exp(a))), with no overflow on the way.

    An empty slice, or one of only -inf, gives -inf. Integers give float64. `help(ndfold)` describes
    the parameters.
    """
    return apply(_LOGSUMEXP, a, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


def log_sum(
    a: Array,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """The log of the exact sum, even if that sum would overflow or lies near 1.

    Integers give float64. `help(ndfold)` describes the parameters.
    """
    return apply(_LOG_SUM, a, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


@shortcut
def softmax(x: Array, axis: Axes = None, *, dtype: DTypeLike = None, out: Array = None) -> Array:
    """exp(x) / sum(exp(x)), summed over `axis`.

    As in SciPy, the default is the whole array: pass `axis=-1` for each row. A slice with NaN or
    +inf, or of only -inf, gives NaN. `help(ndfold)` describes the parameters.
    """
    return apply(_SOFTMAX, x, axis=axis, dtype=dtype, out=out)


@shortcut
def log_softmax(
    x: Array, axis: Axes = None, *, dtype: DTypeLike = None, out: Array = None
) -> Array:
    """The log of `softmax`, accurate also where that underflows or lies near 1.

    As in SciPy, the default is the whole array: pass `axis=-1` for each row.
    """
    return apply(_LOG_SOFTMAX, x, axis=axis, dtype=dtype, out=out)


def cross_entropy(
    logits: Array,
    target: Array,
    weight: Array = None,
    *,
    ignore_index: SupportsIndex = -100,
    reduction: Literal["none", "sum", "mean"] = "mean",
    axis: SupportsIndex | None = None,
    dtype: DTypeLike = None,
    out: Array = None,
    label_smoothing: float = 0.0,
) -> Array:
    """The cross-entropy of `softmax(logits)` with `target`, by torch's conventions.

    The classes lie along `axis`: by default 1, or 0 for a vector. `target` holds integer class
    indices, in the shape of `logits` without that axis, or floating probabilities in the shape of
    `logits`. `weight` has one factor for each class. Rows whose index is `ignore_index` have no
    loss. With indices, the mean divides by the total weight of the other rows' classes; with
    probabilities, by the number of rows. `label_smoothing` is the share of each target that is
    spread evenly over the classes; it does not change that divisor.
    """
    weights = () if weight is None else (weight,)
    return apply(
        _CROSS_ENTROPY,
        logits,
        target,
        *weights,
        ignore_index=ignore_index,
        reduction=reduction,
        axis=axis,
        dtype=dtype,
        out=out,
        label_smoothing=label_smoothing,
    )


def cross_entropy_rows(
    logits: Array,
    target: Array,
    weight: Array = None,
    *,
    ignore_index: SupportsIndex = -100,
    dtype: DTypeLike = None,
    out: Array = None,
    label_smoothing: float = 0.0,
) -> Array:
    """The loss of each row: `cross_entropy` with `axis=-1` and `reduction="none"`."""
    inputs = (logits, target) if weight is None else (logits, target, weight)
    return apply(
        _CROSS_ENTROPY_ROWS,
        *inputs,
        ignore_index=ignore_index,
        dtype=dtype,
        out=out,
        label_smoothing=label_smoothing,
    )
