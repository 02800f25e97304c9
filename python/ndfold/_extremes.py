"""The smallest and largest elements, and their positions."""

from ndfold._ndfold_core import apply, find_op
from ndfold._shortcut import shortcut
from ndfold._typing import Array, Axes, Initial

__all__ = [
    "argmax",
    "argmin",
    "max",
    "min",
    "minmax",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmin",
    "ptp",
]

_MINMAX = find_op("minmax")
_PTP = find_op("ptp")
_MIN = find_op("min")
_NANMIN = find_op("nanmin")
_MAX = find_op("max")
_NANMAX = find_op("nanmax")
_ARGMIN = find_op("argmin")
_NANARGMIN = find_op("nanargmin")
_ARGMAX = find_op("argmax")
_NANARGMAX = find_op("nanargmax")


@shortcut
def min(
    a: Array,
    axis: Axes = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """The smallest element.

    NaN propagates, and -0 is less than +0. An empty axis, or `where`, needs `initial`.
    `help(ndfold)` describes the parameters.
    """
    return apply(_MIN, a, axis=axis, out=out, keepdims=keepdims, initial=initial, where=where)


@shortcut
def nanmin(
    a: Array,
    axis: Axes = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """As `min`, leaving out NaN.

    A slice of only NaN gives NaN, or `initial`. `help(ndfold)` describes the parameters.
    """
    return apply(_NANMIN, a, axis=axis, out=out, keepdims=keepdims, initial=initial, where=where)


@shortcut
def max(
    a: Array,
    axis: Axes = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """The largest element.

    NaN propagates, and -0 is less than +0. An empty axis, or `where`, needs `initial`.
    `help(ndfold)` describes the parameters.
    """
    return apply(_MAX, a, axis=axis, out=out, keepdims=keepdims, initial=initial, where=where)


@shortcut
def nanmax(
    a: Array,
    axis: Axes = None,
    out: Array = None,
    keepdims: bool = False,
    initial: Initial = None,
    where: Array = True,
) -> Array:
    """As `max`, leaving out NaN.

    A slice of only NaN gives NaN, or `initial`. `help(ndfold)` describes the parameters.
    """
    return apply(_NANMAX, a, axis=axis, out=out, keepdims=keepdims, initial=initial, where=where)


@shortcut
def argmin(a: Array, axis: Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """The position of the first smallest element.

    Over several axes, the position counts through them in row-major order. The first NaN wins, and
    -0 ties with +0. `help(ndfold)` describes the parameters.
    """
    return apply(_ARGMIN, a, axis=axis, out=out, keepdims=keepdims)


@shortcut
def nanargmin(a: Array, axis: Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """As `argmin`, leaving out NaN.

    A slice of only NaN raises ValueError. `help(ndfold)` describes the parameters.
    """
    return apply(_NANARGMIN, a, axis=axis, out=out, keepdims=keepdims)


@shortcut
def argmax(a: Array, axis: Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """The position of the first largest element.

    Over several axes, the position counts through them in row-major order. The first NaN wins, and
    -0 ties with +0. `help(ndfold)` describes the parameters.
    """
    return apply(_ARGMAX, a, axis=axis, out=out, keepdims=keepdims)


@shortcut
def nanargmax(a: Array, axis: Axes = None, out: Array = None, *, keepdims: bool = False) -> Array:
    """As `argmax`, leaving out NaN.

    A slice of only NaN raises ValueError. `help(ndfold)` describes the parameters.
    """
    return apply(_NANARGMAX, a, axis=axis, out=out, keepdims=keepdims)


def minmax(a: Array, axis: Axes = None, *, keepdims: bool = False) -> tuple[Array, Array]:
    """`min` and `max`, from one pass."""
    least, largest = apply(_MINMAX, a, axis=axis, keepdims=keepdims)
    return least, largest


def ptp(a: Array, axis: Axes = None, out: Array = None, keepdims: bool = False) -> Array:
    """The exact `max - min`, rounded once. Integers wrap, in the dtype of any `out`."""
    return apply(_PTP, a, axis=axis, out=out, keepdims=keepdims)
