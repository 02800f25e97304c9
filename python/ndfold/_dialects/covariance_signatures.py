"""The signatures of covariances and correlations in NumPy, JAX and torch."""

from ndfold._dialects.function import Function, given
from ndfold._dialects.product_signatures import GivingArrays
from ndfold._dialects.torch_function import TorchFunction
from ndfold._typing import Array, DTypeLike


class Cov(GivingArrays):
    def __call__(
        self,
        m: Array,
        y: Array = None,
        rowvar: bool = True,
        bias: bool = False,
        ddof: float | None = None,
        fweights: Array = None,
        aweights: Array = None,
        dtype: DTypeLike = None,
    ) -> Array:
        return self._apply(
            m,
            *given(y, fweights, aweights),
            axis=1 if rowvar else 0,
            ddof=(0 if bias else 1) if ddof is None else ddof,
            has_frequencies=fweights is not None,
            has_weights=aweights is not None,
            dtype=dtype,
        )


class Corrcoef(Function):
    def __call__(
        self, x: Array, y: Array = None, rowvar: bool = True, dtype: DTypeLike = None
    ) -> Array:
        return self._apply(x, *given(y), axis=1 if rowvar else 0, dtype=dtype)


class TorchCov(TorchFunction):
    def __call__(
        self, input: Array, *, correction: int = 1, fweights: Array = None, aweights: Array = None
    ) -> Array:
        return self._apply(
            input,
            *given(fweights, aweights),
            axis=1,
            ddof=correction,
            has_frequencies=fweights is not None,
            has_weights=aweights is not None,
        )


class TorchCorrcoef(TorchFunction):
    def __call__(self, input: Array) -> Array:
        return self._apply(input, axis=1)
