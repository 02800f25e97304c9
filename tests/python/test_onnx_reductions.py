"""ONNX's reductions at every opset, against the specification in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
from numpy.exceptions import AxisError

import ndfold as nf
from harness import layouts
from harness.bounded import assert_within, precise
from harness.compare import assert_same_bits
from harness.dtypes import BF16, BOOL, F16, F32, F64, FLOATS, I8, I32, I64, U8, U32, U64
from harness.onnx_nodes import ints, run
from harness.rationals import by_slice, quotient
from harness.rounding import cast_number

OPSETS = range(1, 30)
WIDE_INTEGERS = (I32, I64, U32, U64)


def total(values, power=1):
    return sum((Fraction(value) ** power for value in values), Fraction())


# Of a slice's values, rounded once to a floating dtype.
EXACT = {
    "ReduceSum": lambda v, dtype: quotient(total(v), 1, dtype),
    "ReduceMean": lambda v, dtype: quotient(total(v), len(v), dtype),
    "ReduceSumSquare": lambda v, dtype: quotient(total(v, 2), 1, dtype),
    "ReduceL1": lambda v, dtype: quotient(total(map(abs, v)), 1, dtype),
    "ReduceL2": lambda v, dtype: quotient(total(v, 2), 1, dtype, root=True),
    "ReduceMax": lambda v, _: max(v),
    "ReduceMin": lambda v, _: min(v),
}
BOUNDED = {
    "ReduceProd": lambda v: math.prod(map(gmpy2.mpfr, v)),
    "ReduceLogSum": lambda v: gmpy2.log(sum(map(gmpy2.mpfr, v))),
    "ReduceLogSumExp": lambda v: gmpy2.log(sum(map(gmpy2.exp, v))),
}
REDUCE = [*EXACT, *BOUNDED]


def takes_axes_as_input(op, opset):
    return opset >= (13 if op == "ReduceSum" else 18)


def reduce(op, x, axes, opset=18, **attributes):
    if axes is None:
        return run(op, x, opset=opset, **attributes)
    if takes_axes_as_input(op, opset):
        return run(op, x, ints(*axes), opset=opset, **attributes)
    return run(op, x, opset=opset, axes=list(axes), **attributes)


def assert_reduces(op, got, x, axes):
    axes = tuple(axes or range(x.ndim))
    if op in EXACT:
        assert_same_bits(got, by_slice(lambda v: EXACT[op](v, x.dtype), x.dtype, axes, x))
        return
    moved = np.moveaxis(x.astype(F64), axes, range(-len(axes), 0))
    assert (got.dtype, got.shape) == (x.dtype, moved.shape[: x.ndim - len(axes)])
    with precise():
        want = [BOUNDED[op](row) for row in moved.reshape(got.size, -1).tolist()]
        assert_within(got, want, 0.6 if x.dtype != F64 else 2)


def sample(dtype=F32, shape=(3, 2, 4)):
    return np.random.default_rng(7).uniform(0.7, 1.6, shape).astype(dtype)


@pytest.mark.parametrize("op", REDUCE)
def test_axes_and_keepdims_at_every_opset(op):
    x = sample()
    for opset, axes in itertools.product(OPSETS, (None, (), (1,), (-1, 0))):
        dropped = reduce(op, x, axes, opset, keepdims=0)
        assert_reduces(op, dropped, x, axes)
        kept = np.expand_dims(dropped, axes or (0, 1, 2))
        assert_same_bits(reduce(op, x, axes, opset), kept)
        assert_same_bits(reduce(op, x, axes, opset, keepdims=True), kept)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("op", REDUCE)
def test_floats_round_once(op, dtype):
    x = sample(dtype, (5, 3, 7))
    if op != "ReduceLogSum":
        x[::2] *= -1
    for axes in ((0,), (2,), (0, 2)):
        assert_reduces(op, reduce(op, x, axes, keepdims=0), x, axes)


def test_the_axes_may_have_any_layout():
    x = sample()
    for layout in (layouts.negative, layouts.unaligned, layouts.byte_swapped):
        got = run("ReduceSum", layout(x), layout(ints(2, 0)), keepdims=0)
        assert_reduces("ReduceSum", got, x, (0, 2))


@pytest.mark.parametrize("op", REDUCE)
def test_scalars_repeated_axes_and_axes_out_of_range(op):
    scalar = np.array(1.5, F32)
    for keepdims in (0, 1):
        got = reduce(op, scalar, None, keepdims=keepdims)
        assert type(got) is np.ndarray
        assert_reduces(op, got, scalar, None)
    x = sample()
    assert_reduces(op, reduce(op, x, (1, -2, 1), keepdims=0), x, (1,))
    for array, axis in ((x, 3), (x, -4), (scalar, 0)):
        with pytest.raises(AxisError, match=f"^{op}: .*axis {axis}"):
            reduce(op, array, (axis,))


UNFOLDED = {"ReduceL1": abs, "ReduceL2": abs, "ReduceSumSquare": lambda x: x * x}


@pytest.mark.parametrize("dtype", [*FLOATS, I32, I64], ids=str)
@pytest.mark.parametrize("op", REDUCE)
def test_noop_with_empty_axes_skips_only_the_fold(op, dtype):
    values = [[1, 8], [25, 1]] if op == "ReduceLogSum" else [[-3, -0.0], [2, -11]]
    x = np.array(values).astype(dtype)
    want = np.log(x.astype(F64)).astype(dtype) if op == "ReduceLogSum" else x
    want = UNFOLDED.get(op, np.copy)(want)
    for opset in [n for n in range(13, 28) if takes_axes_as_input(op, n)]:
        for inputs, keepdims in itertools.product(([x], [x, None], [x, ints()]), (0, 1)):
            got = run(op, *inputs, opset=opset, keepdims=keepdims, noop_with_empty_axes=1)
            assert_same_bits(got, want)
            assert not np.shares_memory(got, x)
    assert run(op, x, ints(0), opset=18, noop_with_empty_axes=1).shape == (1, 2)


OF_NOTHING = {
    **dict.fromkeys(("ReduceSum", "ReduceL1", "ReduceL2", "ReduceSumSquare"), 0.0),
    **dict.fromkeys(("ReduceMax", "ReduceLogSum", "ReduceLogSumExp"), -math.inf),
    "ReduceProd": 1.0,
    "ReduceMin": math.inf,
    "ReduceMean": math.nan,
}


@pytest.mark.parametrize("dtype", FLOATS + WIDE_INTEGERS, ids=str)
@pytest.mark.parametrize("op", REDUCE)
def test_empty_sets(op, dtype):
    x = np.empty((2, 0, 3), dtype)
    value = cast_number(OF_NOTHING[op], dtype)
    for opset in (13, 18):
        assert_same_bits(reduce(op, x, (1,), opset), np.full((2, 1, 3), value, dtype))
        assert_same_bits(reduce(op, x, None, opset, keepdims=0), np.array(value, dtype))
        assert_same_bits(reduce(op, x, (0,), opset), np.empty((1, 0, 3), dtype))


@pytest.mark.parametrize(
    ("dtype", "lowest", "highest"), [(BOOL, False, True), (I8, -128, 127), (U8, 0, 255)]
)
def test_extremes_of_bools_and_bytes(dtype, lowest, highest):
    x = np.array([[lowest, highest], [lowest, lowest], [highest, highest]], dtype)
    for op, want, of_nothing in (
        ("ReduceMax", [highest, lowest, highest], lowest),
        ("ReduceMin", [lowest, lowest, highest], highest),
    ):
        assert_same_bits(reduce(op, x, (1,), 20, keepdims=0), np.array(want, dtype))
        assert_same_bits(reduce(op, x[:0], (0,), 20), np.full((1, 2), of_nothing, dtype))


OF_INTEGERS = {
    "ReduceSum": sum,
    "ReduceProd": math.prod,
    "ReduceMean": lambda v: math.trunc(Fraction(sum(v), len(v))),
    "ReduceSumSquare": lambda v: sum(n * n for n in v),
    "ReduceL1": lambda v: sum(map(abs, v)),
    "ReduceMax": max,
    "ReduceMin": min,
}


@pytest.mark.parametrize("dtype", WIDE_INTEGERS, ids=str)
@pytest.mark.parametrize("op", OF_INTEGERS)
def test_integers_keep_their_dtype_and_wrap(op, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.random.default_rng(3).integers(low, high, (9, 2), dtype, endpoint=True)
    x[:4] = np.array([[high, high], [low, low], [low + 1, low + 2], [high // 4 + 2, 1]], dtype)
    want = [cast_number(OF_INTEGERS[op](row), dtype) for row in x.tolist()]
    for opset in (1, 13, 18):
        assert_same_bits(reduce(op, x, (1,), opset, keepdims=0), np.array(want, dtype))


@pytest.mark.parametrize("dtype", WIDE_INTEGERS, ids=str)
def test_the_norm_of_integers_is_the_exact_root_truncated(dtype):
    # With n = 2 k^2 + 1, the first rows' squares sum to n^2 - 1, whose rounded root is n.
    ks = (3, 30_000) if dtype.itemsize == 4 else (30_000, 50_000_000)
    high = np.iinfo(dtype).max
    rows = [*([2 * k * k, 2 * k] for k in ks), [3, 4], [0, 0], [high, high]]
    want = [min(math.isqrt(a * a + b * b), high) for a, b in rows]
    got = reduce("ReduceL2", np.array(rows, dtype), (1,), keepdims=0)
    assert_same_bits(got, np.array(want, dtype))


def test_the_logs_of_integers_are_truncated():
    x = np.array([[2**31 - 1, 2**31 - 1], [1, 6]], I32)
    assert_same_bits(reduce("ReduceLogSum", x, (1,), keepdims=0), np.array([22, 1], I32))
    x = np.array([[1000, 1000, 1000], [-5, -5, -9]], I32)
    assert_same_bits(reduce("ReduceLogSumExp", x, (1,), keepdims=0), np.array([1001, -4], I32))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("width", [2, 19, 67])
def test_a_nan_is_seen_at_every_position(dtype, width):
    x = np.tile(np.linspace(0.9, 1.1, width), (width, 1)).astype(dtype)
    np.fill_diagonal(x, np.nan)
    nans = np.full(width, np.nan, dtype)
    for axis in (0, 1):
        for op, opset in itertools.product(REDUCE, (13, 18)):
            assert_same_bits(reduce(op, x, (axis,), opset, keepdims=0), nans)
        for op, last in itertools.product(("ArgMax", "ArgMin"), (0, 1)):
            got = run(op, x, axis=axis, keepdims=0, select_last_index=last)
            assert_same_bits(got, np.arange(width))
    assert_same_bits(run("GlobalMaxPool", x[None]).ravel(), nans)
    assert np.isnan(run("Max", x, x[::-1]).astype(F64)).sum() == 2 * width - width % 2


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_log_sum_exp_with_infinities(dtype):
    inf = math.inf
    x = np.array([[-inf, -inf, -inf], [-inf, 2.5, -inf], [inf, 1, -inf], [inf, inf, 6e4]], dtype)
    want = np.array([-inf, 2.5, inf, inf], dtype)
    for opset in (13, 18, 28):
        assert_same_bits(reduce("ReduceLogSumExp", x, (1,), opset, keepdims=0), want)
        assert_same_bits(reduce("ReduceLogSumExp", x.T.copy(), (0,), opset, keepdims=0), want)
        for row, value in zip(x, want, strict=True):
            assert_same_bits(reduce("ReduceLogSumExp", row, None, opset, keepdims=0), value)


@pytest.mark.parametrize(("op", "sign"), [("ArgMax", 1), ("ArgMin", -1)])
def test_positions_at_every_opset(op, sign):
    x = sign * np.array([[3, 1, 3], [0, 5, 3]])
    for opset, dtype in itertools.product(OPSETS, (I8, I64, F16, F64)):
        data = x.astype(dtype)
        assert_same_bits(run(op, data, opset=opset), ints([0, 1, 0]))
        assert_same_bits(run(op, data, opset=opset, axis=-1, keepdims=0), ints(0, 1))
        if opset >= 12:
            assert_same_bits(run(op, data, opset=opset, select_last_index=1), ints([0, 1, 1]))
            assert_same_bits(
                run(op, data, opset=opset, axis=1, select_last_index=1), ints([2], [1])
            )
    assert run(op, np.empty((0, 3), F32), axis=1).shape == (0, 1)
    with pytest.raises(ValueError, match=f"^{op}: there is nothing to reduce"):
        run(op, np.empty((0, 3), F32))


@pytest.mark.parametrize("dtype", [I32, U64, BF16, F64], ids=str)
@pytest.mark.parametrize(("op", "fold"), [("CumSum", sum), ("CumProd", math.prod)])
def test_scans(op, fold, dtype):
    rows = [[1, 2, 3, 4], [5, 0, 2, 1]]
    x = np.array(rows).astype(dtype)
    for exclusive, reverse in itertools.product((0, 1), repeat=2):
        parts = [slice(i + exclusive, 4) if reverse else slice(i + 1 - exclusive) for i in range(4)]
        want = np.array([[fold(row[part]) for part in parts] for row in rows]).astype(dtype)
        flags = {"exclusive": exclusive, "reverse": reverse}
        assert_same_bits(run(op, x, np.int32(-1), **flags), want)
        assert_same_bits(run(op, x.T, ints(0), **flags), want.T)
        assert run(op, x[:, :0], ints(1), **flags).shape == (2, 0)
    with pytest.raises(ValueError, match="'axis' must be a scalar"):
        run(op, x, ints(0, 1))


def test_softmax_spans_the_later_axes_before_opset_13():
    zeros = np.zeros((2, 2, 4), F32)
    peaks = np.array([[[1, 7], [7, 2]]], F32)
    for opset in OPSETS:
        count = 8 if opset < 13 else 4
        assert_same_bits(run("Softmax", zeros, opset=opset), zeros + F32.type(1 / count))
        assert_same_bits(run("LogSoftmax", zeros, opset=opset), zeros - F32.type(math.log(count)))
        share = 1 / 16 if opset < 13 else 1 / 2
        assert_same_bits(run("Softmax", zeros, opset=opset, axis=0), zeros + F32.type(share))
        want = [[[0, 1], [opset >= 13, 0]]]
        assert_same_bits(run("Hardmax", peaks, opset=opset), np.array(want, F32))
        for op in ("Softmax", "LogSoftmax", "Hardmax"):
            assert run(op, zeros[:, :, :0], opset=opset).shape == (2, 2, 0)
            with pytest.raises(AxisError, match="axis 3"):
                run(op, zeros, opset=opset, axis=3)


def test_global_pools():
    x = np.array([[[3, -4], [0, 6]]], F16)
    for op, attributes, want, of_each in (
        ("GlobalAveragePool", {}, [-0.5, 3], x),
        ("GlobalMaxPool", {}, [3, 6], x),
        ("GlobalLpPool", {}, [5, 6], abs(x)),
        ("GlobalLpPool", {"p": 1}, [7, 6], abs(x)),
        ("GlobalLpPool", {"p": 1.0, "opset": 1}, [7, 6], abs(x)),
    ):
        assert_same_bits(run(op, x, **attributes), np.array(want, F16).reshape(1, 2, 1))
        assert_same_bits(run(op, x[0], **attributes), of_each[0])
    with pytest.raises(ValueError, match="p must be positive"):
        run("GlobalLpPool", x, p=0)


def test_explain_has_the_conventions():
    def outcome(op, situation):
        section = next(x for x in nf.explain(op).split("\n\n") if x.startswith(situation))
        return next(x for x in section.splitlines() if "onnx" in x).split("  ")[1]

    assert outcome("ReduceMax", "A reduced axis is empty") == "the identity"
    assert outcome("ReduceSum", "The axes are ()") == "all axes"
    assert outcome("ArgMax", "No axis is given") == "the first axis"
