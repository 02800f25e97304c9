"""The `nf` accessor of pandas's Series and DataFrame.

It is there as soon as both libraries are imported. Methods take pandas's arguments and defaults,
and results have its labels and dtypes.
"""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from ndfold._accessors.facade import Facade, named, refuse_options
from ndfold._accessors.pandas_columns import Statistic, Table
from ndfold._accessors.pandas_covariances import covariances
from ndfold._accessors.pandas_groups import GroupBy, Resampler
from ndfold._accessors.pandas_tables import only_numeric, reduce_table
from ndfold._accessors.pandas_windows import Rolling

__all__ = ["Accessor"]


def _method(name: str, title: str, *own: str) -> Callable[..., Any]:
    def method(
        self: "Accessor",
        axis: Any = 0,
        *,
        skipna: bool = True,
        numeric_only: bool = False,
        **options: Any,
    ) -> Any:
        if strange := options.keys() - own:
            raise TypeError(f"{name}: unexpected keyword argument {min(strange)!r}")
        return self._reduce(Statistic(name, skipna, **options), axis, numeric_only)

    return named(method, name, f"The {title} along `axis`.")


class Accessor(Facade):
    """ndfold's reductions, groups and windows, with the arguments and results of pandas."""

    _title = "the nf accessor"
    _PASSED_ON = frozenset({"all", "any", "argmax", "argmin", "idxmax", "idxmin", "nunique"})

    def __init__(self, table: Table) -> None:
        self._theirs = table

    sum = _method("sum", "exact sum, if there are `min_count` values,", "min_count")
    mean = _method("mean", "exact mean")
    var = _method("var", "exact variance, with `ddof` 1 by default,", "ddof")
    std = _method("std", "exact standard deviation, with `ddof` 1 by default,", "ddof")
    skew = _method("skew", "exact skewness, corrected for bias,")
    kurt = kurtosis = _method("kurt", "exact excess kurtosis, corrected for bias,")
    median = _method("median", "median")
    min = _method("min", "minimum")
    max = _method("max", "maximum")

    def count(self, axis: Any = 0, numeric_only: bool = False) -> Any:
        """The number of values along `axis`."""
        return self._reduce(Statistic("count"), axis, numeric_only)

    def quantile(
        self,
        q: Any = 0.5,
        *,
        axis: Any = 0,
        numeric_only: bool = False,
        interpolation: str = "linear",
        method: str = "single",
    ) -> Any:
        """The quantiles `q` along `axis`."""
        refuse_options("quantile", method=None if method == "single" else method)
        statistic = Statistic("quantile", q=q, interpolation=interpolation)
        return self._reduce(statistic, axis, numeric_only)

    def cov(self, *arguments: Any, **options: Any) -> Any:
        """As pandas's `cov`, with exact results. Missing values are left out pair by pair."""
        return covariances("cov", self._theirs, arguments, options)

    def corr(self, *arguments: Any, **options: Any) -> Any:
        """As pandas's `corr`, with exact results. The only `method` is "pearson"."""
        return covariances("corr", self._theirs, arguments, options)

    def agg(self, func: Any, axis: Any = 0, **options: Any) -> Any:
        """Statistics by name: one, a list, or a dict by column."""
        table = self._theirs
        if func == "size":
            return table.agg(func, axis)
        if isinstance(func, str):
            along = {"axis": axis} if table.ndim == 2 else {}
            return getattr(self, Statistic(func).name)(**along, **options)
        refuse_options("agg", axis=None if axis in (0, "index") else axis, **options)
        if table.ndim == 1 and isinstance(func, list | tuple):
            return pd.Series([self.agg(name) for name in func], list(func), name=table.name)
        if table.ndim == 1 or not isinstance(func, list | tuple | Mapping):
            raise TypeError(f"agg: {func!r} is not supported here; give the names of statistics")
        if not isinstance(func, Mapping):
            columns = [Accessor(column).agg(func) for _, column in table.items()]
            return pd.concat(columns, axis=1).set_axis(table.columns, axis=1)
        if all(isinstance(x, str) for x in func.values()):
            return pd.Series({key: Accessor(table[key]).agg(x) for key, x in func.items()})
        lists = {key: [x] if isinstance(x, str) else x for key, x in func.items()}
        results = {key: Accessor(table[key]).agg(x) for key, x in lists.items()}
        return pd.concat(results, axis=1, names=table.columns.names)

    aggregate = agg

    def groupby(self, *arguments: Any, **options: Any) -> GroupBy:
        """As pandas's `groupby`, with ndfold's reductions."""
        return GroupBy(self._theirs.groupby(*arguments, **options))

    def resample(self, *arguments: Any, **options: Any) -> Resampler:
        """As pandas's `resample`, with ndfold's reductions."""
        return Resampler(self._theirs.resample(*arguments, **options))

    def rolling(self, *arguments: Any, **options: Any) -> Rolling:
        """As pandas's `rolling`, with ndfold's statistics. Infinities count as values."""
        refuse_options("rolling", win_type=options.get("win_type"))  # pandas would need SciPy.
        return Rolling(self._theirs.rolling(*arguments, **options))

    def expanding(self, min_periods: int = 1) -> Rolling:
        """As pandas's `expanding`: windows that reach back to the first row."""
        return self.rolling(max(len(self._theirs), min_periods, 1), min_periods)

    def _reduce(self, statistic: Statistic, axis: Any, numeric_only: bool) -> Any:
        table = only_numeric(statistic.name, self._theirs) if numeric_only else self._theirs
        return reduce_table(statistic, table, axis)


class _UnlessLabel:
    """A registered accessor would hide a column of its name, and take assignments meant for it."""

    def __get__(self, table: Table, _owner: type | None = None) -> Any:
        if table is None:
            return Accessor
        if "nf" in table.axes[-1]:
            raise AttributeError("nf")  # pandas then looks among the labels.
        return Accessor(table)


pd.Series.nf = pd.DataFrame.nf = _UnlessLabel()
