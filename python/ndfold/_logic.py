"""Reductions that ask only whether elements are zero."""

from ndfold._ndfold_core import apply, find_op
from ndfold._shortcut import shortcut
from ndfold._typing import Array, Axes

__all__ = ["all", "any", "count_nonzero"]

_ANY = find_op("any")
_ALL = find_op("all")
_COUNT_NONZERO = find_op("count_nonzero")


@shortcut
def any(
    a: Array, axis: Axes = None, out: Array = None, keepdims: bool = False, *, where: Array = True
) -> Array:
    """Whether some element is not zero.

    NaN is not zero. An empty slice gives False. `help(ndfold)` describes the parameters.
    """
    return apply(_ANY, a, axis=axis, out=out, keepdims=keepdims, where=where)


@shortcut
def all(
    a: Array, axis: Axes = None, out: Array = None, keepdims: bool = False, *, where: Array = True
) -> Array:
    """Whether no element is zero.

    NaN is not zero. An empty slice gives True. `help(ndfold)` describes the parameters.
    """
    return apply(_ALL, a, axis=axis, out=out, keepdims=keepdims, where=where)


@shortcut
def count_nonzero(a: Array, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The number of elements that are not zero.

    NaN and subnormals are not zero. `help(ndfold)` describes the parameters.
    """
    return apply(_COUNT_NONZERO, a, axis=axis, keepdims=keepdims)
