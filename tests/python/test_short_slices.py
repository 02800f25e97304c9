"""Slices that are finished in registers, and elements that are read in place a step apart."""

import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import assert_same_bits
from harness.devices import Cpu
from harness.dtypes import BF16, F16, F32, F64, I32, U8
from harness.op_table import OPS, named
from harness.reference import Reference
from harness.runner import check

# On both sides of a square of the transposition, and of each limit of the kernel.
LENGTHS = (1, 2, 3, 4, 5, 7, 16, 17, 32, 33, 64, 65, 128, 129, 256, 257)


@pytest.mark.parametrize("dtype", [F32, F64, BF16, I32, U8], ids=str)
def test_short_rows_and_few_planes(dtype):
    for length in LENGTHS:
        x = data.make(data.mixed, dtype, (35 if length < 20 else 17, length), 1)
        both_ways = (layouts.row_major, layouts.fortran, layouts.permuted)
        check(Cpu(), OPS, x, axis=1, layouts=both_ways)


@pytest.mark.parametrize("dtype", [F32, F64, F16], ids=str)
@pytest.mark.parametrize("layout", [layouts.row_major, layouts.fortran])
def test_redone_results_among_those_stored_in_place(dtype, layout):
    x = data.make(data.normal, dtype, (4200, 12), 1)
    hard = data.make(data.cancelling_whole_range, dtype, x.shape, 1)
    for rows in (slice(5, None, 97), slice(2000, 2030), slice(-1, None)):
        x[rows] = hard[rows]
    check(Cpu(), named("sum", "mean"), x, axis=1, layouts=[layout], threads=(1, 2))


def stepping_by(step):
    def layout(x):
        memory = np.full((len(x), abs(step) * x.shape[1]), 1e4).astype(x.dtype)
        view = memory[:, ::step]
        view[...] = x
        return view

    return layout


@pytest.mark.parametrize("dtype", [F32, F64, I32], ids=str)
@pytest.mark.parametrize(("shape", "axis"), [((3, 4200), 1), ((9, 301), 1), ((70, 101), 0)])
def test_elements_a_step_apart(dtype, shape, axis):
    x = data.make(data.mixed, dtype, shape, axis)
    steps = [stepping_by(step) for step in (2, 3, 7, -2)]
    check(Cpu(), OPS, x, axis=axis, layouts=steps)
    where = np.random.default_rng(0).random(shape) < 0.7
    check(Cpu(), named("sum", "var"), x, axis=axis, layouts=steps[:2], where=where)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(70, 300), (40, 2500), (900, 5)])
def test_a_fused_expression_reads_rows_with_gaps(shape, axis):
    x, y = (data.make(data.normal, F32, shape, axis, seed) for seed in (0, 1))
    (mean,) = named("mean")
    want = Reference((x - y) * y[0], axis=axis).result(mean)
    fused = nf.compile(lambda x, y, row: nf.mean((x - y) * row, axis=axis))
    for first in (layouts.row_major, layouts.permuted, layouts.partly_negative):
        for second in (layouts.permuted, layouts.stepped):
            assert_same_bits(fused(first(x), second(y), y[0]), want)
