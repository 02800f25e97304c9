"""Each op that `reproducible()` covers keeps torch's meaning. torch gives the expected values."""

from fractions import Fraction

import pytest

import ndfold as nf

torch = pytest.importorskip("torch")
functional, reproducible = torch.nn.functional, nf.torch.reproducible
attention = functional.scaled_dot_product_attention
pytestmark = pytest.mark.filterwarnings("error::ndfold.torch.NotReproducibleWarning")

INDEX, CLASSES = torch.tensor([3, 0, 3, 1, 3, 0]), torch.tensor([5, -100, 0, 5])
SEEN = torch.tensor([[0] * 6, [1, 0, 1, 1, 0, 1]] * 3, dtype=torch.bool)

# Each takes x and y of shape (4, 6, 6).
ELEMENTWISE = {
    **{
        name: lambda x, y, name=name: getattr(torch, name)(x)
        for name in ("exp", "expm1", "tanh", "erf", "erfc", "sigmoid", "sinh", "cosh", "asinh")
    },
    **{
        name: lambda x, y, name=name: getattr(torch, name)(y.abs() + 0.5) + x
        for name in ("log", "log1p", "sqrt", "rsqrt", "exp2", "sin", "cos", "reciprocal")
    },
    **{
        name: lambda x, y, name=name: getattr(functional, name)(x)
        for name in ("gelu", "silu", "mish", "softplus", "elu", "selu", "logsigmoid", "hardswish")
    },
    "gelu by tanh": lambda x, y: functional.gelu(x, approximate="tanh"),
    "steep softplus": lambda x, y: functional.softplus(x, 4, 3),
    "leaky_relu": lambda x, y: functional.leaky_relu(x, 0.3),
    "glu": lambda x, y: functional.glu(torch.stack([x, y], -1))[..., 0],
    "powers": lambda x, y: x**3 + (y.abs() + 1) ** 1.3 + (y.abs() + 1) ** -0.5 + 1.7**x,
    "power of tensors": lambda x, y: (x.abs() + 1) ** y,
    "logaddexp": torch.logaddexp,
    "add": lambda x, y: x.add(y, alpha=0.3).add(0.7, alpha=3),
    "sub": lambda x, y: x.sub(y, alpha=0.3) + torch.rsub(x, y, alpha=0.7),
    "addcmul": lambda x, y: x.addcmul(x, y, value=0.3),
    "addcdiv": lambda x, y: x.addcdiv(x, y.abs() + 1, value=0.3),
    "lerp": lambda x, y: x.lerp(y, 0.3) + x.lerp(y, 0.9) + x.lerp(y, x.sigmoid()),
    "huber": lambda x, y: functional.huber_loss(x, y, "none", 0.7),
    "smooth_l1": lambda x, y: functional.smooth_l1_loss(x, y, reduction="none", beta=0.7),
    "mse": lambda x, y: functional.mse_loss(x, y, reduction="none"),
}
SUMMING = {
    "mm": lambda x, y: x[0].T @ y[0, :, ::2],
    "bmm": lambda x, y: x @ y.mT,
    "mv and dot": lambda x, y: (x[0] @ y[0, 0]) * (x[1, 0] @ y[1, :, 0]),
    "addmm": lambda x, y: torch.addmm(y[0, :, :1], x[0], y[1]),
    "scaled addmm": lambda x, y: torch.addmm(y[0, 0], x[0], y[1], beta=0.5, alpha=-2),
    "unread addend": lambda x, y: torch.addmm(y[0].detach() * torch.nan, x[0], y[1], beta=0),
    "baddbmm": lambda x, y: torch.baddbmm(y[0], x, y, alpha=0.25),
    "addbmm": lambda x, y: torch.addbmm(y[0], x, y),
    "addmv": lambda x, y: torch.addmv(y[0, 0], x[0], y[1, 0]),
    "no terms": lambda x, y: torch.addmm(y[0], x[0, :, :0], y[0, :0]) + x[:, :, :0].sum(2)[0],
    "no rows": lambda x, y: functional.layer_norm(x[:0] @ y[0], (6,)).softmax(-1),
    "linear": lambda x, y: functional.linear(x.transpose(0, 1), y[0], y[1, 0]),
    "linear with a matrix for a bias": lambda x, y: functional.linear(x, y[0], y[1]),
    "linear of a vector": lambda x, y: functional.linear(x[0, 0], y[0], y[1, 0]),
    "attention": lambda x, y: attention(x[None], y[None], x[None], scale=0.3),
    "causal attention": lambda x, y: attention(x[None, :, :4], y[None], x[None], is_causal=True),
    "masked attention": lambda x, y: attention(
        x[None].transpose(1, 2), *[y[None].transpose(1, 2)] * 2, SEEN[:4, :4]
    ),
    "grouped attention": lambda x, y: attention(
        x[None], y[None, :2], y[None, 2:], SEEN, enable_gqa=True
    ),
    "softmax": lambda x, y: x.mT.softmax(1) + y.log_softmax(0),
    "layer_norm": lambda x, y: functional.layer_norm(x.mT, (6, 6), y[0], y[1]),
    "layer_norm with a bias": lambda x, y: functional.layer_norm(x, (6,), None, y[0, 0]),
    "rms_norm": lambda x, y: functional.rms_norm(x, (6,), y[0, 0], 1e-6),
    "group_norm": lambda x, y: functional.group_norm(x, 2, y[0, 0], y[0, 1]),
    "channels last": lambda x, y: functional.group_norm(x[None].permute(0, 3, 1, 2), 3),
    "sums": lambda x, y: x.mT.sum((0, -1), keepdim=True) + y.sum() + y.nansum(0).mean(1, True),
    "sum of a scalar": lambda x, y: x[0, 0, 0].sum(0).mean(-1).softmax(0) + y[0, 0, 0].sum(()),
    "prod": lambda x, y: x.prod(0),
    "spreads": lambda x, y: x.var(1) + y.std(2, correction=0) + sum(torch.var_mean(x, 2)),
    "norms": lambda x, y: x.norm(dim=1) + y.norm(3, 2) + torch.linalg.vector_norm(x, 1),
    "norms of a list": lambda x, y: (
        torch.stack(torch._foreach_norm([x.detach(), y.detach()])) + x.mean()
    ),
    "scans": lambda x, y: x.cumsum(1) + y.logsumexp(0) + x[0].trace(),
    "cross_entropy": lambda x, y: functional.cross_entropy(
        x[:, 0], CLASSES, y[0, 0].detach().abs()
    ),
    "smoothed": lambda x, y: functional.cross_entropy(x[:, 0], CLASSES, label_smoothing=0.1),
    "nll of planes": lambda x, y: functional.nll_loss(
        x, INDEX.expand(4, 6), reduction="sum", ignore_index=1
    ),
    "nll of a vector": lambda x, y: functional.nll_loss(x[0, 0], INDEX[0]),
    "mean losses": lambda x, y: (
        functional.mse_loss(x, y) + functional.huber_loss(x, y) + functional.l1_loss(x, y)
    ),
    "binary losses": lambda x, y: (
        functional.binary_cross_entropy((x / 4).sigmoid(), y.detach().sigmoid())
        + functional.binary_cross_entropy_with_logits(x, y.sigmoid())
    ),
    "embedding": lambda x, y: functional.embedding(INDEX.view(2, 3), x[0], padding_idx=0),
    "by frequency": lambda x, y: functional.embedding(INDEX, x[0], scale_grad_by_freq=True),
    "index_add": lambda x, y: x.index_add(1, INDEX, y, alpha=0.5),
    "index_put": lambda x, y: x.index_put((INDEX, -INDEX), y[0, 0], accumulate=True),
    "scatter_add": lambda x, y: x.scatter_add(2, INDEX.expand(3, 5, 6), y[:3, :5]),
    "lookups": lambda x, y: (
        x[:, INDEX] + y.index_select(1, INDEX) + y.gather(2, INDEX.expand(4, 6, 6))
    ),
}
CASES = ELEMENTWISE | SUMMING


def operands(dtype):
    """Values that every dtype holds."""
    values = torch.randn(2, 4, 6, 6, generator=torch.Generator().manual_seed(0)).bfloat16()
    return [x.to(dtype).requires_grad_() for x in values]


def with_gradients(f, x, y):
    result = f(x, y)
    cotangent = (torch.arange(result.numel()) % 5 - 1.5).view(result.shape).to(result.dtype)
    return result, *torch.autograd.grad(result, (x, y), cotangent, materialize_grads=True)


def form_of(x):
    return x.dtype, x.shape, [step for n, step in zip(x.shape, x.stride(), strict=True) if n > 1]


@pytest.mark.parametrize("name", CASES)
def test_values_gradients_and_layouts_are_torchs(name):
    wanted = with_gradients(CASES[name], *operands(torch.float64))
    for dtype, error in ((torch.float64, 1e-12), (torch.float32, 2e-6), (torch.bfloat16, 0.04)):
        if name == "scans" and dtype is torch.bfloat16:
            continue  # torch has no such trace.
        stock = with_gradients(CASES[name], *operands(dtype))
        with reproducible():
            found = with_gradients(CASES[name], *operands(dtype))
        assert [*map(form_of, found)] == [*map(form_of, stock)]
        for ours, exact in zip(found, wanted, strict=True):
            scale = exact.abs().max().item() if exact.numel() else 0
            torch.testing.assert_close(ours.double(), exact, rtol=0, atol=error * scale)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_an_element_has_the_same_bits_in_a_vector_and_in_its_tail(dtype):
    x, y = torch.randn(2, 135, generator=torch.Generator().manual_seed(0)).to(dtype)

    def run(f, x, y):
        x, y = x.clone().requires_grad_(), y.clone().requires_grad_()
        result = f(x, y)
        return torch.stack(
            [result, *torch.autograd.grad(result, (x, y), y, materialize_grads=True)]
        )

    with reproducible():
        for name, f in ELEMENTWISE.items():
            tails = [run(f, *pair) for pair in zip(x.split(15), y.split(15), strict=True)]
            assert torch.equal(torch.cat(tails, 1), run(f, x, y)), name
        assert torch.equal(torch.arange(0, 9, 0.1)[:31], torch.arange(0, 3.05, 0.1))


def test_sums_are_exact():
    terms = torch.tensor([2.0**80, 2.0**40, 3, -(2.0**80), -(2.0**40)])
    ones, zeros, index = torch.ones(5), torch.zeros(1), torch.zeros(5, dtype=torch.int64)
    table = torch.zeros(1, 1, requires_grad=True)
    with reproducible():
        functional.embedding(index, table).backward(terms[:, None])
        found = [
            terms.sum(),
            terms @ ones,
            terms[None] @ ones,
            terms[None, None] @ ones[None, :, None],
            functional.linear(terms[1:].expand(2, 2, 4).transpose(0, 1), ones[None, 1:], terms[:1])[
                0, 0
            ],
            zeros.index_add(0, index, terms),
            zeros.index_put((index,), terms, accumulate=True),
            zeros.scatter_add(0, index, terms),
            functional.nll_loss(-terms[:, None], index, reduction="sum"),
            table.grad,
        ]
        mean = terms.mean()
    assert [x.item() for x in found] == [sum(map(Fraction, terms.tolist()))] * len(found)
    assert mean == torch.tensor(0.6)


@pytest.mark.parametrize("shape", [(), (1,), (1, 1), (3, 1), (2, 1, 1)], ids=str)
def test_a_bias_of_any_shape_is_a_term_of_the_product(shape):
    x = torch.tensor([2.0**40, 3]).repeat(3, 2, 1).transpose(0, 1)
    with reproducible():
        found = functional.linear(x, torch.ones(1, 2), torch.full(shape, -(2.0**40)))
    assert found.tolist() == [[[3]] * 3] * 2


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: functional.linear(x.mT, y[0], y[1, 0].bfloat16()),
        lambda x, y: x[0].addmm_(y[0], y[1], beta=2),
        lambda x, y: x.baddbmm_(y, y),
        lambda x, y: x.mT.sigmoid_(),
        lambda x, y: x.bfloat16().add_(y[0], alpha=0.5),
        lambda x, y: x.index_add_(2, INDEX, y),
        lambda x, y: x.index_put_((INDEX,), y[0], accumulate=True),
        lambda x, y: torch.mm(y[0], y[1], out=x[0].T),
        lambda x, y: torch.bmm(y, y, out=torch.empty(0)).resize_(500)[:144],
        lambda x, y: torch.sum(y, 1, out=torch.empty(0, dtype=torch.float64)),
        lambda x, y: torch.softmax(y, 1, out=x),
        lambda x, y: torch.mm(x[0], y[0]).resize_(500)[:36],
        lambda x, y: x.bfloat16().mean(1, dtype=torch.float32) + INDEX.sum(dtype=torch.float32),
        lambda x, y: INDEX.exp() + INDEX.sqrt() + 2.5**INDEX,
        lambda x, y: torch.native_layer_norm(x.bfloat16(), (6,), y[0, 0], y[0, 1], 0.1),
        lambda x, y: torch.native_group_norm(x, None, y[0, 0], 4, 6, 6, 2, 0.1),
    ],
)
def test_writes_and_other_dtypes_are_torchs(call):
    x, y = (given.detach() for given in operands(torch.float32))
    written = x.clone()
    with reproducible():
        found = call(written, y)
    wanted = call(x, y)
    torch.testing.assert_close((found, written), (wanted, x), check_stride=True)
    assert written._version == x._version


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x[0] @ x[0, 1:],
        lambda x: x[0] @ x[0].double(),
        lambda x: torch.mm(x, x),
        lambda x: torch.bmm(x, x[:1]),
        lambda x: torch.dot(x[0, 0], x[0, 0, :1]),
        lambda x: torch.addmm(x[:1], x[0], x[0]),
        lambda x: x[0, 0].addmm_(x[1], x[2]),
        lambda x: torch.mm(x[0], x[0], out=x[0].double()),
        lambda x: x.sum(3),
        lambda x: x.mean((1, -2)),
        lambda x: x.long().mean(),
        lambda x: x.softmax(-4),
        lambda x: x.long().sigmoid_(),
        lambda x: x.long().add(x.long(), alpha=0.5),
        lambda x: functional.gelu(x, approximate="other"),
        lambda x: functional.layer_norm(x, (5,)),
        lambda x: functional.layer_norm(x, (6,), x[0, 0, :1]),
        lambda x: functional.nll_loss(x[0], INDEX + 3),
        lambda x: x.index_add(1, INDEX + 3, x),
    ],
)
def test_errors_are_torchs(call):
    with pytest.raises((RuntimeError, IndexError)) as wanted:
        call(torch.ones(4, 6, 6))
    with reproducible(), pytest.raises(wanted.type):
        call(torch.ones(4, 6, 6))
