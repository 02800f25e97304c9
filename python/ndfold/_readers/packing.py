"""Values that netCDF's conventions pack or mask, decoded to the bits that xarray gives."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.elements import converted
from ndfold._readers.errors import FormatError, decoding
from ndfold._readers.stored import Packing, StoredTensor

APPLIED = ("scale_factor", "add_offset", "_Unsigned", "missing_value", "_FillValue")
VALID_RANGE = ("valid_min", "valid_max", "valid_range")
"""xarray does not apply these."""
# xarray stores bool as int8, with an attribute `dtype`.
_ATTRIBUTES = (*APPLIED, *VALID_RANGE, "dtype")


def packing_of(names: Any, get: Callable[[str], Any], is_default: bool = True) -> Packing:
    """Only these attributes are read, since a library may fail on others."""
    return Packing({key: get(key) for key in _ATTRIBUTES if key in names}, is_default)


def effective(packing: Packing, keys: tuple[str, ...]) -> list[str]:
    """Those of `keys` that would change some values. To mask NaN changes nothing."""
    return [key for key in keys if str(packing.attributes.get(key)) not in ("None", "nan")]


def unpacked(tensor: StoredTensor) -> StoredTensor:
    """The tensor with the values and the dtype that its attributes call for."""
    source, attributes = tensor.source, tensor.packing.attributes
    if source is None or source.dtype.kind not in "iuf" or not attributes:
        return tensor
    scale, offset = (_one_number(attributes, key) for key in ("scale_factor", "add_offset"))
    masks = [_numbers(attributes, k) for k in ("missing_value", "_FillValue") if k in attributes]
    fills = [fill for numbers in masks for fill in numbers if not np.isnan(fill)]
    meant = _with_meant_sign(source.dtype, text_of(attributes.get("_Unsigned")))
    if meant.kind != source.dtype.kind and "_FillValue" in attributes:
        own = _numbers(attributes, "_FillValue")
        fills += own.astype(meant).tolist() if own.dtype.kind in "iu" else []
    is_scaled = scale is not None or offset is not None
    if not is_scaled:
        dtype = _holding_nan(meant) if fills else meant
    elif masks and not fills and meant.kind == "f":
        dtype = meant  # xarray does not widen floats whose only fill value is NaN.
    else:
        dtype = _scaled_dtype(meant, scale, offset)
    final = np.dtype(bool) if text_of(attributes.get("dtype")) == "bool" else dtype
    is_lossless = meant.kind == source.dtype.kind and np.can_cast(meant, dtype)

    def decode(stored: NDArray[Any]) -> NDArray[Any]:
        # A block that can be written is ours, and not a view of the file.
        copy = (bool(fills) or is_scaled) and not stored.flags.writeable
        with np.errstate(all="ignore"):
            values = stored.astype(meant, copy=False).astype(dtype, copy=copy)
            # xarray compares only after the cast, and so misses a fill value that the cast changes.
            compared = (values,) if is_lossless else (values, stored)
            for is_fill in [x == fill for x in compared for fill in fills]:
                np.copyto(values, np.nan, where=is_fill)
            if scale is not None:
                values *= scale
            if offset is not None:
                values += offset
            return values.astype(final, copy=False)

    return replace(tensor, dtype=final.name, source=converted(source, final, decode))


def _numbers(attributes: Mapping[str, Any], key: str) -> NDArray[Any]:
    with decoding(key):
        numbers = np.ravel(np.array(attributes[key]))
    if numbers.dtype.kind not in "iuf":
        raise FormatError(f"its {key} is {attributes[key]!r:.80}, which is not a number")
    return numbers


def _one_number(attributes: Mapping[str, Any], key: str) -> Any:
    if key not in attributes:
        return None
    if (numbers := _numbers(attributes, key)).size != 1:
        raise FormatError(f"its {key} has {numbers.size} numbers, not one")
    # A Python float, as JSON gives, is rounded to the values' dtype first, and NumPy's is not.
    return attributes[key] if type(attributes[key]) is float else numbers[0]


def text_of(attribute: object) -> str:
    """Empty if it is not one string. NetCDF 4 can keep that in an array."""
    if isinstance(attribute, np.ndarray) and attribute.size == 1:
        attribute = attribute.item()
    if isinstance(attribute, bytes):
        return attribute.decode(errors="surrogateescape")
    return attribute if isinstance(attribute, str) else ""


def _with_meant_sign(stored: np.dtype[Any], unsigned: str) -> np.dtype[Any]:
    kind = {("i", "true"): "u", ("u", "false"): "i"}.get((stored.kind, unsigned), stored.kind)
    return np.dtype(f"{kind}{stored.itemsize}")


def _holding_nan(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.kind == "f" else np.promote_types(dtype, np.float32)


def _scaled_dtype(dtype: np.dtype[Any], scale: Any, offset: Any) -> np.dtype[Any]:
    """That of xarray, except for a lone integer scale, whose dtype would cut or wrap the values."""
    of_scale, of_offset = (np.asarray(x).dtype for x in (scale, offset))
    if offset is None:
        return of_scale if of_scale.kind == "f" else np.dtype(np.float64)
    is_int32 = dtype.kind in "iu" and dtype.itemsize == 4
    return np.dtype(np.float32 if of_scale == of_offset == "f4" and not is_int32 else np.float64)
