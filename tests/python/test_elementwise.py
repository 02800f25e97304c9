"""Elementwise ops against NumPy 2: one record per op, crossed with dtypes, layouts and kernels."""

import itertools
import pickle
import warnings

import numpy as np
import pytest

import ndfold as nf
from harness import dtypes, layouts

NUMPY_DTYPES = [*(d for d in dtypes.DTYPES if d != dtypes.BF16), np.dtype("c8"), np.dtype("c16")]
EXACT = None

# Name, then the distance from NumPy that real and complex results may have, in epsilons. Both sides
# round there, and NumPy's own vector code is good to only a few.
UNARY = {
    "abs": (EXACT, 2),
    "bitwise_invert": (EXACT, EXACT),
    "conj": (EXACT, EXACT),
    "exp": (4, 4),
    "floor": (EXACT, EXACT),
    "isfinite": (EXACT, EXACT),
    "isinf": (EXACT, EXACT),
    "isnan": (EXACT, EXACT),
    "log": (4, 4),
    "logical_not": (EXACT, EXACT),
    "negative": (EXACT, EXACT),
    "positive": (EXACT, EXACT),
    "reciprocal": (EXACT, 4),
    "sign": (EXACT, 4),
    "signbit": (EXACT, EXACT),
    "sqrt": (EXACT, 4),
    "square": (EXACT, 4),
}
BINARY = {
    "add": (EXACT, EXACT),
    "bitwise_and": (EXACT, EXACT),
    "bitwise_left_shift": (EXACT, EXACT),
    "bitwise_or": (EXACT, EXACT),
    "bitwise_right_shift": (EXACT, EXACT),
    "bitwise_xor": (EXACT, EXACT),
    "divide": (EXACT, 4),
    "equal": (EXACT, EXACT),
    "floor_divide": (EXACT, EXACT),
    "greater": (EXACT, EXACT),
    "greater_equal": (EXACT, EXACT),
    "less": (EXACT, EXACT),
    "less_equal": (EXACT, EXACT),
    "logical_and": (EXACT, EXACT),
    "logical_or": (EXACT, EXACT),
    "logical_xor": (EXACT, EXACT),
    "maximum": (EXACT, EXACT),
    "minimum": (EXACT, EXACT),
    "multiply": (EXACT, 4),
    "not_equal": (EXACT, EXACT),
    "pow": (4, 400),
    "remainder": (EXACT, EXACT),
    "subtract": (EXACT, EXACT),
}
OPS = UNARY | BINARY


@pytest.fixture(autouse=True)
def numpy_stays_quiet():
    with np.errstate(all="ignore"):
        yield


def values(dtype, extremes=True):
    """Some ordinary values of a dtype, and its edges."""
    rng = np.random.default_rng(3)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        edges = [0, 1, 2, 3, 7, 8, 63, 64, info.max, info.max - 1, info.min, -1, -2, -7]
        return np.array([v for v in edges if v >= info.min], dtype)
    ordinary = [1, -1, 2, -2, 3, -3, 0.5, -2.5, 0.1, *rng.normal(size=4)]
    if dtype.kind == "c":
        finite = [*ordinary, 1j, 1 - 1j, *(rng.normal(size=6) + 1j * rng.normal(size=6))]
        edges = [0, np.inf, complex(1, -np.inf), complex(np.nan, 1), complex(1, np.nan)]
        return np.array(finite + edges * extremes, dtype)
    info = np.finfo(dtype)
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, info.max, -info.max, info.smallest_subnormal]
    return np.array(ordinary + edges, dtype)


def outcome(function, *operands, **options):
    try:
        return np.asarray(function(*operands, **options))
    except (TypeError, ValueError, OverflowError) as error:
        return next(k for k in (TypeError, ValueError, OverflowError) if isinstance(error, k))


def check(name, *operands):
    got, want = outcome(getattr(nf, name), *operands), outcome(getattr(np, name), *operands)
    where = f"{name} of {[getattr(x, 'dtype', x) for x in operands]}"
    if isinstance(want, type) or isinstance(got, type):
        assert got is want, where
        return
    assert (got.dtype, got.shape) == (want.dtype, want.shape), where
    epsilons = OPS.get(name, (EXACT, EXACT))[any(map(np.iscomplexobj, operands))]
    if epsilons is EXACT or want.dtype.kind not in "fc":
        np.testing.assert_array_equal(got, want, where)
    else:
        info = np.finfo(want.dtype)
        tolerances = {"rtol": epsilons * float(info.eps), "atol": float(info.smallest_subnormal)}
        np.testing.assert_allclose(got, want, err_msg=where, **tolerances)
    if want.dtype.kind == "f" and name not in ("minimum", "maximum", "clip"):
        np.testing.assert_array_equal(
            np.signbit(got[want == 0]), np.signbit(want[want == 0]), where
        )


def has_agreed_extremes(name):
    """NumPy's complex products and quotients treat infinities differently from loop to loop."""
    return name not in ("multiply", "square", "divide", "reciprocal", "pow")


@pytest.mark.parametrize("isa", nf.instruction_sets())
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, isa):
    nf.cap_instruction_set(isa)
    for dtype in NUMPY_DTYPES:
        x = np.tile(values(dtype, has_agreed_extremes(name)), 37)
        if name == "reciprocal" and dtype.kind in "biu":
            x = x[x != 0]  # NumPy leaves this to the processor.
        check(name, x)


@pytest.mark.parametrize("isa", nf.instruction_sets())
@pytest.mark.parametrize("name", BINARY)
def test_binary_in_one_dtype(name, isa):
    nf.cap_instruction_set(isa)
    for dtype in NUMPY_DTYPES:
        x = values(dtype, has_agreed_extremes(name))
        y = x[x >= 0] if name == "pow" and dtype.kind == "i" else x
        check(name, np.tile(np.repeat(x, y.size), 19), np.tile(y, 19 * x.size))


@pytest.mark.parametrize("name", BINARY)
def test_promotion(name):
    for a, b in itertools.product(NUMPY_DTYPES, repeat=2):
        check(name, np.array([[1], [5]], a), np.array([2, 3, 1], b))
    for dtype, number in itertools.product(NUMPY_DTYPES, [True, 3, -3, 300, 1.5, 2j]):
        if name == "pow" and number == 300:
            continue
        check(name, np.array([1, 5], dtype), number)
        check(name, number, np.array([1, 5], dtype))


@pytest.mark.parametrize("name", ["equal", "not_equal", "less", "less_equal", "greater"])
def test_integers_compare_by_value(name):
    for a, b in itertools.product(dtypes.INTEGERS, repeat=2):
        check(name, values(a)[:, None], values(b))
    for dtype in dtypes.INTEGERS:
        for number in (-1, 2**63 - 1, 2**63, 2**64 - 1, 2**64, -(2**63) - 1, 2**100):
            check(name, values(dtype), number)
            check(name, number, values(dtype))


def test_common_powers_are_correctly_rounded():
    x = np.random.default_rng(0).random(1000).astype(np.float32)
    for exponent, want in [(2, x * x), (0.5, np.sqrt(x)), (-1, 1 / x)]:
        np.testing.assert_array_equal(nf.pow(x, exponent), want, strict=True)


def test_minimum_and_maximum_order_the_zeros():
    a, b = np.tile([0.0, -0.0], 20), np.tile([-0.0, 0.0], 20)
    assert np.signbit(nf.minimum(a, b)).all()
    assert not np.signbit(nf.maximum(a, b)).any()


def test_any_byte_but_zero_is_true():
    odd = np.tile(np.array([0, 1, 2, 255], np.uint8), 40).view(bool)
    clean = np.tile([False, True, True, True], 40)
    for name in ("equal", "logical_and", "bitwise_xor", "less", "add", "minimum"):
        got = getattr(nf, name)(odd, odd[::-1])
        assert got.tobytes() == getattr(np, name)(clean, clean[::-1]).tobytes(), name
    assert nf.logical_not(odd).tobytes() == (~clean).tobytes()


def test_bfloat16_rounds_once_and_promotes_as_a_half():
    a, b = np.random.default_rng(1).normal(size=(2, 500)).astype(dtypes.BF16)
    for name in ("add", "multiply", "divide", "less", "maximum"):
        got, want = getattr(nf, name)(a, b), getattr(np, name)(a, b)
        assert (got.dtype, got.tobytes()) == (want.dtype, want.tobytes())
    results = {1.5: dtypes.BF16, np.int8(1): dtypes.BF16, np.float16(2): "f4", np.int16(3): "f4"}
    for other, dtype in results.items():
        assert nf.add(a, other).dtype == dtype
    assert nf.add(a, 1j).dtype == np.complex64


def test_where():
    condition = np.random.default_rng(2).random((5, 70)) < 0.5
    for dtype in NUMPY_DTYPES:
        x = np.resize(values(dtype), 70)
        check("where", condition, x, x[:5, None])
        check("where", x, x, 1.5)
    check("where", True, 1, 2.5)


def test_clip():
    for dtype in NUMPY_DTYPES:
        x = values(dtype, extremes=False)
        for bounds in [(1, 2), (None, 2), (1, None), (2, 1), (0.5, 2.5), (x[::-1], 3)]:
            check("clip", x, *bounds)
    x = values(dtypes.U8)
    for bounds in [(-1, 300), (None, 300), (-(2**70), None), (300, None), (None, -1)]:
        check("clip", x, *bounds)
    check("clip", values(dtypes.F32), np.nan, 1)
    assert nf.clip(x).tolist() == x.tolist()
    assert nf.clip(x, a_min=1, a_max=2).tolist() == np.clip(x, 1, 2).tolist()


SHAPES = [(), (0, 3), (1,), (5000,), (3000, 3), (3, 3000), (130, 67), (9, 2, 2), (4, 70, 1, 35)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_layouts_of_inputs_and_out(shape, dtype):
    rng = np.random.default_rng(4)
    a, b = (np.asarray(rng.integers(0, 100, shape), dtype) for _ in range(2))
    for first, second in itertools.product(layouts.LAYOUTS, repeat=2):
        x, y = first(a), second(b)
        np.testing.assert_array_equal(nf.subtract(x, y), np.subtract(x, y), strict=True)
        if second in layouts.COPIES:
            assert nf.add(x, 1, out=y) is y
            np.testing.assert_array_equal(y, x + 1)
            nf.add(y, y, out=y)
            np.testing.assert_array_equal(y, 2 * (x + 1))


@pytest.mark.parametrize("dtype", [">c8", "<c8", ">c16", "<c16"])
def test_complex_layouts(dtype):
    x = (np.arange(6000).reshape(60, 100) * (1 - 2j)).astype(dtype)
    for view in (x, x.T, x[::-1, ::3], x[:, :2]):
        np.testing.assert_array_equal(nf.conj(view), view.conj())
        want = -view
        nf.negative(view, out=view)
        np.testing.assert_array_equal(view, want)


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_broadcasts_on_threads(threads):
    nf.set_num_threads(threads)
    x = np.random.default_rng(5).normal(size=(7, 301, 129)).astype(np.float32)
    for other in (x[0], x[:, :1], x[..., :1], x[0, 0].astype(np.int8), x[::-1], np.float64(3)):
        check("multiply", x, other)
        check("multiply", other.T, x.T if other.ndim == 3 else x)


def test_out_may_overlap_in_any_way():
    for source, target in [
        (np.s_[:-1], np.s_[1:]),
        (np.s_[1:], np.s_[:-1]),
        (np.s_[::-1], np.s_[:]),
        (np.s_[:1], np.s_[:]),
    ]:
        got, want = np.arange(99_999.0), np.arange(99_999.0)
        nf.add(got[source], got[target], out=got[target])
        np.add(want[source], want[target], out=want[target])
        np.testing.assert_array_equal(got, want)
    x = np.arange(90_000.0).reshape(300, 300)
    want = x + x.T
    np.testing.assert_array_equal(nf.add(x, x.T, out=x), want)


def test_out_casts_within_a_kind_and_broadcasts():
    out = np.zeros((2, 3), np.float32)
    assert nf.add(np.arange(3), 0.5, out=out).tolist() == [[0.5, 1.5, 2.5]] * 2
    with pytest.raises(TypeError, match=r"^add: .*float64.*int64"):
        nf.add(np.arange(3), 0.5, out=np.zeros(3, np.int64))
    with pytest.raises(ValueError, match=r"^add: out has shape \(3,\)"):
        nf.add(out, 1, out=out[0])
    with pytest.raises(ValueError, match="read-only"):
        nf.add(1, 1, out=np.broadcast_to(0, 1))


def test_dtype_is_the_one_to_compute_in():
    x = np.array([200, 100], np.uint8)
    np.testing.assert_array_equal(nf.add(x, x, dtype="i2"), np.add(x, x, dtype="i2"), strict=True)
    np.testing.assert_array_equal(nf.sqrt(x, dtype="f8"), np.sqrt(x, dtype="f8"), strict=True)
    for call in (lambda: nf.add(x, 0.5, dtype="i8"), lambda: nf.sqrt(x, dtype="i8")):
        with pytest.raises(TypeError, match="int64"):
            call()


def test_errors_name_their_cause():
    with pytest.raises(ValueError, match=r"^add: shapes \(2, 3\) and \(2,\)"):
        nf.add(np.ones((2, 3)), np.ones(2))
    with pytest.raises(OverflowError, match=r"^add: the integer -1 is out of bounds for uint8"):
        nf.add(np.uint8(1), -1)
    with pytest.raises(OverflowError, match="too large"):
        nf.add(np.ones(1), 10**400)
    with pytest.raises(ValueError, match=r"^pow: integers to negative"):
        nf.pow(np.arange(200_000), np.arange(199_990, -10, -1))
    with pytest.raises(TypeError, match=r"^subtract: unsupported dtype bool"):
        nf.subtract(True, False)
    with pytest.raises(ValueError, match="too big"):
        nf.add(np.broadcast_to(0.0, (2**40, 1)), np.broadcast_to(0.0, 2**40))


@pytest.mark.parametrize("isa", nf.instruction_sets())
def test_astype_between_all_dtypes(isa):
    nf.cap_instruction_set(isa)
    for source, target in itertools.product(NUMPY_DTYPES, repeat=2):
        x = np.tile(values(source), 29)
        if source.kind in "fc" and target.kind in "iu":  # NumPy leaves the rest undefined.
            x = x[(x.real >= 0) & (x.real < 100)]
        with warnings.catch_warnings(record=True) as ours:
            warnings.simplefilter("always")
            got = nf.astype(x, target)
        with warnings.catch_warnings(record=True) as theirs:
            warnings.simplefilter("always")
            want = x.astype(target)
        np.testing.assert_array_equal(got, want, strict=True)
        assert [w.category for w in ours] == [w.category for w in theirs]


@pytest.mark.parametrize("isa", nf.instruction_sets())
@pytest.mark.parametrize("half", [dtypes.F16, dtypes.BF16], ids=str)
def test_float32_rounds_to_halves_at_every_tie(isa, half):
    nf.cap_instruction_set(isa)
    codes = np.arange(2**16, dtype=np.uint16).view(half).astype(np.float32).view(np.uint32)
    tie = 1 << (23 - dtypes.FORMATS[half].precision)
    x = (codes[:, None] + np.array([0, tie - 1, tie, tie + 1], np.uint32)).view(np.float32)
    got, want = nf.astype(x, half), x.astype(half)
    np.testing.assert_array_equal(got.astype("f4"), want.astype("f4"))
    assert got.tobytes() == nf.astype(nf.astype(x, "f8"), half).tobytes()


def test_astype_saturates_and_copies_unless_told():
    x = np.array([np.nan, 1e30, -1e30, -1.9])
    assert nf.astype(x, "i1").tolist() == [0, 127, -128, -1]
    assert not np.shares_memory(nf.astype(x, "f8"), x)
    assert nf.astype(x, "f8", copy=False) is x
    assert nf.astype(x, "f4", copy=False).dtype == np.float32
    copy = nf.copy(np.arange(6).reshape(2, 3).T)
    assert (copy.tolist(), copy.flags.c_contiguous) == ([[0, 3], [1, 4], [2, 5]], True)


def test_they_behave_as_functions():
    for name in OPS:
        function = getattr(nf, name)
        assert (function.__name__, pickle.loads(pickle.dumps(function))) == (name, function)
    assert type(nf.add(np.float32(1), 2)) is np.float32
    assert type(nf.add(1, nf.asarray(2))) is nf.Tensor
