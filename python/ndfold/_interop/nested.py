"""Numbers, and sequences of numbers or arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ndfold._interop.kind import Native
from ndfold._interop.labels import in_one_order
from ndfold._ndfold_core import DType, apply, arrays_in, find_op, from_numbers
from ndfold._typing import Array

_ASTYPE = find_op("astype", gives_scalars=False)
_STACK = find_op("stack", gives_scalars=False)


def read_nested(x: Any, read_array: Callable[[Array], Native], dtype: DType | None) -> Native:
    """One array of all that `x` holds. Each value is cast once, if there is a `dtype`."""
    arrays = arrays_in(x)
    if arrays and arrays[0] is x:
        array = read_array(x)
        return array if dtype in (None, array.dtype) else apply(_ASTYPE, array, dtype=dtype)
    if dtype is not None and not arrays:
        return from_numbers(x, dtype)
    if dtype is None and all(map(_is_plain, arrays)):
        found = np.asarray(x)
        if found.dtype == object:
            raise TypeError("unsupported dtype object: a Python integer does not fit in 64 bits")
        return found
    if any(isinstance(array, bytes) for array in arrays):
        raise TypeError("expected numbers or arrays, got a sequence of byte strings")
    return _stack([read_nested(item, read_array, dtype) for item in in_one_order(x)])


def _is_plain(array: Array) -> bool:
    """NumPy cannot promote bfloat16, and would drop a mask or a tensor's history."""
    return type(array) is np.ndarray and array.dtype.kind in "biufc"


def _stack(items: list[Native]) -> Native:
    for item in items:
        if item.shape != items[0].shape:
            raise ValueError(
                f"the sequence is inhomogeneous: it holds shapes {items[0].shape} and {item.shape}"
            )
    stacked: Native = apply(_STACK, *items, axis=0)
    return stacked
