"""The signatures of the functions at the top of torch."""

import sys
from typing import Any, NamedTuple

import numpy as np

from ndfold._dialects.torch_function import TorchFunction, apply_like_torch, numpy_keywords
from ndfold._interop.torch import TorchKind
from ndfold._ndfold_core import apply, find_op
from ndfold._order_statistics import find_histogram
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike


class _Absent:
    """The default of a `dim` for which torch tells None from nothing."""

    def __repr__(self) -> str:
        return "<none given>"


_ABSENT: Any = _Absent()


class ValuesAndIndices(NamedTuple):
    values: Array
    indices: Array


class MinAndMax(NamedTuple):
    min: Array
    max: Array


class HistAndEdges(NamedTuple):
    hist: Array
    bin_edges: Array


class Total(TorchFunction):
    @numpy_keywords
    def __call__(
        self,
        input: Array,
        dim: Axes = _ABSENT,
        keepdim: bool = False,
        *,
        dtype: DTypeLike = None,
        out: Array = None,
    ) -> Array:
        if dim is _ABSENT and out is not None and self.__name__ == "sum":
            raise TypeError(f"{self._name}: out needs dim, which may be None")
        axis = None if dim is _ABSENT else dim
        return self._apply(input, axis=axis, keepdims=keepdim, dtype=dtype, out=out)


class _Overloaded(TorchFunction):
    """With `dim`, it is another function of the table."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._op_with_dim = find_op(f"{name}(dim)")

    def _apply_along(self, input: Array, dim: Axes, keepdim: bool, **attributes: Any) -> Any:
        if dim is not _ABSENT:
            return apply_like_torch(
                self._op_with_dim, input, axis=dim, keepdims=keepdim, **attributes
            )
        if keepdim:
            raise TypeError(f"{self._name}: keepdim needs dim")
        return self._apply(input, **attributes)


class Product(_Overloaded):
    @numpy_keywords
    def __call__(
        self,
        input: Array,
        dim: Axes = _ABSENT,
        keepdim: bool = False,
        *,
        dtype: DTypeLike = None,
        out: Array = None,
    ) -> Array:
        return self._apply_along(input, dim, keepdim, dtype=dtype, out=out)


class Median(_Overloaded):
    @numpy_keywords
    def __call__(
        self, input: Array, dim: Axes = _ABSENT, keepdim: bool = False, *, out: Array = None
    ) -> Any:
        found = self._apply_along(input, dim, keepdim, out=out)
        return found if dim is _ABSENT else ValuesAndIndices(*found)


class Extreme(_Overloaded):
    @numpy_keywords
    def __call__(
        self,
        input: Array,
        dim_or_other: Any = _ABSENT,
        keepdim: bool = _ABSENT,
        *,
        dim: Axes = _ABSENT,
        other: Array = _ABSENT,
        out: Array = None,
    ) -> Any:
        if sum(x is not _ABSENT for x in (dim_or_other, dim, other)) > 1:
            raise TypeError(f"{self._name}: give either dim or other, and only once")
        # A tensor can be a `dim` too, but only by name or before a `keepdim`.
        if hasattr(dim_or_other, "__dlpack__") and keepdim is _ABSENT:
            other = dim_or_other
        if other is not _ABSENT:
            return self._pairwise(input, other, out)
        dim = dim if dim_or_other is _ABSENT else dim_or_other
        keepdim = False if keepdim is _ABSENT else keepdim
        found = self._apply_along(input, dim, keepdim, out=out)
        return found if dim is _ABSENT else ValuesAndIndices(*found)

    def _pairwise(self, a: Array, b: Array, out: Array) -> Array:
        if TorchKind().matches(a) and TorchKind().matches(b):
            dtype = sys.modules["torch"].result_type(a, b)
            a, b = a.to(dtype), b.to(dtype)
        return apply(find_op(f"{self.__name__}imum"), a, b, out=out)


class Spread(TorchFunction):
    @numpy_keywords
    def __call__(
        self,
        input: Array,
        dim: Axes = None,
        unbiased: bool | None = None,
        keepdim: bool = False,
        *,
        correction: float | None = None,
        out: Array = None,
    ) -> Any:
        if isinstance(dim, bool) and unbiased is None:
            dim, unbiased = None, dim
        if unbiased is not None:
            if correction is not None or not isinstance(unbiased, bool):
                raise TypeError(f"{self._name}: give either a bool for unbiased, or correction")
            correction = int(unbiased)
        return self._apply(input, axis=dim, keepdims=keepdim, correction=correction, out=out)


class Plain(TorchFunction):
    @numpy_keywords
    def __call__(
        self, input: Array, dim: Axes = None, keepdim: bool = False, *, out: Array = None
    ) -> Array:
        return self._apply(input, axis=dim, keepdims=keepdim, out=out)


class BothExtremes(TorchFunction):
    @numpy_keywords
    def __call__(
        self, input: Array, *, dim: Axes = None, keepdim: bool = False, out: Array = None
    ) -> MinAndMax:
        return MinAndMax(*self._apply(input, axis=dim, keepdims=keepdim, out=out))


class Count(TorchFunction):
    @numpy_keywords
    def __call__(self, input: Array, dim: Axes = None) -> Array:
        return self._apply(input, axis=dim)


class Along(TorchFunction):
    @numpy_keywords
    def __call__(
        self, input: Array, dim: Axes, dtype: DTypeLike = None, *, out: Array = None
    ) -> Array:
        return self._apply(input, axis=dim, dtype=dtype, out=out)


class Quantile(TorchFunction):
    @numpy_keywords
    def __call__(
        self,
        input: Array,
        q: Array,
        dim: Axes = None,
        keepdim: bool = False,
        *,
        interpolation: str = "linear",
        out: Array = None,
    ) -> Array:
        return self._apply(input, q, axis=dim, keepdims=keepdim, method=interpolation, out=out)


class Trace(TorchFunction):
    def __call__(self, input: Array) -> Array:
        if (ndim := np.ndim(input)) != 2:
            raise RuntimeError(f"{self._name}: expected a matrix, got {ndim} dimension(s)")
        return self._apply(input, axes=(0, 1))


class Histogram(TorchFunction):
    def __call__(
        self,
        input: Array,
        bins: Any = 100,
        *,
        range: Any = None,
        weight: None = None,
        density: bool = False,
    ) -> HistAndEdges:
        return HistAndEdges(*find_histogram(self._op, input, bins, range, density, weight))
