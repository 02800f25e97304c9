"""Arrays that mean more than their elements, which is all that NumPy and DLPack would read."""

import sys

import numpy as np

from ndfold._interop.columns import is_column, is_instance_of, is_table, read_column, read_table
from ndfold._interop.units import own_attribute, refuse_unit
from ndfold._ndfold_core import is_array
from ndfold._typing import Array

MASK_WOULD_BE_LOST = (
    "a masked array cannot be taken here without losing its mask; give the masked elements a value "
    "of your choice first, as x[...].filled(numpy.nan) does for floats"
)


def is_masked(x: object) -> bool:
    """Whether `x` is a masked array. NumPy loads that module only on first use."""
    return isinstance(x, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def is_labelled(x: object) -> bool:
    """Whether `x` is one of xarray's arrays, whose dimensions have names."""
    return is_instance_of(x, "xarray", "DataArray", "Variable")


def unwrap(x: Array) -> Array:
    """`x` as an array, a masked array or a `Nullable`, and no more. It refuses a unit."""
    if type(x) is np.ndarray or isinstance(x, np.generic) or not is_array(x):
        return x
    refuse_unit(x)
    if isinstance(x, np.ndarray):
        return _unwrap_subclass(x)
    if is_table(x):
        return read_table(x)
    if is_column(x):
        return read_column(x)
    if is_labelled(x):
        inner = unwrap(x.data)
        return np.asarray(x) if hasattr(inner, "__dlpack__") and not is_masked(inner) else inner
    if hasattr(x, "__dlpack__") or not hasattr(x, "__array__"):
        return x
    # A netCDF variable reads as a masked array, whether or not any of it is missing.
    array = unwrap(np.asanyarray(x))
    return array if is_masked(array) and np.ma.is_masked(array) else np.asarray(array)


def _unwrap_subclass(x: Array) -> Array:
    if is_masked(x):
        refuse_unit(x.data)
        return x
    mask = own_attribute(x, "mask")
    return x if mask is None else np.ma.MaskedArray(np.asarray(x), mask)
