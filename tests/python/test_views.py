"""Views against NumPy's: values, shapes, shared memory and errors."""

import itertools
import math

import numpy as np
import pytest

import ndfold as nf
from harness.layouts import LAYOUTS
from harness.like_numpy import assert_like_numpy, assert_same_array, numbered
from ndfold._ndfold_core import apply, find_op

INDEX = find_op("index", gives_scalars=False)
AXES = range(-5, 5)
AXIS_LISTS = [None, (), *AXES, (0, 2), (-1, 1), (1, 1), (0, -4), (3, 0, 2, 1), (0, 9)]
SHAPES = [(), 24, -1, (4, 6), (2, -1), (2, 2, 3, 2), (1, 6, 1, 4, 1), (2, 12), (3, 8), (5, -1)]
SHAPES += [(-1, -1), (0, -1), (2**62, 4), [2, 3, 4], np.array([6, 2, 2]), 24.0, 2**70, (1,) * 65]

ARGUMENTS = {
    "reshape": itertools.product(SHAPES, "CF"),
    "ravel": ["C", "F", "X"],
    "expand_dims": [(axes,) for axes in AXIS_LISTS],
    "squeeze": [(axes,) for axes in AXIS_LISTS],
    "flip": [(axes,) for axes in AXIS_LISTS],
    "transpose": [(axes,) for axes in AXIS_LISTS],
    "permute_dims": [(axes,) for axes in itertools.permutations((0, 1, -2, 3))],
    "matrix_transpose": [()],
    "swapaxes": itertools.product(AXES, AXES),
    "moveaxis": [*itertools.product(AXIS_LISTS[1:], repeat=2), (None, 0), (0, None)],
    "rollaxis": itertools.product(AXES, range(-5, 6)),
    "diagonal": itertools.product((-9, -2, -1, 0, 1, 3, 9), (0, 2, -1, 4), (0, 1, 2, 3)),
    "broadcast_to": [(s,) for s in [(2, 1, 3, 4), (5, 2, 0, 3, 4), (2, 7, 3, 4), (2, -1, 3, 4), 4]],
    "real": [()],
    "imag": [()],
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_views_match_numpy(name):
    block = numbered(2, 1, 3, 4)
    arrays = [layout(block) for layout in LAYOUTS] + [block[:0], block[0, 0, 0]]
    for arguments, x in itertools.product(ARGUMENTS[name], arrays):
        assert_like_numpy(lambda m, x=x, a=arguments: getattr(m, name)(x, *a), x)


def test_reshape_copies_exactly_when_numpy_does():
    rng = np.random.default_rng(0)
    base = numbered(4, 6, 4, 6)
    for _ in range(1500):
        x = base[
            tuple(
                slice(rng.choice([0, 0, 0, 2]), None, rng.choice([1, 1, 1, 2, -1])) for _ in "abcd"
            )
        ]
        x = x.transpose(rng.permutation(4)) if rng.random() < 0.3 else x
        shape = [1]
        for factor in rng.integers(1, 7, 4).tolist():
            shape += [factor] * (x.size % (math.prod(shape) * factor) == 0)
        shape[0] = -1
        shape = rng.permutation(shape).tolist()
        options = {"order": "CF"[rng.integers(2)], "copy": [None, True, False][rng.integers(3)]}
        assert_like_numpy(lambda m, x=x, s=shape, o=options: m.reshape(x, s, **o), base)


def index(module, x, key):
    return x[key] if module is np else apply(INDEX, x, index=key)


def test_slices_match_numpy():
    x = numbered(5)
    bounds = [None, -(10**30), -6, -5, -1, 0, 2, 4, 5, 2**63]
    for part in itertools.product(bounds, bounds, [None, 2, 7, -1, -3, 0, 10**30, -(2**63)]):
        assert_like_numpy(lambda m, key=(slice(*part),): index(m, x, key), x)


@pytest.mark.parametrize("shape", [(), (3,), (2, 0, 3), (3, 2, 4)])
def test_keys_match_numpy(shape):
    x = numbered(*shape)
    parts = [0, -1, np.int8(2), -4, slice(1, None), slice(None, None, -2), None, ...]
    for length in range(5):
        for key in itertools.product(parts, repeat=length):
            assert_like_numpy(lambda m, key=key: index(m, x, key), x)


@pytest.mark.parametrize(
    "part", [1.0, True, np.True_, [0], np.array([0]), np.array(True), nf.asarray([0]), "a", (0,)]
)
def test_a_view_takes_only_basic_indices(part):
    with pytest.raises(IndexError, match="an index is made of"):
        index(nf, numbered(3), (part,))


def test_indices_past_the_limits():
    with pytest.raises(IndexError, match="index -4 is out of bounds for axis 1 with size 3"):
        index(nf, numbered(2, 3), (0, -4))
    with pytest.raises(IndexError, match="64 bits"):
        index(nf, numbered(3), (2**64,))
    with pytest.raises(IndexError, match="64 dimensions"):
        index(nf, numbered(3), (None,) * 64)
    with pytest.raises(TypeError):
        index(nf, numbered(3), (slice(0.5, None),))
    with pytest.raises(MemoryError):
        nf.unstack(np.empty((2**40, 0)))


@pytest.mark.parametrize("dtype", ["c8", "c16", ">c8", ">c16"])
def test_complex_parts_are_views(dtype):
    x = numbered(3, 4, dtype=dtype)[::-1, 1:]
    assert_like_numpy(lambda m: (m.real(x), m.imag(x)), x)


def test_several_results_come_as_a_tuple():
    x = numbered(1, 3, 0)
    for axis in range(-4, 4):
        assert_like_numpy(lambda m, axis=axis: m.unstack(x, axis=axis), x)
    x = numbered(3, 1)
    for others in [(), (2.5,), (numbered(4), [[[1]]]), (numbered(2, 2),)]:
        assert_like_numpy(lambda m, others=others: m.broadcast_arrays(x, *others), x)
    assert nf.broadcast_arrays() == nf.broadcast_shapes() == ()
    assert nf.broadcast_shapes((3, 1), 4, [2, 1, 1]) == (2, 3, 4)


def test_writes_reach_the_source_unless_it_is_read_only():
    x = numbered(2, 3)
    nf.flip(nf.transpose(x))[0, 0] = 50
    assert x[1, 2] == 50
    for view in (nf.broadcast_to(x, (2, 3)), nf.diagonal(x), nf.imag(x)):
        assert not view.flags.writeable
    x.flags.writeable = False
    assert not nf.reshape(x, -1).flags.writeable
    assert nf.reshape(x, -1, copy=True).flags.writeable


def test_a_view_outlives_its_source():
    view = nf.flip(nf.asarray(numbered(100_000)))
    assert isinstance(view, nf.Tensor)
    assert_same_array(view, numbered(100_000)[::-1])


def test_views_of_more_elements_than_memory_holds():
    huge = nf.broadcast_to(numbered(2), (2**29, 2**29, 2))
    assert nf.flip(nf.reshape(huge, (-1, 2)))[2**57, 0] == 1
