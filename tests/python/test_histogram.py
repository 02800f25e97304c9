"""histogram gives NumPy's edges and counts, bit for bit, wherever NumPy's do not overflow."""

from fractions import Fraction

import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.dtypes import F16, F32, F64, FLOATS, FORMATS, INTEGERS, SIGNED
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
        ({"weights": [1, 1, 1]}, "weights have shape"),
        ({"bins": "auto"}, "not the rule 'auto'"),
        ({"bins": [0, np.nan]}, "monotonically"),
        ({"range": (1, 1 + 1e-15)}, "cannot cut"),
        ({"bins": 2**63 - 1}, "too (large|big)"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=f"^histogram: .*{cause}"):
        nf.histogram([1, 2], **options)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_range_wider_than_its_dtype(dtype):
    unit = 2.0 ** (FORMATS[dtype].top - 16)
    x = (np.array([-40960, -100, 100, 30000, 40960]) * unit).astype(dtype)
    for ends in (None, x[[0, -1]], x[[0, -1]].tolist()):
        counts, edges = nf.histogram(x, 4, ends)
        assert_same_bits(edges, (np.array([-2, -1, 0, 1, 2]) * (20480 * unit)).astype(dtype))
        assert counts.tolist() == [1, 1, 1, 2]
    for bins in (1, x[[0, -1]]):
        assert nf.histogram(x, bins, density=True)[0] == float(1 / (81920 * Fraction(unit)))
    counts, edges = nf.histogram(x, 77)
    values, edges = x.astype(F64), edges.astype(F64)
    assert counts.tolist() == np.histogram(values, edges)[0].tolist()
    even = np.linspace(-40960, 40960, 78)
    assert np.abs(edges / unit - even).max() <= 2.0 ** (18 - FORMATS[dtype].precision)


@pytest.mark.parametrize("dtype", SIGNED, ids=str)
def test_the_widths_of_integer_bins_do_not_wrap(dtype):
    edges = np.array([np.iinfo(dtype).min, 0, 1], dtype)
    density, _ = nf.histogram(np.array([-1, 0], dtype), edges, density=True)
    assert density.tolist() == [0.5 / -int(edges[0]), 0.5]


def test_a_density_does_not_overflow_on_the_way():
    assert nf.histogram(np.zeros(64), [0, 2.0**-1020], density=True)[0] == 2.0**1020


@pytest.mark.parametrize(("dtype", "end"), [("f2", 1e5), ("f4", 1e39)])
def test_a_range_that_ends_beyond_the_dtype(dtype, end):
    density, edges = nf.histogram(np.array([-1, 0, 1, 2], dtype), 2, (-end, end), density=True)
    assert edges.tolist() == [-end, 0, end]
    assert density.tolist() == pytest.approx([0.25 / end, 0.75 / end], rel=1e-15)
