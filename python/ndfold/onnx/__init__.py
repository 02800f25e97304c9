"""An ONNX back end, with ndfold's numbers. It reads the protobufs of the `onnx` package."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ndfold._ndfold_core import onnx_operator_names
from ndfold._typing import Array
from ndfold.onnx._model import PreparedModel
from ndfold.onnx._node import Step, refuse_unsupported
from ndfold.onnx._values import Feeds, as_outputs, listed, run_on_arrays

if TYPE_CHECKING:
    from onnx import ModelProto, NodeProto

__all__ = ["PreparedModel", "operators", "prepare", "run_model", "run_node", "supports_device"]


def operators() -> list[str]:
    """The names of the supported operators."""
    return onnx_operator_names()


def supports_device(device: str) -> bool:
    """Only "CPU" is supported."""
    return device in ("CPU", "CPU:0")


def prepare(model: ModelProto, device: str = "CPU", **_: Any) -> PreparedModel:
    """Checks a model and reads its initializers, so that it can be run many times.

    NotImplementedError names the operators that are not supported.
    """
    _check_arguments(model, "ModelProto", device)
    return PreparedModel(model)


def run_model(model: ModelProto, inputs: Feeds, device: str = "CPU", **_: Any) -> tuple[Array, ...]:
    """`prepare(model).run(inputs)`."""
    return prepare(model, device).run(inputs)


def run_node(
    node: NodeProto,
    inputs: Feeds,
    device: str = "CPU",
    outputs_info: object = None,  # noqa: ARG001
    *,
    opset_version: int | None = None,
) -> tuple[Array, ...]:
    """The outputs of one node, by position or by name.

    `inputs` is a dict, or holds an array for each input that the node names. Without
    `opset_version`, the newest opset applies that fits the node and the dtypes of its inputs.
    """
    _check_arguments(node, "NodeProto", device)
    refuse_unsupported([node])
    step = Step(node, opset_version)
    names = [name for name in node.input if name]
    if isinstance(inputs, Mapping):
        if set(inputs) != set(names):
            raise ValueError(f"{node.op_type}: the inputs are {names}, got {list(inputs)}")
        arrays = [inputs[name] for name in names]
    else:
        arrays = [x for x in listed(inputs) if x is not None]
        if len(arrays) != len(names):
            raise ValueError(f"{node.op_type}: the inputs are {names}, got {len(arrays)} array(s)")
    return as_outputs(step.outputs, run_on_arrays(node.op_type, step.run, arrays))


def _check_arguments(proto: object, kind: str, device: str) -> None:
    import onnx

    if not isinstance(proto, getattr(onnx, kind)):
        raise TypeError(f"expected an onnx.{kind}, got {type(proto).__name__}")
    if not supports_device(device):
        raise ValueError(f"device {device!r} is not supported: expected 'CPU'")
