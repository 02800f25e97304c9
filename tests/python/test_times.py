"""datetime64 and timedelta64, against Python's integers, with NaT as their NaN."""

import math
from fractions import Fraction

import dask
import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import ndfold as nf

NAT = -(2**63)
# Past 2^53, so that float64 would show. The rows have no NaT, some, and nothing else.
TICKS = np.array(
    [
        [2**60 + 1, 2**60 + 4, -7, 2**60 + 2, 2**60 + 4, 2**60 + 9],
        [-5, NAT, -2, NAT, 2**55 + 1, -(2**55) - 9],
        [NAT] * 6,
    ]
)
ARITHMETIC = ["min", "max", "mean", "median", "sum"]
NAMES = [prefix + name for name in (*ARITHMETIC, "argmin", "argmax") for prefix in ("", "nan")]


def expected(name, ticks):
    ticks = [int(tick) for tick in ticks]
    base, values = name.removeprefix("nan"), sorted(tick for tick in ticks if tick != NAT)
    if name in ("count", "nan_count"):
        return len(ticks) if name == "count" else ticks.count(NAT)
    if base in ("first", "last"):
        kept = [tick for tick in ticks if tick != NAT or name == base] or [NAT]
        return kept[0 if base == "first" else -1]
    if base == name and NAT in ticks:
        return ticks.index(NAT) if "arg" in name else NAT
    if not values:
        return {"sum": 0, "argmin": -1, "argmax": -1}.get(base, NAT)
    middle = values[(len(values) - 1) // 2] + values[len(values) // 2]
    return {
        "min": values[0],
        "max": values[-1],
        "sum": sum(values),
        "mean": math.trunc(Fraction(sum(values), len(values))),
        "median": math.trunc(Fraction(middle, 2)),
        "argmin": ticks.index(values[0]),
        "argmax": ticks.index(values[-1]),
    }[base]


def assert_ticks(got, name, want, dtype):
    (got,) = dask.compute(got, scheduler="synchronous")
    assert got.dtype == (np.int64 if "arg" in name or "count" in name else dtype)
    assert np.asarray(got).astype(np.int64).tolist() == want


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["m8[ns]", "M8[us]"])
def test_functions(name, dtype):
    x, function = TICKS.view(dtype), getattr(nf, name)
    if "sum" in name and dtype[0] == "M":
        with pytest.raises(TypeError, match=f"^{name}: unsupported dtype datetime64"):
            function(x)
        return
    rows = slice(2 if "nanarg" in name else 3)
    want = [expected(name, row) for row in TICKS[rows]]
    swapped = x.astype(x.dtype.newbyteorder())
    for source in (x, swapped, da.from_array(x, (2, 6 if "median" in name else 4))):
        assert_ticks(function(source[rows], axis=1), name, want, dtype)
    assert_ticks(getattr(nf.numpy, name)(x[1]), name, want[1], dtype)
    assert isinstance(function(x[0]), np.generic)


@pytest.mark.parametrize("chunks", [None, (2, 2), (1, 6)], ids=str)
def test_describe_and_groups(chunks):
    x, labels = TICKS.view("m8[s]"), np.array([1, 0, 1, 0, 1, 1])
    source = x if chunks is None else da.from_array(x, chunks)
    names = ["count", "nan_count", *(name for name in NAMES if "median" not in name)]
    for name, got in nf.describe(source, names, 1).items():
        assert_ticks(got, name, [expected(name, row) for row in TICKS], x.dtype)
    names += ["first", "nanfirst", "last", "nanlast"] + ["nanmedian"] * (chunks != (2, 2))
    for name, got in nf.grouped(source, labels, names, size=3).items():
        want = [[expected(name, row[labels == g]) for g in range(3)] for row in TICKS]
        if "arg" in name:
            places = [[*np.flatnonzero(labels == g), -1] for g in range(3)]
            want = [[places[g][i] for g, i in enumerate(row)] for row in want]
        assert_ticks(got, name, want, x.dtype)


def test_options():
    x = TICKS.view("m8[s]")
    assert nf.describe(x, "count", 1, skip="nan")["count"].tolist() == [6, 4, 0]
    assert nf.sum(x[1], where=[True, False, True, False, False, False]) == np.timedelta64(-7, "s")
    assert nf.nanmax(x, 1, keepdims=True).shape == (3, 1)
    assert nf.minmax(x[0]) == (x[0, 2], x[0, 5])
    assert np.isnat(nf.median(x[:0]))
    got = nf.grouped(x[1], [0, 0, 0, 1, 1, 2], "nansum", min_count=2)
    assert got.view(np.int64).tolist() == [-7, NAT, NAT]


@pytest.mark.parametrize("is_lazy", [False, True])
def test_masks(is_lazy):
    x = np.ma.MaskedArray(np.array([[1, 9, 4], [NAT, 9, 2], [9, 9, 9]]).view("m8[D]"))
    x[x == np.timedelta64(9, "D")] = np.ma.masked
    source = da.from_array(x, (2, 3), asarray=False) if is_lazy else x
    for name, want in {"mean": [2, NAT], "nanmedian": [2, 2], "nanargmax": [2, 2]}.items():
        (got,) = dask.compute(getattr(nf, name)(source, axis=1))
        assert got.mask.tolist() == [False, False, True]
        assert got.data[:2].astype(np.int64).tolist() == want
    assert nf.max(x[2]) is np.ma.masked


def test_a_total_that_overflows_is_an_error():
    for ticks in ([2**62, 2**62], [-(2**62)] * 2, [2**62] * 4):
        with pytest.raises(OverflowError, match=r"^sum: .*timedelta64"):
            nf.sum(np.array(ticks).view("m8[ns]"))
    there_and_back = np.array([2**62, 2**62, -1]).view("m8[ns]")
    assert nf.sum(there_and_back) == np.timedelta64(2**63 - 1, "ns")


def test_columns_and_labelled_arrays():
    days = np.array(["2000-01-01", "NaT", "2000-01-04"], "M8[us]")
    for column in (pd.Series(days), pl.Series(days), xr.DataArray(days)):
        assert nf.nanmean(column) == np.datetime64("2000-01-02T12")
        assert np.isnat(nf.min(column))


def test_the_accessor_is_exact():
    spell = xr.DataArray(TICKS.view("m8[ns]"), {"side": ("t", [0] * 6)}, ("row", "t"))
    for name in ARITHMETIC:
        want = [expected(f"nan{name}", row) for row in TICKS]
        assert_ticks(getattr(spell.nf, name)("t", skipna=True).data, name, want, spell.dtype)
        grouped = getattr(spell.chunk(row=2).assign_coords(spell.coords).nf.groupby("side"), name)(
            skipna=True
        )
        assert_ticks(grouped.data[:, 0], name, want, spell.dtype)
    dataset = xr.Dataset({"x": ("row", [1.0, 3, 5]), "spell": spell})
    assert set(dataset.nf.mean("row")) == {"x", "spell"}


REFUSALS = {
    "std": nf.std,
    "cumsum": nf.cumsum,
    "quantile": lambda x: nf.quantile(x, 0.5),
    "add": lambda x: nf.add(1, x),
    "describe": nf.describe,
    "grouped": lambda x: nf.grouped(np.ones(6), x, "sum", size=2),
    "rolling": lambda x: nf.rolling(x, 2, "max"),
    "average": lambda x: nf.average(np.ones(6), weights=x),
    "mean": lambda x: nf.mean(x, dtype=float),
    "max": lambda x: nf.max(x, initial=0),
    "sum": lambda x: nf.sum(np.ones((2, 6)), 0, out=x.copy()),
    "torch.mean": nf.torch.mean,
    "Accumulator.update": lambda x: nf.Accumulator().update(x),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_everything_else_is_refused_by_name(name):
    with pytest.raises(TypeError, match=f"^{name}: .*timedelta64"):
        REFUSALS[name](TICKS[0].view("m8[s]"))


def test_slices_with_no_values():
    with pytest.raises(ValueError, match=r"^nanargmax: All-NaT"):
        nf.nanargmax(TICKS.view("m8[s]"), 1)
    with pytest.raises(ValueError, match=r"^min: .*empty"):
        nf.min(np.zeros(0, "M8[s]"))
