"""`nf.tensorflow` against TensorFlow."""

import inspect
from operator import attrgetter

import numpy as np
import pytest

import ndfold as nf
from harness.differential import (
    AXES,
    AXES_OF_SCALAR,
    DTYPES,
    EMPTY,
    KINKS,
    MATRIX_ORDERS,
    SPECIAL,
    Peer,
    sample,
)
from harness.peers import TensorFlow
from ndfold._ndfold_core import dialect_op_names

framework = TensorFlow()
tf = framework.module

REDUCTIONS = [
    *("reduce_sum", "reduce_prod", "reduce_mean", "math.reduce_variance", "math.reduce_std"),
    *("reduce_min", "reduce_max", "reduce_any", "reduce_all", "reduce_logsumexp", "argmin"),
    *("argmax", "math.reduce_euclidean_norm", "math.count_nonzero", "cumsum", "math.cumprod"),
    *("norm", "nn.softmax", "nn.log_softmax", "nn.moments"),
]
DEPARTURES = (
    # It refuses a NumPy integer for an axis here and there, and has three errors for a float.
    r"(argmax|norm)\(.* axis=np.int64\(1\): want \w+Error.*, got \[",
    r"(norm|nn.\w*softmax)\(.* axis=1.0: want \w+Error.*, got TypeError",
    r"norm\(.* axis=\(0, -3\): want InvalidArgumentError.*, got ValueError",
    # oneDNN's kernel has an error of its own, and gives 0 beside a NaN.
    r"nn.softmax\(float321.5\).* want AbortedError.*, got InvalidArgumentError",
    r"nn.softmax\(.*(nan|inf).* want .*0\.0.*, got .* \[nan(, nan)+\]",
    r"nn.moments\(u?int.* got TypeError",
    r"linalg.norm\(float32\((0, 3|3, 0)\).* want .*\[-inf.*, got .*\[0\.0",
    r"histogram_fixed_width\(float16.* want InvalidArgumentError.*, got \[",
)


@pytest.fixture
def peer():
    return Peer(
        tf,
        nf.tensorflow,
        framework.from_numpy,
        framework.to_numpy,
        framework.from_dtype,
        framework.gradient,
        lacks_kernel=lambda error: isinstance(error, tf.errors.NotFoundError),
        departures=DEPARTURES,
    )


def test_signatures():
    for name in {name.partition("(")[0] for name in dialect_op_names()}:
        if name.startswith("tensorflow."):
            find = attrgetter(name.removeprefix("tensorflow."))
            ours, theirs = (inspect.signature(find(module)) for module in (nf.tensorflow, tf))
            assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_dtypes_axes_and_special_values(peer, name):
    key = "axes" if name == "nn.moments" else "axis"
    usual = "bool" if name in ("reduce_any", "reduce_all") else "float32"
    for dtype in DTYPES:
        peer.compare(name, sample(dtype), **{key: 1})
    for axis in AXES:
        peer.compare(name, sample(usual), **{key: axis})
    for axis in AXES_OF_SCALAR:
        peer.compare(name, sample(usual, ()), **{key: axis})
    for shape, axis in EMPTY:
        for dtype in (usual, "int32"):
            peer.compare(name, sample(dtype, shape), **{key: axis})
    for values in [*SPECIAL, np.float32([np.nan, 1, 3])]:
        peer.compare(name, values, **{key: 0})
    peer.compare(name, sample(usual), **{key: 1}, keepdims=True)
    peer.assert_agreement()


def test_options(peer):
    x = sample()
    for name in ("cumsum", "math.cumprod"):
        for exclusive in (False, True):
            for reverse in (False, True):
                peer.compare(name, x, -2, exclusive, reverse)
                peer.compare_gradient(name, KINKS[-1], 0, exclusive, reverse)
    for dtype in map(np.dtype, ("int32", "int64", "float32")):
        peer.compare("argmax", x, 1, dtype)
        peer.compare("math.count_nonzero", x - 1, [0], True, dtype)
    peer.compare("reduce_mean", np.int8([[-1, -2], [127, 127]]), 1)
    peer.compare("reduce_sum", x, np.int32([0, 2]))
    peer.compare("cumsum", x, np.array(1))
    peer.assert_agreement()


def test_python_numbers_have_32_bits():
    for values in ([1, 2], [[0.1], [2]], 0.1, 3, [2**40, 1], [1j], np.float64(0.1), []):
        got, want = nf.tensorflow.reduce_sum(values), tf.reduce_sum(values).numpy()
        assert (got.dtype, got) == (want.dtype, want)


def test_norms(peer):
    for order in [*MATRIX_ORDERS, "euclidean", None, 0, 0.5, 3]:
        for axis in (None, -1, (-2, -1), [2, 0]):
            for dtype in ("int32", "float16", "float64", "complex64"):
                peer.compare("norm", sample(dtype), order, axis, True)
    for order in ("euclidean", 1, 2, np.inf):
        for axis in (None, -1, (-2, -1), [2, 0]):
            for shape in [(3,), (0, 3), (3, 0)]:
                peer.compare("linalg.norm", sample(shape=shape), order, axis)
    peer.assert_agreement()


def test_functions_of_other_shapes(peer):
    x, classes = sample(), np.int64([[0, 2, 1], [3, 0, 1]])
    dense = "nn.softmax_cross_entropy_with_logits"
    sparse = "nn.sparse_softmax_cross_entropy_with_logits"
    for dtype in ("int32", "float16", "float32", "float64"):
        peer.compare("linalg.trace", sample(dtype))
        peer.compare("histogram_fixed_width", 3 * sample(dtype), np.array([2, 4], dtype), 4)
        peer.compare(dense, sample(dtype), x)
        peer.compare(dense, np.eye(4, dtype=dtype)[classes], sample(dtype))
        peer.compare(sparse, classes, sample(dtype))
    peer.compare("linalg.trace", x[0, 0])
    peer.compare("histogram_fixed_width", x, [0.0, 2.0], 5, np.dtype("int64"))
    for bad in ([2.0, 0.0], [0.0, 1.0, 2.0]):
        peer.compare("histogram_fixed_width", x, bad)
    peer.compare(dense, x, x, 1)
    for bad in (classes + 1, classes - 100, classes[0], classes[..., None]):
        peer.compare(sparse, bad, x)
    tensors = [tf.constant(x), None, tf.IndexedSlices(tf.constant(x[0]), tf.range(3)), 2.0]
    for given in (tensors, tensors[0]):
        peer.compare("linalg.global_norm", given)
    peer.assert_agreement()


def test_gradients_at_ties_and_kinks(peer):
    for x in [*KINKS, SPECIAL[1]]:
        for name in ("reduce_max", "reduce_min"):
            peer.compare_gradient(name, x)
    for x in KINKS:
        for name in ("reduce_prod", "reduce_logsumexp", "math.cumprod", "nn.log_softmax"):
            peer.compare_gradient(name, x)
        for name in ("reduce_variance", "reduce_std", "reduce_euclidean_norm"):
            peer.compare_gradient(f"math.{name}", x)
        for order in (1, 2, 3, np.inf):
            peer.compare_gradient("norm", x, order)
    for x in (np.float32([[1, -2], [-2, 1]]), np.zeros((2, 2), np.float32)):
        for order in ("fro", 1, np.inf):
            peer.compare_gradient("norm", x, order, (0, 1))
    peer.assert_agreement()


def test_a_training_step_inside_a_function():
    weights, x = tf.Variable(sample()[0]), tf.constant(sample()[1].T - 1)

    @tf.function
    def step(library):
        with tf.GradientTape() as tape:
            logits = x @ weights
            mean, variance = library.nn.moments(logits, tf.constant([0]), keepdims=True)
            scaled = (logits - mean) / (variance + library.norm(weights))
            losses = library.nn.sparse_softmax_cross_entropy_with_logits([0, 3, 1, 1], scaled)
            loss = library.reduce_mean(losses)
        return loss, tape.gradient(loss, weights)

    for got, want in zip(step(nf.tensorflow), step(tf), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-6)
    with pytest.raises(TypeError, match="axis must be a constant"):
        tf.function(lambda axis: nf.tensorflow.reduce_sum(x, axis))(tf.constant(0))


def test_its_error_is_the_real_one():
    assert nf.tensorflow.errors.InvalidArgumentError is tf.errors.InvalidArgumentError
    with pytest.raises(tf.errors.InvalidArgumentError, match="reduce_sum: axis 3 is out of bounds"):
        nf.tensorflow.reduce_sum(sample(), 3)
