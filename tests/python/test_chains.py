"""Random chains of array ops beside NumPy: values, dtype, shape, errors and shared memory."""

import random

import numpy as np
import pytest

import ndfold as nf
from harness.chain_steps import STEPS, random_array

CHAINS_PER_SEED = 100
STEPS_PER_CHAIN = 12
MOST_ELEMENTS = 2000


def attempt(call, *arguments):
    try:
        with np.errstate(all="ignore"):
            return call(*arguments), None
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        return None, error


def as_ours_would_be(result, operands):
    """NumPy gives scalars for 0-d results, and lays out a new array like its operands."""
    result = np.asarray(result)
    is_view = any(np.may_share_memory(result, x) for x in operands)
    if is_view or result.size == 0:
        return result
    copy = np.array(result, order="C")
    copy.flags.writeable = result.flags.writeable
    return copy


def assert_close(got, want):
    """For the ops in which NumPy itself is off by some ulps, and differs between builds."""
    info = np.finfo(want.dtype)
    ordinary = np.isfinite(want) & np.isfinite(got)
    with np.errstate(all="ignore"):
        error = np.abs(got[ordinary] - want[ordinary])
        assert np.all(error <= 64 * info.eps * np.abs(want[ordinary]) + info.tiny)
    if want.dtype.kind == "f":
        np.testing.assert_array_equal(got[~ordinary], want[~ordinary])


def run_chain(rng):
    start = random_array(rng, [rng.choice([0, *[1, 2, 3, 4] * 4]) for _ in range(rng.randrange(5))])
    theirs, ours = [start], [nf.array(start)]
    for _ in range(STEPS_PER_CHAIN):
        picks = [rng.choice([-1, -1, rng.randrange(len(theirs))]), rng.randrange(len(theirs))]
        operands = [theirs[i] for i in picks]
        step = rng.choice(STEPS)(rng, *operands)
        note = f"{step.name} of {[(x.dtype.name, x.shape) for x in operands]}"
        want, their_error = attempt(step.call, np, *operands)
        got, our_error = attempt(step.call, nf, *(ours[i] for i in picks))
        if their_error or our_error:
            is_same_kind = our_error and isinstance(their_error, type(our_error))
            assert is_same_kind, f"{note}: {our_error!r}, but {their_error!r}"
            continue

        want = as_ours_would_be(want, operands)
        assert type(got) is nf.Tensor, note
        assert (got.dtype, got.shape) == (want.dtype, want.shape), note
        if step.is_approximate and want.dtype.kind in "fc":
            assert_close(np.asarray(got), want)
            want[...] = np.asarray(got)
        for their_earlier, our_earlier in zip(theirs, ours, strict=True):
            shared = np.shares_memory(want, their_earlier)
            assert np.shares_memory(got, our_earlier) == shared, note
        if want.size <= MOST_ELEMENTS:
            theirs.append(want)
            ours.append(got)
        # A write must show through every view, and nowhere else.
        for x, tensor in zip(theirs, ours, strict=True) if step.writes else [(want, got)]:
            np.testing.assert_array_equal(np.asarray(tensor), x, err_msg=note)


@pytest.mark.parametrize("seed", range(8))
def test_chains(seed):
    for chain in range(CHAINS_PER_SEED):
        run_chain(random.Random(seed * CHAINS_PER_SEED + chain))
