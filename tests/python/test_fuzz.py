"""Seeded random shapes, strides, axes and options."""

import itertools
import math
import secrets
import time

import numpy as np
import pytest

from harness import data, groups, layouts
from harness.dtypes import BOOL, DTYPES, FLOATS
from harness.op_table import taking
from harness.runner import THREAD_COUNTS, check
from harness.windows import check_random_windows

EXTENTS = (0, *(1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 33, 64, 130, 1025) * 3)
SMALL = range(6000)
# Enough to be split into tiles and between threads.
LARGE = range(50_000, 150_000)


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_shape(rng, sizes):
    while True:
        shape = tuple(pick(rng, EXTENTS) for _ in range(rng.integers(1, 6)))
        if math.prod(max(n, 1) for n in shape) in sizes:
            return shape


def scattered(rng, x):
    """A copy with its axes stored in any order, each with a step of its own."""
    order, steps = rng.permutation(x.ndim), rng.choice([1, 1, 1, -1, 2, -3], x.ndim)
    memory = np.ones((np.abs(steps) * x.shape)[order], x.dtype).transpose(np.argsort(order))
    view = memory[tuple(slice(None, None, step) for step in steps)]
    view[...] = x
    return view


def random_options(rng, x):
    mask_shape = tuple(pick(rng, (1, n, n)) for n in x.shape[rng.integers(x.ndim) :])
    choices = {
        "keepdims": True,
        "dtype": pick(rng, DTYPES[1:]),
        "out": pick(rng, FLOATS),
        "where": scattered(rng, data.make(data.odd_bytes, BOOL, mask_shape)),
        pick(rng, ("initial", "ddof")): pick(rng, (0, 1, 3)),
    }
    return {name: value for name, value in choices.items() if rng.random() < 0.25}


def check_random_calls(device, seed):
    rng = np.random.default_rng(seed)
    for sizes in [SMALL] * 24 + [LARGE]:
        shape, dtype = random_shape(rng, sizes), pick(rng, DTYPES + FLOATS * 2)
        axis = tuple(rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist())
        kind = pick(rng, (data.mixed, pick(rng, data.kinds_of(dtype))))
        x = data.make(kind, dtype, shape, axis, seed)
        options = random_options(rng, x)
        # With no values and a bad dtype, either of two errors would be right.
        ops = [op for op in taking(*options) if x.size or not op.needs_values]
        check(
            device,
            ops,
            x,
            layouts=(lambda array: scattered(rng, array), pick(rng, layouts.LAYOUTS)),
            threads=[pick(rng, THREAD_COUNTS)],
            note=f"seed {seed}, {kind.__name__}",
            axis=axis,
            **options,
        )


def check_random_groups(seed):
    rng = np.random.default_rng(seed)
    for sizes in [range(2000)] * 8 + [LARGE]:
        shape, dtype = random_shape(rng, sizes), pick(rng, DTYPES + FLOATS * 2)
        axis = tuple(
            sorted(rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist())
        )
        kind, size = (
            pick(rng, data.kinds_of(dtype)),
            pick(rng, (1, 2, 7, 40)[: 2 if sizes is LARGE else 4]),
        )
        x = data.make(kind, dtype, shape, axis, seed)
        choices = {
            "where": scattered(rng, data.make(data.odd_bytes, BOOL, shape[-1:])),
            "weights": scattered(rng, data.make(data.mixed, pick(rng, DTYPES), shape, axis, seed)),
            "skip": pick(rng, ("nan", "nonfinite")),
            "ddof": pick(rng, (1, 2.5)),
        }
        options = {name: value for name, value in choices.items() if rng.random() < 0.3}
        names = set(rng.choice(groups.PLAIN, 3).tolist())
        groups.check(
            x,
            groups.make_labels(pick(rng, groups.LABELLINGS), shape, axis, size, seed),
            axis,
            size,
            sorted(names | {pick(rng, groups.WEIGHTED)} if "weights" in options else names),
            layouts=(lambda array: scattered(rng, array), pick(rng, layouts.COPIES)),
            threads=[pick(rng, THREAD_COUNTS)],
            note=f"seed {seed}, {kind.__name__}",
            **options,
        )


@pytest.mark.parametrize("seed", range(20))
def test_random_calls(device, seed):
    check_random_calls(device, seed)


@pytest.mark.parametrize("seed", range(12))
def test_random_groups(seed):
    check_random_groups(seed)


def test_fresh_seeds_for_as_long_as_asked(device, request):
    end = time.monotonic() + 60 * request.config.getoption("--fuzz-minutes")
    if time.monotonic() >= end:
        pytest.skip("needs --fuzz-minutes")
    first = secrets.randbits(32)
    for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first)):
        check_random_calls(device, seed)
        check_random_groups(seed)
        check_random_windows(seed)
    print(f"seeds {first} to {seed}")
