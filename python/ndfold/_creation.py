"""New row-major arrays. They are Tensors, unless an argument is an array of another kind.

`dtype` defaults to float64 where no argument implies one, and `device` to the CPU.
"""

import sys
from typing import Any, SupportsIndex

import numpy as np

from ndfold._conversion import asarray
from ndfold._interop.host import NumPyKind
from ndfold._interop.kinds import (
    convert,
    is_traced,
    kind_of,
    leading_operand,
    to_native,
    to_operand,
)
from ndfold._ndfold_core import DType, Op, Tensor, apply, find_op
from ndfold._typing import Array, DTypeLike, Integers

__all__ = [
    "arange",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "identity",
    "linspace",
    "logspace",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]

_EMPTY = find_op("empty")
_ZEROS = find_op("zeros")
_ONES = find_op("ones")
_FULL = find_op("full", gives_scalars=False)
_EMPTY_LIKE = find_op("empty_like", gives_scalars=False)
_ZEROS_LIKE = find_op("zeros_like", gives_scalars=False)
_ONES_LIKE = find_op("ones_like", gives_scalars=False)
_FULL_LIKE = find_op("full_like", gives_scalars=False)
_EYE = find_op("eye")
_IDENTITY = find_op("identity")
_ARANGE = find_op("arange")
_LINSPACE = find_op("linspace")
_LOGSPACE = find_op("logspace")

_NUMBERS = (bool, int, float, complex)


def empty(shape: Integers, dtype: DTypeLike = None, *, device: str | None = None) -> Tensor:
    """A Tensor whose elements are not initialised."""
    return _new(_EMPTY, shape=shape, dtype=dtype, device=device)


def zeros(shape: Integers, dtype: DTypeLike = None, *, device: str | None = None) -> Tensor:
    """A Tensor of zeros."""
    return _new(_ZEROS, shape=shape, dtype=dtype, device=device)


def ones(shape: Integers, dtype: DTypeLike = None, *, device: str | None = None) -> Tensor:
    """A Tensor of ones."""
    return _new(_ONES, shape=shape, dtype=dtype, device=device)


def full(
    shape: Integers, fill_value: Array, dtype: DTypeLike = None, *, device: str | None = None
) -> Array:
    """`fill_value`, a number or an array, broadcast to `shape`. A Python integer must fit."""
    if not _has_array(fill_value):
        fill_value = convert("full", asarray, fill_value, dtype)
    return apply(_FULL, fill_value, shape=shape, dtype=dtype, device=device)


def empty_like(
    prototype: Array,
    /,
    dtype: DTypeLike = None,
    *,
    shape: Integers | None = None,
    device: str | None = None,
) -> Array:
    """As `empty`, with the kind of `prototype`, and by default its shape, dtype and device."""
    return apply(_EMPTY_LIKE, _model(prototype), dtype=dtype, shape=shape, device=device)


def zeros_like(
    a: Array, dtype: DTypeLike = None, *, shape: Integers | None = None, device: str | None = None
) -> Array:
    """As `zeros`, with the kind of `a`, and by default its shape, dtype and device."""
    return apply(_ZEROS_LIKE, _model(a), dtype=dtype, shape=shape, device=device)


def ones_like(
    a: Array, dtype: DTypeLike = None, *, shape: Integers | None = None, device: str | None = None
) -> Array:
    """As `ones`, with the kind of `a`, and by default its shape, dtype and device."""
    return apply(_ONES_LIKE, _model(a), dtype=dtype, shape=shape, device=device)


def full_like(
    a: Array,
    fill_value: Array,
    dtype: DTypeLike = None,
    *,
    shape: Integers | None = None,
    device: str | None = None,
) -> Array:
    """As `full`, with the kind of `a`, and by default its shape, dtype and device."""
    model = _model(a)
    fill = fill_value if is_traced(fill_value) else to_operand("full_like", fill_value)
    if isinstance(fill, Tensor) and isinstance(kind_of(model), NumPyKind):
        fill = np.asarray(fill.to("cpu"))  # Or its kind would be the result's.
    return apply(_FULL_LIKE, model, fill, dtype=dtype, shape=shape, device=device)


def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: SupportsIndex = 0,
    dtype: DTypeLike = None,
    *,
    device: str | None = None,
) -> Tensor:
    """N by M zeros, with ones on the diagonal that lies `k` above the main one."""
    if isinstance(k, int):  # A diagonal past 64 bits is as empty as the last one within them.
        k = max(-sys.maxsize, min(k, sys.maxsize))
    return _new(_EYE, shape=(N, N if M is None else M), offset=k, dtype=dtype, device=device)


def identity(n: SupportsIndex, dtype: DTypeLike = None, *, device: str | None = None) -> Tensor:
    """The n by n identity matrix."""
    return _new(_IDENTITY, shape=(n,), dtype=dtype, device=device)


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = None,
    dtype: DTypeLike = None,
    *,
    device: str | None = None,
) -> Tensor:
    """From `start` in steps, to just before `stop`. A single bound is `stop`.

    Integers are exact, and give int64. Other ranges are computed in float64 and rounded once.
    """
    if stop is None:
        start, stop = None, start
    bounds = (0 if start is None else start, stop, 1 if step is None else step)
    return _new(_ARANGE, range=tuple(map(_number, bounds)), dtype=dtype, device=device)


def linspace(
    start: Array,
    stop: Array,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: SupportsIndex = 0,
    *,
    device: str | None = None,
) -> Any:
    """`num` evenly spaced samples, computed in float64 or complex128 and rounded once.

    The ends broadcast, and the samples lie along a new `axis`. Without `endpoint` they stop one
    step short. With `retstep` the result is (samples, step). An integer `dtype` rounds down.
    """
    options = {"endpoint": endpoint, "with_step": retstep, "axis": axis, "device": device}
    return _spaced(_LINSPACE, (start, stop), num, dtype=dtype, **options)


def logspace(
    start: Array,
    stop: Array,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    base: Array = 10.0,
    dtype: DTypeLike = None,
    axis: SupportsIndex = 0,
    *,
    device: str | None = None,
) -> Array:
    """`base` to the powers in `linspace(start, stop, num)`. It broadcasts with the ends."""
    options = {"endpoint": endpoint, "axis": axis, "device": device}
    return _spaced(_LOGSPACE, (start, stop, base), num, dtype=dtype, **options)


def _new(op: Op, **attributes: Any) -> Tensor:
    tensor: Tensor = apply(op, **attributes)
    return tensor


def _has_array(*operands: Array) -> bool:
    is_numpy = any(isinstance(x, np.ndarray) for x in operands)
    return is_numpy or leading_operand(operands) is not None


def _model(a: Array) -> Array:
    # Its values are not read, so no gradient is lost.
    if getattr(a, "requires_grad", False):
        return a.detach()
    return a if _has_array(a) else asarray(a)


def _number(bound: Any) -> Any:
    if type(bound) in _NUMBERS or bound is None:
        return bound
    array = to_native("arange", bound)
    if array.ndim > 0:
        raise TypeError(f"arange: a range is made of numbers, got shape {array.shape}")
    return array.item()


def _spaced(op: Op, operands: tuple[Array, ...], num: SupportsIndex, **attributes: Any) -> Any:
    if num is None:
        raise TypeError(f"{op.name}: num is an integer, got None")
    if not _has_array(*operands):
        # One Tensor makes the results Tensors. A number must stay weak if any operand is not.
        if all(type(x) in _NUMBERS for x in operands):
            widest = DType.complex128 if type(operands[0]) is complex else DType.float64
            operands = (convert(op.name, asarray, operands[0], widest), *operands[1:])
        else:
            operands = tuple(
                x if type(x) in _NUMBERS else convert(op.name, asarray, x) for x in operands
            )
    return apply(op, *operands, samples=num, **attributes)
