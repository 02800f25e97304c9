"""JAX's signatures, where they are not NumPy's."""

from typing import Any

from ndfold._dialects.function import Function
from ndfold._dtypes import isdtype
from ndfold._ndfold_core import DType, parse_dtype
from ndfold._order_statistics import find_histogram, refuse_weights
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike, Initial


class PromotingTotal(Function):
    def __call__(
        self,
        a: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: None = None,
        keepdims: bool = False,
        initial: Initial = None,
        where: Array = None,
        promote_integers: bool = True,
    ) -> Array:
        if dtype is None and not promote_integers:
            dtype = getattr(a, "dtype", None)
            # Bools become numbers all the same.
            dtype = "int32" if dtype is not None and parse_dtype(dtype) is DType.bool else dtype
        options = {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims}
        return self._apply(a, **options, initial=initial, where=where)


class Vecdot(Function):
    """`precision` has nothing to improve."""

    def __call__(
        self,
        x1: Array,
        x2: Array,
        /,
        *,
        axis: int = -1,
        precision: object = None,
        preferred_element_type: DTypeLike = None,
    ) -> Array:
        dtype = preferred_element_type
        # JAX rounds the result to it, and not the inputs.
        if dtype is not None and isdtype(parse_dtype(dtype), "real floating"):
            return self._apply(x1, x2, axis=axis, round_to=dtype)
        return self._apply(x1, x2, axis=axis, dtype=dtype)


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
        weights: None = None,
    ) -> Array:
        refuse_weights(self._op, weights)
        return self._apply(a, q, axis=axis, out=out, method=method, keepdims=keepdims)


class Histogram(Function):
    def __call__(
        self,
        a: Array,
        bins: Any = 10,
        range: Any = None,
        weights: None = None,
        density: bool | None = None,
    ) -> tuple[Array, Array]:
        return find_histogram(self._current_op(), a, bins, range, density, weights)


class Softmax(Function):
    def __call__(self, x: Array, axis: Axes = -1, where: Array = None) -> Array:
        return self._apply(x, axis=axis, where=where)
