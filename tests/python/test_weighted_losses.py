"""Cross-entropy with label smoothing, and with class weights of any size, against MPFR."""

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness.bounded import (
    assert_plain_nan,
    assert_same_everywhere,
    assert_within,
    exactly,
    hostile_rows,
    precise,
)
from harness.compare import assert_same_bits
from harness.dtypes import F32, F64, FLOATS

INF, NAN = np.inf, np.nan
RNG = np.random.default_rng


def surprises_of(x):
    """The negated log-softmax of each row."""
    rows = []
    for row in exactly(x):
        top = max(row)
        log = gmpy2.log1p(gmpy2.fsum(gmpy2.exp(value - top) for value in sorted(row)[:-1]))
        rows.append([(top - value) + log for value in row])
    return np.array(rows, object)


def exact_losses(surprises, target, weight, smoothing):
    """What each reduction should give."""
    classes = surprises.shape[1]
    weight = np.array(exactly(np.ones((1, classes)) if weight is None else weight[None])[0], object)
    is_soft = target.ndim == 2
    given = np.array(exactly(target if is_soft else 1.0 * (target[:, None] == range(classes))))
    smoothed = given * (1 - gmpy2.mpfr(smoothing)) + gmpy2.mpfr(smoothing) / classes
    rows = (smoothed * weight * surprises).sum(1) * (1 if is_soft else (target >= 0).astype(object))
    divisor = len(rows) if is_soft else (given * weight).sum()
    return {"none": list(rows), "sum": [rows.sum()], "mean": [rows.sum() / divisor]}


def check_bounds(x, targets, weights, smoothing):
    bound = 0.6 if x.dtype != F64 else 15 if smoothing else 12
    with precise():
        surprises = surprises_of(x)
        for target in targets:
            for weight in weights:
                for reduction, want in exact_losses(surprises, target, weight, smoothing).items():
                    got = nf.cross_entropy(
                        x, target, weight, reduction=reduction, label_smoothing=smoothing
                    )
                    assert_within(got, want, bound)


@pytest.mark.parametrize("smoothing", [1e-20, 0.1, 1])
@pytest.mark.parametrize("classes", [1, 2, 19])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_smoothing_keeps_its_bound(dtype, classes, smoothing):
    x = hostile_rows(dtype, classes)
    indices = x.astype(F64).argmax(1)
    indices[::3], indices[1::5] = -100, 0
    probabilities = RNG(1).dirichlet(np.ones(classes), len(x))
    check_bounds(x, (indices, probabilities), (None, RNG(2).random(classes)), smoothing)


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("size", [5e-324, 1e-310, 1e-280, 1e-15, 1e15, 1e200, 5e307])
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_weights_of_any_size_keep_the_bound(dtype, size, smoothing):
    weights = [np.array([size, 3 * size, 2 * size]), np.array([size, 1, 0])]
    for rows in (
        [[0, -100, -101]] * 40,
        [[0, -700, -690], [3, 1, 2]],
        [[-1000, 0, 1], [0, 0, 0]] + [[0, -90, -80]] * 20,
        [[0, 1e300 if dtype == F64 else 1e30, 1]] * 2,
    ):
        x = np.array(rows, dtype)
        indices = np.zeros(len(x), int)
        indices[1] = -100
        targets = (
            indices,
            np.tile([1.0, 0, 0], (len(x), 1)),
            np.tile([0.3, 0.1, 0.6], (len(x), 1)),
        )
        check_bounds(x, targets, weights, smoothing)


def test_a_huge_weight_finds_no_loss_where_there_is_none():
    x = np.float32([[0, -2000]])
    for target in ([0], [[1.0, 0]]):
        assert_same_bits(nf.cross_entropy_rows(x, target, [1e300, 1]), np.float32([0]))


@pytest.mark.parametrize("size", [1, 1e-300])
@pytest.mark.parametrize("is_soft", [False, True])
def test_same_bits_everywhere(is_soft, size):
    x, weight = RNG(0).standard_normal((6, 21, 40), F32), RNG(1).random(21) * size
    target = RNG(2).random(x.shape) if is_soft else RNG(2).integers(21, size=(6, 40))
    options = {"ignore_index": 2, "label_smoothing": 0.2}

    def loss(a):
        return nf.cross_entropy(a, target, weight, reduction="none", dtype=F64, **options)

    got = assert_same_everywhere(loss, x)
    rows, of_rows = np.moveaxis(x, 1, -1), np.moveaxis(target, 1, -1) if is_soft else target
    assert_same_bits(nf.cross_entropy_rows(rows, of_rows, weight, dtype=F64, **options), got)


@pytest.mark.parametrize("size", [1, 1e-300, 1e300])
def test_special_values(size):
    x, weight = np.array([[0, -INF], [NAN, 1], [-INF, -INF]]), np.full(2, size)
    for smoothing in (0.1, 1):
        options = {"label_smoothing": smoothing}
        assert_same_bits(nf.cross_entropy_rows(x, [0, -100, 0], weight, **options), [INF, 0, NAN])
        assert_same_bits(nf.cross_entropy(x[0], 0, [size, 0], **options), 0.0)
        assert_plain_nan(nf.cross_entropy(x, [-100] * 3, weight, **options))
        assert_plain_nan(nf.cross_entropy([[1.0, 2]], [0], [0, size], **options))
        assert_plain_nan(nf.cross_entropy(x[:0], np.empty(0, int), weight, **options))
        assert_same_bits(nf.cross_entropy_rows(x[:, :0], x[:, :0], **options), np.zeros(3))
    assert_same_bits(nf.cross_entropy_rows(x, [1, -100, 0], weight), [INF, 0, NAN])
    assert_same_bits(nf.cross_entropy(x[:2], [1, -100], weight), INF)
    assert_plain_nan(nf.cross_entropy(x, [-100] * 3, weight))


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("exponent", [-1074, -1030, -930, 0, 1021])
def test_the_size_of_the_weights_cancels_from_the_gradient_of_a_mean(exponent, smoothing):
    x, target = RNG(0).standard_normal((5, 3)), np.array([0, 2, -100, 1, 2])
    weight = np.array([1.0, 3, 7])
    given = target[:, None] == range(3)
    weighted = (given * (1 - smoothing) + smoothing / 3) * weight * (target >= 0)[:, None]
    shares = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    want = (shares * weighted.sum(1, keepdims=True) - weighted) / (given * weight).sum()
    scaled = np.ldexp(weight, exponent)
    got = nf.grad(lambda a: nf.cross_entropy(a, target, scaled, label_smoothing=smoothing))(x)
    np.testing.assert_allclose(got, want, rtol=1e-13)


def test_the_weight_of_an_unused_class_leaves_the_gradient_alone():
    got = nf.grad(lambda a: nf.cross_entropy(a, [0], [1e-320, 1e300]))(np.zeros((1, 2)))
    np.testing.assert_allclose(got, [[-0.5, 0.5]], rtol=1e-15)
