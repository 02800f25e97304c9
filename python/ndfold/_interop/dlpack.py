"""Arrays that are known only by DLPack."""

from ndfold._interop.kind import Kind, portable
from ndfold._ndfold_core import DType, Tensor, current_stream, from_dlpack_capsule
from ndfold._typing import Array

_CUDA_DEVICE_TYPES = (2, 13)  # kDLCUDA, kDLCUDAManaged
_DTYPE_NAMES = frozenset(DType.__members__)


def check_dtype(name: str) -> None:
    """Refuse a dtype by its name, which a capsule does not carry."""
    if name not in _DTYPE_NAMES:
        raise TypeError(f"unsupported dtype {name}")


def is_on_gpu(x: Array) -> bool:
    """Whether `x` says that it is in CUDA memory."""
    return x.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES


def from_dlpack(x: Array, *, on_gpu: bool) -> Tensor:
    """A view on `x`, ready to be read on this thread's stream."""
    ordering = {"stream": current_stream()} if on_gpu else {}
    try:
        capsule = x.__dlpack__(max_version=(1, 0), **ordering)
    except TypeError:  # How the protocol tells a producer from before version 1.0.
        capsule = x.__dlpack__(**ordering)
    return from_dlpack_capsule(capsule)


class DLPackKind(Kind):
    """Results come back through the array's namespace if it has one, else as Tensors."""

    def matches(self, x: object) -> bool:
        return hasattr(x, "__dlpack__")

    def to_native(self, x: Array) -> Tensor:
        return from_dlpack(x, on_gpu=is_on_gpu(x))

    def from_native(self, result: Tensor, like: Array) -> Array:
        if not hasattr(like, "__array_namespace__"):
            return result
        return like.__array_namespace__().from_dlpack(portable(result))
