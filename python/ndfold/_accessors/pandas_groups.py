"""What the accessor's `groupby` and `resample` give. This module imports pandas."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ndfold._accessors.facade import named, refuse_options
from ndfold._accessors.pandas_columns import Codes, Statistic, Table
from ndfold._accessors.pandas_tables import ByColumns, columns_of, frame_of, only_numeric, plan_of
from ndfold._interop.versions import OLDEST_PANDAS, require
from ndfold._typing import Array


def _counted(name: str, title: str) -> Callable[..., Table]:
    def method(
        self: "GroupBy",
        numeric_only: bool = False,
        min_count: int = 0,
        skipna: bool = True,
        **others: Any,
    ) -> Table:
        refuse_options(name, **others)
        return self._reduce(Statistic(name, skipna, max(min_count, 0)), numeric_only)

    return named(method, name, f"The {title} of each group, if it has `min_count` values.")


def _middle(name: str, title: str) -> Callable[..., Table]:
    def method(
        self: "GroupBy", numeric_only: bool = False, skipna: bool = True, **others: Any
    ) -> Table:
        refuse_options(name, **others)
        return self._reduce(Statistic(name, skipna), numeric_only)

    return named(method, name, f"The {title} of each group.")


def _spread(name: str, title: str) -> Callable[..., Table]:
    def method(
        self: "GroupBy",
        ddof: float = 1,
        *,
        numeric_only: bool = False,
        skipna: bool = True,
        **others: Any,
    ) -> Table:
        refuse_options(name, **others)
        return self._reduce(Statistic(name, skipna, ddof=ddof), numeric_only)

    return named(method, name, f"The exact {title} of each group.")


def _shape(name: str, title: str) -> Callable[..., Table]:
    def method(self: "GroupBy", skipna: bool = True, numeric_only: bool = False) -> Table:
        return self._reduce(Statistic(name, skipna), numeric_only)

    return named(method, name, f"The exact {title} of each group, corrected for bias.")


class GroupBy(ByColumns):
    """Groups of the rows of a Series or a DataFrame."""

    _title = "nf.groupby"
    _PASSED_ON = frozenset(
        {"all", "any", "get_group", "groups", "idxmax", "idxmin", "indices", "ngroup", "ngroups"}
        | {"nunique", "size"}
    )

    def __init__(self, groupby: Any) -> None:
        require("pandas", OLDEST_PANDAS, "for groups")
        super().__init__(groupby)

    sum = _counted("sum", "exact sum")
    min = _counted("min", "minimum")
    max = _counted("max", "maximum")
    first = _counted("first", "first value")
    last = _counted("last", "last value")
    mean = _middle("mean", "exact mean")
    median = _middle("median", "median")
    var = _spread("var", "variance")
    std = _spread("std", "standard deviation")
    skew = _shape("skew", "skewness")
    kurt = _shape("kurt", "excess kurtosis")

    def count(self) -> Table:
        """The number of values of each group."""
        return self._reduce(Statistic("count"), False)

    def quantile(
        self, q: Any = 0.5, interpolation: str = "linear", numeric_only: bool = False
    ) -> Table:
        """The quantiles `q` of each group."""
        return self._reduce(Statistic("quantile", q=q, interpolation=interpolation), numeric_only)

    def agg(self, func: Any = None, *arguments: Any, **columns: Any) -> Table:
        """Statistics by name: one, a list, a dict by column, or keywords that name the results."""
        if isinstance(func, str):
            return getattr(self, _statistic(func).name)(*arguments, **columns)
        refuse_options("agg", args=arguments or None)
        data, codes = self._data(), self._codes()
        if func is not None:
            refuse_options("agg", **columns)
        labels, tasks = self._tasks(data, func, columns)
        results = [_statistic(name).of(column, codes) for column, name in tasks]
        return self._labelled(frame_of(results, labels), None)

    aggregate = agg

    def transform(self, func: str, **options: Any) -> Table:
        """A statistic by name, repeated on each row of its group."""
        if func == "size":  # It gives one column, whatever the table has.
            return self._theirs.transform(func, **options)
        data, codes = self._data(), self._codes()
        # The gap of an unobserved category, which no row shows, would make floats of integers.
        if not vars(self._theirs).get("observed", True):
            codes = codes.observed()
        if options.pop("numeric_only", False):
            data = only_numeric("transform", data)
        if strange := options.keys() - {"ddof", "interpolation", "min_count", "q", "skipna"}:
            raise TypeError(f"transform: unexpected keyword argument {min(strange)!r}")
        if np.ndim(options.get("q", 0)):
            raise TypeError("transform: q must be one number")
        statistic = _statistic(func, **options)
        repeated = [
            pd.api.extensions.take(statistic.of(column, codes), codes.labels, allow_fill=True)
            for column in columns_of(data)
        ]
        return _like(data, repeated, data.index)

    def __len__(self) -> int:
        return len(self._theirs)

    def __iter__(self) -> Iterator[tuple[Hashable, Table]]:
        yield from self._theirs

    # pandas has no public way to its codes, so what is private is kept together here.
    def _data(self) -> Table:
        return self._theirs._obj_with_exclusions

    def _codes(self) -> Codes:
        grouper = self._theirs._grouper
        return Codes(grouper.ids, len(grouper.result_index))

    def _labelled(self, result: Table, qs: Array) -> Table:
        if result.ndim == 2 and result.shape[1] == 0:
            result = result.reindex(range(self._codes().size * (1 if qs is None else len(qs))))
        return self._theirs._wrap_aggregated_output(result, qs)

    def _reduce(self, statistic: Statistic, numeric_only: bool) -> Table:
        data, codes = self._data(), self._codes()
        if numeric_only:
            data = only_numeric(statistic.name, data)
        result = _like(data, [statistic.of(column, codes) for column in columns_of(data)], None)
        qs = np.asarray(statistic.q, np.float64) if np.ndim(statistic.q) else None
        return self._labelled(result, qs)

    def _tasks(self, data: Table, func: Any, named: dict[str, Any]) -> tuple[Any, list[Any]]:
        """The results' labels, and for each a column and a statistic."""
        # A dict or keywords may name a key too, unless columns were chosen.
        table = data if self._theirs._selection is not None else self._theirs.obj
        if func is not None or not named:
            return plan_of(data, func, table)
        if data.ndim == 1:
            return list(named), [(data, name) for name in named.values()]
        return list(named), [(table[key], name) for key, name in map(_pair, named.values())]


class Resampler(GroupBy):
    """Groups of times."""

    _title = "nf.resample"

    def __getitem__(self, key: Any) -> GroupBy:
        chosen = self._theirs[key]
        return (Resampler if isinstance(chosen, pd.api.typing.Resampler) else GroupBy)(chosen)

    def _labelled(self, result: Table, qs: Array) -> Table:
        groups = self._data().groupby(self._theirs._grouper)
        return self._theirs._wrap_result(GroupBy(groups)._labelled(result, qs))


def _statistic(name: Any, **options: Any) -> Statistic:
    if name == "quantile":
        options.setdefault("q", 0.5)
    return Statistic(name, **options)


def _like(data: Table, arrays: list[Array], index: Any) -> Table:
    if data.ndim == 1:
        return pd.Series(arrays[0], index, name=data.name, copy=False)
    return frame_of(arrays, data.columns, index)


def _pair(spec: Any) -> tuple[Hashable, Any]:
    if isinstance(spec, pd.NamedAgg):
        refuse_options(
            "agg", args=getattr(spec, "args", None) or None, **getattr(spec, "kwargs", {})
        )
        return spec.column, spec.aggfunc
    if not isinstance(spec, tuple) or len(spec) != 2:
        raise TypeError(f"agg: a keyword takes a column and a statistic, got {spec!r}")
    return spec
