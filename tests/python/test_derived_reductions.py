"""`minmax`, `ptp`, `trace`, the per-row names, and the early stop of `any` and `all`."""

import itertools

import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import assert_same_bits
from harness.dtypes import F16, F32, FLOATS, INTEGERS
from harness.rationals import by_slice, quotient, total
from harness.rounding import cast_number, to_array


@pytest.mark.parametrize("dtype", [*INTEGERS, F32], ids=str)
def test_minmax_and_ptp_are_numpys(dtype):
    x = data.make(data.ordinary, dtype, (9, 70))
    for axis, keepdims in itertools.product((None, 0, 1), (False, True)):
        options = {"axis": axis, "keepdims": keepdims}
        np.testing.assert_array_equal(
            nf.minmax(x, **options), (x.min(**options), x.max(**options)), strict=True
        )
        assert_same_bits(nf.ptp(x, **options), np.ptp(x, **options))
    for function in (nf.minmax, nf.ptp):
        with pytest.raises(ValueError, match=f"^{function.__name__}: .*empty"):
            function(x[:0])


def test_ptp_rounds_once():
    x = np.array([1 + 2.0**-11, -(2.0**-80)])
    assert nf.ptp(x, out=np.empty((), F16)) == 1 + 2.0**-10
    assert nf.ptp(np.float16([60000, -60000]), out=np.empty((), F32)) == 120000
    assert_same_bits(nf.ptp([np.inf, np.inf]), np.float64(np.nan))


@pytest.mark.parametrize("ptp", [nf.ptp, nf.numpy.ptp])
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_ptp_of_integers_wraps_or_rounds_only_in_out(dtype, ptp):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    # The last range of 64 bits lies just past a tie of float32.
    ranges = [most - least, 3, (2**63 + 2**39 + 1) >> (64 - 8 * dtype.itemsize)]
    x = np.array([[least, least + size, least + 1] for size in ranges], dtype)
    for result in (*INTEGERS, *FLOATS):
        want = to_array([cast_number(size, result) for size in ranges], result)
        assert_same_bits(ptp(x, 1, out=np.empty(3, result)), want)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_trace(dtype):
    x = data.make(data.whole_range, dtype, (6, 3, 8))
    for arguments in [(), (2, 0, 2), (-1, 2, 1), (50,)]:
        want = by_slice(
            lambda v: quotient(total(lambda a: a, v), 1, dtype), dtype, -1, x.diagonal(*arguments)
        )
        assert_same_bits(nf.trace(x, *arguments), want)
    assert_same_bits(nf.trace(np.full((3, 3), 100, np.int8)), np.int64(300))


def test_rows_names_reduce_the_last_axis_and_plain_names_everything():
    x = np.random.default_rng(0).integers(0, 4, (2, 3, 8))
    for name in ("sum", "mean", "argmax"):
        assert_same_bits(getattr(nf, f"{name}_rows")(x), getattr(np, name)(x, -1))
        assert_same_bits(getattr(nf, name)(x), getattr(np, name)(x))
        with pytest.raises(np.exceptions.AxisError, match=f"^{name}_rows: a scalar has no rows"):
            getattr(nf, f"{name}_rows")(1.0)
    assert_same_bits(
        nf.count_equal_rows(x, x[0], keepdims=True), (x == x[0]).sum(-1, keepdims=True)
    )
    assert nf.count_equal(x, x[0]) == (x == x[0]).sum()


@pytest.mark.parametrize("threads", [1, 3])
def test_any_and_all_stop_early(threads):
    """Reading all of these 2**50 elements would take days."""
    nf.set_num_threads(threads)
    block = np.zeros((5000, 3), np.float32)
    block[4000] = 1
    endless = np.broadcast_to(block, (2**36, *block.shape))
    assert (nf.any(endless), nf.all(endless)) == (True, False)
    assert nf.any(endless, axis=(0, 1)).tolist() == [True] * 3


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("layout", [layouts.row_major, layouts.fortran])
def test_stopping_early_misses_nothing(layout, threads):
    nf.set_num_threads(threads)
    for shape in [(700_001, 3), (20_001, 100)]:
        x = np.zeros(shape, bool)
        x[0, 2:], x[-1, 1] = True, True
        assert_same_bits(nf.any(layout(x), 0), x.any(0))
        assert_same_bits(nf.all(layout(~x), 0), ~x.any(0))
