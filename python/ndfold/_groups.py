"""Statistics of groups."""

from collections.abc import Iterable
from typing import Any, Literal

from ndfold._interop.columns import Nullable
from ndfold._interop.dask import is_dask_array
from ndfold._interop.kinds import convert, is_traced, read, unwrap
from ndfold._interop.wrappers import is_masked
from ndfold._ndfold_core import STATISTICS, apply, find_op, is_recorded
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["grouped"]

_GROUPED = find_op("grouped")
_DESCRIBE = find_op("describe")
_TAKING_Q = tuple(name for name, row in STATISTICS.items() if row.takes_q)


def grouped(
    x: Array,
    labels: Array,
    stat: str | Iterable[str],
    axis: Axes = -1,
    *,
    size: int | None = None,
    ddof: float = 0,
    weights: Array = None,
    where: Array = None,
    min_count: int = 0,
    q: Array = None,
    dtype: DTypeLike = None,
    skip: Literal["nan", "nonfinite"] | None = None,
    round_to: DTypeLike = None,
    method: str = "linear",
    bias: bool = True,
    fisher: bool = True,
) -> Any:
    """A statistic of each group, with the bits that a reduction of that group alone would give.

    An empty group is as an empty slice in `describe`. Positions count along the whole axis.

    Args:
        x: The array.
        labels: Integer codes with the extents of the reduced axes. A negative one is left out.
        stat: One name, or several for a dict. They are those of `describe`, and "average",
            "weighted_sum", "weighted_var", "weighted_std", "first", "last", "median" and
            "quantile", each also with "nan" before it.
        axis: The axes to reduce. The axis of groups stands where the first of them stood.
        size: The number of groups, if not one more than the greatest label.
        ddof: Variances divide by max(N - ddof, 0), where N is the count or the total weight.
        weights: For "average" and the weighted statistics, placed as `average` places them.
        where: Only elements where this is true count.
        min_count: A group with fewer values gives NaN, so results that are not floating become
            float64. Counts stay as they are.
        q: For quantiles. Its axes come first in their results.
        dtype: Each element is cast to this first.
        skip: The values that every statistic but "nan_count" and "inf_count" leaves out.
        round_to: The floating dtype that results are rounded to, if not their usual one.
        method: What a quantile is between two elements, as in `quantile`.
        bias: As in `skew` and `kurtosis`.
        fisher: As in `kurtosis`.
    """
    if not isinstance(stat, Iterable):
        raise TypeError(f"grouped: stat must be a name or names, got {stat!r}")
    names = (stat,) if isinstance(stat, str) else tuple(stat)
    if (q is not None) != any(name in _TAKING_Q for name in names):
        raise ValueError("grouped: 'quantile' and 'nanquantile' need q, and nothing else takes it")
    results = apply(
        _GROUPED,
        x,
        labels,
        *(operand for operand in (weights, q) if operand is not None),
        statistics=names,
        axis=axis,
        size=convert("grouped", _count_groups, labels) if size is None else size,
        ddof=ddof,
        has_weights=weights is not None,
        where=where,
        min_count=min_count,
        dtype=dtype,
        skip=skip,
        round_to=round_to,
        method=method,
        bias=bias,
        fisher=fisher,
    )
    if isinstance(stat, str):
        return results
    return dict(zip(names, (results,) if len(names) == 1 else results, strict=True))


def _count_groups(labels: Array) -> int:
    if is_recorded(labels) or is_traced(labels) or is_dask_array(unwrap(labels)):
        raise TypeError("labels that are traced or lazy need size, the number of groups")
    # Under jax.jit, even a call on a constant would be traced.
    plain = unwrap(labels)
    plain = plain if is_masked(plain) or isinstance(plain, Nullable) else read(plain)
    greatest, count = apply(_DESCRIBE, plain, statistics=("nanmax", "count"), skip="nonfinite")
    # The op refuses labels that are not integers, and a size that is far too large.
    return min(max(int(greatest) + 1, 0), 2**62) if count else 0
