"""CuPy arrays."""

import sys
from collections.abc import Callable
from typing import Any

from ndfold._interop.dlpack import from_dlpack, remember
from ndfold._interop.kind import Kind, portable
from ndfold._ndfold_core import Tensor, call_on_stream
from ndfold._typing import Array


class CuPyKind(Kind):
    """CuPy's current stream is per device, so every step runs on the array's own."""

    def matches(self, x: object) -> bool:
        return isinstance(x, getattr(sys.modules.get("cupy"), "ndarray", ()))

    def to_native(self, x: Array) -> Tensor:
        with x.device:
            return from_dlpack(x, on_gpu=True)

    def from_native(self, result: Tensor, like: Array) -> Array:
        view = portable(result)
        array = sys.modules["cupy"].from_dlpack(view)
        remember(view, array)
        return array

    def run(self, x: Array, call: Callable[[], Any]) -> Any:
        with x.device:
            return call_on_stream(sys.modules["cupy"].cuda.get_current_stream().ptr, call)
