"""New arrays, against NumPy's."""

import itertools
import math

import numpy as np
import pytest

import ndfold as nf
from harness.dtypes import DTYPES
from harness.like_numpy import assert_like_numpy, assert_same_array, numbered

ALL_DTYPES = [None, *DTYPES, "c8", "c16"]
SHAPES = [(), 0, 5, (2, 3), [300, 0], np.array([400, 300]), -1, 2.0, None, (2**62, 4), (1,) * 65]


@pytest.mark.parametrize("name", ["zeros", "ones"])
def test_constants(name):
    for shape, dtype in itertools.product(SHAPES, ALL_DTYPES):
        assert_like_numpy(lambda m, s=shape, d=dtype: getattr(m, name)(s, d))


def test_empty():
    x = nf.empty((2, 3), "i2")
    assert (x.shape, x.dtype, nf.empty(()).dtype) == ((2, 3), nf.int16, nf.float64)
    assert nf.empty_like(numbered(4), shape=(1, 2)).shape == (1, 2)
    for make in (nf.empty, nf.zeros, nf.ones, nf.arange):
        with pytest.raises(MemoryError):
            make(2**55)


@pytest.mark.parametrize(
    "fill", [True, 7, -1, 300, 2.5, np.float32(3), [1, 2, 3], [1, 2], numbered(2, 1), 2**62]
)
@pytest.mark.parametrize("dtype", [None, "?", "u1", "i8", "f4", "c16"])
def test_full(fill, dtype):
    assert_like_numpy(lambda m: m.full((2, 3), fill, dtype))
    assert_like_numpy(lambda m: m.full_like(numbered(2, 3, dtype="i1"), fill, dtype))


def test_full_of_an_integer_past_int64():
    for dtype in (None, "i8", "u8", "f4"):
        assert_like_numpy(lambda m, dtype=dtype: m.full(2, 2**63, dtype))


@pytest.mark.parametrize("name", ["zeros_like", "ones_like"])
def test_like(name):
    models = [2.5, [1, 2], numbered(2, 3, dtype=">c8").T, np.float16(1)]
    for model, dtype, shape in itertools.product(models, [None, "u2"], [None, (), (4, 1)]):
        assert_like_numpy(lambda m, x=model, d=dtype, s=shape: getattr(m, name)(x, d, shape=s))


def test_the_kind_follows_the_arrays_given():
    x = numbered(2)
    tensors = [nf.zeros(2), nf.full(2, 1.5), nf.ones_like([1]), nf.full_like(nf.asarray(x), x)]
    tensors += [nf.arange(np.int8(2)), nf.linspace(0, 1), nf.logspace([0], np.float32(1))]
    assert {type(tensor) for tensor in tensors} == {nf.Tensor}
    arrays = [
        nf.full(2, x),
        nf.zeros_like(x[0, ...]),
        nf.full_like(x, nf.ones(2)),
        nf.linspace(0, x),
    ]
    assert {type(array) for array in arrays} == {np.ndarray}


def test_eye():
    assert nf.eye(2, k=2**63).tolist() == nf.eye(2, k=-(2**70)).tolist() == [[0, 0], [0, 0]]
    for size in itertools.product([0, 1, 4, -1, 2.0], [None, 0, 2, 6], [0, 1, -2, 5, -(2**63)]):
        assert_like_numpy(lambda m, size=size: m.eye(*size))
    for dtype in ALL_DTYPES:
        assert_like_numpy(lambda m, dtype=dtype: m.identity(3, dtype))


@pytest.mark.parametrize(
    "bounds",
    [
        *itertools.product([0, -3, 0.1], [7, -9.5], [None, 3, -2, 0.3, 0, math.inf, math.nan]),
        (100_000,),
        (np.float32(2.5),),
        (np.array(3), np.int8(9)),
        (True,),
        (0, 1e-300, 1e300),
        (math.inf,),
        (1e30,),
        (2**62,),
        (None,),
    ],
)
def test_arange(bounds):
    assert_like_numpy(lambda m: m.arange(*bounds))


@pytest.mark.parametrize("dtype", ["f2", "f4", "i4", "c8"])
def test_arange_rounds_once(dtype):
    bounds = (0.1, 30_000, 0.37)
    assert_same_array(nf.arange(*bounds, dtype), np.arange(*bounds).astype(dtype))


@pytest.mark.parametrize(
    ("bounds", "dtype"),
    [
        ((2**53, 2**53 + 5), "i8"),
        ((0, 3 * 2**61 + 1, 2**61), "i8"),
        ((2**63 - 1, -(2**63), -(2**62)), "i8"),
        ((2**64 - 1, 2**64 - 9, -3), "u8"),
    ],
)
def test_integer_ranges_are_exact(bounds, dtype):
    assert np.asarray(nf.arange(*bounds, dtype=dtype)).tolist() == list(range(*bounds))


def test_arange_in_narrow_dtypes():
    for bounds, dtype in itertools.product([(2,), (300,), (-1, 3), (255, 260)], ["?", "u1", "i1"]):
        assert_like_numpy(lambda m, b=bounds, d=dtype: m.arange(*b, dtype=d))


ENDS = [(0, 1), (2.5, -7), (1, 1), (0, 5e-324), ([0, 3], 3), (numbered(2, 1), [1.5, 2, 9])]


@pytest.mark.parametrize("ends", ENDS)
def test_linspace(ends):
    for options in itertools.product([0, 1, 2, 7], [True, False], [False], [None, "f4", "i2"]):
        for axis in (0, -1, 1):
            assert_like_numpy(lambda m, o=options, axis=axis: m.linspace(*ends, *o, axis))
    for num in (1, 7, -1, 2.5, None, 2**62):
        assert_like_numpy(lambda m, num=num: m.linspace(*ends, num, retstep=True))


def test_linspace_of_narrow_ends_rounds_once():
    start = np.float32([0.1, 3])
    assert_same_array(nf.linspace(start, 7.7), np.linspace(start.astype(float), 7.7, dtype="f4"))


def test_linspace_of_complex_ends():
    assert_like_numpy(lambda m: m.linspace(1j, [2, 4 - 3j], 5, retstep=True))


@pytest.mark.parametrize("base", [10.0, 2, [2.0, 3.0], [[2], [3], [5]]])
def test_logspace(base):
    for ends, endpoint, axis in itertools.product([(0, 3), ([-1, 1], 2.5)], [True, False], [0, -1]):
        got = np.asarray(nf.logspace(*ends, 7, endpoint, base, axis=axis))
        want = np.logspace(*ends, 7, endpoint, base, axis=axis)
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_array_max_ulp(got, want, 1)
    assert_like_numpy(lambda m: m.logspace(0, 3, 4, base=base, dtype="i4"))
