"""Arrays that are known only by DLPack."""

import weakref
from typing import Any

import numpy as np

from ndfold._interop.kind import Kind, portable
from ndfold._interop.wrappers import unwrap
from ndfold._ndfold_core import (
    DType,
    Tensor,
    current_stream,
    dlpack_device,
    from_dlpack_capsule,
    is_on_loan,
    is_read_on_gpu,
    with_owner_of,
)
from ndfold._typing import Array

_DTYPE_NAMES = frozenset(DType.__members__)

# Our views of other libraries' memory, by the `id` of the object that each has become.
_HANDED_OUT: dict[int, Tensor] = {}


def check_dtype(name: str) -> None:
    """Refuse a dtype by its name, which a capsule does not carry."""
    if name not in _DTYPE_NAMES:
        raise TypeError(f"unsupported dtype {name}")


def is_on_gpu(x: Array) -> bool:
    """Whether `x` says that it is in memory which a GPU is to read."""
    return is_read_on_gpu(tuple(map(int, x.__dlpack_device__())))


def _is_read_on(x: Array, device: str) -> bool:
    try:
        return (
            not is_on_gpu(x) if device == "cpu" else dlpack_device(device) == x.__dlpack_device__()
        )
    except BufferError:  # A device that we cannot read at all.
        return False


def from_dlpack(
    x: Array, *, on_gpu: bool, holder: object = None, always_writable: bool = False, **requests: Any
) -> Tensor:
    """A view on `x`, ready to be read on this thread's stream.

    `holder` is what `remember` was given, if that is not `x`. The requests are the protocol's.
    Before version 1.0 it cannot say whether `x` may be written, so `always_writable` decides.
    """
    ordering = {"stream": current_stream()} if on_gpu else {}
    try:
        capsule = x.__dlpack__(max_version=(1, 0), **ordering, **requests)
    except TypeError:  # How the protocol tells a producer from before version 1.0.
        capsule = x.__dlpack__(**ordering)
    return from_capsule(capsule, x if holder is None else holder, always_writable=always_writable)


def from_capsule(capsule: Any, holder: object, *, always_writable: bool) -> Tensor:
    """The same for a capsule that is already made."""
    view = from_dlpack_capsule(capsule, always_writable)
    earlier = _HANDED_OUT.get(id(holder))
    return view if earlier is None else with_owner_of(view, earlier)


def remember(view: Tensor, holder: object) -> None:
    """Note that another library's `holder` now keeps `view` alive.

    When it comes back, the memory's first owner is held in its place. Otherwise a loop that takes
    a view of a view would keep every one of them.
    """
    if is_on_loan(view) and hasattr(type(holder), "__weakref__") and id(holder) not in _HANDED_OUT:
        _HANDED_OUT[id(holder)] = view
        weakref.finalize(holder, _HANDED_OUT.pop, id(holder))


class DLPackKind(Kind):
    """Results come back through the array's namespace if it has one, else as Tensors."""

    def matches(self, x: object) -> bool:
        return hasattr(x, "__dlpack__")

    def unwrap(self, x: Array) -> Array:
        return unwrap(x)

    def to_native(self, x: Array) -> Tensor:
        return from_dlpack(x, on_gpu=is_on_gpu(x))

    def to_device(self, x: Array, device: str | None, *, never_copy: bool) -> Tensor:
        """As `to_native`, but the producer is asked for `device`, and told if it must not copy."""
        requests: dict[str, Any] = {"copy": False} if never_copy else {}
        if device is None or _is_read_on(x, device):
            return from_dlpack(x, on_gpu=is_on_gpu(x), **requests)
        try:
            requests["dl_device"] = dlpack_device(device)
            return from_dlpack(x, on_gpu=device != "cpu", **requests)
        except BufferError:
            if never_copy:
                raise
            return self.to_native(x)  # It cannot move its memory, but we may be able to.

    def has_memory(self, x: Array) -> bool:
        if unwrap(x) is not x:
            np.asarray(x, copy=False)  # Only the object knows, and it raises ValueError to say no.
        return True

    def to_destination(self, out: Array) -> Tensor:
        if unwrap(out) is not out:
            raise TypeError(f"out cannot be a {type(out).__name__}, whose memory is its own")
        return self.to_native(out)

    def from_native(self, result: Tensor, like: Array) -> Array:
        if not hasattr(like, "__array_namespace__"):
            return result
        view = portable(result)
        array = like.__array_namespace__().from_dlpack(view)
        remember(view, array)
        return array
