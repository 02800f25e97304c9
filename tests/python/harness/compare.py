"""The suite's one comparison: shape, dtype and every bit."""

import numpy as np

from harness.dtypes import bits_of


def difference(got, want):
    """How two arrays or exception types differ, in words. Empty if they are the same."""
    if isinstance(got, type) or isinstance(want, type):
        return "" if got is want else f"got {got}, want {want}"
    if got.dtype != want.dtype or got.shape != want.shape:
        return f"got {got.dtype} {got.shape}, want {want.dtype} {want.shape}"
    if got.tobytes() == want.tobytes():
        return ""
    got, want = got.ravel(), want.ravel()
    wrong = np.flatnonzero(bits_of(got) != bits_of(want))
    first = wrong[0]
    return (
        f"{wrong.size} of {want.size} differ; at {first} got {got[first]} "
        f"({bits_of(got)[first]:#x}), want {want[first]} ({bits_of(want)[first]:#x})"
    )


def assert_same_bits(got, want):
    message = difference(np.asarray(got), np.asarray(want))
    assert not message, message
