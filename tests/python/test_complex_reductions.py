"""Reductions of complex values, against exact fractions."""

import math

import numpy as np
import pytest

import ndfold as nf
from harness import data, rationals
from harness.compare import assert_same_bits
from harness.dtypes import F32, F64
from harness.rationals import by_slice, complex_of, quotient, total

PATTERNS = [((3, 131), 1), ((21, 19), 0), ((35, 3), 1), ((270, 3), 0), ((5, 4, 3), (0, 2))]


def assert_same_parts(got, real, imag):
    assert_same_bits(np.real(got), real)
    assert_same_bits(np.imag(got), imag)


def views_of(z):
    swapped = z.astype(z.dtype.newbyteorder())
    return z, np.asfortranarray(z), np.repeat(z, 2, -1)[..., ::2], swapped


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("kind", data.FLOAT_KINDS, ids=lambda kind: kind.__name__)
def test_correctly_rounded_statistics(kind, dtype):
    def squares(root):
        return lambda a, b: quotient(total(lambda x, y: x * x + y * y, a, b), 1, dtype, root)

    for shape, axis in PATTERNS:
        parts = [data.make(kind, dtype, shape, axis, seed) for seed in (0, 1)]
        sums = [
            by_slice(lambda x: quotient(total(lambda a: a, x), 1, dtype), dtype, axis, p)
            for p in parts
        ]
        means = [
            by_slice(lambda x: quotient(total(lambda a: a, x), len(x), dtype), dtype, axis, p)
            for p in parts
        ]
        statistics = (
            rationals.complex_spread(dtype),
            rationals.complex_spread(dtype, 1, True),
            squares(False),
            squares(True),
        )
        variance, deviation, energy, norm = (by_slice(s, dtype, axis, *parts) for s in statistics)
        for z in views_of(complex_of(*parts)):
            assert_same_parts(nf.sum(z, axis), *sums)
            assert_same_parts(nf.mean(z, axis), *means)
            assert_same_bits(nf.var(z, axis), variance)
            assert_same_bits(nf.std(z, axis, ddof=1), deviation)
            assert_same_bits(nf.sum_of_squares(z, axis), energy)
            assert_same_bits(nf.linalg.vector_norm(z, axis=axis), norm)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize(
    "kind", [data.normal, data.cancelling, data.whole_range], ids=lambda k: k.__name__
)
def test_paired_statistics(kind, dtype):
    a, b = (data.make(kind, dtype, (7, 45), 1, seed) for seed in (0, 1))
    c, d = (data.make(data.normal, dtype, (45,), 0, seed) for seed in (2, 3))
    x, y = complex_of(a, b), complex_of(c, d)

    def summed(term, divisor=1):
        return by_slice(lambda *v: quotient(total(term, *v), divisor, dtype), dtype, 1, a, b, c, d)

    real = summed(lambda a, b, c, d: a * c + b * d)
    assert_same_parts(nf.vecdot(x, y), real, summed(lambda a, b, c, d: a * d - b * c))
    assert_same_parts(nf.vecdot(y, x), real, summed(lambda a, b, c, d: b * c - a * d))
    distances = summed(lambda a, b, c, d: (a - c) ** 2 + (b - d) ** 2, 44)
    assert_same_bits(nf.var(x, 1, ddof=1, mean=y), distances)
    means = [by_slice(rationals.weighted_mean(dtype), dtype, 1, part, c) for part in (a, b)]
    assert_same_parts(nf.average(x, 1, c), *means)


SAMPLE = np.array(
    [[1 + 2j, complex(np.nan, 1), 0, 4j], [3, complex(5, np.nan), -1 - 1j, 2]], np.complex64
)


@pytest.mark.parametrize(
    "name", ["sum", "mean", "var", "std", "nansum", "nanmean", "nanvar", "nanstd", "any", "all"]
)
def test_options_are_numpys(name):
    for options in [
        {},
        {"axis": 1},
        {"axis": 1, "where": np.array([True, False, True, True]), "keepdims": True},
    ]:
        np.testing.assert_allclose(
            getattr(nf, name)(SAMPLE, **options),
            getattr(np, name)(SAMPLE, **options),
            rtol=1e-6,
            strict=True,
        )


def test_counts_initial_and_skipping():
    assert nf.count_nonzero(SAMPLE, 1).tolist() == [3, 4]
    assert nf.nansum(SAMPLE, 1, initial=1 - 1j).tolist() == [2 + 5j, 5 - 2j]
    assert nf.nanaverage(SAMPLE, 1, [1, 9, 1, 2]).tolist() == [0.25 + 2.5j, 1.5 - 0.25j]
    found = nf.describe(
        np.append(SAMPLE, math.inf), ("count", "nan_count", "inf_count", "sum"), skip="nonfinite"
    )
    assert found == {"count": 6, "nan_count": 2, "inf_count": 1, "sum": 5 + 5j}
    masked = np.ma.masked_invalid(SAMPLE)
    assert nf.sum(masked, 1).tolist() == masked.sum(1).tolist()


def test_dtype_casts_first():
    z = np.array([1 + 2.0**-30 + 1j, -1 + 1j])
    assert (nf.sum(z), nf.sum(z, dtype=np.complex64)) == (2.0**-30 + 2j, 2j)
    assert nf.mean([1, 2], dtype=np.complex64).dtype == np.complex64
    assert nf.mean([1, 2], dtype=np.complex64) == 1.5
    assert_same_bits(nf.var([1, 2], dtype=np.complex64), np.float32(0.25))
    assert_same_bits(nf.linalg.vector_norm([3, 4], dtype=np.complex64), np.float32(5))
    assert_same_bits(
        nf.linalg.vector_norm(np.complex64([3, 4j]), dtype=np.complex128), np.float64(5)
    )


def test_out_takes_the_one_rounding():
    z = np.array([1, 2.0**-24, 2.0**-60]) * (1 + 1j)
    assert nf.sum(z, out=np.empty((), np.complex64)) == (1 + 2.0**-23) * (1 + 1j)


@pytest.mark.parametrize(
    ("call", "want"),
    [
        (lambda z: nf.sum(z, dtype=F64), 4),
        (lambda z: nf.mean(z, out=np.empty(())), 2),
        (lambda z: nf.var(z, dtype=F32), 1),
        (lambda z: nf.linalg.matrix_norm(z[None], ord=1, dtype=F32), 3),
    ],
)
def test_dropping_imaginary_parts_warns(call, want):
    with pytest.warns(np.exceptions.ComplexWarning):
        assert call(np.array([1 + 5j, 3 - 2j])) == want


@pytest.mark.parametrize("function", [nf.min, nf.argmax, nf.ptp, nf.minmax])
def test_complex_values_have_no_extremes(function):
    with pytest.raises(TypeError, match="complex64"):
        function(SAMPLE)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize(
    "integers",
    [np.int64([2**53 + 1, -(2**53), -(2**63), 2**63 - 1]), np.uint64([2**64 - 1, 2**64 - 4, 3, 1])],
    ids=["int64", "uint64"],
)
def test_64_bit_integers_beside_complex_values_stay_exact(integers, dtype):
    z = np.array([[1 + 1j, 1 - 1j, 1 + 2j, 1 - 2j], [1 - 1j, -1 + 1j, 2j, 1]], dtype)
    whole = integers.tolist()
    real, imag = (
        np.float64([sum(n * int(v) for n, v in zip(whole, row, strict=True)) for row in part])
        for part in (z.real, z.imag)
    )
    for many in (integers, np.tile(integers, (3, 2, 1))):
        assert_same_parts(nf.vecdot(many, z).reshape(-1, 2)[0], real, imag)
        assert_same_parts(nf.vecdot(z, many).reshape(-1, 2)[0], real, 0 - imag)
    want = (whole[0] - whole[1]) / (whole[0] + whole[1])
    assert nf.average(z[1, :2], weights=integers[:2]).real == want

    nearest = integers.astype("c16") + 1j
    squares = sum((int(v) - n) ** 2 + 1 for n, v in zip(whole, nearest.real, strict=True))
    assert nf.var(nearest, mean=integers) == squares / 4
    assert nf.var(nearest[:1], mean=whole[0]) == 2
