"""The dtypes that can be reduced, and the narrow ones that are widened to them without loss."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._ndfold_core import DType
from ndfold._readers.stored import Read, Source, StoredTensor

_REAL = tuple(dtype.name for dtype in DType if not dtype.name.startswith("complex"))
_FLOAT8 = tuple(f"float8_{form}" for form in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"))
_WIDER = {
    **dict.fromkeys((*_FLOAT8, "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"), "float32"),
    **dict.fromkeys(("int2", "int4"), "int8"),
    **dict.fromkeys(("uint2", "uint4"), "uint8"),
}

RAW_DTYPES = (*_REAL, *_FLOAT8)
"""What raw elements can be said to be."""


def dtype_named(name: str) -> np.dtype[Any]:
    """NumPy's or ml_dtypes' dtype."""
    if name not in np.sctypeDict:
        import_module("ml_dtypes")  # It tells NumPy its names.
    return np.dtype(name)


def name_of(dtype: np.dtype[Any]) -> str:
    """A short name, which for raw elements and strings has their size."""
    if dtype.names is not None or dtype.subdtype is not None:
        return "record"
    return dtype.str[1:] if dtype.type in (np.void, np.str_, np.bytes_) else dtype.name


def reducible(tensor: StoredTensor, raw_dtype: str | None = None) -> StoredTensor:
    """The tensor with a source of real numbers in one of our dtypes, or with none.

    `raw_dtype` is given to raw elements of its size. Tensors that have a dtype keep it.
    """
    source = tensor.source
    if source is None:
        return tensor
    if raw_dtype is not None and tensor.dtype == f"V{(meant := dtype_named(raw_dtype)).itemsize}":
        tensor = replace(tensor, dtype=raw_dtype, holds_numbers=True)
        viewed = converted(source, meant, lambda block: block.view(meant))
        source = replace(viewed, is_mapped=source.is_mapped)
    if source.dtype.name in _WIDER:
        wider = np.dtype(_WIDER[source.dtype.name])
        source = replace(converted(source, wider, lambda block: block.astype(wider)), narrow=source)
    return replace(tensor, source=source if source.dtype.name in _REAL else None)


def converted(
    source: Source, dtype: np.dtype[Any], convert: Callable[[NDArray[Any]], NDArray[Any]]
) -> Source:
    """A source whose blocks pass through `convert`."""

    def open_converted() -> Read:
        read = source.open()
        return lambda region: convert(read(region))

    return replace(source, open=open_converted, dtype=dtype, is_mapped=False)
