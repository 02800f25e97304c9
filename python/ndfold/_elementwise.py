"""Elementwise ops, with NumPy 2's broadcasting and promotion."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeVar

from ndfold._conversion import asarray
from ndfold._interop.kinds import is_traced, to_native
from ndfold._ndfold_core import apply, find_op, placeholder, result_dtypes
from ndfold._typing import Array, DTypeLike

__all__ = [
    "abs",
    "absolute",
    "add",
    "astype",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "clip",
    "conj",
    "conjugate",
    "copy",
    "divide",
    "equal",
    "erf",
    "erfc",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "gelu",
    "greater",
    "greater_equal",
    "invert",
    "isfinite",
    "isinf",
    "isnan",
    "left_shift",
    "less",
    "less_equal",
    "log",
    "log1p",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "negative",
    "not_equal",
    "positive",
    "pow",
    "power",
    "reciprocal",
    "remainder",
    "right_shift",
    "sigmoid",
    "sign",
    "signbit",
    "silu",
    "softplus",
    "sqrt",
    "square",
    "subtract",
    "tanh",
    "true_divide",
    "where",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])

_CLIP = find_op("clip")
_WHERE = find_op("where", gives_scalars=False)
_ASTYPE = find_op("astype", gives_scalars=False)
_COPY = find_op("copy", gives_scalars=False)
_GELUS = {"none": find_op("gelu"), "tanh": find_op("gelu_tanh")}

_SHARED_DOC = """

Python numbers take the dtype of the arrays beside them. `out` receives the result, and may overlap
the inputs. `dtype` is the one to compute in.
"""


class _Unary(Protocol):
    def __call__(self, x: Array, /, out: Array = None, *, dtype: DTypeLike = None) -> Array: ...


class _Binary(Protocol):
    def __call__(
        self, x1: Array, x2: Array, /, out: Array = None, *, dtype: DTypeLike = None
    ) -> Array: ...


def _named(function: _Function, name: str, summary: str) -> _Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = summary + _SHARED_DOC
    return function


def _unary(name: str, summary: str) -> _Unary:
    op = find_op(name)

    def function(x: Array, /, out: Array = None, *, dtype: DTypeLike = None) -> Array:
        return apply(op, x, out=out, dtype=dtype)

    return _named(function, name, summary)


def _bounded(name: str, summary: str) -> _Unary:
    return _unary(name, f"{summary}, of real input. Within 1 ulp and alike on every processor.")


def _binary(name: str, summary: str) -> _Binary:
    op = find_op(name)

    def function(x1: Array, x2: Array, /, out: Array = None, *, dtype: DTypeLike = None) -> Array:
        return apply(op, x1, x2, out=out, dtype=dtype)

    return _named(function, name, summary)


add = _binary("add", "`x1 + x2`. Integers wrap.")
subtract = _binary("subtract", "`x1 - x2`. Integers wrap.")
multiply = _binary("multiply", "`x1 * x2`. Integers wrap.")
divide = _binary("divide", "`x1 / x2`. Integers give float64.")
floor_divide = _binary("floor_divide", "`x1 // x2`. An integer divided by zero is zero.")
remainder = _binary("remainder", "`x1 % x2`, which has the sign of `x2`.")
pow = _binary("pow", "`x1 ** x2`. Integers refuse negative powers.")
minimum = _binary("minimum", "The lesser of each pair. NaN propagates, and -0 is less than +0.")
maximum = _binary("maximum", "The greater of each pair. NaN propagates, and +0 is greater than -0.")
negative = _unary("negative", "`-x`.")
positive = _unary("positive", "`+x`, a copy.")
abs = _unary("abs", "The magnitude, which for complex input is real.")
sign = _unary("sign", "-1, 0, 1 or NaN. For complex input, `x / abs(x)`.")
square = _unary("square", "`x * x`.")
reciprocal = _unary("reciprocal", "`1 / x`, truncated for integers.")
conj = _unary("conj", "The complex conjugate.")
floor = _unary("floor", "The greatest whole number that is at most `x`.")
sqrt = _unary("sqrt", "The square root, correctly rounded for real input.")
exp = _unary("exp", "The exponential. Real results are within 1 ulp and alike on every processor.")
log = _unary(
    "log", "The natural logarithm. Real results are within 1 ulp and alike on every processor."
)
expm1 = _bounded("expm1", "`exp(x) - 1`")
log1p = _bounded("log1p", "`log(1 + x)`")
tanh = _bounded("tanh", "The hyperbolic tangent")
erf = _bounded("erf", "The error function")
erfc = _bounded("erfc", "`1 - erf(x)`")
sigmoid = _bounded("sigmoid", "`1 / (1 + exp(-x))`")
silu = _bounded("silu", "`x * sigmoid(x)`")
softplus = _bounded("softplus", "`log(1 + exp(x))`")
bitwise_and = _binary("bitwise_and", "`x1 & x2`.")
bitwise_or = _binary("bitwise_or", "`x1 | x2`.")
bitwise_xor = _binary("bitwise_xor", "`x1 ^ x2`.")
bitwise_invert = _unary("bitwise_invert", "`~x`.")
bitwise_left_shift = _binary("bitwise_left_shift", "`x1 << x2`.")
bitwise_right_shift = _binary("bitwise_right_shift", "`x1 >> x2`.")
equal = _binary("equal", "`x1 == x2`.")
not_equal = _binary("not_equal", "`x1 != x2`.")
less = _binary("less", "`x1 < x2`.")
less_equal = _binary("less_equal", "`x1 <= x2`.")
greater = _binary("greater", "`x1 > x2`.")
greater_equal = _binary("greater_equal", "`x1 >= x2`.")
logical_and = _binary("logical_and", "Whether neither is zero.")
logical_or = _binary("logical_or", "Whether either is not zero.")
logical_xor = _binary("logical_xor", "Whether just one is zero.")
logical_not = _unary("logical_not", "Whether `x` is zero.")
isnan = _unary("isnan", "Whether `x`, or a part of it, is NaN.")
isinf = _unary("isinf", "Whether `x`, or a part of it, is infinite.")
isfinite = _unary("isfinite", "Whether no part of `x` is infinite or NaN.")
signbit = _unary("signbit", "Whether the sign bit is set, as it is for -0.")

# NumPy's older names.
absolute = abs
conjugate = conj
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
power = pow
right_shift = bitwise_right_shift
true_divide = divide


def gelu(
    x: Array,
    /,
    approximate: Literal["none", "tanh"] = "none",
    *,
    out: Array = None,
    dtype: DTypeLike = None,
) -> Array:
    """`x` times the probability that a standard normal variable is below `x`.

    With `approximate="tanh"`, `(1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2` stands for
    that probability. Each form is within 1 ulp of its formula and alike on every processor.
    """
    if not isinstance(approximate, str) or approximate not in _GELUS:
        raise ValueError(f"gelu: approximate must be 'none' or 'tanh', not {approximate!r}")
    return apply(_GELUS[approximate], x, out=out, dtype=dtype)


def clip(
    x: Array,
    /,
    min: Array = None,
    max: Array = None,
    out: Array = None,
    *,
    a_min: Array = None,
    a_max: Array = None,
) -> Array:
    """`minimum(maximum(x, min), max)`, where a bound of None binds nothing.

    `a_min` and `a_max` are NumPy's names for the bounds.
    """
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("clip: a bound was given under both of its names")
    low = a_min if min is None else min
    high = a_max if max is None else max
    lower = x if low is None else low
    return apply(_CLIP, x, lower, *(() if high is None else (high,)), out=out)


def where(condition: Array, x1: Array, x2: Array, /) -> Array:
    """`x1` where `condition` is not zero, else `x2`."""
    return apply(_WHERE, condition, x1, x2)


def astype(x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None) -> Array:
    """`x` in another dtype.

    Floats round once, to nearest. Integers wrap. Float-to-integer casts truncate and saturate, and
    NaN becomes 0. With `copy=False`, an array that has `dtype` already is returned itself. With
    a `device`, the result is a Tensor there.
    """
    if not copy:
        native = placeholder((), x.dtype, "cpu") if is_traced(x) else to_native("astype", x)
        copy = result_dtypes(_ASTYPE, native, dtype=dtype) != result_dtypes(_COPY, native)
    cast = apply(_ASTYPE, x, dtype=dtype) if copy else x
    return cast if device is None else asarray(cast).to(device)


def copy(a: Array) -> Array:
    """The elements of `a` in new, row-major storage."""
    return apply(_COPY, a)
