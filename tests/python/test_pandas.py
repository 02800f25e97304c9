"""Inserting `.nf` changes nothing of pandas's results but the last digits."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import ndfold as nf  # noqa: F401
from harness import data

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NAMES = ["sum", "mean", "var", "std", "min", "max", "count", "median", "skew", "kurt"]


def make_frame():
    rng, rows = data.generator(0), 60
    time = pd.date_range("2000-01-01", periods=rows + 20, freq="7h").delete(slice(25, 45))

    def gaps(values, dtype):
        return pd.Series(values, time, dtype).mask(rng.random(rows) < 0.2)

    return pd.DataFrame(
        {
            "key": gaps(rng.choice(list("dbca"), rows), "str"),
            "kind": pd.Categorical(rng.choice(["x", "z"], rows), ["z", "y", "x"]),
            "heat": gaps(rng.normal(288, 5, rows), "float64"),
            "visits": rng.integers(-99, 99, rows),
            "small": rng.integers(0, 99, rows).astype("int8"),
            "sales": gaps(rng.integers(0, 99, rows), "Int32"),
            "price": gaps(rng.random(rows), "Float64"),
            "arrow": gaps(rng.integers(0, 99, rows), "int64[pyarrow]"),
        },
        time.rename("time"),
    ).rename_axis(columns="field")


FRAME = make_frame()
NUMBERS = FRAME.drop(columns=["key", "kind"])
COLUMNS = list(NUMBERS)


def check(call, table):
    got, want = call(table.nf), call(table)
    if isinstance(want, pd.DataFrame):
        pd.testing.assert_frame_equal(got, want, rtol=1e-9, atol=1e-9)
    elif isinstance(want, pd.Series):
        pd.testing.assert_series_equal(got, want, rtol=1e-9, atol=1e-9)
    elif pd.isna(want):
        assert str(got) == str(want)
    else:
        assert got == (pytest.approx(want, 1e-9) if isinstance(want, float) else want)


@pytest.mark.parametrize("name", [*NAMES, "quantile"])
def test_reductions(name):
    for column in COLUMNS:
        for rows in (60, 2, 0):
            check(lambda x: getattr(x, name)(), FRAME[column][:rows])
    for columns in (["heat"], ["heat", "visits"], ["sales", "price"]):
        check(lambda x: getattr(x, name)(), FRAME[columns])
    check(lambda x: getattr(x, name)(axis=1), FRAME[["heat", "visits", "small"]])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.mean(numeric_only=True),
        lambda x: x.agg({"heat": "mean", "visits": "max"}),
        lambda x: x.agg({"heat": ["std", "mean"], "visits": "max"}),
        lambda x: x.count(),
        lambda x: x.count(axis="columns"),
        lambda x: x.idxmax(numeric_only=True),
    ],
)
def test_a_frame_with_text(call):
    check(call, FRAME.drop(columns="arrow"))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.sum(min_count=55),
        lambda x: x.sum(skipna=False),
        lambda x: x.max(skipna=False),
        lambda x: x.var(ddof=0),
        lambda x: x.mean(axis=None),
        lambda x: x.quantile([0.1, 0.9]),
        lambda x: x.quantile(0.3, interpolation="lower"),
        lambda x: x.agg(["mean", "max"]),
        lambda x: x.agg(("sum", "size")),
        lambda x: x.agg("var", ddof=0),
    ],
)
def test_arguments_of_reductions(call):
    for chosen in ("heat", "visits", "sales", ["heat", "visits"]):
        check(call, FRAME[chosen])


def test_no_quantiles():
    check(lambda x: x.quantile([]), FRAME[["heat", "visits"]])


def test_too_few_values_give_nan_and_not_infinity():
    check(lambda x: x.std(ddof=60), FRAME[["heat", "visits"]])


def test_nullable_rows():
    for name in ("sum", "mean", "max"):
        check(lambda x, name=name: getattr(x, name)(axis=1), FRAME[["sales", "small"]])


@pytest.mark.parametrize("name", [*NAMES, "quantile", "first", "last"])
@pytest.mark.parametrize(
    "grouping",
    [
        lambda x: x.groupby("key"),
        lambda x: x.groupby("key", sort=False, dropna=False, as_index=False),
        lambda x: x.groupby(["kind", "key"], observed=False),
        lambda x: x.groupby([pd.Grouper(freq="4D"), "kind"]),
    ],
)
def test_groups(grouping, name):
    check(lambda x: getattr(grouping(x)[COLUMNS], name)(), FRAME)
    check(lambda x: getattr(grouping(x).heat, name)(), FRAME)


@pytest.mark.parametrize(
    "call",
    [
        lambda g: g.mean(numeric_only=True),
        lambda g: g.count(),
        lambda g: g.first(),
        lambda g: g.size(),
        lambda g: g[COLUMNS].sum(min_count=11),
        lambda g: g[COLUMNS].mean(skipna=False),
        lambda g: g[COLUMNS].last(skipna=False),
        lambda g: g[COLUMNS].var(ddof=10),
        lambda g: g[["heat", "visits"]].quantile([0.2, 0.7]),
        lambda g: g[COLUMNS].agg("std"),
        lambda g: g[COLUMNS].agg(["mean", "max"]),
        lambda g: g["heat"].agg(["mean", "size", "idxmax"]),
        lambda g: g["heat"].agg(low="min", high="max"),
        lambda g: g.agg({"heat": "mean", "sales": "sum"}),
        lambda g: g.agg({"heat": ["mean", "std"], "kind": "nunique"}),
        lambda g: g.agg(total=("sales", "sum"), top=pd.NamedAgg("heat", "max")),
        lambda g: g.agg({"heat": [("low", "min"), "max"]}),
        lambda g: g["heat"].agg([("low", "min"), ("high", "max")]),
        lambda g: g["heat"].agg("quantile", 0.3),
        lambda g: g[["heat", "sales"]].transform("mean"),
        lambda g: g[["heat", "sales"]].transform("size"),
    ],
)
@pytest.mark.parametrize("as_index", [True, False])
def test_arguments_of_groups(call, as_index):
    check(lambda x: call(x.groupby("key", as_index=as_index)), FRAME)


@pytest.mark.parametrize("name", ["sum", "mean", "std", "min", "count", "median", "first"])
def test_resampling(name):
    shuffled = NUMBERS.sample(frac=1, random_state=0)
    check(lambda x: getattr(x.resample("2D"), name)(), shuffled)
    check(lambda x: getattr(x.resample("W", closed="left"), name)(), shuffled.heat)
    check(lambda x: getattr(x.resample("2D", on="time")["visits"], name)(), shuffled.reset_index())
    check(lambda x: getattr(x.resample("2D")[["heat"]], name)(), shuffled)


@pytest.mark.parametrize("name", ["max", "first", "idxmax"])
def test_a_transform_is_blind_to_unobserved_categories(name):
    large = FRAME.visits + 2**60
    got, want = (x.groupby(FRAME.kind, observed=False).transform(name) for x in (large.nf, large))
    pd.testing.assert_series_equal(got, want, check_exact=True)


def test_rows_out_of_order_keep_their_places():
    shuffled = NUMBERS.sample(frac=1, random_state=0)
    check(lambda x: x.groupby(pd.Grouper(freq="2D")).heat.transform("mean"), shuffled)
    check(lambda x: x.resample("2D").transform("sum"), shuffled.heat)
    check(lambda x: x.resample("2D").transform("max"), shuffled.visits)
    check(lambda x: x.resample("2D").agg({"heat": "mean", "visits": "max"}), shuffled)


@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "min", "max", "count", "median"])
@pytest.mark.parametrize(
    "options",
    [
        {"window": 3},
        {"window": 6, "center": True, "min_periods": 2},
        {"window": 2, "min_periods": 0},
        {"window": "1D"},
        {"window": "50h", "min_periods": 4},
    ],
    ids=str,
)
def test_windows(name, options):
    check(lambda x: getattr(x.rolling(**options), name)(), NUMBERS)
    check(lambda x: getattr(x.rolling(**options), name)(), NUMBERS.heat[::-1].astype("f4"))


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.rolling("1D", on="time").mean(numeric_only=True),
        lambda x: x.rolling("1D", on="time")["heat"].var(ddof=2),
        lambda x: x.rolling(3, on="time")[["heat", "sales"]].quantile(0.3),
        lambda x: x.rolling(3, step=4, on="time").sum(numeric_only=True),
        lambda x: x.rolling(3, step=4).agg({"heat": "std", "small": "max"}),
        lambda x: x.expanding()[["heat", "small"]].std(),
        lambda x: x.expanding(99).heat.sum(),
        lambda x: x.rolling(3).heat.agg(["sum", "std"]),
        lambda x: x.rolling(3)[["heat", "small"]].agg(["sum", "std"]),
    ],
)
def test_arguments_of_windows(call):
    check(call, FRAME.reset_index().assign(flag=True))


@pytest.mark.parametrize("closed", ["left", "both", "neither"])
@pytest.mark.parametrize("window", [3, "14h"])
def test_the_ends_of_windows(closed, window):
    repeated = NUMBERS.iloc[[0, 1, 1, 2, 3, 3, 3, 4, 5, 9, 10, 11]]
    for table in (repeated, repeated[::-1], repeated[:0]):
        check(lambda x: x.rolling(window, closed=closed).mean(), table)
        check(lambda x: x.rolling(window, 0, closed=closed).agg(["sum", "count", "max"]), table)


def test_windows_of_columns_with_levels():
    table = pd.concat({"a": NUMBERS[["heat", "small"]]}, axis=1)
    check(lambda x: x.rolling(3).agg(["sum", "max"]), table.rename_axis(columns=[None, None]))


@pytest.mark.parametrize("name", ["min", "max", "mean", "median", "count"])
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_times(name, zone):
    when = pd.Series(pd.to_datetime(["2000-01-01", None, "2000-01-04", None]).tz_localize(zone))
    for column in (when, when - when[0]):
        check(lambda x: getattr(x, name)(), column)
        check(lambda x: getattr(x.groupby([0, 0, 0, 1]), name)(), column)


def test_results_are_exact():
    large = pd.Series([2**53 + 1, None, 2, 5], dtype="Int64")
    assert large.nf.groupby([0, 0, 0, 1]).sum().tolist() == [2**53 + 3, 5]
    x = pd.Series([1e16, 1, -1e16, 0.1, 0.2])
    assert x.nf.sum() == float(sum(map(Fraction, x)))
    assert x.nf.rolling(3).sum()[2] == 1


def test_an_infinity_is_a_value_in_a_window():
    assert pd.Series([1, np.inf, 2, 3]).nf.rolling(2).sum()[1:].tolist() == [np.inf, np.inf, 5]


def test_a_label_named_nf_wins():
    frame = pd.DataFrame({"nf": [1, 2]})
    frame.nf = [3, 4]
    assert frame.nf.tolist() == frame["nf"].tolist() == [3, 4]
    assert pd.Series({"nf": 7}).nf == 7


REFUSALS = {
    "win_type": lambda x: x.rolling(3, win_type="triang"),
    "closed": lambda x: x.rolling(3, closed="left", center=True),
    "center": lambda x: x.rolling("1D", center=True),
    "skew": lambda x: x.rolling(3).skew(),
    "engine": lambda x: x.groupby("key").sum(engine="numba"),
    "cumsum": lambda x: x.groupby("key").cumsum(),
    "sem": lambda x: x.groupby("key").heat.agg(["mean", "sem"]),
    "lambda": lambda x: x.groupby("key").agg(lambda y: y),
    "ohlc": lambda x: x.resample("D").ohlc(),
    "'key'": lambda x: x.mean(),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_what_is_not_supported_is_refused_by_name(name):
    with pytest.raises(TypeError, match=name):
        REFUSALS[name](FRAME.nf)


@pytest.mark.parametrize("imports", ["ndfold, pandas", "pandas, ndfold"])
def test_the_accessor_is_there_in_any_order_of_imports(imports):
    code = f"import {imports}; print(pandas.Series([1, 2]).nf.mean())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1.5\n"
