"""What TensorFlow's functions share: 32 bits for Python's numbers, and tensors for axes."""

import sys
from typing import Any

import numpy as np

from ndfold._dialects.function import Function
from ndfold._interop.kinds import convert, read
from ndfold._interop.tensorflow import TensorFlowKind, outside_autograph
from ndfold._ndfold_core import DType, Op, apply, arrays_in
from ndfold._typing import Array

_TENSORFLOW = TensorFlowKind()


class TensorFlowFunction(Function):
    """Its first input is read as `tf.convert_to_tensor` would."""

    def _apply(self, *inputs: Array, **attributes: Any) -> Any:
        return apply_like_tensorflow(self._op, *inputs, **attributes)


@outside_autograph
def apply_like_tensorflow(op: Op, x: Array, *others: Array, **attributes: Any) -> Any:
    """As `apply`."""
    for key in attributes.keys() & {"axis", "bins"}:
        attributes[key] = _constant(op, key, attributes[key])
    return apply(op, as_array(op, x), *others, **attributes)


def as_array(op: Op, x: Array) -> Array:
    """Python's floats become float32, and its integers int32 if they all fit."""
    if not isinstance(x, list | tuple | int | float) or isinstance(x, np.generic):
        return x
    if convert(op.name, arrays_in, x):
        return x
    wide = convert(op.name, read, x)
    narrow = {"float64": DType.float32, "int64": DType.int32}.get(wide.dtype.name)
    try:
        return wide if narrow is None else np.asarray(read(x, narrow))
    except OverflowError:
        return wide


def _constant(op: Op, name: str, value: Any) -> Any:
    if isinstance(value, list | tuple):
        items = [_constant(op, name, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if not _TENSORFLOW.matches(value):
        return value
    known = sys.modules["tensorflow"].get_static_value(value)
    if known is None:
        raise TypeError(f"{op.name}: {name} must be a constant inside tf.function")
    return np.asarray(known).tolist()
