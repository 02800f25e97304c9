"""keepdims, dtype, out, where, initial and ddof, for each op of the table that takes them."""

import math

import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import assert_same_bits
from harness.dtypes import BF16, BOOL, DTYPES, F16, F32, F64, FLOATS, I8, I32, I64, INTEGERS, U8
from harness.op_table import OPS, index, named, taking
from harness.reference import Reference
from harness.runner import THREAD_COUNTS, check

every_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
BOTH_ORDERS = (layouts.row_major, layouts.fortran)


@pytest.mark.parametrize("axis", [None, (), 1, (2, 0), -1], ids=str)
def test_keepdims(device, axis):
    check(device, OPS, data.make(data.normal, F32, (3, 4, 5)), axis=axis, keepdims=True)


@every_dtype
@pytest.mark.parametrize("target", DTYPES, ids=str)
def test_dtype_casts_each_element_first(device, dtype, target):
    for kind, shape in [(data.mixed, (40, 3)), (data.ordinary, (3, 150))]:
        x = data.make(kind, dtype, shape, 1)
        views = (*BOTH_ORDERS, layouts.byte_swapped)
        check(device, taking("dtype"), x, axis=1, dtype=target, layouts=views)


@pytest.mark.parametrize("target", DTYPES, ids=str)
def test_casts_at_the_limits_of_each_dtype(device, target):
    powers = np.ldexp(1.0, [-150, -134, -25, 0, 7, 8, 15, 16, 31, 32, 53, 63, 64, 128])
    offsets = [0, *(sign * 2.0**-bits for sign in (1, -1) for bits in (8, 9, 11, 12, 24, 25, 52))]
    near = np.outer(powers, 1 + np.array(offsets)).ravel()
    floats = np.concatenate([near, np.nextafter(near, 0), np.nextafter(near, np.inf), [np.inf]])
    check(device, named("sum"), np.r_[floats, -floats, np.nan], axis=(), dtype=target)
    ties = [2**62 + 2 ** (62 - bits) + nudge for bits in (8, 24, 53) for nudge in (-1, 0, 1)]
    check(device, named("sum"), np.array([ties, [-t for t in ties]]), axis=(), dtype=target)


def test_integer_mean_truncates_toward_zero():
    x = np.array([[1, 2], [-1, -2], [127, 126], [-128, -127]], I8)
    assert_same_bits(nf.mean(x, axis=1, dtype=I8), np.array([1, -1, 126, -127], I8))


@every_dtype
@pytest.mark.parametrize("out", DTYPES, ids=str)
def test_out_of_any_dtype(device, dtype, out):
    ops = [op for op in taking("out") if not (op.result_dtype is index and out == BOOL)]
    for kind, shape in [(data.mixed, (40, 3)), (data.ordinary, (3, 100))]:
        x = data.make(kind, dtype, shape, 1)
        check(device, ops, x, axis=1, out=out, layouts=BOTH_ORDERS)


@pytest.mark.parametrize("target", [F16, F32, I8], ids=str)
@pytest.mark.parametrize("out", [BF16, F64, I32], ids=str)
def test_with_dtype_and_out_the_result_is_rounded_to_dtype_then_cast(device, target, out):
    x = 9 * data.make(data.normal, F64, (20, 50))
    check(device, taking("dtype", "out"), x, axis=1, dtype=target, out=out)


@pytest.mark.parametrize("layout", layouts.COPIES)
@pytest.mark.parametrize("op", taking("out"), ids=str)
def test_out_in_any_layout_is_filled_and_nothing_beside_it(op, layout):
    x = data.make(data.normal, F32, (5, 6, 19))
    for axis in range(3):
        want = Reference(x, axis).result(op)
        out = layout(np.zeros_like(want))
        assert op.call(nf, x, axis=axis, out=out) is out
        assert out.base.tobytes() == layout(want).base.tobytes()


@pytest.mark.parametrize("shape", [(40, 40), (1100, 1100)], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_out_may_overlap_the_input(shape, axis):
    original = data.make(data.repeated, I64, shape)
    reference = Reference(original, axis, out=I64)
    for op in taking("out"):
        for part in (np.s_[0], np.s_[::-1, 0], np.s_[:, -1]):
            x = original.copy()
            assert_same_bits(op.call(nf, x, axis=axis, out=x[part]), reference.result(op))


def test_out_may_be_the_mask():
    x = data.make(data.repeated, BOOL, (40, 40))
    mask = data.make(data.repeated, BOOL, (40,))
    want = Reference(x[:, ::-1], 1, where=mask).result(*named("all"))
    assert_same_bits(nf.all(x[:, ::-1], axis=1, where=mask, out=mask), want)


@every_dtype
@pytest.mark.parametrize("mask_shape", [(9, 3, 70), (70,), (3, 1), (9, 1, 70), ()], ids=str)
def test_where_broadcasts(device, dtype, mask_shape):
    for seed, axis in enumerate([None, 0, 1, 2, (0, 2)]):
        x = data.make(data.mixed, dtype, (9, 3, 70), axis)
        mask = layouts.COPIES[seed](data.make(data.odd_bytes, BOOL, mask_shape, seed=seed))
        check(device, taking("where"), x, axis=axis, where=mask, layouts=BOTH_ORDERS)
        check(device, taking("where", "initial"), x, axis=axis, where=mask, initial=1)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_where_split_between_threads(device, axis):
    x = data.make(data.few_bits, F32, (1103, 1001))
    mask = data.make(data.odd_bytes, BOOL, x.shape)
    check(device, taking("where"), x, axis=axis, where=mask, threads=THREAD_COUNTS)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("initial", [0.1, -0.0, 0.0, 3, -1e30, 1e300, 5e-324, math.inf])
def test_floating_initial_is_one_more_term(device, dtype, initial):
    for shape in [(90, 3), (30, 70), (3, 0)]:
        x = data.make(data.mixed, dtype, shape, 1)
        check(device, taking("initial"), x, axis=1, initial=initial, layouts=BOTH_ORDERS)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_initial_is_one_more_term(device, dtype):
    for initial in (np.iinfo(dtype).min, np.iinfo(dtype).max, 7, 7.9):
        for shape in [(30, 3), (3, 0)]:
            x = data.make(data.mixed, dtype, shape, 1)
            check(device, taking("initial"), x, axis=1, initial=initial)


@pytest.mark.parametrize("dtype", [F16, F32, F64], ids=str)
@pytest.mark.parametrize("other", [F16, F32, F64], ids=str)
def test_initial_is_cast_to_dtype_or_else_to_the_wider_of_input_and_out(device, dtype, other):
    x = data.make(data.centred, dtype, (40, 5), 1)
    check(device, taking("initial", "out"), x, axis=1, initial=0.7, out=other)
    check(device, taking("initial", "dtype"), x, axis=1, initial=0.7, dtype=other)


def test_initial_of_an_integer_sum_need_not_fit_the_input(device):
    x = data.make(data.full_range, U8, (4, 5))
    check(device, named("sum", "nansum"), x, axis=1, initial=2**63 + 1)


def test_nan_initial_propagates(device):
    x = data.make(data.normal, F32, (4, 5))
    check(device, named("sum", "min", "max"), x, axis=1, initial=-math.nan)


@pytest.mark.parametrize("dtype", [BOOL, U8, I64, *FLOATS], ids=str)
@pytest.mark.parametrize("ddof", [1, 0.5, 0.1, 1e-300, -1, -2.75, -1e300, 3 - 2**-51, 3, 70, 1e300])
def test_ddof(device, dtype, ddof):
    for shape in [(60, 3), (20, 70), (2, 0)]:
        x = data.make(data.mixed, dtype, shape, 1)
        check(device, taking("ddof"), x, axis=1, ddof=ddof, layouts=BOTH_ORDERS)


def test_correction_is_ddof(device):
    check(device, taking("correction"), data.make(data.gaps, F64, (9, 5)), axis=1, correction=1.5)


def test_initial_is_not_lost_between_the_two_half_formats(device):
    x = np.ones((2, 3), F16)
    check(device, named("sum"), x, axis=1, initial=1e5, out=BF16)
