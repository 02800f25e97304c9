"""New Tensors, of 32 bits unless `dtype` says otherwise."""

from typing import Any, SupportsIndex

import ndfold as nf
from ndfold._typing import Array, DTypeLike, Integers
from ndfold.mindspore._dtypes import is_inexact, read_dtype
from ndfold.mindspore._tensor import Tensor, like_mindspore, to_native, wrap

__all__ = [
    "arange",
    "array",
    "asarray",
    "asfarray",
    "eye",
    "full",
    "identity",
    "linspace",
    "logspace",
    "ones",
    "zeros",
]


def asarray(a: Array, dtype: DTypeLike = None) -> Tensor:
    """`a` itself if it is a Tensor of that dtype. Any other array keeps its dtype by default."""
    dtype = read_dtype(dtype)
    if isinstance(a, Tensor) and dtype in (None, a.dtype):
        return a
    return wrap(to_native(a, dtype))


def array(obj: Array, dtype: DTypeLike = None, copy: bool = True, ndmin: int = 0) -> Tensor:
    """As `asarray`, but a copy by default, with axes put in front until there are `ndmin`."""
    tensor = asarray(obj, dtype)
    native = nf.array(tensor.native, copy=True if copy else None, ndmin=ndmin)
    return tensor if native is tensor.native else wrap(native)


def asfarray(a: Array, dtype: DTypeLike = nf.float32) -> Tensor:
    """As `asarray`, with float32 in place of a `dtype` that is not floating."""
    dtype = read_dtype(dtype)
    return asarray(a, dtype if dtype is None or is_inexact(dtype) else nf.float32)


def zeros(shape: Integers, dtype: DTypeLike = nf.float32) -> Tensor:
    """A Tensor of zeros."""
    return wrap(nf.zeros(_read_shape(shape), read_dtype(dtype, nf.float32)))


def ones(shape: Integers, dtype: DTypeLike = nf.float32) -> Tensor:
    """A Tensor of ones."""
    return wrap(nf.ones(_read_shape(shape), read_dtype(dtype, nf.float32)))


def full(shape: Integers, fill_value: Array, dtype: DTypeLike = None) -> Tensor:
    """`fill_value`, a number or an array, broadcast to `shape`."""
    return wrap(nf.full(_read_shape(shape), to_native(fill_value, read_dtype(dtype))))


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike = nf.float32,
) -> Tensor:
    """N by M zeros, with ones on the diagonal that lies `k` above the main one."""
    return wrap(nf.eye(N, M, k, read_dtype(dtype, nf.float32)))


def identity(n: SupportsIndex, dtype: DTypeLike = nf.float32) -> Tensor:
    """The n by n identity matrix."""
    return wrap(nf.identity(n, read_dtype(dtype, nf.float32)))


def arange(start: Any, stop: Any = None, step: Any = None, dtype: DTypeLike = None) -> Tensor:
    """As `ndfold.arange`. Without `stop`, `start` is the stop, even as a keyword."""
    bounds = [nf.asarray(bound) for bound in (start, stop, step) if bound is not None]
    usual = nf.float32 if any(is_inexact(bound.dtype) for bound in bounds) else nf.int32
    return wrap(nf.arange(start, stop, step, read_dtype(dtype, usual)))


@like_mindspore
def linspace(
    start: Array,
    stop: Array,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: SupportsIndex = 0,
) -> Any:
    """As `ndfold.linspace`, of one sample or more. The step is float32."""
    _check_spacing("linspace", num, endpoint, retstep)
    spaced = nf.linspace(start, stop, num, endpoint, retstep, read_dtype(dtype, nf.float32), axis)
    return (spaced[0], nf.astype(spaced[1], nf.float32)) if retstep else spaced


@like_mindspore
def logspace(
    start: Array,
    stop: Array,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike = None,
    axis: SupportsIndex = 0,
) -> Any:
    """As `ndfold.logspace`, of one sample or more."""
    _check_spacing("logspace", num, endpoint)
    return nf.logspace(start, stop, num, endpoint, base, read_dtype(dtype, nf.float32), axis)


def _read_shape(shape: Any) -> Any:
    return shape.tolist() if isinstance(shape, Tensor) else shape


def _check_spacing(caller: str, num: SupportsIndex, *flags: bool) -> None:
    for flag in flags:
        if not isinstance(flag, bool):
            raise TypeError(f"{caller}: expected True or False, got {flag!r}")
    if isinstance(num, SupportsIndex) and num.__index__() == 0:
        raise ValueError(f"{caller}: num must be at least 1, got 0")
