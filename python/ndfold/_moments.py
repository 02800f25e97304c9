"""Sums, means and variances, each the exact result rounded once."""

from typing import Any, SupportsIndex

from ndfold._ndfold_core import Op, apply, find_op
from ndfold._shortcut import shortcut
from ndfold._typing import Array, Axes, DTypeLike, Initial

__all__ = [
    "mean",
    "nanmean",
    "nanstd",
    "nansum",
    "nanvar",
    "std",
    "sum",
    "sum_of_squares",
    "trace",
    "var",
]

_SUM = find_op("sum")
_NANSUM = find_op("nansum")
_SUM_OF_SQUARES = find_op("sum_of_squares")
_TRACE = find_op("trace")
_MEAN = find_op("mean")
_NANMEAN = find_op("nanmean")
_VAR = find_op("var")
_NANVAR = find_op("nanvar")
_STD = find_op("std")
_NANSTD = find_op("nanstd")
_WEIGHTED_VAR = find_op("weighted_var")
_WEIGHTED_NANVAR = find_op("nanweighted_var")
_WEIGHTED_STD = find_op("weighted_std")
_WEIGHTED_NANSTD = find_op("nanweighted_std")


@shortcut
def sum(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """The exact sum, rounded once.

    Nothing overflows on the way, and a sum that is exactly zero is +0. Integers are summed in 64
    bits, or in `dtype`, and wrap. `help(ndfold)` describes the parameters.
    """
    return apply(
        _SUM, a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, initial=initial, where=where
    )


@shortcut
def nansum(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """As `sum`, leaving out NaN.

    A slice of only NaN gives 0. `help(ndfold)` describes the parameters.
    """
    return apply(
        _NANSUM, a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, initial=initial, where=where
    )


@shortcut
def sum_of_squares(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    *,
    where: Array = True,
) -> Array:
    """The exact sum of `abs(a) ** 2`, rounded once.

    Integers wrap, as in `sum`. `help(ndfold)` describes the parameters.
    """
    return apply(
        _SUM_OF_SQUARES, a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, where=where
    )


def trace(
    a: Array,
    offset: SupportsIndex = 0,
    axis1: SupportsIndex = 0,
    axis2: SupportsIndex = 1,
    dtype: DTypeLike = None,
    out: Array = None,
) -> Array:
    """The exact sum of `diagonal(a, offset, axis1, axis2)`, rounded once."""
    return apply(_TRACE, a, offset=offset, axes=(axis1, axis2), dtype=dtype, out=out)


@shortcut
def mean(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    *,
    where: Array = True,
) -> Array:
    """The exact mean, rounded once.

    Integers give float64. With an integer `dtype`, the exact quotient is truncated. The mean of
    nothing is NaN. `help(ndfold)` describes the parameters.
    """
    return apply(_MEAN, a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, where=where)


@shortcut
def nanmean(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    *,
    where: Array = True,
) -> Array:
    """As `mean`, leaving out NaN.

    A slice of only NaN gives NaN. `help(ndfold)` describes the parameters.
    """
    return apply(_NANMEAN, a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, where=where)


@shortcut
def var(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Array = True,
    mean: Array = None,
    correction: float | None = None,
    weights: Array = None,
) -> Array:
    """The exact variance, rounded once.

    It is the sum of squared distances from the exact mean, or from the given `mean`, divided by
    max(N - ddof, 0). Integers give float64. `correction` is another name for `ddof`.

    `weights` are placed as in `average`. They multiply the squares, the mean is the weighted one,
    and N is their sum. `help(ndfold)` describes the other parameters.
    """
    return _spread(
        _VAR if weights is None else _WEIGHTED_VAR,
        a,
        mean,
        weights,
        ddof,
        correction,
        axis=axis,
        dtype=dtype,
        out=out,
        keepdims=keepdims,
        where=where,
    )


@shortcut
def nanvar(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Array = True,
    mean: Array = None,
    correction: float | None = None,
    weights: Array = None,
) -> Array:
    """As `var`, leaving out NaN.

    N counts the values that remain. `correction` is another name for `ddof`. `help(ndfold)`
    describes the other parameters.
    """
    return _spread(
        _NANVAR if weights is None else _WEIGHTED_NANVAR,
        a,
        mean,
        weights,
        ddof,
        correction,
        axis=axis,
        dtype=dtype,
        out=out,
        keepdims=keepdims,
        where=where,
    )


@shortcut
def std(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Array = True,
    mean: Array = None,
    correction: float | None = None,
    weights: Array = None,
) -> Array:
    """The square root of the exact variance, rounded once.

    It is finite wherever its true value is in range, even if the variance is not. The divisor is
    max(N - ddof, 0), and `correction` is another name for `ddof`. `weights` are as in `var`, and
    `help(ndfold)` describes the other parameters.
    """
    return _spread(
        _STD if weights is None else _WEIGHTED_STD,
        a,
        mean,
        weights,
        ddof,
        correction,
        axis=axis,
        dtype=dtype,
        out=out,
        keepdims=keepdims,
        where=where,
    )


@shortcut
def nanstd(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Array = True,
    mean: Array = None,
    correction: float | None = None,
    weights: Array = None,
) -> Array:
    """As `std`, leaving out NaN.

    N counts the values that remain. `correction` is another name for `ddof`. `help(ndfold)`
    describes the other parameters.
    """
    return _spread(
        _NANSTD if weights is None else _WEIGHTED_NANSTD,
        a,
        mean,
        weights,
        ddof,
        correction,
        axis=axis,
        dtype=dtype,
        out=out,
        keepdims=keepdims,
        where=where,
    )


def _spread(
    op: Op,
    a: Array,
    mean: Array,
    weights: Array,
    ddof: float,
    correction: float | None,
    **arguments: Any,
) -> Array:
    if correction is not None and ddof != 0:
        raise ValueError(f"{op.name}: give either ddof ({ddof}) or correction ({correction})")
    lost = ddof if correction is None else correction
    if weights is not None:
        if mean is not None:
            raise ValueError(f"{op.name}: give either mean or weights")
        return apply(op, a, weights, ddof=lost, **arguments)
    inputs = (a,) if mean is None else (a, mean)
    return apply(op, *inputs, has_mean=mean is not None, ddof=lost, **arguments)
