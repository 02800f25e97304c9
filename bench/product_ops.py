"""Matrix products and covariances in each library, and the errors of their results."""

from collections.abc import Callable
from decimal import Decimal, localcontext
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np

from bench.libraries import Call, onnx_call, to_torch
from bench.workloads import Workload

OPS = ("matmul", "linear", "cov", "corrcoef")
SAMPLED_PRODUCTS = 200
SAMPLED_COVARIANCES = 8


def _operands(workload: Workload, x: np.ndarray) -> list[np.ndarray]:
    """The weights of `linear` have a row for each output. A covariance is of the columns."""
    if workload.op in ("cov", "corrcoef"):
        return [x]
    width, depth = int(workload.param), x.shape[-1]
    shape = (*x.shape[:-2], depth, width) if workload.op == "matmul" else (width, depth)
    return [x, np.random.default_rng(1).standard_normal(shape).astype(x.dtype)]


def _function(xp: Any, op: str, **options: Any) -> Callable[..., Any]:
    if op in ("cov", "corrcoef"):
        return lambda x: getattr(xp, op)(x.T, **options)
    return lambda x, y: xp.matmul(x, y if op == "matmul" else y.T)


def _numpy(workload: Workload, x: np.ndarray) -> Call | None:
    if x.itemsize == 2:  # It has no BLAS for halves.
        return None
    return partial(_function(np, workload.op, dtype=x.dtype), *_operands(workload, x))


def _jax(workload: Workload, x: np.ndarray) -> Call:
    import jax

    jax.config.update("jax_enable_x64", True)
    jitted = jax.jit(_function(jax.numpy, workload.op))
    arrays = jax.device_put(_operands(workload, x))
    return lambda: jax.block_until_ready(jitted(*arrays))


def _torch(workload: Workload, x: np.ndarray) -> Call:
    import torch

    return partial(_function(torch, workload.op), *map(to_torch, _operands(workload, x)))


def _onnxruntime(workload: Workload, x: np.ndarray) -> Call | None:
    from onnx import helper

    if workload.op not in ("matmul", "linear") or x.itemsize == 2:
        return None
    node = partial(helper.make_node, inputs=["x", "w"], outputs=["y"])
    nodes = [node("MatMul") if workload.op == "matmul" else node("Gemm", transB=1)]
    run = onnx_call(nodes, x, w=_operands(workload, x)[1])
    return None if run is None else lambda: run()[0]


def _ndfold(workload: Workload, x: np.ndarray) -> Call:
    import ndfold

    return partial(_function(ndfold, workload.op, dtype=x.dtype), *_operands(workload, x))


BINDERS = {
    "numpy": _numpy,
    "jax": _jax,
    "torch": _torch,
    "onnxruntime": _onnxruntime,
    "ndfold": _ndfold,
}


def _decimals(x: np.ndarray) -> np.ndarray:
    return np.array([*map(Decimal, x.astype(np.float64).tolist())])


def _true_entry(op: str, operands: list[np.ndarray], place: tuple[int, ...]) -> Decimal:
    *batch, row, column = place
    if op in ("matmul", "linear"):
        left, right = operands[0], operands[1] if op == "matmul" else operands[1].T
        return Decimal(_decimals(left[(*batch, row)]) @ _decimals(right[(*batch, ..., column)]))
    x, y = (values - values.mean() for values in map(_decimals, operands[0].T[[row, column]]))
    return Decimal(x @ y / (len(x) - 1 if op == "cov" else (x @ x * (y @ y)).sqrt()))


def worst_error(call: Call, workload: Workload) -> float:
    """In ulps of the input's dtype, among sampled results, against 60 decimal digits."""
    operands, result = _operands(workload, workload.make_input()), call()
    got = np.asarray(result.double() if hasattr(result, "double") else result, np.float64)
    samples = SAMPLED_PRODUCTS if len(operands) == 2 else SAMPLED_COVARIANCES
    fraction_bits, errors = ml_dtypes.finfo(operands[0].dtype).nmant, []
    with localcontext(prec=60):
        for place in map(
            tuple, np.random.default_rng(2).integers(0, got.shape, (samples, got.ndim))
        ):
            wanted = _true_entry(workload.op, operands, place)
            ulp = 2.0 ** (np.floor(np.log2(abs(float(wanted)))) - fraction_bits)
            errors.append(float(abs(Decimal(got[place]) - wanted)) / ulp)
    return float(max(errors))
