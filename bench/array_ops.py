"""How each library does a workload that is not a reduction. Every call makes its own result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bench.workloads import Workload

Call = Callable[[], Any]

OPS = ("add", "astype", "concatenate", "copy", "view")


def is_array_op(workload: Workload) -> bool:
    """The op of a cast is followed by the dtype to cast to."""
    return workload.op.split()[0] in OPS


def _call(xp: Any, wrap: Callable[[np.ndarray], Any], workload: Workload, x: np.ndarray) -> Call:
    a = workload.view_of(wrap(x))
    match workload.op.split():
        case ["add"]:
            b = workload.view_of(wrap(x[::-1].copy()))
            return lambda: a + b
        case ["concatenate"]:
            b = workload.view_of(wrap(x[::-1].copy()))
            return partial(xp.concatenate, (a, b), axis=workload.axes)
        case ["astype", dtype]:
            return partial(a.to if xp.__name__ == "torch" else a.astype, getattr(xp, dtype))
        case ["copy"] if xp.__name__ == "torch":
            return partial(a.clone, memory_format=xp.contiguous_format)
        case ["copy"]:
            return a.copy  # Unlike NumPy's function of this name, its method is row-major.
        case ["view"]:
            return lambda: a[1:, ::2]
    raise ValueError(f"{workload.name}: unknown op {workload.op!r}")


def _numpy(workload: Workload, x: np.ndarray) -> Call:
    return _call(np, np.asarray, workload, x)


def _torch(workload: Workload, x: np.ndarray) -> Call:
    import torch

    return _call(torch, torch.from_numpy, workload, x)


def _ndfold(workload: Workload, x: np.ndarray) -> Call:
    import ndfold

    call = _call(ndfold, ndfold.asarray, workload, x)
    got, want = np.asarray(call()), _numpy(workload, x)()
    np.testing.assert_array_equal(got, want, err_msg=workload.name, strict=True)
    return call


BINDERS = {"numpy": _numpy, "torch": _torch, "ndfold": _ndfold}
