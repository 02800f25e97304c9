"""What users of xarray and Dask expect of times, weights, groups and quantiles."""

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr

import ndfold as nf


def test_a_quantile_along_an_unchunked_axis_is_lazy():
    x = da.from_array(np.arange(12.0).reshape(3, 4), chunks=(3, 2))
    assert nf.nanquantile(x, 0.5, axis=0).compute().tolist() == [4, 5, 6, 7]


def test_the_mean_of_durations():
    assert nf.mean(np.array([1, 3], "m8[D]")) == np.timedelta64(2, "D")


def test_the_mean_of_a_dataset_keeps_its_durations():
    data = xr.Dataset({"x": ("t", [1.0, 3.0]), "spell": ("t", np.array([1, 3], "m8[s]"))})
    assert set(data.nf.mean("t")) == set(data.mean("t"))


def test_a_sum_takes_min_count():
    assert xr.DataArray([np.nan, np.nan], dims="t").nf.sum("t", min_count=1).isnull()


def test_a_deviation_takes_weights():
    data = xr.DataArray([[1.0, 1.0], [3.0, 3.0]], dims=("lat", "lon"))
    assert data.nf.std(weights=xr.DataArray([1.0, 0.0], dims="lat")) == 0


def test_groups_do_not_multiply_tasks():
    time = pd.date_range("2001", periods=4 * 365)
    data = xr.DataArray(np.ones(len(time)), {"time": time}).chunk(time=365)
    assert len(data.nf.mean("time", by="time.dayofyear").data.__dask_graph__()) < 40
