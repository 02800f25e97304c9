"""Every row of the page that translates other libraries' calls is true of those libraries."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from harness.manual import ROOT, blocks_in

CODE = r"`([^`]+)`"
SAME = re.compile(rf"\| {CODE} \| {CODE} \|")
DIFFERENT = re.compile(rf"\| [^|]+ \| {CODE} gives {CODE} \| {CODE} gives {CODE} \| {CODE} \|")

PAGE = (ROOT / "docs" / "translating.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))
FIRST_SECTION = next(iter(SECTIONS.values()))


@pytest.fixture(autouse=True)
def _plain_xarray():
    """The accessor follows xarray without its accelerators, which take seconds to compile."""
    with xr.set_options(use_flox=False, use_numbagg=False):
        yield


def rows(pattern):
    """The library and the quoted cells of each row of a table that has this form."""
    return [
        pytest.param(library, *found.groups(), id=f"{library}: {found[1]}")
        for library, section in SECTIONS.items()
        for found in map(pattern.fullmatch, section.splitlines())
        if found
    ]


@cache
def names_of(library):
    """What the examples of the first section and of the library's own define."""
    if library == "torch":
        pytest.importorskip("torch")
    names = {}
    for section in (FIRST_SECTION, SECTIONS[library]):
        exec("".join(blocks_in(section, "python")), names)
    return names


def assert_same(ours, theirs):
    """They have one type, dtype, shape and set of labels, and differ only by rounding."""
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
        return
    # Some of pandas's scalars are Python's floats, where ours are NumPy's subclass of them.
    assert type(ours) is (np.float64 if type(theirs) is float else type(theirs))
    if isinstance(theirs, pd.Series):
        pd.testing.assert_series_equal(ours, theirs)
    elif isinstance(theirs, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, theirs)
    elif isinstance(theirs, xr.DataArray):
        xr.testing.assert_identical(ours.copy(data=theirs.values), theirs)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert not np.isnan(theirs).all(), "a row of only NaN would match almost any call"
    tolerance = 32 * np.finfo(theirs.dtype).eps if theirs.dtype.kind == "f" else 0
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, strict=True)


def outcome(call, names):
    """In the words of the page: an error's name, a dtype's name, or values to three places."""
    try:
        result = eval(call, names)
    except (RuntimeError, TypeError, ValueError) as error:
        return type(error).__name__
    if call.endswith(".dtype"):
        return str(result).removeprefix("torch.")
    values = np.asarray(result).astype(float).round(3).tolist()
    return re.sub(r"\.0\b", "", str(values))


@pytest.mark.parametrize(("library", "theirs", "ours"), rows(SAME))
def test_a_translation_gives_the_same_result(library, theirs, ours):
    names = names_of(library)
    assert_same(eval(ours, names), eval(theirs, names))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("library", "theirs", "their_result", "ours", "our_result", "remedy"), rows(DIFFERENT)
)
def test_a_warning_is_true(library, theirs, their_result, ours, our_result, remedy):
    found = [outcome(call, names_of(library)) for call in (theirs, ours, remedy)]
    assert found == [their_result, our_result, their_result]
    assert their_result != our_result


def test_no_row_escapes_the_checks():
    bodies = re.findall(r"^\|---.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
    assert "".join(bodies).count("\n") == len(rows(SAME)) + len(rows(DIFFERENT))


def test_no_example_escapes_the_checks():
    """Only a row runs the examples of its section."""
    checked = {row.values[0] for row in rows(SAME)}
    text = "".join(section for library, section in SECTIONS.items() if library in checked)
    assert blocks_in(text, "python") == blocks_in(PAGE, "python")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        pytest.param(np.float64(1 + 1e-12), np.float64(1), id="value"),
        pytest.param(np.ones(2, np.float32), np.ones(2), id="dtype"),
        pytest.param(np.ones(2), pd.Series([1.0, 1.0]), id="type"),
        pytest.param(pd.Series([1.0], [1]), pd.Series([1.0], [0]), id="index"),
        pytest.param(xr.DataArray(1.0, name="a"), xr.DataArray(1.0), id="name"),
    ],
)
def test_a_wrong_translation_is_noticed(ours, theirs):
    with pytest.raises(AssertionError):
        assert_same(ours, theirs)
