"""Calls whose operands the extension cannot read by itself."""

from typing import Any

import numpy as np

from ndfold._interop.host import is_masked
from ndfold._interop.kinds import convert, kind_of, leading_operand, read, to_native, to_operand
from ndfold._interop.masked import REDUCTIONS, apply_masked
from ndfold._ndfold_core import DType, Op, apply, is_recorded
from ndfold._typing import Array


def apply_foreign(
    op: Op, /, *inputs: Array, where: Array = True, out: Array = None, **attributes: Any
) -> Any:
    """As the extension's `apply`, for operands of any kind."""
    if is_masked(where):
        where = where.filled(False)
    elif isinstance(where, np.generic):
        where = bool(where)
    if isinstance(where, list | tuple | int | float) and where is not True:
        # As in NumPy, only arrays must be bool.
        where = convert(op.name, read, where, DType.bool)
    if op.name not in REDUCTIONS:
        if is_masked(out):
            raise TypeError(f"{op.name}: only a reduction can write to a masked array")
    elif any(map(is_masked, inputs)):
        return apply_masked(op, *inputs, where=where, out=out, **attributes)
    leader = convert(op.name, leading_operand, (where, *inputs) if is_recorded(where) else inputs)
    return kind_of(leader).run(
        leader, lambda: _apply_like(leader, op, inputs, where, out, attributes)
    )


def _apply_like(
    leader: Array,
    op: Op,
    inputs: tuple[Array, ...],
    where: Array,
    out: Array,
    attributes: dict[str, Any],
) -> Any:
    name, kind = op.name, kind_of(leader)
    natives = [to_operand(name, x) for x in inputs]
    if where is not True and where is not None:
        attributes["where"] = to_native(name, where)
    if out is not None:
        apply(op, *natives, out=convert(name, kind_of(out).to_destination, out), **attributes)
        return out
    results = kind.compute(op, natives, attributes)
    if isinstance(results, tuple):
        return tuple(convert(name, kind.from_native, result, leader) for result in results)
    return convert(name, kind.from_native, results, leader)
