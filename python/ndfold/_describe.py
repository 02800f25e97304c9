"""Several statistics from one pass."""

from collections.abc import Iterable
from typing import Literal

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["describe"]

_DESCRIBE = find_op("describe")


def describe(
    x: Array,
    statistics: str | Iterable[str] = ("count", "mean", "std", "min", "max"),
    axis: Axes = None,
    *,
    dtype: DTypeLike = None,
    keepdims: bool = False,
    where: Array = True,
    ddof: float = 0,
    skip: Literal["nan", "nonfinite"] | None = None,
    round_to: DTypeLike = None,
) -> dict[str, Array]:
    """Several statistics from one pass over `x`, each with the bits that its own function gives.

    A slice with no values is not an error here. Its minimum and maximum are NaN (for integers,
    the dtype's opposite extreme) and their positions are -1; "count" tells which slices those are.

    Args:
        x: The array.
        statistics: Names of reductions, such as "mean" and "argmax", or of "count", "nan_count",
            "inf_count", "norm1", "norm2", "norm_inf" and "norm_neg_inf".
        axis: The axes to reduce. None reduces them all.
        dtype: Each element is cast to this first.
        keepdims: Keeps the reduced axes, with length one.
        where: Only elements where this is true count.
        ddof: Variances divide by max(N - ddof, 0).
        skip: The values that every statistic but "nan_count" and "inf_count" leaves out.
        round_to: The floating dtype that sums, means, variances and norms are rounded to, if not
            their usual one.

    Returns:
        The results by name, in the order asked for.
    """
    if not isinstance(statistics, Iterable):
        raise TypeError(f"describe: statistics must be names, got {statistics!r}")
    names = (statistics,) if isinstance(statistics, str) else tuple(statistics)
    results = apply(
        _DESCRIBE,
        x,
        statistics=names,
        axis=axis,
        dtype=dtype,
        keepdims=keepdims,
        where=where,
        ddof=ddof,
        skip=skip,
        round_to=round_to,
    )
    return dict(zip(names, (results,) if len(names) == 1 else results, strict=True))
