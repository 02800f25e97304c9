"""What the accessor's `rolling` gives. This module imports pandas."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ndfold._accessors.facade import named, refuse_options
from ndfold._accessors.pandas_columns import Table, read_numbers
from ndfold._accessors.pandas_tables import ByColumns, columns_of, frame_of, only_numeric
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
            closed=None if windows.closed == "right" else windows.closed,
            step=None if windows.step == 1 else windows.step,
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

    def agg(self, func: str | list[str]) -> Table:
        """Statistics by name: one, or a list."""
        names = func if isinstance(func, list) else [func]
        if strange := [name for name in names if name not in _STATISTICS]:
            raise TypeError(f"agg: {strange[0]!r} is not supported; name one of {_STATISTICS}")
        if isinstance(func, str):
            return getattr(self, func)()
        data = self._data()
        results = [
            self._of_column(name, column, {"ddof": 1} if name in ("var", "std") else {})
            for column in columns_of(data)
            for name in names
        ]
        labels = names if data.ndim == 1 else pd.MultiIndex.from_product([data.columns, names])
        return frame_of(results, labels, data.index)

    aggregate = agg

    def _data(self) -> Table:
        return self._theirs._create_data(self._theirs._selected_obj)

    def _roll(self, name: str, numeric_only: bool, **options: Any) -> Table:
        data = only_numeric(name, self._data()) if numeric_only else self._data()
        results = [self._of_column(name, column, options) for column in columns_of(data)]
        if data.ndim == 1:
            return pd.Series(results[0], data.index, name=data.name, copy=False)
        frame = frame_of(results, data.columns, data.index)
        self._theirs._insert_on_column(frame, data)
        return frame

    def _of_column(self, name: str, column: Table, options: dict[str, Any]) -> Array:
        if name == "count":  # pandas holds `min_periods` against the rows, with or without values.
            name, x = "sum", np.asarray(column.notna())
        else:
            x, nulls = read_numbers(name, column)
            if nulls is not None:
                x = convert(name, Nullable(x, nulls).as_array)
            elif x.dtype.kind == "f":
                x = x.astype(np.float64, copy=False)
        windows = self._theirs
        window, times = self._extent()
        min_count = window if windows.min_periods is None else windows.min_periods
        if options.get("ddof", 0) > 1:  # pandas has NaN, and not infinity, for too few values.
            min_count = max(min_count, int(options["ddof"]) + 1)
        if times is None and min_count > window:
            return np.full(len(x), np.nan)
        return rolling(
            x, window, name, min_count=min_count, center=windows.center, times=times, **options
        )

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
