"""Calls on arrays that a framework is tracing, such as JAX's tracers."""

from collections.abc import Callable, Sequence
from typing import Any

from ndfold._interop.kinds import convert, kind_of
from ndfold._interop.routine import Routine
from ndfold._ndfold_core import Tensor, arrays_in, is_array
from ndfold._typing import Array


def call_traced(
    caller: str, leader: Array, function: Callable[[Any], list[Tensor]], operands: Sequence[Array]
) -> list[Array]:
    """`function(operands)`, as a step that the framework of `leader` can see.

    The function is called once, with a recorded Tensor in place of each of that framework's arrays.
    """
    kind = kind_of(leader)
    arrays = {id(x): x for x in arrays_in(operands) if kind.matches(x)}

    def on_recorded(tensors: list[Tensor]) -> list[Tensor]:
        recorded = dict(zip(arrays, tensors, strict=True))
        return function([_replaced(x, recorded) for x in operands])

    routine = Routine(on_recorded, [convert(caller, kind.spec_of, x) for x in arrays.values()])
    return kind.call(caller, routine, list(arrays.values()))


def _replaced(operand: Array, recorded: dict[int, Tensor]) -> Array:
    if is_array(operand) or not arrays_in(operand):
        return recorded.get(id(operand), operand)
    return [_replaced(item, recorded) for item in operand]
