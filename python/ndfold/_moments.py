"""Sums, means and variances, each the exact result rounded once."""

from ndfold._ndfold_core import apply, find_op
from ndfold._shortcut import shortcut
from ndfold._typing import Array, Axes, DTypeLike, Initial

__all__ = ["mean", "nanmean", "nanstd", "nansum", "nanvar", "std", "sum", "var"]

_SUM = find_op("sum")
_NANSUM = find_op("nansum")
_MEAN = find_op("mean")
_NANMEAN = find_op("nanmean")
_VAR = find_op("var")
_NANVAR = find_op("nanvar")
_STD = find_op("std")
_NANSTD = find_op("nanstd")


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
    correction: float | None = None,
) -> Array:
    """The exact variance, rounded once.

    It is the sum of squared distances from the exact mean, divided by max(N - ddof, 0). Integers
    give float64. `correction` is another name for `ddof`. `help(ndfold)` describes the other
    parameters.
    """
    if correction is not None:
        ddof = _correction_as_ddof("var", ddof, correction)
    return apply(
        _VAR, a, axis=axis, dtype=dtype, out=out, ddof=ddof, keepdims=keepdims, where=where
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
    correction: float | None = None,
) -> Array:
    """As `var`, leaving out NaN.

    N counts the values that remain. `correction` is another name for `ddof`. `help(ndfold)`
    describes the other parameters.
    """
    if correction is not None:
        ddof = _correction_as_ddof("nanvar", ddof, correction)
    return apply(
        _NANVAR, a, axis=axis, dtype=dtype, out=out, ddof=ddof, keepdims=keepdims, where=where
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
    correction: float | None = None,
) -> Array:
    """The square root of the exact variance, rounded once.

    It is finite wherever its true value is in range, even if the variance is not. The divisor is
    max(N - ddof, 0), and `correction` is another name for `ddof`. `help(ndfold)` describes the
    other parameters.
    """
    if correction is not None:
        ddof = _correction_as_ddof("std", ddof, correction)
    return apply(
        _STD, a, axis=axis, dtype=dtype, out=out, ddof=ddof, keepdims=keepdims, where=where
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
    correction: float | None = None,
) -> Array:
    """As `std`, leaving out NaN.

    N counts the values that remain. `correction` is another name for `ddof`. `help(ndfold)`
    describes the other parameters.
    """
    if correction is not None:
        ddof = _correction_as_ddof("nanstd", ddof, correction)
    return apply(
        _NANSTD, a, axis=axis, dtype=dtype, out=out, ddof=ddof, keepdims=keepdims, where=where
    )


def _correction_as_ddof(caller: str, ddof: float, correction: float) -> float:
    if ddof != 0:
        raise ValueError(f"{caller}: give either ddof ({ddof}) or correction ({correction})")
    return correction
