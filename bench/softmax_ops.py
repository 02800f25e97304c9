"""How each library does logsumexp, softmax and its kin, or a layer norm of the last axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.libraries import Call, onnx_call, to_torch
from bench.workloads import Workload

OPS = ("logsumexp", "softmax", "log_softmax", "cross_entropy", "layer_norm")


def _operands(workload: Workload, x: np.ndarray) -> dict[str, np.ndarray]:
    """Those that the op takes beside `x`, by ndfold's names."""
    if workload.op == "layer_norm":
        return {"weight": x[0].copy(), "bias": x[-1, ::-1].copy()}
    if workload.op == "cross_entropy":
        return {"target": np.random.default_rng(1).integers(x.shape[1], size=len(x))}
    return {}


def _written_out(functions: Any, workload: Workload) -> Callable[..., Any]:
    """The op, from a module that has softmax and its kin."""

    def layer_norm(x: Any, weight: Any, bias: Any) -> Any:
        centred = x - x.mean(-1, keepdims=True)
        variance = (centred * centred).mean(-1, keepdims=True)
        return centred * (variance + 1e-5) ** -0.5 * weight + bias

    def cross_entropy(x: Any, target: Any) -> Any:
        return (functions.logsumexp(x, axis=1) - x[np.arange(len(x)), target]).mean()

    own: dict[str, Callable[..., Any]] = {"layer_norm": layer_norm, "cross_entropy": cross_entropy}
    return own.get(workload.op) or partial(getattr(functions, workload.op), axis=workload.axes)


def _numpy(workload: Workload, x: np.ndarray) -> Call:
    from scipy import special

    return partial(_written_out(special, workload), x, **_operands(workload, x))


def _jax(workload: Workload, x: np.ndarray) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    jitted = jax.jit(_written_out(jax.nn, workload))
    array, others = jax.device_put((x, _operands(workload, x)))
    return lambda: jax.block_until_ready(jitted(array, **others))


def _torch(workload: Workload, x: np.ndarray) -> Call:
    import torch

    tensor, others = to_torch(x), map(to_torch, _operands(workload, x).values())
    if workload.op == "layer_norm":
        return partial(torch.layer_norm, tensor, x.shape[-1:], *others)
    if workload.op == "cross_entropy":
        return partial(torch.nn.functional.cross_entropy, tensor, *others)
    return partial(getattr(torch, workload.op), tensor, workload.axes)


def _onnxruntime(workload: Workload, x: np.ndarray) -> Call | None:
    from onnx import helper, numpy_helper

    if workload.dtype == "bfloat16" or workload.op == "cross_entropy":
        return None
    operands = _operands(workload, x)
    constants = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(value))
        for name, value in operands.items()
    ]
    operators: dict[str, tuple[str, dict[str, Any]]] = {
        "softmax": ("Softmax", {"axis": workload.axes}),
        "log_softmax": ("LogSoftmax", {"axis": workload.axes}),
        "logsumexp": ("ReduceLogSumExp", {"axes": [workload.axes]}),
        "layer_norm": ("LayerNormalization", {}),
    }
    operator, attributes = operators[workload.op]
    node = helper.make_node(operator, ["x", *operands], ["y"], **attributes)
    return onnx_call([*constants, node], x)


def _ndfold(workload: Workload, x: np.ndarray) -> Call:
    import ndfold

    call = partial(getattr(ndfold, workload.op), x, axis=workload.axes, **_operands(workload, x))
    np.testing.assert_allclose(
        np.asarray(call(), "float64"),
        _numpy(workload, x.astype("float64"))(),
        rtol=1e-2 if x.itemsize == 2 else 1e-6,
        atol=1e-8,
        err_msg=workload.name,
    )
    return call


BINDERS: dict[str, Callable[[Workload, np.ndarray], Call | None]] = {
    "numpy": _numpy,
    "jax": _jax,
    "torch": _torch,
    "onnxruntime": _onnxruntime,
    "ndfold": _ndfold,
}
