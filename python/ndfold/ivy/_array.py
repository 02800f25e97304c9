"""Ivy's wrapper around a native array."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import ndfold as nf
from ndfold._interop.kinds import kind_of
from ndfold._ndfold_core import parse_dtype
from ndfold._typing import Array as Native, DTypeLike
from ndfold.ivy._backend import on_backend

_DEFAULTS = {nf.int64: nf.int32, nf.float64: nf.float32, nf.complex128: nf.complex64}


def _forward(function: Callable[..., Native]) -> Callable[..., "Array"]:
    return lambda *operands: Array(function(*map(to_native, operands)))


def _reflect(function: Callable[..., Native]) -> Callable[..., "Array"]:
    return lambda self, other: Array(function(to_native(other), self.data))


class Array:
    """A native array, `data`, with the module's reductions as methods."""

    __array_ufunc__ = None  # NumPy's operators then leave the call to ours.

    def __init__(self, data: Native) -> None:
        self.data: Native = native_array(data)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> str:
        return parse_dtype(self.data.dtype).name

    def to_native(self) -> Native:
        return self.data

    def to_numpy(self) -> NDArray[Any]:
        return to_numpy(self)

    def to_list(self) -> Any:
        return to_list(self)

    def item(self) -> Any:
        return to_numpy(self).item()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(nf.asarray(self.data), dtype, copy=copy)

    def __bool__(self) -> bool:
        return bool(self.to_numpy())

    def __int__(self) -> int:
        return int(self.to_numpy())

    def __float__(self) -> float:
        return float(self.to_numpy())

    def __len__(self) -> int:
        return len(self.data)

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return f"ivy.array({self.data!r})"

    __getitem__ = _forward(operator.getitem)
    __neg__ = _forward(nf.negative)
    __add__, __radd__ = _forward(nf.add), _reflect(nf.add)
    __sub__, __rsub__ = _forward(nf.subtract), _reflect(nf.subtract)
    __mul__, __rmul__ = _forward(nf.multiply), _reflect(nf.multiply)
    __matmul__, __rmatmul__ = _forward(nf.matmul), _reflect(nf.matmul)
    __truediv__, __rtruediv__ = _forward(nf.divide), _reflect(nf.divide)
    __pow__, __rpow__ = _forward(nf.pow), _reflect(nf.pow)
    __abs__ = _forward(nf.abs)
    __eq__, __ne__ = _forward(nf.equal), _forward(nf.not_equal)  # type: ignore[assignment]
    __lt__, __le__ = _forward(nf.less), _forward(nf.less_equal)
    __gt__, __ge__ = _forward(nf.greater), _forward(nf.greater_equal)
    __hash__ = object.__hash__

    if TYPE_CHECKING:  # The package adds the reductions.

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def with_default_dtype(x: Any) -> Native:
    """Any operand as an array. Python's numbers get 32 bits."""
    x = to_native(x)
    if not kind_of(x).is_nested(x):
        return x
    return np.asarray(nf.asarray(x, _DEFAULTS.get(nf.asarray(x).dtype)))


def native_array(x: Any, /, *, dtype: DTypeLike = None) -> Native:
    """`x` as an array of the backend."""
    x = to_native(x)
    if dtype is None:
        return on_backend(with_default_dtype(x))
    is_nested = kind_of(x).is_nested(x)
    return on_backend(np.asarray(nf.asarray(x, dtype)) if is_nested else nf.astype(x, dtype))


def array(x: Any, /, *, dtype: DTypeLike = None) -> Array:
    """`native_array`, wrapped."""
    return Array(native_array(x, dtype=dtype))


def to_native(x: Any, /) -> Any:
    """The array inside an Array. Anything else is returned as it is."""
    return x.data if isinstance(x, Array) else x


def to_numpy(x: Any, /) -> NDArray[Any]:
    """A copy of the values, with no gradient."""
    x = to_native(x)
    return np.array(nf.asarray(x.detach() if hasattr(x, "detach") else x, device="cpu"))


def to_list(x: Any, /) -> Any:
    """The values as nested lists."""
    return to_numpy(x).tolist()
