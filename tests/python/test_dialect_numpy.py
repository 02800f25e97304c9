"""`nf.numpy` against NumPy, and its `logsumexp` against SciPy."""

import numpy as np
import pytest
import scipy.special

import ndfold as nf
from harness import numpy_calls, product_calls
from harness.differential import AXES, DTYPES, SPECIAL, Peer, sample

# NumPy's own handling of bfloat16 depends on ml_dtypes' casts, and follows no convention.
OWN_DTYPES = [dtype for dtype in DTYPES if dtype.name != "bfloat16"]
DEPARTURES = (
    r"\w*median\(complex.*got TypeError",
    r"\w*(quantile|percentile)\(float32\[-inf, -inf\].*want .*nan.*got .*-inf",
    r"average\(float32\(0, \d\)\) axis=1: want ZeroDivisionError.*got .*\(0,\)",
    r"linalg\.\w*norm.* axis=1\.0: .*got TypeError",
    # NumPy's is a private subclass.
    r"(matmul|cov|corrcoef).*want UFuncTypeError.*got TypeError",
    # Of two faults in one call, another is reported.
    r"(linalg\.)?tensordot.*want ValueError..shape-mismatch.*got IndexError.*do not both have",
    r"nanarg.* axis=\(0.*got TypeError",
)


@pytest.fixture
def peer():
    return Peer(
        np,
        nf.numpy,
        lacks_kernel=lambda error: "boolean subtract" in str(error),
        departures=DEPARTURES,
    )


@pytest.mark.parametrize("name", numpy_calls.REDUCTIONS)
def test_dtypes_axes_and_special_values(peer, name):
    numpy_calls.compare_reduction(peer, name, OWN_DTYPES)
    peer.assert_agreement()


def test_matrix_norms(peer):
    numpy_calls.compare_matrix_norms(peer)
    peer.assert_agreement()


def test_options(peer):
    numpy_calls.compare_options(peer, OWN_DTYPES)
    peer.assert_agreement()


def test_dtype_and_out(peer):
    kinds = [np.dtype(name) for name in ("int32", "float16", "float64", "complex128")]
    for name in ("sum", "prod", "mean", "cumsum"):
        for given in kinds:
            for dtype in kinds:
                peer.compare(name, sample(given), 1, dtype)
    for name in ("sum", "mean", "var", "max", "argmax"):
        for dtype in ("int32", "float32", "float64"):
            peer.compare(name, sample() * 6, 1, out=np.zeros((2, 4), dtype))
        peer.compare(name, sample(), 1, out=np.zeros(3, np.int64))
    peer.compare("sum", np.float32([0.6, 0.6]), out=np.zeros((), np.int32))
    peer.compare("sum", np.float32([1e8, 1, -1e8]), out=np.zeros(()))
    peer.assert_agreement()


def test_complex_extremes(peer):
    nan = complex(np.nan, 0)
    for values in ([1 + 2j, 1 + 3j, 1 + 3j, 9j], [1, nan, 5], [nan, nan], [np.inf, -np.inf]):
        for name in ("min", "max", "argmin", "argmax", "nanmin", "nanmax", "nanargmax"):
            peer.compare(name, np.complex64(values))
    peer.assert_agreement()


def test_logsumexp():
    peer, x = Peer(scipy.special, nf.numpy), sample()
    for dtype in ("bool", "int8", "int64", "float16", "float32", "float64"):
        peer.compare("logsumexp", sample(dtype), 1)
    for axis in AXES:
        peer.compare("logsumexp", x, axis)
    # SciPy fails on all of an empty matrix, by a fault of its own.
    for shape, axis in [((0,), None), ((0, 3), 0), ((0, 3), 1)]:
        peer.compare("logsumexp", sample(shape=shape), axis)
    for values in SPECIAL:
        peer.compare("logsumexp", values)
        peer.compare("logsumexp", values, b=np.float32([2]), return_sign=True)
    peer.compare("logsumexp", x[0, 0], -1, x)
    for weights in (np.float32([1, 0, 2, 3]), np.float64([1, -4, 0, 1]), 2.0):
        for return_sign in (False, True):
            peer.compare("logsumexp", x * 500, -1, weights, True, return_sign)
    peer.assert_agreement()


def test_masked_arrays_keep_their_mask():
    x = np.ma.masked_greater(np.arange(6.0).reshape(2, 3), 2)
    for name in ("sum", "mean", "amax", "argmin"):
        assert getattr(nf.numpy, name)(x, 0).tolist() == getattr(np, name)(x, 0).tolist()
    assert nf.numpy.var(x, 1, ddof=1).tolist() == [1, None]


@pytest.mark.parametrize(
    "name", ["matmul", "dot", "inner", "vdot", "tensordot", "linalg.matmul", "linalg.tensordot"]
)
def test_products(peer, name):
    product_calls.compare_shapes(peer, name)
    product_calls.compare_dtypes(peer, name, OWN_DTYPES, partners=("int8", "uint64", "float16"))
    peer.compare(name, sample(), 2.0)
    peer.compare(name, [[1, 2], [3, 4]], [[1.5, 2], [3, 4]])
    if name.endswith("tensordot"):
        product_calls.compare_axes(peer, name, more=[(1, 0), np.int64(1), np.array([[1], [0]])])
    if name in ("matmul", "dot"):
        product_calls.compare_outs(peer, name, [(2, 3), (3, 2)], (2, 2))
        peer.compare(name, np.eye(2), np.eye(2), out=np.zeros((2, 3)))
    peer.assert_agreement()


def test_the_casts_of_matmul(peer):
    x = np.float32([[2049, -2048]])
    for dtype in ("int32", "float16", "float64", "complex64"):
        for casting in ("safe", "same_kind", "unsafe"):
            peer.compare("matmul", x, np.ones((2, 1), "f4"), dtype=dtype, casting=casting)
            out = np.zeros((1, 1), dtype)
            peer.compare("matmul", x, np.ones((2, 1), "f4"), out=out, casting=casting)
    peer.assert_agreement()


@pytest.mark.parametrize("name", ["matmul", "dot", "inner", "vdot"])
def test_products_are_exact(name):
    assert getattr(nf.numpy, name)(np.float32([1e30, 3, -1e30]), np.ones(3, "f4")) == 3


def test_covariances(peer):
    product_calls.compare_covariances(peer, OWN_DTYPES)
    product_calls.compare_options_of_covariances(peer)
    peer.assert_agreement()


@pytest.mark.parametrize("name", ["matmul", "dot", "inner", "vdot", "cov", "corrcoef"])
def test_products_refuse_masks(name):
    with pytest.raises(TypeError, match="mask"):
        getattr(nf.numpy, name)(np.ma.masked_less([1.0, 2, 3], 2), np.ones(3))
