"""NumPy arrays, buffers, lists and pandas objects as operands."""

import array
import ctypes
import sys
import tracemalloc
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import ndfold as nf

GRID = np.arange(24).reshape(4, 6) - 7
INTEGERS = ["b", "h", "i", "l", "q", "B", "H", "I", "L", "Q"]


def assert_same(got, want):
    assert type(got) is type(want)
    np.testing.assert_array_equal(got, want, strict=True)


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def packed_field(x):
    records = np.zeros(x.shape, [("tag", "u1"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "plain": lambda x: x,
    "fortran": np.asfortranarray,
    "reversed": lambda x: x[::-1, ::-2],
    "read-only broadcast": lambda x: np.broadcast_to(x[0], (3, 6)),
    "overlapping": lambda x: np.lib.stride_tricks.sliding_window_view(x[0], 3),
    "byte-swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
    "packed field": packed_field,
}


@pytest.mark.parametrize("dtype", ["int32", "float16", "float32", "float64", ml_dtypes.bfloat16])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_read_in_place(layout, dtype):
    x = LAYOUTS[layout](GRID.astype(dtype))
    assert nf.sum(x, axis=1).tolist() == [sum(row) for row in x.astype(int).tolist()]
    seen = np.asarray(nf.asarray(x))
    assert (seen.ctypes.data, seen.strides, seen.dtype) == (x.ctypes.data, x.strides, x.dtype)


@pytest.mark.parametrize("code", ["?", *INTEGERS, "e", "f", "d"])
def test_results_have_numpys_types(code):
    x = np.abs(GRID).astype(code)
    for name in ("sum", "max", "argmin", "any", "count_nonzero"):
        assert_same(getattr(nf, name)(x, axis=0), getattr(np, name)(x, axis=0))
    assert nf.max(x).dtype == x.dtype
    assert isinstance(nf.max(x), np.generic)
    assert_same(nf.max(x, keepdims=True), np.max(x, keepdims=True))


def test_bfloat16_gives_bfloat16():
    ones = np.ones((2, 1000), ml_dtypes.bfloat16)
    assert_same(nf.sum(ones), ml_dtypes.bfloat16(2000))
    assert_same(nf.sum(ones, axis=1), np.full(2, 1000, ml_dtypes.bfloat16))


def test_a_result_is_an_ordinary_writable_array():
    result = nf.sum(GRID, axis=0)
    assert result.flags.writeable
    assert result.flags.c_contiguous
    assert result.flags.aligned
    assert not np.shares_memory(nf.sum(GRID, axis=()), GRID)


def test_empty_arrays():
    assert_same(nf.sum(np.empty((0, 3)), axis=0), np.zeros(3))
    assert_same(nf.sum(np.empty((0, 3)), axis=1), np.zeros(0))


@pytest.mark.parametrize(
    "x",
    [[1, 2, 3], (1.5, 2.5), [[True, False], [True, True]], 7, 2.5, True, np.float32(3), range(5)],
)
def test_lists_and_scalars_give_numpy(x):
    assert_same(nf.sum(x), np.sum(x))


@pytest.mark.parametrize(
    ("buffer", "want"),
    [
        (b"\x01\x02\xff", np.uint64(258)),
        (bytearray(b"\x01\x02"), np.uint64(3)),
        (array.array("f", [1.5, 2.25]), np.float32(3.75)),
        (memoryview(array.array("h", [1, 20, 300]))[::2], np.int64(301)),
        ((ctypes.c_double * 2)(0.5, 4), np.float64(4.5)),
    ],
)
def test_buffers_give_numpy(buffer, want):
    assert_same(nf.sum(buffer), want)


@pytest.mark.parametrize("where", [[1, 0, 2, 0, 0, 1], (0.5,) * 6, 1, 0, False, np.int8(1)])
def test_a_list_or_number_as_where_is_read_as_truth_values(where):
    assert_same(nf.sum(GRID, axis=1, where=where), np.sum(GRID, axis=1, where=where))


def test_an_empty_list_as_where():
    assert_same(nf.sum([], where=[]), np.sum([], where=[]))


def test_a_buffer_is_shared_and_can_be_out():
    buffer = array.array("d", [1, 2])
    view = nf.asarray(buffer)
    assert nf.sum([[1, 2], [30, 40]], axis=0, out=buffer) is buffer
    assert buffer.tolist() == np.asarray(view).tolist() == [31, 42]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_gives_a_plain_array():
    assert_same(nf.sum(np.matrix(GRID), axis=0), GRID.sum(axis=0))


def test_a_memmap_as_input_and_out(tmp_path):
    x = np.memmap(tmp_path / "x", np.int64, "w+", shape=GRID.shape)
    x[:] = GRID
    out = x[0]
    assert nf.sum(x, axis=0, out=out) is out
    assert x[0].tolist() == GRID.sum(axis=0).tolist()


@pytest.mark.parametrize(
    "x",
    [
        np.array([Fraction(1, 2)]),
        np.array(["a"]),
        np.array(["a"], np.dtypes.StringDType()),
        np.zeros(2, "i2,i2"),
        np.zeros(2, "V2"),
        np.zeros(2, ml_dtypes.float8_e5m2),
        [2**70],
        {1, 2},
        None,
    ],
    ids=repr,
)
def test_unsupported_dtypes_are_named(x):
    with pytest.raises(TypeError, match=r"^mean: unsupported dtype \S"):
        nf.mean(x)


def test_a_ragged_list_is_refused():
    with pytest.raises(ValueError, match=r"^sum: .*inhomogeneous"):
        nf.sum([[1, 2], [3]])


def test_pandas_objects_are_read_as_their_arrays():
    pd = pytest.importorskip("pandas")
    series = pd.Series([1.0, np.nan, 4.0])
    assert np.isnan(nf.mean(series))
    assert_same(nf.nanmean(series), np.float64(2.5))
    assert_same(nf.nanmean(pd.Series([1, None, 4], dtype="Int64")), np.float64(2.5))
    assert_same(nf.sum(pd.DataFrame(GRID), axis=0), GRID.sum(axis=0))
    with pytest.raises(TypeError, match="unsupported dtype object"):
        nf.sum(pd.DataFrame({"a": [1], "b": ["x"]}))


def test_calls_leak_no_references_or_memory():
    x, where, out = GRID.astype("f4"), GRID > 0, np.empty(6, "f4")

    def calls():
        nf.sum(x, axis=0, where=where, out=out, initial=1.5, dtype="f4")
        nf.describe(nf.asarray(x), axis=1)
        np.from_dlpack(nf.mean(nf.asarray(x), axis=0))
        nf.asarray(x).__dlpack__()
        nf.mean(x)

    def references():
        return [sys.getrefcount(held) for held in (x, where, out, x.dtype)]

    calls()
    before = references()
    tracemalloc.start()
    try:
        for _ in range(2000):
            calls()
        retained, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert references() == before
    assert retained < 30_000
