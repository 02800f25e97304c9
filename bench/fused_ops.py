"""Expressions around a reduction: compiled by JAX and ndfold, and step by step in NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.libraries import Call
from bench.workloads import Workload

OPS = ("squared_error", "asymmetry", "gradient")


def _function(xp: Any, grad: Any, workload: Workload) -> Callable[..., Any]:
    if workload.op == "asymmetry":
        return lambda x, _y, _w: xp.sum(abs(x * 3 - x.T), axis=workload.axes)
    if workload.op == "squared_error":
        return lambda x, y, _w: xp.mean((x - y) ** 2, axis=workload.axes)
    if grad is None:
        return lambda x, y, w: xp.sum((x * w - y) * x, axis=0) * (2 / x.size)
    return grad(lambda x, y, w: xp.mean((x * w - y) ** 2), 2)


def _arguments(x: np.ndarray) -> tuple[np.ndarray, ...]:
    return x, x[::-1].copy(), x[0].copy()


def _numpy(workload: Workload, x: np.ndarray) -> Call:
    return partial(_function(np, None, workload), *_arguments(x))


def _jax(workload: Workload, x: np.ndarray) -> Call:
    import jax

    jitted, arrays = (
        jax.jit(_function(jax.numpy, jax.grad, workload)),
        jax.device_put(_arguments(x)),
    )
    return lambda: jax.block_until_ready(jitted(*arrays))


def _ndfold(workload: Workload, x: np.ndarray) -> Call:
    import ndfold

    call = partial(ndfold.compile(_function(ndfold, ndfold.grad, workload)), *_arguments(x))
    want = _numpy(workload, x.astype("float64"))()
    np.testing.assert_allclose(call(), want, rtol=1e-5, atol=1e-9, err_msg=workload.name)
    return call


BINDERS: dict[str, Callable[[Workload, np.ndarray], Call | None]] = {
    "numpy": _numpy,
    "jax": _jax,
    "ndfold": _ndfold,
}
