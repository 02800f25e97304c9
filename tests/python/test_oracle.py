"""The oracle and the checker are themselves checked: against MPFR, and with wrong answers."""

import math
from fractions import Fraction

import numpy as np
import pytest

from harness import data
from harness.compare import difference
from harness.devices import Cpu
from harness.dtypes import BF16, F16, F32, F64, FLOATS, FORMATS, I8, I64, U8, U64, bits_of
from harness.op_table import named
from harness.reference import Reference
from harness.rounding import cast, widened
from harness.runner import check
from harness.ties import STATISTICS, near_ties

DDOF = 0.25


def mpfr_statistics(gmpy2, row, dtype):
    """Straight from the definitions, sharing no arithmetic with the oracle."""
    values = [gmpy2.mpq(*value.as_integer_ratio()) for value in row]
    mean = sum(values) / len(values)
    variance = sum((value - mean) ** 2 for value in values) / (len(values) - gmpy2.mpq(DDOF))
    exact = {"sum": sum(values), "mean": mean, "var": variance, "norm1": sum(map(abs, values))}
    # Enough bits that a root which is not a tie cannot be taken for one.
    with gmpy2.context(precision=10_000):
        exact["std"] = gmpy2.sqrt(gmpy2.mpfr(variance))
        exact["norm2"] = gmpy2.sqrt(gmpy2.mpfr(sum(value**2 for value in values)))
    precision, bottom, top = FORMATS[dtype]
    with gmpy2.context(precision=precision, emin=bottom + 1, emax=top, subnormalize=True):
        return {name: float(gmpy2.mul(value, gmpy2.mpfr(1))) for name, value in exact.items()}


@pytest.mark.parametrize("result_dtype", FLOATS, ids=str)
@pytest.mark.parametrize("dtype", [*FLOATS, I8, I64, U64], ids=str)
def test_oracle_agrees_with_mpfr(dtype, result_dtype):
    gmpy2 = pytest.importorskip("gmpy2")
    x = data.make(data.mixed, dtype, (150, 7), 1)
    x = x[np.isfinite(widened(x)).all(axis=1)]
    rows = [mpfr_statistics(gmpy2, row, result_dtype) for row in widened(x).tolist()]
    reference = Reference(x, 1, out=result_dtype, ddof=DDOF)
    for op in named(*STATISTICS):
        want = np.array([row[op.name] for row in rows]).astype(result_dtype)
        assert not difference(reference.result(op), want), op


@pytest.mark.parametrize("op", named(*STATISTICS), ids=str)
@pytest.mark.parametrize(
    ("dtype", "result_dtype"),
    [(F64, F64), (F32, F32), (F32, F16), (F64, BF16), (BF16, F32)],
    ids=str,
)
def test_constructed_rows_straddle_a_tie(op, dtype, result_dtype):
    x = near_ties(data.generator(), op.name, dtype, result_dtype, 130)
    results = bits_of(Reference(x, 1, out=result_dtype).result(op))
    below, tie, above = results.reshape(-1, 3).T
    assert (above == below + 1).all()
    assert (tie == below + below % 2).all()


def test_cast_rounds_once_and_saturates():
    just_above_tie = float(1 + Fraction(1, 2**8) + Fraction(1, 2**40))
    assert cast(np.array(just_above_tie), BF16) == 1 + 2**-7
    x = np.array([-1e9, -1.9, 2.9, 1e9, math.inf, math.nan])
    assert cast(x, I8).tolist() == [-128, -1, 2, 127, 127, 0]
    assert cast(np.array([-1, 256, 300]), U8).tolist() == [255, 0, 44]


@pytest.mark.parametrize(
    ("dtype", "kind"),
    [(F64, data.normal), (F32, data.sum_ties), (F32, data.cancelling), (BF16, data.cancelling)],
)
def test_a_plain_float64_sum_fails_the_check(monkeypatch, dtype, kind):
    monkeypatch.setattr("ndfold.sum", lambda x, axis: x.astype(F64).sum(axis).astype(dtype))
    with pytest.raises(AssertionError, match="differ"):
        check(Cpu(), named("sum"), data.make(kind, dtype, (37, 301), 1), axis=1)


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (np.array(-0.0), np.array(0.0)),
        (np.array(-math.nan), np.array(math.nan)),
        (np.array(0, I64), np.array(0, U64)),
        (np.zeros(1), np.zeros(())),
        (np.array(2, U8).view(bool), np.array(True)),
        (ValueError, np.zeros(1)),
        (ValueError, TypeError),
    ],
)
def test_the_check_tells_apart_what_equality_does_not(got, want):
    assert difference(got, want)
