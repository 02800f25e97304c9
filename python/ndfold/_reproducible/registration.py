"""Puts the stand-ins into torch's dispatcher, and takes them out.

They stand at the key BackendSelect. Every call passes that, after autocast, autograd and any
subclass, and just before the kernel of its device, which stays in place to be called.

Note [Other threads]: torch's dispatcher has no lock, and a call fails if its kernel is removed
while it is on its way. So while another thread that has met a stand-in is alive, they stay, and
only pass their calls on. A later block removes them.
"""

import functools
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from ndfold._reproducible import (  # noqa: F401  Each family adds its kernels to the table.
    attention,
    formulas,
    functions,
    losses,
    normalization,
    products,
    scatter,
    stand_ins,
    sums,
)
from ndfold._reproducible.kernels import KERNELS
from ndfold._reproducible.steady import is_steady, is_steady_on_cpu, sums_anyway
from ndfold._reproducible.stock import CALLERS

_KEY = "BackendSelect"
_DEVICES = ("CPU", "CUDA", "MPS", "XPU")
_has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key

_libraries: list[Any] = []
# A thread may be waiting for the GIL in its very first stand-in, which torch would free under it.
_retired: deque[list[Any]] = deque(maxlen=16)


@contextmanager
def installed() -> Iterator[None]:
    """For every thread of the process."""
    with ExitStack() as undo:
        undo.callback(_remove)
        if not _libraries:
            _add()
        undo.enter_context(stand_ins.switched_on())
        yield


def _add() -> None:
    try:
        for namespace, rows in _registrations().items():
            # torch.library.Library would lose its record of a kernel that a user has at that key.
            _libraries.append(torch._C._dispatch_library("IMPL", namespace, ""))
            for name, key, function in rows:
                _libraries[-1].impl(name, key, function, True)
    except BaseException:
        _reset()
        raise


def _remove() -> None:
    """See Note [Other threads]."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    find = getattr(torch._C, "_dispatch_get_computed_kernel_for_dispatch_key", None)
    if others and _libraries and find is not None and not any(x in CALLERS for x in others):
        rows = [row for rows in _registrations().values() for row in rows]
        _retired.append([find(name, getattr(torch.DispatchKey, key)) for name, key, _ in rows])
    # Asked again, since that took long enough for a thread to arrive.
    if not any(x in CALLERS for x in others):
        _reset()


def _reset() -> None:
    while _libraries:
        _libraries.pop().reset()


@functools.cache
def _registrations() -> dict[str, list[tuple[str, str, Callable[..., Any]]]]:
    """By namespace: an op's name, a dispatch key and the function to put there."""
    kernels = {_signature(kernel.op): kernel for kernel in KERNELS}
    covered = {kernel.op.overloadpacket.__name__.rstrip("_") for kernel in KERNELS}
    # `linear` is taken apart above autograd, or below it where there is none.
    rows = {"aten": [("aten::linear", key, stand_ins.linear) for key in ("AutogradCPU", _KEY)]}
    for full_name in torch._C._dispatch_get_all_op_names():
        qualified, _, overload = full_name.partition(".")
        namespace, _, name = qualified.partition("::")
        devices = [key for key in _DEVICES if namespace == "aten" and _has_kernel(full_name, key)]
        if not (devices or sums_anyway(qualified)) or _has_kernel(full_name, _KEY):
            continue
        if is_steady(name) and name.rstrip("_") not in covered:
            continue
        op = getattr(getattr(getattr(torch.ops, namespace), name), overload or "default")
        if kernel := kernels.get(_signature(op)):
            function = stand_ins.computing(op, kernel)
        elif is_steady(name):
            continue
        else:
            on_cpu = sums_anyway(qualified) or ("CPU" in devices and not is_steady_on_cpu(name))
            function = stand_ins.reporting(op, on_cpu=on_cpu)
        rows.setdefault(namespace, []).append((full_name, _KEY, function))
    return rows


def _signature(op: Any) -> Hashable:
    """The same for an op and for its in-place and `out=` forms."""
    inputs = [(x.name, str(x.type)) for x in op._schema.arguments if not x.is_out]
    return op._schema.name.rstrip("_"), *inputs
