"""The weighted statistics in exact rationals. Each takes `Slices` of values and their weights."""

import math
from fractions import Fraction

import numpy as np

from harness.dtypes import BF16, F16, F32, F64, FLOATS, FORMATS
from harness.oracle import Slices
from harness.rounding import round_ratio, round_root, to_array

NAMES = ("average", "weighted_sum", "weighted_var", "weighted_std")


def result_dtype(dtype, weights):
    """NumPy's for an average. It cannot promote bfloat16, which holds what float16 does."""
    dtype = dtype if dtype in FLOATS else F64
    if {dtype, weights} == {BF16, F16}:
        return F32
    common = np.result_type(*(F16 if given == BF16 else given for given in (dtype, weights)))
    return BF16 if common == F16 and BF16 in (dtype, weights) else common


def _exact(name, xs, ws, ddof):
    """A Fraction, or a float that is not finite. A deviation is left squared."""
    total, moment = sum(ws), sum(w * x for x, w in zip(xs, ws, strict=True))
    if name == "weighted_sum":
        return Fraction(moment)
    if total == 0:
        return math.nan
    if name == "average":
        return Fraction(moment, total)
    spread = sum(w * (x * total - moment) ** 2 for x, w in zip(xs, ws, strict=True))
    freedom = max(total - ddof, 0) if total > 0 else total - ddof
    if freedom == 0:
        return math.inf if spread * total > 0 else math.nan
    return Fraction(spread, total * total) / freedom


def _special(name, xs, ws):
    """The result for operands of which some are not finite."""
    if name in ("weighted_var", "weighted_std") or not np.isfinite(ws).all():
        return math.nan
    with np.errstate(invalid="ignore"):
        result = (xs * ws)[~np.isfinite(xs)].sum()
    total = sum(map(Fraction, ws.tolist()))
    result = result if name == "weighted_sum" else result * ((total > 0) - (total < 0) or math.nan)
    return math.nan if math.isnan(result) else result


def statistic(name, slices, weights, dtype, ddof=0):
    """`weights` has a row for each slice."""
    slices = slices.without_nan if name.startswith("nan") else slices
    name, weighed = name.removeprefix("nan"), Slices(weights, slices.kept)
    unit, weight_unit = (Fraction(2) ** s.exponent for s in (slices, weighed))
    results = []
    for i, kept in enumerate(slices.kept):
        if slices.has_special[i] or weighed.has_special[i]:
            results.append(_special(name, slices.values[i, kept].astype(F64), weights[i, kept]))
            continue
        xs, ws = slices.integers[i, kept], weighed.integers[i, kept]
        value = _exact(name, xs, ws, Fraction(ddof) / weight_unit)
        if isinstance(value, Fraction):
            value *= {"weighted_sum": unit * weight_unit, "average": unit}.get(name, unit * unit)
            rounding = round_root if name == "weighted_std" else round_ratio
            is_imaginary = name == "weighted_std" and value < 0
            value = (
                math.nan if is_imaginary else rounding(*value.as_integer_ratio(), 0, FORMATS[dtype])
            )
        results.append(value)
    return to_array(results, dtype)
