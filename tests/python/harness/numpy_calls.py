"""Calls that NumPy and `jax.numpy` both take."""

import numpy as np

from harness.differential import (
    AXES,
    AXES_OF_SCALAR,
    DTYPES,
    EMPTY,
    MATRIX_ORDERS,
    SPECIAL,
    WEIGHT_SHAPES,
    sample,
)

_PLAIN = "sum prod mean var std min max argmin argmax cumsum cumprod median quantile percentile"
REDUCTIONS = [
    *_PLAIN.split(),
    *(f"nan{name}" for name in _PLAIN.split()),
    *("amin", "amax", "ptp", "any", "all", "count_nonzero", "average"),
    *("cumulative_sum", "cumulative_prod", "linalg.vector_norm", "linalg.norm"),
]


def compare_reduction(peer, name, dtypes=DTYPES):
    q = (0.25,) if name.endswith(("quantile", "percentile")) else ()
    for dtype in dtypes:
        peer.compare(name, sample(dtype), *q, axis=1)
    for axis in AXES:
        peer.compare(name, sample(), *q, axis=axis)
    for axis in AXES_OF_SCALAR:
        peer.compare(name, sample(shape=()), *q, axis=axis)
    for shape, axis in EMPTY:
        peer.compare(name, sample(shape=shape), *q, axis=axis)
    for values in SPECIAL:
        peer.compare(name, values, *q)
    peer.compare(name, sample(), *q, axis=1, keepdims=True)


def compare_matrix_norms(peer):
    for order in [*MATRIX_ORDERS, None, 0, 3]:
        for dtype in ("int32", "float32", "complex64"):
            peer.compare("linalg.matrix_norm", sample(dtype), ord=order, keepdims=True)
        for shape in [(3,), (0, 3), (3, 0), (0, 2, 2)]:
            peer.compare("linalg.matrix_norm", sample(shape=shape), ord=order)
        for shape in [(4,), (3, 4), (2, 3, 4), (0,)]:
            peer.compare("linalg.norm", sample(shape=shape), order)
        peer.compare("linalg.norm", sample(), order, (2, 0))
    peer.compare("linalg.matrix_norm", sample(), ord="other")


def compare_options(peer, dtypes=DTYPES):
    x, pair = sample(), np.float32([1, 2])
    for name in ("sum", "prod", "max", "nanmin"):
        peer.compare(name, x, 1, initial=2, where=x > 1)
        peer.compare(name, x, 1, where=x > 1)
    for name in ("mean", "var", "any", "all"):
        peer.compare(name, x, 1, where=x > 1)
    for name in ("var", "std", "nanvar"):
        for lost in (0.5, 1, 2, 3):
            peer.compare(name, pair, ddof=lost)
            peer.compare(name, x, 1, ddof=lost, where=x > 0.5)
        peer.compare(name, x, 1, mean=np.ones((2, 1, 4), np.float32))
    peer.compare("var", pair, correction=1)
    peer.compare("var", pair, ddof=1, correction=1)
    for weights in (np.float32([1, 2, 3]), np.float32([1, -1, 0]), np.int32([1, 2, 3]), x):
        peer.compare("average", x - x[0], 1, weights, True)
    for shape in WEIGHT_SHAPES:
        for axis in (None, 1, -1, (), (1, 2), (2, 1), (0, 1, 2)):
            peer.compare("average", x, axis, sample(shape=shape))
    for method in ("linear", "lower", "higher", "nearest", "midpoint", "other"):
        peer.compare("quantile", x, np.float32([0.1, 0.6]), 2, method=method)
    for dtype in dtypes:
        peer.compare("trace", sample(dtype), 1, 1, 2)
        peer.compare("linalg.trace", sample(dtype))
        peer.compare("vecdot", sample(dtype), sample(dtype), axis=1)
    for dtype in ("int32", "float32"):
        peer.compare("histogram", sample(dtype), 4)
        peer.compare("histogram", sample(dtype), 4, (0, 8), density=True)
    peer.compare("cumulative_sum", x, axis=1, include_initial=True)
