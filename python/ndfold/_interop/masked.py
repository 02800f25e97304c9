"""NumPy's masked arrays. The mask becomes `where`, and a result with no values is masked."""

from typing import Any

import numpy as np

from ndfold._interop.host import is_masked
from ndfold._interop.kinds import to_native
from ndfold._ndfold_core import Op, apply, find_op, result_dtypes
from ndfold._typing import Array

_DESCRIBE = find_op("describe")
_MAX = find_op("max")

# The ops that know what to do with a mask.
_PLAIN = ("sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax")
REDUCTIONS = frozenset(
    {*_PLAIN, *(f"nan{name}" for name in _PLAIN)}
    | {"all", "any", "count_nonzero", "describe", "sum_of_squares", "vector_norm"}
)

# A count of nothing is 0, not unknown.
_COUNTS = frozenset({"count", "count_nonzero", "inf_count", "nan_count"})
_VARIANCES = frozenset({"var", "std", "nanvar", "nanstd"})
# These refuse a slice with no values, except as statistics of `describe`.
_SELECTIONS = frozenset({"min", "max", "argmin", "argmax", "norm_neg_inf"})


def without_dialect(op: Op, attributes: dict[str, Any]) -> tuple[Op, dict[str, Any]]:
    """A call of `nf.numpy` as one of ours, which follow NumPy on masked arrays."""
    name = op.name.rpartition(".")[2]
    renamed = {"ddof" if key == "correction" else key: x for key, x in attributes.items()}
    return find_op({"amin": "min", "amax": "max"}.get(name, name)), renamed


def apply_masked(op: Op, x: Array, /, *, where: Array, out: Array, **attributes: Any) -> Any:
    """As the extension's `apply`, for a masked array."""
    data = np.asarray(x)
    result_dtypes(op, data, **attributes)  # Lets the op refuse bad arguments in its own name.
    selection = _selection(op.name, x, where)
    if op.name == "describe":
        return _describe(data, **selection, **attributes)

    name = op.name.removeprefix("nan")
    slices = {key: attributes[key] for key in ("axis", "keepdims")}
    slices |= selection | {"skip": None if name == op.name else "nan"}
    if name == "vector_norm" and attributes["ord"] == -np.inf:
        name = "norm_neg_inf"
    has_initial = attributes.get("initial") is not None
    if name in _SELECTIONS and not has_initial:
        slices |= {"dtype": attributes.get("dtype")}
        result, count = _apply_for(op, _DESCRIBE, data, statistics=(name, "count"), **slices)
        if out is not None:
            _apply_for(op, _MAX, result, axis=(), out=out)  # Reduces nothing: a checked cast.
    else:
        # Counted first, since `out` may overlap the input.
        count = _apply_for(op, _DESCRIBE, data, statistics=("count",), **slices)
        result = apply(op, data, out=out, **selection, **attributes)
    mask = lacks_values(name, count + has_initial, attributes.get("ddof", 0))
    if out is None:
        return with_mask(result, mask)
    if is_masked(out):
        out.mask = mask
    return out


def _apply_for(caller: Op, op: Op, x: Array, **arguments: Any) -> Any:
    """Apply `op` as a step of `caller`, which errors name instead."""
    try:
        return apply(op, x, **arguments)
    except (TypeError, ValueError, MemoryError) as error:
        error.args = (f"{caller.name}: {str(error).removeprefix(f'{op.name}: ')}",)
        raise


def _selection(caller: str, x: Array, where: Array) -> dict[str, Any]:
    """The arguments that leave out what is masked, and where `where` is false."""
    if x.mask is np.ma.nomask:
        return {"where": where}
    if where is True or where is None:
        return {"where": x.mask, "where_inverted": True}
    where = np.asarray(to_native(caller, where))
    if where.dtype != bool or not _broadcasts(where, x.shape):
        return {"where": where}  # The engine says what is wrong with it.
    return {"where": np.less(x.mask, where)}  # Of two bools, only False is less than True.


def _broadcasts(array: Array, shape: tuple[int, ...]) -> bool:
    trailing = zip(reversed(array.shape), reversed(shape), strict=False)
    return array.ndim <= len(shape) and all(have in (1, want) for have, want in trailing)


def _describe(data: Array, statistics: tuple[str, ...], **attributes: Any) -> Any:
    names = tuple(dict.fromkeys((*statistics, "count", "nan_count")))
    values = apply(_DESCRIBE, data, statistics=names, **attributes)
    found = dict(zip(names, values, strict=True))

    def masked(name: str) -> Array:
        count = found["count"]
        if name.startswith("nan") and attributes["skip"] is None:
            count = count - found["nan_count"]
        return with_mask(found[name], lacks_values(name, count, attributes["ddof"]))

    return masked(statistics[0]) if len(statistics) == 1 else tuple(map(masked, statistics))


def lacks_values(name: str, count: Array, ddof: float) -> Array:
    """The mask of a statistic's results, from the numbers of their values."""
    if name in _COUNTS:
        return np.ma.nomask
    return count <= (max(ddof, 0) if name in _VARIANCES else 0)


def with_mask(result: Array, mask: Array) -> Array:
    """A masked array, or for a scalar either itself or `masked`."""
    if isinstance(result, np.ndarray):
        return np.ma.MaskedArray(result, mask)
    return np.ma.masked if mask else result
