"""Every row of the page that translates other libraries' calls is true of those libraries."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from harness.manual import ROOT, blocks_in

LIBRARIES = ("NumPy and SciPy", "xarray", "pandas", "torch")
CODE = r"`([^`]+)`"
SAME = re.compile(rf"\| {CODE} \| {CODE} \|")
DIFFERENT = re.compile(rf"\| [^|]+ \| {CODE} gives {CODE} \| {CODE} gives {CODE} \| {CODE} \|")

PAGE = (ROOT / "docs" / "translating.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## (.*?)\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL))


@pytest.fixture(autouse=True)
def _plain_xarray():
    """The accessor follows xarray without its accelerators, which take seconds to compile."""
    with xr.set_options(use_flox=False, use_numbagg=False):
        yield


def rows(pattern):
    return [
        pytest.param(library, *found.groups(), id=f"{library}: {found[1]}")
        for library in LIBRARIES
        for found in map(pattern.fullmatch, SECTIONS[library].splitlines())
        if found
    ]


@cache
def names_of(library):
    """What the examples of the first section and of the library's own define."""
    if library == "torch":
        pytest.importorskip("torch")
    names = {}
    for section in (LIBRARIES[0], library):
        exec("".join(blocks_in(SECTIONS[section], "python")), names)
    return names


def assert_same(ours, theirs):
    """They have one type, dtype, shape and set of labels, and differ only by rounding."""
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
        return
    if isinstance(theirs, pd.Series | pd.DataFrame):
        pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(theirs))
    elif isinstance(theirs, xr.DataArray):
        xr.testing.assert_allclose(ours, theirs)
    if not isinstance(theirs, float | int):
        assert type(ours) is type(theirs)
    np.testing.assert_allclose(np.asarray(ours), np.asarray(theirs), rtol=1e-5, strict=True)


def outcome(call, names):
    """In the words of the page: an error's name, a dtype's name, or values to three places."""
    try:
        result = eval(call, names)
    except (RuntimeError, TypeError, ValueError) as error:
        return type(error).__name__
    if call.endswith(".dtype"):
        return str(result).removeprefix("torch.")
    return str(np.asarray(result).astype(float).round(3).tolist())


def as_shown(text):
    return re.sub(r"\.0\b", "", text)


@pytest.mark.parametrize(("library", "theirs", "ours"), rows(SAME))
def test_a_translation_gives_the_same_result(library, theirs, ours):
    names = names_of(library)
    assert_same(eval(ours, names), eval(theirs, names))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("library", "theirs", "their_result", "ours", "our_result", "remedy"), rows(DIFFERENT)
)
def test_a_warning_is_true(library, theirs, their_result, ours, our_result, remedy):
    found = [as_shown(outcome(call, names_of(library))) for call in (theirs, ours, remedy)]
    assert found == [their_result, our_result, their_result]
    assert their_result != our_result


def test_no_row_escapes_the_checks():
    bodies = re.findall(r"^\|---.*\n((?:\|.*\n)+)", PAGE, re.MULTILINE)
    assert "".join(bodies).count("\n") == len(rows(SAME)) + len(rows(DIFFERENT))
