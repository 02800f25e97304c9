"""The columns and tables of pandas, Polars and Arrow.

Asked for a NumPy array, each would turn integers beside a null into floats.
"""

import sys
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._interop.units import refuse_unit
from ndfold._ndfold_core import DType, apply, find_op, from_numpy
from ndfold._typing import Array

_ASTYPE = find_op("astype", gives_scalars=False)
_STACK = find_op("stack", gives_scalars=False)
_EXACT_IN_FLOAT64 = 2**53


@dataclass(frozen=True)
class Nullable:
    """Integers or bools, some of which are null."""

    values: NDArray[Any]
    """Zero where they are null."""
    nulls: NDArray[np.bool_]
    gives_tensors: bool = False

    @property
    def fits_floats(self) -> bool:
        """Whether float64 holds every value."""
        return _fits_floats(self.values)

    def cast(self, dtype: DType = DType.float64) -> NDArray[Any]:
        """Each value rounded once, with NaN for a null."""
        result: NDArray[Any] = apply(_ASTYPE, self.values, dtype=dtype)
        result[self.nulls] = np.nan
        return result

    def as_result(self) -> Array:
        """As `cast`, or a masked array if that would round."""
        return self.cast()[()] if self.fits_floats else np.ma.MaskedArray(self.values, self.nulls)

    def as_array(self, dtype: DType | None = None) -> Array:
        """As `cast`, but it refuses to lose a null, or to round unasked."""
        if dtype is not None and dtype.kind in "iu":
            raise TypeError(f"{dtype} cannot hold a null; drop or fill the nulls first")
        if dtype is None and not self.fits_floats:
            raise TypeError(
                f"no dtype holds both a null and these {self.values.dtype} values past 2**53; drop "
                "or fill the nulls first, or use one of ndfold's own reductions"
            )
        array = self.cast(dtype or DType.float64)
        return from_numpy(array) if self.gives_tensors else array


def _fits_floats(integers: NDArray[Any]) -> bool:
    large = integers[abs(integers.astype(np.float64)) >= _EXACT_IN_FLOAT64]
    # An integer is a float64 if its bits, from the lowest that is set, are no more than 53.
    magnitudes = abs(large).astype(np.uint64)
    return bool((magnitudes // (magnitudes & -magnitudes) < _EXACT_IN_FLOAT64).all())


def is_instance_of(x: object, library: str, *names: str) -> bool:
    """Whether `x` is of one of a library's classes, which it cannot be if that is not loaded."""
    module = sys.modules.get(library)
    return module is not None and isinstance(x, tuple(getattr(module, name, ()) for name in names))


def is_table(x: object) -> bool:
    """Whether `x` is a data frame."""
    return (
        is_instance_of(x, "pandas", "DataFrame")
        or is_instance_of(x, "polars", "DataFrame")
        or is_instance_of(x, "pyarrow", "Table", "RecordBatch")
    )


def is_column(x: object) -> bool:
    """Whether `x` is a series of values that may be null."""
    # Only DLPack carries this one, and it refuses nulls.
    if is_instance_of(x, "pyarrow", "FixedShapeTensorArray"):
        return False
    return (
        is_instance_of(x, "pandas", "Series", "Index")
        or is_instance_of(x, "pandas.api.extensions", "ExtensionArray")
        or is_instance_of(x, "polars", "Series")
        or is_instance_of(x, "pyarrow", "Array", "ChunkedArray")
    )


def read_column(x: Any) -> Array:
    """An array, or a `Nullable`. As through DLPack, an Arrow array's is a Tensor."""
    column = _read(x)
    if not is_instance_of(x, "pyarrow", "Array"):
        return column
    if isinstance(column, Nullable):
        return Nullable(column.values, column.nulls, gives_tensors=True)
    return from_numpy(column)


def read_table(x: Any) -> Array:
    """A matrix, or a `Nullable`, in the columns' common dtype."""
    if is_instance_of(x, "pandas", "DataFrame"):
        if all(isinstance(dtype, np.dtype) and dtype.kind != "b" for dtype in set(x.dtypes)):
            return np.asarray(x)
        columns = [column for _, column in x.items()]
        may_lose = True
    elif is_instance_of(x, "polars", "DataFrame"):
        columns = x.get_columns()
        may_lose = any(column.null_count() for column in columns)
    else:
        columns = list(map(_decoded, x.columns))
        may_lose = any(column.null_count for column in columns)
    if not may_lose and (whole := np.asarray(x)).dtype != object:
        return whole

    found = [_read(column) for column in columns]
    parts = [c.values if isinstance(c, Nullable) else c for c in found]
    values = apply(_STACK, *parts, axis=1)
    integers = (part for part in parts if part.dtype.kind in "iu")
    if values.dtype.kind in "fc" and not all(map(_fits_floats, integers)):
        raise TypeError(
            "no dtype holds both this table's floats and its integers past 2**53; take those "
            "columns one by one"
        )
    if not any(isinstance(c, Nullable) for c in found):
        return values
    nulls = np.stack(
        [c.nulls if isinstance(c, Nullable) else np.zeros(c.shape, bool) for c in found], 1
    )
    if values.dtype.kind in "biu":
        return Nullable(values, nulls)
    values[nulls] = np.nan
    return values


def _nulls_in(column: Any) -> NDArray[np.bool_] | None:
    if hasattr(type(column), "isna"):
        if isinstance(column.dtype, np.dtype):
            return None
        nulls = np.asarray(column.isna())
        return nulls if nulls.any() else None
    count = column.null_count() if is_instance_of(column, "polars", "Series") else column.null_count
    return np.asarray(column.is_null()) if count else None


def _decoded(column: Any) -> Any:
    """An encoded Arrow column may keep its nulls among its values, where it does not count them."""
    if not is_instance_of(column, "pyarrow", "Array", "ChunkedArray"):
        return column
    types = sys.modules["pyarrow"].types
    if types.is_null(column.type):
        return column.cast("float64")
    if types.is_run_end_encoded(column.type):
        return import_module("pyarrow.compute").run_end_decode(column)
    return column.cast(column.type.value_type) if types.is_dictionary(column.type) else column


def _read(column: Any) -> Any:
    if is_instance_of(column, "polars", "Series") and column.dtype.is_nested():
        return _read_nested(column)
    if is_instance_of(column, "pandas", "Series") and not isinstance(column.dtype, np.dtype):
        refuse_unit(column.array)
    column = _decoded(column)
    nulls = _nulls_in(column)
    if nulls is None:
        return np.asarray(column)
    if (
        np.asarray(column[:0]).dtype.kind == "f"
        and (floats := np.asarray(column)).dtype.kind == "f"
    ):
        return floats
    kept = np.asarray(column[~nulls] if hasattr(type(column), "isna") else column.filter(~nulls))
    values = np.zeros(nulls.shape, kept.dtype)
    values[~nulls] = kept
    if kept.dtype.kind in "biu":
        return Nullable(values, nulls)
    if kept.dtype.kind in "fc":
        values[nulls] = np.nan
    elif kept.dtype.kind in "mM":
        values[nulls] = "NaT"
    return values


def _read_nested(column: Any) -> Any:
    """Polars does not count the nulls inside rows of one width, or inside records."""
    if is_instance_of(column.dtype, "polars", "Struct"):
        return read_table(column.struct.unnest())
    if not is_instance_of(column.dtype, "polars", "Array"):
        return np.asarray(column)
    flat, shape = _read(column.reshape((-1,))), (len(column), *column.dtype.shape)
    if isinstance(flat, Nullable):
        return Nullable(flat.values.reshape(shape), flat.nulls.reshape(shape))
    return flat.reshape(shape)
