"""Paddle's tensors in ndfold's own functions."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ndfold as nf
from harness.differential import DTYPES, sample
from harness.peers import Paddle

framework = Paddle()
paddle, gradient = framework.module, framework.gradient

X = np.random.default_rng(3).normal(size=(3, 4))


def leaf(x):
    return paddle.to_tensor(x, stop_gradient=False)


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.kind != "u" or d.itemsize == 1], ids=str)
def test_tensors_and_dtypes_go_in_and_tensors_come_out(dtype):
    for shape in [(2, 3), (), (0, 3)]:
        x = sample(dtype, shape)
        got = nf.transpose(framework.from_numpy(x))
        assert isinstance(got, paddle.Tensor)
        assert_array_equal(framework.to_numpy(got), x.T, strict=True)
    assert nf.zeros(2, dtype=framework.from_dtype(dtype)).dtype == dtype


def test_memory_is_shared_through_strides():
    x = paddle.to_tensor(X)
    view = nf.asarray(x.T[1:, ::2], copy=False)
    x[2, 1] = 7.0
    assert view[0, 1].item() == 7
    assert_array_equal((nf.flip(x) + nf.transpose(x.T)).numpy(), x.numpy()[::-1, ::-1] + x.numpy())

    out = paddle.zeros([4], "float64")
    assert nf.max(X, axis=0, out=out) is out
    assert_array_equal(out.numpy(), X.max(0))


def test_freeing_a_view_of_a_result_does_not_hang():
    script = (
        "import ndfold as nf, paddle\n"
        "for view in (nf.transpose, nf.ravel, nf.compile(nf.ravel), nf.compile(lambda x: x)):\n"
        "    view(nf.sum(paddle.ones([2, 3, 4]), axis=0))\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_what_cannot_cross_is_refused():
    with pytest.raises(TypeError, match="sum: only dense"):
        nf.sum(paddle.to_tensor(X).to_sparse_coo(2))
    with pytest.raises(TypeError, match=r"unsupported dtype paddle\.float8_e5m2"):
        nf.sum(X, dtype=paddle.float8_e5m2)
    with pytest.raises(TypeError, match="uint16 for bfloat16"):
        nf.sum(paddle.ones([2]), dtype="uint16")
    with paddle.LazyGuard():
        layer = paddle.nn.Linear(2, 2)
    with pytest.raises(ValueError, match="memory"):
        nf.sum(layer.weight)


def test_gradients_of_first_and_second_order():
    def derivatives(total):
        x = leaf(X)
        (first,) = paddle.grad((total(x) ** 3).sum(), x, create_graph=True)
        (first * first).sum().backward()
        return [first.numpy(), x.grad.numpy()]

    want = derivatives(lambda x: (x * x).sum(1))
    assert_allclose(derivatives(lambda x: nf.sum_of_squares(x, 1)), want, rtol=1e-12)


def test_only_the_operands_that_ask_get_a_gradient():
    x, weights, labels = leaf(X), paddle.to_tensor(2 * X), paddle.to_tensor([1, 0, 3])
    nf.sum([nf.vecdot(x, weights), labels], where=[True, True, False]).backward()
    assert_array_equal(x.grad.numpy(), 2 * X * [[1], [1], [0]])
    assert weights.grad is None
    assert nf.argmax(x).stop_gradient
    with paddle.no_grad():
        assert nf.sum(x).stop_gradient


def test_an_unused_result_adds_nothing():
    several = nf.compile(lambda x: (nf.sum(x), nf.sqrt(x), nf.argmax(x)))
    assert_array_equal(gradient(lambda x: several(x)[0], paddle.zeros([2])).numpy(), [1, 1])


def test_complex_gradients():
    z = X + 1j * X[::-1]
    want = gradient(lambda z: (z * z).sum(0).abs(), leaf(z))
    got = gradient(lambda z: nf.sum(nf.square(z), 0).abs(), leaf(z))
    assert_allclose(got.numpy(), want.numpy(), rtol=1e-13)


def test_a_changed_operand_is_noticed():
    for change in (lambda x: x.scale_(2), lambda x: nf.negative(X, out=x)):
        x, weights = leaf(X), paddle.to_tensor(X)
        y = nf.vecdot(x, weights).sum()
        change(weights)
        with pytest.raises(Exception, match="changed in place"):
            y.backward()


def test_nothing_is_detached_silently():
    x = leaf(1.0)
    with pytest.raises(TypeError, match="detach"):
        nf.asarray(x)
    with pytest.raises(TypeError, match="must be a constant"):
        nf.sum(X, initial=x)
    with pytest.raises(TypeError, match="out cannot be used"):
        nf.sum(x, out=np.zeros(()))


def test_a_static_graph_is_refused():
    def total(x):
        return nf.sum(x)

    with pytest.raises(TypeError, match=r"sum: .*pir.Value"):
        paddle.jit.to_static(total, full_graph=True)(paddle.ones([2]))
