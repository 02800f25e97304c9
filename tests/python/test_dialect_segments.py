"""The frameworks' names for grouped sums and extremes, against the frameworks themselves."""

from fractions import Fraction

import numpy as np
import pytest

import ndfold as nf

IDS = np.array([3, 0, 9, 3, -1, 0, 3], np.int32)
ROWS = np.arange(14).reshape(7, 2) * 9 % 31


def assert_same(got, want):
    assert type(got) is type(want)
    np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)


@pytest.mark.parametrize(
    "arguments",
    [
        ([3, 0, 3],),
        (np.array([3, 0, 3], np.uint8), np.float32([0.5, 2, 4]), 6),
        ([True, False, True], [1, 2, 3]),
        (np.zeros(0, int), None, 2),
        (np.zeros(0, int),),
    ],
)
def test_bincount(arguments):
    assert_same(nf.numpy.bincount(*arguments), np.bincount(*arguments))


@pytest.mark.parametrize(
    "arguments", [([-1],), (np.ones(2),), ([[1]],), ([1], [1, 2]), ([1], None, -1)]
)
def test_bincount_refuses_what_numpy_does(arguments):
    with pytest.raises((TypeError, ValueError)) as theirs:
        np.bincount(*arguments)
    with pytest.raises(theirs.type, match=r"^numpy.bincount: "):
        nf.numpy.bincount(*arguments)


def test_bincount_is_exact():
    assert nf.numpy.bincount([0, 0, 0], [1e16, 1, -1e16]).tolist() == [1]


@pytest.mark.parametrize("name", ["segment_sum", "segment_min", "segment_max"])
@pytest.mark.parametrize("dtype", ["float32", "int8", "uint32"])
def test_jax_segments(name, dtype):
    jax = pytest.importorskip("jax")
    ours, theirs = getattr(nf.jax.ops, name), getattr(jax.ops, name)
    x, ids = jax.numpy.asarray(ROWS, dtype), jax.numpy.asarray(IDS)
    assert_same(ours(x, ids), theirs(x, ids))
    assert_same(ours(x, ids, 5, bucket_size=2), theirs(x, ids, 5))
    assert_same(jax.jit(ours, static_argnums=2)(x, ids, 5), theirs(x, ids, 5))
    assert ours(ROWS.astype(float), IDS, 5).dtype == theirs(ROWS.astype(float), IDS, 5).dtype
    with pytest.raises(NotImplementedError, match=f"^jax.ops.{name}: mode"):
        ours(x, ids, mode="clip")


@pytest.mark.parametrize("name", ["segment_sum", "segment_max"])
def test_jax_segment_gradients(name):
    jax = pytest.importorskip("jax")

    def gradient(ops):
        def loss(x):
            return (getattr(ops, name)(x, jax.numpy.asarray(IDS), 4)[::3] ** 2).sum()

        return jax.grad(loss)(jax.numpy.asarray(ROWS, "float32"))

    assert_same(gradient(nf.jax.ops), gradient(jax.ops))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64", "bool"])
@pytest.mark.parametrize("alpha", [1, 3])
def test_torch_index_add(dtype, alpha):
    torch = pytest.importorskip("torch")
    source = torch.tensor(ROWS.T).to(getattr(torch, dtype))
    target, index = source[:, :5].flip(0), torch.tensor(IDS % 4)
    want = torch.index_add(target, 1, index, source, alpha=alpha)
    assert_same(nf.torch.index_add(target, -1, index, source, alpha=alpha), want)


def test_torch_index_add_gradients_and_errors():
    torch = pytest.importorskip("torch")
    index = torch.tensor(IDS % 4)
    operands = [torch.tensor(x, dtype=torch.float32, requires_grad=True) for x in (ROWS[:4], ROWS)]
    for alpha in (1, 0.5):
        ours, theirs = (
            torch.autograd.grad(
                module.index_add(operands[0], 0, index, operands[1], alpha=alpha).square().sum(),
                operands,
            )
            for module in (nf.torch, torch)
        )
        assert all(map(torch.equal, ours, theirs))
    target, source = (x.detach() for x in operands)
    for bad in (index - 1, index + 1):
        with pytest.raises(IndexError, match=r"^torch.index_add: "):
            nf.torch.index_add(target, 0, bad, source)
    for bad in (source.double(), source[1:]):
        with pytest.raises(RuntimeError, match=r"^torch.index_add: "):
            nf.torch.index_add(target, 0, index, bad)


def test_index_add_rounds_once():
    source = np.array([1e16, 1, -1e16, 0.7])
    got = nf.torch.index_add(np.array([0.3]), 0, np.zeros(4, int), source, alpha=0.1)
    assert got.tolist() == [float(Fraction(0.3) + Fraction(0.1) * sum(map(Fraction, source)))]


def test_index_add_refuses_alpha_for_complex_values():
    with pytest.raises(NotImplementedError, match=r"^torch.index_add: alpha"):
        nf.torch.index_add(np.ones(1, complex), 0, np.zeros(1, int), np.ones(1, complex), alpha=2)
