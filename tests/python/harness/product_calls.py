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
