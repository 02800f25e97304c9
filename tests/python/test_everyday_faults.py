"""Ordinary inputs on which other array libraries go wrong."""

from fractions import Fraction

import numpy as np
import pytest

import ndfold as nf
from harness import layouts
from harness.compare import assert_same_bits
from harness.dtypes import BF16, F16, F32, F64, I32
from harness.op_table import named
from harness.reference import Reference
from harness.rounding import cast_number


@pytest.mark.parametrize("layout", [layouts.row_major, layouts.fortran, layouts.stepped])
def test_column_means_of_a_tall_float32_table_are_those_of_its_block(layout):
    block = np.array([[1013.25, 0.3, 7.1], [998.6, 0.7, 9.4], [1021.9, 0.2, 8.8]], F32)
    table = layout(np.tile(block, (2_000_000, 1)))
    assert_same_bits(nf.mean(table, axis=0), Reference(block, 0).result(*named("mean")))


def test_long_float32_series_with_gaps():
    series = np.tile(np.array([4090, np.nan, 4094, 4090, 4094], F32), 2_000_000)
    assert_same_bits(nf.nanmean(series), np.float32(4092))
    assert_same_bits(nf.nanstd(series), np.float32(2))


def test_small_terms_survive_between_large_ones_at_two_scales():
    x = np.array([2.0**200, 2.0**100, 0.125, -(2.0**200), 0.25, -(2.0**100)])
    assert_same_bits(nf.sum(x), 0.375)


def test_float16_when_sums_and_counts_exceed_its_range():
    image = np.zeros((300, 300), F16)
    image[:150] = 200
    assert_same_bits(nf.mean(image), np.float16(100))
    assert_same_bits(nf.var(image), np.float16(10_000))


def test_bfloat16_sum_keeps_growing():
    assert_same_bits(nf.sum(np.full(6144, 0.75, BF16)), np.array(4608, BF16))


def test_norm_when_the_squares_leave_the_float64_range():
    scales = np.array([2.0**700, 1, 2.0**-700])
    x = np.outer(scales, [1, -2, 4, 10])
    assert_same_bits(nf.linalg.vector_norm(x, axis=1), 11 * scales)


def test_int32_mean_when_the_sum_exceeds_int32():
    x = np.array([1_900_000_000, 2_000_000_000, 2_100_000_003], I32)
    assert_same_bits(nf.mean(x, dtype=I32), np.int32(2_000_000_001))


def test_nanosecond_timestamps():
    stamps = [1_750_000_000_123_456_789 + step for step in (0, 1, 2, 3, 4, 5, 6)]
    assert_same_bits(nf.mean(stamps), cast_number(Fraction(sum(stamps), 7), F64))
    assert_same_bits(nf.std(stamps), 2.0)


@pytest.mark.parametrize("axis", [0, 1])
def test_nan_is_seen_at_every_position(axis):
    x = np.tile(np.arange(150, dtype=F32), (150, 1))
    np.fill_diagonal(x, np.nan)
    assert_same_bits(nf.max(x, axis=axis), np.full(150, np.nan, F32))
    assert_same_bits(nf.argmin(x, axis=axis), np.arange(150))
