"""JAX arrays."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._interop.dlpack import check_dtype, from_dlpack, is_on_gpu
from ndfold._interop.kind import Kind, Native, portable
from ndfold._interop.routine import Spec
from ndfold._interop.versions import OLDEST_JAX, OLDEST_JAX_FOR_TRACERS, require
from ndfold._ndfold_core import DType, Op, Tensor, apply, is_on_loan, result_dtypes
from ndfold._typing import Array

_DOUBLE = (DType.float64, DType.complex128)


class JaxKind(Kind):
    """With x64 off, JAX narrows 64-bit arrays without a word. So results are narrowed here."""

    def matches(self, x: object) -> bool:
        return isinstance(x, getattr(sys.modules.get("jax"), "Array", ()))

    def to_native(self, x: Array) -> Tensor:
        if self.is_traced(x):
            raise TypeError(
                "a JAX tracer has no values to read; pass it straight to an ndfold function, or as "
                "an argument of the function that ndfold transforms"
            )
        check_dtype(x.dtype.name)
        if x.is_deleted():
            raise ValueError("the JAX array has been deleted or donated")
        return from_dlpack(x, on_gpu=is_on_gpu(x))

    def to_destination(self, out: Array) -> Tensor:
        raise TypeError("out cannot be a JAX array, since those are immutable")

    def compute(self, op: Op, inputs: list[Native], attributes: dict[str, Any]) -> Any:
        if held_as(DType.float64) == np.float64:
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
        require("jax", OLDEST_JAX)
        jax = sys.modules["jax"]
        dtype = held_as(result.dtype)
        result = _rounded(result, dtype)
        if is_on_loan(result):  # JAX could share it, and keep every view of a view alive.
            result = result.copy()
        if result.device == "cpu" or result.dtype != dtype:
            return jax.device_put(on_host(result, dtype), like.device if like.committed else None)
        # JAX takes only dense memory.
        result = portable(result)
        # JAX knows nothing of our stream, and could reuse the input's memory while it is read.
        return jax.dlpack.from_dlpack(result).block_until_ready()

    def is_traced(self, x: Array) -> bool:
        return isinstance(x, sys.modules["jax"].core.Tracer)

    def spec_of(self, x: Array) -> Spec:
        require("jax", OLDEST_JAX_FOR_TRACERS, "under jit, grad or vmap")
        check_dtype(x.dtype.name)
        if not all(isinstance(length, int) for length in x.shape):
            raise TypeError(f"a shape must be known while tracing, not symbolic as {x.shape} is")
        return Spec(x.shape, DType[x.dtype.name])


def _stands_for(result: Tensor, usual: DType) -> bool:
    return usual is result.dtype or usual in _DOUBLE


def _rounded(result: Tensor, dtype: np.dtype[Any]) -> Tensor:
    return result.astype(dtype) if result.dtype in _DOUBLE and result.dtype != dtype else result


def held_as(dtype: DType) -> Any:
    """The dtype that JAX keeps such values in, as it is set up on this thread."""
    return sys.modules["jax"].dtypes.canonicalize_dtype(dtype.dtype)


def on_host(result: Tensor, dtype: np.dtype[Any]) -> NDArray[Any]:
    """The result in `dtype`, which `held_as` gave. This does not call JAX."""
    wide = np.asarray(_rounded(result, dtype).to("cpu"))
    if wide.dtype == dtype:
        return wide
    narrow = wide.astype(dtype)
    if dtype.kind in "iu" and (lost := wide[narrow != wide]).size:
        raise OverflowError(
            f"the result {lost[0]} does not fit JAX's {dtype}; turn on jax_enable_x64, "
            f"or compute in {dtype}, which wraps"
        )
    return narrow
