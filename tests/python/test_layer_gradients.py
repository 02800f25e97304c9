"""The backward kernels of softmax, cross-entropy and the normalisations, against MPFR."""

import gmpy2
import numpy as np
import pytest

import ndfold as nf
from harness import layouts
from harness.bounded import assert_same_everywhere, assert_within, exactly, hostile_rows, precise
from harness.compare import assert_same_bits
from harness.dtypes import BF16, F16, F32

EPS = 1e-5
narrow = pytest.mark.parametrize("dtype", [F32, F16, BF16], ids=str)
lengths = pytest.mark.parametrize("length", [1, 5, 16, 83])
NORMS = pytest.mark.parametrize("norm", [nf.layer_norm, nf.rms_norm])


def normal(shape, dtype=F32, seed=1):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def pulled(f, cotangent, *primals):
    return nf.vjp(f, *primals)[1](cotangent)


def softmax(x):
    return nf.softmax(x, axis=-1)


def shares_of(row):
    terms = [gmpy2.exp(x - max(row)) for x in row]
    return [term / sum(terms) for term in terms]


def mean(values):
    values = list(values)
    return sum(values) / len(values)


@narrow
@lengths
def test_softmax(dtype, length):
    x = hostile_rows(dtype, length)
    cotangent = normal(x.shape, dtype)
    (got,) = pulled(softmax, cotangent, x)
    want, floors = [], []
    with precise():
        for row, given in zip(exactly(x), exactly(cotangent), strict=True):
            pairs = list(zip(shares_of(row), given, strict=True))
            centre = sum(p * g for p, g in pairs)
            size = sum(p * abs(g) for p, g in pairs)
            want += [p * (g - centre) for p, g in pairs]
            floors += [p * size / 2**20 for p, _ in pairs]
        assert_within(got, want, 0.51, floors)


def test_softmax_where_the_cotangent_cancels():
    x = np.float32([[1.6565423011779785, 0.5031604170799255, -0.7075919508934021]])
    cotangent = np.float32([[0.7677344679832458, 1.1844677925109863, -0.6308515071868896]])
    with precise():
        pairs = list(zip(shares_of(exactly(x)[0]), exactly(cotangent)[0], strict=True))
        centre = sum(p * g for p, g in pairs)
        assert_within(pulled(softmax, cotangent, x)[0], [p * (g - centre) for p, g in pairs], 0.51)
    only_one = np.where(np.eye(500, dtype=bool), normal((500, 500)), -np.inf)
    assert not pulled(softmax, normal((500, 500), seed=2), only_one)[0].any()


@narrow
@lengths
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_cross_entropy(dtype, length, reduction):
    x = hostile_rows(dtype, length)
    target = np.arange(len(x)) % (length + 1) - 1
    x[target < 0] = np.nan
    weight = abs(normal(length, dtype))
    cotangent = normal(len(x) if reduction == "none" else (), dtype)
    (got,) = pulled(
        lambda x: nf.cross_entropy(x, target, weight, ignore_index=-1, reduction=reduction),
        cotangent,
        x,
    )
    want = []
    with precise():
        (weights,) = exactly(weight[None])
        (given,) = exactly(np.broadcast_to(cotangent, (1, len(x))))
        divisor = sum(weights[t] for t in target if t >= 0) if reduction == "mean" else 1
        for row, t, g in zip(exactly(x), target, given, strict=True):
            if t < 0:
                want += [0] * length
            else:
                factor = g * weights[t] / divisor
                want += [factor * (p - (i == t)) for i, p in enumerate(shares_of(row))]
        assert_within(got, want, 0.6)


@narrow
@lengths
@NORMS
def test_normalisations(dtype, length, norm):
    x = hostile_rows(dtype, length)
    cotangent, weight = normal(x.shape, dtype), normal(length, dtype, 2)
    by_x, by_weight, by_bias = pulled(
        lambda x, w, b: norm(x, weight=w, bias=b, eps=EPS), cotangent, x, weight, weight
    )
    want, floors, terms = [], [], []
    with precise():
        (weights,) = exactly(weight[None])
        for row, given in zip(exactly(x), exactly(cotangent), strict=True):
            h = [g * w for g, w in zip(given, weights, strict=True)]
            shift, slope = (mean(row), mean(h)) if norm is nf.layer_norm else (0, 0)
            divisor = gmpy2.sqrt(mean((v - shift) ** 2 for v in row) + EPS)
            z = [(v - shift) / divisor for v in row]
            along = mean(a * b for a, b in zip(h, z, strict=True))
            want += [(a - slope - b * along) / divisor for a, b in zip(h, z, strict=True)]
            floors += [max(map(abs, h)) / divisor / 2**16] * length
            terms.append([g * b for g, b in zip(given, z, strict=True)])
        assert_within(by_x, want, 0.6, floors)
        assert_within(by_weight, list(map(sum, zip(*terms, strict=True))), 0.6)
        assert_within(by_bias, list(map(sum, zip(*exactly(cotangent), strict=True))), 0.5)


@NORMS
@pytest.mark.parametrize("sizes", [(1e30,), (1e30, 1e10, 1e-10)])
def test_a_weights_gradient_is_summed_exactly(norm, sizes):
    row, weight = normal((1, 40)), normal(40)
    scales = np.float32([*sizes, 1e-30, *(-size for size in sizes)])[:, None]

    def by_weight(scales):
        x = np.repeat(row, len(scales), axis=0)
        return pulled(lambda w: norm(x, weight=w), np.repeat(scales, 40, axis=1), weight)[0]

    want = norm(row.astype(np.float64), eps=1e-5 if norm is nf.layer_norm else 2**-23)[0] * 1e-30
    np.testing.assert_allclose(by_weight(scales), want, rtol=2e-7)


def test_an_infinite_cotangent_spoils_only_its_row_and_column():
    x, weight, cotangent = normal((5, 20)), normal(20), normal((5, 20), seed=2)
    cotangent[1, 3] = np.inf

    def gradients(dtype):
        given = (array.astype(dtype) for array in (cotangent, x, weight))
        return pulled(lambda x, w: nf.layer_norm(x, weight=w), *given)

    for got, want in zip(gradients(F32), gradients(np.float64), strict=True):
        assert not np.isfinite(want).all()
        np.testing.assert_allclose(got, want, rtol=1e-6)


def layers(length):
    weight = normal(length, seed=3)
    return {
        "softmax": softmax,
        "layer_norm": lambda x: nf.layer_norm(x, weight=weight),
        "rms_norm": lambda x: nf.rms_norm(x, weight=weight),
        "cross_entropy": lambda x: x * nf.cross_entropy(x, np.arange(x.shape[0]) % length),
    }


each_layer = pytest.mark.parametrize("name", layers(1))


def test_a_first_element_far_from_the_rest():
    x, cotangent, weight = normal((3, 4000)), normal((3, 4000), seed=2), normal(4000)
    x[:, 0] = 3000

    def gradients(dtype):
        given = (array.astype(dtype) for array in (cotangent, x, weight))
        return pulled(lambda x, w: nf.layer_norm(x, weight=w), *given)

    for got, want in zip(gradients(F32), gradients(np.float64), strict=True):
        np.testing.assert_allclose(got, want, rtol=2**-23)


@each_layer
def test_each_has_a_kernel(name):
    gradient = nf.compile(lambda x: pulled(layers(9)[name], x, x))
    assert f"{name}_backward" in gradient.graph(normal((4, 9)))


@each_layer
@pytest.mark.parametrize("shape", [(7, 29), (300, 251)])
def test_the_bits_are_the_same_everywhere(name, shape):
    cotangent, f = normal(shape, seed=4), layers(shape[1])[name]
    want = assert_same_everywhere(lambda x: pulled(f, cotangent, x)[0], normal(shape))
    for layout in layouts.COPIES:
        assert_same_bits(pulled(f, layout(cotangent), normal(shape))[0], want)


def test_a_weights_gradient_is_the_same_everywhere():
    cotangent, weight = normal((300, 251), seed=4), normal(251)
    assert_same_everywhere(
        lambda x: pulled(lambda w: nf.layer_norm(x, weight=w), cotangent, weight)[0],
        normal((300, 251)),
    )


@each_layer
def test_second_derivatives_are_those_of_float64(name):
    f, x, direction = layers(9)[name], normal((4, 9)), normal((4, 9), seed=5)
    first = nf.grad(lambda x: nf.sum(f(x) ** 2))
    second = nf.grad(lambda x: nf.sum(first(x) * direction))
    wide, step = x.astype(np.float64), 1e-6 * direction.astype(np.float64)
    want = (first(wide + step) - first(wide - step)) / 2e-6
    np.testing.assert_allclose(second(x), want, rtol=1e-4, atol=1e-5 * abs(want).max())


def test_special_values():
    x = np.float32([[0, -np.inf, 1], [0, np.nan, 1], [0, np.inf, 1], [-np.inf] * 3])
    cotangent = np.float32([[1, 2, 4]] * 4)
    loss = nf.grad(lambda x: nf.cross_entropy(x, np.zeros(4, int), reduction="sum"))
    for got in (pulled(softmax, cotangent, x)[0], loss(x)):
        assert got[0, 1] == 0
        assert np.isfinite(got[0]).all()
        assert np.isnan(got[1:]).all()
    assert np.isnan(pulled(nf.layer_norm, cotangent, x)[0]).all()
    assert not pulled(nf.layer_norm, np.full((3, 50), 0.1, F32), normal((3, 50)))[0].any()
    with pytest.raises(IndexError, match="class index 3 is out of range"):
        nf.grad(lambda x: nf.cross_entropy(x, np.full(4, 3)))(x)
