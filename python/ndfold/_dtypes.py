"""Questions about dtypes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ndfold import _ndfold_core
from ndfold._interop.kinds import convert
from ndfold._ndfold_core import DType, parse_dtype
from ndfold._typing import Array, DTypeLike

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_SIGNED = (DType.int8, DType.int16, DType.int32, DType.int64)
_UNSIGNED = (DType.uint8, DType.uint16, DType.uint32, DType.uint64)
_REAL = (DType.float16, DType.bfloat16, DType.float32, DType.float64)
_COMPLEX = (DType.complex64, DType.complex128)
_KINDS = {
    "bool": (DType.bool,),
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": _SIGNED + _UNSIGNED,
    "real floating": _REAL,
    "complex floating": _COMPLEX,
    "numeric": _SIGNED + _UNSIGNED + _REAL + _COMPLEX,
}


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating dtype. `nmant` and `nexp` count the bits of its two fields."""

    dtype: DType
    bits: int
    nmant: int
    nexp: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    smallest_subnormal: float

    @property
    def tiny(self) -> float:
        """NumPy's other name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    dtype: DType
    bits: int
    max: int
    min: int


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    """The limits of a floating dtype, or of each part of a complex one, as Python numbers."""
    import ml_dtypes

    dtype = _dtype_of("finfo", type)
    if dtype not in _REAL + _COMPLEX:
        raise ValueError(f"finfo: {dtype} is not a floating or complex dtype")
    info = ml_dtypes.finfo(dtype.dtype)  # type: ignore[no-untyped-call]
    limits = (info.eps, info.max, info.min, info.smallest_normal, info.smallest_subnormal)
    return FloatInfo(parse_dtype(info.dtype), info.bits, info.nmant, info.nexp, *map(float, limits))


def iinfo(type: DTypeLike | Array, /) -> IntegerInfo:
    """The limits of an integer dtype."""
    dtype = _dtype_of("iinfo", type)
    if dtype not in _SIGNED + _UNSIGNED:
        raise ValueError(f"iinfo: {dtype} is not an integer dtype")
    info = np.iinfo(dtype.dtype)
    return IntegerInfo(dtype, info.bits, info.max, info.min)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether `dtype` is of a kind, or of one of a tuple of kinds.

    A kind is a dtype, or "bool", "signed integer", "unsigned integer", "integral",
    "real floating", "complex floating" or "numeric".
    """
    members: list[DType] = []
    for one in kind if isinstance(kind, tuple) else (kind,):
        if not isinstance(one, str):
            members.append(convert("isdtype", parse_dtype, one))
        elif one in _KINDS:
            members.extend(_KINDS[one])
        else:
            raise ValueError(f"isdtype: {one!r} is not one of the kinds {', '.join(_KINDS)}")
    return convert("isdtype", parse_dtype, dtype) in members


def result_type(*arrays_and_dtypes: DTypeLike | Array) -> DType:
    """The dtype that NumPy 2's promotion gives these arrays, dtypes and Python numbers."""
    operands = (
        x if type(x) in (bool, int, float, complex) else _dtype_of("result_type", x)
        for x in arrays_and_dtypes
    )
    return _ndfold_core.result_type(*operands)


def can_cast(
    from_: DTypeLike | Array,
    to: DTypeLike,
    /,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "safe",
) -> bool:
    """Whether NumPy 2's rule called `casting` allows the cast."""
    dtypes = _dtype_of("can_cast", from_), convert("can_cast", parse_dtype, to)
    return convert("can_cast", _ndfold_core.can_cast, *dtypes, casting)


def _dtype_of(caller: str, x: DTypeLike | Array) -> DType:
    is_array = not isinstance(x, type | DType) and hasattr(x, "dtype")
    return convert(caller, parse_dtype, x.dtype if is_array else x)
