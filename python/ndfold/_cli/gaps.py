"""How two blocks differ, element by element."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ndfold as nf


def gaps_between(x: NDArray[Any], y: NDArray[Any]) -> Any:
    """|x - y|, rounded to float64, or exact if one integer dtype holds both. None is all zeros."""
    are_integers = _share_integer_dtype(x, y)
    if not are_integers and (_is_long_integer(x) or _is_long_integer(y)):
        return nf.abs(nf.sum(np.stack([*_terms(x), *map(nf.negative, _terms(y))]), axis=0))
    if nf.count_equal(x, y) == x.size:
        return None
    if are_integers:
        high, low = (nf.astype(end(x, y), nf.uint64) for end in (nf.maximum, nf.minimum))
        return nf.subtract(high, low)  # It wraps to the true gap.
    gaps = nf.abs(nf.subtract(nf.astype(x, nf.float64), nf.astype(y, nf.float64)))
    if not math.isnan(nf.max(gaps)):
        return gaps
    return np.where(nf.equal(x, y) | (nf.isnan(x) & nf.isnan(y)), 0.0, gaps)


def _is_long_integer(x: NDArray[Any]) -> bool:
    return x.dtype.kind in "iu" and x.itemsize == 8


def _share_integer_dtype(x: NDArray[Any], y: NDArray[Any]) -> bool:
    return {x.dtype.kind, y.dtype.kind} <= set("biu") and np.result_type(x, y).kind != "f"


def _terms(x: NDArray[Any]) -> list[Any]:
    """Float64 arrays whose exact sum is `x`."""
    if not _is_long_integer(x):
        return [nf.astype(x, nf.float64)]
    low = x & 0xFFFFFFFF
    return [nf.astype(part, nf.float64) for part in (x - low, low)]


def count_other_bits(x: NDArray[Any], y: NDArray[Any]) -> int:
    """The zeros and NaNs that meet another, of another sign or payload."""
    with np.errstate(invalid="ignore"):  # A signalling NaN.
        if x.dtype.name != y.dtype.name:
            x, y = x.astype(np.float64), y.astype(np.float64)
        alike = ((x == 0) & (y == 0)) | (np.isnan(x) & np.isnan(y))
    bits = [z[alike].astype(z.dtype.newbyteorder("=")).view(f"u{z.itemsize}") for z in (x, y)]
    return int(np.count_nonzero(bits[0] != bits[1]))
