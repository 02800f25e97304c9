"""Reductions of a whole Series or DataFrame, and their columns. This module imports pandas."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ndfold._accessors.facade import Facade
from ndfold._accessors.pandas_columns import Codes, Statistic, Table, with_nan
from ndfold._typing import Array


class ByColumns(Facade):
    """For pandas's groups and windows, where a column may be chosen as an attribute."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    def __getitem__(self, key: Any) -> "ByColumns":
        return type(self)(self._theirs[key])

    def __getattr__(self, name: str) -> Any:
        is_theirs = name.startswith("_") or hasattr(type(self._theirs), name)
        if not is_theirs and name in getattr(self._theirs.obj, "columns", ()):
            return self[name]
        return super().__getattr__(name)


def columns_of(table: Table) -> list[Table]:
    """By position, since names may repeat."""
    return [table] if table.ndim == 1 else [column for _, column in table.items()]


def only_numeric(caller: str, table: Table) -> Table:
    """What `numeric_only` leaves."""
    fits = [pd.api.types.is_numeric_dtype(column.dtype) for column in columns_of(table)]
    if table.ndim == 2:
        return table.loc[:, np.array(fits, bool)]
    if not fits[0]:
        raise TypeError(f"{caller}: numeric_only cannot be used with a Series of {table.dtype}")
    return table


def frame_of(arrays: Sequence[Array], columns: Any, index: Any = None) -> Table:
    """A DataFrame with these columns."""
    frame = pd.DataFrame(dict(enumerate(arrays)), index, copy=False)
    frame.columns = columns
    return frame


def _two_levels(data: Table, keys: list[tuple[Any, Any]]) -> Any:
    """Each column's label, which may have levels itself, and then the label of its statistic."""
    rows = [(*(key if isinstance(key, tuple) else (key,)), name) for key, name in keys]
    return pd.MultiIndex.from_tuples(rows, names=[*data.columns.names, None])


def plan_of(data: Table, func: Any, table: Table) -> tuple[Any, list[tuple[Table, Any]]]:
    """For the list or dict of an `agg`: the results' labels, and for each a column and a statistic.

    A list is for each column of `data`, and a dict names columns of `table`.
    """
    if isinstance(func, Mapping) and data.ndim == 2:
        if not any(isinstance(x, list | tuple) for x in func.values()):
            title = data.columns.name if data.columns.nlevels < 2 else None
            return pd.Index(list(func), name=title), [(table[k], x) for k, x in func.items()]
        asked = [(table[k], x if isinstance(x, list | tuple) else [x]) for k, x in func.items()]
    elif isinstance(func, list | tuple):
        asked = [(column, func) for column in columns_of(data)]
    else:
        raise TypeError(f"agg: {func!r} is not supported here; give the names of statistics")
    # An entry is a statistic, or a label and a statistic.
    rows = [(column, *(x if isinstance(x, tuple) else (x, x))) for column, y in asked for x in y]
    keys = [(column.name, label) for column, label, _ in rows]
    labels = _two_levels(data, keys) if data.ndim == 2 else [label for _, label in keys]
    return labels, [(column, name) for column, _, name in rows]


def reduce_table(statistic: Statistic, table: Table, axis: Any) -> Any:
    """As the method of that name."""
    axes = {0: 0, "index": 0, "rows": 0, None: None} | (
        {1: 1, "columns": 1} if table.ndim > 1 else {}
    )
    if axis not in axes:
        raise ValueError(f"{statistic.name}: a {type(table).__name__} has no axis {axis!r}")
    axis, q = axes[axis], statistic.q
    if table.ndim == 1 or axis is None:
        found = pd.Series(statistic.of(table if table.ndim == 1 else _stacked(table)))
        if np.ndim(q):
            return found.set_axis(pd.Index(q, np.float64)).rename(getattr(table, "name", None))
        return found.iloc[0]

    labels, found = table.axes[1 - axis], _along(statistic, table, axis)
    if not np.ndim(q):
        return found.set_axis(labels).rename(q)
    arrays = [found.array[i * len(q) : (i + 1) * len(q)] for i in range(len(labels))]
    return frame_of(arrays, labels, pd.Index(q, np.float64))


def _along(statistic: Statistic, frame: Table, axis: int) -> Table:
    """A Series of each slice's results in turn."""
    if statistic.name == "count":
        return _along(Statistic("sum"), frame.notna(), axis).astype(np.int64)
    if (axis == 1 or len(set(frame.dtypes)) <= 1) and (matrix := _matrix(frame)) is not None:
        return pd.Series(with_nan(*statistic.of_numbers(matrix.T if axis else matrix, None)))
    if axis == 0:
        results = [pd.Series(statistic.of(column)) for column in columns_of(frame)]
        return pd.concat(results, ignore_index=True)
    rows, width = frame.shape
    return pd.Series(statistic.of(_stacked(frame), Codes(np.tile(np.arange(rows), width), rows)))


def _stacked(frame: Table) -> Table:
    """The columns end to end, in their common dtype."""
    if (matrix := _matrix(frame)) is not None:
        return pd.Series(matrix.ravel("K"))
    return pd.concat(columns_of(frame), ignore_index=True)


def _matrix(frame: Table) -> Array:
    """Its elements, if all are NumPy's real numbers or bools, and otherwise None."""
    dtypes = set(frame.dtypes)
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return None
    return frame.to_numpy(np.result_type(*dtypes) if dtypes else np.float64)
