"""TensorFlow's tensors in ndfold's own functions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndfold as nf
from harness.differential import DTYPES, sample
from harness.peers import TensorFlow

framework = TensorFlow()
tf, gradient = framework.module, framework.gradient

X = np.random.default_rng(3).normal(size=(3, 4))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_tensors_and_dtypes_go_in_and_tensors_come_out(dtype):
    for shape in [(2, 3), (), (0, 3)]:
        x = sample(dtype, shape)
        for given in (tf.constant(x), tf.Variable(x)):
            got = nf.transpose(given)
            assert isinstance(got, tf.Tensor)
            assert_array_equal(framework.to_numpy(got), x.T, strict=True)
    assert nf.zeros(2, dtype=tf.as_dtype(dtype)).dtype == dtype


def test_memory_is_shared_and_stays_immutable():
    x = tf.random.stateless_normal((64, 64), seed=(1, 2))
    view = nf.asarray(x, copy=False)
    assert np.shares_memory(view, np.asarray(x))
    assert not view.writable
    with pytest.raises(TypeError, match="immutable"):
        nf.sum(X, axis=0, out=tf.Variable(X[0]))

    variable = tf.Variable(tf.ones(4096))
    snapshot, reshaped = nf.asarray(variable), nf.reshape(variable, (64, 64))
    variable.assign_add(tf.ones(4096))
    assert np.all(np.asarray(snapshot) == 1)
    assert np.all(reshaped.numpy() == 1)


def test_results_of_any_size_suit_its_kernels():
    for length in (1, 3, 5, 100, 511, 513, 300_000):
        got = nf.add(tf.ones(length), 1)
        assert tf.reduce_sum(got * got) == 4 * length


def test_what_cannot_be_read_is_refused():
    with pytest.raises(TypeError, match="sum: unsupported dtype string"):
        nf.sum(tf.constant(["a"]))
    with pytest.raises(TypeError, match="unsupported dtype qint8"):
        nf.sum(X, dtype=tf.qint8)
    for x in (tf.ragged.constant([[1.0], [2.0, 3.0]]), tf.sparse.from_dense(X)):
        with pytest.raises(TypeError, match="sum: "):
            nf.sum(x)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])
def test_gradients_of_first_and_second_order(wrap):
    def derivatives(std):
        def first(x):
            return gradient(lambda x: tf.gather(std(x), [2, 0]) ** 3, x)

        def second(x):
            return gradient(lambda x: first(x) ** 2, x)

        return [wrap(derivative)(tf.constant(X)) for derivative in (first, second)]

    want = derivatives(lambda x: tf.math.reduce_std(x, 1))
    assert_allclose(derivatives(lambda x: nf.std(x, 1)), want, rtol=1e-11)
    assert_allclose(derivatives(wrap(lambda x: nf.std(x, 1))), want, rtol=1e-11)


def test_variables_are_watched_and_other_operands_are_constants():
    keras = pytest.importorskip("keras")
    for variable in (tf.Variable(X), keras.Variable(X, dtype="float64")):
        with tf.GradientTape() as tape:
            y = nf.sum(
                [nf.vecdot(variable, 2 * X), tf.constant(X[:, 0])], where=[True, True, False]
            )
        assert_array_equal(tape.gradient(y, variable), 2 * X * [[1], [1], [0]])


def test_a_function_reads_its_variables_when_it_runs():
    variable = tf.Variable(np.float32([1e8, 1, -1e8]))
    total = tf.function(lambda: (nf.sum(variable), nf.argmax(variable)))
    assert total() == (1, 0)
    variable.assign([2, 1e8, -1e8])
    assert total() == (2, 1)


@pytest.mark.parametrize("dtype", ["bool", "uint16", "float16", "bfloat16", "complex64"])
def test_dtypes_inside_a_function(dtype):
    x = sample(dtype)
    assert_array_equal(np.asarray(tf.function(nf.transpose)(tf.constant(x))), x.T, strict=True)


def test_an_unused_result_adds_nothing():
    both = nf.compile(lambda x: (nf.sum(x), nf.sqrt(x), nf.argmax(x)))
    assert_array_equal(gradient(lambda x: both(x)[0], tf.zeros(2)), [1, 1])


def test_complex_gradients_forward_mode_and_jacobians():
    z = tf.constant(X + 1j * X[::-1])
    want = gradient(lambda z: tf.abs(tf.reduce_prod(z, 0)), z)
    assert_allclose(gradient(lambda z: tf.abs(nf.prod(z, 0)), z), want, rtol=1e-13)

    x = tf.constant(X)
    with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
        y = nf.sum_of_squares(x)
    assert_allclose(accumulator.jvp(y), 2 * X.sum(), rtol=1e-13)

    with tf.GradientTape() as tape:
        tape.watch(x)
        y = nf.sum_of_squares(x, axis=1)
    assert_array_equal(tape.jacobian(y, x), np.eye(3)[:, :, None] * 2 * X)


def test_nothing_is_detached_silently():
    variable = tf.Variable(1.0)
    with tf.GradientTape() as tape:
        with pytest.raises(TypeError, match="GradientTape"):
            nf.asarray(variable)
        with pytest.raises(TypeError, match="must be a constant"):
            nf.sum(X, initial=variable)
        with pytest.raises(TypeError, match="out cannot be used"):
            nf.sum(variable, out=np.zeros(()))
        assert nf.asarray(tf.constant(2)).item() == 2
        with tape.stop_recording():
            assert nf.asarray(variable).item() == 1


def test_a_function_needs_static_shapes():
    function = tf.function(lambda x: nf.sum(x, 0), input_signature=[tf.TensorSpec([None, 2])])
    with pytest.raises(TypeError, match="shape must be known"):
        function(tf.ones((3, 2)))
