import gmpy2
import numpy as np
import pytest
from scipy import special

import ndfold as nf
from harness.bounded import (
    SHAPES,
    assert_plain_nan,
    assert_same_everywhere,
    assert_within,
    exactly,
    hostile_rows,
    precise,
)
from harness.compare import assert_same_bits
from harness.dtypes import F16, F32, F64, FLOATS, FORMATS
from harness.layouts import COPIES

INF, NAN = np.inf, np.nan
RNG = np.random.default_rng


def log_shares(row):
    top = max(row)
    log = gmpy2.log(gmpy2.fsum(gmpy2.exp(x - top) for x in row))
    return [(x - top) - log for x in row], top + log


def plain_log_softmax(x, axis):
    shifted = x.astype(F64) - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


@pytest.mark.parametrize("length", [1, 2, 7, 75])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_error_bounds(dtype, length):
    x = hostile_rows(dtype, length)
    bound = lambda wide: wide if dtype == F64 else 0.6  # noqa: E731
    with precise():
        rows = exactly(x)
        shares, totals = zip(*map(log_shares, rows), strict=True)
        logs = [log for row in shares for log in row]
        floors = [max(1, abs(max(row))) for row in rows]
        assert_within(nf.logsumexp(x, 1), totals, bound(2), floors)
        assert_within(nf.softmax(x, 1), [gmpy2.exp(log) for log in logs], bound(4))
        assert_within(nf.log_softmax(x, 1), logs, bound(3), [1] * len(logs))
        assert_within(nf.log_softmax(x, 1), logs, bound(7))
        for target in (x.astype(F64).argmax(1), RNG(0).integers(length, size=len(x))):
            losses = [-row[index] for row, index in zip(shares, target, strict=True)]
            assert_within(nf.cross_entropy_rows(x, target), losses, bound(7))
            assert_within(nf.cross_entropy(x, target), [sum(losses) / len(x)], bound(12))
        p = RNG(1).dirichlet(np.ones(length), len(x))
        losses = [-gmpy2.fsum(a * b) for a, b in zip(p.astype(object), shares, strict=True)]
        assert_within(nf.cross_entropy_rows(x, p), losses, bound(12))


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("small", [-14.3, -35.1, -60])
def test_many_small_terms_count(dtype, small):
    x = np.full(2_500_000, small, dtype)
    x[:2] = 0
    with precise():
        total = 2 + (x.size - 2) * gmpy2.exp(gmpy2.mpfr(float(x[2])))
        assert_within(nf.logsumexp(x), [gmpy2.log(total)], 2 if dtype == F64 else 0.6)
        assert_within(nf.softmax(x)[:1], [1 / total], 4 if dtype == F64 else 0.6)


@pytest.mark.parametrize(("shape", "axis"), SHAPES)
@pytest.mark.parametrize("dtype", [F16, F32, F64], ids=str)
def test_same_bits_everywhere(dtype, shape, axis):
    x = (3 * RNG(0).standard_normal(shape)).astype(dtype)
    logs = plain_log_softmax(x, axis)
    close = {"rtol": 2.0 ** (8 - FORMATS[dtype].precision) if dtype == F64 else 1e-3, "atol": 1e-7}
    got = assert_same_everywhere(lambda a: nf.logsumexp(a, axis), x)
    np.testing.assert_allclose(got, (x - logs).max(axis), **close)
    got = assert_same_everywhere(lambda a: nf.softmax(a, axis), x)
    np.testing.assert_allclose(got, np.exp(logs), **close)
    got = assert_same_everywhere(lambda a: nf.log_softmax(a, axis), x)
    np.testing.assert_allclose(got, logs, **close)
    if isinstance(axis, int):
        p, weight = RNG(1).random(shape, F32), RNG(2).random(shape[axis])
        got = assert_same_everywhere(lambda a: nf.cross_entropy(a, p, weight, axis=axis), x)
        want = -(np.moveaxis(p * logs, axis, -1) @ weight).mean()
        np.testing.assert_allclose(got, want if want < 65504 or dtype != F16 else INF, 1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_random_shapes_axes_and_layouts(seed):
    rng = RNG(seed)
    for _ in range(150):
        shape = rng.choice([1, 2, 3, 8, 13, 17, 41, 300], rng.integers(1, 5))
        if shape.prod() > 200_000:
            continue
        axis = tuple(np.flatnonzero(rng.random(len(shape)) < 0.5))
        x = rng.standard_normal(shape).astype(FLOATS[rng.integers(4)])
        moved = COPIES[rng.integers(len(COPIES))](x)
        for function in (nf.logsumexp, nf.softmax, nf.layer_norm, nf.rms_norm):
            assert_same_bits(function(moved, axis=axis), function(x, axis=axis))
        got, want = nf.log_softmax(moved, axis), plain_log_softmax(x, axis)
        np.testing.assert_allclose(got.astype(F64), want, rtol=1e-2, atol=1e-7)


@pytest.mark.parametrize("function", [nf.logsumexp, nf.softmax, nf.log_softmax])
def test_batch_size_changes_nothing(function):
    x = RNG(0).standard_normal((40, 19))
    assert_same_bits(function(x, 1), np.array([function(row) for row in x]))


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_special_values(dtype, repeats):
    rows = [[-INF, -INF], [INF, 1], [INF, INF], [INF, -INF], [-NAN, 1], [INF, NAN], [3, -INF]]
    x = np.tile(np.array(rows, dtype), (repeats, 1))
    want = np.tile(np.array([-INF, INF, INF, INF, NAN, NAN, 3], dtype), repeats)
    assert_same_bits(assert_same_everywhere(lambda a: nf.logsumexp(a, 1), x), want)
    for function, last in ((nf.softmax, [1, 0]), (nf.log_softmax, [0, -INF])):
        got = assert_same_everywhere(lambda a, f=function: f(a, 1), x)
        assert_plain_nan(got[:6])
        assert_same_bits(got[6], np.array(last, dtype))


def test_empty_and_0d():
    for function in (nf.logsumexp, nf.log_sum):
        assert_same_bits(function(np.empty((30, 0), F32), 1), np.full(30, -INF, F32))
        assert function(np.empty((3, 0)), 0, keepdims=True).shape == (1, 0)
    assert nf.softmax(np.empty((3, 0)), 1).shape == (3, 0)
    assert (nf.logsumexp(1e-300), nf.softmax(np.array(5)), nf.log_softmax(2.0)) == (1e-300, 1, 0)
    assert_same_bits(nf.logsumexp(np.arange(3.0), ()), np.arange(3.0))


def test_dtype_and_out():
    x = RNG(0).standard_normal((4, 50), F32)
    for function in (nf.logsumexp, nf.log_sum, nf.softmax, nf.log_softmax):
        want = function(x.astype(F64), 1)
        assert_same_bits(function(x, 1, out=np.empty_like(want)), want)
        assert_same_bits(function(x, 1, dtype=F16), function(x.astype(F16), 1))
        assert_same_bits(function(x > 0, 1), function((x > 0).astype(F64), 1))
        with pytest.raises(TypeError, match="must be floating"):
            function(x, dtype=int)
        with pytest.raises(TypeError, match="complex"):
            function(x + 1j)
    want = nf.softmax(x, 1)
    assert_same_bits(nf.softmax(x, 1, out=x), want)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_log_sum(dtype):
    x = np.abs(hostile_rows(dtype, 9))
    near_one = RNG(0).dirichlet(np.ones(9), 60) * np.linspace([1, 0.4], [1, 2.2], 30).reshape(60, 1)
    x = np.concatenate([x[x.any(1)], near_one.astype(dtype)])
    with precise():
        want = [gmpy2.log(gmpy2.fsum(row)) for row in exactly(x)]
        assert_within(nf.log_sum(x, 1), want, 2 if dtype == F64 else 0.6)
    special = np.array([[1, -1], [1, -2], [INF, 1], [INF, -INF]], dtype)
    assert_same_bits(nf.log_sum(special, 1), np.array([-INF, NAN, INF, NAN], dtype))


def test_losses_by_class_index():
    x, weight = RNG(0).standard_normal((6, 5, 4)), RNG(1).random(5)
    target = RNG(2).integers(5, size=(6, 4), dtype=np.uint8)
    shares = weight[target] * (target != 2)
    want = -np.take_along_axis(plain_log_softmax(x, 1), target[:, None], 1)[:, 0] * shares
    for how, value in (("none", want), ("sum", want.sum()), ("mean", want.sum() / shares.sum())):
        loss = lambda a, r=how: nf.cross_entropy(a, target, weight, ignore_index=2, reduction=r)  # noqa: E731
        np.testing.assert_allclose(assert_same_everywhere(loss, x), value, rtol=1e-14)


def test_special_losses():
    x = np.array([[0, -INF], [NAN, 1], [-INF, -INF]])
    assert_same_bits(nf.cross_entropy_rows(x, [1, -100, 0]), [INF, 0, NAN])
    assert_same_bits(nf.cross_entropy_rows(x, np.tile([1.0, 0], (3, 1))), [0, NAN, NAN])
    assert_same_bits(nf.cross_entropy(x[0], [0.5, 0.5]), INF)
    assert_plain_nan(nf.cross_entropy(x, [-100] * 3))
    assert_plain_nan(nf.cross_entropy(x[:0], np.empty(0, int)))
    assert_same_bits(nf.cross_entropy_rows(x[:, :0], x[:, :0]), np.zeros(3))


@pytest.mark.parametrize(
    ("target", "options", "error", "message"),
    [
        ([0, 3], {}, IndexError, "class index 3 is out of range for 3 classes"),
        ([-1, 0], {}, IndexError, "class index -1 "),
        (np.array([0, 2**64 - 100], np.uint64), {}, IndexError, f"class index {2**64 - 100} "),
        ([0], {}, ValueError, r"class indices must have shape \(2,\)"),
        ([0.0, 1.0], {}, ValueError, r"probabilities must have shape \(2, 3\)"),
        ([True, False], {}, TypeError, "class indices or probabilities"),
        ([0, 1], {"weight": [1, 2]}, ValueError, "there are 3 classes"),
        ([0, 1], {"reduction": "max"}, ValueError, "reduction must be"),
        ([0, 1], {"label_smoothing": 1.5}, ValueError, r"label_smoothing must lie in \[0, 1\]"),
        ([0, 1], {"label_smoothing": -0.1}, ValueError, "label_smoothing must lie"),
        ([0, 1], {"label_smoothing": NAN}, ValueError, "label_smoothing must lie"),
        ([0, 3], {"label_smoothing": 0.1, "weight": [1e-300] * 3}, IndexError, "class index 3 "),
        ([0, 1], {"axis": 2}, np.exceptions.AxisError, "axis 2"),
    ],
)
def test_bad_losses(target, options, error, message):
    with pytest.raises(error, match=f"^cross_entropy: .*{message}"):
        nf.cross_entropy(np.zeros((2, 3)), target, **options)


@pytest.mark.parametrize("name", ["logsumexp", "softmax", "log_softmax"])
def test_scipy_and_jax(name):
    jnp = pytest.importorskip("jax.numpy")
    x = RNG(0).integers(9, size=(3, 4))
    np.testing.assert_allclose(getattr(nf, name)(x), getattr(special, name)(x), rtol=1e-14)
    got = getattr(nf, name)(jnp.asarray(x), 1)
    assert isinstance(got, jnp.ndarray)
    np.testing.assert_allclose(got, getattr(special, name)(x, 1), rtol=1e-7)


def test_only_paddles_labels_may_keep_the_axis_of_the_classes():
    labels, logits = np.zeros((2, 1), "i8"), np.ones((2, 4), "f4")
    assert nf.paddle.nn.functional.cross_entropy(logits, labels) == np.float32(np.log(4))
    with pytest.raises(ValueError, match="shape"):
        nf.tensorflow.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
