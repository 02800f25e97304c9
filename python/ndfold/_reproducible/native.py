"""ndfold's ops on the tensors that reach a kernel.

Autograd and subclasses have been dealt with by then, so a tensor is no more than its memory.
"""

from typing import Any

import torch

from ndfold._ndfold_core import DType, Op, Tensor, apply, from_dlpack_capsule
from ndfold._typing import Array

FLOATS = {
    torch.float16: DType.float16,
    torch.bfloat16: DType.bfloat16,
    torch.float32: DType.float32,
    torch.float64: DType.float64,
}
HALVES = (torch.float16, torch.bfloat16)


def view(x: Array) -> Tensor:
    """The memory of `x`."""
    return from_dlpack_capsule(torch.to_dlpack(x), True)


def fill(out: Array, op: Op, *inputs: Array, **attributes: Any) -> Array:
    """`out`, with the op's result in it."""
    apply(op, *map(view, inputs), out=view(out), **attributes)
    return out


def to_torch(result: Tensor) -> Array:
    """A contiguous copy. torch could not resize a tensor on ndfold's memory."""
    return torch.from_dlpack(result.__dlpack__()).clone(memory_format=torch.contiguous_format)


def widened(x: Array) -> Array:
    """`x` in the dtype that its arithmetic is done in."""
    return x.float() if x.dtype in HALVES else x
