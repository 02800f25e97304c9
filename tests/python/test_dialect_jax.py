"""`nf.jax` against JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import ndfold as nf
from harness import numpy_calls, product_calls
from harness.differential import AXES, DTYPES, KINKS, MATRIX_ORDERS, SPECIAL, Peer, sample

DEPARTURES = (
    r"nn\.\w*softmax\(uint.*want .*(nan|-inf)",
    r"average.*float32\[1\.0, -1\.0, 0\.0\].*got .*nan",
    r"var.*dtype\('(int32|complex64)'\)\) : want \[",
    r"nan(median|quantile|percentile)\(float32\(0,.*got TypeError",
    r"cumulative_\w+\(float321\.5\).*want ValueError",
    r"dot\((int8.*, 2|2, int8.*)\) : want TypeError.*got .*int8",
)


def gradient(function, x):
    return jax.grad(lambda v: function(v).sum())(x)


def make_peer(real, ours):
    return Peer(real, ours, jnp.asarray, gradient=gradient, departures=DEPARTURES)


@pytest.fixture
def peer():
    return make_peer(jnp, nf.jax.numpy)


@pytest.mark.parametrize("name", numpy_calls.REDUCTIONS)
def test_dtypes_axes_and_special_values(peer, name):
    numpy_calls.compare_reduction(peer, name)
    peer.assert_agreement()


def test_dtypes_with_x64(peer):
    with jax.enable_x64():
        for name in (
            "sum",
            "cumsum",
            "mean",
            "std",
            "argmax",
            "median",
            "linalg.vector_norm",
            "linalg.norm",
            "average",
        ):
            for dtype in ("bool", "uint8", "int32", "int64", "float64"):
                peer.compare(name, sample(dtype), axis=1)
    peer.assert_agreement()


def test_matrix_norms(peer):
    numpy_calls.compare_matrix_norms(peer)
    peer.assert_agreement()


def test_options(peer):
    numpy_calls.compare_options(peer)
    for name in ("sum", "mean", "var", "cumsum"):
        for given in ("int32", "float32", "complex64"):
            for dtype in ("int32", "float16", "float64", "complex64"):
                peer.compare(name, sample(given) * 6, 1, np.dtype(dtype))
    for name in ("sum", "mean", "max", "argmax", "cumsum"):
        peer.compare(name, sample(), 1, out=np.zeros((2, 4), np.float32))
    for name in ("sum", "prod"):
        for dtype in ("bool", "int8", "uint8", "float16"):
            peer.compare(name, sample(dtype), promote_integers=False)
    peer.assert_agreement()


@pytest.mark.parametrize("name", ["vecdot", "linalg.vecdot"])
def test_the_options_of_vecdot(peer, name):
    peer.compare(name, sample(), sample(), axis=1, precision="highest")
    for x, dtypes in (
        (np.int8([100, 100]), ("int32", "float32")),
        (np.float16([6e4, 6e4]), ("float32",)),
        (np.float32([2049, -2048]), ("float16", "complex64")),
    ):
        for dtype in dtypes:
            peer.compare(name, x, np.ones_like(x), preferred_element_type=np.dtype(dtype))
    peer.assert_agreement()


def test_numpy_input_is_narrowed_first():
    x = np.array([1 + 2.0**-30, -1])
    for name in ("sum", "argmax", "count_nonzero"):
        got, want = getattr(nf.jax.numpy, name)(x), getattr(jnp, name)(x)
        assert (got.dtype, got) == (want.dtype, want)


@pytest.mark.parametrize("name", ["nn.logsumexp", "nn.softmax", "nn.log_softmax"])
def test_exponentials(name):
    peer, x = make_peer(jax, nf.jax), sample()
    for dtype in DTYPES[1:-2]:
        peer.compare(name, sample(dtype))
    for axis in AXES:
        peer.compare(name, x, axis)
    for values in SPECIAL:
        peer.compare(name, values)
    peer.compare(name, x, 1, where=x > 1)
    peer.compare(name.replace("nn", "scipy.special"), x)
    peer.compare_gradient(name, KINKS[-1])
    peer.assert_agreement()


def test_gradients_at_ties_and_kinks(peer):
    for x in KINKS:
        for name in ("max", "min", "nanmax", "ptp", "prod", "var", "std", "cumprod", "mean"):
            peer.compare_gradient(name, x)
        for order in (1, 2, 3, np.inf, -np.inf):
            peer.compare_gradient("linalg.vector_norm", x, ord=order)
    peer.compare_gradient("max", SPECIAL[1])
    for x in (np.float32([[1, -2], [-2, 1]]), np.zeros((2, 2), np.float32)):
        for order in [MATRIX_ORDERS[0], 1, -1, np.inf, -np.inf]:
            peer.compare_gradient("linalg.matrix_norm", x, ord=order)
    peer.assert_agreement()


def test_under_jit_and_vmap():
    x = jnp.asarray(sample("int8"))
    got, want = jax.jit(jax.vmap(nf.jax.numpy.var))(x), jax.vmap(jnp.var)(x)
    assert got.dtype == want.dtype
    np.testing.assert_allclose(got, want, 1e-6)


@pytest.mark.parametrize("name", ["matmul", "dot", "tensordot"])
def test_products(peer, name):
    if name == "tensordot":
        product_calls.compare_axes(peer, name, more=[(1, 0)])
    else:
        product_calls.compare_shapes(peer, name)
    x = sample("float16", (2, 2))
    peer.compare(name, x, x, precision="highest")
    peer.compare_gradient(name, sample(shape=(2, 2)), x)
    peer.assert_agreement()
    with pytest.raises(NotImplementedError, match="out_sharding"):
        getattr(nf.jax.numpy, name)(x, x, out_sharding=jax.P())


def test_dtypes_of_products(peer):
    product_calls.compare_dtypes(peer, "matmul", DTYPES, partners=("int32", "float16"))
    for x, number in [("float16", 2.0), ("int8", 2), ("int8", 0.5), ("float32", 1j)]:
        peer.compare("dot", sample(x), number)
        peer.compare("dot", number, sample(x))
    with jax.enable_x64():
        product_calls.compare_dtypes(peer, "dot", ["uint64", "float32"], partners=["int64"])
    for x, dtypes in (
        (np.int8([100, 100]), ("int32", "float32")),
        (np.float16([6e4, 6e4]), ("float32",)),
        (np.float32([2049, -2048]), ("float16", "float64", "complex64")),
    ):
        for dtype in dtypes:
            peer.compare("dot", x, np.ones_like(x), preferred_element_type=np.dtype(dtype))
    peer.assert_agreement()
    with pytest.raises(TypeError, match="float32 to int32"):
        nf.jax.numpy.dot(x, x, preferred_element_type="int32")


def test_covariances(peer):
    product_calls.compare_covariances(peer, ["bool", "int32", "float16"])
    product_calls.compare_options_of_covariances(peer)
    with jax.enable_x64():
        for dtype in ("int32", "int64"):
            peer.compare("cov", product_calls.VARIABLES.astype(dtype))
    peer.assert_agreement()
