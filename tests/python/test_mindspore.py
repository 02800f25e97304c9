"""`nf.mindspore` without MindSpore. NumPy gives the values."""

import copy
import pickle

import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from ndfold.mindspore import Tensor, context, nn, numpy as mnp

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture(autouse=True)
def restore_mode():
    yield
    context.set_context(mode=context.PYNATIVE_MODE)


def check(got, want, dtype=None):
    assert type(got) is Tensor
    assert_same_bits(got.asnumpy(), np.asarray(want, dtype))


def test_python_values_get_32_bits_and_arrays_keep_theirs():
    check(mnp.asarray([[1, 2]]), [[1, 2]], "int32")
    check(mnp.array((0.1, True)), [0.1, 1], "float32")
    check(mnp.asarray([np.ones(2), mnp.zeros(2), (3, 4)]), [[1, 1], [0, 0], [3, 4]], "float32")
    check(mnp.asarray(np.float64([0.1])), [0.1], "float64")
    check(mnp.asarray([0.1], mnp.float64), [0.1], "float64")
    check(mnp.asfarray([1], int), [1], "float32")
    check(Tensor([1, 2]), [1, 2], "int64")
    check(mnp.full((2, 2), [1, 2], float), [[1, 2], [1, 2]], "float32")
    check(mnp.eye(2, 3, 1), np.eye(2, 3, 1), "float32")
    check(mnp.identity(2, "int"), np.eye(2), "int32")
    check(mnp.ones(2, bool), [True, True])


def test_what_is_copied():
    t = Tensor(X)
    assert not np.shares_memory(t.asnumpy(), X)
    assert np.shares_memory(Tensor.from_numpy(X).asnumpy(), X)
    assert mnp.asarray(t) is mnp.asarray(t, "float32") is mnp.array(t, copy=False) is t
    for other in (mnp.array(t), t.copy(), copy.deepcopy(t), pickle.loads(pickle.dumps(t))):
        check(other, X)
        assert not np.shares_memory(other.asnumpy(), t.asnumpy())
    check(mnp.array(t, copy=False, ndmin=4), X[None])
    t.T[0] = 7
    assert t.asnumpy()[..., 0].tolist() == [[7] * 3] * 2


def test_ranges_are_rounded_once():
    check(mnp.arange(start=10), np.arange(10), "int32")
    check(mnp.arange(0.1, 9.9, 0.1), np.arange(0.1, 9.9, 0.1), "float32")
    check(mnp.arange(2**24, 2**24 + 3), np.arange(2**24, 2**24 + 3), "int32")
    check(mnp.logspace(2.0, 3.0), np.logspace(2.0, 3.0), "float32")
    check(mnp.linspace([0.1, 1], 7.3, axis=1), np.linspace([0.1, 1], 7.3, axis=1), "float32")
    samples, step = mnp.linspace(mnp.zeros(()), 1, 3, endpoint=False, retstep=True)
    check(samples, [0, 1 / 3, 2 / 3], "float32")
    check(step, 1 / 3, "float32")


def test_shapes():
    t = Tensor(X)
    check(t.transpose(0, 2, 1), X.transpose(0, 2, 1))
    check(t.reshape(4, -1).swapaxes(0, 1).ravel(), X.reshape(4, -1).T.ravel())
    check(mnp.squeeze(mnp.expand_dims(X, [0, 2]), 2), X[None])
    check(mnp.rollaxis(t, 2, 1), np.rollaxis(X, 2, 1))
    check(mnp.concatenate([t, X.astype("int64")], 32), np.concatenate([X, X], None))
    check(mnp.concatenate(t, 1), np.concatenate(X, 1))


def test_reductions_are_exact_and_cast_first():
    check(mnp.sum([1e30, 1, -1e30]), 1, "float32")
    check(mnp.mean(np.int32([-(2**31), -(2**31) + 3])), -(2**31) + 2, "int32")
    check(mnp.mean([2049.0, -2048.0], dtype=mnp.float16), 0, "float16")
    check(mnp.cumsum([0.6, 0.6, 1.9], dtype=int), [0, 0, 1], "int32")
    check(Tensor(X).mean(axis=1, keep_dims=True), X.mean(1, keepdims=True))
    check(mnp.max(X, (), initial=30), 30, "float32")
    check(nf.median(Tensor(X), axis=0), np.median(X, 0))


def test_integers_never_widen_floats():
    whole = mnp.arange(3)
    check(whole / 2, [0, 0.5, 1], "float32")
    check(1 - whole * 0.5, [1, 0.5, 0], "float32")
    check(np.ones(3, "float16") + whole, [1, 2, 3], "float16")
    check(whole**2 // 2, [0, 0, 2], "int32")
    check(whole > 1, [False, False, True])
    check(whole[mnp.asarray(1)], 1, "int32")


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (TypeError, lambda: mnp.asarray({1, 2})),
        (TypeError, lambda: mnp.zeros(2, "real")),
        (TypeError, lambda: mnp.linspace(0, 1, 2.5)),
        (TypeError, lambda: mnp.expand_dims(X, 1.2)),
        (TypeError, lambda: mnp.ravel([1, 2])),
        (TypeError, lambda: mnp.concatenate(None)),
        (TypeError, lambda: mnp.var(X, ddof=0.5)),
        (TypeError, lambda: context.set_context(mode="graph")),
        (ValueError, lambda: mnp.linspace(0, 1, 0)),
        (ValueError, lambda: mnp.swapaxes(X, 0, 3)),
        (ValueError, lambda: mnp.mean(X, 3)),
        (ValueError, lambda: context.set_context(mode=2)),
        (ValueError, lambda: context.set_context(device_target="Ascend")),
        (ValueError, lambda: context.get_context("speed")),
        (OverflowError, lambda: mnp.asarray([2**40])),
        (NotImplementedError, lambda: mnp.norm(X[0], "nuc")),
        (AttributeError, lambda: nn.Cell()(X)),
    ],
)
def test_errors(error, call):
    with pytest.raises(error) as raised:
        call()
    assert raised.type is error


class Centre(nn.Cell):
    def construct(self, x):
        return x - x.mean(-1, True)


class Net(nn.Cell):
    def __init__(self):
        super().__init__()
        self.centre, self.gain, self.runs = Centre(), mnp.full(4, 2.0), 0

    def construct(self, x, axis=0):
        self.runs += 1
        y = (self.centre(x) * self.gain).transpose(0, 2, 1)
        return mnp.concatenate([y, mnp.ones(y.shape)], axis), {"top": mnp.amax(y)}


@pytest.mark.parametrize(("mode", "runs"), [(context.PYNATIVE_MODE, 3), (context.GRAPH_MODE, 2)])
def test_cells(mode, runs):
    context.set_context(mode=mode, device_target="CPU")
    assert context.get_context("mode") == mode
    net = Net()
    for x, axis in [(X, 0), (X * X, 0), (X, 1)]:
        y = (2 * (x - x.mean(-1, keepdims=True))).transpose(0, 2, 1)
        joined, extra = net(Tensor(x), axis=axis)
        check(joined, np.concatenate([y, np.ones_like(y)], axis))
        check(extra["top"], y.max())
    assert net.runs == runs

    twin = copy.deepcopy(net)
    twin.gain = mnp.ones(4)
    check(twin(X)[1]["top"], 1.5, "float32")
    gradient = nf.grad(lambda v: net(v)[1]["top"])(Tensor([[[0.0, 4, 4, 0]]]))
    check(gradient, [[[-0.5, 0.5, 0.5, -0.5]]], "float32")


def test_a_graph_without_inputs():
    class Constant(nn.Cell):
        def construct(self):
            return mnp.arange(3).sum()

    context.set_context(mode=context.GRAPH_MODE)
    check(Constant()(), 3, "int64")
