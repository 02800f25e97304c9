"""Eager calls on plain tensors and numbers, as a training loop makes them. This imports torch."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import torch

from ndfold._interop import torch_autograd
from ndfold._interop.kinds import convert
from ndfold._interop.routine import routine_of_call
from ndfold._interop.torch import TorchKind
from ndfold._interop.torch_plain import is_plain, spec_of, view_of
from ndfold._ndfold_core import CACHED_PROGRAMS, DType, Op, apply
from ndfold._typing import Array

_KIND = TorchKind()
_NUMBERS = frozenset({bool, int, float})
# Two values of these types mean the same if they print alike. Equality takes -0.0 for 0 and False.
_PRINTABLE = _NUMBERS | {type(None), str, torch.dtype, DType}
_LONGEST_INTEGER = 64  # In bits. Python refuses to print the very longest.


def can_take(inputs: Sequence[Array], attributes: dict[str, Any]) -> bool:
    """Whether `apply_eagerly` can make an eager call that has a tensor, and no `where` or `out`."""
    operands_fit = all(_is_printable(x) if type(x) in _NUMBERS else is_plain(x) for x in inputs)
    return operands_fit and all(map(_is_printable, attributes.values()))


def _is_printable(x: Any) -> bool:
    if type(x) is int:
        return x.bit_length() <= _LONGEST_INTEGER
    return type(x) in _PRINTABLE or (type(x) is tuple and all(map(_is_printable, x)))


def apply_eagerly(op: Op, inputs: Sequence[Array], attributes: dict[str, Any]) -> Any:
    """As `apply`. A call that needs a gradient is recorded once for each signature."""
    tensors = [x for x in inputs if type(x) not in _NUMBERS]
    if torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
        numbers = [x if type(x) in _NUMBERS else None for x in inputs]
        room = _room_for_step(
            (op.name, repr((numbers, attributes)), *[(x.shape, x.dtype) for x in tensors])
        )
        if not room:
            routine = routine_of_call(op, [*numbers, True], attributes, [*map(spec_of, tensors)])
            room.append(torch_autograd.EagerStep(routine))
        results = torch_autograd.NdfoldEager.apply(room[0], *tensors)
        return results[0] if len(results) == 1 else results
    found = apply(op, *convert(op.name, _operands, inputs), **attributes)
    if isinstance(found, tuple):
        return tuple(convert(op.name, _KIND.from_native, x, None) for x in found)
    return convert(op.name, _KIND.from_native, found, None)


def _operands(inputs: Sequence[Array]) -> list[Any]:
    return [x if type(x) in _NUMBERS else view_of(x) for x in inputs]


@functools.lru_cache(CACHED_PROGRAMS * 16)
def _room_for_step(_signature: Hashable) -> list[torch_autograd.EagerStep]:
    return []
