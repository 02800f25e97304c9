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
    weights: None = None,
) -> Array:
    """The value a fraction `q` of the way through each sorted slice.

    `q` is a number or an array in [0, 1], whose axes come first in the result. Between two
    elements, `method` is "linear", "lower", "higher", "nearest" or "midpoint". A slice with a NaN
    gives NaN. `weights` are not supported. `help(ndfold)` describes the other parameters.
    """
    refuse_weights(_QUANTILE, weights)
    return apply(_QUANTILE, a, q, axis=axis, out=out, method=method, keepdims=keepdims)


def nanquantile(
    a: Array,
    q: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
) -> Array:
    """As `quantile`, leaving out NaN."""
    refuse_weights(_NANQUANTILE, weights)
    return apply(_NANQUANTILE, a, q, axis=axis, out=out, method=method, keepdims=keepdims)


def percentile(
    a: Array,
    q: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
) -> Array:
    """As `quantile`, with `q` in [0, 100]."""
    refuse_weights(_PERCENTILE, weights)
    return apply(_PERCENTILE, a, q, axis=axis, out=out, method=method, keepdims=keepdims)


def nanpercentile(
    a: Array,
    q: Array,
    axis: Axes = None,
    out: Array = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: None = None,
) -> Array:
    """As `percentile`, leaving out NaN."""
    refuse_weights(_NANPERCENTILE, weights)
    return apply(_NANPERCENTILE, a, q, axis=axis, out=out, method=method, keepdims=keepdims)


def histogram(
    a: Array, bins: Any = 10, range: Any = None, density: bool | None = None, weights: None = None
) -> tuple[Array, Array]:
    """The number of elements in each bin, and the edges of the bins.

    `bins` is a vector of edges, or a number of equal bins over `range`, which by default runs from
    the least element to the greatest. A bin holds its lower edge, and the last its upper one too.
    `density` divides each count by its bin's width and by the total. `weights` and named rules for
    the number of bins are not supported.
    """
    return find_histogram(_HISTOGRAM, a, bins, range, density, weights)


def find_histogram(
    op: Op, a: Array, bins: Any, range: Any, density: bool | None, weights: None
) -> tuple[Array, Array]:
    """`histogram`, or a dialect's."""
    refuse_weights(op, weights)
    if isinstance(bins, str):
        raise ValueError(f"{op.name}: bins must be a number or edges, not the rule {bins!r}")
    if getattr(bins, "ndim", hasattr(bins, "__len__")):
        counts, edges = apply(op, a, bins, density=density)
    else:
        if range is not None and len(range) != 2:
            raise ValueError(f"{op.name}: range must be two numbers, got {len(range)}")
        ends = () if range is None else range
        counts, edges = apply(op, a, *ends, bins=bins, density=density)
    return counts, edges


def refuse_weights(op: Op, weights: object) -> None:
    """Quantiles and histograms have the parameter only to match NumPy's signatures."""
    if weights is not None:
        raise ValueError(f"{op.name}: weights are not supported")
