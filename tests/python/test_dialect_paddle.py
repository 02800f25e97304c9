"""`nf.paddle` against Paddle."""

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
from harness.peers import Paddle
from ndfold._ndfold_core import dialect_op_names

framework = Paddle()
paddle = framework.module

REDUCTIONS = [
    *("sum", "nansum", "prod", "mean", "nanmean", "var", "std", "min", "max", "amin", "amax"),
    *("argmin", "argmax", "any", "all", "count_nonzero", "cumsum", "cumprod", "median"),
    *("nanmedian", "quantile", "nanquantile", "logsumexp", "linalg.vector_norm", "norm"),
    *("nn.functional.softmax", "nn.functional.log_softmax"),
]
# Paddle has no kernels for the wider unsigned integers.
OWN_DTYPES = [dtype for dtype in DTYPES if dtype.kind != "u" or dtype.itemsize == 1]
DEPARTURES = (
    # What may stand for an axis, and the error if not, varies from function to function.
    r".* axis=np.int64\(1\): want \w+Error.*, got \[",
    r".* axis=1.0: .* got TypeError",
    r"\w*quantile\(.* axis=\([\d, ]*\): want ValueError.*, got \[",
    r"median\(float321.5\).* want AssertionError.*, got ValueError",
    r"cumsum\(float321.5\) axis=1: want ValueError.*, got IndexError",
    r"cumprod\(float321.5\) dim=-1: want ValueError.*, got \[",
    # It reads memory that it has not written.
    r"(a|arg)(min|max)\(float32\(0,.* got ValueError",
    r"(linalg.vector_)?norm\(float321.5\) axis=(0|\(0\)|1):",
    # It keeps a mean in the input's dtype, even on the way to a variance.
    r"(mean\(bool|var\(int|std\(int).* want \[.*, got \[",
    r"nanmean\(int32.* want TypeError.*, got \[",
    r"median\(complex.* got RuntimeError",
    r"median\(.* dim=1: want \[('[^']*'), .*, got \[\1, ",
    r"\w*quantile\(float32\(0,.* want .*\[0\.0.*, got .*\[nan",
    r"(\w*quantile|logsumexp)\(float32\[-?inf.* want .*\[nan\].*, got .*inf\]",
    # Its norms: a complex Frobenius norm, 1/3 in float32, and checks that are missing.
    r"linalg.matrix_norm\(complex64.*'fro'.* want \[.*, got \[",
    r"linalg.(vector_)?norm\(.*\), 3, .* want \['Tensor float64.*, got \['Tensor float64",
    r"linalg.norm\(.*'(nuc|euclidean)', \[?1.* want TypeError.*, got ValueError",
    r"linalg.vector_norm\(int32.* want \[.*, got RuntimeError",
    r"linalg.matrix_norm\(float32\[.* want \[.*, got ValueError",
    r"dot\(float32\(2, 3, 4\).* want RuntimeError.*, got ValueError",
    r"nn.functional.layer_norm\(.*, 0.1\) : want ValueError.*'epsilon'.*, got \[",
    # It divides the product by each element.
    r"gradient of prod\(.*0\.0.* want .*nan.*, got \[",
    # Of two faults in one call, it names the other.
    r"argmax\(complex64.* want RuntimeError.*, got ValueError",
)


@pytest.fixture
def peer():
    return Peer(
        paddle,
        nf.paddle,
        framework.from_numpy,
        framework.to_numpy,
        framework.from_dtype,
        framework.gradient,
        lacks_kernel=lambda error: "is not registered" in str(error),
        departures=DEPARTURES,
    )


def test_signatures():
    names = {name.partition("(")[0] for name in dialect_op_names() if name.startswith("paddle.")}
    for name in [*names, "paddle.softmax", "paddle.linalg.norm"]:
        find = attrgetter(name.removeprefix("paddle."))
        ours, theirs = (list(inspect.signature(find(m)).parameters) for m in (nf.paddle, paddle))
        assert ours[: len(theirs)] == theirs


@pytest.mark.parametrize("name", REDUCTIONS)
def test_dtypes_axes_and_special_values(peer, name):
    q = (0.25,) if name.endswith("quantile") else ()

    def compare(x, axis, **options):
        peer.compare(name, x, *q, **{"dim" if name == "cumprod" else "axis": axis}, **options)

    for dtype in OWN_DTYPES:
        compare(sample(dtype), 1)
    for axis in AXES:
        compare(sample(), axis)
    for axis in AXES_OF_SCALAR:
        if not (name.endswith("norm") and axis == -1):  # That one crashes Paddle.
            compare(sample(shape=()), axis)
    for shape, axis in EMPTY:
        compare(sample(shape=shape), axis)
    for values in [*SPECIAL, np.float32([np.nan, 1, 3])]:
        compare(values, 0)
    compare(sample(), 1, keepdim=True)
    compare(sample(), None, keepdim=True)
    peer.compare(name, sample(), *q, dim=1)
    peer.assert_agreement()


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "cumsum", "argmax", "linalg.vector_norm"])
def test_every_pair_of_dtypes(peer, name):
    usual = ("int32", "int64", "float32", "float64", "complex64")
    for given in usual:
        for dtype in usual:
            peer.compare(name, 3 * sample(given), axis=1, dtype=np.dtype(dtype))
    peer.assert_agreement()


def test_options(peer):
    x = np.random.default_rng(2).permutation(24).reshape(2, 3, 4).astype(np.float32)
    for name in ("var", "std"):
        for unbiased in (None, False, True):
            peer.compare(name, x, [0, 2], unbiased, True)
    for correction in (0, 0.5, 2, 3):
        peer.compare("var", np.float32([1, 2]), correction=correction)
    peer.compare("var", x, unbiased=False, correction=0)
    for name in ("median", "nanmedian"):
        for axis in (None, 2, [0, 2]):
            for dtype in ("int32", "float32"):
                peer.compare(name, x.astype(dtype), axis, True, "min")
        peer.compare(name, x, mode="max")
        peer.compare(name, np.float32([3, np.nan, 1, 2]), 0, mode="min")
    peer.compare("median", input=x)
    for q in ([0.2], [0.2, 0.7], np.float32([0.2]), 1.5):
        for interpolation in ("linear", "lower", "higher", "nearest", "midpoint", "cubic"):
            peer.compare("quantile", x, q, 2, True, interpolation)
    peer.assert_agreement()


def test_out_becomes_the_result(peer):
    for name in ("sum", "prod", "mean", "var", "amax", "logsumexp", "cumsum", "linalg.norm"):
        for out in (np.zeros((2, 4), np.float32), np.zeros(5, np.float32), np.zeros(())):
            peer.compare(name, sample(), axis=1, out=out)
    peer.assert_agreement()

    x, out = paddle.to_tensor([[3.0, 1.0, 2.0]], stop_gradient=False), paddle.empty([0])
    assert nf.paddle.mean(x, out=out) is out
    out.backward()
    np.testing.assert_allclose(x.grad.numpy(), [[1 / 3] * 3])
    pair = paddle.empty([0]), paddle.empty([0], "int64")
    nf.paddle.median(x, 1, mode="min", out=pair)
    assert [part.tolist() for part in pair] == [[2], [2]]


def test_norms(peer):
    for order in [*MATRIX_ORDERS, "euclidean", None, 0, 3]:
        # Integers crash Paddle at a negative order.
        for dtype in ("float16", "float64", "complex64", *["int32"] * (order in ("fro", 1, 2))):
            peer.compare("linalg.matrix_norm", sample(dtype), order, keepdim=True)
            peer.compare("linalg.vector_norm", sample(dtype), order, [0, 2])
        for axis in (None, 1, [1], (2, 0), [0, 1, 2]):
            peer.compare("linalg.norm", sample(), order, axis, dtype=np.dtype("float64"))
        peer.compare("linalg.norm", sample()[0], order)
        peer.compare("linalg.matrix_norm", sample(shape=(3,)), order)
    peer.assert_agreement()


def test_functions_of_other_shapes(peer):
    x = sample()
    for dtype in ("int32", "int64", "float32", "float64", "complex64"):
        peer.compare("trace", sample(dtype), 1, -2, -1)
        peer.compare("vecdot", sample(dtype), sample(dtype)[::-1], 1)
        peer.compare("dot", *sample(dtype))
        peer.compare("histogram", sample(dtype), 4)
        peer.compare("histogram", sample(dtype), 4, 0, 8, None, True)
        peer.compare("histogram_bin_edges", sample(dtype), 4)
    peer.compare("dot", x, x)
    peer.compare("histogram", x, 4, 2, 1)
    for given in (x, x[0]):
        peer.compare("softmax", given)
    peer.assert_agreement()


def test_normalisations_and_losses(peer):
    x, classes = sample(), np.int64([[0, 2, 1], [3, -100, 0]])
    for arguments in [(4,), ([3],), ([3, 4], x[0].ravel(), x[1].ravel(), 0.1), (4, None, x[0, 0])]:
        peer.compare("nn.functional.layer_norm", x, *arguments)
    peer.compare("nn.functional.layer_norm", x, [3, 4], x[0].ravel(), x[1].ravel(), 0.0005)
    for arguments in [(2,), (3, 0.1, x[0, :, 0], x[1, :, 0]), (2, 0.1, x[0, 0], x[1, 0], "NLC")]:
        peer.compare("nn.functional.group_norm", x, *arguments)
    loss = "nn.functional.cross_entropy"
    for reduction in ("none", "sum", "mean", "max"):
        for label in (classes, classes[..., None], classes + 1, np.full((2, 3), -100), x):
            peer.compare(loss, x, label, reduction=reduction)
        for label in (abs(classes) % 4, np.zeros_like(classes)):
            peer.compare(loss, x, label, ignore_index=0, reduction=reduction)
        peer.compare(loss, x, classes, x[0, 0], reduction=reduction)
        peer.compare(loss, x, x / 4, reduction=reduction, soft_label=True, axis=1)
    for label in (classes, np.full((2, 3), -100)):
        peer.compare_gradient(loss, x, label)
    peer.assert_agreement()


def test_label_smoothing_and_weights_for_soft_labels(peer):
    x, classes = sample(), np.int64([[0, 2, 1], [3, 3, 0]])
    loss, one_hot = "nn.functional.cross_entropy", np.eye(4, dtype=np.float32)[classes]
    for reduction in ("none", "sum", "mean"):
        for weight in (None, x[0, 0], 0 * x[0, 0]):
            for label in (classes, one_hot, x / 4):
                for is_soft in (False, True):
                    options = {"reduction": reduction, "soft_label": is_soft}
                    peer.compare(loss, x, label, weight, label_smoothing=0.1, **options)
            peer.compare(loss, x, x / 4, weight, reduction=reduction, soft_label=True)
    peer.compare_gradient(loss, x, classes, x[0, 0], label_smoothing=0.1)
    peer.assert_agreement()

    ignoring, options = np.where(classes == 3, -100, classes), {"label_smoothing": 0.1}
    for weight in (None, x[0, 0]):
        ours = nf.paddle.nn.functional.cross_entropy
        each = ours(x, classes, weight, reduction="none", **options) * (classes != 3)[..., None]
        assert (ours(x, ignoring, weight, reduction="none", **options) == each).all()


def test_gradients_at_ties_and_kinks(peer):
    for x in [*KINKS, SPECIAL[1]]:
        for name in ("max", "min", "amax", "amin", "nansum", "nanmean"):
            peer.compare_gradient(name, x)
    for x in KINKS:
        for name in ("prod", "cumprod", "var", "std", "logsumexp"):
            peer.compare_gradient(name, x)
        for order in (1, 2, 3, np.inf, -np.inf):
            peer.compare_gradient("linalg.vector_norm", x, order)
    for mode in ("avg", "min"):
        peer.compare_gradient("median", KINKS[-1][:4], 0, mode=mode)
    peer.compare_gradient("median", KINKS[4])
    for x in (np.float32([[1, -2], [-2, 1]]), np.zeros((2, 2), np.float32)):
        for order in ("fro", 1, -1, np.inf, -np.inf):
            peer.compare_gradient("linalg.matrix_norm", x, order)
    peer.assert_agreement()
