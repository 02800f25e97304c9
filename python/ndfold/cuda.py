"""What this build and this machine can do on a GPU."""

from ndfold._ndfold_core import cuda_device_count, cuda_is_built

__all__ = ["device_count", "is_built"]


def is_built() -> bool:
    """Whether this build has the CUDA back end."""
    return cuda_is_built()


def device_count() -> int:
    """The number of usable GPUs: 0 without the back end or without a driver."""
    return cuda_device_count()
