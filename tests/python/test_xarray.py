"""xarray: its own labels around the oracle's numbers, in memory and in chunks."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ndfold as nf
from harness import data, rationals
from harness.compare import assert_same_bits
from harness.dtypes import F32, F64
from harness.op_table import named
from harness.reference import Reference


@pytest.fixture(autouse=True)
def plain_xarray():
    """flox and its kin would give other gaps and orders, and only where they are installed."""
    with (
        xr.set_options(use_flox=False, use_numbagg=False, use_bottleneck=False),
        dask.config.set(scheduler="synchronous"),
    ):
        yield


@pytest.fixture(params=[None, {"time": 17, "lat": 3}], ids=["memory", "chunks"])
def heat(request):
    values = data.make(data.offset, F32, (70, 4, 3), 0)
    values[data.generator(0).random(values.shape) < 0.1] = np.nan
    coords = {
        "time": pd.date_range("2000-01-01", periods=70),
        "lat": ("lat", [-60.0, -10, 20, 70], {"units": "degrees"}),
        "zone": ("lat", list("abba")),
        "height": 2,
    }
    array = xr.DataArray(values, coords, ("time", "lat", "lon"), "heat", {"units": "K"})
    return array if request.param is None else array.chunk(request.param)


def exact(name, array, axis, **options):
    return Reference(array.to_numpy(), axis, **options).result(*named(name))


def assert_labelled_like(got, theirs, source):
    """The same dims, coordinates, name and attributes as xarray's own result, and as lazy."""
    assert dask.is_dask_collection(got) == dask.is_dask_collection(source)
    xr.testing.assert_identical(xr.zeros_like(got, F64), xr.zeros_like(theirs, F64))


@pytest.mark.parametrize(("dim", "axis"), [("time", 0), (["lon", "time"], (0, 2)), (..., None)])
def test_reduce(heat, dim, axis):
    got = heat.reduce(nf.nanmean, dim)
    assert_labelled_like(got, heat.mean(dim), heat)
    assert_same_bits(got.to_numpy(), exact("nanmean", heat, axis))
    assert_same_bits(heat.reduce(nf.std, dim, ddof=1).to_numpy(), exact("std", heat, axis, ddof=1))


def test_reduce_in_groups_resamples_and_windows(heat):
    months = [exact("nanmean", part, 0) for part in (heat[:31], heat[31:60], heat[60:])]
    for grouped in (heat.groupby("time.month"), heat.resample(time="MS")):
        got = grouped.reduce(nf.nanmean)
        assert dask.is_dask_collection(got) == dask.is_dask_collection(heat)
        assert_same_bits(got.to_numpy(), np.stack(months))
    rolled = heat.rolling(time=5, min_periods=1).reduce(nf.nanmean)
    assert_same_bits(rolled[9].to_numpy(), exact("nanmean", heat[5:10], 0))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "min", "max"])
@pytest.mark.parametrize(("dim", "axis"), [("time", 0), (("lat", "lon"), (1, 2)), (None, None)])
def test_the_accessor_skips_nan_as_xarray_does(heat, name, dim, axis):
    got = getattr(heat.nf, name)(dim)
    assert_labelled_like(got, getattr(heat, name)(dim, keep_attrs=True), heat)
    assert_same_bits(got.to_numpy(), exact(f"nan{name}", heat, axis))
    strict = getattr(heat.nf, name)(dim, skipna=False, keep_attrs=False)
    assert_same_bits(strict.to_numpy(), exact(name, heat, axis))
    assert not strict.attrs


def test_counts_positions_and_ddof(heat):
    for name in ("count", "argmin", "argmax"):
        xr.testing.assert_equal(getattr(heat.nf, name)("time"), getattr(heat, name)("time"))
    assert_same_bits(heat.nf.var("time", ddof=1).to_numpy(), exact("nanvar", heat, 0, ddof=1))


@pytest.mark.parametrize("skipna", [True, False])
def test_weights(heat, skipna):
    weights = np.cos(np.deg2rad(heat.lat))
    got = heat.nf.mean(("lat", "lon"), weights=weights, skipna=skipna)
    assert_labelled_like(got, heat.mean(("lat", "lon"), keep_attrs=True), heat)
    statistic = rationals.weighted_mean(F64, skipna)
    want = rationals.by_slice(statistic, F64, (1, 2), heat.to_numpy(), weights.to_numpy()[:, None])
    assert_same_bits(got.to_numpy(), want)
    assert heat.nf.mean("lat", weights=0 * weights, skipna=skipna).isnull().all()


def test_groups_take_their_share_of_the_weights(heat):
    weights = heat.time.dt.day
    got = heat.nf.mean("time", weights=weights, by="time.month")
    assert_labelled_like(got, heat.groupby("time.month").mean(keep_attrs=True), heat)
    statistic = rationals.weighted_mean(F64, True)
    want = rationals.by_slice(
        statistic, F64, 0, heat[31:60].to_numpy(), np.arange(1, 30)[:, None, None]
    )
    assert_same_bits(got.sel(month=2).to_numpy(), want)


def test_datasets(heat):
    others = {"label": ("time", ["x"] * 70), "mask": ("lon", [1, 0, 1]), "title": "run 1"}
    dataset = xr.Dataset({"heat": heat, **others}, attrs={"source": "model"})
    got = dataset.nf.mean("time")
    theirs = dataset.drop_vars(["label", "title"]).mean("time", keep_attrs=True)
    assert_labelled_like(got.drop_vars("title"), theirs, heat)
    assert list(got) == ["heat", "mask", "title"]
    assert_same_bits(
        dataset[["heat", "mask"]].reduce(nf.nanmean, "time").heat.to_numpy(),
        exact("nanmean", heat, 0),
    )

    described = dataset.nf.describe(("count", "std"), "time", ddof=1)
    assert list(described) == [
        "heat_count",
        "heat_std",
        "label_count",
        "mask_count",
        "mask_std",
        "title",
    ]
    assert_labelled_like(described.heat_std.rename("heat"), got.heat, heat)
    assert_same_bits(described.heat_std.to_numpy(), exact("nanstd", heat, 0, ddof=1))


def test_describing_an_array_gives_a_dataset(heat):
    got = heat.nf.describe(dim="time")
    assert list(got) == ["count", "mean", "std", "min", "max"]
    assert_labelled_like(got["max"].rename("heat"), heat.max("time", keep_attrs=True), heat)
    assert_same_bits(got["mean"].to_numpy(), exact("nanmean", heat, 0))


def test_bad_arguments(heat):
    with pytest.raises(ValueError, match=r"^mean: dim has 'depth'.*'time'"):
        heat.nf.mean("depth")
    with pytest.raises(TypeError, match=r"^mean: weights must be a DataArray"):
        heat.nf.mean("lat", weights=[1, 2, 3, 4])
    with xr.set_options(arithmetic_join="exact"), pytest.raises(ValueError, match="lat"):
        heat.nf.mean("lat", weights=heat.lat[::-1])
    with pytest.raises(TypeError, match=r"^sum: unexpected keyword argument 'axes'"):
        heat.nf.sum("lat", axes=1)
    with pytest.raises(ValueError, match=r"^var: ddof"):
        heat.nf.var("lat", ddof=np.inf)
    with pytest.raises(ValueError, match=r"^sum: by needs dim"):
        heat.nf.sum(by="time.month")


def test_a_chunked_array_is_not_loaded_through_its_labels():
    with pytest.raises(TypeError, match=r"^mean: .*DataArray that Dask holds"):
        nf.mean(xr.DataArray([1.0, 2.0]).chunk())
    assert nf.mean(xr.DataArray([1.0, 2.0])) == 1.5


def test_groups_that_span_several_dimensions(heat):
    labels = np.arange(12).reshape(4, 3) % 5
    mapped = heat.assign_coords(region=(("lat", "lon"), labels))
    weights = np.cos(np.deg2rad(heat.lat))
    got = mapped.nf.mean(("lat", "lon"), weights=weights, by="region")
    assert dask.is_dask_collection(got) == dask.is_dask_collection(heat)
    overall = mapped.to_dataset().nf.std(..., by="region").heat
    spread = np.broadcast_to(weights.to_numpy()[:, None], labels.shape)
    for region in range(5):
        values, share = heat.to_numpy()[:, labels == region], spread[labels == region]
        want = rationals.by_slice(rationals.weighted_mean(F64, True), F64, 1, values, share)
        assert_same_bits(got.sel(region=region).to_numpy(), want)
        want = exact("nanstd", xr.DataArray(values), None)
        assert_same_bits(overall.sel(region=region).to_numpy(), want)
    with pytest.raises(ValueError, match=r"^sum: by spans \('lat', 'lon'\)"):
        mapped.nf.sum("lat", by="region")


def test_several_groupers_and_resampling(heat):
    heat = heat.assign_coords(zone=heat.zone.compute())  # xarray cannot group by lazy labels.
    got = heat.nf.max(("time", "lat"), by=["time.month", "zone"])
    want = np.nanmax(heat.to_numpy()[31:60, [0, 3]], (0, 1))
    assert_same_bits(got.sel(month=2, zone="a").to_numpy(), want)
    monthly = heat.nf.max("time", by={"time": xr.groupers.TimeResampler("MS")})
    assert_same_bits(monthly[1].to_numpy(), np.nanmax(heat.to_numpy()[31:60], 0))


@pytest.mark.parametrize(
    ("weights", "dim"),
    [
        (xr.DataArray([1.0, 3, 5, 4], {"lat": [-30, 0, 30, 60]}), "lat"),
        (xr.DataArray([1.0, 3], {"lat": [30, 0]}), "lat"),
        (xr.DataArray([1.0], {"lat": [30]}), "lon"),
        (xr.DataArray([[1.0, 3], [1, 1]], {"member": ["a", "b"], "lat": [0, 30]}), "lat"),
        (xr.DataArray([[1.0, 3], [1, 3]], {"member": ["a", "b"], "lat": [0, 30]}), None),
    ],
)
def test_weights_are_aligned_as_xarray_aligns_them(weights, dim):
    x = xr.DataArray([[1.0, 2], [5, 10]], {"lat": [0, 30]}, ("lat", "lon"), "heat")
    for labelled in (x, x.chunk(1), x.to_dataset()):
        xr.testing.assert_equal(
            labelled.nf.mean(dim, weights=weights), labelled.weighted(weights).mean(dim)
        )


def test_where_is_placed_by_name():
    x = xr.DataArray([[1, 2], [4, 8]], dims=("lat", "lon"))
    assert x.nf.sum(where=xr.DataArray([True, False], dims="lat")) == 3
    x = x.assign_coords(lat=[0, 30], side=("lat", ["south", "north"]))
    assert x.nf.sum(where=(x > 2)[::-1]) == 12
    assert x.nf.sum(..., where=x > 1, by="side").to_numpy().tolist() == [12, 2]


def test_weights_along_a_scalar_coordinate():
    x = xr.DataArray([[1.0, 2], [3, 6]], {"a": [0, 1], "b": [5, 6]})
    got, want = x.isel(b=0).nf.mean("a", weights=x), x.isel(b=0).weighted(x).mean("a")
    xr.testing.assert_equal(got, want)


@pytest.mark.parametrize("name", ["sum", "mean", "std", "max", "count"])
@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_a_dataset_made_of_a_frame_with_text(name, dtype):
    frame = pd.DataFrame({"word": pd.Series(["1", "3"], dtype=dtype), "x": [1.0, 3]})
    dataset = frame.to_xarray().assign(start=np.datetime64("2000", "ns"))
    got = getattr(dataset.nf, name)("index")
    assert got.x == getattr(dataset.x, name)()
    assert got.start == (1 if name == "count" else dataset.start)
    assert ("word" in got) == (name in ("count", "max"))


@pytest.mark.parametrize("name", ["mean", "min", "max", "count", "argmax"])
def test_other_dtypes_are_left_to_xarray(name):
    times = np.array(["2000-01-01", "NaT", "2000-01-03"], "M8[ns]")
    columns = {"when": times, "wait": times - times[0], "wide": np.longdouble([1, 2, 6])}
    dataset = xr.Dataset({key: ("t", x) for key, x in columns.items()} | {"x": ("t", [1.0, 2, 6])})
    xr.testing.assert_identical(getattr(dataset.nf, name)("t"), getattr(dataset, name)("t"))
    xr.testing.assert_identical(
        getattr(dataset.when.nf, name)("t"), getattr(dataset.when, name)("t")
    )


def test_a_variable_that_has_no_such_statistic():
    dataset = xr.Dataset({"when": ("t", np.zeros(2, "M8[ns]")), "word": ("t", ["b", "a"])})
    assert dataset.nf.min().word == "a"
    with pytest.warns(UserWarning, match="^sum: 'when' .*dropped"):
        assert not dataset.nf.sum()
    with pytest.raises(TypeError, match=r"^mean: 'word' "):
        dataset.word.nf.mean()


def test_nullable_variables_stay_exact():
    dataset = xr.Dataset({"n": ("t", pd.array([2**53 + 1, None, 2]))})
    assert dataset.nf.sum().n.item() == 2**53 + 3


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sum(),
        lambda x: x.sum("x", min_count=3),
        lambda x: x.mean("x"),
        lambda x: x.std("x"),
        lambda x: x.max("x"),
        lambda x: x.count("x"),
        lambda x: x.where(x > 2),
        lambda x: x.groupby("x").mean(),
        lambda x: x.weighted(x.x).mean("x"),
        lambda x: x.nf.mean("x"),
    ],
)
def test_a_tensor_as_the_data(call, is_chunked):
    plain = xr.DataArray([[1, np.nan, 3], [2, 5, 8]], {"x": [1, 2, 3]}, ("y", "x"))
    ours = plain.copy(data=nf.asarray(plain.data))
    got = call(ours.chunk(x=2) if is_chunked else ours)
    np.testing.assert_allclose(got.to_numpy(), call(plain), rtol=1e-15)
