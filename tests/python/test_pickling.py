"""Pickling and copying Tensors."""

import copy
import pickle
import pickletools

import numpy as np
import pytest

import ndfold as nf
from harness.dtypes import DTYPES
from harness.layouts import LAYOUTS

# Every later release must read this. It is complex64 [[1+2j], [-0.5]], at protocol 3.
STORED = (
    b"\x80\x03cndfold._pickling\nrestore\n(K\x01X\t\x00\x00\x00complex64K\x02K\x01\x86"
    b"X\x03\x00\x00\x00cpuC\x10\x00\x00\x80?\x00\x00\x00@\x00\x00\x00\xbf\x00\x00\x00\x00tR."
)


def through_pickle(x):
    return pickle.loads(pickle.dumps(x))


@pytest.mark.parametrize("duplicate", [through_pickle, copy.copy, copy.deepcopy])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_duplicate_has_the_bits_and_its_own_memory(duplicate, layout):
    rng = np.random.default_rng(0)
    for dtype in DTYPES:
        noise = rng.integers(0, 2 if dtype.kind == "b" else 256, (3, 4 * dtype.itemsize), np.uint8)
        x = layout(noise.view(dtype))
        got = duplicate(nf.asarray(x))
        assert (type(got), got.dtype, got.shape, got.writable) == (nf.Tensor, dtype, x.shape, True)
        assert np.asarray(got).tobytes() == x.astype(dtype).tobytes()
        assert not np.shares_memory(got, x)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 64])
def test_protocols_and_odd_shapes(protocol, shape):
    x = np.full(shape, 1 - 2j)
    got = pickle.loads(pickle.dumps(nf.asarray(x), protocol))
    assert (got.shape, got.tolist()) == (shape, x.tolist())


def test_the_stored_form():
    got = pickle.loads(STORED)
    assert (got.dtype, got.tolist()) == (nf.complex64, [[1 + 2j], [-0.5]])
    for order in "<>":
        x = nf.asarray(np.array([[1 + 2j], [-0.5]], f"{order}c8"))
        assert pickletools.optimize(pickle.dumps(x, 3)) == STORED


def test_a_later_version_or_a_wrong_size_is_refused():
    with pytest.raises(ValueError, match="version 2"):
        pickle.loads(STORED.replace(b"(K\x01", b"(K\x02"))
    with pytest.raises(ValueError, match="size 2"):
        pickle.loads(STORED.replace(b"K\x02K\x01", b"K\x09K\x01"))
