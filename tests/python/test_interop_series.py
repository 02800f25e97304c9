"""Masks, nulls, units and names in groups, windows, weights and higher moments."""

import numpy as np
import pandas as pd
import pint
import pytest
import scipy.stats
import xarray as xr

import ndfold as nf

LABELS = np.array([0, 1, 0, 1, 2, 0])
VALUES = np.array([1.0, 2, 4, 8, 16, 32])
LARGE = 2**53 + 1


def hidden(values, *places):
    return np.ma.MaskedArray(values, np.isin(np.arange(len(values)), places))


def test_a_mask_in_any_operand_of_groups():
    wild = np.array([0, 1, 200, 1, 200, 0], np.uint8)
    for x, labels in ((hidden(VALUES, 2, 4), LABELS), (VALUES, hidden(wild, 2, 4))):
        got = nf.grouped(x, labels, ("sum", "count", "last", "median", "argmax"), size=3)
        assert {name: y.tolist() for name, y in got.items()} == {
            "sum": [33, 10, None],
            "count": [2, 2, 0],
            "last": [32, 8, None],
            "median": [16.5, 5, None],
            "argmax": [5, 3, None],
        }
    assert nf.grouped(VALUES, hidden(wild, 2, 4), "sum").tolist() == [33, 10]
    rows, weights = np.stack([VALUES, VALUES], 1), hidden(np.arange(6), 2, 4)
    got = nf.grouped(rows, LABELS, "weighted_sum", 0, weights=weights)
    assert got.tolist() == [[160, 160], [26, 26], [None, None]]
    assert nf.grouped(hidden(VALUES, 1), LABELS, "sum", min_count=2).tolist() == [37, None, None]


@pytest.mark.parametrize("dtype", [float, int])
def test_a_mask_in_windows(dtype):
    got = nf.rolling(hidden(VALUES.astype(dtype), 2, 3), 2, ("sum", "count"), min_count=1)
    assert got["sum"].tolist() == [1, 3, 2, None, 16, 48]
    assert got["count"].tolist() == [1, 2, 1, 0, 1, 2]
    assert nf.rolling(hidden(VALUES, 2), 2, "max").tolist() == [None, 2, None, None, 16, 32]


def test_masks_in_weighted_statistics_and_moments():
    x, weights = hidden(VALUES, 1), hidden(np.array([2, 1, 1, 3, 9, 2]), 4)
    repeated = np.repeat(VALUES, [2, 0, 1, 3, 0, 2])
    assert nf.var(x, weights=weights) == repeated.var()
    assert nf.var(hidden(VALUES[:2], 1), weights=[3, 1], ddof=1) == 0
    assert nf.std(x[1:2], weights=[1]) is np.ma.masked
    got = nf.quantile(x, [0.3, 0.8], weights=weights, method="inverted_cdf")
    assert got.tolist() == np.quantile(repeated, [0.3, 0.8], method="inverted_cdf").tolist()
    for bins in (3, [0, 5, 40]):
        counts, edges = nf.histogram(x, bins, weights=weights)
        assert [counts.tolist(), edges.tolist()] == [
            y.tolist() for y in np.histogram(repeated, bins)
        ]
    assert nf.skew(x) == pytest.approx(scipy.stats.skew(x.compressed()), 1e-14)
    assert nf.kurtosis(x) == pytest.approx(scipy.stats.kurtosis(x.compressed()), 1e-14)


def test_nulls():
    x = pd.Series([LARGE, None, 2, 5, None, 4], dtype="Int64")
    assert nf.grouped(x, LABELS, "nansum").tolist() == [LARGE + 6, 5, 0]
    got = nf.grouped(x, LABELS, ("sum", "nanmax", "argmin", "nan_count", "nanmedian"))
    np.testing.assert_array_equal(got["sum"], [float(LARGE + 6), np.nan, np.nan])
    np.testing.assert_array_equal(got["nanmedian"], [4, 5, np.nan])
    assert got["nanmax"].tolist() == [LARGE, 5, None]
    assert (got["argmin"].tolist(), got["nan_count"].tolist()) == ([2, 1, 4], [0, 1, 1])
    labels = pd.Series([0, None, 0, 1, None, 1], dtype="Int8")
    assert nf.grouped(VALUES, labels, "sum").tolist() == [5, 40]
    np.testing.assert_array_equal(nf.rolling(x[1:], 2, "sum", min_count=1), [np.nan, 2, 7, 5, 4])
    assert nf.nanvar(x[1:4], weights=[9, 1, 2]) == 2
    assert nf.nanskew(x[1:4]) == 0
    assert np.isnan(nf.skew(x))


def test_names():
    x = xr.DataArray([[1.0, 2], [4, 8]], {"lat": [0, 30]}, ("lat", "lon"))
    regions = xr.DataArray([[0, 0], [1, 1]], dims=("lon", "lat"))
    assert nf.grouped(x, regions, "sum", (0, 1)).tolist() == [5, 10]
    weights = xr.DataArray([1, 0], dims="lat")
    got = nf.grouped(x, regions, "weighted_sum", (0, 1), weights=weights, where=(x < 2).T)
    assert got[0] == 1
    assert nf.var(x, weights=weights) == 0.25
    assert nf.quantile(x, 1, weights=weights, method="inverted_cdf") == 2
    assert nf.histogram(x, [0, 3, 9], weights=x.T)[0].tolist() == [3, 12]


GRID = xr.DataArray(np.ones((2, 2)), {"lat": [0, 30]}, ("lat", "lon"))
METRES = pint.Quantity(VALUES, "m")
REFUSALS = [
    ("grouped: .*'lon'", lambda: nf.grouped(GRID, xr.DataArray([0, 1], dims="lon"), "sum", 0)),
    ("grouped: .*coordinates", lambda: nf.grouped(GRID, GRID.lat[::-1], "sum", 0)),
    (
        "grouped: .*orders",
        lambda: nf.grouped(pd.Series(VALUES), pd.Series(LABELS)[::-1], "sum"),
    ),
    ("grouped: .*unit", lambda: nf.grouped(METRES, LABELS, "sum")),
    ("grouped: .*unit", lambda: nf.grouped(VALUES, LABELS, "average", weights=METRES)),
    ("grouped: .*mask", lambda: nf.grouped(VALUES, LABELS, "quantile", q=hidden([0.5], 0))),
    ("rolling: .*'lat'", lambda: nf.rolling(GRID, 2, "sum", 1, times=GRID.lat)),
    ("rolling: .*unit", lambda: nf.rolling(VALUES, 2, "sum", times=METRES)),
    ("rolling: .*mask", lambda: nf.rolling(VALUES, 2, "sum", times=hidden(VALUES, 1))),
    (
        "rolling: .*mask",
        lambda: nf.rolling(
            VALUES, np.timedelta64(2, "D"), "sum", times=hidden(np.arange(6).astype("M8[D]"), 1)
        ),
    ),
    (r"rolling: .*2\*\*53", lambda: nf.rolling(hidden([LARGE, 1], 1), 2, "sum")),
    (r"rolling: .*2\*\*53", lambda: nf.rolling(pd.array([LARGE, None]), 2, "sum")),
    ("skew: .*unit", lambda: nf.skew(METRES)),
    ("histogram: .*unit", lambda: nf.histogram(VALUES, weights=METRES)),
]


@pytest.mark.parametrize(("message", "call"), REFUSALS)
def test_what_cannot_be_honoured_is_refused(message, call):
    with pytest.raises(TypeError, match=f"^{message}"):
        call()
