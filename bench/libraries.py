"""How each library does a workload. A binder returns the call to time, or None if there is none."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.workloads import Workload

Call = Callable[[], Any]

DESCRIBED = ("mean", "var", "min", "max")
NORM_ORDERS = {"l1": 1, "l2": 2}
ONNX_OPERATORS = {
    "sum": "ReduceSum",
    "mean": "ReduceMean",
    "max": "ReduceMax",
    "l1": "ReduceL1",
    "l2": "ReduceL2",
    "argmax": "ArgMax",
}


def _numpy_style(xp: Any, workload: Workload) -> Callable[[Any], Any]:
    op, axis = workload.op, workload.axes
    if op == "describe":
        return lambda x: [getattr(xp, name)(x, axis=axis) for name in DESCRIBED]
    if op == "matrix1":
        return partial(xp.linalg.matrix_norm, ord=1)
    if op in NORM_ORDERS:
        return partial(xp.linalg.vector_norm, ord=NORM_ORDERS[op], axis=axis)
    return partial(getattr(xp, op), axis=axis)


def _numpy(workload: Workload, x: np.ndarray) -> Call:
    return partial(_numpy_style(np, workload), workload.view_of(x))


def _jax(workload: Workload, x: np.ndarray) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    reduce = _numpy_style(jax.numpy, workload)
    jitted, array = jax.jit(lambda whole: reduce(workload.view_of(whole))), jax.device_put(x)
    return lambda: jax.block_until_ready(jitted(array))


def to_torch(x: np.ndarray) -> Any:
    """A tensor on the same memory. torch does not know NumPy's bfloat16."""
    import torch

    if x.dtype.name == "bfloat16":
        return torch.from_numpy(x.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(x)


def _torch(workload: Workload, x: np.ndarray) -> Call | None:
    import torch

    tensor, dim = workload.view_of(to_torch(x)), workload.axes
    real = (lambda: tensor) if tensor.is_floating_point() else tensor.float
    return {
        "sum": lambda: tensor.sum(dim),
        "mean": lambda: real().mean(dim),
        "var": lambda: real().var(dim, correction=0),
        "std": lambda: real().std(dim, correction=0),
        "nanmean": lambda: tensor.nanmean(dim),
        "max": lambda: tensor.amax(dim),
        "argmax": lambda: tensor.argmax(dim),
        "l1": lambda: torch.linalg.vector_norm(tensor, 1, dim),
        "l2": lambda: torch.linalg.vector_norm(tensor, 2, dim),
        "matrix1": lambda: torch.linalg.matrix_norm(tensor, 1),
        "count_nonzero": lambda: tensor.count_nonzero(dim),
        "describe": lambda: (
            torch.var_mean(tensor, dim, correction=0),
            tensor.amin(dim),
            tensor.amax(dim),
        ),
    }.get(workload.op)


def _nan_form(library: Any, workload: Workload, x: np.ndarray) -> Call | None:
    """Bottleneck and numbagg have only NaN-skipping forms, which on other data do the same job."""
    reduce = getattr(library, "nan" + workload.op.removeprefix("nan"), None)
    if reduce is None or workload.dtype not in ("float32", "float64", "int32"):
        return None
    options = {"ddof": 0} if workload.op.endswith(("var", "std")) else {}
    return partial(reduce, workload.view_of(x), axis=workload.axes, **options)


def _bottleneck(workload: Workload, x: np.ndarray) -> Call | None:
    import bottleneck

    return None if isinstance(workload.axes, tuple) else _nan_form(bottleneck, workload, x)


def _numbagg(workload: Workload, x: np.ndarray) -> Call | None:
    import numbagg

    return _nan_form(numbagg, workload, x)


def onnx_call(nodes: list[Any], x: np.ndarray, **others: np.ndarray) -> Call | None:
    """Runs the graph from "x" and the `others` to "y" in ONNX Runtime, if that has the kernels."""
    import onnxruntime
    from onnx import helper

    inputs = {"x": x} | others
    sources = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
        for name, a in inputs.items()
    ]
    graph = helper.make_graph(nodes, "g", sources, [helper.make_empty_tensor_value_info("y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=7)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    except onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented:
        return None
    return partial(session.run, None, inputs)


def _onnxruntime(workload: Workload, x: np.ndarray) -> Call | None:
    from onnx import helper

    operator = ONNX_OPERATORS.get(workload.op)
    if operator is None or workload.view or not workload.dtype.startswith("float"):
        return None
    axes: dict[str, Any] = {}
    if operator.startswith("Arg"):
        axes["axis"] = workload.axes
    elif workload.axes is not None:
        axes["axes"] = np.atleast_1d(workload.axes).tolist()
    return onnx_call([helper.make_node(operator, ["x"], ["y"], keepdims=0, **axes)], x)


def _ndfold(workload: Workload, x: np.ndarray) -> Call:
    import ndfold

    view = workload.view_of(x)
    call: Call
    if workload.op == "describe":
        call = partial(ndfold.describe, view, DESCRIBED, axis=workload.axes)
        got = list(call().values())
    else:
        call = partial(_numpy_style(ndfold, workload), view)
        got = call()
    np.testing.assert_allclose(
        np.asarray(got, "float64"),
        _numpy_style(np, workload)(view.astype("float64")),
        rtol=1e-2 if x.itemsize == 2 else 1e-5,
        atol=1e-7,
        err_msg=workload.name,
    )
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
