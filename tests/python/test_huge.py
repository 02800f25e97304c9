"""More than 2**31 elements, made by broadcasting."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import ndfold as nf
from harness import data
from harness.compare import assert_same_bits
from harness.dtypes import F32, U8
from harness.op_table import named
from harness.reference import Reference
from harness.rounding import cast_number

WIDTH, REPEATS = 2**15, 2**16 + 8


@pytest.mark.parametrize(
    ("name", "kind", "dtype"),
    [("nanmean", data.gaps, F32), ("var", data.normal, F32), ("std", data.full_range, U8)],
)
def test_moments_of_a_repeated_row_are_the_rows(name, kind, dtype):
    (op,) = named(name)
    row = data.make(kind, dtype, (WIDTH,))
    x = np.broadcast_to(row, (2 * REPEATS if op.skips_nan else REPEATS, WIDTH))
    assert_same_bits(op.call(nf, x), Reference(row).result(op))


def test_sum_and_count_pass_32_bits():
    x = np.broadcast_to(np.full(WIDTH, 255, U8), (2 * REPEATS, WIDTH))
    assert x.size > 2**32
    assert_same_bits(nf.sum(x), np.uint64(255 * x.size))
    assert_same_bits(nf.count_nonzero(x), np.int64(x.size))


def test_one_axis_longer_than_32_bits():
    x = np.broadcast_to(np.float32(0.1), 2**31 + 5)
    exact = Fraction(float(x[0])) * x.size
    assert_same_bits(nf.sum(x), np.float32(cast_number(exact, F32)))


def test_position_past_32_bits():
    memory = np.zeros(REPEATS + WIDTH - 1, F32)
    memory[-1] = 1  # Only the last window reaches it.
    x = as_strided(memory, (REPEATS, WIDTH), (4, 4))
    assert x.size > 2**31
    assert_same_bits(nf.argmax(x), np.int64(x.size - 1))
