"""Finding an operand's kind."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from ndfold._interop.cupy import CuPyKind
from ndfold._interop.dask import DaskKind
from ndfold._interop.dlpack import DLPackKind
from ndfold._interop.host import NumPyKind, TensorKind
from ndfold._interop.jax import JaxKind
from ndfold._interop.kind import Kind, Native
from ndfold._interop.mindspore import MindSporeKind
from ndfold._interop.nested import read_nested
from ndfold._interop.paddle import PaddleKind
from ndfold._interop.tensorflow import TensorFlowKind
from ndfold._interop.torch import TorchKind
from ndfold._ndfold_core import DType, arrays_in, is_recorded
from ndfold._typing import Array

_Result = TypeVar("_Result")

_NUMPY = NumPyKind()
# The first match wins. The last two match everything between them.
_KINDS = (
    TensorKind(),
    TorchKind(),
    JaxKind(),
    TensorFlowKind(),
    PaddleKind(),
    CuPyKind(),
    DaskKind(),
    MindSporeKind(),
    _NUMPY,
    DLPackKind(),
)


def kind_of(x: object) -> Kind:
    """The kind of any operand."""
    if type(x) in (np.ndarray, list, tuple, float, int):
        return _NUMPY
    return next(kind for kind in _KINDS if kind.matches(x))


def to_native(caller: str, x: Array) -> Native:
    """The values of any operand, in a form that the extension reads."""
    return convert(caller, read, x)


def read(x: Array, dtype: DType | None = None) -> Native:
    """As `to_native`, with no name in its errors. A `dtype` is for numbers and sequences."""
    return read_nested(x, _read_array, dtype) if kind_of(x).is_nested(x) else _read_array(x)


def _read_array(x: Array) -> Native:
    return kind_of(x).to_native(x)


def to_operand(caller: str, x: Array) -> Any:
    """As `to_native`, but a Python number stays one, and so stays weak."""
    return x if type(x) in (bool, int, float, complex) else to_native(caller, x)


def is_traced(x: object) -> bool:
    """Whether a framework must see what is done with `x`, to differentiate, batch or compile it."""
    return kind_of(x).is_traced(x)


def leading_operand(operands: Sequence[Array]) -> Array:
    """The array whose kind the results take, even in a list.

    That is a recorded Tensor, or else a traced array, or else the first that is not NumPy's.
    """
    others = [x for operand in operands for x in arrays_in(operand) if kind_of(x) is not _NUMPY]
    if len(others) < 2:
        return others[0] if others else None
    return next(chain(filter(is_recorded, others), filter(is_traced, others), others))


def convert(caller: str, conversion: Callable[..., _Result], *operands: Array) -> _Result:
    """Run a conversion, and put the op's name before its errors as the engine does."""
    try:
        return conversion(*operands)
    except (TypeError, ValueError, BufferError, OverflowError, MemoryError) as error:
        error.args = (f"{caller}: {error}",)
        raise
