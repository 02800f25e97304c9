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
    assert nf.argmax_rows(masked()).tolist() == [2, None, 0, 0]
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


def logsumexp(x):
    return np.logaddexp.reduce(x.astype(float))


def assert_close(got, want):
    """For what NumPy does not round just once. None stands for a masked result."""
    assert got.tolist() == [x and pytest.approx(x, rel=1e-15) for x in want]


def by_row(function):
    """NumPy's function of what each row keeps."""
    return [function(row.compressed()) if row.count() else None for row in masked()]


ROWS = {
    "median": (lambda x: nf.median(x, 1), np.median),
    "nanpercentile": (lambda x: nf.nanpercentile(x, 25, 1), lambda x: np.percentile(x, 25)),
    "average": (lambda x: nf.average(x, 1), np.mean),
    "ptp": (lambda x: nf.ptp(x, 1), np.ptp),
    "minmax": (lambda x: nf.minmax(x, 1)[1], np.max),
    "prod": (lambda x: nf.prod(x, 1), np.prod),
    "sum_rows": (nf.sum_rows, np.sum),
    "mean_rows": (nf.mean_rows, np.mean),
    "vecdot": (lambda x: nf.vecdot(x, x), lambda x: x @ x),
    "vecdot down": (lambda x: nf.vecdot(x.T, np.ones(3), axis=0), np.sum),
    "norm": (lambda x: nf.linalg.norm(x, axis=1), np.linalg.norm),
    "norm 3": (lambda x: nf.linalg.norm(x, 3, 1), lambda x: np.linalg.norm(x, 3)),
    "log_sum": (lambda x: nf.log_sum(x, 1), lambda x: np.log(x.sum())),
    "logsumexp": (lambda x: nf.logsumexp(x, 1), logsumexp),
    "numpy.median": (lambda x: nf.numpy.median(x, 1), np.median),
    "numpy.logsumexp": (lambda x: nf.numpy.logsumexp(x, 1), logsumexp),
}


@pytest.mark.parametrize("dtype", ["int16", "float64"])
@pytest.mark.parametrize("name", ROWS)
def test_every_reduction_sees_only_what_is_kept(name, dtype):
    ours, theirs = ROWS[name]
    assert_close(ours(masked(dtype)), by_row(theirs))


def test_reductions_of_the_whole():
    x, kept = masked(), masked().compressed()
    assert nf.trace(x) == 1
    assert nf.trace(x, 1) is np.ma.masked
    assert nf.global_norm([x, np.ones(2)]) == np.sqrt(kept @ kept + 2)
    assert nf.count_equal(x, DATA) == 7
    assert nf.count_equal_rows(DATA, x).tolist() == [2, 0, 2, 3]
    for got, want in zip(nf.histogram(x, 3), np.histogram(kept, 3), strict=True):
        assert_same(got, want)
    norms = [nf.linalg.matrix_norm(x, ord=order) for order in ("fro", 1, -1, np.inf, -np.inf)]
    assert norms == [np.sqrt(kept @ kept), 13, 6, 12, 6]


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_scans_pass_over_what_is_masked(axis):
    assert_same(nf.cumsum(masked(), axis), masked().cumsum(axis))
    assert_same(nf.nancumprod(masked(), axis), masked().cumprod(axis))
    assert nf.cumulative_sum(masked()[0], include_initial=True).tolist() == [0, 1, None, 6]


@pytest.mark.parametrize("dtype", ["int16", "float64", "complex128"])
@pytest.mark.parametrize("weights", [[1, 2, 5], np.ma.array([1, 900, 3], mask=[0, 1, 0])], ids=str)
def test_weighted_means_match_numpy_ma(weights, dtype):
    got, total = nf.average(masked(dtype), 1, weights, returned=True)
    want, their_total = np.ma.average(masked(dtype), 1, weights, returned=True)
    assert_close(got, want.tolist())
    assert total.tolist() == their_total.filled(0).tolist()


def test_masked_weights_lie_along_the_reduced_axis():
    x, weights = np.array([[1.0, 2], [900, 900]]), np.ma.array([1, np.nan], mask=[0, 1])
    assert nf.average(x, 0, weights).tolist() == [1, 2]
    state = nf.Accumulator("average", 0).update(x, weights=weights)
    assert state.result()["average"].tolist() == [1, 2]


def test_an_infinity_opposite_a_masked_element_leaves_no_trace():
    assert nf.vecdot(np.ma.array([2.0, 1], mask=[0, 1]), [3, np.inf]) == 6


def test_a_given_mean_may_be_masked():
    mean = masked().mean(1, keepdims=True)
    assert nf.var(masked(), 1, mean=mean).tolist() == [4, None, 9, 0]
    assert nf.var(np.ma.array([3.0, 4, 9], mask=[0, 0, 1]), mean=np.array([3.5])) == 0.25


def test_a_masked_out_loses_its_old_mask():
    assert nf.sum(DATA, 0, out=np.ma.masked_all(3)).tolist() == DATA.sum(0).tolist()


@pytest.mark.parametrize(
    "call",
    [
        lambda: nf.sum(DATA, initial=np.ma.masked),
        lambda: nf.quantile(DATA, np.ma.array([0.5, 1], mask=[0, 1])),
        lambda: nf.histogram(DATA, np.ma.array([0, 1, 2], mask=[0, 1, 0])),
        lambda: nf.linalg.matrix_norm(masked(), ord=2),
        lambda: nf.min(masked("int16"), 1, out=np.zeros(4)),
        lambda: nf.softmax(masked()),
        lambda: nf.sum([masked(), masked()]),
        lambda: nf.compile(nf.sum)(masked()),
    ],
)
def test_a_mask_that_cannot_be_honoured_is_refused(call):
    with pytest.raises(TypeError, match="masked") as error:
        call()
    # That would count the fill values.
    assert "filled()" not in str(error.value)


def test_a_netcdf_variable_keeps_its_mask(tmp_path):
    import netCDF4

    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 3)
        heat, whole = (file.createVariable(name, "f4", "x", fill_value=-999) for name in "ab")
        heat[:], heat.units, whole[:] = np.ma.array([280, 290, 0], mask=[0, 0, 1]), "K", [1, 2, 3]
        assert (
            nf.mean(heat)
            == nf.median(heat)
            == nf.Accumulator().update(heat).result()["mean"]
            == 285
        )
        assert nf.average([0, 57, 900], weights=heat) == 29
        assert nf.add(whole, 1).tolist() == [2, 3, 4]
        with pytest.raises(TypeError, match=r"^add: .*masked"):
            nf.add(heat, 1)


def test_a_subclass_with_a_mask_of_its_own():
    class Flagged(np.ndarray):
        mask = MASK

    assert nf.sum(DATA.view(Flagged)) == 28
