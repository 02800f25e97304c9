"""Calling a function of Tensors on arrays of any kind."""

import numpy as np

from ndfold._interop.kinds import convert, kind_of, leading_operand, to_native
from ndfold._interop.labels import require_one_order
from ndfold._interop.routine import TensorFunction
from ndfold._interop.tensorflow import outside_autograph
from ndfold._interop.torch import outside_graph
from ndfold._interop.traced import call_traced
from ndfold._ndfold_core import Tensor, from_numpy, is_recorded
from ndfold._typing import Array


@outside_autograph
def call_on_arrays(caller: str, function: TensorFunction, arrays: list[Array]) -> list[Array]:
    """The results are of the leading array's kind, unless an enclosing recording has them."""
    results: list[Array] = outside_graph(_call_now, caller, function, arrays)
    return results


def _call_now(caller: str, function: TensorFunction, arrays: list[Array]) -> list[Array]:
    convert(caller, require_one_order, *arrays)
    leader = leading_operand(arrays)
    kind = kind_of(leader)

    def give_back(result: Tensor) -> Array:
        if is_recorded(result):
            return result
        if leader is not None:
            return convert(caller, kind.from_native, result, leader)
        return np.asarray(result) if result.ndim else np.asarray(result)[()]

    def compute(operands: list[Array]) -> list[Tensor]:
        natives = [to_native(caller, x) for x in operands]
        return function([x if isinstance(x, Tensor) else from_numpy(x) for x in natives])

    def call() -> list[Array]:
        if kind.is_traced(leader):
            return call_traced(caller, leader, compute, arrays)
        return [give_back(result) for result in compute(arrays)]

    results: list[Array] = kind.run(leader, call)
    return results
