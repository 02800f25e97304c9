"""Each of the three steps is reached, and everyday data stays on the first."""

import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts
from harness.devices import Cpu
from harness.dtypes import BF16, F16, F32, F64, I32, U8
from harness.op_table import named
from harness.runner import check

ROWS = 200
ROUNDED = named("sum", "mean", "var", "std", "norm1", "norm2")
either_way_round = pytest.mark.parametrize("layout", [layouts.row_major, layouts.fortran])


def temperatures(rng, shape, dtype):
    return rng.normal(288, 5, shape).astype(dtype)


def redone(op, x, layout=layouts.row_major):
    """What one checked call along the last axis leaves to the slower steps, on average."""
    before = nf.redo_counts()
    check(Cpu(), [op], x, axis=1, layouts=[layout])
    calls = len(nf.instruction_sets())
    return {key: (count - before[key]) / calls for key, count in nf.redo_counts().items()}


@either_way_round
@pytest.mark.parametrize("dtype", [F16, BF16, F32, F64], ids=str)
@pytest.mark.parametrize("kind", [data.normal, data.lognormal, temperatures])
def test_the_error_interval_settles_ordinary_rows(kind, dtype, layout):
    x = data.make(kind, dtype, (ROWS, 300), 1)
    for op in ROUNDED:
        assert redone(op, x, layout)["outputs"] <= ROWS / 20, op


@either_way_round
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize(("kind", "length"), [(data.centred, 300), (data.normal, 3)])
def test_exactness_settles_centred_rows_and_the_ties_of_short_ones(kind, length, dtype, layout):
    x = data.make(kind, dtype, (ROWS, length), 1)
    for op in named("sum", "mean"):
        assert redone(op, x, layout)["outputs"] <= ROWS / 20, op


@either_way_round
def test_exactness_settles_ties_of_long_rows(layout):
    # Each sum is odd and between 2**24 and 2**25, where float32 holds only even numbers.
    x = 2 * data.generator().integers(2**15, 3 * 2**14, (ROWS, 301)).astype(F32) + 1
    assert redone(*named("sum"), x, layout)["outputs"] == 0


@either_way_round
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("value", [0, 0.1, -19.99, np.nan, np.inf])
def test_constant_rows_are_not_redone(value, dtype, layout):
    x = np.full((ROWS, 301), value, dtype)
    for op in (*ROUNDED, *named("nanmean", "nanstd")):
        assert redone(op, x, layout)["outputs"] == 0, op


@either_way_round
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_rows_that_hold_nan_or_infinity_are_not_redone(value, dtype, layout):
    x = data.make(data.normal, dtype, (ROWS, 300), 1)
    x[np.arange(ROWS), np.arange(ROWS)] = value
    for op in ROUNDED:
        assert redone(op, x, layout)["outputs"] == 0, op


@pytest.mark.parametrize("dtype", [U8, I32], ids=str)
def test_sums_of_integers_that_float64_holds_are_not_redone(dtype):
    x = data.make(data.full_range, dtype, (ROWS, 300), 1)
    for op in named("sum", "mean"):
        assert redone(op, x)["outputs"] == 0, op


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_cancellation_is_redone_in_vector_levels(dtype):
    x = data.make(data.cancelling, dtype, (10, 4096), 1)
    assert redone(*named("sum"), x) == {
        "outputs": 10,
        "values_in_levels": x.size,
        "values_singly": 0,
    }


def test_a_span_too_wide_for_levels_goes_to_the_wide_accumulator():
    x = data.make(data.cancelling_whole_range, F64, (10, 4096), 1)
    counts = redone(*named("sum"), x)
    assert counts["outputs"] == 10
    assert counts["values_singly"] > x.size / 2


@either_way_round
@pytest.mark.parametrize("length", [300, 5000])
def test_the_inexact_flag_settles_ties_beside_tiny_terms(length, layout):
    x = np.zeros((20, length), F32)
    x[:, ::64][:, :4] = [1, 2.0**-45, 2.0**-24, -(2.0**-45)]
    for op in named("sum"):
        assert redone(op, x, layout)["outputs"] == 0


@either_way_round
@pytest.mark.parametrize(("dtype", "half_an_ulp"), [(F32, 2.0**-24), (BF16, 2.0**-8)], ids=str)
@pytest.mark.parametrize("tiny", [2.0**-30, 2.0**-70])
def test_a_term_that_an_addition_loses_still_breaks_a_tie(dtype, half_an_ulp, tiny, layout):
    for place in (1, 2, 16, 64, 255, 599):
        x = np.zeros((20, 600), dtype)
        x[:, [0, 300]] = [1, half_an_ulp]
        x[place % 20, place] = tiny
        check(Cpu(), named("sum", "mean", "norm1"), x, axis=1, layouts=[layout])
