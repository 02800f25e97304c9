"""The signatures of the matrix products in NumPy, JAX and torch."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ndfold._dialects.function import Function
from ndfold._dialects.torch_function import TorchFunction
from ndfold._ndfold_core import find_op
from ndfold._typing import Array, DTypeLike


def _contraction(axes: Any) -> dict[str, Any]:
    """The attributes for a number of axes, or for those of each operand."""
    if not isinstance(axes, Iterable) or getattr(axes, "ndim", 1) == 0:
        if axes is None:
            raise TypeError("tensordot: expected a number of axes or two lists of them, got None")
        return {"axis": axes}
    own, partners = axes
    if own is None or partners is None:
        raise TypeError(f"tensordot: expected a number of axes or two lists of them, got {axes}")
    return {"axes": own, "destination": partners}


class Matmul(Function):
    def __call__(
        self,
        x1: Array,
        x2: Array,
        /,
        out: Array = None,
        *,
        casting: str = "same_kind",
        dtype: DTypeLike = None,
    ) -> Array:
        return self._apply(x1, x2, casting=casting, dtype=dtype, out=out)


class Dot(Function):
    def __call__(self, a: Array, b: Array, out: Array = None) -> Array:
        return self._apply(a, b, out=out)


class Bare(Function):
    def __call__(self, a: Array, b: Array, /) -> Array:
        return self._apply(a, b)


class GivingArrays(Function):
    """NumPy's `tensordot` and `cov` give an array even where no axis is left."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._op = find_op(name, gives_scalars=False)


class Tensordot(GivingArrays):
    def __call__(self, a: Array, b: Array, axes: Any = 2) -> Array:
        return self._apply(a, b, **_contraction(axes))


class LinalgTensordot(GivingArrays):
    def __call__(self, x1: Array, x2: Array, /, *, axes: Any = 2) -> Array:
        return self._apply(x1, x2, **_contraction(axes))


class _JaxProduct(Function):
    """`precision` has nothing to improve."""

    def _multiply(self, a: Array, b: Array, out_sharding: None, **attributes: Any) -> Array:
        if out_sharding is not None:
            raise NotImplementedError(f"{self._name}: out_sharding is not supported")
        return self._apply(a, b, **attributes)


class JaxMatmul(_JaxProduct):
    def __call__(
        self,
        a: Array,
        b: Array,
        *,
        precision: object = None,
        preferred_element_type: DTypeLike = None,
        out_sharding: None = None,
    ) -> Array:
        return self._multiply(a, b, out_sharding, dtype=preferred_element_type)


class JaxTensordot(_JaxProduct):
    def __call__(
        self,
        a: Array,
        b: Array,
        axes: Any = 2,
        *,
        precision: object = None,
        preferred_element_type: DTypeLike = None,
        out_sharding: None = None,
    ) -> Array:
        return self._multiply(
            a, b, out_sharding, dtype=preferred_element_type, **_contraction(axes)
        )


class TorchMatmul(TorchFunction):
    def __call__(self, input: Array, other: Array, *, out: Array = None) -> Array:
        return self._apply(input, other, out=out)


class TorchMm(TorchFunction):
    def __call__(
        self, input: Array, mat2: Array, out_dtype: DTypeLike = None, *, out: Array = None
    ) -> Array:
        return self._apply(input, mat2, dtype=out_dtype, out=out)


class TorchMv(TorchFunction):
    def __call__(self, input: Array, vec: Array, *, out: Array = None) -> Array:
        return self._apply(input, vec, out=out)


class TorchDot(TorchFunction):
    def __call__(self, input: Array, tensor: Array, *, out: Array = None) -> Array:
        return self._apply(input, tensor, out=out)


class TorchAddmm(TorchFunction):
    def __call__(
        self,
        input: Array,
        mat1: Array,
        mat2: Array,
        out_dtype: DTypeLike = None,
        *,
        beta: complex = 1,
        alpha: complex = 1,
        out: Array = None,
    ) -> Array:
        factors = (x.item() if isinstance(x, np.generic) else x for x in (alpha, beta))
        return self._apply(mat1, mat2, input, *factors, dtype=out_dtype, out=out)


class TorchTensordot(TorchFunction):
    def __call__(self, a: Array, b: Array, dims: Any = 2, out: Array = None) -> Array:
        if hasattr(dims, "numel"):
            dims = dims.item() if dims.numel() == 1 else dims.tolist()
        return self._apply(a, b, out=out, **_contraction(dims))
