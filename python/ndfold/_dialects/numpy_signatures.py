"""NumPy's signatures, which JAX has too."""

from typing import Any, SupportsIndex

from ndfold._dialects.function import Function, given
from ndfold._order_statistics import find_weighted_histogram
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike, Initial


class Total(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Array = True,
    ) -> Array:
        options = {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims}
        return self._apply(a, **options, initial=initial, where=where)


class Mean(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array = None,
        keepdims: bool = False,
        *,
        where: Array = True,
    ) -> Array:
        return self._apply(a, axis=axis, dtype=dtype, out=out, keepdims=keepdims, where=where)


class Spread(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Array = True,
        mean: Array = None,
        correction: float | None = None,
    ) -> Array:
        if correction is not None and ddof != 0:
            raise ValueError(f"{self._name}: give either ddof or correction")
        options = {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims, "where": where}
        options |= {"correction": ddof if correction is None else correction}
        return self._apply(a, *given(mean), has_mean=mean is not None, **options)


class Extreme(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        out: Array = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Array = True,
    ) -> Array:
        return self._apply(a, axis=axis, out=out, keepdims=keepdims, initial=initial, where=where)


class Plain(Function):
    def __call__(
        self, a: Array, axis: Axes = None, out: Array = None, keepdims: bool = False
    ) -> Array:
        return self._apply(a, axis=axis, out=out, keepdims=keepdims)


class Truth(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        out: Array = None,
        keepdims: bool = False,
        *,
        where: Array = True,
    ) -> Array:
        return self._apply(a, axis=axis, out=out, keepdims=keepdims, where=where)


class Count(Function):
    def __call__(self, a: Array, axis: Axes = None, keepdims: bool = False) -> Array:
        return self._apply(a, axis=axis, keepdims=keepdims)


class Scan(Function):
    def __call__(
        self, a: Array, axis: Axes = None, dtype: DTypeLike = None, out: Array = None
    ) -> Array:
        return self._apply(a, axis=axis, dtype=dtype, out=out)


class Cumulative(Function):
    def __call__(
        self,
        x: Array,
        /,
        *,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Array = None,
        include_initial: bool = False,
    ) -> Array:
        return self._apply(x, axis=axis, dtype=dtype, out=out, include_initial=include_initial)


class Median(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        out: Array = None,
        overwrite_input: bool = False,
        keepdims: bool = False,
    ) -> Array:
        return self._apply(a, axis=axis, out=out, keepdims=keepdims)


class Quantile(Function):
    def __call__(
        self,
        a: Array,
        q: Array,
        axis: Axes = None,
        out: Array = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: Array = None,
    ) -> Array:
        options = {"axis": axis, "out": out, "method": method, "keepdims": keepdims}
        if weights is None:
            return self._apply(a, q, **options)
        return self._apply(a, q, weights, **options, has_weights=True)


class Average(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        weights: Array = None,
        returned: bool = False,
        keepdims: bool = False,
    ) -> Array:
        return self._apply(a, *given(weights), axis=axis, keepdims=keepdims, with_total=returned)


class Trace(Function):
    def __call__(
        self,
        a: Array,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
        dtype: DTypeLike = None,
        out: Array = None,
    ) -> Array:
        return self._apply(a, offset=offset, axes=(axis1, axis2), dtype=dtype, out=out)


class MatrixTrace(Function):
    def __call__(self, x: Array, /, *, offset: SupportsIndex = 0, dtype: DTypeLike = None) -> Array:
        return self._apply(x, offset=offset, axes=(-2, -1), dtype=dtype)


class Vecdot(Function):
    def __call__(
        self,
        x1: Array,
        x2: Array,
        /,
        out: Array = None,
        *,
        axis: SupportsIndex = -1,
        keepdims: bool = False,
        dtype: DTypeLike = None,
    ) -> Array:
        return self._apply(x1, x2, axis=axis, keepdims=keepdims, dtype=dtype, out=out)


class Histogram(Function):
    def __call__(
        self,
        a: Array,
        bins: Any = 10,
        range: Any = None,
        density: bool | None = None,
        weights: Array = None,
    ) -> tuple[Array, Array]:
        return find_weighted_histogram(self._current_op(), a, bins, range, density, weights)


class VectorNorm(Function):
    def __call__(
        self, x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2
    ) -> Array:
        return self._apply(x, axis=axis, keepdims=keepdims, ord=ord)


class MatrixNorm(Function):
    def __call__(
        self, x: Array, /, *, keepdims: bool = False, ord: float | str | None = "fro"
    ) -> Array:
        return self._apply(x, keepdims=keepdims, ord="fro" if ord is None else ord)


class Norm(Function):
    def __call__(
        self, x: Array, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False
    ) -> Array:
        return self._apply(x, axis=axis, keepdims=keepdims, ord="euclidean" if ord is None else ord)


class LogSumExp(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        b: Array = None,
        keepdims: bool = False,
        return_sign: bool = False,
        where: Array = None,
    ) -> Array:
        return self._apply(
            a, *given(b), axis=axis, keepdims=keepdims, with_total=return_sign, where=where
        )
