"""What ONNX's node tests leave out of the operators that are not plain reductions."""

import itertools
import math
from fractions import Fraction

import gmpy2
import numpy as np
import pytest
from onnx import TensorProto, numpy_helper

from harness.bounded import assert_within, precise
from harness.compare import assert_same_bits
from harness.dtypes import BF16, F16, F32, F64, FLOATS, I8, I32, I64, U8, U64
from harness.onnx_nodes import ints, run


def f32(values):
    return np.array(values, F32)


# Rows with a mean far from zero, whose deviations are 1 and 2.
OFFSET = f32([[1e7 - 1, 1e7 + 1], [-1e7 + 2, -1e7 - 2]])


def test_layer_normalization_with_parameters_for_each_row():
    y, mean, inverse = run(
        "LayerNormalization", OFFSET, f32([[2], [3]]), f32([10, 20]), epsilon=0.0, outputs=3
    )
    assert_same_bits(y, f32([[8, 22], [13, 17]]))
    assert_same_bits(mean, f32([[1e7], [-1e7]]))
    assert_same_bits(inverse, f32([[1], [0.5]]))


def test_stash_type_gives_the_dtype_of_the_statistics_and_loses_nothing():
    x = np.array([[1 - 2.0**-40, 1 + 2.0**-40]])
    y, mean = run(
        "LayerNormalization", x, np.ones(2), epsilon=0.0, stash_type=TensorProto.BFLOAT16, outputs=2
    )
    assert_same_bits(y, np.array([[-1.0, 1.0]]))
    assert_same_bits(mean, np.ones((1, 1), BF16))


def test_rms_normalization_has_the_dtype_of_its_scale():
    x = np.array([[6e4, -6e4]], F16)
    for scale in (f32([1e6, 3]), f32([[1e6, 3]])):
        assert_same_bits(run("RMSNormalization", x, scale), f32([[1e6, -3]]))


def test_group_normalization_has_parameters_for_groups_before_opset_21():
    x = OFFSET.reshape(1, 4)
    options = {"num_groups": 2, "epsilon": 0.0}
    got = run("GroupNormalization", x, f32([2, 3]), f32([10, 20]), opset=18, **options)
    assert_same_bits(got, f32([[8, 12, 23, 17]]))
    got = run("GroupNormalization", x, f32([1, 2, 3, 4]), f32([0, 0, 0, 1]), opset=21, **options)
    assert_same_bits(got, f32([[-1, 2, 3, -3]]))


@pytest.mark.parametrize("opset", range(1, 16))
def test_batch_normalization_in_both_modes(opset):
    inputs = (OFFSET.T, f32([2, 3]), f32([10, 20]), f32([1e7, -1e7 + 2]), f32([4, 16]))
    options = {"opset": opset, "epsilon": 0.0} | ({"consumed_inputs": [0]} if opset < 6 else {})
    got = run("BatchNormalization", *inputs, **options, **({"is_test": 1} if opset < 7 else {}))
    assert_same_bits(got, f32([[9, 20], [11, 17]]))

    options |= {"outputs": 5} if opset < 14 else {"outputs": 3, "training_mode": 1}
    want = [[[8, 23], [12, 17]], [1e7, -1e7 + 1], [2.5, 10], [1e7, -1e7], [1, 4]]
    for i, got in enumerate(run("BatchNormalization", *inputs, momentum=0.5, **options)):
        assert_same_bits(got, f32(want[i]))


def test_batch_normalization_of_a_vector_and_of_each_activation():
    one = f32([1])
    got = run("BatchNormalization", f32([3, 5]), one, one, one, one * 4, epsilon=0.0)
    assert_same_bits(got, f32([2, 3]))
    ones, mean = np.ones((1, 2), F32), f32([[1, 2]])
    got = run("BatchNormalization", f32([[[3, 5]]]), ones, ones, mean, ones, epsilon=0.0, spatial=0)
    assert_same_bits(got, f32([[[3, 4]]]))


def test_mean_variance_normalization_does_not_cancel():
    assert_same_bits(run("MeanVarianceNormalization", OFFSET, axes=[1]), f32([[-1, 1], [1, -1]]))
    assert_same_bits(run("MeanVarianceNormalization", OFFSET[:1], axes=[]), f32([[-1, 1]]))


@pytest.mark.parametrize(("dtype", "unit"), [(F16, 2.0**14), (F32, 2.0**126), (F64, 2.0**1022)])
def test_lp_normalization_does_not_overflow(dtype, unit):
    x = np.array([[2 * unit, -2 * unit, 2 * unit, 2 * unit], [0, 0, 0, 0]], dtype)
    for p, size in ((1, 0.25), (2, 0.5)):
        assert_same_bits(run("LpNormalization", x, p=p), np.sign(x) * dtype.type(size))


@pytest.mark.parametrize("size", [1, 2, 3, 4, 9, 2**40])
def test_the_window_of_lrn(size):
    row = [1, -2, 3, 5]
    windows = [row[max(0, c - (size - 1) // 2) : c + size // 2 + 1] for c in range(4)]
    want = [x / (2 + sum(n * n for n in window)) for x, window in zip(row, windows, strict=True)]
    got = run("LRN", f32([row]), size=size, alpha=float(size), beta=1.0, bias=2.0)
    assert_same_bits(got, f32([want]))


def test_negative_log_likelihood_is_exact():
    x = f32([[-1e30, 0], [0, -3], [1e30, 0], [math.nan, math.nan]])
    inputs = (x, np.array([0, 1, 0, 7], I32), f32([2, 5]))
    for reduction, want in (("sum", 15), ("mean", 15 / 9), ("none", [2e30, 15, -2e30, 0])):
        got = run("NegativeLogLikelihoodLoss", *inputs, ignore_index=7, reduction=reduction)
        assert_same_bits(got, f32(want))


@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
def test_losses_ignore_only_the_index_that_is_given(op):
    x = np.zeros((2, 3), F32)
    for index in (-100, -1, 3):
        with pytest.raises(IndexError, match=f"class index {index} is out of range for 3 classes"):
            run(op, x, ints(0, index))
        assert_same_bits(run(op, x, ints(index, index), ignore_index=index), f32(math.nan))
    assert_same_bits(run(op, x[:0], ints(), reduction="sum"), f32(0))


def test_integer_division_rounds_toward_zero():
    pairs = [(a, b) for a in (-128, -11, -3, 0, 11, 127) for b in (-128, -3, 1, 3)]
    a, b = np.array(pairs, I8).T
    want = [math.trunc(Fraction(*pair)) for pair in pairs]
    assert_same_bits(run("Div", a, b), np.array(want, I8))
    top = np.array([2**64 - 1], U64)
    assert_same_bits(run("Div", top, np.array([2], U64)), np.array([2**63 - 1], U64))
    assert_same_bits(run("Div", ints(-5, 5, -(2**63)), ints(0, 0, -1)), ints(0, 0, -(2**63)))


def test_powers_of_integers_are_exact():
    got = run("Pow", ints(3, -3, 2, -1, -1, 1), np.array([39, 39, -1, -3, -2, -5], I8))
    assert_same_bits(got, ints(3**39, -(3**39), 0, -1, 1, 1))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_log1p(dtype):
    rng = np.random.default_rng(5)
    x = np.concatenate([np.exp(rng.uniform(-45, 9, 300)), -np.exp(rng.uniform(-45, -0.1, 300))])
    x = x.astype(dtype)
    with precise():
        want = [gmpy2.log1p(value) for value in x.astype(F64).tolist()]
        assert_within(run("Log1p", x), want, 4 if dtype == F64 else 0.51)
    got = run("Log1p", np.array([-0.0, -1, math.inf, -2, -math.inf], dtype))
    assert_same_bits(got[:3], np.array([-0.0, -math.inf, math.inf], dtype))
    assert np.isnan(got[3:].astype(F64)).all()


def test_broadcasting_before_opset_7():
    a, b = np.zeros((2, 2), F32), f32([1, 2])
    assert_same_bits(run("Add", a, b, broadcast=1), f32([[1, 2], [1, 2]]))
    assert_same_bits(run("Add", a, b, broadcast=1, axis=0), f32([[1, 1], [2, 2]]))


def test_the_early_forms_of_shape_operators():
    x = np.arange(6, dtype=F32).reshape(1, 2, 3)
    assert_same_bits(run("Reshape", x, shape=[0, -1]), x.reshape(1, 6))
    assert_same_bits(run("Squeeze", x, axes=[0]), x[0])
    assert_same_bits(run("Unsqueeze", x, axes=[3, 0]), x[None, :, :, None])
    assert_same_bits(run("Slice", x, starts=[1], ends=[99], axes=[2]), x[..., 1:])
    assert_same_bits(run("Concat", x, x), np.concatenate([x, x], 1))
    assert_same_bits(run("Tile", x, f32(2), f32(1)), np.concatenate([x, x], 1))
    assert_same_bits(run("Split", x, axis=2, split=[1, 2], outputs=2)[1], x[..., 1:])
    assert_same_bits(run("Cast", x, to="UINT8"), x.astype(U8))


def test_constants():
    assert_same_bits(run("Constant", value_int=2**60 + 1), np.array(2**60 + 1))
    assert_same_bits(run("Constant", value_ints=[]), ints())
    assert_same_bits(run("Constant", value_float=0.1), f32(0.1))
    assert_same_bits(run("Constant", value_floats=[0.1, 2.0]), f32([0.1, 2]))
    assert_same_bits(run("ConstantOfShape", ints()), f32(0))
    filled = run("ConstantOfShape", ints(2), value=numpy_helper.from_array(np.array([7], I8)))
    filled[0] = 1
    assert_same_bits(filled, np.array([1, 7], I8))


@pytest.mark.parametrize("length", [0, 1, 4])
def test_slice_clamps_as_the_specification_says(length):
    bounds = (-(2**63), -5, -4, -1, 0, 1, 4, 2**63 - 1)
    for start, end, step in itertools.product(bounds, bounds, (-(2**63), -2, -1, 1, 3, 2**63 - 1)):
        first, last = (n + length if n < 0 else n for n in (start, end))
        top = length if step > 0 else length - 1
        want = range(min(max(first, 0), top), min(max(last, 0 if step > 0 else -1), top), step)
        got = run("Slice", np.arange(length), ints(start), ints(end), None, ints(step))
        assert_same_bits(got, np.array(want, I64))


def test_gather_elements_takes_a_corner_and_does_not_broadcast():
    x = np.arange(6).reshape(2, 3)
    assert_same_bits(run("GatherElements", x, ints([-1, 0]), axis=1), ints([2, 0]))
    assert_same_bits(run("GatherElements", x, ints([1], [0], [1])), ints([3], [0], [3]))


X = np.zeros((2, 3), F32)
ROW = np.zeros(3, F32)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "error", "cause"),
    [
        ("LayerNormalization", [X, ROW[:2]], {}, ValueError, "the scale"),
        ("LayerNormalization", [X, ROW], {"epsilon": -1.0}, ValueError, "epsilon"),
        ("LayerNormalization", [X, ROW], {"stash_type": 7}, ValueError, "stash_type"),
        ("LayerNormalization", [X, ROW], {"axis": 2}, IndexError, "axis 2"),
        ("GroupNormalization", [X, ROW, ROW], {"num_groups": 0}, ValueError, "into 0 groups"),
        ("InstanceNormalization", [X, ROW[:1], ROW], {}, ValueError, "parameters of shape"),
        ("InstanceNormalization", [ROW, ROW, ROW], {}, ValueError, "samples and channels"),
        ("BatchNormalization", [X, *[ROW] * 4], {"outputs": 3}, ValueError, "training mode"),
        ("MeanVarianceNormalization", [X], {}, IndexError, "axis 2"),
        ("LpNormalization", [X], {"p": 3}, ValueError, "p must be 1 or 2"),
        ("LRN", [X], {"size": 0}, ValueError, "size must be positive"),
        ("SoftmaxCrossEntropyLoss", [X, ints(0)], {}, ValueError, r"must have shape \(2,\)"),
        ("SoftmaxCrossEntropyLoss", [X, ints(0, 0), X], {}, ValueError, "3 classes"),
        ("SoftmaxCrossEntropyLoss", [X, ints(0, 0)], {"reduction": "max"}, ValueError, "'max'"),
        ("Add", [X, X.astype(F64)], {}, TypeError, "float32 and float64"),
        ("Add", [X, ROW], {"opset": 6}, ValueError, "broadcast=1"),
        ("Add", [X, ROW], {"broadcast": 1, "axis": 2}, ValueError, "at axis 2"),
        ("Max", [X, ROW], {"opset": 6}, ValueError, "opset 8"),
        ("Cast", [X], {"to": TensorProto.COMPLEX64}, TypeError, "complex64"),
        ("Cast", [X], {"to": TensorProto.STRING}, NotImplementedError, "element type 8"),
        ("Constant", [], {}, ValueError, "exactly one value"),
        ("Constant", [], {"value_string": "a"}, NotImplementedError, "strings"),
        ("Constant", [], {"value_strings": ["a"]}, NotImplementedError, "STRINGS"),
        ("ConstantOfShape", [ints(-1)], {}, ValueError, "-1"),
        ("ConstantOfShape", [ints(2**40, 2**40)], {}, ValueError, "1099511627776"),
        ("Range", [f32(0), f32(1), f32(0)], {}, ZeroDivisionError, "step"),
        ("Reshape", [X, ints(4, -1)], {}, ValueError, r"\(4, -1\)"),
        ("Reshape", [X, ints(-2, 3)], {}, ValueError, "below -1"),
        ("Reshape", [X, ints(0, 0, 0)], {}, ValueError, "position 2"),
        ("Reshape", [X, ints([6])], {}, ValueError, "must be a vector"),
        ("Flatten", [X], {"axis": 3}, IndexError, "axis 3"),
        ("Transpose", [X], {"perm": [0, 0]}, ValueError, "repeat"),
        ("Expand", [X, ints(2, 2)], {}, ValueError, r"\(2, 2\)"),
        ("Tile", [X, ints(2)], {}, ValueError, "each axis"),
        ("Tile", [X, ints(2, -1)], {}, ValueError, "-1"),
        ("Slice", [X, ints(0), ints(1, 1)], {}, ValueError, "one length"),
        ("Slice", [X, ints(0), ints(1), ints(0), ints(0)], {}, ValueError, "step"),
        ("Slice", [X, ints(0, 0), ints(1, 1), ints(0, -2)], {}, ValueError, "repeat"),
        ("Split", [ROW, ints(1, 1)], {"outputs": 2}, ValueError, r"split into \(1, 1\)"),
        ("Split", [ROW, ints(-1, 4)], {"outputs": 2}, ValueError, r"split into \(-1, 4\)"),
        ("Split", [ROW], {"outputs": 2, "opset": 13}, ValueError, "length 3"),
        ("Split", [ROW], {"outputs": 3, "opset": 18}, ValueError, "num_outputs"),
        ("Split", [ROW], {"outputs": 2, "num_outputs": 3}, ValueError, "3 part"),
        ("Gather", [X, ints(2)], {}, IndexError, "index 2"),
        ("GatherElements", [X[:1], ints([0], [0])], {"axis": 1}, ValueError, "do not fit"),
    ],
)
def test_bad_input_is_named(op, inputs, attributes, error, cause):
    with pytest.raises(error, match=f"^{op}: .*{cause}"):
        run(op, *inputs, **attributes)


def test_split_without_lengths_takes_the_last_opset_that_allows_it():
    assert [x.tolist() for x in run("Split", ints(1, 2), outputs=2)] == [[1], [2]]


def test_products_round_once():
    a, b = f32([[1e30, 3, -1e30]]), np.ones((3, 1), F32)
    assert_same_bits(run("MatMul", a, b), f32([[3]]))
    assert_same_bits(run("Gemm", a.T, b.T, transA=1, transB=1), f32([[3]]))
    assert_same_bits(run("Gemm", a[:, :2], b[:2], f32(-1e30)), f32([[3]]))


def test_the_factors_of_gemm_apply_in_float64():
    a, b = np.array([[6e4, 6e4, 1]], F16), np.ones((3, 1), F16)
    assert_same_bits(run("Gemm", a, b, a[:, :1], alpha=0.5, beta=-1.0), np.array([[0.5]], F16))
    assert_same_bits(run("Gemm", b.T, b, np.array([np.nan], F16), beta=0.0), np.array([[3]], F16))


def test_gemm_of_integers_wraps_and_refuses_fractions():
    a = np.array([[2**62 + 1]], U64)
    one = np.ones((1, 1), U64)
    assert_same_bits(run("Gemm", a, one, one, alpha=4.0, beta=-1.0), 3 * one)
    assert_same_bits(run("Gemm", a, one), a)
    with pytest.raises(NotImplementedError, match="alpha must be a whole number"):
        run("Gemm", a, one, alpha=0.5)


def test_bad_shapes_of_gemm():
    x = np.ones((2, 2), F32)
    assert_same_bits(run("Gemm", x, x, x[0], opset=6, broadcast=1), 3 * x)
    for operands, opset, message in [
        ((x, x, x[0]), 6, "broadcast=1"),
        ((x[0], x), 13, "before opset 29 so must A"),
        ((x, x[0]), 29, "B must be a matrix"),
        ((x[:1], x, x), 13, "addend"),
        ((x[:, :1], x), 13, r"\(2, 1\) and \(2, 2\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            run("Gemm", *operands, opset=opset)


def test_erf_of_integers_and_a_wrong_form_of_gelu():
    assert_same_bits(run("Erf", ints(-9, 0, 1, 9), opset=9), ints(-1, 0, 0, 1))
    with pytest.raises(ValueError, match="approximate must be"):
        run("Gelu", f32([1]), approximate="fast")
