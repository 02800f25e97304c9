"""Calls of torch's own kernels, from inside those that stand in for them."""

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
    if not _NUMBERS.isdisjoint(map(type, args[:2])):
        # torch hands Python the number in `x + 1`, but a redispatch does not take one back.
        key = keys.highestPriorityTypeId()
        if _takes_numbers(op, key):
            return op._op_dk(key, *args, **kwargs)
        args = _with_tensors(op, args)
    return op.redispatch(keys, *args, **kwargs)


def call_stock(op: Any, keys: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """As `pass_on`, with no stand-in for the ops that it calls either."""
    was_in_stock, THREAD.is_in_stock = THREAD.is_in_stock, True
    try:
        return pass_on(op, keys, args, kwargs)
    finally:
        THREAD.is_in_stock = was_in_stock


_TAKES_NUMBERS: dict[tuple[int, Any], bool] = {}


def _takes_numbers(op: Any, key: Any) -> bool:
    if (known := _TAKES_NUMBERS.get((id(op), key))) is None:
        name = op.overloadpacket.__name__
        is_allowed = torch._C._should_allow_numbers_as_tensors(name)
        known = _TAKES_NUMBERS[id(op), key] = is_allowed and op.has_kernel_for_dispatch_key(key)
    return known


def _with_tensors(op: Any, args: tuple[Any, ...]) -> tuple[Any, ...]:
    def restored(x: Any, other: Any, parameter: Any) -> Any:
        if type(x) not in _NUMBERS or not isinstance(parameter.type, torch.TensorType):
            return x
        return torch.tensor(x, dtype=torch.result_type(x, other), device="cpu")

    pair = args[:2]
    return (*map(restored, pair, reversed(pair), op._schema.arguments), *args[2:])
