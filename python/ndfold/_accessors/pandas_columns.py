"""Statistics of one column, with the gaps and dtypes of pandas. This module imports pandas."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from ndfold._accessors.facade import in_name_of
from ndfold._describe import describe
from ndfold._groups import grouped
from ndfold._interop.times import has_statistic
from ndfold._interop.units import refuse_unit
from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array

# A Series or a DataFrame.
Table: TypeAlias = Any

# They compare or count, and so are exact in pandas too, whatever the dtype.
_SELECTING = frozenset({"first", "last", "max", "min"})
_LEFT_TO_PANDAS = frozenset({"all", "any", "idxmax", "idxmin", "nunique", "size"})
_OURS = _SELECTING | {"count", "kurt", "mean", "median", "quantile", "skew", "std", "sum", "var"}
STATISTICS = _OURS | _LEFT_TO_PANDAS

_FEWEST_VALUES = {"skew": 3, "kurt": 4}


class Codes(NamedTuple):
    """The group of each row, or -1."""

    labels: Array
    size: int

    def observed(self) -> "Codes":
        """Renumbered without the groups that have no rows."""
        is_present = grouped(self.labels, self.labels, "count", size=self.size) > 0
        return Codes(np.append(is_present.cumsum() - 1, -1)[self.labels], int(is_present.sum()))


@dataclass(frozen=True)
class Statistic:
    """One of pandas's reductions, with its defaults."""

    name: str
    skipna: bool = True
    min_count: int = 0
    ddof: float = 1
    q: Array = None
    interpolation: str = "linear"

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name not in STATISTICS:
            raise TypeError(
                f"agg: {self.name!r} is not supported; name one of {', '.join(sorted(STATISTICS))}"
            )

    def of(self, column: Table, codes: Codes | None = None) -> Array:
        """A vector with a result for each group, or just one. Each has a row for each of `q`."""
        if self.name == "count":
            present = np.asarray(column.notna())
            counts, _ = _compute(present, "count_nonzero", codes, {}, is_counted=False)
            return counts if codes is None else _in_kind_of(column.dtype, counts)
        if self.name in _LEFT_TO_PANDAS or (self.name in _SELECTING and not is_numeric(column)):
            return self._ask_pandas(column, codes)
        if column.dtype.kind in "mM" and _has_own_times(column.dtype):
            return self._of_times(column, codes)
        values, nulls = read_numbers(self.name, column)
        results, gaps = self.of_numbers(values, codes, nulls)
        if self.name == "sum" and codes is not None and values.dtype.kind in "iu":
            narrow = results.astype(values.dtype)  # pandas keeps a dtype that holds the totals.
            results = narrow if (narrow == results).all() else results
        return _in_kind_of(column.dtype, results, gaps)

    def of_numbers(self, x: Array, codes: Codes | None, nulls: Array = None) -> tuple[Array, Array]:
        """The results along the first axis, and where they are missing or None."""
        name = "kurtosis" if self.name == "kurt" else self.name
        options: dict[str, Any] = {"where": True if nulls is None else ~nulls}
        if self.skipna and x.dtype.kind in "fcmM":
            name = f"nan{name}"
        if self.name in ("var", "std"):
            options["ddof"] = self.ddof
        elif self.name in _FEWEST_VALUES:
            options["bias"] = False
        elif self.name == "quantile":
            options |= {"q": np.asarray(self.q, np.float64), "method": self.interpolation}
            x = x.astype(np.float64, copy=False) if x.dtype.kind == "f" else x
        fewest = self._fewest_values(x.dtype)
        with in_name_of(self.name):
            results, counts = _compute(x, name, codes, options, is_counted=fewest > 0)
        gaps = None if counts is None else np.broadcast_to(counts < fewest, results.shape)
        if nulls is not None and not self.skipna:
            spread = self._spread(nulls, codes)
            gaps = spread if gaps is None else gaps | spread
        if self.name == "quantile":  # Each group's quantiles stay together.
            return results.T.ravel(), None if gaps is None else gaps.T.ravel()
        return results.ravel(), None if gaps is None else gaps.ravel()

    def _fewest_values(self, dtype: np.dtype[Any]) -> float:
        """Or zero, where the engine's own NaN is enough and so nothing need be counted."""
        if self.name in ("var", "std") and self.ddof > 1:
            return np.floor(self.ddof) + 1  # type: ignore[no-any-return]
        lacks_nan = dtype.kind in "biu" and self.name in _SELECTING | {"quantile"}
        return max(self.min_count, _FEWEST_VALUES.get(self.name, int(lacks_nan)))

    def _spread(self, nulls: Array, codes: Codes | None) -> Array:
        """Which results a null that is not skipped makes missing."""
        name = self.name if self.name in ("first", "last") else "any"
        return _compute(nulls, name, codes, {}, is_counted=False)[0]

    def _of_times(self, column: Table, codes: Codes | None) -> Array:
        zone = getattr(column.dtype, "tz", None)
        ticks = np.asarray(column if zone is None else column.dt.tz_convert(None))
        if not has_statistic(ticks.dtype, self.name):
            raise TypeError(f"{self.name}: unsupported dtype {column.dtype}")
        results, gaps = self.of_numbers(ticks, codes)
        if gaps is not None:
            results[gaps] = "NaT"
        times = pd.array(results)
        return times if zone is None else times.tz_localize("UTC").tz_convert(zone)

    def _ask_pandas(self, column: Table, codes: Codes | None) -> Array:
        options: dict[str, Any] = (
            {} if self.name in ("nunique", "size") else {"skipna": self.skipna}
        )
        if codes is None:
            found = column.size if self.name == "size" else getattr(column, self.name)(**options)
            return pd.Series([found], dtype=column.dtype if self.name in _SELECTING else None).array
        if self.min_count:
            options["min_count"] = self.min_count
        keys = pd.Categorical.from_codes(codes.labels, pd.RangeIndex(codes.size))
        return getattr(column.groupby(keys, observed=False), self.name)(**options).array


def is_numeric(column: Table) -> bool:
    """Whether it holds numbers or bools, with or without nulls."""
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    return isinstance(dtype, np.dtype) and dtype.kind in "biufc"


def read_numbers(caller: str, column: Table) -> tuple[Array, Array]:
    """The values, and the nulls of integers or None. Those of floats are NaN."""
    if isinstance(column.dtype, np.dtype) and is_numeric(column):
        return np.asarray(column), None
    if not is_numeric(column):
        try:
            refuse_unit(column.array)
        except TypeError as error:
            raise TypeError(f"{caller}: {error}") from None
        place = "" if column.name is None else f" in the column {column.name!r}"
        raise TypeError(f"{caller}: unsupported dtype {column.dtype}{place}")
    dtype = column.dtype.numpy_dtype
    if dtype.kind == "f":
        return column.to_numpy(dtype, na_value=np.nan), None
    nulls = np.asarray(column.isna())
    return column.to_numpy(dtype, na_value=dtype.type(0)), nulls if nulls.any() else None


def with_nan(values: Array, gaps: Array) -> Array:
    """As NumPy's dtypes show gaps in pandas: integers become floats if there is any."""
    if gaps is None or not gaps.any():
        return values
    values = values.astype(np.float64 if values.dtype.kind in "biu" else values.dtype)
    values[gaps] = np.nan
    return values


def _has_own_times(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype | pd.DatetimeTZDtype)


def _compute(
    x: Array, name: str, codes: Codes | None, options: dict[str, Any], *, is_counted: bool
) -> tuple[Array, Array]:
    """A statistic along the first axis, and if asked how many values it had."""
    options = options | {"skip": "nan" if name.startswith("nan") else None}
    names = (name, "count")[: 1 + is_counted]
    if codes is not None:
        found = grouped(x, codes.labels, names, 0, size=codes.size, **options)
    elif name.endswith(("median", "quantile")):
        where, skip = options.pop("where"), options.pop("skip")
        if not len(x):  # Integers have no NaN to give.
            x, where = np.zeros((1, *x.shape[1:]), x.dtype), False
        inputs = (x, options.pop("q")) if "q" in options else (x,)
        found = describe(x, "count", 0, keepdims=True, where=where, skip=skip) if is_counted else {}
        found[name] = apply(find_op(name), *inputs, axis=0, keepdims=True, where=where, **options)
    elif "bias" in options:
        skip = options.pop("skip")
        found = describe(x, "count", 0, keepdims=True, where=options["where"], skip=skip)
        found[name] = apply(find_op(name), x, axis=0, keepdims=True, **options)
    else:
        found = describe(x, names, 0, keepdims=True, **options)
    return found[name], found["count"] if is_counted else None


def _in_kind_of(dtype: Any, values: Array, gaps: Array = None) -> Array:
    """Results of a nullable column are nullable, and those of Arrow's are Arrow's."""
    is_arrow = isinstance(dtype, pd.ArrowDtype)
    if not is_arrow and not hasattr(dtype, "numpy_dtype"):
        return with_nan(values, gaps)
    gaps = np.zeros(values.shape, bool) if gaps is None else gaps.copy()
    if values.dtype.kind == "f":
        gaps |= np.isnan(values)
    if is_arrow:
        return pd.arrays.ArrowExtensionArray(import_module("pyarrow").array(values, mask=gaps))
    kinds = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
    return kinds.get(values.dtype.kind, pd.arrays.IntegerArray)(values, gaps)
