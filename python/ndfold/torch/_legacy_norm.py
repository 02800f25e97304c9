"""`torch.norm`, from before `torch.linalg`."""

from ndfold._dialects.torch_function import numpy_keywords
from ndfold._typing import Array, DialectAxes, DTypeLike
from ndfold.torch.linalg import matrix_norm, vector_norm


@numpy_keywords
def norm(
    input: Array,
    p: float | str | None = "fro",
    dim: DialectAxes = None,
    keepdim: bool = False,
    out: Array = None,
    dtype: DTypeLike = None,
) -> Array:
    """The nuclear norm for `p="nuc"`, and otherwise a vector norm over any axes."""
    if p == "nuc":
        return matrix_norm(
            input, p, (-2, -1) if dim is None else dim, keepdim, dtype=dtype, out=out
        )
    return vector_norm(input, 2 if p in ("fro", None) else p, dim, keepdim, dtype=dtype, out=out)
