"""What this build and this machine can do on a GPU."""

from ndfold._ndfold_core import cuda_devices, cuda_is_built, cuda_synchronize

__all__ = ["device_count", "devices", "is_built", "synchronize"]


def is_built() -> bool:
    """Whether this build has the CUDA back end."""
    return cuda_is_built()


def devices() -> list[str]:
    """The GPUs that have memory pools and that this build has code for, such as "cuda:1"."""
    return cuda_devices()


def device_count() -> int:
    """The number of usable GPUs: 0 without the back end or without a driver."""
    return len(cuda_devices())


def synchronize(device: str = "cuda") -> None:
    """Wait for all the work on a GPU, and let go of the arrays that were kept alive for it."""
    cuda_synchronize(device)
