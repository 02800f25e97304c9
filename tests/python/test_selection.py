"""Indexing by arrays of positions and by masks."""

import random

import numpy as np
import pytest

import ndfold as nf
from harness.layouts import COPIES
from harness.like_numpy import assert_like_numpy, assert_same_array, numbered


def random_key(rng, shape):
    draw = np.random.default_rng(rng.getrandbits(32))
    key, axis, count = [], 0, rng.randint(0, 3)
    while axis < len(shape) and rng.random() < 0.9:
        extent, width = shape[axis], rng.randint(0, 2)
        positions = draw.integers(-extent, extent, rng.choice([count, (2, 1), 1]), np.int8)
        part, covered = rng.choice(
            [
                *[(positions, 1), (positions.tolist(), 1), (rng.randrange(-extent, extent), 1)],
                (draw.random(shape[axis : axis + width]) < 0.5, width),
                (slice(None, None, rng.choice([1, -1, 2])), 1),
                rng.choice([(None, 0), (True, 0), (..., width)]),
            ]
        )
        key.append(part)
        axis += covered
    return tuple(key)


@pytest.mark.parametrize("layout", COPIES)
def test_random_keys_read_and_write_as_in_numpy(layout):
    rng = random.Random(layout.__name__)
    for _ in range(400):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(1, 4))]
        x, key = numbered(*shape), random_key(rng, shape)
        tensor = nf.asarray(layout(x))
        try:
            want = x[key]
        except IndexError:
            with pytest.raises(IndexError):
                tensor[key]
            continue
        assert_same_array(tensor[key], want)
        x[key] = tensor[key] = -1 - numbered(*want.shape[rng.randint(0, 1) :])
        assert_same_array(tensor, x)


def test_masks_made_of_tensors():
    x = nf.arange(6.0).reshape(2, 3)
    assert x[x > 2].tolist() == [3, 4, 5]
    x[x > 2] *= 2
    x[:, nf.asarray([True, False, False])] = -1
    assert x.tolist() == [[-1, 1, 2], [-1, 8, 10]]


def test_a_selection_is_a_row_major_copy():
    x = numbered(2, 3, 4)
    got = np.asarray(nf.asarray(x)[:, [0, 1]])
    assert got.flags.c_contiguous
    assert not np.shares_memory(got, x)


def test_the_key_and_the_value_may_be_the_target():
    x = nf.asarray([2, 0, 1])
    x[x] = x[::-1]
    assert x.tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    "key",
    [
        *([], [[]], [2], [-3], [0.5], [2**70], ["a"], [True], [[0], [0, 1]], ([0, 1], [0, 1, 2])),
        *(([0], [0], [0]), (..., [0], ...), np.zeros(0), np.ones((2, 3, 1), bool), ([0], 1.0)),
    ],
    ids=repr,
)
def test_odd_and_bad_keys(key):
    def write(xp):
        x = xp.asarray(numbered(2, 3))
        x[key] = 9
        return x

    assert_like_numpy(lambda xp: xp.asarray(numbered(2, 3))[key])
    assert_like_numpy(write)


def test_a_refused_write_changes_nothing():
    x = nf.zeros(3, nf.int8)
    for key, value, error in [
        ([0, 3], 1, IndexError),
        (np.uint64([0, 2**64 - 1]), 1, IndexError),
        ([0, 1], [1, 2, 3], ValueError),
        ([0], 300, OverflowError),
    ]:
        with pytest.raises(error):
            x[key] = value
    with pytest.raises(ValueError, match="read-only"):
        nf.broadcast_to(x, (1, 3))[[0]] = 1
    assert x.tolist() == [0, 0, 0]
