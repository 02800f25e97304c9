"""JAX arrays."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._interop.dlpack import check_dtype, from_dlpack, is_on_gpu
from ndfold._interop.kind import Kind, Native, portable
from ndfold._ndfold_core import DType, Op, Tensor, apply, result_dtypes
from ndfold._typing import Array

_DOUBLE = (DType.float64, DType.complex128)


class JaxKind(Kind):
    """With x64 off, JAX narrows 64-bit arrays without a word. So results are narrowed here."""

    def matches(self, x: object) -> bool:
        return isinstance(x, getattr(sys.modules.get("jax"), "Array", ()))

    def to_native(self, x: Array) -> Tensor:
        if isinstance(x, sys.modules["jax"].core.Tracer):
            raise TypeError("a JAX tracer has no values; call ndfold outside jit, grad and vmap")
        check_dtype(x.dtype.name)
        if x.is_deleted():
            raise ValueError("the JAX array has been deleted or donated")
        return from_dlpack(x, on_gpu=is_on_gpu(x))

    def to_destination(self, out: Array) -> Tensor:
        raise TypeError("out cannot be a JAX array, since those are immutable")

    def compute(self, op: Op, inputs: list[Native], attributes: dict[str, Any]) -> Any:
        if _held_as(DType.float64) == np.float64:
            return apply(op, *inputs, **attributes)
        usual = result_dtypes(op, *inputs, **attributes)
        if not any(dtype in _DOUBLE for dtype in usual):
            return apply(op, *inputs, **attributes)
        # An op that has no use for `round_to` ignores it, and `from_native` narrows its result.
        rounded = apply(op, *inputs, **attributes | {"round_to": DType.float32})
        if len(usual) == 1 or all(map(_stands_for, rounded, usual)):
            return rounded
        # `round_to` has also made a float of an integer sum, which takes a second pass to keep.
        both = zip(rounded, apply(op, *inputs, **attributes), usual, strict=True)
        return tuple(narrow if _stands_for(narrow, dtype) else wide for narrow, wide, dtype in both)

    def from_native(self, result: Tensor, like: Array) -> Array:
        jax = sys.modules["jax"]
        held_as = _held_as(result.dtype)
        if result.dtype in _DOUBLE and result.dtype != held_as:
            result = result.astype(held_as)
        if result.device == "cpu" or result.dtype != held_as:
            return jax.device_put(
                _on_host(result, held_as), like.device if like.committed else None
            )
        # JAX takes only dense memory. A view of a JAX array is read-only, so this copies it.
        result = portable(result)
        # JAX knows nothing of our stream, and could reuse the input's memory while it is read.
        return jax.dlpack.from_dlpack(result).block_until_ready()


def _stands_for(result: Tensor, usual: DType) -> bool:
    return usual is result.dtype or usual in _DOUBLE


def _held_as(dtype: DType) -> Any:
    return sys.modules["jax"].dtypes.canonicalize_dtype(dtype.dtype)


def _on_host(result: Tensor, dtype: np.dtype[Any]) -> NDArray[Any]:
    wide = np.asarray(result.to("cpu"))
    if wide.dtype == dtype:
        return wide
    narrow = wide.astype(dtype)
    if dtype.kind in "iu" and (lost := wide[narrow != wide]).size:
        raise OverflowError(
            f"the result {lost[0]} does not fit JAX's {dtype}; turn on jax_enable_x64, "
            f"or compute in {dtype}, which wraps"
        )
    return narrow
