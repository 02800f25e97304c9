"""Masked arrays, against numpy.ma on values whose sums are exact."""

import tracemalloc

import numpy as np
import pytest

import ndfold as nf

DATA = np.array([[1, 900, 5], [-800, 700, -600], [8, 2, 500], [4, 4, 4]])
MASK = np.array([[0, 1, 0], [1, 1, 1], [0, 0, 1], [0, 0, 0]], bool)


def masked(dtype="float64"):
    return np.ma.array(DATA, dtype, mask=MASK, copy=True)


def assert_same(got, want):
    assert type(got) is type(want)
    assert got.dtype == want.dtype
    assert got.tolist() == want.tolist()


@pytest.mark.parametrize("dtype", ["int16", "float64"])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "min", "max", "any", "all"])
def test_rows_match_numpy_ma(name, keepdims, dtype):
    x = masked(dtype)
    want = getattr(x, name)(axis=1, keepdims=keepdims)
    assert_same(getattr(nf, name)(x, axis=1, keepdims=keepdims), want)


def test_a_full_reduction_is_a_scalar_or_masked():
    assert_same(nf.sum(masked()), np.float64(28))
    assert nf.sum(masked()[1]) is np.ma.masked
    assert nf.max(masked()[1]) is np.ma.masked
    assert nf.mean(np.ma.masked) is np.ma.masked


def test_an_array_without_a_mask():
    x = np.ma.array(DATA)
    assert_same(nf.max(x, axis=0), x.max(axis=0))


def test_positions_counts_and_norms():
    assert nf.argmax(masked(), axis=1).tolist() == [2, None, 0, 0]
    assert nf.argmin(masked()) == 0
    assert nf.count_nonzero(masked(), axis=1).tolist() == [2, 0, 2, 3]
    assert nf.linalg.vector_norm(masked(), axis=1, ord=1).tolist() == [6, None, 10, 12]
    assert nf.linalg.vector_norm(masked(), axis=1, ord=-np.inf).tolist() == [1, None, 2, 4]


def test_too_few_values_for_ddof_are_masked():
    assert_same(nf.var(masked(), axis=1, ddof=2), masked().var(axis=1, ddof=2))


def test_nan_forms_treat_nan_as_masked():
    x = masked()
    x[0, 0] = x[2, 0] = x[2, 1] = np.nan
    assert nf.nanmean(x, axis=1).tolist() == [5, None, None, 4]
    assert nf.nanmin(x, axis=1).tolist() == [5, None, None, 4]
    assert nf.nanargmax(x, axis=1).tolist() == [2, None, None, 0]
    assert np.isnan(nf.max(x, axis=1)[0])


def test_where_and_the_mask_both_apply():
    assert nf.sum(masked(), axis=1, where=[False, True, True]).tolist() == [5, None, 2, 8]
    assert nf.sum(DATA[0], where=np.ma.array([True] * 3, mask=MASK[0])) == 6


def test_bad_arguments_are_refused():
    with pytest.raises(np.exceptions.AxisError, match=r"^max: axis 2"):
        nf.max(masked(), axis=2)
    with pytest.raises(ValueError, match=r"^sum: .*where"):
        nf.sum(masked(), where=[True, False])
    with pytest.raises(TypeError, match=r"^sum: .*where"):
        nf.sum(masked(), where=np.ones(3))


@pytest.mark.parametrize("name", ["min", "nanmin", "mean"])
@pytest.mark.parametrize("wrong", [{"out": np.zeros(7)}, {"where": [True, False]}], ids=str)
def test_errors_name_the_op_that_was_called(name, wrong):
    with pytest.raises(ValueError, match=rf"^{name}: {next(iter(wrong))} "):
        getattr(nf, name)(masked(), axis=1, **wrong)


@pytest.mark.parametrize("statistics", [(), ("mean", "mean")])
def test_describe_checks_its_statistics(statistics):
    with pytest.raises(ValueError, match=r"^describe: .*statistic"):
        nf.describe(masked(), statistics)


def test_records_are_refused():
    with pytest.raises(TypeError, match=r"^sum: unsupported dtype"):
        nf.sum(np.ma.zeros(1, "i2,i2"), where=[True])


def test_out_may_overlap_the_input():
    x = np.ma.array([[np.nan, 1], [5, 2]], mask=[[False, False], [True, False]])
    want = np.ma.masked_invalid(x).sum(axis=0)
    assert nf.nansum(x, axis=0, out=x[0]).tolist() == want.tolist()


def test_initial_counts_as_a_value():
    assert nf.max(masked(), axis=1, initial=6).tolist() == [6, 6, 8, 6]


@pytest.mark.parametrize(("name", "want"), [("sum", [6, None, 10, 12]), ("min", [1, None, 2, 4])])
def test_a_masked_out_receives_the_mask(name, want):
    out = np.ma.zeros(4, "float32")
    assert getattr(nf, name)(masked(), axis=1, out=out) is out
    assert out.tolist() == want


def test_describe():
    found = nf.describe(masked(), ("max", "count", "var"), axis=1, ddof=2)
    assert {name: value.tolist() for name, value in found.items()} == {
        "max": [5, None, 8, 4],
        "count": [2, 0, 2, 3],
        "var": [None, None, None, 0],
    }
    assert nf.describe(masked(), "count") == {"count": 7}


def test_the_mask_is_not_copied():
    x = np.ma.masked_equal(np.arange(10**6) % 4, 3)
    tracemalloc.start()
    try:
        assert nf.mean(x) == 1
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < x.size // 10


def test_the_input_is_left_as_it_was():
    x = masked()
    nf.sum(x, where=[True, False, True])
    assert np.array_equal(x.mask, MASK)


def test_asarray_does_not_drop_the_mask():
    with pytest.raises(TypeError, match="mask"):
        nf.asarray(masked())
