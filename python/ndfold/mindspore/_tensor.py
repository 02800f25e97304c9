"""MindSpore's `Tensor`, and the ways into and out of one."""

import functools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np
from numpy.typing import NDArray

import ndfold as nf
from ndfold._interop.kinds import kind_of
from ndfold._typing import Array, DTypeLike
from ndfold.mindspore._dtypes import promote, read_dtype

_Parameters = ParamSpec("_Parameters")

_NARROWER = {nf.int64: nf.int32, nf.float64: nf.float32, nf.complex128: nf.complex64}


def _operator(function: Callable[..., Any], *, reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if any(x is None or isinstance(x, str) for x in operands):
            return NotImplemented
        natives = [x if type(x) in (bool, int, float, complex) else to_native(x) for x in operands]
        natives = promote(natives, divides=function is nf.divide)
        return wrap(function(*(natives[::-1] if reflected else natives)))

    return method


def _both_ways(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), _operator(function, reflected=True)


class Tensor:
    """An array with MindSpore's methods. `native` is the `ndfold.Tensor` on the same memory."""

    __slots__ = ("native",)
    __array_ufunc__ = None  # NumPy's operators then leave the call to ours.

    def __init__(self, input_data: Array, dtype: DTypeLike = None) -> None:
        """A copy of `input_data`. Python's floats become float32, but its integers int64."""
        dtype = read_dtype(dtype)
        if dtype is None and is_nested(input_data):
            found = nf.asarray(input_data).dtype
            dtype = nf.float32 if found is nf.float64 else found
        self.native: nf.Tensor = nf.array(_readable(input_data), dtype)

    @staticmethod
    def from_numpy(array: NDArray[Any]) -> "Tensor":
        """A Tensor on the array's memory."""
        return wrap(array)

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(self.native.shape)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self.native.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self.native.size

    @property
    def dtype(self) -> nf.DType:
        """The element type."""
        return self.native.dtype

    def asnumpy(self) -> NDArray[Any]:
        """A NumPy array on the same memory."""
        return np.asarray(self.native)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> "Tensor":
        """The elements in another dtype. Without `copy`, it may be this Tensor."""
        dtype = read_dtype(dtype)
        return self if dtype is self.dtype and not copy else wrap(self.native.astype(dtype))

    def copy(self) -> "Tensor":
        """The elements in new memory."""
        return wrap(self.native.copy())

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self.native.item()

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
        return self.native.tolist()

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.native, dtype, copy=copy)

    def __bool__(self) -> bool:
        return bool(self.native)

    def __int__(self) -> int:
        return int(self.native)

    def __float__(self) -> float:
        return float(self.native)

    def __index__(self) -> int:
        return self.native.__index__()

    def __len__(self) -> int:
        return len(self.native)

    def __iter__(self) -> Iterator["Tensor"]:
        return map(wrap, self.native)

    def __getitem__(self, key: Any) -> "Tensor":
        return wrap(self.native[_native_key(key)])

    def __setitem__(self, key: Any, value: Array) -> None:
        self.native[_native_key(key)] = _readable(value)

    def __repr__(self) -> str:
        return f"mindspore.{self.native!r}"

    __hash__ = object.__hash__
    __neg__, __abs__ = _operator(nf.negative), _operator(nf.abs)
    __add__, __radd__ = _both_ways(nf.add)
    __sub__, __rsub__ = _both_ways(nf.subtract)
    __mul__, __rmul__ = _both_ways(nf.multiply)
    __matmul__, __rmatmul__ = _both_ways(nf.matmul)
    __truediv__, __rtruediv__ = _both_ways(nf.divide)
    __floordiv__, __rfloordiv__ = _both_ways(nf.floor_divide)
    __mod__, __rmod__ = _both_ways(nf.remainder)
    __pow__, __rpow__ = _both_ways(nf.pow)
    __eq__, __ne__ = _operator(nf.equal), _operator(nf.not_equal)
    __lt__, __gt__ = _both_ways(nf.less)
    __le__, __ge__ = _both_ways(nf.less_equal)

    if TYPE_CHECKING:  # The package adds the shape methods and the reductions.

        def __getattr__(self, name: str) -> Any: ...


def is_nested(x: Array) -> bool:
    """Whether `x` is a Python number or a sequence, and so has no dtype of its own."""
    return not isinstance(x, np.generic) and kind_of(x).is_nested(x)


def to_native(x: Array, dtype: nf.DType | None = None) -> nf.Tensor:
    """Any operand, in place if it can be. Numbers and sequences get 32 bits by default."""
    if dtype is None and is_nested(x):
        dtype = _NARROWER.get(nf.asarray(x).dtype)
    return nf.asarray(_readable(x), dtype)


def wrap(x: Array) -> Tensor:
    """A Tensor on the memory of any array."""
    tensor = Tensor.__new__(Tensor)
    tensor.native = nf.asarray(x)
    return tensor


def like_mindspore(function: Callable[_Parameters, Any]) -> Callable[_Parameters, Any]:
    """Have a function give Tensors, and a plain ValueError for an axis that is out of range."""

    @functools.wraps(function)
    def call(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Any:
        try:
            results = function(*args, **kwargs)
        except np.exceptions.AxisError as error:
            raise ValueError(str(error)) from None
        return tuple(map(wrap, results)) if isinstance(results, tuple) else wrap(results)

    return call


def _readable(x: Array) -> Array:
    if isinstance(x, Tensor):
        return x.native
    # A real MindSpore tensor on the CPU refuses DLPack.
    return x.asnumpy() if hasattr(x, "asnumpy") else x


def _native_key(key: Any) -> Any:
    return tuple(map(_readable, key)) if isinstance(key, tuple) else _readable(key)
