import gmpy2
import numpy as np
import pytest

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
from harness.dtypes import BF16, F32, F64, FLOATS, FORMATS

NORMS = [nf.layer_norm, nf.rms_norm]
RNG = np.random.default_rng


def plain(x, axis, centred=True):
    x = x.astype(F64) - centred * x.astype(F64).mean(axis, keepdims=True)
    return x / np.sqrt((x * x).mean(axis, keepdims=True) + 1e-5)


@pytest.mark.parametrize("eps", [1e-5, 5e-324, 1e300])
@pytest.mark.parametrize("length", [1, 3, 75])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("norm", NORMS)
def test_error_bounds(norm, dtype, length, eps):
    x = hostile_rows(dtype, length)
    weight, bias = RNG(0).standard_normal((2, length)).astype(dtype)
    scores, spreads, results, floors = [], [], [], []
    with precise():
        for row in exactly(x):
            mean = gmpy2.fsum(row) / length if norm is nf.layer_norm else 0
            variance = gmpy2.fsum((value - mean) ** 2 for value in row) / length
            root = gmpy2.sqrt(variance + eps)
            for value, w, b in zip(row, weight.tolist(), bias.tolist(), strict=True):
                scores.append((value - mean) / root)
                spreads.append(gmpy2.sqrt(variance) / root)
                results.append(scores[-1] * w + b)
                floors.append(max(abs(scores[-1]), spreads[-1]) * abs(w))
        assert_within(norm(x, eps=eps), scores, 2 if dtype == F64 else 0.6, spreads)
        got = norm(x, weight=weight, bias=bias, eps=eps)
        assert_within(got, results, 4 if dtype == F64 else 0.6, floors)


@pytest.mark.parametrize(("shape", "axis"), [*SHAPES, ((1_100_000,), 0)])
@pytest.mark.parametrize("dtype", [BF16, F32, F64], ids=str)
@pytest.mark.parametrize("norm", NORMS)
def test_same_bits_everywhere(norm, dtype, shape, axis):
    x = (3 + RNG(0).standard_normal(shape)).astype(dtype)
    kept = tuple(set(range(x.ndim)) - set(np.atleast_1d(axis)))
    weight, bias = RNG(1).random((2, *np.delete(shape, kept)), F32) if kept else (2, -1)
    got = assert_same_everywhere(
        lambda a: norm(a, weight=weight, bias=bias, axis=axis, eps=1e-5), x
    )
    want = plain(x, axis, norm is nf.layer_norm) * np.expand_dims(weight, kept)
    tolerance = {BF16: 1e-2, F32: 2e-7, F64: 1e-12}[dtype]
    want += np.expand_dims(bias, kept)
    np.testing.assert_allclose(got.astype(F64), want, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("length", [2**20, 2**21 + 1])
@pytest.mark.parametrize("outlier", [10000.001, -3e7])
@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_one_outlier_in_a_long_slice(dtype, outlier, length):
    x = np.full(length, 10000, dtype)
    x[0] = outlier
    with precise():
        root = gmpy2.sqrt(length - 1) * np.sign(x[0] - x[1]).item()
        got = nf.layer_norm(x, eps=0)[:2]
        assert_within(got, [root, -1 / root], 2 if dtype == F64 else 0.6, [1, 1])


@pytest.mark.parametrize("mean", [0, 900, 1024, 1200, 1e6])
def test_rows_near_zero_and_far_from_it_share_a_batch(mean):
    x = RNG(0).standard_normal((12, 100))
    x[::3] += mean
    x = x.astype(F32)
    parameters = {"weight": np.ones(100, F32), "bias": np.zeros(100, F32)}
    got = assert_same_everywhere(lambda a: nf.layer_norm(a, **parameters), x)
    assert_same_bits(got, np.stack([nf.layer_norm(row, **parameters) for row in x]))
    np.testing.assert_allclose(got, plain(x, 1), rtol=2**-24, atol=2**-27)


@pytest.mark.parametrize("shape", [(40, 6), (2, 6, 1, 50), (20, 6, 3, 2)])
@pytest.mark.parametrize("groups", [1, 3, 6])
def test_groups(shape, groups):
    x, (weight, bias) = RNG(0).standard_normal(shape), RNG(1).random((2, 6))
    z = plain(x.reshape(shape[0], groups, -1), 2).reshape(shape).swapaxes(1, -1)
    for w, b, want in ((weight, bias, z * weight + bias), (None, bias, z + bias), (2, None, 2 * z)):
        got = assert_same_everywhere(lambda a, w=w, b=b: nf.group_norm(a, groups, w, b), x)
        np.testing.assert_allclose(got.swapaxes(1, -1), want, atol=1e-13)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("norm", NORMS)
def test_special_values(norm, dtype):
    x = np.array([[1, np.inf], [-np.inf, -np.inf], [-np.nan, 1], [0, 0]] * 5, dtype)
    assert_plain_nan(assert_same_everywhere(lambda a: norm(a, eps=0), x))
    assert_same_bits(norm(x)[3], np.zeros(2, dtype))
    assert norm(x[:, :0]).shape == (20, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nf.layer_norm(x, weight=x), r"weight has shape \(2, 6\)"),
        (lambda x: nf.rms_norm(x, bias=[1, 2]), r"bias has shape \(2,\)"),
        (lambda x: nf.layer_norm(x, eps=-1), "eps must be finite and not negative"),
        (lambda x: nf.group_norm(x, 4), "6 channels cannot be split into 4 groups"),
        (lambda x: nf.group_norm(x, 0), "into 0 groups"),
        (lambda x: nf.group_norm(x[0], 1), "samples and channels"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 6)))


@pytest.mark.parametrize("length", [3, 5, 769, 2**20 + 1])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_constant_slices_are_zero_or_without_eps_nan(dtype, length):
    values = [5, -5, 0.3, 0, 2.0 ** (FORMATS[dtype].top - 1), -(2.0 ** FORMATS[dtype].bottom)]
    x = np.repeat(np.array(values[: 2 if length > 1000 else None], dtype)[:, None], length, 1)
    columns = np.ascontiguousarray(x[:, :800].T)
    for instruction_set in nf.instruction_sets():
        nf.cap_instruction_set(instruction_set)
        for norm, a in (
            (nf.layer_norm, x),
            (lambda a, **eps: nf.layer_norm(a, axis=0, **eps), columns),
            (lambda a, **eps: nf.group_norm(a, 1, **eps), x[:, :800]),
        ):
            assert_same_bits(norm(a), np.zeros_like(a))
            assert_plain_nan(norm(a, eps=0))


@pytest.mark.parametrize("eps", [0, 5e-324, 1e-5, 1e300])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("norm", NORMS)
def test_subnormals_keep_the_bound_under_any_weight(norm, dtype, eps):
    steps = [[1, 0, 0], [20, 0, 0], [3, -1, 2], [1, 1, 2], [2_024_023, 7, 0], [2**51 + 1, 1, 3]]
    x = np.minimum(steps, 2 ** FORMATS[dtype].precision) * 2.0 ** FORMATS[dtype].bottom
    x, scores, spreads = x.astype(dtype), [], []
    with precise():
        for row in exactly(x):
            mean = gmpy2.fsum(row) / 3 if norm is nf.layer_norm else 0
            variance = gmpy2.fsum((value - mean) ** 2 for value in row) / 3
            scores += [(value - mean) / gmpy2.sqrt(variance + eps) for value in row]
            spreads += [gmpy2.sqrt(variance / (variance + eps))] * 3
        for weight, bound in ((1, 2), (1000.1, 4), (1e300 if dtype == F64 else 1e30, 4)):
            got = assert_same_everywhere(lambda a, w=weight: norm(a, weight=w, eps=eps), x)
            want, floors = ([z * weight for z in each] for each in (scores, spreads))
            assert_within(got, want, bound if dtype == F64 else 0.6, floors)


@pytest.mark.parametrize("norm", NORMS)
def test_the_gradient_by_subnormals(norm):
    steps, cotangent = np.array([7.0, -2, 0, 1]), np.array([1.0, 2, -3, 5])
    centred = (lambda a: a - a.mean()) if norm is nf.layer_norm else (lambda a: a)
    root = np.sqrt((centred(steps) ** 2).mean())
    z, h = centred(steps) / root, centred(cotangent)
    got = nf.grad(lambda a: nf.vecdot(norm(a, eps=0), cotangent * 2.0**-100))(steps * 2.0**-1074)
    np.testing.assert_allclose(got, (h - z * (h * z).mean()) / root * 2.0**974, rtol=1e-14)
