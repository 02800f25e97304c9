"""The columns and tables of pandas, Polars and Arrow: a null is NaN, and integers stay exact."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import ndfold as nf

BIG = 2**53 + 1
VALUES = [BIG, None, BIG + 2]

COLUMNS = {
    "pandas": lambda v: pd.Series(v, dtype="Int64"),
    "pandas array": lambda v: pd.array(v, "Int64"),
    "pandas index": lambda v: pd.Index(v, dtype="Int64"),
    "pandas on arrow": lambda v: pd.Series(v, dtype="int64[pyarrow]"),
    "pandas categories": lambda v: pd.Series(v, dtype="Int64").astype("category"),
    "xarray": lambda v: xr.DataArray(pd.array(v, "Int64")),
    "polars": lambda v: pl.Series(v, dtype=pl.Int64),
    "arrow": lambda v: pa.array([0, *v], pa.int64())[1:],
    "arrow chunks": lambda v: pa.chunked_array([v[:1], v[1:]], pa.int64()),
    "arrow dictionary": lambda v: pa.array(v, pa.int64()).dictionary_encode("encode"),
    "arrow runs": lambda v: pa.RunEndEncodedArray.from_arrays(
        [*range(1, len(v) + 1)], pa.array(v, pa.int64())
    ),
}
TABLES = {
    "pandas": lambda columns: pd.DataFrame(pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)),
    "polars": pl.DataFrame,
    "polars structs": lambda columns: pl.DataFrame(columns).to_struct(),
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
}


@pytest.fixture(params=COLUMNS)
def column(request):
    return COLUMNS[request.param]


@pytest.fixture(params=TABLES)
def table(request):
    return TABLES[request.param]


def test_the_nan_forms_are_exact(column):
    x = column(VALUES)
    assert nf.nansum(x).item() == nf.numpy.nansum(x).item() == 2 * BIG + 2
    assert (nf.nanmin(x).item(), nf.nanmax(x).item(), nf.nanargmax(x).item()) == (BIG, BIG + 2, 2)
    assert nf.nanvar(x).item() == nf.nanstd(x).item() == 1
    assert nf.nanmean(x).item() == nf.nanmedian(x).item() == float(BIG + 1)
    assert nf.nanquantile(x, 0.0, method="lower").item() == BIG
    assert nf.nanaverage(x, weights=[3, 5, -2]).item() == BIG - 4
    assert nf.nancumsum(x).tolist() == [BIG, BIG, 2 * BIG + 2]
    assert nf.nancumprod(column([BIG, None, 3])).tolist() == [BIG, BIG, 3 * BIG]
    found = nf.describe(x, ("count", "nan_count", "max", "var"), skip="nan")
    assert [value.item() for value in found.values()] == [2, 1, BIG + 2, 1]


@pytest.mark.parametrize("values", [VALUES, [1, None, 3]])
def test_elsewhere_a_null_is_nan(column, values):
    x = column(values)
    for reduction in (nf.sum, nf.mean, nf.var, nf.max, nf.median, nf.average, nf.ptp):
        assert np.isnan(reduction(x))
    assert (nf.argmin(x).item(), nf.count_nonzero(x).item(), nf.all(x).item()) == (1, 3, True)
    assert nf.isnan(x).tolist() == [False, True, False]
    assert nf.var(x, where=[True, False, True]).item() == 1


def test_only_nulls_give_what_only_nan_gives(column):
    x = column([None, None])
    assert (nf.nansum(x).item(), nf.nanprod(x).item(), nf.nanmax(x, initial=3).item()) == (0, 1, 3)
    assert np.isnan([nf.nanmean(x).item(), nf.nanmax(x).item(), nf.nanmedian(x).item()]).all()
    with pytest.raises(ValueError, match="All-NaN"):
        nf.nanargmax(x)


def test_what_would_round_or_lose_a_null_is_refused(column):
    for call in (nf.asarray, nf.flip, nf.histogram, nf.compile(nf.sum), lambda x: nf.equal(x, BIG)):
        with pytest.raises(TypeError, match=r"null.*2\*\*53"):
            call(column(VALUES))
    with pytest.raises(TypeError, match=r"^average: .*null"):
        nf.average([1, 2, 3], weights=column(VALUES))
    with pytest.raises(TypeError, match="int64 cannot hold a null"):
        nf.asarray(column([1, None]), nf.int64)
    np.testing.assert_array_equal(nf.add(column([2**60, None]), 0), [2**60, np.nan])


def test_a_cast_rounds_once():
    value = 2**60 + 2**36 + 1  # Through float64 it would become a tie.
    assert nf.asarray(pd.array([value, None]), nf.float32)[0].item() == 2**60 + 2**37


def test_streams_stay_exact_whichever_chunk_has_the_null(column):
    state = nf.Accumulator(("nansum", "nanmax")).update(column([1, 1])).update(column(VALUES))
    assert [value.item() for value in state.result().values()] == [2 * BIG + 4, BIG + 2]
    assert np.isnan(nf.Accumulator("sum").update(column([1, None])).result()["sum"])


def test_tables(table):
    x = table({"a": VALUES, "b": [BIG, BIG + 1, BIG]})
    assert nf.nansum(x, 0).tolist() == [2 * BIG + 2, 3 * BIG + 1]
    assert nf.nanmax(x, 1).tolist() == [BIG, BIG + 1, BIG + 2]
    np.testing.assert_array_equal(nf.var(x, 0), [np.nan, float(Fraction(2, 9))])
    assert nf.argmax(x, 0).tolist() == [1, 1]
    assert nf.nansum(x, 0, out=np.zeros(2, "i8")).tolist() == [2 * BIG + 2, 3 * BIG + 1]


def test_a_column_of_nulls_does_not_round_the_others(table):
    def largest(value, **options):
        return nf.nanmax(
            table({"a": pa.array([value]), "b": pa.nulls(1, pa.int64())}), 0, **options
        )

    np.testing.assert_array_equal(largest(3), [3, np.nan])
    assert largest(BIG).tolist() == [BIG, None]
    with pytest.raises(TypeError, match=r"^nanmax: .*null"):
        largest(3, out=np.zeros(2, "i8"))


def test_tables_of_several_dtypes(table):
    x = table({"a": [1, None, 3], "b": [1.5, 2.5, None], "c": [True, None, False]})
    assert nf.nanmean(x, 0).tolist() == [2, 2, 0.5]
    with pytest.raises(TypeError, match=r"^nansum: .*floats and its integers past 2"):
        nf.nansum(table({"a": VALUES, "b": [0.5] * 3}), 0)


def test_a_frame_of_nullable_columns_without_nulls():
    frame = pd.DataFrame({"a": [1, 3], "b": [1.5, 2.5]}).convert_dtypes()
    assert nf.nanmean(frame, axis=0).tolist() == [2, 2]


@pytest.mark.parametrize("make", [pd.array, pl.Series, pa.array])
def test_floats_and_bools(make):
    assert nf.nansum(make([1.5, None, 2.0])).item() == 3.5
    assert nf.nansum(make([True, None, True])).item() == nf.sum(make([True, True])).item() == 2
    assert nf.sum([1, 2, 4], where=make([True, None, False])) == 1


def test_polars_rows_of_one_width():
    x = pl.Series([[BIG, None], None, [2, 1]], dtype=pl.Array(pl.Int64, 2))
    assert nf.nansum(x, 0).tolist() == [BIG + 2, 1]


@pytest.mark.parametrize("values", [[1.0, 2.0], [1, None, 2], [1.0, None, 2.0]])
def test_an_arrow_array_gives_a_tensor_that_rounds(values):
    mean = nf.nanmean(pa.array(values))
    assert (type(mean), round(mean, 1)) == (nf.Tensor, 1.5)


def test_memory_without_nulls_is_shared():
    x = np.arange(4)
    for column in (pd.Series(x, copy=False), pl.Series(x), pa.array(x)):
        assert np.shares_memory(nf.asarray(column, copy=False), x)
    with pytest.raises(ValueError, match="copy"):
        nf.asarray(pa.array([1, None]), copy=False)


def test_a_fractional_initial_is_not_truncated(column):
    x = column([1, 2, None])
    assert (nf.nansum(x, initial=0.5).item(), nf.nanmin(x, initial=0.5).item()) == (3.5, 0.5)
    assert nf.Accumulator("nanmax", initial=2.5).update(x).result()["nanmax"] == 2.5


def test_a_total_past_64_bits_is_a_float_as_it_is_beside_nan(column):
    assert nf.nansum(column([2**62, None, 2**62])).item() == 2.0**63
    assert nf.nansum(column([2**62, None, 2**62 - 1])).item() == 2**63 - 1
    assert nf.nanprod(column([10**10, None, 10**10])).item() == 1e20
    assert nf.nancumsum(column([-(2**63), None, -(2**62)])).tolist()[2] == -1.5 * 2**63
    found = nf.describe(column([2**62 + 1, None, 2**62]), ("nansum", "nanmax"))
    assert [value.item() for value in found.values()] == [2.0**63, 2**62 + 1]


def test_a_stream_shows_an_extreme_of_no_values(table):
    def largest(chunk):
        state = nf.Accumulator("nanmax", axis=0).update(chunk)
        return pickle.loads(pickle.dumps(state)).merge(state).result()["nanmax"]

    nothing = pa.nulls(1, pa.int64())
    np.testing.assert_array_equal(largest(table({"a": [2], "b": nothing})), [2, np.nan])
    assert largest(table({"a": [BIG], "b": nothing})).tolist() == [BIG, None]
    assert largest(np.ma.array([[0, 5]], np.uint8, mask=[[0, 1]])).tolist() == [0, None]


def test_arrow_nulls_of_no_type():
    assert nf.nansum(pa.nulls(2)) == 0
