"""Statistics of windows that slide along an axis."""

import datetime
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from ndfold._interop.kinds import to_native
from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array

__all__ = ["rolling"]

_ROLLING = find_op("rolling")

_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1} | {
    unit: Fraction(1, 1000**power)
    for power, unit in enumerate(("ms", "us", "ns", "ps", "fs", "as"), start=1)
}
_MONTHS = {"Y": 12, "M": 1}


def rolling(
    x: Array,
    window: Any,
    stat: str | Iterable[str],
    axis: int = -1,
    *,
    min_count: int | None = None,
    center: bool = False,
    ddof: float = 0,
    times: Any = None,
    q: Array = None,
    method: str = "linear",
) -> Any:
    """A statistic of the window that ends at each element.

    Sums, means, variances and deviations are correctly rounded. NaN is skipped, and infinities are
    values. Floating input keeps its dtype, other input gives float64, and a count is int64.

    Args:
        x: The array.
        window: A number of elements, or with `times` a span of them.
        stat: "sum", "mean", "var", "std", "min", "max", "count", "median" or "quantile", or
            several of those.
        axis: The axis along which the window slides.
        min_count: Fewer values give NaN, except in a count. By default it is the window, or 1 with
            `times`.
        center: The window lies around its element. One of 4 covers i - 2 to i + 1.
        ddof: Variances divide by max(N - ddof, 0).
        times: A sorted vector of numbers, dates or durations, one for each position. The window is
            then (t - window, t], up to the element itself.
        q: For "quantile": a number or an array in [0, 1], whose axes come first in that result.
        method: For "quantile", as in `quantile`.

    Returns:
        An array of the shape of `x`, or for several statistics a dict of those by name.
    """
    if not isinstance(stat, Iterable):
        raise TypeError(f"rolling: stat must be one name or several, got {stat!r}")
    names = (stat,) if isinstance(stat, str) else tuple(stat)
    times, window = times_as_numbers(times, window)
    results = apply(
        _ROLLING,
        x,
        *(operand for operand in (times, q) if operand is not None),
        statistics=names,
        axis=axis,
        window=window,
        min_count=min_count,
        center=center,
        ddof=ddof,
        method=method,
        has_times=times is not None,
    )
    if isinstance(stat, str):
        return results
    return dict(zip(names, (results,) if len(names) == 1 else results, strict=True))


def times_as_numbers(times: Any, window: Any) -> tuple[Any, Any]:
    """Turns dates or durations into whole ticks, and their window into a number of those."""
    is_duration = isinstance(window, datetime.timedelta | np.timedelta64)
    if times is None:
        if is_duration:
            raise TypeError("rolling: a window that is a duration needs times")
        return None, window
    dtype = getattr(times, "dtype", None)
    if getattr(dtype, "kind", None) not in ("m", "M") and not is_duration:
        return times, window
    if not hasattr(dtype, "tz"):  # A mask is refused, and a Dask array is not loaded.
        times = to_native("rolling", times)
    # With a time zone, pandas would give objects. Its dtype's base is that of the instants in UTC.
    ticks = np.asarray(times, getattr(dtype, "base", None) if hasattr(dtype, "tz") else None)
    if ticks.dtype.kind not in "mM":
        raise TypeError(
            f"rolling: a duration needs times of datetime64 or timedelta64, got {ticks.dtype}"
        )
    if not is_duration:
        raise TypeError(f"rolling: with times of {ticks.dtype}, window must be a duration")
    if np.isnat(ticks).any():
        raise ValueError("rolling: times must not be NaT")
    count, unit = _count_and_unit(window)
    if count <= 0:
        raise ValueError(f"rolling: window must be a positive span of time, got {window!r}")
    if ticks.dtype.kind == "M" and unit in _SECONDS and np.datetime_data(ticks.dtype)[0] in _MONTHS:
        ticks = ticks.astype("datetime64[D]")
    tick, multiple = np.datetime_data(ticks.dtype)
    lengths: dict[str, Any] = _MONTHS if unit in _MONTHS else _SECONDS
    if unit not in lengths or tick not in lengths:
        raise TypeError(f"rolling: a window of {window!r} has no fixed length in {ticks.dtype}")
    # Whole ticks differ by less than a span exactly if they differ by less than its ceiling.
    span = math.ceil(Fraction(count * lengths[unit]) / (multiple * lengths[tick]))
    whole = np.dtype(np.int64).newbyteorder(ticks.dtype.byteorder)
    return ticks.view(whole), span if span < 2**64 else math.inf


def _count_and_unit(duration: Any) -> tuple[int, str]:
    if hasattr(duration, "to_timedelta64"):
        duration = duration.to_timedelta64()
    if isinstance(duration, datetime.timedelta):
        return duration // datetime.timedelta(microseconds=1), "us"
    unit, multiple = np.datetime_data(duration.dtype)
    return int(duration.astype(np.int64)) * multiple, unit
