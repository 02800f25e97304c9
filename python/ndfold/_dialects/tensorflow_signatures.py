"""The signatures of TensorFlow's functions. `name` labels its graph nodes, and is idle here."""

from typing import Any, SupportsIndex

from ndfold._dialects.tensorflow_function import (
    TensorFlowFunction,
    apply_like_tensorflow,
    as_array,
)
from ndfold._ndfold_core import DType, find_op
from ndfold._typing import Array, DialectAxes as Axes, DTypeLike

# No label can be this, so every row counts.
_NO_CLASS = -(2**63)


class Reduce(TensorFlowFunction):
    def __call__(
        self, input_tensor: Array, axis: Axes = None, keepdims: bool = False, name: object = None
    ) -> Array:
        return self._apply(input_tensor, axis=axis, keepdims=keepdims)


class EuclideanNorm(TensorFlowFunction):
    def __call__(
        self, input_tensor: Array, axis: Axes = None, keepdims: bool = False, name: object = None
    ) -> Array:
        return self._apply(input_tensor, axis=axis, keepdims=keepdims, ord="euclidean")


class Position(TensorFlowFunction):
    def __call__(
        self,
        input: Array,
        axis: Axes = None,
        output_type: DTypeLike = DType.int64,
        name: object = None,
    ) -> Array:
        return self._apply(input, axis=axis, dtype=output_type)


class Count(TensorFlowFunction):
    def __call__(
        self,
        input: Array,
        axis: Axes = None,
        keepdims: bool | None = None,
        dtype: DTypeLike = DType.int64,
        name: object = None,
    ) -> Array:
        return self._apply(input, axis=axis, keepdims=keepdims, dtype=dtype)


class Scan(TensorFlowFunction):
    def __call__(
        self,
        x: Array,
        axis: Axes = 0,
        exclusive: bool = False,
        reverse: bool = False,
        name: object = None,
    ) -> Array:
        return self._apply(x, axis=axis, exclusive=exclusive, reverse=reverse)


class Norm(TensorFlowFunction):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._by_order = find_op(f"{name}(ord)")
        self._frobenius = find_op(f"{name}(fro)")
        self._of_matrices = find_op(f"{name}(matrix)")

    def __call__(
        self,
        tensor: Array,
        ord: float | str = "euclidean",
        axis: Axes = None,
        keepdims: bool | None = None,
        name: object = None,
    ) -> Array:
        if isinstance(axis, tuple | list) and len(axis) == 2:
            if ord is None:
                raise ValueError(f"{self._name}: a matrix has no norm of order None")
            is_frobenius = ord in ("euclidean", "fro")
            op, ord = (self._frobenius, "fro") if is_frobenius else (self._of_matrices, ord)
        elif ord is None:
            raise TypeError(f"{self._name}: ord must be a number or 'euclidean', got None")
        else:
            op, ord = (self._op, "euclidean") if ord in ("euclidean", 2) else (self._by_order, ord)
        return apply_like_tensorflow(op, tensor, ord=ord, axis=axis, keepdims=keepdims)


class Trace(TensorFlowFunction):
    def __call__(self, x: Array, name: object = None) -> Array:
        return self._apply(x, axes=(-2, -1))


class GlobalNorm(TensorFlowFunction):
    def __call__(self, t_list: list[Array], name: object = None) -> Array:
        if not isinstance(t_list, list | tuple):
            raise TypeError(f"{self._name}: expected a sequence, got {type(t_list).__name__}")
        # The gradient of a gather is a set of slices, whose `values` are a tensor.
        dense = [t.values if hasattr(t, "dense_shape") else t for t in t_list if t is not None]
        return self._apply(*[as_array(self._op, t) for t in dense or [0.0]])


class Histogram(TensorFlowFunction):
    def __call__(
        self,
        values: Array,
        value_range: Array,
        nbins: SupportsIndex = 100,
        dtype: DTypeLike = DType.int32,
        name: object = None,
    ) -> Array:
        return self._apply(values, value_range, bins=nbins, dtype=dtype)


class Moments(TensorFlowFunction):
    def __call__(
        self, x: Array, axes: Axes, shift: Any = None, keepdims: bool = False, name: object = None
    ) -> tuple[Array, Array]:
        variance, mean = self._apply(x, axis=axes, keepdims=keepdims)
        return mean, variance


class Softmax(TensorFlowFunction):
    def __call__(self, logits: Array, axis: Axes = None, name: object = None) -> Array:
        return self._apply(logits, axis=axis)


class CrossEntropy(TensorFlowFunction):
    def __call__(self, labels: Array, logits: Array, axis: int = -1, name: object = None) -> Array:
        return self._apply(logits, as_array(self._op, labels), axis=axis, reduction="none")


class SparseCrossEntropy(TensorFlowFunction):
    def __call__(self, labels: Array, logits: Array, name: object = None) -> Array:
        return self._apply(logits, labels, axis=-1, reduction="none", ignore_index=_NO_CLASS)
