"""How MindSpore names dtypes and mixes them."""

from collections.abc import Sequence
from typing import Any

import ndfold as nf
from ndfold._ndfold_core import DType, parse_dtype
from ndfold._typing import DTypeLike

_BY_NAME = {"int": nf.int32, "uint": nf.uint32, "float": nf.float32, "complex": nf.complex64}


def read_dtype(dtype: DTypeLike, default: DType | None = None) -> DType | None:
    """Any dtype of ndfold's or MindSpore's. One that states no width has 32 bits."""
    if dtype is None:
        return default
    if isinstance(dtype, type) and dtype.__module__ == "builtins":
        dtype = dtype.__name__
    elif isinstance(dtype, str) or type(dtype).__module__.startswith("mindspore."):
        dtype = str(dtype).lower()
    return parse_dtype(_BY_NAME.get(dtype, dtype) if isinstance(dtype, str) else dtype)


def is_inexact(dtype: DType) -> bool:
    """Whether it is floating or complex."""
    return nf.isdtype(dtype, ("real floating", "complex floating"))


def promote(operands: Sequence[Any], *, divides: bool = False) -> list[Any]:
    """Cast the integer Tensors among floats, since there they never widen the result.

    The operands are ndfold's Tensors and Python's numbers.
    """
    inexact = [x.dtype for x in operands if isinstance(x, nf.Tensor) and is_inexact(x.dtype)]
    if not (inexact or divides or any(isinstance(x, float | complex) for x in operands)):
        return list(operands)
    target = nf.result_type(*inexact) if inexact else nf.float32
    return [
        x.astype(target) if isinstance(x, nf.Tensor) and not is_inexact(x.dtype) else x
        for x in operands
    ]
