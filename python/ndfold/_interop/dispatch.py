"""Calls whose operands the extension cannot read by itself."""

import functools
import importlib
from types import ModuleType
from typing import Any

from ndfold._interop.columns import Nullable
from ndfold._interop.dask import is_dask_array
from ndfold._interop.groups import plain_labels
from ndfold._interop.kinds import (
    convert,
    is_traced,
    kind_of,
    leading_operand,
    to_native,
    to_operand,
    unwrap,
    unwrap_condition,
)
from ndfold._interop.labels import lay_out
from ndfold._interop.masked import apply_masked, without_dialect
from ndfold._interop.nulls import apply_nullable
from ndfold._interop.tensorflow import outside_autograph
from ndfold._interop.times import apply_to_times, is_time
from ndfold._interop.torch import TorchKind, is_compiling, is_eager, outside_graph
from ndfold._interop.torch_names import check_names_of_out
from ndfold._interop.traced import call_traced
from ndfold._interop.wrappers import is_masked
from ndfold._ndfold_core import Op, Tensor, apply, is_recorded
from ndfold._typing import Array

_TORCH = TorchKind()


@outside_autograph
def apply_foreign(
    op: Op, /, *inputs: Array, where: Array = True, out: Array = None, **attributes: Any
) -> Any:
    """As the extension's `apply`, for operands of any kind."""
    if is_compiling() and out is None:
        from ndfold._interop import torch_graph

        if torch_graph.can_hold(inputs, where, attributes):
            return torch_graph.add_call(op, inputs, where, attributes)
    return outside_graph(_apply_now, op, inputs, where, out, attributes)


def _apply_now(
    op: Op, inputs: tuple[Array, ...], where: Array, out: Array, attributes: dict[str, Any]
) -> Any:
    if where is True and out is None and inputs and _TORCH.matches(inputs[0]) and is_eager():
        eager = _torch_eager()
        if eager.can_take(inputs, attributes):
            return eager.apply_eagerly(op, inputs, attributes)
    inputs, where = convert(op.name, _unwrap_operands, op.name, inputs, where, attributes)
    if op.name == "grouped" and isinstance(inputs[1], Nullable):
        inputs = (inputs[0], plain_labels(inputs[1]), *inputs[2:])
    if any(map(is_time, (*inputs, where, out))):
        return apply_to_times(op, inputs, where, out, attributes)
    if any(map(is_dask_array, (*inputs, where))):
        from ndfold._lazy.calls import LAZY_OPS, apply_lazily

        ours, renamed = without_dialect(op, attributes)
        if ours.name in LAZY_OPS:
            return apply_lazily(op.name, ours, inputs, where, out, renamed)
    if any(isinstance(x, Nullable) for x in inputs):
        return apply_nullable(op, inputs, where, out, attributes)
    if any(map(is_masked, (*inputs, out))):
        ours, renamed = without_dialect(op, attributes)
        return apply_masked(ours, inputs, where, out, renamed)
    mask_leads = where is not True and (is_recorded(where) or is_traced(where))
    leader = convert(op.name, leading_operand, (*inputs, where) if mask_leads else inputs)
    kind = kind_of(leader)
    if not kind.is_traced(leader):
        return kind.run(leader, lambda: _apply_like(leader, op, inputs, where, out, attributes))
    if out is not None:
        raise TypeError(f"{op.name}: out cannot be used with a tracer, or where a gradient is due")
    return _apply_traced(leader, op, inputs, True if where is None else where, attributes)


@functools.cache
def _torch_eager() -> ModuleType:
    """It imports torch, and an import statement would take a tenth of a small call."""
    return importlib.import_module("ndfold._interop.torch_eager")


def _unwrap_operands(
    name: str, inputs: tuple[Array, ...], where: Array, attributes: dict[str, Any]
) -> tuple[tuple[Array, ...], Array]:
    placed, where = lay_out(name, inputs, where, attributes)
    return tuple(map(unwrap, placed)), unwrap_condition(where)


def _apply_traced(
    leader: Array, op: Op, inputs: tuple[Array, ...], where: Array, attributes: dict[str, Any]
) -> Any:
    def compute(operands: list[Array]) -> list[Tensor]:
        *natives, mask = [to_operand(op.name, x) for x in operands]
        results = kind_of(leader).compute(op, natives, attributes | {"where": mask})
        return list(results) if isinstance(results, tuple) else [results]

    results = call_traced(op.name, leader, compute, (*inputs, where))
    return results[0] if len(results) == 1 else tuple(results)


def _apply_like(
    leader: Array,
    op: Op,
    inputs: tuple[Array, ...],
    where: Array,
    out: Array,
    attributes: dict[str, Any],
) -> Any:
    name, kind = op.name, kind_of(leader)
    natives = [to_operand(name, x) for x in inputs]
    if where is not True and where is not None:
        attributes["where"] = to_native(name, where)
    if out is not None:
        convert(name, check_names_of_out, out, inputs)
        apply(op, *natives, out=convert(name, kind_of(out).to_destination, out), **attributes)
        return out
    results = kind.compute(op, natives, attributes)
    if isinstance(results, tuple):
        return tuple(convert(name, kind.from_native, result, leader) for result in results)
    return convert(name, kind.from_native, results, leader)
