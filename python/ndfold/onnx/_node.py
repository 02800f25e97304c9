"""A node's protobuf, turned into what the C++ operators take."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ndfold._ndfold_core import (
    NEWEST_ONNX_OPSET,
    OnnxNode,
    Tensor,
    from_numpy,
    onnx_operator_names,
)
from ndfold.onnx._values import read_tensor

if TYPE_CHECKING:
    from onnx import AttributeProto, NodeProto

DEFAULT_DOMAINS = ("", "ai.onnx")

_OPERATORS = frozenset(onnx_operator_names())


def refuse_unsupported(nodes: Iterable[NodeProto]) -> None:
    """Names all the operators that are missing, not just the first."""
    names = {x.op_type if x.domain in DEFAULT_DOMAINS else f"{x.domain}.{x.op_type}" for x in nodes}
    if missing := sorted(names - _OPERATORS):
        raise NotImplementedError(f"unsupported ONNX operator(s): {', '.join(missing)}")


class Step:
    """One node. Its `inputs` and `outputs` are the names that are not empty."""

    def __init__(self, node: NodeProto, opset: int | None) -> None:
        self.inputs: list[str] = [name for name in node.input if name]
        self.outputs: list[str] = [name for name in node.output if name]
        self._has_input = _without_absent_end(node.input)
        # The outputs of Split are all there, named or not.
        is_split = node.op_type == "Split"
        self._has_output = (
            [*map(bool, node.output)] if is_split else _without_absent_end(node.output)
        )
        self._opset = None if opset is None else _known_opset(node.op_type, operator.index(opset))
        self._node = OnnxNode(node.op_type, len(self._has_output))
        for attribute in node.attribute:
            owner = f"{node.op_type}: attribute {attribute.name!r}"
            self._node.add_attribute(attribute.name, _value_of(attribute, owner))
        if self._opset is not None:
            self._node.check(self._has_input, self._opset)

    def run(self, inputs: list[Tensor], *, allows_views: bool = False) -> list[Tensor]:
        """From a tensor for each of `self.inputs` to one for each of `self.outputs`."""
        given = iter(inputs)
        placed = [next(given) if is_there else None for is_there in self._has_input]
        results = self._node.run(placed, self._opset, allows_views)
        return [x for x, is_there in zip(results, self._has_output, strict=True) if is_there]


def _without_absent_end(names: Iterable[str]) -> list[bool]:
    is_named = [bool(name) for name in names]
    while is_named and not is_named[-1]:
        is_named.pop()
    return is_named


def _known_opset(op_type: str, opset: int) -> int:
    """An opset after ours will do if the installed onnx knows the operator to be unchanged."""
    from onnx import defs

    is_later = NEWEST_ONNX_OPSET < opset <= defs.onnx_opset_version()
    if is_later and defs.get_schema(op_type, opset).since_version <= NEWEST_ONNX_OPSET:
        return NEWEST_ONNX_OPSET
    return opset


def _value_of(attribute: AttributeProto, owner: str) -> Tensor | float | str | list[int]:
    match attribute.type:
        case attribute.INT:
            return int(attribute.i)
        case attribute.FLOAT:
            return float(attribute.f)
        case attribute.STRING:
            return str(attribute.s, errors="replace")
        case attribute.INTS:
            return list(attribute.ints)
        case attribute.FLOATS:
            return from_numpy(np.array(attribute.floats, np.float32))
        case attribute.TENSOR:
            return read_tensor(attribute.t, owner)
    kind = attribute.AttributeType.Name(attribute.type)
    raise NotImplementedError(f"{owner} is of type {kind}, which is not supported")
