"""`nf.ggml` against ggml's definitions in exact arithmetic."""

import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness.bounded import assert_within, exactly, precise
from harness.compare import assert_same_bits
from harness.dtypes import BF16, DTYPES, F16, F32, I32, I64
from harness.rationals import by_slice, quotient

SHAPES = [(7,), (5, 33), (3, 4, 9), (2, 3, 2, 70)]


def sample(shape, dtype=F32, seed=0):
    return (np.random.default_rng(seed).standard_normal(shape) * 4 + 1).astype(dtype)


def exact_sum(dtype):
    return lambda v: quotient(sum(map(Fraction, v), Fraction()), 1, dtype)


def exact_mean(dtype):
    return lambda v: quotient(sum(map(Fraction, v), Fraction()), len(v), dtype)


@pytest.mark.parametrize("dtype", [F32, F16, BF16], ids=str)
@pytest.mark.parametrize("shape", [(), (3, 0), *SHAPES])
def test_sum_and_mean_all_reduce_everything(shape, dtype):
    x = np.asarray(sample(shape, dtype))
    assert_same_bits(nf.ggml.sum(x), by_slice(exact_sum(dtype), dtype, None, x))
    assert_same_bits(nf.ggml.mean_all(x), by_slice(exact_mean(dtype), dtype, None, x))


@pytest.mark.parametrize("shape", [(3, 0), (0, 3), *SHAPES])
def test_sum_rows_and_mean_reduce_each_row(shape):
    x = sample(shape)
    assert_same_bits(nf.ggml.sum_rows(x), by_slice(exact_sum(F32), F32, -1, x)[..., None])
    for mean in (nf.ggml.mean, nf.ggml.mean_rows):
        assert_same_bits(mean(x), by_slice(exact_mean(F32), F32, -1, x)[..., None])


def test_a_scalar_is_a_row_of_one():
    x = np.float32(3)
    for op in (nf.ggml.sum_rows, nf.ggml.mean, nf.ggml.cumsum):
        assert_same_bits(op(x), x)
    assert_same_bits(nf.ggml.argmax(x), np.zeros(1, I32))


def test_the_mean_rounds_only_once():
    # Its sum, 2^24 + 5, is no float32, and the sum of the second row is past the range.
    x = np.array([[2**24, 4, 1], [3e38, 3e38, 3e38]], F32)
    assert_same_bits(nf.ggml.mean(x), np.array([[(2**24 + 5) // 3], [3e38]], F32))


def test_argmax_takes_the_last_tie_and_the_last_nan():
    nan, inf = math.nan, math.inf
    rows = [[3, 1, 3], [3, 3, 1], [0, -0.0, -1], [-inf] * 3, [9, nan, 3], [nan, nan, 3], [nan] * 3]
    assert_same_bits(nf.ggml.argmax(np.array(rows, F32)), np.array([2, 1, 1, 2, 1, 1, 2], I32))
    assert_same_bits(nf.ggml.argmax(np.array(rows[:2], F32)[None]), np.array([2, 1], I32))
    assert_same_bits(nf.ggml.argmax(np.array(rows[0], F32)), np.array([2], I32))


@pytest.mark.parametrize("shape", [(2, 3, 1), (2, 0), *SHAPES])
def test_count_equal_in_every_dimension(shape):
    a, b = np.random.default_rng(1).integers(0, 3, (2, *shape), I32)
    assert_same_bits(nf.ggml.count_equal(a, b), np.sum(a == b, dtype=I64))
    assert_same_bits(nf.ggml.count_equal(a, a), I64.type(a.size))
    assert_same_bits(nf.ggml.count_equal_rows(a, b), np.sum(a == b, -1, I64, keepdims=True))


def rows_of(x):
    return exactly(x.reshape(-1, x.shape[-1]))


@pytest.mark.parametrize("shape", SHAPES)
def test_cross_entropy_loss(shape):
    logits, labels = sample(shape) + F32.type(500), abs(sample(shape, seed=1))
    with precise():
        losses = []
        for row, weights in zip(rows_of(logits), rows_of(labels), strict=True):
            normalizer = gmpy2.log(sum(map(gmpy2.exp, row)))
            losses.append(sum(p * (normalizer - x) for x, p in zip(row, weights, strict=True)))
        each = nf.ggml.cross_entropy_loss_rows(logits, labels)
        mean = nf.ggml.cross_entropy_loss(logits, labels)
        assert (each.shape, each.dtype, mean.shape, mean.dtype) == ((*shape[:-1], 1), F32, (), F32)
        assert_within(each, losses, 0.6)
        assert_within(mean, [sum(losses) / len(losses)], 0.6)


@pytest.mark.parametrize("eps", [0, 0.25])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("op", "is_centred"), [(nf.ggml.norm, True), (nf.ggml.rms_norm, False)])
def test_norms(op, is_centred, shape, eps):
    x = sample(shape) + F32.type(1e4)
    with precise():
        want = []
        for row in rows_of(x):
            centred = [value - is_centred * sum(row) / len(row) for value in row]
            divisor = gmpy2.sqrt(sum(value**2 for value in centred) / len(row) + eps)
            want += [value / divisor for value in centred]
        got = op(x, eps)
        assert (got.shape, got.dtype) == (shape, F32)
        assert_within(got, want, 0.6, [1] * len(want))


@pytest.mark.parametrize("shape", SHAPES)
def test_cumsum_runs_along_each_row(shape):
    whole = np.random.default_rng(2).integers(-(2**23), 2**23, shape)
    assert_same_bits(nf.ggml.cumsum(whole.astype(F32)), np.cumsum(whole, -1).astype(F32))


def call(name, x):
    extra = [1e-5] if "norm" in name else [x] if name.startswith(("count", "cross")) else []
    return getattr(nf.ggml, name)(x, *extra)


@pytest.mark.parametrize("name", nf.ggml.__all__)
def test_only_ggmls_dtypes_and_dimensions_are_taken(name):
    taken = [F32, F16, BF16] if name in ("sum", "mean_all") else [I32 if "count" in name else F32]
    for dtype in DTYPES:
        x = np.ones((2, 3), dtype)
        if dtype in taken:
            assert type(call(name, nf.asarray(x))) is nf.Tensor
        else:
            with pytest.raises(TypeError, match=f"^ggml.{name}: unsupported dtype {dtype}$"):
                call(name, x)
    with pytest.raises(ValueError, match="at most four dimensions"):
        call(name, np.ones((1,) * 5, taken[0]))


X = np.ones((2, 3), F32)


@pytest.mark.parametrize(
    ("name", "arguments", "error", "cause"),
    [
        ("argmax", [np.ones((2, 2, 2), F32)], ValueError, r"a matrix, got ne = \(2, 2, 2, 1\)"),
        ("argmax", [X[:, :0]], ValueError, "nothing to reduce"),
        ("argmax", [np.broadcast_to(X[0, 0], 2**31)], ValueError, "too long for int32"),
        ("count_equal", [X.astype(I32), X[:1].astype(I32)], ValueError, "one shape"),
        ("cross_entropy_loss", [X, X.astype(I32)], TypeError, "float32 and int32"),
        ("norm", [X, -1], ValueError, "eps must be finite and not negative"),
        ("rms_norm", [X, None], TypeError, "eps is required"),
        ("rms_norm", [X, "1"], TypeError, "eps must be a number"),
    ],
)
def test_bad_input_is_named(name, arguments, error, cause):
    with pytest.raises(error, match=f"^ggml.{name}: .*{cause}"):
        getattr(nf.ggml, name)(*arguments)


def test_gradients_pass():
    x = np.ones((2, 4), F32)
    assert_same_bits(nf.grad(lambda v: nf.ggml.sum(nf.ggml.mean(v)))(x), x / 4)
