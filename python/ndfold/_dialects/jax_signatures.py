"""JAX's signatures, where they are not NumPy's."""

from typing import Any

from ndfold._dialects.function import Function
from ndfold._order_statistics import find_histogram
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
        options = {"axis": axis, "dtype": dtype, "out": out, "keepdims": keepdims}
        return self._apply(a, **options, initial=initial, where=where)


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
