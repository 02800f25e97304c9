"""What the array API standard asks a namespace to say about itself."""

import sys
from types import ModuleType
from typing import Any

from ndfold._dtypes import isdtype
from ndfold._ndfold_core import DType, cuda_devices, device_name
from ndfold._typing import DTypeLike

# Each revision keeps what those before it require of the functions that we offer.
API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


def namespace_for(api_version: str | None) -> ModuleType:
    """The package itself, if it follows that revision of the standard."""
    if api_version is not None and api_version not in API_VERSIONS:
        raise ValueError(f"version {api_version!r} of the array API standard is not supported")
    return sys.modules["ndfold"]


class NamespaceInfo:
    """The standard's inspection functions. Every device holds the same dtypes."""

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional features there are."""
        return {"boolean indexing": True, "data-dependent shapes": False, "max dimensions": 64}

    def default_device(self) -> str:
        """Where new tensors live."""
        return "cpu"

    def devices(self) -> tuple[str, ...]:
        """The CPU and each usable GPU."""
        return ("cpu", *cuda_devices())

    def default_dtypes(self, *, device: str | None = None) -> dict[str, DType]:
        """The dtypes of Python's numbers, and of positions."""
        _check(device)
        return {
            "real floating": DType.float64,
            "complex floating": DType.complex128,
            "integral": DType.int64,
            "indexing": DType.int64,
        }

    def dtypes(self, *, device: str | None = None, kind: DTypeLike = None) -> dict[str, DType]:
        """The standard's dtypes of a `kind`, by name. It has none for float16 and bfloat16."""
        _check(device)
        return {
            dtype.name: dtype
            for dtype in DType
            if dtype not in (DType.float16, DType.bfloat16)
            and (kind is None or isdtype(dtype, kind))
        }


def namespace_info() -> NamespaceInfo:
    """The standard's inspection functions."""
    return NamespaceInfo()


def _check(device: str | None) -> None:
    if device is not None:
        device_name(device)
