"""histogram gives NumPy's edges and counts, bit for bit."""

import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.dtypes import F16, F32, F64, INTEGERS
from harness.like_numpy import assert_like_numpy
from harness.ordered import everywhere


@pytest.mark.parametrize("dtype", [*INTEGERS, F16, F32, F64], ids=str)
def test_edges_and_counts(dtype):
    rng = np.random.default_rng(1)
    ranges = (None, (10, 90), (-0.1, 77.7), (-300, 300), np.float32([0.1, 99.9]), (50, 50))
    for bins in (1, 7, 10, 100):
        x = rng.uniform(0, 120, 999).astype(dtype)
        for ends in ranges:
            for density in (False, True):
                x[0] = 50
                assert_like_numpy(
                    lambda m, x=x, a=(bins, ends, density): m.histogram(x, *a),
                )


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_values_on_and_beside_the_edges(dtype):
    rng = np.random.default_rng(2)
    for _ in range(100):
        ends = np.sort(rng.normal(size=2) * 10.0 ** rng.integers(-9, 9)).astype(dtype)
        bins = int(rng.integers(1, 300))
        for given in (ends, ends.tolist()):
            edges = np.histogram_bin_edges(ends, bins, given)
            x = np.concatenate([edges, *(np.nextafter(edges, end) for end in (-np.inf, np.inf))])
            assert_like_numpy(lambda m, a=(x, bins, given): m.histogram(*a))


@pytest.mark.parametrize("dtype", [np.int16, np.int64, F32])
def test_every_layout_and_thread_count(dtype):
    x = np.random.default_rng(3).normal(0, 100, (70, 31, 50)).astype(dtype)
    assert_same_bits(everywhere(lambda x: nf.histogram(x, 33)[0], x), np.histogram(x, 33)[0])


X = np.array([0.5, 1, 1, 2.5, 7, np.nan, np.inf, -np.inf])
STAMPS = 2**60 + np.array([-1, 0, 1, 5000, 2**20, 2**20 + 1])


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.histogram(X, 4, (0, 7)),
        lambda m: m.histogram(X),
        lambda m: m.histogram(X[:0]),
        lambda m: m.histogram(X[:0].astype(F32), 3),
        lambda m: m.histogram(3),
        lambda m: m.histogram(np.float32([2, 2]), np.int8(3)),
        lambda m: m.histogram(X, [0, 1, 1, 3, 7]),
        lambda m: m.histogram(X, [-np.inf, 1, np.inf]),
        lambda m: m.histogram(X, [0, 1, 7], density=True),
        lambda m: m.histogram(X, [1]),
        lambda m: m.histogram(X, [1, 1]),
        lambda m: m.histogram(X, [2, 1]),
        lambda m: m.histogram(X, [[1, 2]]),
        lambda m: m.histogram(STAMPS, 4, (2**60, 2**60 + 2**20)),
        lambda m: m.histogram(STAMPS, STAMPS[1:-1]),
        lambda m: m.histogram(STAMPS),
        lambda m: m.histogram([1.0, np.nextafter(1, 2)]),
        lambda m: m.histogram([0, 1e-320]),
        lambda m: m.histogram(X, 0),
        lambda m: m.histogram(X, 2.5),
        lambda m: m.histogram(X, 3, (2, 1)),
        lambda m: m.histogram(X, 3, (0, np.inf)),
        lambda m: m.histogram(X, 3, (0, 1, 2)),
    ],
)
def test_like_numpy(call):
    assert_like_numpy(call)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": [1, 1]}, "weights are not supported"),
        ({"bins": "auto"}, "not the rule 'auto'"),
        ({"bins": [0, np.nan]}, "monotonically"),
        ({"range": (-1e308, 1e308)}, "cannot cut"),
        ({"bins": 2**63 - 1}, "too (large|big)"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=f"^histogram: .*{cause}"):
        nf.histogram([1, 2], **options)
