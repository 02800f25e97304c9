"""How each library does logsumexp, softmax, or a layer norm of the last axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.libraries import Call, onnx_call
from bench.workloads import Workload

OPS = ("logsumexp", "softmax", "layer_norm")


def _parameters(x: np.ndarray) -> dict[str, np.ndarray]:
    return {"weight": x[0].copy(), "bias": x[1].copy()}


def _layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred * ((centred * centred).mean(-1, keepdims=True) + 1e-5) ** -0.5 * weight + bias


def _numpy(workload: Workload, x: np.ndarray) -> Call:
    from scipy import special

    if workload.op == "layer_norm":
        return partial(_layer_norm, x, **_parameters(x))
    return partial(getattr(special, workload.op), x, axis=workload.axes)


def _jax(workload: Workload, x: np.ndarray) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    if workload.op == "layer_norm":
        function = partial(_layer_norm, **_parameters(x))
    else:
        function = partial(getattr(jax.nn, workload.op), axis=workload.axes)
    jitted, array = jax.jit(function), jax.device_put(x)
    return lambda: jax.block_until_ready(jitted(array))


def _torch(workload: Workload, x: np.ndarray) -> Call:
    import torch

    if workload.op == "layer_norm":
        parameters = map(torch.from_numpy, _parameters(x).values())
        return partial(torch.layer_norm, torch.from_numpy(x), x.shape[-1:], *parameters)
    return partial(getattr(torch, workload.op), torch.from_numpy(x), workload.axes)


def _onnxruntime(workload: Workload, x: np.ndarray) -> Call | None:
    from onnx import helper, numpy_helper

    if workload.op == "softmax":
        return onnx_call([helper.make_node("Softmax", ["x"], ["y"], axis=workload.axes)], x)
    if workload.op == "logsumexp":
        node = helper.make_node("ReduceLogSumExp", ["x"], ["y"], axes=[workload.axes])
        return onnx_call([node], x)
    constants = [
        helper.make_node("Constant", [], [name], value=numpy_helper.from_array(value))
        for name, value in _parameters(x).items()
    ]
    node = helper.make_node("LayerNormalization", ["x", "weight", "bias"], ["y"])
    return onnx_call([*constants, node], x)


def _ndfold(workload: Workload, x: np.ndarray) -> Call:
    import ndfold

    parameters = _parameters(x) if workload.op == "layer_norm" else {}
    call = partial(getattr(ndfold, workload.op), x, axis=workload.axes, **parameters)
    want = _numpy(workload, x.astype("float64"))()
    np.testing.assert_allclose(call(), want, rtol=1e-6, atol=1e-8, err_msg=workload.name)
    return call


BINDERS: dict[str, Callable[[Workload, np.ndarray], Call | None]] = {
    "numpy": _numpy,
    "jax": _jax,
    "torch": _torch,
    "onnxruntime": _onnxruntime,
    "ndfold": _ndfold,
}
