"""Making Tensors of other things."""

import operator

from ndfold._interop.dlpack import DLPackKind
from ndfold._interop.kind import Native
from ndfold._interop.kinds import convert, kind_of, read
from ndfold._ndfold_core import Tensor, apply, device_name, find_op, from_numpy, parse_dtype
from ndfold._typing import Array, DTypeLike

__all__ = ["array", "asarray", "from_dlpack"]

_ASTYPE = find_op("astype")
_COPY = find_op("copy")
_MOST_DIMENSIONS = 64


def asarray(
    obj: Array, /, dtype: DTypeLike = None, *, device: str | None = None, copy: bool | None = None
) -> Tensor:
    """`obj` as a Tensor, on its own memory unless that cannot be.

    `obj` is an array of any library, a buffer, a number, or nested sequences of these. Shared
    memory is kept alive, and stays read-only if it was. `copy=True` always copies, and
    `copy=False` raises ValueError rather than copy. A Python integer must fit in `dtype`; other
    values are cast as by `astype`.
    """
    if type(obj) is Tensor and dtype is None and device is None and copy is None:
        return obj
    return convert("asarray", _to_tensor, obj, dtype, device, copy)


def array(
    obj: Array,
    /,
    dtype: DTypeLike = None,
    *,
    device: str | None = None,
    copy: bool | None = True,
    ndmin: int = 0,
) -> Tensor:
    """As `asarray`, but a copy by default, with axes put in front until there are `ndmin`."""
    ndmin = convert("array", operator.index, ndmin)
    if ndmin > _MOST_DIMENSIONS:
        raise ValueError(f"array: ndmin must be at most {_MOST_DIMENSIONS}, got {ndmin}")
    tensor = convert("array", _to_tensor, obj, dtype, device, copy)
    return tensor if ndmin <= tensor.ndim else tensor[(None,) * (ndmin - tensor.ndim)]


def from_dlpack(x: Array, /, *, device: str | None = None, copy: bool | None = None) -> Tensor:
    """As `asarray`, for an array that has `__dlpack__`. Its producer is asked for `device`."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: {type(x).__name__} has no __dlpack__ method")
    return convert("from_dlpack", _to_tensor, x, None, device, copy)


def _to_tensor(obj: Array, dtype: DTypeLike, device: str | None, copy: bool | None) -> Tensor:
    if isinstance(copy, str):
        raise ValueError(f"copy must be True, False or None, got {copy!r}")
    never_copy = copy is not None and not copy
    dtype = None if dtype is None else parse_dtype(dtype)
    kind = kind_of(obj)
    device = None if device is None else device_name(device)
    is_new = kind.is_nested(obj)
    if never_copy and not kind.has_memory(obj):
        raise ValueError(f"copy=False, but this {type(obj).__name__} has no memory to share")
    if isinstance(kind, DLPackKind) and kind.unwrap(obj) is obj:
        native: Native = kind.to_device(obj, device, never_copy=never_copy)
    else:
        native = read(obj, dtype)
    source = tensor = native if isinstance(native, Tensor) else from_numpy(native)
    if dtype is not None and dtype is not tensor.dtype:
        if never_copy:
            raise ValueError(f"copy=False, but a cast from {tensor.dtype} to {dtype} is a copy")
        tensor = apply(_ASTYPE, tensor, dtype=dtype)
    if device is not None and device != tensor.device:
        if never_copy:
            raise ValueError(f"copy=False, but a move from {tensor.device} to {device} is a copy")
        tensor = tensor.to(device)
    return apply(_COPY, tensor) if copy and tensor is source and not is_new else tensor
