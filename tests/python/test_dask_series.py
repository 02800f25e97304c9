"""Groups, windows and quantiles of Dask arrays: the same bits for any chunking, in few tasks."""

import dask
import dask.array as da
import distributed
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ndfold as nf
from harness import data, rationals
from harness.compare import assert_same_bits
from harness.dtypes import F32, F64, I64
from harness.op_table import named
from harness.reference import Reference
from ndfold._lazy import group_tree
from test_dask import assert_computes_to, chunked, on_this_thread, untouchable  # noqa: F401

SHAPE = (40, 3, 5)
STREAMED = ("count", "nan_count", "sum", "nanmean", "nanstd", "min", "nanargmax", "argmin", "any")
STREAMED += ("first", "nanlast", "nanskew", "kurtosis", "nanaverage", "weighted_sum")


@pytest.fixture(params=[0, 0.05, 4], ids=["states", "mixed", "raw"])
def any_tree(request, monkeypatch):
    monkeypatch.setattr(group_tree, "_MOST_RAW_STATES", request.param)
    with dask.config.set(split_every=2):
        yield


def assert_same_results(lazy, want):
    (got,) = dask.compute(lazy)
    for name, result in want.items():
        assert (lazy[name].shape, lazy[name].dtype) == (result.shape, result.dtype), name
        assert np.ma.isMaskedArray(got[name]) == np.ma.isMaskedArray(result), name
        assert (np.ma.getmaskarray(got[name]) == np.ma.getmaskarray(result)).all(), name
        assert_same_bits(np.ma.filled(got[name], 0), np.ma.filled(result, 0))


@pytest.mark.usefixtures("any_tree")
@pytest.mark.parametrize("is_sorted", [False, True])
def test_groups_have_the_oracles_bits(is_sorted):
    rng = data.generator(is_sorted)
    x, labels = data.make(data.mixed, F32, SHAPE, 0), rng.permutation(40) % 6 - 1
    labels = np.sort(labels) if is_sorted else labels
    for op in named("nanmean", "nanstd", "sum"):
        want = np.stack([Reference(x[labels == g], 0).result(op) for g in range(5)])
        assert_computes_to(nf.grouped(da.from_array(x, (7, 2, 5)), labels, op.name, 0), want)


@pytest.mark.usefixtures("any_tree")
@pytest.mark.parametrize("axis", [0, -1, (2, 0)], ids=str)
@pytest.mark.parametrize("kind", ["sorted", "shuffled", "lazy", "masked", "min_count"])
def test_chunks_change_no_bit_of_groups(axis, kind):
    rng = data.generator(axis, kind)
    x = data.make(data.gaps, F32, SHAPE, axis)
    if kind == "min_count":
        x = rng.integers(-(2**62), 2**62, SHAPE)
    extents = [SHAPE[i] for i in sorted(np.atleast_1d(axis))]
    labels = rng.integers(-1, 7, extents)
    labels = np.sort(labels) if kind == "sorted" else labels
    weights, where = rng.random(SHAPE[1:]), rng.random((40, 1, 5)) < 0.8
    if kind == "masked":
        x, labels, weights = (
            np.ma.MaskedArray(y, rng.random(y.shape) < 0.2) for y in (x, labels, weights)
        )
    options = {"size": 8, "ddof": 1, "min_count": 3 * (kind == "min_count")}
    want = nf.grouped(x, labels, STREAMED, axis, weights=weights, where=where, **options)
    if kind == "lazy":
        labels, weights, where = (chunked(y, rng) for y in (labels, weights, where))
    lazy = da.from_array(x, ((9, 0, 11, 6, 14), (1, 2), (2, 2, 1)), asarray=False)
    got = nf.grouped(lazy, labels, STREAMED, axis, weights=weights, where=where, **options)
    assert_same_results(got, want)


def test_quantiles_of_groups_that_fit_in_blocks():
    x, labels = data.make(data.normal, F64, SHAPE, 0), np.arange(40) // 4
    want = np.quantile(x.reshape(10, 4, 3, 5), [0.2, 0.9], 1, method="lower")
    for chunks in ((40, 1, 2), (7, 3, 5)):
        lazy = da.from_array(x, chunks)
        assert_computes_to(
            nf.grouped(lazy, labels, "quantile", 0, q=[0.2, 0.9], method="lower"), want
        )
    with pytest.raises(TypeError, match=r"^grouped: a median or quantile .*rechunk"):
        nf.grouped(lazy, labels % 3, "median", 0)


@pytest.mark.parametrize("keepdims", [False, True])
def test_quantiles(keepdims):
    x, weights = data.make(data.normal, F64, SHAPE, 0), np.arange(40) % 3
    lazy, options = da.from_array(x, (40, 2, 5)), {"keepdims": keepdims}
    assert_computes_to(nf.median(lazy[1:], (0, 2), **options), np.median(x[1:], (0, 2), **options))
    for more in ({"method": "higher"}, {"method": "inverted_cdf", "weights": weights}):
        want = np.percentile(x, [10, 50], 0, **options, **more)
        assert_computes_to(nf.percentile(lazy, [10, 50], 0, **options, **more), want)


def test_higher_moments_and_weighted_statistics_stream():
    rng = data.generator(0)
    x, weights = data.make(data.gaps, F64, SHAPE, 0), rng.random(40)
    for call in (
        lambda y: nf.nanskew(y, bias=False),
        lambda y: nf.nankurtosis(y, (0, 2), fisher=False),
        lambda y: nf.nanstd(y, 0, ddof=1, weights=weights),
    ):
        assert_computes_to(call(chunked(x, rng)), call(x))


@pytest.mark.parametrize("window", [1, 4, 13, 100])
@pytest.mark.parametrize("kind", ["trailing", "centred", "times", "masked"])
def test_chunks_change_no_bit_of_windows(window, kind):
    rng = data.generator(window, kind)
    x = np.moveaxis(data.make(data.gaps, F32, SHAPE, 0), 0, 1)
    if kind == "masked":
        x = np.ma.MaskedArray(x, rng.random(x.shape) < 0.3)
    options = {"min_count": 1, "center": kind == "centred", "q": [0.1, 0.5]}
    if kind == "times":
        options["times"] = np.cumsum(rng.integers(0, 4, 40))
    names = ("mean", "std", "max", "count", "quantile")
    lazy = da.from_array(x, (2, (5, 0, 9, 1, 7, 15, 3), 5), asarray=False)
    got = nf.rolling(lazy, window, names, 1, **options)
    assert_same_results(got, nf.rolling(x, window, names, 1, **options))


def test_empty_chunks_beside_an_extent_of_one_and_empty_arrays():
    x = da.from_array(np.array([[1.0, 2, 4]]), ((0, 1, 0), (2, 1)))
    assert_computes_to(nf.grouped(x, [0, 1, 0], "sum"), np.array([[5.0, 2]]))
    assert_computes_to(nf.rolling(x, 2, "sum", min_count=1), np.array([[1.0, 3, 6]]))
    assert_computes_to(nf.rolling(da.ones((0, 5), chunks=2), 2, "sum"), np.ones((0, 5)))


@pytest.mark.usefixtures("any_tree")
def test_min_count_rounds_a_sum_of_integers_once():
    x = da.from_array(np.full(8, 2**62 + 1), 1)
    assert_computes_to(nf.grouped(x, np.arange(8) % 2, "sum", min_count=1), np.full(2, 2.0**64))


def test_a_window_has_the_exact_mean():
    x = data.make(data.offset, F32, (30,), 0)
    windows = np.lib.stride_tricks.sliding_window_view(x, 9)
    want = rationals.by_slice(rationals.weighted_mean(F32, False), F32, 1, windows, np.ones(9))
    assert_computes_to(nf.rolling(da.from_array(x, 4), 9, "mean")[8:], want)


def test_nothing_is_loaded_and_bad_arguments_are_refused_at_once():
    x, labels = untouchable(SHAPE), np.arange(40) % 3
    assert nf.grouped(x, untouchable((40,), I64), "mean", 0, size=3).shape == (3, 3, 5)
    assert nf.rolling(x, 9, "median", 0).shape == SHAPE
    with pytest.raises(ValueError, match=r"^grouped: .*label"):
        nf.grouped(x, labels, "mean", 0, size=2)
    with pytest.raises(ValueError, match=r"^grouped: .*label"):
        nf.grouped(x, labels[1:], "mean", 0)
    with pytest.raises(ValueError, match=r"^rolling: .*times"):
        nf.rolling(x, 2, "mean", 0, times=np.arange(40) % 4)
    with pytest.raises(TypeError, match=r"^rolling: times cannot be a Dask array"):
        nf.rolling(x, 2, "mean", 0, times=untouchable((40,)))
    with pytest.raises(TypeError, match=r"^rolling: .*Dask array"):
        nf.rolling(x, np.timedelta64(2, "D"), "mean", 0, times=untouchable((40,), "M8[D]"))


def test_different_calls_have_different_tasks():
    x, labels = da.ones(40, chunks=7), np.arange(40)
    calls = [nf.grouped(x, labels % n, "var", size=9, ddof=d) for n in (3, 4) for d in (0, 1)]
    calls += [nf.grouped(x, labels // n, "var", size=20) for n in (3, 4)]
    calls += [nf.rolling(x, 3, "sum", times=labels * n) for n in (1, 2)]
    assert len({lazy.name for lazy in calls}) == len(calls)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.nf.mean("time", by="time.dayofyear"),
        lambda x: x.nf.groupby("time.month").std(),
        lambda x: x.nf.resample(time="2D").mean(),
        lambda x: x.nf.rolling(time=30).std(),
    ],
)
def test_a_block_takes_a_few_tasks_whatever_the_number_of_groups(call):
    time = pd.date_range("2001", periods=20 * 365)
    source = xr.DataArray(np.ones(len(time)), {"time": time}).chunk(time=365)
    assert len(call(source).data.__dask_graph__()) <= 10 * 20


def test_a_cluster_of_two_processes(tmp_path):
    x, steps = data.make(data.gaps, F32, (2400, 2), 0), np.arange(2400)
    names = ("nanmean", "nanstd", "nanargmax", "last")

    def results(y):
        found = [nf.grouped(y, labels, names, 0) for labels in (steps % 2, steps % 99, steps // 7)]
        return [*found, nf.rolling(y, 250, ("mean", "median"), 0, min_count=1)]

    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", local_directory=tmp_path, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        got = client.compute(results(da.from_array(x, (200, 2))), sync=True)
    for ours, want in zip(got, results(x), strict=True):
        for name in want:
            assert_same_bits(ours[name], want[name])


def test_an_array_of_only_empty_chunks_keeps_its_mask():
    lazy = da.from_array(np.ma.zeros((0, 3)), ((0, 0), (0, 2, 1)), asarray=False)
    got = nf.grouped(lazy, np.zeros(0, int), "mean", 0, size=1).compute()
    assert np.ma.getmaskarray(got).tolist() == [[True] * 3]
