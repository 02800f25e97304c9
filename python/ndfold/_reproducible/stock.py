"""Calls of torch's own kernels, from inside those that stand in for them."""

import functools
import threading
import weakref
from typing import Any

import torch

_NUMBERS = frozenset({bool, int, float, complex})
ON_CPU = torch.DispatchKeySet(torch.DispatchKey.CPU)


# The threads that have met a stand-in, each of which reads THREAD.
CALLERS: weakref.WeakSet[threading.Thread] = weakref.WeakSet()


class _Thread(threading.local):
    def __init__(self) -> None:
        CALLERS.add(threading.current_thread())
        # While it is, the ops that torch's kernel calls are neither replaced nor reported.
        self.is_in_stock = False


THREAD = _Thread()


def pass_on(op: Any, keys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """What the op would do with no stand-in, for tensors with these dispatch keys."""
    # torch hands Python the number in `x + 1`, but a redispatch does not take one back.
    for i in _tensor_positions(op):
        if i < len(args) and type(args[i]) in _NUMBERS:
            if _takes_numbers(op, key := keys.highestPriorityTypeId()):
                return op._op_dk(key, *args, **kwargs)
            tensor = torch.tensor(args[i], dtype=torch.result_type(*args[:2]), device="cpu")
            args = (*args[:i], tensor, *args[i + 1 :])
    return op.redispatch(keys, *args, **kwargs)


def call_stock(op: Any, keys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """As `pass_on`, with no stand-in for the ops that it calls either."""
    was_in_stock, THREAD.is_in_stock = THREAD.is_in_stock, True
    try:
        return pass_on(op, keys, args, kwargs)
    finally:
        THREAD.is_in_stock = was_in_stock


@functools.cache
def _tensor_positions(op: Any) -> tuple[int, ...]:
    """Only the first two operands are ever numbers in disguise."""
    parameters = op._schema.arguments[:2]
    return tuple(i for i, x in enumerate(parameters) if isinstance(x.type, torch.TensorType))


@functools.cache
def _takes_numbers(op: Any, key: Any) -> bool:
    is_allowed = torch._C._should_allow_numbers_as_tensors(op.overloadpacket.__name__)
    return bool(is_allowed and op.has_kernel_for_dispatch_key(key))
