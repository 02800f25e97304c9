"""`numpy.bincount`, as groups."""

import operator
from typing import SupportsIndex

import numpy as np

from ndfold._groups import grouped
from ndfold._interop.kinds import to_native
from ndfold._typing import Array

_NAME = "numpy.bincount"


def bincount(x: Array, /, weights: Array = None, minlength: SupportsIndex = 0) -> Array:
    """How often each integer from 0 up occurs in `x`, or the exact sum of its `weights`.

    Sums are float64. There are at least `minlength` results.
    """
    labels = np.asarray(to_native(_NAME, x))
    if labels.ndim != 1:
        raise ValueError(f"{_NAME}: x must be a vector, got the shape {labels.shape}")
    if labels.dtype.kind == "b" or (not labels.size and not hasattr(x, "dtype")):
        labels = labels.astype(np.intp)
    if labels.dtype.kind not in "iu":
        raise TypeError(f"{_NAME}: x must be integers, got {labels.dtype}")
    if (size := operator.index(minlength)) < 0:
        raise ValueError(f"{_NAME}: minlength must not be negative, got {size}")
    if labels.size:
        if labels.min() < 0:
            raise ValueError(f"{_NAME}: x must not be negative, got {labels.min()}")
        size = max(size, int(labels.max()) + 1)
    if weights is None:
        return grouped(labels, labels, "count", size=size)
    terms = np.asarray(to_native(_NAME, weights))
    if terms.shape != labels.shape:
        raise ValueError(f"{_NAME}: weights have the shape {terms.shape}, but x {labels.shape}")
    if terms.dtype.kind in "cmM":
        raise TypeError(f"{_NAME}: weights must be real, got {terms.dtype}")
    return grouped(terms, labels, "sum", size=size, round_to=np.float64)
