"""`nf.torch` against torch."""

import itertools
import re

import ml_dtypes
import numpy as np
import pytest

import ndfold as nf
from harness import product_calls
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

torch = pytest.importorskip("torch")

REDUCTIONS = [
    *("sum", "nansum", "prod", "mean", "nanmean", "var", "std", "var_mean", "std_mean"),
    *("min", "max", "amin", "amax", "aminmax", "argmin", "argmax", "any", "all", "count_nonzero"),
    *("cumsum", "cumprod", "median", "nanmedian", "quantile", "nanquantile"),
    *("special.logsumexp", "special.softmax", "special.log_softmax"),
    *("logsumexp", "softmax", "log_softmax", "norm", "linalg.vector_norm", "linalg.norm"),
]
# torch has hardly any kernels for the wider unsigned integers.
OWN_DTYPES = [dtype for dtype in DTYPES if dtype.kind != "u" or dtype.itemsize == 1]
MISSING_KERNEL = re.compile(
    "not implemented for|Half|BFloat16|CPU does not support|float or double"
)
DEPARTURES = (
    r"(var|std)_mean\(float32\[-?inf.*got .*nan.*inf",
    r"\w*quantile\(float32\[-inf, -inf\].*want .*nan.*got .*-inf",
    r"\w*quantile\(float32\(0, 3\), 0.25\) dim=1: want RuntimeError.*got .*\(0,\)",
    r"(special\.)?logsumexp\(complex.*got RuntimeError",
    r"(special\.)?logsumexp.* dim=(\(\)|\[\]): want RuntimeError.*got \[",
    r"norm.* dim=np.int64\(1\): want TypeError.*got \[",
    r"linalg.norm\(float32\(0,\), .*want RuntimeError.*got \[",
    r"mv\(complex64\(1.5.*want IndexError.*got RuntimeError",
    # Of two faults in one call, the missing kernel is not ours.
    r"(bmm|tensordot)\(bool.*want NotImplementedError.*got RuntimeError",
)


def from_numpy(x):
    if x.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(x.astype(np.float32)).bfloat16()
    return torch.from_numpy(x)


def to_numpy(x):
    x = x.detach()
    return x.float().numpy().astype(ml_dtypes.bfloat16) if x.dtype == torch.bfloat16 else x.numpy()


def gradient(function, x):
    return torch.autograd.grad(function(x.requires_grad_()).sum(), x)


@pytest.fixture
def peer():
    return Peer(
        torch,
        nf.torch,
        from_numpy,
        to_numpy,
        from_dtype=lambda dtype: getattr(torch, dtype.name),
        gradient=gradient,
        lacks_kernel=lambda error: MISSING_KERNEL.search(str(error)),
        departures=DEPARTURES,
    )


@pytest.mark.parametrize("name", REDUCTIONS)
def test_dtypes_axes_and_special_values(peer, name):
    q = (0.25,) if name.endswith("quantile") else ()

    def compare(x, **options):
        # Which of several equal medians torch points at is not defined.
        if name.endswith("median") and x.size > 4 and x.dtype != bool:
            x = np.arange(x.size)[::-1].reshape(x.shape).astype(x.dtype)
        peer.compare(name, x, *q, **options)

    for dtype in OWN_DTYPES:
        compare(sample(dtype), dim=1)
        compare(sample(dtype))
    for axis in AXES:
        compare(sample(), dim=axis)
    for axis in AXES_OF_SCALAR:
        compare(sample(shape=()), dim=axis)
    for shape, axis in EMPTY:
        compare(sample(shape=shape), **({} if axis is None else {"dim": axis}))
    for values in SPECIAL:
        compare(values)
        if not name.endswith("median"):
            compare(values, dim=0)
    compare(sample(), dim=1, keepdim=True)
    peer.assert_agreement()


@pytest.mark.parametrize("name", ["mean", "sum", "prod", "cumsum", "linalg.vector_norm"])
def test_every_pair_of_dtypes(peer, name):
    for given in OWN_DTYPES:
        for dtype in OWN_DTYPES:
            peer.compare(name, sample(given), dim=1, dtype=dtype)
    peer.assert_agreement()


def test_corrections(peer):
    for name in ("var", "std", "var_mean"):
        for arguments in [(0,), (False,), (True,), (1, False), (1, True, True), ([0, 1], False)]:
            peer.compare(name, sample(), *arguments)
        for correction in (None, 0, 0.5, 2, 3):
            peer.compare(name, np.float32([1, 2]), correction=correction)
        peer.compare(name, sample(), ddof=1)
        peer.compare(name, sample(), unbiased=False, correction=0)
    peer.assert_agreement()


def test_other_spellings(peer):
    x = sample()
    for name in ("sum", "mean", "amax", "max", "var", "argmax", "linalg.vector_norm"):
        peer.compare(name, x, axis=1, keepdims=True)
    peer.compare("sum", x, dim=1, axis=1)
    peer.compare("max", x, x[::-1])
    peer.compare("max", x, np.array(1))
    peer.compare("min", x, other=x[::-1])
    assert nf.torch.max(torch.tensor([1, 5]), 0)._asdict() == {"values": 5, "indices": 1}
    assert nf.torch.aminmax(torch.tensor([1, 5]))._asdict() == {"min": 1, "max": 5}
    peer.assert_agreement()


@pytest.mark.parametrize("name", ["min", "max"])
def test_a_tensor_is_a_dim_or_another_input(peer, name):
    x, one = sample(), np.array(1)
    peer.compare(name, x, one)
    peer.compare(name, x, other=one)
    peer.compare(name, x, dim=one)
    peer.compare(name, x, one, False)
    peer.compare(name, x, one, keepdim=True)
    peer.compare(name, x, 1, dim=1)
    peer.compare(name, x, dim=1, other=x)
    peer.assert_agreement()


def test_out(peer):
    for name in ("sum", "prod", "mean", "var", "amax", "argmax", "cumsum", "linalg.vector_norm"):
        for dtype in ("int64", "float32", "float64"):
            for shape in [(2, 4), (0,), (5,)]:
                peer.compare(name, sample(), dim=1, out=np.zeros(shape, dtype))
    peer.compare("sum", np.float32([1e8, 1, -1e8]), 0, out=np.zeros(()))
    peer.compare("sum", sample(), out=np.zeros((), np.float32))
    peer.compare("sum", sample(), 1, dtype=np.dtype("float32"), out=np.zeros((2, 4)))
    peer.compare("linalg.matrix_norm", sample(), out=np.zeros(2))
    peer.assert_agreement()

    x, out = from_numpy(sample()), (torch.empty(0), torch.empty(0, dtype=torch.int64))
    assert nf.torch.max(x, 1, out=out).values is out[0]
    assert all(map(torch.equal, out, torch.max(x, 1)))
    with pytest.warns(UserWarning, match="resized"):
        nf.torch.mean(x, 1, out=torch.empty(5))
    own = x.clone()
    with pytest.raises(RuntimeError, match="single result"):
        nf.torch.max(own, 0, out=own)
    with pytest.warns(UserWarning, match="resized"):
        assert torch.equal(nf.torch.sum(own, 0, out=own), x.sum(0))
    with pytest.raises(RuntimeError, match="gradient"):
        nf.torch.sum(x.requires_grad_(), 1, out=torch.empty(0))


def test_matrix_norms(peer):
    for order in [*MATRIX_ORDERS, None, 0, 3]:
        for dtype in ("int32", "float16", "float32", "complex64"):
            peer.compare("linalg.matrix_norm", sample(dtype), order, keepdim=True)
        for shape in [(3,), (0, 3), (3, 0), (0, 2, 2)]:
            peer.compare("linalg.matrix_norm", sample(shape=shape), order)
        for shape in [(4,), (3, 4), (2, 3, 4), (0,)]:
            peer.compare("linalg.norm", sample(shape=shape), order)
        peer.compare("linalg.matrix_norm", sample(), order, (2, 0), dtype=np.dtype("float64"))
        peer.compare("norm", sample(), order, (2, 0))
    peer.assert_agreement()


def test_functions_of_other_shapes(peer):
    x, classes = sample(), np.int64([[0, 2, 1, 1], [2, -100, 0, 1]])
    for dtype in ("int32", "float32", "float64"):
        peer.compare("trace", sample(dtype)[0])
        peer.compare("linalg.vecdot", sample(dtype), sample(dtype), dim=1)
        peer.compare("histogram", sample(dtype), 4, range=(0, 8))
        peer.compare("nn.functional.softmax", sample(dtype))
        peer.compare("nn.functional.log_softmax", sample(dtype), -1)
        peer.compare("nn.functional.layer_norm", sample(dtype), (3, 4))
        peer.compare("nn.functional.cross_entropy", sample(dtype), classes)
    peer.compare("trace", x)
    peer.compare("quantile", x, 1.5)
    peer.compare("quantile", x, 0.5, interpolation="other")
    peer.compare("linalg.matrix_norm", x, "other")
    peer.compare("quantile", x, np.float32([0.1, 0.6]), 2, interpolation="nearest")
    peer.compare("nn.functional.layer_norm", x, (3,))
    peer.compare("nn.functional.layer_norm", x, [4], None, x[0, 0], 0.1)
    peer.compare("nn.functional.rms_norm", x, [4], x[0, 0])
    peer.compare("nn.functional.group_norm", x, 3, x[0, :, 0], x[1, :, 0])
    peer.compare("nn.functional.group_norm", x, 2)
    peer.compare("nn.functional.cross_entropy", x, classes, x[0, :, 0], reduction="none")
    peer.compare("nn.functional.cross_entropy", x, classes, size_average=False)
    peer.compare("nn.functional.cross_entropy", x, classes + 1)
    peer.assert_agreement()


def test_label_smoothing(peer):
    x, classes = sample(), np.int64([[0, 2, 1, 1], [2, -100, 0, 1]])
    loss = "nn.functional.cross_entropy"
    for reduction, smoothing in itertools.product(("none", "sum", "mean"), (0.1, 1.0, 1.5)):
        for target, weight in itertools.product((classes, x / 8), (None, x[0, :, 0])):
            peer.compare(loss, x, target, weight, reduction=reduction, label_smoothing=smoothing)
    peer.compare(loss, x, abs(classes) % 3, ignore_index=1, label_smoothing=0.1)
    peer.compare(loss, x, np.full((2, 4), -100), label_smoothing=0.1)
    peer.assert_agreement()


def test_a_loss_with_probabilities_has_the_promoted_dtype():
    logits = from_numpy(sample()).half()
    for dtype in (torch.float32, torch.float64):
        probabilities = logits.to(dtype) / 8
        got = nf.torch.nn.functional.cross_entropy(logits, probabilities)
        assert got.dtype == torch.nn.functional.cross_entropy(logits, probabilities).dtype
        # torch would round the log-softmax to the logits' dtype first.
        want = torch.nn.functional.cross_entropy(logits.to(dtype), probabilities)
        torch.testing.assert_close(got, want)


def test_gradients_at_ties_and_kinks(peer):
    for x in [*KINKS, SPECIAL[1]]:
        for name in ("max", "min", "amax", "amin"):
            peer.compare_gradient(name, x)
            peer.compare_gradient(name, x, 0)
    for x in KINKS:
        for name in ("prod", "var", "std", "std_mean", "median"):
            peer.compare_gradient(name, x)
        for order in (1, 2, 3, np.inf, -np.inf):
            peer.compare_gradient("linalg.vector_norm", x, order)
    peer.compare_gradient("median", KINKS[-1], 0)
    for x in (np.float32([[1, -2], [-2, 1]]), np.zeros((2, 2), np.float32)):
        for order in ("fro", 1, -1, np.inf, -np.inf):
            peer.compare_gradient("linalg.matrix_norm", x, order)
    peer.assert_agreement()


def test_under_torch_compile():
    def function(x, library):
        return (
            library.var(x, dim=[0, 2])
            + library.max(x, 2).values.sum(0)
            + library.sum(x, axis=(0, 2))
        )

    x = from_numpy(sample())
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(x, nf.torch), function(x, torch))


@pytest.mark.parametrize(
    ("name", "shapes", "result"),
    [
        ("matmul", [(2, 3), (3, 2)], (2, 2)),
        ("mm", [(2, 3), (3, 2)], (2, 2)),
        ("bmm", [(2, 2, 3), (2, 3, 2)], (2, 2, 2)),
        ("mv", [(2, 3), (3,)], (2,)),
        ("dot", [(3,), (3,)], ()),
        ("tensordot", [(2, 2, 3), (2, 3)], (2,)),
        ("nn.functional.linear", [(2, 3), (4, 3)], None),
    ],
)
def test_products(peer, name, shapes, result):
    product_calls.compare_shapes(peer, name)
    product_calls.compare_dtypes(peer, name, OWN_DTYPES, shapes)
    peer.compare_gradient(name, *(sample(shape=shape) for shape in shapes))
    if result is not None:
        product_calls.compare_outs(peer, name, shapes, result)
    if name == "tensordot":
        product_calls.compare_axes(peer, name, "dims", [-1, np.array([1]), np.array([[1], [0]])])
    peer.assert_agreement()


def test_addmm_and_the_bias_of_linear(peer):
    a, b = sample(shape=(2, 3)), sample(shape=(3, 4))
    for shape in [(), (1,), (4,), (2, 1), (2, 4), (3,), (1, 2, 4)]:
        peer.compare("addmm", sample(shape=shape), a, b)
        peer.compare("addmm", sample(shape=shape), a, b, beta=0)
        peer.compare("nn.functional.linear", a, b.T, sample(shape=shape))
    for dtype in ("uint8", "int32", "float16", "float32", "float64", "complex64"):
        operands = [sample(dtype, shape) for shape in [(4,), (2, 3), (3, 4)]]
        for alpha, beta in [(1, 1), (2, -1), (1.5, 2.5), (1, 0), (0.5, 0), (0, 1), (1j, 1)]:
            peer.compare("addmm", *operands, alpha=alpha, beta=beta)
        peer.compare("addmm", operands[0], a, b)
        peer.compare("nn.functional.linear", a, b.T, operands[0])
    for zero in (0, np.float64(0), np.zeros((), "f4")):
        peer.compare("addmm", np.float32([np.nan]), a, b, beta=zero, alpha=2)
    peer.compare("addmm", sample(shape=(4,)), a[0], b)
    peer.compare("addmm", sample(shape=(4,)), a, b, alpha=2, out=np.zeros(0, "f4"))
    peer.compare_gradient("addmm", sample(shape=(4,)), a, b, alpha=2, beta=3)
    peer.assert_agreement()


def test_the_addend_is_one_more_term():
    a, b, c = torch.tensor([[1e30, 3]]), torch.ones(2, 1), torch.tensor([-1e30])
    assert nf.torch.addmm(c, a, b).item() == nf.torch.nn.functional.linear(a, b.T, c).item() == 3
    assert nf.torch.addmm(c, a, b, beta=np.float64(1)).item() == 3


def test_out_dtype_takes_the_one_rounding():
    a, b = torch.tensor([[2048, 1]]).half(), torch.ones(2, 1).half()
    assert nf.torch.mm(a, b, torch.float32).item() == 2049
    assert nf.torch.addmm(b[0], a, b, torch.float32, beta=2).item() == 2051
    with pytest.raises(RuntimeError, match="narrower"):
        nf.torch.mm(a.float(), b.float(), torch.float16)


def test_covariances(peer):
    product_calls.compare_covariances(peer, OWN_DTYPES)
    x = product_calls.VARIABLES
    for correction in (0, 2, 5):
        peer.compare("cov", x, correction=correction)
    peer.compare("cov", x, fweights=-product_calls.COUNTS)
    for name in ("cov", "corrcoef"):
        peer.compare_gradient(name, x)
    peer.assert_agreement()
