"""The signatures of the reductions."""

from typing import Any, SupportsIndex

from ndfold._dialects.function import Function
from ndfold._interop.kinds import convert
from ndfold._ndfold_core import apply, find_op
from ndfold._order_statistics import find_histogram
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike, Initial
from ndfold.mindspore._dtypes import is_inexact, read_dtype
from ndfold.mindspore._tensor import Tensor, to_native, wrap


class _OfTensors(Function):
    """Whatever goes in is read as a Tensor, so Tensors come out."""

    def _apply(self, *inputs: Array, dtype: DTypeLike = None, **attributes: Any) -> Any:
        dtype = convert(self._name, read_dtype, dtype)
        return apply(self._op, *map(self._read, inputs), dtype=dtype, **attributes)

    def _read(self, x: Array) -> Tensor:
        return wrap(convert(self._name, to_native, x))


class Sum(_OfTensors):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        keepdims: bool = False,
        initial: Initial = None,
    ) -> Any:
        return self._apply(a, axis=axis, dtype=dtype, keepdims=keepdims, initial=initial)


class Mean(_OfTensors):
    def __call__(
        self, a: Array, axis: Axes = None, keepdims: bool = False, dtype: DTypeLike = None
    ) -> Any:
        return self._apply(a, axis=axis, keepdims=keepdims, dtype=dtype)


class SkippingNan(_OfTensors):
    def __call__(
        self, a: Array, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False
    ) -> Any:
        return self._apply(a, axis=axis, dtype=dtype, keepdims=keepdims)


class Spread(_OfTensors):
    def __call__(self, x: Array, axis: Axes = None, ddof: int = 0, keepdims: bool = False) -> Any:
        if not isinstance(ddof, SupportsIndex):
            raise TypeError(f"{self._name}: ddof must be an integer, got {ddof!r}")
        return self._apply(x, axis=axis, correction=ddof, keepdims=keepdims)


class SpreadSkippingNan(_OfTensors):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Any:
        return self._apply(a, axis=axis, dtype=dtype, correction=ddof, keepdims=keepdims)


class Extreme(_OfTensors):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Array = True,
    ) -> Any:
        mask = where if where is True else self._read(where)
        return self._apply(a, axis=axis, keepdims=keepdims, initial=initial, where=mask)


class ExtremeSkippingNan(_OfTensors):
    def __call__(
        self, a: Array, axis: Axes = None, dtype: DTypeLike = None, keepdims: bool = False
    ) -> Any:
        x = self._read(a)
        # A cast of floats keeps their order but may lose their NaN, so it waits for the result.
        if dtype is not None and not is_inexact(x.dtype):
            x = x.astype(dtype)
        extreme = self._apply(x, axis=axis, keepdims=keepdims)
        return extreme if dtype is None else extreme.astype(dtype, copy=False)


class Plain(_OfTensors):
    def __call__(self, x: Array, axis: Axes = None, keepdims: bool = False) -> Any:
        return self._apply(x, axis=axis, keepdims=keepdims)


class Position(_OfTensors):
    def __call__(self, a: Array, axis: Axes = None) -> Any:
        return self._apply(a, axis=axis)


class Scan(_OfTensors):
    def __call__(self, a: Array, axis: Axes = None, dtype: DTypeLike = None) -> Any:
        return self._apply(a, axis=axis, dtype=dtype)


class Average(_OfTensors):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._weighted = find_op(f"{name}(weights)")

    def __call__(
        self, x: Array, axis: Axes = None, weights: Array = None, returned: bool = False
    ) -> Any:
        if weights is None:
            return self._apply(x, axis=axis, with_total=returned)
        operands = self._read(x), self._read(weights)
        return apply(self._weighted, *operands, axis=axis, with_total=returned)


class Trace(_OfTensors):
    def __call__(
        self,
        a: Array,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
        dtype: DTypeLike = None,
    ) -> Any:
        return self._apply(a, offset=offset, axes=(axis1, axis2), dtype=dtype)


class Histogram(_OfTensors):
    def __call__(
        self,
        a: Array,
        bins: Any = 10,
        range: Any = None,
        weights: None = None,
        density: bool = False,
    ) -> tuple[Tensor, Tensor]:
        edges = self._read(bins) if getattr(bins, "ndim", 0) else bins
        return find_histogram(self._op, self._read(a), edges, range, density, weights)


class Norm(_OfTensors):
    def __call__(
        self, x: Array, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
    ) -> Any:
        return self._apply(x, axis=axis, keepdims=keepdims, ord="euclidean" if ord is None else ord)
