"""The signatures of Paddle's reductions. `name` labels its graph nodes, and is idle here."""

from typing import Any, SupportsIndex

from ndfold._dialects.aliases import Aliases
from ndfold._dialects.paddle_function import PaddleFunction, apply_like_paddle, torch_keywords
from ndfold._ndfold_core import find_op
from ndfold._order_statistics import refuse_weights
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike


class Sum(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        keepdim: bool = False,
        name: object = None,
        *,
        out: Array = None,
    ) -> Array:
        return self._apply(x, axis=axis, dtype=dtype, keepdims=keepdim, out=out)


class NanSum(PaddleFunction):
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        keepdim: bool = False,
        name: object = None,
    ) -> Array:
        return self._apply(x, axis=axis, dtype=dtype, keepdims=keepdim)


class Product(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        keepdim: bool = False,
        dtype: DTypeLike = None,
        out: Array = None,
        name: object = None,
    ) -> Array:
        return self._apply(x, axis=axis, keepdims=keepdim, dtype=dtype, out=out)


class Mean(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        keepdim: bool = False,
        name: object = None,
        *,
        dtype: DTypeLike = None,
        out: Array = None,
    ) -> Array:
        return self._apply(x, axis=axis, keepdims=keepdim, dtype=dtype, out=out)


class Variance(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        unbiased: bool | None = None,
        keepdim: bool = False,
        name: object = None,
        *,
        correction: float = 1,
        out: Array = None,
    ) -> Array:
        if unbiased is not None and correction != 1:
            raise ValueError(f"{self._name}: give either unbiased or correction")
        correction = correction if unbiased is None else int(bool(unbiased))
        return self._apply(x, axis=axis, keepdims=keepdim, correction=correction, out=out)


class Deviation(PaddleFunction):
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        unbiased: bool | None = True,
        keepdim: bool = False,
        name: object = None,
    ) -> Array:
        correction = None if unbiased is None else int(bool(unbiased))
        return self._apply(x, axis=axis, keepdims=keepdim, correction=correction)


class Plain(PaddleFunction):
    def __call__(
        self, x: Array, axis: Axes = None, keepdim: bool = False, name: object = None
    ) -> Array:
        return self._apply(x, axis=axis, keepdims=keepdim)


class WithOut(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        keepdim: bool = False,
        name: object = None,
        *,
        out: Array = None,
    ) -> Array:
        return self._apply(x, axis=axis, keepdims=keepdim, out=out)


class Position(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        keepdim: bool = False,
        dtype: DTypeLike = "int64",
        name: object = None,
    ) -> Array:
        return self._apply(x, axis=axis, keepdims=keepdim, dtype=dtype)


class CumulativeSum(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        dtype: DTypeLike = None,
        name: object = None,
        *,
        out: Array = None,
    ) -> Array:
        return self._apply(x, axis=axis, dtype=dtype, out=out)


class CumulativeProduct(PaddleFunction):
    @Aliases(input="x")
    def __call__(
        self,
        x: Array,
        dim: Axes = None,
        *,
        dtype: DTypeLike = None,
        out: Array = None,
        name: object = None,
    ) -> Array:
        return self._apply(x, axis=dim, dtype=dtype, out=out)


class _ByMode(PaddleFunction):
    """The lower median is another function of the table, and with its position a third."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._lower = find_op(f"{name}(min)")
        self._with_position = find_op(f"{name}(min,axis)")

    def _apply_in(self, mode: str, x: Array, axis: Axes, keepdim: bool, out: Array = None) -> Any:
        if mode not in ("avg", "min"):
            raise ValueError(f"{self._name}: mode must be 'avg' or 'min', got {mode!r}")
        has_position = axis is not None and not isinstance(axis, list | tuple)
        op = self._op if mode == "avg" else self._with_position if has_position else self._lower
        return apply_like_paddle(op, x, axis=axis, keepdims=keepdim, out=out)


class Median(_ByMode):
    def __call__(
        self,
        x: Array = None,
        axis: Axes = None,
        keepdim: bool = False,
        mode: str | None = None,
        name: object = None,
        *,
        out: Array = None,
        input: Array = None,
        dim: Axes = None,
    ) -> Any:
        """`mode` is "avg" by default, but "min" in a call with torch's keywords."""
        if (x is None) == (input is None) or (axis is not None and dim is not None):
            raise TypeError(f"{self._name}: give one of x and input, and at most one axis")
        if mode is None:
            mode = "avg" if input is None and dim is None else "min"
        along = dim if axis is None else axis
        return self._apply_in(mode, input if x is None else x, along, keepdim, out)


class NanMedian(_ByMode):
    def __call__(
        self,
        x: Array,
        axis: Axes = None,
        keepdim: bool = False,
        mode: str = "avg",
        name: object = None,
    ) -> Any:
        return self._apply_in(mode, x, axis, keepdim)


class Quantile(PaddleFunction):
    @torch_keywords
    def __call__(
        self,
        x: Array,
        q: Array,
        axis: Axes = None,
        keepdim: bool = False,
        interpolation: str = "linear",
        name: object = None,
        *,
        out: Array = None,
    ) -> Array:
        return self._apply(x, _bare(q), axis=axis, keepdims=keepdim, method=interpolation, out=out)


class NanQuantile(PaddleFunction):
    def __call__(
        self,
        x: Array,
        q: Array,
        axis: Axes = None,
        keepdim: bool = False,
        interpolation: str = "linear",
    ) -> Array:
        return self._apply(x, _bare(q), axis=axis, keepdims=keepdim, method=interpolation)


class Trace(PaddleFunction):
    def __call__(
        self,
        x: Array,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
        name: object = None,
    ) -> Array:
        return self._apply(x, offset=offset, axes=(axis1, axis2))


class VectorDot(PaddleFunction):
    def __call__(self, x: Array, y: Array, axis: SupportsIndex = -1, name: object = None) -> Array:
        return self._apply(x, y, axis=axis)


class Dot(PaddleFunction):
    def __call__(self, x: Array, y: Array, name: object = None, *, out: Array = None) -> Array:
        shapes = tuple(x.shape), tuple(y.shape)
        if shapes[0] != shapes[1] or x.ndim not in (1, 2):
            raise ValueError(f"{self._name}: expected equal vectors or matrices, got {shapes}")
        return self._apply(x, y, axis=-1, out=out)


class Histogram(PaddleFunction):
    def __call__(
        self,
        input: Array,
        bins: SupportsIndex = 100,
        min: float = 0.0,
        max: float = 0.0,
        weight: None = None,
        density: bool = False,
        name: object = None,
    ) -> Array:
        refuse_weights(self._op, weight)
        return self._apply(input, *_range(min, max), bins=bins, density=density)


class BinEdges(PaddleFunction):
    def __call__(
        self,
        input: Array,
        bins: SupportsIndex = 100,
        min: float = 0.0,
        max: float = 0.0,
        name: object = None,
    ) -> Array:
        return self._apply(input, *_range(min, max), bins=bins)


def _bare(q: Array) -> Array:
    """A single quantile gives no new axis, even in a sequence."""
    is_sequence = isinstance(q, list | tuple) or getattr(q, "ndim", 0) == 1
    return q[0] if is_sequence and len(q) == 1 else q


def _range(least: float, greatest: float) -> tuple[float, ...]:
    """Two zeros stand for the range of the input."""
    return () if least == greatest == 0 else (least, greatest)
