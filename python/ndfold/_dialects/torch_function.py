"""What torch's functions share: their other keywords, and their way with `out`."""

import warnings
from typing import Any

from ndfold._dialects.aliases import Aliases
from ndfold._dialects.function import Function
from ndfold._dialects.torch_autocast import apply_autocast
from ndfold._interop.kinds import is_traced, to_operand
from ndfold._interop.torch import TorchKind
from ndfold._ndfold_core import Op, apply, find_op, parse_dtype, result_shape
from ndfold._typing import Array

# A function takes NumPy's names for its parameters too.
numpy_keywords = Aliases(axis="dim", keepdims="keepdim", a="input", x="input", A="input")

_TORCH = TorchKind()
_COPY = find_op("astype")


class TorchFunction(Function):
    """An `out` that is a torch tensor is resized to fit."""

    def _apply(self, *inputs: Array, out: Array = None, **attributes: Any) -> Any:
        return apply_like_torch(self._op, *inputs, out=out, **attributes)


def apply_like_torch(op: Op, *inputs: Array, out: Array, **attributes: Any) -> Any:
    """As `apply`. Several results take a tuple for `out`. Any `out` stops autocast."""
    try:
        if out is None:
            return apply_autocast(op, *inputs, **attributes)
        return _apply_into(op, inputs, out, attributes)
    except ValueError as error:  # From reading an option, before the table could rename it.
        raise RuntimeError(*error.args) from None


def _apply_into(op: Op, inputs: tuple[Array, ...], out: Array, attributes: dict[str, Any]) -> Any:
    if any(map(is_traced, inputs)):
        raise RuntimeError(f"{op.name}: out cannot be used where a gradient is due")
    if isinstance(out, tuple | list):
        return _fill_each(op, apply(op, *inputs, **attributes), out)
    shape = result_shape(op, *[to_operand(op.name, x) for x in inputs], **attributes)
    if not _TORCH.matches(out) or out.shape == shape:
        return apply(op, *inputs, out=out, **attributes)
    # It is resized last, since the call may yet fail, and may read it.
    result = apply(op, *inputs, out=out.new_empty(shape), **attributes)
    _resize(op, out, shape)
    return out.copy_(result)


def _fill_each(op: Op, results: Any, outs: Any) -> tuple[Array, ...]:
    if not isinstance(results, tuple) or len(results) != len(outs):
        raise TypeError(f"{op.name}: out must have one tensor for each result, got {len(outs)}")
    for result, out in zip(results, outs, strict=True):
        if parse_dtype(out.dtype) is not parse_dtype(result.dtype):
            raise RuntimeError(f"{op.name}: out is {out.dtype} but the result is {result.dtype}")
    for result, out in zip(results, outs, strict=True):
        if _TORCH.matches(out):
            _resize(op, out, tuple(result.shape))
        apply(_COPY, result, dtype=result.dtype, out=out)
    return tuple(outs)


def _resize(op: Op, out: Array, shape: tuple[int, ...]) -> None:
    if out.shape == shape:
        return
    if out.numel():
        message = f"{op.name}: out was resized from {tuple(out.shape)} to {shape}"
        warnings.warn(message, stacklevel=7)
    out.resize_(shape)
