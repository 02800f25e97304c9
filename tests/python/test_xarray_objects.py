"""Inserting `.nf` changes nothing of xarray's groups, windows and weights but the last digits."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from xarray.groupers import BinGrouper, SeasonGrouper, UniqueGrouper

import ndfold as nf  # noqa: F401
from harness import data
from test_xarray import plain_xarray  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAMES = ["sum", "mean", "var", "std", "min", "max", "count", "median"]


def make_heat():
    rng = data.generator(0)
    time = pd.date_range("2000-01-25", periods=60, freq="36h").delete(slice(20, 32))
    values = rng.normal(288, 5, (4, len(time), 3))
    values[rng.random(values.shape) < 0.15] = np.nan
    values[0, :, 0] = np.nan
    coords = {
        "time": ("time", time, {"axis": "T"}),
        "lat": ("lat", [-60.0, -10, 20, 70], {"units": "degrees"}),
        "zone": ("lat", list("abba")),
        "region": (("lat", "lon"), [[1, 1, 5], [2, np.nan, 5], [2, 2, 5], [1, 5, 5]]),
        "height": 2,
    }
    return xr.DataArray(values, coords, ("lat", "time", "lon"), "heat", {"units": "K"})


HEAT = make_heat()
WEIGHTS = np.cos(np.deg2rad(HEAT.lat))
DATASET = xr.Dataset(
    {
        "heat": HEAT,
        "visits": ("time", np.arange(HEAT.time.size) % 7, {"kind": "count"}),
        "land": (("lat", "lon"), np.arange(12.0).reshape(4, 3)),
    },
    attrs={"source": "model"},
)
GROUPINGS = {
    "months": lambda x: x.groupby("time.month"),
    "text": lambda x: x.groupby("zone"),
    "map": lambda x: x.groupby("region"),
    "dimension": lambda x: x.groupby("time"),
    "bins": lambda x: x.groupby_bins("lat", [-90, -70, 0, 30]),
    "several": lambda x: x.groupby(["time.month", "zone"]),
    "groupers": lambda x: x.groupby(lat=BinGrouper([-90, 0, 10, 90]), zone=UniqueGrouper()),
    "weeks": lambda x: x.resample(time="W"),
    "closed": lambda x: x.resample({"time": "30D"}, closed="right", label="right"),
}


def assert_like(got, want):
    """Everything is identical, but for rounding."""
    assert type(got) is type(want)
    xr.testing.assert_allclose(got, want, rtol=1e-11, atol=1e-11)
    xr.testing.assert_identical(got.isnull(keep_attrs=True), want.isnull(keep_attrs=True))
    if isinstance(want, xr.Dataset):
        assert list(got.dtypes.items()) == list(want.dtypes.items())
    else:
        assert got.dtype == want.dtype


def check(call, source, chunks=None):
    want = call(source)
    assert_like(call(source.nf), want)
    if chunks is not None:
        lazy = source.chunk(chunks).assign_coords(source.coords)
        got = call(lazy.nf)
        assert dask.is_dask_collection(got)
        assert_like(got.compute(), want)


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("name", [*NAMES, "first", "last"])
def test_groups(grouping, name):
    def call(x):
        return getattr(GROUPINGS[grouping](x), name)()

    check(call, HEAT, {"time": 20, "lat": 3} if name in ("std", "last") else None)


@pytest.mark.parametrize("grouping", GROUPINGS)
def test_groups_of_a_dataset(grouping):
    check(lambda x: GROUPINGS[grouping](x).mean(), DATASET, {"time": 20})
    check(lambda x: GROUPINGS[grouping](x).sum(...), DATASET)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.groupby("time.month").mean(["time", "lon"]),
        lambda x: x.groupby("time.month").mean(skipna=False, keep_attrs=False),
        lambda x: x.groupby("time.season").std(ddof=1),
        lambda x: x.groupby("time.month").sum(min_count=5),
        lambda x: x.groupby("time.month").any(),
        lambda x: x.resample(time="W").max(),
        lambda x: x.sum("time", min_count=42),
        lambda x: x.median(["lat", "time"]),
        lambda x: x.quantile(0.3, "time"),
        lambda x: x.quantile([0.1, 0.9], "time", skipna=False),
    ],
)
@pytest.mark.parametrize("source", [HEAT, DATASET], ids=["array", "dataset"])
def test_arguments(call, source):
    check(call, source, {"lon": 2})


@pytest.mark.parametrize("grouping", ["months", "map", "weeks", "several"])
@pytest.mark.parametrize("q", [0.25, [0.125, 0.5]])
def test_quantiles_of_groups(grouping, q):
    method = "nearest" if grouping == "map" else "linear"
    source = HEAT[::-1].round().astype("f4")  # NumPy takes its dtype from the first slice.
    check(lambda x: GROUPINGS[grouping](x).quantile(q, method=method), source, {})


@pytest.mark.parametrize("name", ["idxmin", "idxmax"])
def test_the_coordinate_of_an_extreme(name):
    check(lambda x: getattr(x, name)("time"), HEAT, {"time": 20})
    check(lambda x: getattr(x, name)("lat", fill_value=99), DATASET[["heat", "land"]])
    want = HEAT.groupby("time.month").map(lambda x: getattr(x, name)("time"))
    assert_like(getattr(HEAT.nf.groupby("time.month"), name)(), want)


@pytest.mark.parametrize("by", ["time.month", "region"])
def test_a_position_counts_within_its_group(by):
    full, dims = HEAT.fillna(0), HEAT[by].dims
    want = full.groupby(by).map(lambda x: x.argmax(x.dims[-1] if by == "region" else "time"))
    assert_like(full.nf.argmax(dims, by=by), want)
    assert (HEAT.nf.argmax("time", by="time.month")[0, :, 0] == -1).all()


def test_arguments_that_xarray_gets_right_only_for_an_array():
    check(lambda x: x.resample(time="W").first(skipna=False), HEAT)
    check(lambda x: x.groupby("time.month").mean("lat"), HEAT)


@pytest.mark.parametrize("name", ["sum", "count"])
@pytest.mark.parametrize(("by", "dim"), [("region", "time"), ("odd", "lat"), ("zone", "lon")])
def test_groups_along_dimensions_that_stay(name, by, dim):
    odd = DATASET.visits.where(DATASET.visits % 2).variable
    for source in (HEAT.transpose(..., "time"), DATASET[["heat", "land", "visits"]]):
        keyed = source.assign_coords(odd=odd)
        # xarray's own method of an array misplaces values if a key is missing.
        want = keyed.groupby(by).map(lambda x: getattr(x, name)(dim))
        assert_like(getattr(keyed.nf.groupby(by), name)(dim), want)


@pytest.mark.parametrize("by", [None, "time.month"])
@pytest.mark.parametrize("name", ["sum", "mean"])
def test_the_accessor_itself_reduces_numbers_that_lack_the_dimension(name, by):
    fixed = {"n": np.int8([1, 2, 3]), "flag": [True, False, True], "gap": [np.nan, 1, 2]}
    dataset = DATASET[["visits"]].assign({key: ("lon", x) for key, x in fixed.items()})
    got = getattr(dataset.nf, name)("time", by=by)
    for key, x in fixed.items():
        want = np.nansum([x], 0) if name == "sum" else np.mean([x], 0)
        found = got[key] if by is None else got[key].isel(month=0)
        np.testing.assert_array_equal(found, want, strict=True)


def test_times_that_lack_the_dimension_stay_as_they_are():
    dataset = DATASET[["land"]].assign(start=np.datetime64("2000", "ns"))
    assert dataset.nf.argmax("lat").start.identical(dataset.start)
    assert dataset.nf.describe(("min", "max"), "lat").start.identical(dataset.start)


@pytest.mark.parametrize("chunks", [None, {"time": 20}], ids=str)
def test_the_time_of_an_extreme_keeps_its_zone(chunks):
    zoned = HEAT.assign_coords(time=HEAT.indexes["time"].tz_localize("Asia/Tokyo"))
    for source in (zoned, zoned[1, :, 1]):
        got = (source if chunks is None else source.chunk(chunks)).nf.idxmax("time")
        found, want = (
            pd.Index(x.to_numpy().ravel().tolist()) for x in (got, source.idxmax("time"))
        )
        pd.testing.assert_index_equal(found, want)


@pytest.mark.parametrize("chunks", [None, {"time": 20}], ids=str)
def test_the_options_of_higher_moments(chunks):
    source = HEAT[1] if chunks is None else HEAT[1].chunk(chunks)
    frame = HEAT[1].to_pandas()
    np.testing.assert_allclose(source.nf.skew("time", bias=False), frame.skew(), rtol=1e-9)
    got = source.nf.kurtosis("time", bias=False, fisher=False)
    np.testing.assert_allclose(got, frame.kurt() + 3, rtol=1e-9)


def test_a_mean_in_a_wider_dtype():
    check(lambda x: x.mean("time", dtype="f8"), HEAT.astype("f4"), {"time": 20})
    check(lambda x: x.groupby("zone").mean(dtype="f8"), HEAT.astype("f4"))


def test_seasons_that_overlap():
    check(lambda x: x.groupby(time=SeasonGrouper(["DJFM", "MAMJ"])).mean(), HEAT)


def test_a_plain_where_keeps_its_place_in_a_map():
    x = xr.DataArray(np.ones((2, 2, 2)), {"map": (("a", "b"), [[0, 0], [1, 1]])}, ("a", "b", "c"))
    got = x.nf.groupby("map").sum(where=np.array([True, False]))
    assert got.to_numpy().tolist() == [[2, 2], [0, 0]]


def test_anomalies():
    def anomalies(x):
        return x.groupby("time.month") - x.groupby("time.month").mean()

    check(anomalies, HEAT)


def test_groups_that_dask_holds():
    lazy = HEAT.assign_coords(month=HEAT.time.dt.month).chunk(time=20)
    got = lazy.nf.groupby(month=UniqueGrouper(labels=np.arange(1, 7))).count()
    xr.testing.assert_equal(got, HEAT.groupby("time.month").count().reindex(month=range(1, 7)))


@pytest.mark.parametrize("name", ["min", "max", "mean", "count", "first"])
def test_groups_of_other_dtypes(name):
    when = HEAT.time.where(HEAT.time.dt.day != 3).data
    dataset = DATASET[["visits"]].assign(
        when=("time", when), wait=("time", when - when[0]), word=("time", list("abc") * 16)
    )
    if name == "mean":
        dataset["wave"] = dataset.visits * 1j
    got = getattr(dataset.nf.groupby("time.month"), name)()
    plain = dataset.assign(word=dataset.word.astype(object))
    want = getattr(plain.groupby("time.month"), name)()
    assert set(got) == set(want)
    for key in want:
        if want[key].dtype.kind in "mM":  # xarray's means of times pass through float64.
            assert got[key].isnull().equals(want[key].isnull())
            assert not (abs(got[key] - want[key]) > np.timedelta64(1, "us")).any()
        else:
            (xr.testing.assert_equal if key == "word" else assert_like)(got[key], want[key])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "options", [{"time": 3}, {"time": 8, "center": True, "min_periods": 2}], ids=str
)
def test_windows(name, options):
    def call(x):
        return getattr(x.rolling(**options), name)()

    check(call, HEAT, {"time": 5})
    # xarray takes a variable without the dimension for its own counts.
    check(call, DATASET.drop_vars("land") if name == "count" else DATASET)


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "sum_of_weights"])
@pytest.mark.parametrize("dim", [("lat", "lon"), "time", None], ids=str)
def test_weights(name, dim):
    def call(x):
        return getattr(x.weighted(WEIGHTS), name)(dim)

    check(call, HEAT, {"lat": 3})
    check(call, DATASET if dim is None else DATASET[["heat"]].assign(twice=HEAT.T * 2))
    if name != "sum_of_weights":
        assert_like(getattr(HEAT.nf, name)(dim, weights=WEIGHTS), call(HEAT))


@pytest.mark.parametrize("name", ["sum", "mean", "std"])
def test_weights_in_groups(name):
    weights = HEAT.time.dt.day
    want = HEAT.groupby("time.month").map(lambda x: getattr(x.weighted(weights), name)("time"))
    assert_like(getattr(HEAT.nf.groupby("time.month"), name)(weights=weights), want)


REFUSALS = {
    "quantile": lambda x: x.weighted(WEIGHTS).quantile(0.5),
    "sum_of_squares": lambda x: x.weighted(WEIGHTS).sum_of_squares(),
    "several dimensions": lambda x: x.rolling(time=2, lat=2),
    "construct": lambda x: x.rolling(time=2).construct("window"),
    "skipna": lambda x: x.rolling(time=2).mean(skipna=False),
    "keepdims": lambda x: x.sum("time", keepdims=True),
    "median: dtype": lambda x: x.median(dtype="f4"),
    "mean: dtype": lambda x: x.mean(weights=WEIGHTS, dtype="f4"),
    "cumsum": lambda x: x.cumsum(),
    "prod": lambda x: x.groupby("zone").prod(),
    "engine": lambda x: x.groupby("zone").sum(engine="numpy"),
    "ffill": lambda x: x.resample(time="D").ffill(),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_what_is_not_supported_is_refused_by_name(name):
    with pytest.raises(TypeError, match=name):
        REFUSALS[name](HEAT.nf)
