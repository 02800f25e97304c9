"""`cov` and `corr` of a Series or a DataFrame. This module imports pandas."""

import inspect
from typing import Any

import numpy as np
import pandas as pd

from ndfold._accessors.facade import in_name_of, refuse_options
from ndfold._accessors.pandas_columns import Table, read_numbers
from ndfold._accessors.pandas_tables import columns_of, only_numeric
from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array

_OPS = {"cov": find_op("cov"), "corr": find_op("corrcoef")}
_LONGEST_WHOLE_FLOAT = 2**53


def covariances(name: str, table: Table, arguments: Any, options: dict[str, Any]) -> Any:
    """As the method of that name, whose parameters differ between a Series and a DataFrame."""
    call = inspect.signature(getattr(table, name)).bind(*arguments, **options)
    call.apply_defaults()
    given = call.arguments
    if (method := given.get("method", "pearson")) != "pearson":
        refuse_options(name, method=method)
    if table.ndim == 1:
        if not isinstance(given["other"], pd.Series):
            raise TypeError(f"{name}: other must be a Series, not {type(given['other']).__name__}")
        columns = list(table.align(given["other"], join="inner"))
    else:
        table = only_numeric(name, table) if given["numeric_only"] else table
        columns = columns_of(table)

    ddof = given.get("ddof")
    with in_name_of(name):
        found = apply(
            _OPS[name],
            _rows_of(name, columns),
            axis=1,
            ddof=1 if ddof is None else ddof,
            min_count=given["min_periods"],
            skip="nan",
        )
    matrix = np.reshape(found, (len(columns), len(columns)))
    if table.ndim == 1:
        return matrix[0, 1]
    return pd.DataFrame(matrix, table.columns.copy(), table.columns, copy=False)


def _rows_of(name: str, columns: list[Table]) -> Array:
    """A row for each column, with NaN where a value is missing."""
    read = [read_numbers(name, column) for column in columns]
    if not read:
        return np.empty((0, 0))
    dtype = np.result_type(*(values for values, _ in read))
    if any(nulls is not None for _, nulls in read):
        dtype = np.result_type(dtype, np.float64)
    rows = np.empty((len(read), len(columns[0])), dtype)
    for row, column, (values, nulls) in zip(rows, columns, read, strict=True):
        row[:] = values
        is_cast = values.dtype.kind in "iu" and dtype.kind == "f"
        if is_cast and float(np.abs(row).max(initial=0)) >= _LONGEST_WHOLE_FLOAT:
            raise ValueError(
                f"{name}: the integers of the column {column.name!r} would be rounded beside "
                "floats or missing values; subtract their minimum first, or cast them"
            )
        if nulls is not None:
            row[nulls] = np.nan
    return rows
