"""The Tensors of `ndfold.mindspore`."""

import sys

from ndfold._interop.kind import Kind
from ndfold._ndfold_core import Tensor
from ndfold._typing import Array

_MODULE = "ndfold.mindspore._tensor"


class MindSporeKind(Kind):
    """Each holds one of ours, which may be recorded."""

    def matches(self, x: object) -> bool:
        return isinstance(x, getattr(sys.modules.get(_MODULE), "Tensor", ()))

    def to_native(self, x: Array) -> Tensor:
        native: Tensor = x.native
        return native

    def from_native(self, result: Tensor, like: Array) -> Array:
        return sys.modules[_MODULE].wrap(result)
