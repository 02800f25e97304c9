"""What `torch.autocast` does to torch's functions, done to those of the dialect."""

import sys
from typing import Any

from ndfold._interop.torch import require_supported
from ndfold._ndfold_core import Op, apply
from ndfold._typing import Array


def _functions(names: str) -> frozenset[str]:
    return frozenset(f"torch.{name}" for name in names.split())


# The ops that torch's autocast_mode.h and autocast_mode.cpp list, and those that call them.
_IN_FLOAT32 = {
    "cpu": _functions("prod prod(dim) quantile nanquantile trace nn.functional.cross_entropy"),
    "cuda": _functions(
        "sum prod prod(dim) cumsum cumprod logsumexp softmax log_softmax special.logsumexp "
        "special.softmax special.log_softmax linalg.vector_norm linalg.matrix_norm linalg.norm "
        "nn.functional.layer_norm nn.functional.rms_norm nn.functional.group_norm "
        "nn.functional.cross_entropy"
    ),
}
_PRODUCTS = "linalg.vecdot matmul mm bmm addmm nn.functional.linear"
_IN_LOWER_PRECISION = {"cpu": _functions(_PRODUCTS), "cuda": _functions(f"{_PRODUCTS} mv")}
_IN_THE_WIDER = {"cpu": frozenset(), "cuda": _functions("dot tensordot")}
# torch casts only their deviations, so here only the result has autocast's dtype.
_ROUNDED_TO_LOWER = _functions("cov corrcoef")
# These may give one of their elements, and take the position in the dtype of another operand.
_NEED_A_CAST = _functions("quantile nanquantile")


def apply_autocast(op: Op, *inputs: Array, **attributes: Any) -> Any:
    """As `apply`, for a call with no `out`."""
    inputs, attributes = follow_autocast(op, inputs, attributes)
    return apply(op, *inputs, **attributes)


def follow_autocast(
    op: Op, inputs: tuple[Array, ...], attributes: dict[str, Any]
) -> tuple[tuple[Array, ...], dict[str, Any]]:
    """The call as the autocast of its device would change it. Dynamo traces this."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(inputs[0], torch.Tensor):
        return inputs, attributes
    require_supported()
    device = "cuda" if inputs[0].is_cuda else "cpu"
    if not torch.is_autocast_enabled(device):
        return inputs, attributes

    def is_eligible(x: Array) -> bool:
        return isinstance(x, torch.Tensor) and x.is_floating_point() and x.dtype != torch.float64

    def cast_to(dtype: object) -> tuple[Array, ...]:
        return tuple(x.to(dtype) if is_eligible(x) else x for x in inputs)

    name = _name_of(op)
    if name in _IN_THE_WIDER[device]:
        is_mixed = len({x.dtype for x in inputs if is_eligible(x)}) > 1
        return cast_to(torch.float32) if is_mixed else inputs, attributes
    if name in _IN_LOWER_PRECISION[device] or _calls_mm(name, inputs, attributes):
        return cast_to(torch.get_autocast_dtype(device)), attributes
    if name in _ROUNDED_TO_LOWER and is_eligible(inputs[0]):
        is_wide = any(getattr(x, "dtype", None) == torch.float64 for x in inputs)
        lower = {} if is_wide else {"round_to": torch.get_autocast_dtype(device)}
        return inputs, attributes | lower
    if name not in _IN_FLOAT32[device] or attributes.get("dtype") is not None:
        return inputs, attributes
    if name in _NEED_A_CAST:
        return cast_to(torch.float32), attributes
    # float32 holds every half, so only the result has to change, and the input needs no copy.
    return inputs, (attributes | {"round_to": "float32"} if is_eligible(inputs[0]) else attributes)


def _calls_mm(name: str, inputs: tuple[Array, ...], attributes: dict[str, Any]) -> bool:
    """In torch, `tensordot` does unless it sums over every axis."""
    if name != "torch.tensordot":
        return False
    summed = attributes["axis"] if "axis" in attributes else len(attributes["axes"])
    return bool(inputs[0].ndim + inputs[1].ndim > 2 * summed)


def _name_of(op: Op) -> str:
    if not sys.modules["torch"].compiler.is_dynamo_compiling():
        return op.name
    from ndfold._interop import torch_graph  # It loads the compiler, which takes seconds.

    return torch_graph.name_of(op)
