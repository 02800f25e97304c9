"""Making the same call in NumPy and in ndfold, and comparing all that can be seen of it."""

import numpy as np
import pytest

import ndfold as nf


def assert_same_array(got, want):
    """The same values, shape and dtype, in either byte order."""
    got, want = np.asarray(got), np.asarray(want)
    assert (got.shape, got.dtype.name) == (want.shape, want.dtype.name)
    assert got.astype(want.dtype).tobytes() == want.tobytes()


def assert_like_numpy(call, source=None):
    """`call(module)` gives the same arrays or kind of error, and shares `source` alike."""
    try:
        want = call(np)
    except (ValueError, TypeError, IndexError, OverflowError, ZeroDivisionError) as error:
        with pytest.raises(type(error)):
            call(nf)
        return
    got = call(nf)
    assert isinstance(got, tuple) == isinstance(want, tuple)
    for ours, theirs in zip(got, want, strict=True) if isinstance(want, tuple) else [(got, want)]:
        assert_same_array(ours, theirs)
        if source is not None and isinstance(theirs, np.ndarray):
            assert np.shares_memory(ours, source) == np.shares_memory(theirs, source)


def numbered(*shape, dtype=np.int32):
    """An array whose elements tell their places."""
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return np.asarray(values * (1 - 2j) if np.dtype(dtype).kind == "c" else values).astype(dtype)
