"""What the accessor's `rolling` gives. This module imports pandas."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ndfold._accessors.facade import named, refuse_options
from ndfold._accessors.pandas_columns import Table, read_numbers
from ndfold._accessors.pandas_tables import ByColumns, columns_of, frame_of, only_numeric, plan_of
from ndfold._interop.columns import Nullable
from ndfold._interop.kinds import convert
from ndfold._typing import Array
from ndfold._windows import rolling

_STATISTICS = ("count", "max", "mean", "median", "min", "std", "sum", "var")


def _method(name: str, title: str) -> Callable[..., Table]:
    def method(self: "Rolling", numeric_only: bool = False, **others: Any) -> Table:
        refuse_options(name, **others)
        return self._roll(name, numeric_only)

    return named(method, name, f"The {title} of each window.")


def _spread(name: str, title: str) -> Callable[..., Table]:
    def method(
        self: "Rolling", ddof: float = 1, numeric_only: bool = False, **others: Any
    ) -> Table:
        refuse_options(name, **others)
        return self._roll(name, numeric_only, ddof=ddof)

    return named(method, name, f"The exact {title} of each window.")


class Rolling(ByColumns):
    """Windows of so many rows, or of a span of time. Results are float64, as in pandas."""

    _title = "nf.rolling"

    def __init__(self, windows: Any) -> None:
        refuse_options(
            "rolling",
            win_type=windows.win_type,
            closed=windows.closed if windows.center and windows.closed != "right" else None,
            method=None if windows.method == "single" else windows.method,
            window=windows.window if hasattr(windows.window, "get_window_bounds") else None,
            center=windows.center if windows.center and not _is_count(windows.window) else None,
        )
        super().__init__(windows)

    sum = _method("sum", "exact sum")
    mean = _method("mean", "exact mean")
    median = _method("median", "median")
    min = _method("min", "minimum")
    max = _method("max", "maximum")
    count = _method("count", "number of values")
    var = _spread("var", "variance")
    std = _spread("std", "standard deviation")

    def quantile(
        self, q: float, interpolation: str = "linear", numeric_only: bool = False
    ) -> Table:
        """The quantile `q` of each window."""
        return self._roll("quantile", numeric_only, q=float(q), method=interpolation)

    def agg(self, func: Any) -> Table:
        """Statistics by name: one, a list, or a dict by column."""
        if isinstance(func, str):
            return getattr(self, _statistic(func))()
        data = self._data(False)
        labels, tasks = plan_of(data, func, data)
        results = [
            self._of_column(_statistic(name), column, {"ddof": 1} if name in ("var", "std") else {})
            for column, name in tasks
        ]
        return frame_of(results, labels, data.index).iloc[:: self._theirs.step]

    aggregate = agg

    def _data(self, numeric_only: bool) -> Table:
        return self._theirs._create_data(self._theirs._selected_obj, numeric_only)

    def _roll(self, name: str, numeric_only: bool, **options: Any) -> Table:
        data = self._data(numeric_only)
        if numeric_only:  # That has dropped a frame's other columns. This refuses a Series.
            data = only_numeric(name, data)
        results = [self._of_column(name, column, options) for column in columns_of(data)]
        if data.ndim == 1:
            result = pd.Series(results[0], data.index, name=data.name, copy=False)
        else:
            result = frame_of(results, data.columns, data.index)
            self._theirs._insert_on_column(result, data)
        return result.iloc[:: self._theirs.step]

    def _of_column(self, name: str, column: Table, options: dict[str, Any]) -> Array:
        windows = self._theirs
        ends_before = windows.closed in ("left", "neither")
        if name == "count":  # pandas holds `min_periods` against the rows, with or without values.
            name, column = "sum", column.notna()
        x, nulls = read_numbers(name, column)
        if x.dtype.kind == "f":
            x = x.astype(np.float64, copy=False)
        elif nulls is not None or ends_before:
            nulls = np.zeros(len(x), bool) if nulls is None else nulls
            x = convert(name, Nullable(x, nulls).as_array)
        window, times = self._extent()
        min_count = window if windows.min_periods is None else windows.min_periods
        if options.get("ddof", 0) > 1:  # pandas has NaN, and not infinity, for too few values.
            min_count = max(min_count, int(options["ddof"]) + 1)
        window += (windows.closed in ("left", "both")) - ends_before
        if times is None and min_count > window:
            return np.full(len(x), np.nan)
        x, times, ends = _with_earlier_ends(x, times) if ends_before else (x, times, ...)
        return rolling(
            x, window, name, min_count=min_count, center=windows.center, times=times, **options
        )[ends]

    def _extent(self) -> tuple[int, Array]:
        """The window, and the times in its unit if it is a span."""
        windows = self._theirs
        if _is_count(windows.window):
            return windows.window, None
        times = windows._index_array
        if times is None:  # pandas lets an empty table have any index.
            return 1, np.zeros(len(windows.obj), np.int64)
        is_falling = len(times) > 1 and times[0] > times[-1]
        return int(windows._win_freq_i8), ~times if is_falling else times


def _is_count(window: Any) -> bool:
    return bool(pd.api.types.is_integer(window))


def _statistic(name: Any) -> str:
    if name not in _STATISTICS:
        raise TypeError(f"agg: {name!r} is not supported; name one of {', '.join(_STATISTICS)}")
    return str(name)


def _with_earlier_ends(x: Array, times: Array) -> tuple[Array, Array, Array]:
    """The values and times with NaN put in, and for each row a place one step before it."""
    if times is None:
        return np.insert(x, 0, np.nan), None, slice(-1)
    places = np.searchsorted(times, times)
    ends = places + np.arange(len(x))
    return np.insert(x, places, np.nan), np.insert(times, places, times - 1), ends
