"""Finding an operand's kind."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ndfold._interop.cupy import CuPyKind
from ndfold._interop.dlpack import DLPackKind
from ndfold._interop.host import NumPyKind, TensorKind
from ndfold._interop.jax import JaxKind
from ndfold._interop.kind import Kind, Native
from ndfold._interop.torch import TorchKind
from ndfold._typing import Array

_Result = TypeVar("_Result")

# The first match wins. The last two match everything between them.
_KINDS = (TensorKind(), TorchKind(), JaxKind(), CuPyKind(), NumPyKind(), DLPackKind())


def kind_of(x: object) -> Kind:
    """The kind of any operand."""
    return next(kind for kind in _KINDS if kind.matches(x))


def to_native(caller: str, x: Array) -> Native:
    """The values of any operand, in a form that the extension reads."""
    return convert(caller, kind_of(x).to_native, x)


def to_operand(caller: str, x: Array) -> Any:
    """As `to_native`, but a Python number stays one, and so stays weak."""
    return x if type(x) in (bool, int, float, complex) else to_native(caller, x)


def leading_operand(operands: Sequence[Array]) -> Array:
    """The operand whose kind the results take: the first that is not NumPy's, if there is one."""
    return next((x for x in operands if not isinstance(kind_of(x), NumPyKind)), None)


def convert(caller: str, conversion: Callable[..., _Result], *operands: Array) -> _Result:
    """Run a conversion, and put the op's name before its errors as the engine does."""
    try:
        return conversion(*operands)
    except (TypeError, ValueError, BufferError, OverflowError) as error:
        error.args = (f"{caller}: {error}",)
        raise
