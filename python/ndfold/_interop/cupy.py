"""CuPy arrays."""

import sys

from ndfold._interop.dlpack import from_dlpack
from ndfold._interop.kind import Kind
from ndfold._ndfold_core import Tensor
from ndfold._typing import Array


class CuPyKind(Kind):
    """CuPy's current stream is per device, so every step runs on the array's own."""

    def matches(self, x: object) -> bool:
        return isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ()))

    def to_native(self, x: Array) -> Tensor:
        with x.device:
            return from_dlpack(x)

    def from_native(self, result: Tensor, like: Array) -> Array:
        with like.device:
            return sys.modules["cupy"].from_dlpack(result)

    def stream(self, x: Array) -> int:
        with x.device:
            return int(sys.modules["cupy"].cuda.get_current_stream().ptr)
