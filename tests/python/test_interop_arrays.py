"""Views, copies and elementwise ops on other libraries' arrays."""

import numpy as np
import pytest

import ndfold as nf

X = np.float32([[1, -2, 3], [4, 5, -6]])
# Small whole numbers, so that no library rounds.
CALLS = {
    "flip": lambda xp, x: xp.flip(x, 1),
    "transpose": lambda xp, x: xp.transpose(x),
    "broadcast_to": lambda xp, x: xp.broadcast_to(x, (2, 2, 3)),
    "imag": lambda xp, x: xp.imag(x),
    "unstack": lambda xp, x: xp.unstack(x, axis=1)[2],
    "swapped partner": lambda xp, x: xp.broadcast_arrays(x, X.astype(">f4"))[1],
    "concatenate": lambda xp, x: xp.concatenate([X, x]),
    "add": lambda xp, x: xp.add(X, x),
    "less": lambda xp, x: xp.less(2, x),
    "complex": lambda xp, x: xp.multiply(x, 2j),
    "parts": lambda xp, x: xp.imag(xp.multiply(x, 2j)),
    "where": lambda xp, x: xp.where(X > 0, 0, x),
    "astype": lambda xp, x: xp.astype(x, "int16"),
    "take": lambda xp, x: xp.take(x, [2, 0], axis=1),
    "zeros_like": lambda xp, x: xp.zeros_like(x),
    "in a list": lambda xp, x: xp.sum([x, X], axis=0),
}
LIBRARIES = {"torch": "torch", "jax": "jax.numpy", "strict": "array_api_strict"}


@pytest.fixture(params=LIBRARIES)
def theirs(request):
    return pytest.importorskip(LIBRARIES[request.param]).asarray(X.copy())


@pytest.mark.parametrize("name", CALLS)
def test_the_kind_that_goes_in_comes_out(theirs, name):
    got, want = CALLS[name](nf, theirs), CALLS[name](np, X)
    assert type(got) is type(theirs)
    got = np.from_dlpack(got)
    assert (got.dtype.name, got.tolist()) == (want.dtype.name, want.tolist())


def test_conversions_and_operators_give_tensors(theirs):
    for got in (nf.from_dlpack(theirs), nf.asarray([theirs])[0], nf.zeros(3, "f4") + theirs):
        assert (type(got), got.dtype, got.tolist()) == (nf.Tensor, nf.float32, X.tolist())
    assert np.shares_memory(nf.asarray(theirs, copy=False), np.from_dlpack(theirs))


def test_a_view_of_a_torch_tensor_shares_its_memory():
    torch = pytest.importorskip("torch")
    x = torch.zeros(2, 3, dtype=torch.bfloat16)
    nf.transpose(x)[2, 0] = 7
    assert x[0, 2] == 7
    assert nf.asarray([x, x]).dtype is nf.bfloat16
    with pytest.raises(ValueError, match="copy=False"):
        nf.asarray(torch.tensor([1j]).conj(), copy=False)


def test_jax_results_are_narrowed_without_x64():
    jnp = pytest.importorskip("jax.numpy")
    x = jnp.array([1, 2], jnp.int32)
    for got, want in [
        (nf.divide(x, 4), x / 4),
        (nf.multiply(x, 1j), x * 1j),
        (nf.multiply(x, 1e300), jnp.full(2, jnp.inf)),
        (nf.add(x, np.int64(1)), x + 1),
        (nf.broadcast_arrays(x, np.float64(0.5))[1], jnp.full(2, 0.5)),
    ]:
        assert (got.dtype, got.tolist()) == (want.dtype, want.tolist())
    with pytest.raises(OverflowError, match=r"^add: .*int32"):
        nf.add(x, np.int64(2**40))


@pytest.mark.parametrize("name", CALLS)
def test_a_mask_is_never_dropped(name):
    with pytest.raises(TypeError, match="masked"):
        CALLS[name](nf, np.ma.masked_less(X, 0))


def test_a_masked_array_is_not_written_or_assigned_from():
    masked = np.ma.masked_less(X, 0)
    with pytest.raises(TypeError, match=r"^add: .*masked"):
        nf.add(X, X, out=masked)
    with pytest.raises(TypeError, match="masked"):
        nf.array(X)[...] = masked
