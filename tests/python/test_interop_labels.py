"""Units, the names of dimensions and labels: each is honoured, or refused by name."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pint
import polars as pl
import pytest
import xarray as xr

import ndfold as nf

X = np.array([1.0, 2.0])
GRID = xr.DataArray([[1.0, 2.0], [5.0, 9.0]], {"lat": [-30, 30]}, ("lat", "lon"))
BY_LAT = xr.DataArray([3.0, 1.0], {"lat": [-30, 30]})
FRAME = pd.DataFrame({"a": [1.0, 2], "b": [30.0, 40]}, index=["x", "y"])


class Metres(np.ndarray):
    """A subclass with a unit, as Astropy's and unyt's are."""

    unit = type("Unit", (), {"__str__": lambda _: "meter"})()


@pytest.fixture(scope="module", params=["pint", "subclass", "masked", "in xarray", "in dask"])
def metres(request):
    unit = pint.UnitRegistry().meter
    return {
        "pint": lambda x: x * unit,
        "subclass": lambda x: np.asarray(x).view(Metres),
        "masked": lambda x: np.ma.array(np.asarray(x).view(Metres)),
        "in xarray": lambda x: xr.DataArray(np.asarray(x) * unit),
        "in dask": lambda x: da.from_array(np.asarray(x)) * unit,
    }[request.param]


@pytest.mark.parametrize(
    "call",
    [
        lambda metres: nf.sum(metres(X)),
        lambda metres: nf.sum([metres(X), X]),
        lambda metres: nf.sum(X, initial=metres(1.0)),
        lambda metres: nf.var(X, mean=metres(1.0)),
        lambda metres: nf.average(X, weights=metres(X)),
        lambda metres: nf.quantile(X, metres(0.5)),
        lambda metres: nf.add(X, metres(X)),
        lambda metres: nf.asarray(metres(X)),
        lambda metres: nf.compile(nf.sum)(metres(X)),
        lambda metres: nf.torch.sum(metres(X)),
        lambda metres: nf.Accumulator().update(metres(X)),
    ],
)
def test_a_unit_is_refused(metres, call):
    with pytest.raises(TypeError, match=r"would lose its unit \(meter\)"):
        call(metres)


def test_neither_out_nor_the_accessor_drops_a_unit():
    with pytest.raises(TypeError, match=r"^negative: .*unit"):
        nf.negative(X, out=X.copy().view(Metres))
    with pytest.raises(TypeError, match=r"^mean: .*unit"):
        xr.DataArray(X * pint.UnitRegistry().km).nf.mean()


def test_a_remark_or_a_column_is_no_unit():
    assert nf.sum(xr.DataArray(X, attrs={"units": "K"})) == 3
    assert nf.sum(pd.DataFrame({"units": X, "mask": X})) == 6


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x, w: nf.average(x, (0, 1), w), lambda x, w: x.weighted(w).mean()),
        (lambda x, w: nf.average(x, weights=w), lambda x, w: x.weighted(w).mean()),
        (lambda x, w: nf.numpy.average(x, 1, w), lambda x, w: x.weighted(w).mean("lon")),
        (lambda x, w: nf.sum(x, where=w > 2), lambda x, w: x.where(w > 2).sum()),
        (lambda x, _: nf.var(x, 1, mean=x.mean("lon")), lambda x, _: x.var("lon")),
        (lambda x, w: nf.vecdot(w, x, axis=0), xr.dot),
        (lambda x, w: nf.multiply(w, x), lambda x, w: x * w),
        (lambda x, _: nf.subtract(x, x.T), lambda x, _: x - x.T),
        (lambda x, _: nf.concat([x, x.T]), lambda x, _: xr.concat([x, x.T], "lat")),
        (lambda x, _: nf.sum([x, x.T], 0), lambda x, _: x + x.T),
        (
            lambda x, w: nf.Accumulator("average").update(x, weights=w).result()["average"],
            lambda x, w: x.weighted(w).mean(),
        ),
        (
            lambda x, _: nf.Accumulator("sum", 0).update(x).update(x.T).result()["sum"],
            lambda x, _: 2 * x.sum("lat"),
        ),
    ],
)
def test_names_decide_where_an_operand_lies(ours, theirs):
    assert ours(GRID, BY_LAT).tolist() == theirs(GRID, BY_LAT).to_numpy().tolist()


def test_a_layer_takes_its_parameters_by_name():
    plain = nf.layer_norm(GRID.data, weight=BY_LAT.data, axis=0)
    assert nf.layer_norm(GRID, weight=BY_LAT, axis=0).tolist() == plain.tolist()
    with pytest.raises(TypeError, match=r"^layer_norm: .*'lat'.*'lon'"):
        nf.layer_norm(GRID, weight=BY_LAT)
    target = xr.DataArray([0, 1], dims="lat")
    assert nf.cross_entropy(GRID, target) == nf.cross_entropy(GRID.data, target.data)
    with pytest.raises(TypeError, match=r"^cross_entropy: .*'lat'"):
        nf.cross_entropy(GRID, target, axis=0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nf.average(GRID, weights=BY_LAT.rename(lat="depth")), "dimension 'depth'"),
        (lambda: nf.average(GRID, weights=BY_LAT[::-1]), "coordinates along 'lat'"),
        (lambda: nf.average(GRID, weights=BY_LAT[:1]), "coordinates along 'lat'"),
        (lambda: nf.vecdot(BY_LAT, BY_LAT[::-1]), "coordinates along 'lat'"),
        (lambda: nf.average(pd.Series(X), weights=pd.Series(X)[::-1]), "labels"),
        (lambda: nf.stack([BY_LAT, BY_LAT[::-1]]), "coordinates along 'lat'"),
        (lambda: nf.sum([BY_LAT, BY_LAT[::-1]]), "coordinates along 'lat'"),
        (lambda: nf.concat([GRID, GRID[::-1]], axis=1), "coordinates along 'lat'"),
        (lambda: nf.sum(FRAME, where=FRAME.a > 1), "one axis of the table"),
        (lambda: nf.var(FRAME, 1, mean=FRAME.mean(axis=1)), "one axis of the table"),
        (lambda: nf.average(FRAME, weights=FRAME.T), "one axis of the table"),
        (lambda: nf.average(FRAME, 0, FRAME.loc["x"]), "one axis of the table"),
        (lambda: nf.average(pl.from_pandas(FRAME), weights=FRAME[["b", "a"]]), "orders"),
        (lambda: nf.Accumulator(axis=0).update(FRAME).update(FRAME[["b", "a"]]), "orders"),
        (lambda: nf.Accumulator(axis=1).update(GRID).update(GRID[::-1]), "orders"),
        (lambda: nf.compile(nf.vecdot)(BY_LAT, BY_LAT[::-1]), "coordinates along 'lat'"),
        (lambda: nf.grad(nf.vecdot)(FRAME.a, FRAME.b[::-1]), "orders"),
        (lambda: nf.compile(nf.multiply)(GRID, BY_LAT), "dimension 'lat'"),
        (lambda: nf.Accumulator().update(GRID).merge(nf.Accumulator().update(GRID.T)), "orders"),
    ],
)
def test_names_and_labels_that_contradict_the_positions_are_refused(call, cause):
    with pytest.raises(TypeError, match=cause):
        call()


def test_a_series_against_its_own_past_goes_by_position():
    for x in (BY_LAT, BY_LAT.to_series()):
        assert nf.vecdot(x[1:], x[:-1]) == 3


def test_labels_that_agree_with_the_positions():
    assert nf.concat([BY_LAT, BY_LAT[::-1]]).tolist() == [3, 1, 1, 3]
    assert nf.sum(FRAME, where=(FRAME.a > 1).to_frame()) == 42
    assert nf.average(FRAME, 0, FRAME.a - 1).tolist() == [2, 40]
    assert nf.average(FRAME.reset_index(drop=True), 1, pd.Series([0, 1])).tolist() == [30, 40]
    samples = xr.DataArray(np.ones((2, 3)), dims=("lat", "feature"))
    assert nf.compile(lambda x, y: nf.sum(x, 1) - y)(samples, BY_LAT).tolist() == [0, 2]
    state = nf.Accumulator("average", 0).update(FRAME, weights=FRAME.a - 1)
    assert state.result()["average"].tolist() == [2, 40]


def test_a_pickled_stream_keeps_the_order_of_its_dimensions():
    state = pickle.loads(pickle.dumps(nf.Accumulator("sum", 0).update(GRID)))
    assert state.update(GRID.T).result()["sum"].tolist() == [12, 22]


def test_the_dimensions_of_netcdf_variables(tmp_path):
    import netCDF4

    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for dim in GRID.dims:
            file.createDimension(dim, 2)
        heat, area = (
            file.createVariable("t", "f8", GRID.dims),
            file.createVariable("w", "f8", "lat"),
        )
        heat[:], area[:] = GRID.data, BY_LAT.data
        want = GRID.weighted(BY_LAT).mean()
        assert nf.average(heat, weights=area) == nf.average(GRID, weights=area) == want
