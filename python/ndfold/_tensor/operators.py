"""Python's operators, and NumPy's ufuncs, as calls of ops."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ndfold._ndfold_core import (
    Op,
    Tensor,
    apply,
    find_op,
    is_array,
    is_recorded,
    note_update,
    update_recorded,
)

_ARITHMETIC = {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "matmul": "matmul",
    "truediv": "divide",
    "floordiv": "floor_divide",
    "mod": "remainder",
    "pow": "pow",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
    "lshift": "bitwise_left_shift",
    "rshift": "bitwise_right_shift",
}
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
_UNARY = {"neg": "negative", "pos": "positive", "abs": "abs", "invert": "bitwise_invert"}


def _storing_op(name: str) -> Op:
    """The op for calls that may have an `out`. Our own `matmul` would truncate floats into it."""
    return find_op("numpy.matmul" if name == "matmul" else name)


# NumPy's own operators call these ufuncs, so `ndarray + tensor` arrives as one of them.
_UFUNC_OPS = {
    getattr(np, name): _storing_op(name)
    for name in (*_ARITHMETIC.values(), *_COMPARISONS.values(), *_UNARY.values())
}

_OPERAND_TYPES = (Tensor, float, int, np.ndarray, np.number, np.bool_, complex)


def _is_rare_operand(x: object) -> bool:
    return not isinstance(x, str | bytes) and (is_array(x) or isinstance(x, Sequence))


def _unary(name: str) -> Callable[..., Any]:
    op = find_op(name)
    return lambda self, /: apply(op, self)


def _forward(name: str) -> Callable[..., Any]:
    op = find_op(name)

    def operator(self: Tensor, other: object, /) -> Any:
        if isinstance(other, _OPERAND_TYPES) or _is_rare_operand(other):
            return apply(op, self, other)
        return NotImplemented

    return operator


def _reflected(name: str) -> Callable[..., Any]:
    op = find_op(name)

    def operator(self: Tensor, other: object, /) -> Any:
        if isinstance(other, _OPERAND_TYPES) or _is_rare_operand(other):
            return apply(op, other, self)
        return NotImplemented

    return operator


def _in_place(name: str) -> Callable[..., Any]:
    op = _storing_op(name)

    def operator(self: Tensor, other: object, /) -> Any:
        if is_recorded(self) or is_recorded(other):
            update_recorded(self, apply(op, self, other))
            return self
        if isinstance(other, _OPERAND_TYPES) or _is_rare_operand(other):
            note_update(self)
            return apply(op, self, other, out=self)
        return NotImplemented

    return operator


def _divmod(self: Tensor, other: Any, /) -> tuple[Tensor, Tensor]:
    return self // other, self % other


def _reflected_divmod(self: Tensor, other: Any, /) -> tuple[Tensor, Tensor]:
    return other // self, other % self


def _array_ufunc(_: Tensor, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any) -> Any:
    """The ufuncs behind operators are our ops. NumPy runs the others, on the same memory."""
    if method == "__call__" and ufunc in _UFUNC_OPS and options.keys() <= {"out"}:
        return apply(_UFUNC_OPS[ufunc], *inputs, out=options.get("out", (None,))[0])
    if "out" in options:
        options["out"] = tuple(map(_for_numpy, options["out"]))
    if "where" in options:
        options["where"] = _for_numpy(options["where"])
    return getattr(ufunc, method)(*map(_for_numpy, inputs), **options)


def _for_numpy(x: object) -> object:
    return np.asarray(x) if isinstance(x, Tensor) else x


MEMBERS: dict[str, object] = {
    **{f"__{method}__": _unary(op) for method, op in _UNARY.items()},
    **{f"__{method}__": _forward(op) for method, op in (_ARITHMETIC | _COMPARISONS).items()},
    **{f"__r{method}__": _reflected(op) for method, op in _ARITHMETIC.items()},
    **{f"__i{method}__": _in_place(op) for method, op in _ARITHMETIC.items()},
    "__divmod__": _divmod,
    "__rdivmod__": _reflected_divmod,
    "__array_ufunc__": _array_ufunc,
    "__hash__": None,
}
