"""Operands that need no framework: Tensors, and whatever NumPy can read."""

from typing import Any

import numpy as np

from ndfold._interop.kind import Kind, Native
from ndfold._interop.wrappers import MASK_WOULD_BE_LOST, is_masked, unwrap
from ndfold._ndfold_core import Tensor, is_array
from ndfold._typing import Array


class TensorKind(Kind):
    """Our own."""

    def matches(self, x: object) -> bool:
        return isinstance(x, Tensor)

    def to_native(self, x: Tensor) -> Tensor:
        return x

    def from_native(self, result: Tensor, like: Array) -> Tensor:
        return result


class NumPyKind(Kind):
    """NumPy's arrays and scalars, buffers, lists, numbers and objects with `__array__`."""

    def matches(self, x: object) -> bool:
        return isinstance(x, np.ndarray | np.generic) or not hasattr(x, "__dlpack__")

    def unwrap(self, x: Array) -> Array:
        return unwrap(x)

    def to_native(self, x: Array) -> Native:
        if is_masked(x):
            raise TypeError(MASK_WOULD_BE_LOST)
        # NumPy would take bytes for one string.
        return np.asarray(memoryview(x) if type(x) is bytes else x)

    def is_nested(self, x: Array) -> bool:
        return not is_array(x)

    def has_memory(self, x: Array) -> bool:
        if isinstance(x, np.generic) or self.is_nested(x):
            return False
        if hasattr(x, "__array__"):
            np.asarray(x, copy=False)  # Only the object knows, and it raises ValueError to say no.
        return True

    def to_destination(self, out: Array) -> Native:
        if isinstance(out, np.ndarray):
            return self.to_native(unwrap(out))
        try:
            return np.asarray(memoryview(out))
        except TypeError:
            raise TypeError(f"out must be an array, not {type(out).__name__}") from None

    def from_native(self, result: Any, like: Array) -> Array:
        return result
