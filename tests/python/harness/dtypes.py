"""The dtypes under test, and the shape of each floating format."""

from typing import NamedTuple

import ml_dtypes
import numpy as np

BOOL = np.dtype(bool)
I8, I16, I32, I64 = SIGNED = tuple(np.dtype(f"i{size}") for size in (1, 2, 4, 8))
U8, U16, U32, U64 = UNSIGNED = tuple(np.dtype(f"u{size}") for size in (1, 2, 4, 8))
F16, BF16, F32, F64 = FLOATS = tuple(map(np.dtype, ("f2", ml_dtypes.bfloat16, "f4", "f8")))
INTEGERS = SIGNED + UNSIGNED
DTYPES = (BOOL, *INTEGERS, *FLOATS)


class Format(NamedTuple):
    precision: int  # Bits of the significand, the hidden one included.
    bottom: int  # The smallest subnormal is 2**bottom.
    top: int  # Every finite value is below 2**top.


FORMATS = {
    F16: Format(11, -24, 16),
    BF16: Format(8, -133, 128),
    F32: Format(24, -149, 128),
    F64: Format(53, -1074, 1024),
}


def bits_of(x):
    """The same memory as unsigned integers, which copy and compare with no interpretation."""
    return x.view(f"u{x.itemsize}")
