"""Finding an operand's kind."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from ndfold._interop.columns import Nullable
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
from ndfold._interop.wrappers import is_masked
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


def unwrap(x: Array) -> Array:
    """Any operand with no wrapper left to lose: an array, masked or not, or a `Nullable`."""
    return kind_of(x).unwrap(x)


def unwrap_condition(where: Array) -> Array:
    """The same for `where`, which is false where it is masked or null."""
    if where is True or where is None:
        return where
    where = unwrap(where)
    if isinstance(where, Nullable):
        return where.values
    if is_masked(where):
        return where.filled(False)
    if isinstance(where, np.generic):
        where = bool(where)
    # As in NumPy, only arrays must be bool.
    is_plain = isinstance(where, list | tuple | int | float) and where is not True
    return read(where, DType.bool) if is_plain else where


def read(x: Array, dtype: DType | None = None) -> Native:
    """As `to_native`, with no name in its errors. A `dtype` is for numbers, sequences and nulls."""
    if kind_of(x).is_nested(x):
        return read_nested(x, lambda array: _read_array(array, dtype), dtype)
    return _read_array(x, dtype)


def _read_array(x: Array, dtype: DType | None) -> Native:
    kind = kind_of(x)
    if (plain := kind.unwrap(x)) is x:
        return kind.to_native(x)
    if isinstance(plain, Nullable):
        plain = plain.as_array(dtype)
    return kind_of(plain).to_native(plain)


def to_operand(caller: str, x: Array) -> Any:
    """As `to_native`, but a Python number stays one, and so stays weak."""
    return x if type(x) in (bool, int, float, complex) else to_native(caller, x)


def is_traced(x: object) -> bool:
    """Whether a framework must see what is done with `x`, to differentiate, batch or compile it."""
    return kind_of(x).is_traced(x)


def objection_to_option(x: Array) -> str | None:
    """Why an array cannot stand for a number, such as `initial`, if it cannot."""
    if is_traced(x):
        return f"an option must be a constant, not traced or due a gradient, got {x!r:.80}"
    try:
        plain = unwrap(x)
    except TypeError as error:
        return str(error)
    if isinstance(plain, Nullable) or (is_masked(plain) and np.ma.is_masked(plain)):
        return "an option must have a value, but it is masked or null"
    return None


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
