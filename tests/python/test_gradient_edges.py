"""Gradients at ties, kinks and zeros, at the ends of the range, and where they are summed."""

import math
from fractions import Fraction

import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from ndfold._ndfold_core import apply, find_op

INF, NAN = math.inf, math.nan


def gradient(f, x, dtype=np.float64, **rules):
    return nf.grad(f, **rules)(np.array(x, dtype))


def norm(order):
    return lambda x: nf.linalg.vector_norm(x, ord=order)


def matrix_norm(order):
    return lambda x: nf.linalg.matrix_norm(x, ord=order)


TIED = [
    (nf.max, [3, 1, 3, 1], [1, 0, 1, 0]),
    (nf.min, [3, 1, 3, 1], [0, 1, 0, 1]),
    (nf.max, [3, NAN, 3, NAN], [0, 1, 0, 1]),
    (nf.nanmax, [3, NAN, 3, NAN], [1, 0, 1, 0]),
    (nf.max, [[0, 2], [2, 0]], [[0, 1], [1, 0]]),
    (norm(INF), [1, -2, 2], [0, -1, 1]),
    (norm(-INF), [-1, 2, 1], [-1, 0, 1]),
    (nf.median, [2, 1, 2], [1, 0, 1]),
    (lambda x: nf.maximum(x[0], x[1]), [5, 5], [1, 1]),
    (lambda x: nf.minimum(x[0], x[1]), [5, 5], [1, 1]),
]


@pytest.mark.parametrize(("f", "x", "each"), TIED)
def test_ties(f, x, each):
    each = np.array(each, float)
    first = np.where(np.cumsum(abs(each)).reshape(each.shape) == 1, each, 0)
    np.testing.assert_array_equal(gradient(f, x), each / 2)
    np.testing.assert_array_equal(gradient(f, x, ties="first"), first)
    np.testing.assert_array_equal(gradient(f, x, ties="each"), each)


@pytest.mark.parametrize(
    ("ties", "shares"), [("shared", [0.5, 0.5]), ("first", [1, 0]), ("each", [1, 1])]
)
def test_ties_of_matrix_norms(ties, shares):
    x = np.array([[1.0, -2], [-2, 1]])
    for order in (1, -1):
        np.testing.assert_array_equal(
            gradient(matrix_norm(order), x, ties=ties), np.sign(x) * shares
        )
        np.testing.assert_array_equal(
            gradient(matrix_norm(order * INF), x, ties=ties).T, np.sign(x) * shares
        )
    assert np.trace(gradient(matrix_norm(2), np.eye(2), ties=ties)) == pytest.approx(sum(shares))


def test_an_op_s_own_attribute_wins():
    apply, find_op = nf._ndfold_core.apply, nf._ndfold_core.find_op
    first = gradient(lambda x: apply(find_op("max"), x, ties="first"), [1, 1], ties="each")
    assert first.tolist() == [1, 0]
    assert np.isnan(gradient(lambda x: apply(find_op("std"), x, at_zero="nan"), [1, 1])).all()


AT_KINKS = {
    "max": (lambda xp, x: xp.max(x), [3, 1, 3, 1]),
    "min of rows": (lambda xp, x: xp.sum(xp.amin(x, 1) ** 2), [[1, 1, 2], [5, 4, 4]]),
    "maximum": (lambda xp, x: xp.sum(xp.maximum(x, x[:1])), [1, 1, 2, 0]),
    "matrix 1-norm": (lambda xp, x: xp.linalg.matrix_norm(x, ord=1), [[1, -2], [-2, 1]]),
    "matrix inf-norm": (lambda xp, x: xp.linalg.matrix_norm(x, ord=-INF), [[1, -2], [-2, 1]]),
    "inf-norm": (lambda xp, x: xp.linalg.vector_norm(x, ord=INF), [2, -2, 1]),
    "2-norm at zero": (lambda xp, x: xp.linalg.vector_norm(x), [0, 0]),
    "3-norm at zero": (lambda xp, x: xp.linalg.vector_norm(x, ord=3), [0, 0]),
    "3-norm with a zero": (lambda xp, x: xp.linalg.vector_norm(x, ord=3), [0, 2]),
    "Frobenius norm at zero": (lambda xp, x: xp.linalg.matrix_norm(x), [[0, 0], [0, 0]]),
    "std of a constant": (lambda xp, x: xp.std(x), [4, 4, 4]),
    "var of a constant": (lambda xp, x: xp.var(x), [4, 4, 4]),
    "prod with a zero": (lambda xp, x: xp.prod(x), [2, 0, 3]),
    "prod with two zeros": (lambda xp, x: xp.prod(x), [0, 0, 3]),
    "cumprod with zeros": (lambda xp, x: xp.sum(xp.cumprod(x, 0)), [2, 0, 3, 0, 5]),
    "powers of zero": (lambda xp, x: xp.sum(x**0 + x**1 + x**2), [0]),
}
every_kink = pytest.mark.parametrize(("f", "x"), AT_KINKS.values(), ids=AT_KINKS)


def ours(f):
    class WithAmin:
        def __getattr__(self, name):
            return getattr(nf, name.replace("amin", "min"))

    return lambda x: f(WithAmin(), x)


@every_kink
def test_the_defaults_are_torch_s(f, x):
    torch = pytest.importorskip("torch")
    want = torch.func.grad(lambda x: f(torch, x))(torch.tensor(x, dtype=torch.float64))
    np.testing.assert_allclose(gradient(ours(f), x), want, rtol=1e-15)


@every_kink
def test_with_nan_at_zero_the_rules_are_jax_s(f, x):
    jax = pytest.importorskip("jax")
    want = jax.grad(lambda x: f(jax.numpy, x))(np.float32(x))
    np.testing.assert_allclose(gradient(ours(f), x, np.float32, at_zero="nan"), want, rtol=1e-6)


@pytest.mark.parametrize(
    "f",
    [nf.std, nf.global_norm, norm(2), norm(0.5), norm(-2), *map(matrix_norm, ("fro", "nuc", 2))],
)
def test_a_norm_at_zero(f):
    np.testing.assert_array_equal(gradient(f, np.zeros((2, 2))), 0)
    assert np.isnan(gradient(f, np.zeros((2, 2)), at_zero="nan")).all()


def test_kinks_of_magnitudes_and_bounds():
    for f in (norm(1), norm(INF), lambda x: nf.sum(abs(x))):
        assert gradient(f, [0, 0], at_zero="nan").tolist() == [0, 0]
    assert gradient(lambda x: nf.sum(nf.clip(x, 0, 1)), [-1, 0, 1, 2]).tolist() == [0, 1, 1, 0]
    assert gradient(lambda x: nf.max(x, initial=5), [1, 2]).tolist() == [0, 0]


def test_the_hessian_of_a_product_with_zeros():
    row = [gradient(lambda x, i=i: nf.grad(nf.prod)(x)[i], [0, 0, 3]).tolist() for i in range(3)]
    assert row == [[0, 3, 0], [3, 0, 0], [0, 0, 0]]


def test_what_is_left_out_may_hold_anything():
    mask = np.array([True, False, True, False])
    x = [1, NAN, 3, INF]
    assert gradient(lambda x: nf.var(x, where=mask), x).tolist() == [-1, 0, 1, 0]
    assert gradient(lambda x: nf.prod(x, where=mask), x).tolist() == [3, 0, 1, 0]
    assert gradient(nf.nanmean, [NAN, NAN]).tolist() == [0, 0]
    assert gradient(nf.logsumexp, [0, -INF]).tolist() == [1, 0]
    ignoring = gradient(lambda x: nf.cross_entropy(x, [1, -100]), [[0, 0], [NAN, INF]])
    assert ignoring.tolist() == [[0.5, -0.5], [0, 0]]


SCALE_FREE = [
    nf.std,
    nf.ptp,
    nf.median,
    nf.global_norm,
    *map(norm, (2, 3, -2, 0.7, INF)),
    *map(matrix_norm, ("fro", "nuc", 2, 1)),
]


@pytest.mark.parametrize("f", SCALE_FREE)
@pytest.mark.parametrize(
    ("dtype", "exponent"),
    [
        (np.float64, 1021),
        (np.float64, -1050),
        (np.float32, 125),
        (np.float32, -140),
        (np.float16, 13),
    ],
)
def test_norms_have_one_gradient_at_every_scale(f, dtype, exponent):
    x = np.array([[7, -6, 5], [-7.5, 3, 4]])
    want = gradient(f, x)
    got = gradient(f, np.ldexp(x, exponent), dtype)
    np.testing.assert_allclose(got, want, rtol=16 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("f", "x", "want"),
    [
        (nf.prod, [1e200, 1e200], [1e200, 1e200]),
        (nf.prod, [1e-200, 1e-200], [1e-200, 1e-200]),
        (nf.prod, [1e200, 1e200, 1e-200, 1e-200], [1e-200, 1e-200, 1e200, 1e200]),
        (nf.prod, [1e300, 1e300, 0, 1e-300], [0, 0, 1e300, 0]),
        (lambda x: nf.cumprod(x)[-1], [1e200, 1e200, 1e-200], [1, 1, INF]),
        (nf.var, [1.5e308, -1.5e308, -1.5e308, -1.5e308], [1.125e308, *[-0.375e308] * 3]),
        (nf.var, [2**53, 2**53 + 2, 2**53 + 2], [-8 / 9, 4 / 9, 4 / 9]),
        (nf.log_sum, [1e308, 1e308], [5e-309, 5e-309]),
        (nf.logsumexp, [1e308, 1e308, -1e308], [0.5, 0.5, 0]),
        (lambda x: nf.average([1.0, 3], weights=x), [1e308, 1e308], [-5e-309, 5e-309]),
        (lambda x: nf.average(x, weights=[1e308, 1e308]), [1, 2], [0.5, 0.5]),
        (lambda x: x[0] / x[1], [1e-200, 1e-200], [1e200, -1e200]),
        (lambda x: x[0] / x[1], [1e200, 1e200], [1e-200, -1e-200]),
        (lambda x: x[0] ** 1e-5, [1e-310], [1e305 * 1e-310**1e-5]),
        (
            lambda x: nf.rms_norm(x)[0],
            [3e300, 4e300],
            [2**0.5 * 16 / 125e300, -(2**0.5) * 12 / 125e300],
        ),
        (
            lambda x: nf.layer_norm(x, eps=0)[1],
            [-1e-300, 0, 1e-300],
            [-1e300 / 6**0.5, 2e300 / 6**0.5, -1e300 / 6**0.5],
        ),
        (lambda x: nf.cross_entropy(x, 0), [0, -100], [-math.exp(-100), math.exp(-100)]),
    ],
)
def test_nothing_overflows_or_cancels_on_the_way(f, x, want):
    np.testing.assert_allclose(gradient(f, x), want, rtol=1e-12)


def test_halves_are_computed_wide():
    assert gradient(nf.var, [60000, -60000], np.float16).tolist() == [60000, -60000]
    assert gradient(lambda x: x[0] / x[1], [2**-14, 2**-14], np.float16).tolist() == [
        2**14,
        -(2**14),
    ]
    assert gradient(nf.mean, np.ones(2**17), np.float16)[0] == 2**-17


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_repeated_elements_sum_their_gradients_exactly(dtype):
    rng = np.random.default_rng(0)
    large = np.ldexp(rng.normal(size=500), rng.integers(-60, 60, 500))
    cotangent = rng.permutation(np.concatenate([large, -large, rng.normal(size=9)])).astype(dtype)
    exact = sum(map(Fraction, cotangent.tolist()))
    assert abs(Fraction(float(cotangent.sum())) - exact) > 1e-3
    size = cotangent.size
    for repeat in (
        lambda x: nf.broadcast_to(x, size),
        lambda x: x + np.zeros(size, dtype),
        lambda x: x * np.ones(size, dtype),
        lambda x: nf.tile(x, size),
        lambda x: x[np.zeros(size, int)],
    ):
        (got,) = nf.vjp(repeat, np.ones(1, dtype))[1](cotangent)
        assert_same_bits(got, np.array([float(exact)], dtype))


@pytest.mark.parametrize(
    "f", [nf.sum, nf.mean, nf.var, nf.prod, nf.median, nf.logsumexp, nf.linalg.matrix_norm]
)
def test_empty_inputs(f):
    assert gradient(f, np.zeros((0, 3))).shape == (0, 3)
    assert nf.grad(lambda s: nf.sum(s * np.zeros(0)))(1.0) == 0


def test_a_cast_is_seen_by_the_derivative():
    x = [1 + 2**-30, 1]
    assert gradient(lambda x: nf.std(x, dtype=nf.float32), x).tolist() == [0, 0]
    assert gradient(lambda x: nf.sum(x.astype(nf.int32) * x), [2.5]).tolist() == [2]


@pytest.mark.parametrize("inverted", [False, True])
def test_quantiles_and_weighted_means_give_nothing_to_what_a_mask_leaves_out(inverted):
    x, kept = np.array([4.0, 900, 1, 2, np.nan]), np.array([True, False, True, True, False])
    selection = {"where": kept ^ inverted, "where_inverted": inverted}

    def gradient(name, *others):
        return nf.grad(lambda x: apply(find_op(name), x, *others, **selection))(x).tolist()

    assert gradient("median") == [0, 0, 0, 1, 0]
    assert gradient("quantile", 0.625) == [0.25, 0, 0, 0.75, 0]
    assert gradient("average", np.array([1.0, 7, 1, 2, 7])) == [0.25, 0, 0.25, 0.5, 0]
