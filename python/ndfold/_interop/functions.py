"""Calling a function of Tensors on arrays of any kind."""

from collections.abc import Callable

import numpy as np

from ndfold._interop.kinds import convert, kind_of, leading_operand, to_native
from ndfold._ndfold_core import Tensor, from_numpy, is_recorded
from ndfold._typing import Array


def call_on_arrays(
    caller: str, function: Callable[[list[Tensor]], list[Tensor]], arrays: list[Array]
) -> list[Array]:
    """The results are of the leading array's kind, unless an enclosing recording has them."""
    leader = leading_operand(arrays)
    kind = kind_of(leader)

    def give_back(result: Tensor) -> Array:
        if is_recorded(result):
            return result
        if leader is not None:
            return convert(caller, kind.from_native, result, leader)
        return np.asarray(result) if result.ndim else np.asarray(result)[()]

    def call() -> list[Array]:
        natives = [to_native(caller, x) for x in arrays]
        tensors = [x if isinstance(x, Tensor) else from_numpy(x) for x in natives]
        return [give_back(result) for result in function(tensors)]

    results: list[Array] = kind.run(leader, call)
    return results
