"""Skewness and kurtosis, as SciPy defines them, each the exact result rounded once."""

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["kurtosis", "nankurtosis", "nanskew", "skew"]

_SKEW = find_op("skew")
_NANSKEW = find_op("nanskew")
_KURTOSIS = find_op("kurtosis")
_NANKURTOSIS = find_op("nankurtosis")


def skew(
    a: Array,
    axis: Axes = 0,
    bias: bool = True,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    where: Array = True,
) -> Array:
    """The third central moment over the second to the power 3/2, rounded once.

    As in SciPy, the axis is 0 unless given. If `bias` is False, the result for 3 values or more is
    corrected for the sample's size. Constant data gives NaN, and integers give float64.
    `help(ndfold)` describes the other parameters.
    """
    return apply(
        _SKEW, a, axis=axis, bias=bias, dtype=dtype, out=out, keepdims=keepdims, where=where
    )


def nanskew(
    a: Array,
    axis: Axes = 0,
    bias: bool = True,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    where: Array = True,
) -> Array:
    """As `skew`, leaving out NaN."""
    return apply(
        _NANSKEW, a, axis=axis, bias=bias, dtype=dtype, out=out, keepdims=keepdims, where=where
    )


def kurtosis(
    a: Array,
    axis: Axes = 0,
    fisher: bool = True,
    bias: bool = True,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    where: Array = True,
) -> Array:
    """The fourth central moment over the square of the second, less 3 if `fisher`, rounded once.

    As in SciPy, the axis is 0 unless given. If `bias` is False, the result for 4 values or more is
    corrected for the sample's size. Constant data gives NaN, and integers give float64.
    `help(ndfold)` describes the other parameters.
    """
    return apply(
        _KURTOSIS,
        a,
        axis=axis,
        fisher=fisher,
        bias=bias,
        dtype=dtype,
        out=out,
        keepdims=keepdims,
        where=where,
    )


def nankurtosis(
    a: Array,
    axis: Axes = 0,
    fisher: bool = True,
    bias: bool = True,
    *,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    where: Array = True,
) -> Array:
    """As `kurtosis`, leaving out NaN."""
    return apply(
        _NANKURTOSIS,
        a,
        axis=axis,
        fisher=fisher,
        bias=bias,
        dtype=dtype,
        out=out,
        keepdims=keepdims,
        where=where,
    )
