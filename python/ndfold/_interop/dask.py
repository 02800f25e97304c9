"""Dask's collections, which are never loaded behind the caller's back."""

import math
import sys
from functools import partial
from typing import Any

import numpy as np

from ndfold._interop.kind import Kind, Native
from ndfold._interop.units import refuse_unit
from ndfold._typing import Array


def is_dask_array(x: object) -> bool:
    """Whether `x` is a Dask array itself, and not something that holds one."""
    return isinstance(x, getattr(sys.modules.get("dask.array"), "Array", ()))


def without_empty_chunks(x: Array) -> Array:
    """Dask misplaces them where it overlaps blocks, or takes an extent of 1 for a broadcast."""
    if not any(0 in lengths for lengths in x.chunks) or math.isnan(x.size):
        return x
    joined = x.rechunk(tuple(tuple(filter(None, lengths)) or (0,) for lengths in x.chunks))
    # For no elements, Dask makes a new array, and of the plain kind.
    return joined if x.size else joined.map_blocks(partial(_empty_like, x._meta), meta=x._meta)


def _empty_like(meta: Array, block: Array) -> Array:
    return np.empty_like(meta, shape=block.shape)


class DaskKind(Kind):
    """Dask arrays, and whatever else would compute a graph if NumPy read it."""

    def matches(self, x: object) -> bool:
        graph = getattr(type(x), "__dask_graph__", None)
        return graph is not None and graph(x) is not None

    def unwrap(self, x: Array) -> Array:
        refuse_unit(x._meta if is_dask_array(x) else x)
        return x

    def to_native(self, x: Array) -> Native:
        what = "a Dask array" if is_dask_array(x) else f"a {type(x).__name__} that Dask holds"
        raise TypeError(f"cannot take {what} without loading it whole; call its compute() first")

    def from_native(self, result: Any, like: Array) -> Array:
        return result
