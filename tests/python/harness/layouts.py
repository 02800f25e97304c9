"""Ways to lay an array out in memory."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from harness.dtypes import BF16, bits_of

# Fills the memory round and between the elements. It is large and finite in every dtype, so an op
# that reads it gives a wrong answer even if it skips NaN.
GUARD_BYTE = 0x7B
GUARD_BYTES = 128


def _copy(x, order=None, step=1, padding=0, misalignment=0):
    """A copy whose axes are stored in `order`, outermost first."""
    order = list(range(x.ndim) if order is None else order)
    strides, extent = [0] * x.ndim, x.itemsize * step
    for axis in reversed(order):
        strides[axis] = extent
        extent = extent * x.shape[axis] + padding * x.itemsize * (x.shape[axis] > 1)
    memory = np.full(extent + 2 * GUARD_BYTES, GUARD_BYTE, np.uint8)
    copy = np.ndarray(x.shape, x.dtype, memory, GUARD_BYTES + misalignment, strides)
    bits_of(copy)[...] = bits_of(x)
    return copy


def row_major(x):
    return _copy(x)


def fortran(x):
    return _copy(x, order=reversed(range(x.ndim)))


def permuted(x):
    """Gaps after each row keep the axes from being merged."""
    return _copy(x, order=np.roll(range(x.ndim), 1) if x.ndim > 2 else None, padding=3)


def _flipped(x, axes):
    flip = (*(slice(None, None, -1 if a in axes else 1) for a in range(x.ndim)), ...)
    return _copy(x[flip])[flip]


def negative(x):
    return _flipped(x, range(x.ndim))


def partly_negative(x):
    return _flipped(x, range(0, x.ndim, 2))


def stepped(x):
    return _copy(x, step=2)


def unaligned(x):
    return _copy(x, misalignment=1)


def byte_swapped(x):
    if x.dtype == BF16:  # ml_dtypes has no other byte order.
        return _copy(x, step=3)
    return _copy(bits_of(x).byteswap()).view(x.dtype.newbyteorder())


def zero_stride_first(x):
    return np.broadcast_to(x[:1], x.shape) if x.ndim else x


def zero_stride_last(x):
    return np.broadcast_to(x[..., :1], x.shape) if x.ndim else x


def windows(x):
    """Every axis steps by one element, as in a sliding window."""
    return as_strided(_copy(x), strides=(x.itemsize,) * x.ndim, writeable=False)


# These hold the same values as their argument.
COPIES = (row_major, fortran, permuted, negative, partly_negative, stepped, unaligned, byte_swapped)
# These show some of their argument's elements several times, and so hold other values.
ALIASES = (zero_stride_first, zero_stride_last, windows)
LAYOUTS = COPIES + ALIASES
