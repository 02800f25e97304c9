"""Calls of matrix products, for any framework that has them."""

import itertools

import numpy as np

from harness.differential import sample

# Pairs that fit for some functions and not for others.
SHAPES = [
    *(((), ()), ((), (3,)), ((2, 3), ()), ((3,), (3,)), ((3,), (2,)), ((2, 3), (3,))),
    *(((3,), (3, 2)), ((2, 3), (3, 4)), ((2, 3), (4, 3)), ((2, 3), (3, 2)), ((2, 0), (0, 3))),
    *(((0, 3), (3, 2)), ((2, 4, 3), (2, 3, 2)), ((1, 4, 3), (2, 3, 2)), ((3, 4, 3), (2, 3, 2))),
    *(((2, 4, 3), (3, 2)), ((3,), (2, 3, 2))),
]
PAIRED_AXES = [
    *(0, 1, 2, 4, ([1], [0]), ([-1, 1], [1, 0]), ((), ()), [[0], [-1]]),
    *(([0], [0]), ([3], [0]), ([1, 2], [0]), ([1, 1], [0, 0])),
]


def compare_shapes(peer, name):
    for left, right in SHAPES:
        peer.compare(name, sample("complex64", left), sample("complex64", right))


def compare_dtypes(peer, name, dtypes, shapes=((2, 2), (2, 2)), partners=("float32",)):
    for dtype in dtypes:
        for other in (dtype, *partners):
            peer.compare(name, sample(dtype, shapes[0]), sample(other, shapes[1]))
    wraps = (np.full(shape, 100, np.int8) for shape in shapes)
    peer.compare(name, *wraps)


def compare_axes(peer, name, keyword="axes", more=()):
    for axes in (*PAIRED_AXES, *more):
        peer.compare(name, sample(), sample(shape=(3, 4, 2)), **{keyword: axes})
    peer.compare(name, sample(shape=(2, 1)), sample(shape=(3, 2)), **{keyword: 1})


def compare_outs(peer, name, shapes, result):
    kinds = ("bool", "int32", "float32", "float64")
    for dtype, stored in itertools.product(kinds[:3], kinds):
        operands = (sample(dtype, shape) for shape in shapes)
        peer.compare(name, *operands, out=np.zeros(result, stored))


VARIABLES = np.float32([[1, 2, 4, 3], [3, 5, 8, 1]])
COUNTS, SHARES = np.int32([1, 0, 2, 3]), np.float32([0.5, 1, 2, 1])


def compare_covariances(peer, dtypes):
    for name in ("cov", "corrcoef"):
        for dtype in dtypes:
            peer.compare(name, (VARIABLES % 3).astype(dtype))
        for x in (VARIABLES[0], VARIABLES[:1], VARIABLES[:, :1], VARIABLES[:0], sample()):
            peer.compare(name, x)
    for weights in (COUNTS, COUNTS[:3], COUNTS[None], SHARES, COUNTS.astype("f4")):
        peer.compare("cov", VARIABLES, fweights=weights)
    for weights in (SHARES, SHARES[:3], SHARES[None], 0 * SHARES):
        peer.compare("cov", VARIABLES, aweights=weights)
    peer.compare("cov", VARIABLES, fweights=COUNTS, aweights=SHARES)
    peer.compare("cov", VARIABLES.astype("f2"), aweights=SHARES)


def compare_options_of_covariances(peer):
    """Those that NumPy and JAX share."""
    for name in ("cov", "corrcoef"):
        peer.compare(name, VARIABLES.T, VARIABLES.T**2, False)
        peer.compare(name, VARIABLES, VARIABLES[0, :3])
        for first, second in [("f2", "f4"), ("i4", "f2"), ("u1", "i1"), ("f4", "c8")]:
            peer.compare(name, VARIABLES[0].astype(first), VARIABLES[1].astype(second))
        for dtype in ("f2", "f8", "c8", "i4"):
            peer.compare(name, VARIABLES, dtype=np.dtype(dtype))
    for options in ({"bias": True}, {"ddof": 2}, {"bias": True, "ddof": 1}):
        peer.compare("cov", VARIABLES, **options)
