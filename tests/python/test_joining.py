"""concatenate, stack, tile and the two takes, against NumPy's."""

import itertools

import numpy as np
import pytest

import ndfold as nf
from harness.dtypes import BF16, DTYPES, INTEGERS
from harness.layouts import LAYOUTS
from harness.like_numpy import assert_like_numpy, assert_same_array, numbered

NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BF16] + ["c8", "c16"]
JOINS = ["concatenate", "stack"]


@pytest.mark.parametrize("name", JOINS)
def test_joining_any_layouts(name):
    x = numbered(3, 1, 4)
    for first, second, axis in itertools.product(LAYOUTS, LAYOUTS, [None, *range(-5, 5)]):
        pieces = [first(x), second(x + 50), x]
        assert_like_numpy(lambda m, p=pieces, axis=axis: getattr(m, name)(p, axis), x)


@pytest.mark.parametrize("name", JOINS)
def test_joining_promotes_and_casts(name):
    for a, b in itertools.product(NUMPY_DTYPES, repeat=2):
        pieces = [numbered(2, 3, dtype=a), numbered(2, 3, dtype=b)]
        assert_like_numpy(lambda m, p=pieces: getattr(m, name)(p, 1))
        for casting in ("no", "safe", "same_kind"):
            options = {"dtype": b, "casting": casting}
            assert_like_numpy(lambda m, p=pieces, o=options: getattr(m, name)(p, **o))


@pytest.mark.parametrize("name", JOINS)
@pytest.mark.parametrize(
    "pieces",
    [
        [],
        [1, 2.5],
        [[1, 2], (3.5, 4)],
        [numbered(2, 3), numbered(0, 3), numbered(1, 3)],
        [numbered(2, 3), numbered(2)],
        [numbered(2, 0)] * 2,
        numbered(2, 3, 2),
        {1, 2},
        iter([[1]]),
    ],
)
def test_joining_odd_pieces(name, pieces):
    for axis in (0, 1):
        assert_like_numpy(lambda m, axis=axis: getattr(m, name)(pieces, axis))


@pytest.mark.parametrize("name", JOINS)
def test_joining_refuses_a_size_that_overflows(name):
    with pytest.raises(ValueError, match="overflows"):
        getattr(nf, name)([np.broadcast_to(True, 2**62)] * 4)


def test_numbers_are_weak_when_flattened():
    assert_like_numpy(lambda m: m.concat([numbered(2, 2, dtype="u1"), 7], axis=None))


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "c16"])
@pytest.mark.parametrize(
    ("rows", "pieces", "widest"), [(1, 9, 90_000), (70, 900, 3), (30_001, 5, 3)]
)
def test_joining_across_blocks(dtype, rows, pieces, widest):
    rng = np.random.default_rng(0)
    widths = rng.integers(0, widest + 1, pieces)
    arrays = [rng.integers(0, 99, (rows, width)).astype(dtype) for width in widths]
    arrays[1] = arrays[1].astype(bool)
    assert_like_numpy(lambda m: m.concatenate(arrays, axis=1))


@pytest.mark.parametrize(("name", "shape"), [("concatenate", (4, 3)), ("stack", (2, 2, 3))])
def test_joining_into_out(name, shape):
    pieces = [numbered(2, 3, dtype="i8") + 2**60, numbered(2, 3, dtype="u8")]
    for layout, dtype in itertools.product(LAYOUTS[:8], ["i8", "f4", "u1"]):
        assert_like_numpy(
            lambda m, f=layout, d=dtype: getattr(m, name)(pieces, out=f(np.zeros(shape, d)))
        )
    assert_like_numpy(lambda m: getattr(m, name)(pieces, out=np.zeros(3)))
    assert_like_numpy(lambda m: getattr(m, name)(pieces, out=np.zeros(shape), dtype=float))


def test_out_may_overlap_the_pieces():
    x = numbered(5)
    assert nf.concatenate([x[3:], x[:3]], out=x) is x
    assert x.tolist() == [3, 4, 0, 1, 2]


@pytest.mark.parametrize("reps", [(), 1, 3, 0, (2, 1), [1, 2, 1, 3], -1, 1.5, None])
def test_tile(reps):
    for x in [np.array(5), numbered(2, 0), *(layout(numbered(2, 1, 3)) for layout in LAYOUTS)]:
        if x.size > 0 or reps not in (-1, 1.5, None):
            assert_like_numpy(lambda m, x=x: m.tile(x, reps), x)


def test_tile_at_the_limits():
    with pytest.raises(ValueError, match="cannot be repeated"):
        nf.tile(numbered(3), 2**62)
    assert_like_numpy(lambda m: m.tile(numbered(*(1,) * 63, 2), 3))


@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
@pytest.mark.parametrize("indices", [1, -1, [], [2, 0, -3], [[0], [1]], [4], [-70], [True], 2**70])
def test_take(indices, mode):
    for layout, axis in itertools.product(LAYOUTS, [None, *range(-4, 4)]):
        x = layout(numbered(3, 4, 5))
        if axis not in (-4, 3) or indices != 2**70:
            assert_like_numpy(lambda m, x=x, axis=axis: m.take(x, indices, axis, mode=mode), x)


def test_take_any_dtypes():
    for dtype, index_dtype, layout in itertools.product(NUMPY_DTYPES, INTEGERS, LAYOUTS):
        x, indices = numbered(3, 5, dtype=dtype), layout(np.array([[4, 0], [1, 1]], index_dtype))
        assert_like_numpy(lambda m, x=x, i=indices: m.take(x, i, 1))


@pytest.mark.parametrize("shape", [(200_000,), (5000, 3), (9, 40_000), (30, 20, 700)])
def test_take_on_threads(shape):
    rng = np.random.default_rng(0)
    x = numbered(*shape)
    for axis, extent in enumerate(shape):
        indices = rng.integers(-extent, extent, extent + 1)
        assert_same_array(nf.take(x, indices, axis), np.take(x, indices, axis))
        indices[-1] = extent
        with pytest.raises(IndexError, match=f"^take: index {extent} .* axis {axis} with size"):
            nf.take(x, indices, axis)
        indices = rng.integers(-extent, extent, shape)
        assert_like_numpy(lambda m, i=indices, axis=axis: m.take_along_axis(x, i, axis))


def test_take_refuses_bad_indices():
    for x, indices in [(numbered(0), [0]), (numbered(3, 0), [3]), (numbered(3), np.array([1.0]))]:
        assert_like_numpy(lambda m, x=x, i=indices: m.take(x, i, 0))
    with pytest.raises(IndexError, match=f"index {2**64 - 1} "):
        nf.take(numbered(3), np.array([2**64 - 1], np.uint64))
    with pytest.raises(IndexError, match="nothing to take"):
        nf.take(numbered(0), [0], mode="wrap")


@pytest.mark.parametrize("shape", [(3, 4, 2), (1, 6, 1), (3, 1, 5), (2, 4, 2), (3, 0, 2), (7,)])
def test_take_along_axis(shape):
    indices = np.random.default_rng(0).integers(-3, 3, shape)
    for layout, axis, last in itertools.product(LAYOUTS, [None, 0, 1, -1], [1, 2]):
        x = layout(numbered(3, 4, last))
        assert_like_numpy(lambda m, x=x, axis=axis: m.take_along_axis(x, indices, axis), x)
    assert_like_numpy(lambda m: m.take_along_axis(x, indices * 1.0, 0 if len(shape) > 1 else None))
