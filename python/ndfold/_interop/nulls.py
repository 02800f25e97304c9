"""Integers and bools with nulls. A null counts as NaN, and the integers beside it stay exact."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ndfold._interop.columns import Nullable
from ndfold._interop.groups import Grouping
from ndfold._interop.kinds import convert, to_operand
from ndfold._interop.masked import REDUCTIONS, skips_nan, without_dialect
from ndfold._interop.wrappers import is_masked
from ndfold._ndfold_core import (
    STATISTICS,
    DType,
    Op,
    apply,
    find_op,
    from_numpy,
    parse_dtype,
    result_dtypes,
)
from ndfold._typing import Array

_ANY = find_op("any")
_MAX = find_op("max")

# Rounding an operand changes none of their results.
_INDIFFERENT = frozenset(
    {
        "empty_like",
        "full_like",
        "isfinite",
        "isinf",
        "isnan",
        "logical_and",
        "logical_not",
        "logical_or",
        "logical_xor",
        "ones_like",
        "sign",
        "signbit",
        "zeros_like",
    }
)
# A null need not show in their results, so those would not tell which can be computed exactly.
_COMPARING = frozenset({"count_equal", "count_equal_rows", "histogram", "rolling"})


def apply_nullable(
    op: Op, inputs: Sequence[Array], where: Array, out: Array, attributes: dict[str, Any]
) -> Any:
    """As the extension's `apply`, where an input is a `Nullable`."""
    ours, renamed = without_dialect(op, attributes)
    x, *others = inputs
    is_reduced = isinstance(x, Nullable) and ours.name in REDUCTIONS - _COMPARING
    if not is_reduced or any(map(is_masked, (*others, out))):
        floats = [_as_floats(op, operand, attributes) for operand in inputs]
        return apply(op, *floats, where=where, out=out, **attributes)

    others = [_as_floats(op, operand, attributes) for operand in others]
    if out is not None and renamed.get("dtype") is None and parse_dtype(out.dtype).kind == "f":
        renamed = renamed | {"round_to": out.dtype}
    results = _reduce(ours, x, others, renamed | {"where": where})
    if out is not None:
        return convert(op.name, _store, results[0], out)
    if x.gives_tensors and not any(map(is_masked, results)):
        results = [from_numpy(np.asarray(result)) for result in results]
    return results[0] if len(results) == 1 else tuple(results)


def _as_floats(op: Op, x: Array, attributes: dict[str, Any]) -> Array:
    if not isinstance(x, Nullable):
        return x
    if op.name in _INDIFFERENT:
        return x.as_array(DType.float64)
    dtype = attributes.get("dtype")
    return convert(op.name, x.as_array, None if dtype is None else parse_dtype(dtype))


def _reduce(op: Op, x: Nullable, others: list[Array], attributes: dict[str, Any]) -> list[Array]:
    if op.name not in ("describe", "grouped"):
        reduction = _skipping if skips_nan(op.name) else _spreading
        return reduction(op, x, others, attributes)

    names = attributes["statistics"]
    skipped = tuple(name for name in names if _skips_nulls(name, attributes))
    found: dict[str, Array] = {}
    for reduction, part in (
        (_skipping, skipped),
        (_spreading, tuple(name for name in names if name not in skipped)),
    ):
        if part or not names:
            found |= dict(
                zip(part, reduction(op, x, others, attributes | {"statistics": part}), strict=True)
            )
    return [found[name] for name in names]


def _skips_nulls(statistic: str, options: dict[str, Any]) -> bool:
    row = STATISTICS.get(statistic)
    if row is None or statistic == "nan_count":
        return False
    return row.skips_nan or options.get("skip") is not None


def _results(op: Op, x: Array, others: list[Array], attributes: dict[str, Any]) -> list[Array]:
    if op.name == "grouped":  # Some of its statistics may need fewer operands than all do.
        grouping = _grouping(x, others, attributes)
        found = grouping.run(grouping.statistics)
        return [found[name] for name in grouping.statistics]
    results = apply(op, x, *others, **attributes)
    return list(results) if isinstance(results, tuple) else [results]


def _grouping(x: Array, others: list[Array], attributes: dict[str, Any]) -> Grouping:
    options = {key: value for key, value in attributes.items() if key != "where"}
    return Grouping.of((x, *others), attributes["where"], options)


def _skipping(op: Op, x: Nullable, others: list[Array], attributes: dict[str, Any]) -> list[Array]:
    """Nulls are left out as masked elements are. Where none is left, floats tell what NaN gives."""
    if np.asarray(attributes.get("initial")).dtype.kind in "fc":  # Integers would truncate it.
        return _results(op, np.asarray(_as_floats(op, x, attributes)), others, attributes)
    if op.name in ("nancumsum", "nancumprod"):
        kept = x.values | (x.nulls & (op.name == "nancumprod"))
    else:
        kept = np.ma.MaskedArray(x.values, x.nulls)
    exact = _results(op, kept, others, attributes)
    if op.name == "grouped":
        dtypes = [parse_dtype(result.dtype) for result in exact]
    else:
        natives = [to_operand(op.name, operand) for operand in others]
        dtypes = result_dtypes(op, x.values, *natives, **attributes | {"where": None})
    if _may_wrap(op, x, attributes):
        wide = _results(op, kept, others, attributes | {"round_to": DType.float64})
        for i, dtype in enumerate(dtypes):
            if dtype.kind in "iu" and not _is_near(exact[i], wide[i]):
                exact[i], dtypes[i] = wide[i], DType.float64
    if not any(map(np.ma.is_masked, exact)):
        return [np.ma.getdata(result)[()] for result in exact]
    rounded = _results(op, x.cast(), others, attributes)
    return list(map(_with_gaps_filled, exact, rounded, dtypes))


def _may_wrap(op: Op, x: Nullable, attributes: dict[str, Any]) -> bool:
    """Beside NaN, a total past 64 bits would be a float. It is one here too, and does not wrap."""
    if attributes.get("dtype") is not None or attributes.get("round_to") is not None:
        return False
    if op.name in ("nansum", "nancumsum"):
        largest = max(int(x.values.max(initial=0)), -int(x.values.min(initial=0)))
        return largest * x.values.size + abs(int(attributes.get("initial") or 0)) >= 2**63
    names = attributes.get("statistics", (op.name,))
    return any("sum" in name or "prod" in name for name in names)


def _is_near(integers: Array, floats: Array) -> bool:
    """Wrapping takes off at least half of a total, and rounding far less."""
    integers, floats = (np.ma.filled(x, 0).astype(np.float64) for x in (integers, floats))
    return bool(np.isclose(integers, floats, rtol=1e-3, atol=0).all())


def _with_gaps_filled(exact: Array, rounded: Array, dtype: DType) -> Array:
    gaps, values = np.ma.getmaskarray(exact), np.array(np.ma.filled(exact, 0), dtype)
    if dtype.kind in "biu" and np.isnan(np.asarray(rounded)[gaps]).any():
        return Nullable(values, gaps).as_result()
    np.copyto(values, rounded, "unsafe", gaps)
    return values[()]


def _spreading(op: Op, x: Nullable, others: list[Array], attributes: dict[str, Any]) -> list[Array]:
    """A null spreads to its slice's result, as NaN does. The other slices hold exact integers."""
    if attributes.get("dtype") is not None or x.fits_floats:
        return _results(op, np.asarray(_as_floats(op, x, attributes)), others, attributes)
    rounded = _results(op, x.cast(), others, attributes)
    if any(result.dtype.kind == "f" for result in rounded) and attributes.get("round_to") is None:
        attributes = attributes | {"round_to": DType.float64}
    exact = _results(op, x.values, others, attributes)

    def choose(with_nulls: Array, without: Array) -> Array:
        if op.name == "grouped" and (with_nulls.dtype.kind != "f" or attributes.get("min_count")):
            groups = _grouping(x.nulls, others, attributes)
            has_null = groups.run(["any"], min_count=0, round_to=None)["any"]
        elif with_nulls.dtype.kind == "f":
            has_null = np.isnan(with_nulls)
        else:
            slices = {key: attributes.get(key) for key in ("axis", "keepdims", "where")}
            rows = {"axis": -1} if op.name.endswith("_rows") else {}
            has_null = apply(_ANY, x.nulls, **slices | rows)
        chosen = np.array(without, with_nulls.dtype)
        np.copyto(chosen, with_nulls, where=has_null)
        return chosen[()]

    return list(map(choose, rounded, exact))


def _store(result: Array, out: Array) -> Array:
    if parse_dtype(out.dtype).kind in "biu" and (is_masked(result) or np.isnan(result).any()):
        raise TypeError(f"a result is null, which an out of {out.dtype} cannot show")
    if is_masked(result):
        result = result.astype(np.float64).filled(np.nan)
    try:
        return apply(_MAX, result, axis=(), out=out)  # It reduces nothing: a checked cast.
    except ValueError as error:
        raise ValueError(str(error).removeprefix("max: ")) from None
