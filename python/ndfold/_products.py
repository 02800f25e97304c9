"""Products, and running sums and products. Their order is fixed, and nothing overflows midway."""

from typing import SupportsIndex

from ndfold._ndfold_core import apply, find_op
from ndfold._shortcut import shortcut
from ndfold._typing import Array, Axes, DTypeLike, Initial

__all__ = [
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "nancumprod",
    "nancumsum",
    "nanprod",
    "prod",
]

_PROD = find_op("prod")
_NANPROD = find_op("nanprod")
_CUMSUM = find_op("cumsum")
_CUMPROD = find_op("cumprod")
_NANCUMSUM = find_op("nancumsum")
_NANCUMPROD = find_op("nancumprod")
_CUMULATIVE_SUM = find_op("cumulative_sum")
_CUMULATIVE_PROD = find_op("cumulative_prod")


@shortcut
def prod(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """The product, within 1 ulp.

    Nothing overflows or underflows on the way. Integers are multiplied in 64 bits, or in `dtype`,
    and wrap. `initial` is one more factor. `help(ndfold)` describes the other parameters.
    """
    return apply(
        _PROD, a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, initial=initial, where=where
    )


@shortcut
def nanprod(
    a: Array,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """As `prod`, leaving out NaN.

    A slice of only NaN gives 1. `help(ndfold)` describes the parameters.
    """
    return apply(
        _NANPROD,
        a,
        axis=axis,
        dtype=dtype,
        out=out,
        keepdims=keepdims,
        initial=initial,
        where=where,
    )


def cumsum(
    a: Array, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Array = None
) -> Array:
    """The running sums along `axis`, or along the flattened array.

    Each is within 1 ulp of the sum of its terms' magnitudes, and nothing overflows on the way.
    Integers wrap. `help(ndfold)` describes the other parameters.
    """
    return apply(_CUMSUM, a, axis=axis, dtype=dtype, out=out)


def cumprod(
    a: Array, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Array = None
) -> Array:
    """The running products along `axis`, or along the flattened array.

    Each is within 1 ulp, even if earlier ones are out of range. Integers wrap. `help(ndfold)`
    describes the other parameters.
    """
    return apply(_CUMPROD, a, axis=axis, dtype=dtype, out=out)


def nancumsum(
    a: Array, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Array = None
) -> Array:
    """As `cumsum`, with NaN counted as 0."""
    return apply(_NANCUMSUM, a, axis=axis, dtype=dtype, out=out)


def nancumprod(
    a: Array, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Array = None
) -> Array:
    """As `cumprod`, with NaN counted as 1."""
    return apply(_NANCUMPROD, a, axis=axis, dtype=dtype, out=out)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike = None,
    out: Array = None,
    include_initial: bool = False,
) -> Array:
    """As `cumsum`, but an array of several dimensions needs an `axis`.

    With `include_initial`, each slice is one longer and starts with 0.
    """
    return apply(
        _CUMULATIVE_SUM, x, axis=axis, dtype=dtype, out=out, include_initial=include_initial
    )


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: SupportsIndex | None = None,
    dtype: DTypeLike = None,
    out: Array = None,
    include_initial: bool = False,
) -> Array:
    """As `cumprod`, but an array of several dimensions needs an `axis`.

    With `include_initial`, each slice is one longer and starts with 1.
    """
    return apply(
        _CUMULATIVE_PROD, x, axis=axis, dtype=dtype, out=out, include_initial=include_initial
    )
