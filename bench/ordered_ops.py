"""How each library does a product, a scan or a quantile."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.libraries import Call, onnx_call
from bench.workloads import Workload

OPS = ("prod", "cumsum", "median", "nanquantile")
Q = 0.9


def _numpy_style(xp: Any, workload: Workload) -> Callable[[Any], Any]:
    options = {"q": Q} if workload.op == "nanquantile" else {}
    return partial(getattr(xp, workload.op), axis=workload.axes, **options)


def _numpy(workload: Workload, x: np.ndarray) -> Call:
    return partial(_numpy_style(np, workload), x)


def _jax(workload: Workload, x: np.ndarray) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    jitted, array = jax.jit(_numpy_style(jax.numpy, workload)), jax.device_put(x)
    return lambda: jax.block_until_ready(jitted(array))


def _torch(workload: Workload, x: np.ndarray) -> Call:
    """Its median is the lower of the two middle values, which is less work."""
    import torch

    q = (Q,) if workload.op == "nanquantile" else ()
    return partial(getattr(torch, workload.op), torch.from_numpy(x), *q, dim=workload.axes)


def _bottleneck(workload: Workload, x: np.ndarray) -> Call | None:
    import bottleneck

    return partial(bottleneck.median, x, workload.axes) if workload.op == "median" else None


def _numbagg(workload: Workload, x: np.ndarray) -> Call | None:
    import numbagg

    q = {"median": 0.5, "nanquantile": Q}.get(workload.op)
    return None if q is None else partial(numbagg.nanquantile, x, q, axis=workload.axes)


def _onnxruntime(workload: Workload, x: np.ndarray) -> Call | None:
    from onnx import helper

    if workload.op == "prod":
        nodes = [helper.make_node("ReduceProd", ["x"], ["y"], keepdims=0, axes=[workload.axes])]
    elif workload.op == "cumsum":
        axis = helper.make_node("Constant", [], ["axis"], value_int=workload.axes)
        nodes = [axis, helper.make_node("CumSum", ["x", "axis"], ["y"])]
    else:
        return None
    return onnx_call(nodes, x)


def _ndfold(workload: Workload, x: np.ndarray) -> Call:
    import ndfold

    call = partial(_numpy_style(ndfold, workload), x)
    want = _numpy_style(np, workload)(x.astype("float64"))
    np.testing.assert_allclose(call(), want, rtol=1e-6, atol=1e-9, err_msg=workload.name)
    return call


BINDERS: dict[str, Callable[[Workload, np.ndarray], Call | None]] = {
    "numpy": _numpy,
    "jax": _jax,
    "torch": _torch,
    "bottleneck": _bottleneck,
    "numbagg": _numbagg,
    "onnxruntime": _onnxruntime,
    "ndfold": _ndfold,
}
