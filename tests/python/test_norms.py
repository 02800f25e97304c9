"""Vector norms of any order, matrix norms and `global_norm`, against MPFR and exact fractions."""

import itertools
import math

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import assert_same_bits
from harness.dtypes import BF16, DTYPES, F16, F32, F64, FLOATS, FORMATS
from harness.rationals import by_slice, complex_of, quotient, total
from harness.rounding import widened

ORDERS = ["fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf]


@pytest.fixture(autouse=True)
def precise_arithmetic():
    with gmpy2.context(precision=200):
        yield


def ulps(got, exact, dtype, scale=None):
    """The distance from an MPFR value, in last places of `scale`: by default, of that value."""
    form, got = FORMATS[dtype], float(got)
    if gmpy2.is_nan(exact) or math.isnan(got):
        return 0 if gmpy2.is_nan(exact) and math.isnan(got) else math.inf
    limit = gmpy2.exp2(form.top)
    got, exact, scale = (
        min(gmpy2.mpfr(v), limit) for v in (got, exact, exact if scale is None else scale)
    )
    last_place = max(gmpy2.get_exp(scale) - form.precision, form.bottom) if scale else form.bottom
    return abs(got - exact) / gmpy2.exp2(last_place)


def exact_norm(row, order):
    sizes = [abs(gmpy2.mpc(value)) for value in row]
    if any(map(gmpy2.is_nan, sizes)):
        return gmpy2.nan()
    if math.isinf(order):
        return max(sizes) if order > 0 else min(sizes)
    return gmpy2.fsum(size**order for size in sizes) ** (1 / gmpy2.mpfr(order))


HOSTILE = [
    data.normal,
    data.lognormal,
    data.whole_range,
    data.subnormal,
    data.edge_of_range,
    data.sparse,
    data.infinities,
    data.gaps,
]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("order", [3, 1.5, 0.6, 0.5, 0.01, 1e4, -0.3, -1, -2, -50])
def test_any_order_keeps_its_bound(order, dtype):
    bound = 1.5 + 2.1 / abs(order) if dtype == F64 else 0.51
    for kind in HOSTILE:
        x = data.make(kind, dtype, (4, 45), 1)
        got = nf.linalg.vector_norm(x, axis=1, ord=order)
        assert got.dtype == dtype
        for result, row in zip(got, widened(x).tolist(), strict=True):
            assert ulps(result, exact_norm(row, order), dtype) <= bound, kind.__name__
        for view, isa in zip(layouts.COPIES, itertools.cycle(nf.instruction_sets())):
            nf.cap_instruction_set(isa)
            assert_same_bits(nf.linalg.vector_norm(view(x), axis=1, ord=order), got)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("order", [1, 3, -1, math.inf, -math.inf])
def test_norms_of_complex_magnitudes_keep_their_bound(order, dtype):
    bound = (
        0.51 if dtype == F32 else 2 if order in (1, math.inf, -math.inf) else 3.5 + 2.1 / abs(order)
    )
    for kind in (data.normal, data.whole_range, data.squares_overflow, data.squares_underflow):
        z = complex_of(*(data.make(kind, dtype, (4, 45), 1, seed) for seed in (0, 1)))
        got = nf.linalg.vector_norm(z, axis=1, ord=order)
        assert got.dtype == dtype
        for result, row in zip(got, z.tolist(), strict=True):
            assert ulps(result, exact_norm(row, order), dtype) <= bound, kind.__name__


@pytest.mark.parametrize("order", [-0.01, -0.4, -1, -3, -1e4, 0.4, 3])
def test_complex_magnitudes_that_overflow_count_with_their_size(order):
    huge = 1.5e308 + 1.5e308j
    z = np.array(
        [
            [huge] * 3,
            [huge, -1e308, 1.7e308j],
            [huge, 1, 2j],
            [huge, huge, complex(np.inf, np.inf)],
            [huge, 5e-324, 3e-323j],
            [3e-310, 1j, 2],
            [huge, 1, np.nan],
        ]
    )
    got = nf.linalg.vector_norm(z, axis=1, ord=order)
    for result, row in zip(got, z, strict=True):
        assert ulps(result, exact_norm(row.tolist(), order), F64) <= 3.5 + 2.1 / abs(order)
        assert_same_bits(nf.linalg.vector_norm(row, ord=order), result)
    assert_same_bits(nf.linalg.vector_norm(z.astype(">c16").T, axis=0, ord=order), got)


def test_the_gradient_by_a_magnitude_that_overflows():
    z = np.full(2, 1.5e308 + 1.5e308j)
    gradient = nf.grad(lambda z: nf.linalg.vector_norm(z, ord=-1))(z)
    np.testing.assert_allclose(np.abs(gradient), 0.25, rtol=1e-14)


@pytest.mark.parametrize("order", [3, 0.7, 0.3, 0.011, 1e-3, 1e5, -0.003, -0.45, -7])
def test_the_root_adds_only_its_rounding(order):
    """With equal elements, every term is 1 or one power, so the root's error stands alone."""
    counts = np.arange(1, 200)
    for size in (1.0,) if abs(order) <= 0.5 else (1.0, 1.234e-300, 1.7e308):
        x = np.where(counts[:, None] >= counts, size, 0 if order > 0 else np.inf)
        got = nf.linalg.vector_norm(x, axis=1, ord=order)
        for result, count in zip(got, counts.tolist(), strict=True):
            assert ulps(result, size * count ** (1 / gmpy2.mpfr(order)), F64) <= (
                0.505 if result >= 2.0**-1022 else 0.76
            )


def test_order_zero_integers_and_empty_vectors():
    x = np.array([[0, -0.0, np.nan, 1e-320], [1, 2, 0, -np.inf]])
    assert_same_bits(nf.linalg.vector_norm(x, axis=1, ord=0), np.array([2.0, 3]))
    assert_same_bits(nf.linalg.vector_norm(np.complex64([0, 1j, 2]), ord=0), np.float32(2))
    assert nf.linalg.vector_norm(np.int8([-128, 0]), ord=3) == 128
    assert [nf.linalg.vector_norm(np.ones(0), ord=p) for p in (0, 3, -3)] == [0, 0, math.inf]


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype("c8"), np.dtype("c16")], ids=str)
@pytest.mark.parametrize("order", ORDERS)
def test_matrix_norms_have_numpys_values_over_any_two_axes(order, dtype):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 9, (4, 3, 2, 5)) + 1j * rng.integers(0, 9, (4, 3, 2, 5))
    x = (x if dtype.kind == "c" else x.real).astype(dtype)
    result = x.real.dtype if dtype.kind == "c" or dtype in FLOATS else F64
    for axis, keepdims in itertools.product([(-2, -1), (0, 1), (3, 1)], (False, True)):
        got = nf.linalg.matrix_norm(x, ord=order, axis=axis, keepdims=keepdims)
        want = np.linalg.norm(x.astype("c16"), order, axis, keepdims)
        assert (got.dtype, got.shape) == (result, want.shape)
        np.testing.assert_allclose(
            got.astype(F64), want, rtol=2.0 ** (1 - FORMATS[result].precision), atol=1e-13
        )
        assert_same_bits(
            nf.linalg.norm(layouts.fortran(x) if dtype in DTYPES else x, order, axis, keepdims), got
        )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize(
    "kind",
    [data.lognormal, data.sum_ties, data.whole_range, data.overflowing],
    ids=lambda k: k.__name__,
)
def test_sums_of_magnitudes_are_correctly_rounded(kind, dtype):
    x = data.make(kind, dtype, (3, 17, 19), 2)
    for order, axis in [(1, 1), (-1, 1), (math.inf, 2), (-math.inf, 2)]:
        sums = by_slice(lambda v: quotient(total(abs, v), 1, dtype), dtype, axis, x)
        assert_same_bits(
            nf.linalg.matrix_norm(x, ord=order), sums.max(1) if order > 0 else sums.min(1)
        )
    squares = by_slice(
        lambda v: quotient(total(lambda a: a * a, v), 1, dtype, True), dtype, (1, 2), x
    )
    assert_same_bits(nf.linalg.matrix_norm(x), squares)


def exact_singular_values(matrix):
    """One-sided Jacobi in MPFR: rotates pairs of rows until all are orthogonal."""
    rows = [[gmpy2.mpc(v) for v in row] for row in min(matrix, matrix.T, key=len).tolist()]

    def inner(a, b):
        return sum(x.conjugate() * y for x, y in zip(a, b, strict=True))

    floor = sum(inner(row, row).real for row in rows) * gmpy2.exp2(-150)
    while pairs := [
        (i, j)
        for i, j in itertools.combinations(range(len(rows)), 2)
        if abs(inner(rows[i], rows[j])) > floor
    ]:
        for i, j in pairs:
            a, b, overlap = rows[i], rows[j], inner(rows[i], rows[j])
            if overlap == 0:
                continue
            angle = gmpy2.atan2(2 * abs(overlap), (inner(a, a) - inner(b, b)).real) / 2
            sine, cosine = gmpy2.sin_cos(angle)
            b = [y * abs(overlap) / overlap for y in b]
            rows[i] = [cosine * x + sine * y for x, y in zip(a, b, strict=True)]
            rows[j] = [cosine * y - sine * x for x, y in zip(a, b, strict=True)]
    return sorted(gmpy2.sqrt(inner(row, row).real) for row in rows)


@pytest.mark.parametrize("shape", [(1, 4), (3, 3), (9, 4), (18, 20)], ids=str)
@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_singular_value_norms_keep_their_bound(shape, dtype):
    rng = np.random.default_rng(1)
    x = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    x = x if dtype == "c16" else x.real
    real, rank = np.finfo(dtype).dtype, min(shape)
    huge = float(np.finfo(dtype).max) / 64
    graded = x * np.logspace(0, -20, shape[1])
    for matrix in (x * huge, x / huge, graded, np.outer(x[:, 0], x[0]))[:: 1 if rank < 10 else 2]:
        stored = matrix.astype(dtype)
        values = exact_singular_values(stored)
        bound = 0.51 if real == F32 else 8 + 2 * rank
        for order, exact in [(2, values[-1]), (-2, values[0]), ("nuc", gmpy2.fsum(values))]:
            got = nf.linalg.matrix_norm(stored, ord=order)
            allowed = bound * rank if order == "nuc" and real == F64 else bound
            assert ulps(got, exact, real, max(exact, values[-1])) <= allowed


@pytest.mark.parametrize("unit", [1, 0.6 + 0.8j])
def test_large_and_degenerate_matrices_agree_with_lapack(unit):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(150, 150)) * unit ** rng.integers(0, 9, (150, 150))
    plain = np.eye(150), np.ones((150, 90)), (x.real > 2) * 1.0
    for matrix in (x, np.triu(x), x[:, :9] @ x[:9], *(unit * matrix for matrix in plain)):
        for order in (2, -2, "nuc"):
            want = np.linalg.matrix_norm(matrix, ord=order)
            assert abs(nf.linalg.matrix_norm(matrix, ord=order) - want) <= 1e-12 * np.linalg.norm(
                matrix
            )


def test_sparse_matrices_with_repeated_singular_values():
    rng = np.random.default_rng(0)
    for _ in range(300):
        shape = rng.integers(14, 60, 2)
        x = (rng.random(shape) < rng.choice([0.02, 0.1, 0.5])) * rng.choice([-1.0, 1.0], shape)
        want = np.linalg.matrix_norm(x, ord="nuc")
        np.testing.assert_allclose(nf.linalg.matrix_norm(x, ord="nuc"), want, rtol=1e-13)


def test_singular_values_that_differ_only_by_rounding():
    rng = np.random.default_rng(0)
    for size in range(2, 26):
        unitary = np.linalg.qr(rng.normal(size=(10, size, size)) * (1 + size % 2 * 1j))[0]
        for order in (2, -2):
            np.testing.assert_allclose(nf.linalg.matrix_norm(unitary, ord=order), 1, rtol=1e-14)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (300, 3), (4, 7), (40, 33), (20, 150)], ids=str)
@pytest.mark.parametrize("unit", [0, 1j])
def test_gradients_of_singular_values_agree_with_lapack(shape, unit):
    rng = np.random.default_rng(3)
    x = rng.normal(size=shape) + unit * rng.normal(size=shape)
    u, _, vh = np.linalg.svd(x, full_matrices=False)
    for order, want in [("nuc", u @ vh), (2, u[:, :1] @ vh[:1]), (-2, u[:, -1:] @ vh[-1:])]:
        got = nf.grad(lambda v, order=order: nf.linalg.matrix_norm(v, ord=order))(x)
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-12)
    nuclear = nf.grad(lambda v: nf.linalg.matrix_norm(v, ord="nuc"))
    np.testing.assert_allclose(nuclear(np.pad(x, 1)), np.pad(u @ vh, 1), rtol=0, atol=1e-12)


@pytest.mark.parametrize("unit", [0, 1j])
def test_threads_share_one_large_matrix_and_change_no_bit(unit):
    rng = np.random.default_rng(4)
    x = rng.normal(size=(410, 150)) + unit * rng.normal(size=(410, 150))
    norm = nf.value_and_grad(lambda v: nf.linalg.matrix_norm(v, ord="nuc"))
    found = []
    for threads in (1, 3):
        nf.set_num_threads(threads)
        found.append(norm(x))
    u, values, vh = np.linalg.svd(x, full_matrices=False)
    for one, several, want in zip(*found, (values.sum(), u @ vh), strict=True):
        assert_same_bits(several, one)
        np.testing.assert_allclose(one, want, rtol=1e-13, atol=1e-12)


def test_a_tiny_complex_column_keeps_its_digits():
    x = np.array([[1j, 0], [0, 3e-200j], [0, 4e-200]])
    assert nf.linalg.matrix_norm(x, ord=2) == 1
    assert nf.linalg.matrix_norm(np.diag([3 + 4j, 0]), ord=-2) == 0
    np.testing.assert_allclose(nf.linalg.matrix_norm(x, ord=-2), 5e-200, rtol=1e-15)


@pytest.mark.parametrize("order", ORDERS)
def test_a_bad_value_spoils_only_its_matrix(order):
    x = np.random.default_rng(3).normal(size=(300, 5, 5))
    alone = np.array([nf.linalg.matrix_norm(matrix, ord=order) for matrix in x])
    x[1], x[2, 0, 0], x[3, 4, 1] = np.inf, np.nan, np.nan
    for threads in (1, 3):
        nf.set_num_threads(threads)
        got = nf.linalg.matrix_norm(x, ord=order)
        assert not np.isfinite(got[1:4]).any()
        assert_same_bits(np.delete(got, [1, 2, 3]), np.delete(alone, [1, 2, 3]))


@pytest.mark.parametrize("order", ORDERS)
def test_dtype_out_and_empty_matrices(order):
    x = np.array([[1.0001, 2], [3, 4.0001]])
    assert_same_bits(
        nf.linalg.matrix_norm(x, ord=order, dtype=F16),
        nf.linalg.matrix_norm(np.float16([[1, 2], [3, 4]]), ord=order),
    )
    out = np.empty(())
    assert nf.linalg.matrix_norm(x.astype(F32), ord=order, out=out) is out
    np.testing.assert_allclose(
        out, np.linalg.matrix_norm(x.astype(F32).astype(F64), ord=order), 1e-14
    )
    assert nf.linalg.matrix_norm(np.ones((0, 2, 2)), ord=order).shape == (0,)
    if isinstance(order, str) or order > 0:
        assert nf.linalg.matrix_norm(np.ones((0, 0)), ord=order) == 0


def test_norm_chooses_as_numpy_does():
    x = np.arange(24.0).reshape(2, 3, 4) - 5
    for array, arguments in [
        (x, ()),
        (x, (None, 1)),
        (x, (3, -1, True)),
        (x[0], (1,)),
        (x[0, 0], (0,)),
        (x, (None, None, True)),
    ]:
        np.testing.assert_allclose(
            nf.linalg.norm(array, *arguments), np.linalg.norm(array, *arguments), 1e-15, strict=True
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nf.linalg.matrix_norm(x[0]), r"matrix_norm: a matrix needs two axes.*\(3,\)"),
        (lambda x: nf.linalg.matrix_norm(x, ord=3), "matrix_norm: ord must be .* got 3"),
        (lambda x: nf.linalg.matrix_norm(x, ord="max"), "matrix_norm: ord must be .* got 'max'"),
        (lambda x: nf.linalg.matrix_norm(x, axis=(0, -2)), "matrix_norm: axis -2 is repeated"),
        (lambda x: nf.linalg.matrix_norm(x, axis=0), "matrix_norm: axis must name two"),
        (lambda x: nf.linalg.vector_norm(x, ord="fro"), "vector_norm: .*matrices"),
        (lambda x: nf.linalg.vector_norm(x, ord=math.nan), "vector_norm: .*nan"),
        (lambda x: nf.linalg.norm(x[None], 2), "norm: .* not 3"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=f"^{message}"):
        call(np.ones((2, 3)))


@pytest.mark.parametrize(
    "kind",
    [data.normal, data.norm_ties, data.whole_range, data.squares_overflow],
    ids=lambda k: k.__name__,
)
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_global_norm_does_not_depend_on_the_split(kind, dtype):
    x = data.make(kind, dtype, (3000,), 0)
    want = by_slice(lambda v: quotient(total(lambda a: a * a, v), 1, dtype, True), dtype, 0, x)
    nests = [
        x,
        [x],
        {"a": x[:7], "b": [x[7:1007].reshape(10, -1).T, (x[1007:][::-1], None, x[:0])]},
        np.array_split(x, 97),
    ]
    for nest in nests:
        assert_same_bits(nf.global_norm(nest), want)


def test_global_norm_of_mixed_dtypes():
    parts = [np.array([2], BF16), np.float16([4]), np.int8([5]), np.complex64([6j])]
    assert_same_bits(nf.global_norm(parts), np.float32(9))
    assert_same_bits(nf.global_norm(iter(parts), dtype=np.complex128), np.float64(9))
    assert_same_bits(
        nf.global_norm([np.int64([3 * 2**60]), np.uint8([0]), np.uint64([2**62])]),
        np.float64(5 * 2**60),
    )
    assert nf.global_norm([np.ones(250_000, F32)] * 4) == 1000
    assert (nf.global_norm({}), nf.global_norm([np.float32([-np.inf, 1])])) == (0, math.inf)
    assert np.isnan(nf.global_norm([np.float32([np.inf]), np.float32([np.nan])]))
    endless = []
    endless += [endless, endless]
    with pytest.raises(ValueError, match="nested"):
        nf.global_norm(endless)
