"""Medians, quantiles and histograms. None changes its input, whatever `overwrite_input` allows."""

from typing import Any

from ndfold._ndfold_core import Op, apply, find_op
from ndfold._typing import Array, Axes

__all__ = [
    "histogram",
    "median",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "percentile",
    "quantile",
]

_MEDIAN = find_op("median")
_NANMEDIAN = find_op("nanmedian")
_QUANTILE = find_op("quantile")
_NANQUANTILE = find_op("nanquantile")
_PERCENTILE = find_op("percentile")
_NANPERCENTILE = find_op("nanpercentile")
_HISTOGRAM = find_op("histogram")


def median(
    a: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle value, or the mean of the two middle ones.

    Integers give float64. A slice that is empty or holds a NaN gives NaN. `help(ndfold)` describes
    the parameters.
    """
    return apply(_MEDIAN, a, axis=axis, out=out, keepdims=keepdims)


def nanmedian(
    a: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """As `median`, leaving out NaN."""
    return apply(_NANMEDIAN, a, axis=axis, out=out, keepdims=keepdims)


def quantile(
    a: Array,
    q: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array = None,
) -> Array:
    """The value a fraction `q` of the way through each sorted slice.

    `q` is a number or an array in [0, 1], whose axes come first in the result. Between two
    elements, `method` is "linear", "lower", "higher", "nearest" or "midpoint". "inverted_cdf" gives
    the least element at which the share of those so far reaches `q`. It alone takes `weights`, of
    the shape of `a` or of its reduced axes. A slice with a NaN gives NaN. `help(ndfold)` describes
    the other parameters.
    """
    return _find_quantile(
        _QUANTILE, a, q, weights, axis=axis, out=out, method=method, keepdims=keepdims
    )


def nanquantile(
    a: Array,
    q: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array = None,
) -> Array:
    """As `quantile`, leaving out NaN."""
    return _find_quantile(
        _NANQUANTILE, a, q, weights, axis=axis, out=out, method=method, keepdims=keepdims
    )


def percentile(
    a: Array,
    q: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array = None,
) -> Array:
    """As `quantile`, with `q` in [0, 100]."""
    return _find_quantile(
        _PERCENTILE, a, q, weights, axis=axis, out=out, method=method, keepdims=keepdims
    )


def nanpercentile(
    a: Array,
    q: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Array = None,
) -> Array:
    """As `percentile`, leaving out NaN."""
    return _find_quantile(
        _NANPERCENTILE, a, q, weights, axis=axis, out=out, method=method, keepdims=keepdims
    )


def _find_quantile(op: Op, a: Array, q: Array, weights: Array, **options: Any) -> Array:
    if weights is None:
        return apply(op, a, q, **options)
    return apply(op, a, q, weights, has_weights=True, **options)


def histogram(
    a: Array, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Array = None
) -> tuple[Array, Array]:
    """The number of elements in each bin, and the edges of the bins.

    `bins` is a vector of edges, or a number of equal bins over `range`, which by default runs from
    the least element to the greatest. A bin holds its lower edge, and the last its upper one too.
    `density` divides each count by its bin's width and by the total. With `weights`, of the shape
    of `a`, a bin holds the sum of its elements' weights. Named rules for the number of bins are not
    supported.
    """
    return find_weighted_histogram(_HISTOGRAM, a, bins, range, density, weights)


def find_histogram(
    op: Op, a: Array, bins: Any, range: Any, density: bool | None, weights: None
) -> tuple[Array, Array]:
    """The histogram of a dialect that takes no weights."""
    refuse_weights(op, weights)
    return find_weighted_histogram(op, a, bins, range, density, None)


def find_weighted_histogram(
    op: Op, a: Array, bins: Any, range: Any, density: bool | None, weights: Array
) -> tuple[Array, Array]:
    """`histogram`, or a dialect's."""
    last = () if weights is None else (weights,)
    if isinstance(bins, str):
        raise ValueError(f"{op.name}: bins must be a number or edges, not the rule {bins!r}")
    if getattr(bins, "ndim", hasattr(bins, "__len__")):
        counts, edges = apply(op, a, bins, *last, density=density, has_weights=bool(last))
    else:
        if range is not None and len(range) != 2:
            raise ValueError(f"{op.name}: range must be two numbers, got {len(range)}")
        ends = () if range is None else range
        counts, edges = apply(
            op, a, *ends, *last, bins=bins, density=density, has_weights=bool(last)
        )
    return counts, edges


def refuse_weights(op: Op, weights: object) -> None:
    """For the dialects that have the parameter only to match their frameworks' signatures."""
    if weights is not None:
        raise ValueError(f"{op.name}: weights are not supported")
