"""Each kind of reported fault, in every dialect and with more than the one input.

A long input is a short block repeated, so its mean and variance are the block's.
"""

from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from onnx import helper

import ndfold as nf
from harness import layouts
from harness.compare import assert_same_bits
from harness.dtypes import BF16, F16, F32, F64
from harness.op_table import named
from harness.reference import Reference
from harness.rounding import cast_number

tf = nf.tensorflow


def onnx(operator):
    node = helper.make_node(operator, ["x", "axes"], ["y"], keepdims=0)
    return lambda x, axis: nf.onnx.run_node(node, [x, np.int64([axis])], opset_version=18)[0]


def mindspore(name):
    def call(x, axis):
        return getattr(nf.mindspore.numpy, name)(nf.mindspore.Tensor(x), axis=axis).asnumpy()

    return call


def everywhere(name, **others):
    """The function of that name in each dialect that has NumPy's spelling, and some others."""
    modules = {"ndfold": nf, "numpy": nf.numpy, "jax": nf.jax.numpy, "ivy": nf.ivy}
    found = {dialect: getattr(module, name) for dialect, module in modules.items()} | others
    return pytest.mark.parametrize("function", found.values(), ids=found)


def biased(function):
    return lambda x, axis: function(x, axis, False)


sums = everywhere(
    "sum",
    torch=nf.torch.sum,
    paddle=nf.paddle.sum,
    tensorflow=tf.reduce_sum,
    mindspore=mindspore("sum"),
    onnx=onnx("ReduceSum"),
)
means = everywhere(
    "mean",
    torch=nf.torch.mean,
    paddle=nf.paddle.mean,
    tensorflow=tf.reduce_mean,
    mindspore=mindspore("mean"),
    onnx=onnx("ReduceMean"),
)
variances = everywhere(
    "var",
    torch=biased(nf.torch.var),
    paddle=biased(nf.paddle.var),
    tensorflow=tf.math.reduce_variance,
    mindspore=mindspore("var"),
)
maxima = everywhere(
    "max",
    torch=nf.torch.amax,
    paddle=nf.paddle.max,
    tensorflow=tf.reduce_max,
    mindspore=mindspore("amax"),
    onnx=onnx("ReduceMax"),
)
positions = everywhere(
    "argmax",
    torch=nf.torch.argmax,
    paddle=nf.paddle.argmax,
    tensorflow=tf.argmax,
    mindspore=mindspore("argmax"),
)
NORMS = {
    "ndfold": nf.linalg.vector_norm,
    "numpy": nf.numpy.linalg.norm,
    "jax": nf.jax.numpy.linalg.norm,
    "ivy": nf.ivy.vector_norm,
    "torch": nf.torch.linalg.vector_norm,
    "paddle": nf.paddle.linalg.vector_norm,
    "tensorflow": tf.norm,
    "mindspore": mindspore("norm"),
    "onnx": onnx("ReduceL2"),
}
LOG_SUMS = {
    "ndfold": nf.logsumexp,
    "numpy": nf.numpy.logsumexp,
    "jax": nf.jax.nn.logsumexp,
    "torch": nf.torch.logsumexp,
    "paddle": nf.paddle.logsumexp,
    "tensorflow": tf.reduce_logsumexp,
    "onnx": onnx("ReduceLogSumExp"),
}
BLOCK = np.array([[1013.25, 0.3, 7.1], [998.6, 0.7, 9.4], [1021.9, 0.2, 8.8]])


@means
@pytest.mark.parametrize("dtype", [F16, BF16, F32])
def test_means_of_a_tall_table_in_any_layout(function, dtype):
    block = BLOCK.astype(dtype)
    table, want = np.tile(block, (40_000, 1)), Reference(block, 0).result(*named("mean"))
    for layout in (layouts.row_major, layouts.fortran, layouts.stepped):
        assert_same_bits(function(layout(table), axis=0), want)


@variances
@pytest.mark.parametrize("dtype", [F16, F32])
def test_variances_of_a_tall_table_and_of_constants(function, dtype):
    block = BLOCK.astype(dtype)
    want = Reference(block, 0).result(*named("var"))
    assert_same_bits(function(np.tile(block, (40_000, 1)), axis=0), want)
    assert_same_bits(function(np.tile(block[1], (1001, 1)), axis=0), np.zeros(3, dtype))


@sums
def test_small_terms_between_large_ones_in_any_storage(function):
    x = np.array([2.0**100, 2.0**50, 0.125, -(2.0**100), 0.25, -(2.0**50)], F32)
    odd = np.frombuffer(b"\0" + x.astype(">f4").tobytes(), ">f4", offset=1)
    for stored in (x, x[::-1], odd):
        assert_same_bits(function(stored, axis=0), np.float32(0.375))


@means
def test_no_result_depends_on_batch_or_threads(function):
    units = np.random.default_rng(7).integers(-(2**23), 2**23, (4, 100_003))
    batch = (units / 2**20).astype(F32)
    want = [cast_number(Fraction(int(row.sum()), row.size * 2**20), F32) for row in units]
    for threads in (1, 3):
        nf.set_num_threads(threads)
        assert_same_bits(function(batch, axis=1), np.float32(want))
        with ThreadPoolExecutor(3) as pool:
            rows = list(pool.map(lambda row: function(row, axis=0), batch))
        assert_same_bits(rows, np.float32(want))


@means
@pytest.mark.parametrize(("dtype", "large"), [(F16, 2.0**15), (BF16, 2.0**127), (F32, 2.0**127)])
def test_means_whose_sums_overflow(function, dtype, large):
    x = np.array([1.5 * large, large, 1.25 * large], dtype)
    assert_same_bits(function(x, axis=0), x[2])


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32", "uint64"])
def test_integer_means_whose_sums_overflow(dtype):
    top = np.iinfo(dtype).max
    x = np.array([top, top - 3, top - 7], dtype)
    for function in (tf.reduce_mean, onnx("ReduceMean"), lambda x, axis: nf.mean(x, axis, dtype)):
        assert_same_bits(function(x, axis=0), np.array(top - 4, dtype))
    assert_same_bits(nf.numpy.mean(x), cast_number(Fraction(3 * top - 10, 3), F64))


def test_nanosecond_timestamps():
    stamps = [1_750_000_000_123_456_789 + step for step in range(7)]
    assert_same_bits(nf.mean(stamps), cast_number(Fraction(sum(stamps), 7), F64))
    assert_same_bits(nf.std(stamps), 2.0)


def test_a_vector_norm_whose_squares_leave_the_float64_range():
    scales = np.array([2.0**700, 1, 2.0**-700])
    assert_same_bits(nf.linalg.vector_norm(np.outer(scales, [1, -2, 4, 10]), axis=1), 11 * scales)


@pytest.mark.parametrize("function", NORMS.values(), ids=NORMS)
@pytest.mark.parametrize(("dtype", "scale"), [(F16, 2.0**10), (F32, 2.0**100)])
def test_norms_whose_squares_leave_the_range(function, dtype, scale):
    scales = np.array([scale, 1, 1 / scale])
    x = np.outer(scales, [1, -2, 4, 10]).astype(dtype)
    result = F32 if function is NORMS["mindspore"] else dtype
    assert_same_bits(function(x, axis=1), (11 * scales).astype(result))


@maxima
@pytest.mark.parametrize("axis", [0, 1])
def test_nan_is_seen_at_every_position(function, axis):
    x = np.tile(np.arange(150, dtype=F32), (150, 1))
    np.fill_diagonal(x, np.nan)
    assert_same_bits(function(x, axis=axis), np.full(150, np.nan, F32))
    assert_same_bits(nf.argmin(x, axis=axis), np.arange(150))


@positions
@pytest.mark.parametrize("dtype", [F16, F32])
def test_subnormals_are_told_from_zero(function, dtype):
    x = np.array([0, 2, -5, 7, 3], dtype) * np.finfo(dtype).smallest_subnormal
    assert function(x, axis=0) == 3


@pytest.mark.parametrize("function", LOG_SUMS.values(), ids=LOG_SUMS)
def test_logsumexp_of_masked_and_empty_rows(function):
    x = np.float32([[-np.inf, -np.inf], [-np.inf, 2.5], [np.inf, 1], [1000, -1000]])
    assert_same_bits(function(x, axis=1), np.float32([-np.inf, 2.5, np.inf, 1000]))
    assert_same_bits(function(x[:, :0], axis=1), np.full(4, -np.inf, F32))


@pytest.mark.parametrize(
    "dialect", ["ndfold", "numpy", "jax", "ivy", "torch", "paddle", "tensorflow"]
)
@pytest.mark.parametrize("scale", [2.0**80, 2.0**-80])
def test_norm_gradients_whose_squares_leave_the_range(dialect, scale):
    got = nf.grad(NORMS[dialect])(np.float32([2, -3, 6]) * np.float32(scale))
    assert_same_bits(got, np.float32([2 / 7, -3 / 7, 6 / 7]))
