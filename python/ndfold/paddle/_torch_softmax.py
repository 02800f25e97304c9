"""`paddle.softmax`, which has torch's signature."""

from ndfold._typing import Array, DTypeLike
from ndfold.paddle.nn import functional


def softmax(
    input: Array, dim: int | None = None, dtype: DTypeLike = None, *, out: Array = None
) -> Array:
    """exp(input) / sum(exp(input)) along `dim`. By default that is 0 or 1, as in torch."""
    axis = int(input.ndim not in (0, 1, 3)) if dim is None else dim
    return functional.softmax(input, axis, dtype, out=out)
