"""tanh, erf, the activations and their kin against MPFR, and across instruction sets."""

from functools import partial

import gmpy2
import numpy as np
import pytest
from gmpy2 import mpfr

import ndfold as nf
from harness import dtypes

FLOATS = [dtypes.F16, dtypes.BF16, dtypes.F32, dtypes.F64]
# Precision, and the exponent of the least subnormal.
FORMATS = dict(zip(FLOATS, [(11, -24), (8, -133), (24, -149), (53, -1074)], strict=True))


def sigmoid(x):
    return 1 / (1 + gmpy2.exp(-x))


def gated(share):
    return lambda x: -mpfr(0) if x == -np.inf else x * share(x)


def tanh_share(x):
    return sigmoid(gmpy2.sqrt(8 / gmpy2.const_pi()) * (x + mpfr("0.044715") * x**3))


EXACT = {
    "expm1": gmpy2.expm1,
    "log1p": gmpy2.log1p,
    "tanh": gmpy2.tanh,
    "erf": gmpy2.erf,
    "erfc": gmpy2.erfc,
    "sigmoid": sigmoid,
    "silu": gated(sigmoid),
    "softplus": lambda x: max(x, 0) + gmpy2.log1p(gmpy2.exp(-abs(x))) if x == x else x,
    "gelu": gated(lambda x: gmpy2.erfc(-x / gmpy2.sqrt(2)) / 2),
    "gelu_tanh": gated(tanh_share),
}


def ours(name):
    return partial(nf.gelu, approximate="tanh") if name == "gelu_tanh" else getattr(nf, name)


def arguments(dtype, count):
    """Random bits, the middle, each place where a formula changes or a result leaves the range."""
    rng = np.random.default_rng(0)
    least = 2.0 ** FORMATS[dtype][1]
    largest = (np.array(np.inf, dtype).view(f"u{dtype.itemsize}") - 1).view(dtype)
    edges = [
        0,
        least,
        3 * least,
        0.5,
        1,
        6,
        20,
        2.0**-500,
        2.0**500,
        float(largest),
        np.inf,
        np.nan,
    ]
    if dtype == dtypes.F64:
        ends = [(5, 9), (17, 40), (130, 145), (700, 790), (21, 22.5), (26, 28.5), (37, 40)]
    else:
        ends = [(3, 6), (8, 18), (85, 125)]
    spans = [(0, 0.6), (0.33, 0.36), (0.16, 0.18), (0.99, 1), (0, 4), *ends]
    sizes = np.concatenate(
        [edges, *(rng.uniform(*span, count) for span in spans), 2 ** rng.uniform(-60, 0, count)]
    )
    tiny = least * 2 ** rng.uniform(0, 70, count)
    with np.errstate(over="ignore"):
        x = np.concatenate([sizes, -sizes, tiny, -tiny]).astype(dtype)
    return np.concatenate([x, np.frombuffer(rng.bytes(2 * count * dtype.itemsize), dtype)])


def ulps(got, exact, dtype):
    precision, least = FORMATS[dtype]
    if gmpy2.is_nan(exact):
        return 0 if got != got else np.inf
    if got != got or np.signbit(got) != gmpy2.is_signed(exact):
        return np.inf
    if np.isinf(got):
        return 0 if abs(exact) >= mpfr(2) ** (3 - least - precision) else np.inf
    if gmpy2.is_infinite(exact) or exact == 0:
        return 0 if got == exact else np.inf
    return float(abs(got - exact) / mpfr(2) ** max(gmpy2.get_exp(exact) - precision, least))


def worst_error(name, dtype, count):
    x = arguments(dtype, count)
    got = ours(name)(x)
    assert got.dtype == dtype
    with gmpy2.context(precision=100), np.errstate(invalid="ignore"):
        pairs = zip(x.astype(float).tolist(), got.astype(float).tolist(), strict=True)
        return max((ulps(y, EXACT[name](mpfr(value)), dtype), value) for value, y in pairs)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", EXACT)
def test_within_one_ulp(name, dtype):
    error, x = worst_error(name, dtype, 10 * dtype.itemsize)
    assert error < (0.501 if dtype.itemsize == 2 else 1), x


@pytest.mark.parametrize("name", EXACT)
def test_bits_depend_on_neither_instruction_set_nor_position(name):
    function = ours(name)
    for dtype in FLOATS:
        x = arguments(dtype, 500)
        want = function(x)
        nans = want[want != want]
        assert nans.tobytes() == np.full_like(nans, np.nan).tobytes()
        for isa in nf.instruction_sets():
            nf.cap_instruction_set(isa)
            assert function(x).tobytes() == want.tobytes(), isa
            for length in range(1, 40, 3):
                part = np.s_[length : 2 * length]
                assert function(x[part]).tobytes() == want[part].tobytes(), isa


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_values_at_zero_and_the_limits_are_exact(dtype):
    x = np.array([-np.inf, -1000, 0, 1000, np.inf], dtype)
    ramp = [0, 0, 0, 1000, np.inf]
    for name, want in {
        "expm1": [-1, -1, 0, np.inf, np.inf],
        "tanh": [-1, -1, 0, 1, 1],
        "erf": [-1, -1, 0, 1, 1],
        "erfc": [2, 2, 1, 0, 0],
        "sigmoid": [0, 0, 0.5, 1, 1],
        "silu": ramp,
        "gelu": ramp,
        "gelu_tanh": ramp,
    }.items():
        assert ours(name)(x).astype(float).tolist() == want, name


@pytest.mark.parametrize("name", EXACT)
def test_dtypes_and_out(name):
    function = ours(name)
    for dtype in ("?", "i1", "u2", "i4", "i8"):
        x = np.ones(3, dtype)
        want = function(x.astype(np.tanh(x).dtype))
        np.testing.assert_array_equal(function(x), want, strict=True)
    x = np.linspace(0, 2, 37, dtype="f4")
    assert function(x, dtype="f8").tobytes() == function(x.astype("f8")).tobytes()
    want = function(x)
    assert function(x, out=x) is x
    assert x.tobytes() == want.tobytes()
    with pytest.raises(TypeError, match=f"^{name}: unsupported dtype complex128"):
        function(np.array([1j]))


def test_gelu_names_a_wrong_approximation():
    with pytest.raises(ValueError, match=r"^gelu: approximate must be .*'sigmoid'"):
        nf.gelu(1.0, approximate="sigmoid")


@pytest.mark.parametrize("name", EXACT)
def test_a_fused_chain_has_the_eager_bits(name):
    def chain(x):
        y = ours(name)(x * x)
        return y * x + y, nf.sum(y)

    x = np.linspace(-3, 3, 1001, dtype="f4")
    for got, want in zip(nf.compile(chain)(x), chain(x), strict=True):
        assert np.asarray(got).tobytes() == want.tobytes()


@pytest.mark.parametrize("name", EXACT)
def test_slopes_keep_their_tails(name):
    x = np.array([-0.9, 0, 1e-9, 0.3, 3, 9, 19] + [-3, -9, -19] * (name != "log1p"))
    with gmpy2.context(precision=900):
        step = mpfr(2) ** -100
        want = [float((EXACT[name](v + step) - EXACT[name](v - step)) / (2 * step)) for v in x]
    slope = nf.grad(lambda x: nf.sum(ours(name)(x)))
    np.testing.assert_allclose(slope(x), want, rtol=1e-12)
    if name not in ("expm1", "log1p"):
        ends = [0, 1] if name in ("silu", "softplus", "gelu", "gelu_tanh") else [0, 0]
        assert slope(np.array([-np.inf, np.inf])).tolist() == ends
    assert np.isnan(slope(np.array([np.nan])))


@pytest.mark.parametrize("name", ["tanh", "sigmoid", "silu", "softplus", "gelu", "gelu_tanh"])
def test_float32_slopes_are_rounded_once(name):
    x = np.float32([*np.linspace(-12, 12, 97), -1.2785, -0.7518, -103, -45, 45, 103, -3e38, 3e38])
    with gmpy2.context(precision=900):
        step = mpfr(2) ** -100
        points = [mpfr(float(v)) for v in x[:-2]]
        want = [float((EXACT[name](v + step) - EXACT[name](v - step)) / (2 * step)) for v in points]
    got = nf.grad(lambda x: nf.sum(ours(name)(x)))(x)
    assert got.tolist() == [*np.float32(want).tolist(), 0, name not in ("tanh", "sigmoid")]
