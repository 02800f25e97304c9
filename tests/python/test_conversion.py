"""`asarray`, `array` and `from_dlpack`."""

import array
import collections

import ml_dtypes
import numpy as np
import pytest

import ndfold as nf

ROW = np.float32([1, 2])


def nested(item, depth, width=1):
    for _ in range(depth):
        item = [item] * width
    return item


def endless(kind, before, repeats):
    sequence = kind(before)
    sequence.extend([sequence] * repeats)
    return sequence


@pytest.mark.parametrize("dtype", [None, "bool", "float32", "complex128"])
@pytest.mark.parametrize(
    "x",
    [
        *(True, 3, 2**63, 2.5, np.float16(2), [], [[], []], (1, 2.5), [True, 2], [2**63, -1]),
        *([np.int8(1), np.uint8(2)], [np.float32(1), 2], range(3), [range(2), (3, 4)]),
        *([ROW, ROW], [ROW, [3, 4]], [[ROW[0, ...], 2]], [ROW.astype(">f4")], nested(1, 64)),
        *(collections.deque([1, 2]), array.array("h", [1, 2]), [array.array("h", [1, 2])]),
    ],
    ids=lambda x: repr(x)[:30],
)
def test_values_shapes_and_dtypes_are_numpys(x, dtype):
    want = np.asarray(x, dtype)
    for convert in (nf.asarray, nf.array):
        got = convert(x, dtype)
        assert type(got) is nf.Tensor
        assert (got.dtype.name, got.shape) == (want.dtype.name, want.shape)
        assert got.tolist() == want.tolist()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_nan_keeps_its_sign(dtype):
    assert nf.signbit(nf.asarray([np.nan, -np.nan], dtype)).tolist() == [False, True]


@pytest.mark.filterwarnings("error")
def test_only_lost_imaginary_parts_are_warned_of():
    z = np.array([1j])
    assert nf.zeros_like(z, float).tolist() == [0]
    for lose in (
        lambda: nf.asarray(z, float),
        lambda: nf.full_like(ROW, z, float),
        lambda: nf.zeros(1).__setitem__([0], z),
    ):
        with pytest.raises(np.exceptions.ComplexWarning):
            lose()


def test_a_converted_number_is_not_weak():
    assert (nf.asarray(2.0) * nf.asarray(ROW)).dtype is nf.float64


def test_lists_of_tensors():
    row = nf.asarray(ROW)
    got = nf.asarray([[row, ROW], ([row[1], np.int8(3)], row[::-1])])
    assert (got.dtype, got.tolist()) == (nf.float32, [[[1, 2], [1, 2]], [[2, 3], [2, 1]]])
    assert nf.asarray([row[0], 1.0]).dtype is nf.float64
    total = nf.sum([row, row])
    assert (type(total), total.item()) == (nf.Tensor, 6)


def test_lists_of_bfloat16():
    half = ROW.astype(ml_dtypes.bfloat16)
    assert nf.asarray([half, half]).dtype is nf.asarray([half[0]]).dtype is nf.bfloat16
    mixed = nf.asarray([half, ROW.astype(np.float16)])
    assert (mixed.dtype, mixed.tolist()) == (nf.float32, [[1, 2], [1, 2]])


@pytest.mark.parametrize(
    ("value", "dtype", "want"),
    [
        # Each lies just above a tie, by less than the next wider format can see.
        (1 + 2.0**-8 + 2.0**-40, "bfloat16", 1 + 2.0**-7),
        (2**60 + 2**36 + 1, "float32", 2**60 + 2**37),
        (2**100 + 2**76 + 1, "float32", 2**100 + 2**77),
        (-(2**100 + 3 * 2**76 - 1), "complex64", -(2**100 + 2**77)),
        (2**53 + 1, "int64", 2**53 + 1),
        (2**64 - 1, "uint64", 2**64 - 1),
        (2**70, "bool", True),
        (300.0, "int8", 127),
        (-np.inf, "uint16", 0),
        (np.nan, "int32", 0),
        (np.array(1e30), "int16", 2**15 - 1),
    ],
)
def test_casts_round_once_and_saturate(value, dtype, want):
    assert nf.asarray(value, dtype).item() == want
    assert nf.asarray([value, 0.0], dtype).tolist() == [want, 0]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(128, "i1"), (-1, "u1"), (-1, "u8"), (2**63, "i8"), (2**64, "u8"), (10**400, "f8")],
    ids=lambda x: str(x)[:20],
)
def test_a_python_integer_must_fit(value, dtype):
    for x in (value, [0.5, value], [nf.asarray(0), value]):
        with pytest.raises(OverflowError, match=r"^asarray: .*Python integer"):
            nf.asarray(x, dtype)


@pytest.mark.parametrize("dtype", [None, "float32"])
@pytest.mark.parametrize(
    "x", [[[1, 2], [3]], [1, [2]], [[1], 2], [[], [1]], [ROW, [1]], [nf.asarray(ROW), 1]], ids=repr
)
def test_a_ragged_list_is_refused(x, dtype):
    with pytest.raises(ValueError, match=r"^asarray: .*inhomogeneous"):
        nf.asarray(x, dtype)


@pytest.mark.parametrize("dtype", [None, "float32"])
@pytest.mark.parametrize("x", [{1}, {0: 1}, iter([1]), "12", None, float], ids=type)
def test_what_is_no_number_is_named(x, dtype):
    for given in (x, [[x]]):
        with pytest.raises(TypeError, match=f"^asarray: unsupported dtype {type(x).__name__}"):
            nf.asarray(given, dtype)


def test_byte_strings_complex_numbers_and_masks_are_not_lost():
    masked = np.ma.array([1, 2], mask=[0, 1])
    for x, dtype in ([b"12"], None), ([1j], float), (masked, None), ([masked], None):
        with pytest.raises(TypeError, match=r"byte strings|complex|masked"):
            nf.asarray(x, dtype)


@pytest.mark.parametrize(
    "use",
    [
        nf.asarray,
        nf.sum,
        lambda x: nf.array(x, float),
        lambda x: nf.sum(ROW, where=x),
        lambda x: nf.sum(ROW, initial=x),
        lambda x: nf.sum(np.ma.array(ROW, mask=[0, 1]), where=x),
        lambda x: nf.concatenate([x, x]),
        lambda x: nf.take(ROW, x),
        lambda x: nf.full(2, x),
        nf.zeros_like,
        lambda x: nf.asarray(ROW) + x,
        lambda x: nf.array(ROW).__setitem__(..., x),
    ],
)
def test_endless_nesting_is_refused_at_once(use):
    too_deep = [endless(list, [], 1), endless(list, [], 2), endless(list, [nested(1, 60, 2)], 2)]
    too_deep += [endless(collections.deque, [], 2), nested(1, 65), nested(1, 10_000)]
    for x in too_deep:
        with pytest.raises(ValueError, match=r"nested without end|must be a number"):
            use(x)


def test_a_list_that_only_repeats_itself_into_hugeness_is_refused():
    with pytest.raises(MemoryError, match=r"^asarray: .*items"):
        nf.asarray(nested(1, 60, 2))


@pytest.mark.parametrize("wrap", [np.asarray, nf.asarray, memoryview])
def test_copy(wrap):
    x = wrap(ROW)
    for shared in (nf.asarray(x), nf.asarray(x, "f4", copy=False), nf.array(x, copy=None)):
        assert np.shares_memory(shared, ROW)
    for copied in (nf.array(x), nf.asarray(x, copy=True, device="cpu"), nf.asarray(x, "f8")):
        assert copied.tolist() == [1, 2]
        assert not np.shares_memory(copied, ROW)
    for refused in ({"dtype": "f8"}, {"device": "cuda"}):
        with pytest.raises(ValueError, match="copy=False"):
            nf.asarray(x, copy=False, **refused)


@pytest.mark.parametrize("x", [1, [1], np.float32(1), [ROW]], ids=repr)
def test_a_number_or_list_is_always_copied(x):
    with pytest.raises(ValueError, match="copy=False"):
        nf.asarray(x, copy=False)


def test_ndmin():
    for ndmin in (-1, 0, 1, 3, 64):
        assert nf.array(ROW, ndmin=ndmin).shape == np.array(ROW, ndmin=ndmin).shape
    assert np.shares_memory(nf.array(ROW, copy=False, ndmin=2), ROW)
    with pytest.raises(ValueError, match="ndmin"):
        nf.array(ROW, ndmin=65)


def test_from_dlpack():
    assert np.shares_memory(nf.from_dlpack(ROW, device="cpu", copy=False), ROW)
    assert not np.shares_memory(nf.from_dlpack(ROW, copy=True), ROW)
    with pytest.raises(AttributeError, match="__dlpack__"):
        nf.from_dlpack([1])
    with pytest.raises(ValueError, match="tpu"):
        nf.from_dlpack(ROW, device="tpu")
