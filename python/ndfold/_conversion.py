"""Making Tensors."""

from ndfold._interop.kinds import convert, to_native
from ndfold._interop.masked import is_masked
from ndfold._ndfold_core import Tensor, from_numpy
from ndfold._typing import Array

__all__ = ["asarray"]


def asarray(x: Array, /) -> Tensor:
    """A Tensor on the memory of `x`, which it keeps alive. Read-only memory stays read-only.

    `x` is anything that the reductions take. Lists and scalars have no such memory and are copied.
    """
    if is_masked(x):
        raise TypeError("asarray: a Tensor has no mask; pass the masked array to the reduction")
    native = to_native("asarray", x)
    return native if isinstance(native, Tensor) else convert("asarray", from_numpy, native)
