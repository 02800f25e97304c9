"""NumPy's masked arrays. The mask becomes `where`, and a result with no values is masked."""

import sys
from typing import Any

import numpy as np

from ndfold._interop.kinds import to_native
from ndfold._ndfold_core import Op, apply, find_op
from ndfold._typing import Array

_DESCRIBE = find_op("describe")
_MAX = find_op("max")

# A count of nothing is 0, not unknown.
_COUNTS = frozenset({"count", "count_nonzero", "inf_count", "nan_count"})
_VARIANCES = frozenset({"var", "std", "nanvar", "nanstd"})
# These refuse a slice with no values, except as statistics of `describe`.
_SELECTIONS = frozenset({"min", "max", "argmin", "argmax"})


def is_masked(x: object) -> bool:
    """Whether `x` is a masked array. NumPy loads that module only on first use."""
    return isinstance(x, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ()))


def apply_masked(op: Op, x: Array, /, *, where: Array, out: Array, **attributes: Any) -> Any:
    """As the extension's `apply`, for a masked array."""
    data, where = np.asarray(x), _unmasked(op.name, x, where)
    if op.name == "describe":
        return _describe(data, where, **attributes)

    name = op.name.removeprefix("nan")
    slices = {key: attributes[key] for key in ("axis", "keepdims")}
    slices |= {"where": where, "skip": None if name == op.name else "nan"}
    has_initial = attributes.get("initial") is not None
    if name in _SELECTIONS and not has_initial:
        result, count = apply(_DESCRIBE, data, statistics=(name, "count"), **slices)
        if out is not None:
            apply(_MAX, result, axis=(), out=out)  # Reduces nothing: a checked cast into `out`.
    else:
        result = apply(op, data, where=where, out=out, **attributes)
        count = apply(_DESCRIBE, data, statistics=("count",), **slices)
    mask = _lacks_values(name, count + has_initial, attributes.get("ddof", 0))
    if out is None:
        return _with_mask(result, mask)
    if is_masked(out):
        out.mask = mask
    return out


def _unmasked(caller: str, x: Array, where: Array) -> Array:
    if x.mask is np.ma.nomask or x.dtype.names:
        return where
    counted = ~x.mask
    if where is True or where is None:
        return counted
    where = np.asarray(to_native(caller, where))
    try:
        fits = where.dtype == bool and np.broadcast_shapes(where.shape, x.shape) == x.shape
    except ValueError:
        fits = False
    if fits:
        counted &= where
        return counted
    return where  # The engine says what is wrong with it.


def _describe(data: Array, where: Array, statistics: tuple[str, ...], **attributes: Any) -> Any:
    names = tuple(dict.fromkeys((*statistics, "count", "nan_count")))
    values = apply(_DESCRIBE, data, where=where, statistics=names, **attributes)
    found = dict(zip(names, values, strict=True))

    def masked(name: str) -> Array:
        count = found["count"]
        if name.startswith("nan") and attributes["skip"] is None:
            count = count - found["nan_count"]
        return _with_mask(found[name], _lacks_values(name, count, attributes["ddof"]))

    return masked(statistics[0]) if len(statistics) == 1 else tuple(map(masked, statistics))


def _lacks_values(name: str, count: Array, ddof: float) -> Array:
    if name in _COUNTS:
        return np.ma.nomask
    return count <= (max(ddof, 0) if name in _VARIANCES else 0)


def _with_mask(result: Array, mask: Array) -> Array:
    if isinstance(result, np.ndarray):
        return np.ma.MaskedArray(result, mask)
    return np.ma.masked if mask else result
