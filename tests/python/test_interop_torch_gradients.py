"""ndfold under torch's autograd, torch.func and torch.compile. torch gives the expected values."""

import subprocess
import sys

import numpy as np
import pytest

import ndfold as nf

torch = pytest.importorskip("torch")
functional = torch.nn.functional
close = torch.testing.assert_close


def normal(*shape, seed=0, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(seed))


def arguments():
    return normal(3, 4).requires_grad_(), normal(4, seed=1).requires_grad_()


def loss_of(f):
    """A scalar in which every element of f's results has its own weight."""

    def loss(*args):
        results = f(*args)
        results = results if isinstance(results, tuple) else (results,)
        flat = torch.cat([result.reshape(-1) for result in results])
        return (flat * torch.arange(1, len(flat) + 1)).sin().sum().real

    return loss


def gradients(value, args, **options):
    return torch.autograd.grad(value, args, materialize_grads=True, **options)


def two_orders(f, args):
    value = loss_of(f)(*args)
    first = gradients(value, args, create_graph=True)
    return value, first, gradients(sum(g.abs().square().sum() for g in first), args)


@pytest.fixture
def compile_whole():
    torch.compiler.reset()
    return lambda f, **options: torch.compile(f, backend="aot_eager", fullgraph=True, **options)


CLASSES = torch.tensor([3, 0, 3])
WEIGHTS = np.arange(1.0, 5.0)

# Calls that torch.compile keeps in its graph.
ON_TENSORS = {
    "sum": (lambda x, y: nf.sum(x, (0,), nf.float64, initial=2), lambda x, y: x.sum(0) + 2),
    "where": (lambda x, y: nf.sum(x, 1, where=y > 0), lambda x, y: (x * (y > 0)).sum(1)),
    "std": (lambda x, y: nf.std(x, 1, ddof=1), lambda x, y: x.std(1)),
    "norm": (lambda x, y: nf.linalg.norm(x, np.inf, 0), lambda x, y: x.abs().amax(0)),
    "minmax": (lambda x, y: nf.minmax(x, 0), lambda x, y: (x.amin(0), x.amax(0))),
    "describe": (
        lambda x, y: tuple(nf.describe(x, ("mean", "argmax", "var"), 1).values()),
        lambda x, y: (x.mean(1), x.argmax(1), x.var(1, correction=0)),
    ),
    "weak numbers": (
        lambda x, y: nf.maximum(nf.multiply(2, x), 0.5),
        lambda x, y: (2 * x).clamp(min=0.5),
    ),
    "twice": (lambda x, y: nf.multiply(x, x), lambda x, y: x * x),
    "views": (
        lambda x, y: (nf.flip(nf.reshape(nf.transpose(x), (2, 6))), *nf.unstack(x)),
        lambda x, y: (x.T.reshape(2, 6).flip(0, 1), *x),
    ),
    "concatenate": (lambda x, y: nf.concatenate([x[0], y]), lambda x, y: torch.cat([x[0], y])),
    "cross_entropy": (
        lambda x, y: nf.cross_entropy(x, CLASSES),
        lambda x, y: functional.cross_entropy(x, CLASSES),
    ),
    "layer_norm": (
        lambda x, y: nf.layer_norm(x, weight=y, bias=x[0]),
        lambda x, y: functional.layer_norm(x, (4,), y, x[0]),
    ),
    "global_norm": (
        lambda x, y: nf.global_norm({"x": x, "y": [y]}),
        lambda x, y: torch.cat([x.ravel(), y]).norm(),
    ),
}
OTHERS = {
    "mixed kinds": (
        lambda x, y: nf.vecdot(nf.asarray(WEIGHTS), nf.add(WEIGHTS, x)),
        lambda x, y: (x + torch.tensor(WEIGHTS)) @ torch.tensor(WEIGHTS),
    ),
    "list": (
        lambda x, y: nf.var([[y, x[0]], (x[1], WEIGHTS)], axis=0),
        lambda x, y: (
            torch.stack([y, x[0], x[1], torch.tensor(WEIGHTS)]).view(2, 2, 4).var(0, False)
        ),
    ),
    "full_like": (lambda x, y: nf.full_like(x, y[0]), lambda x, y: y[0].expand(3, 4)),
    "astype": (lambda x, y: nf.astype(x, "float64", copy=False), lambda x, y: x),
    "compiled": (
        nf.compile(lambda x, y: (nf.var(x * y, 1), x)),
        lambda x, y: ((x * y).var(1, correction=0), x),
    ),
    "gradient": (
        nf.grad(lambda x, y: nf.logsumexp(x * y)),
        lambda x, y: (x * y).ravel().softmax(0).view(3, 4) * y,
    ),
    "vjp": (
        lambda x, y: nf.vjp(lambda a: nf.sum_of_squares(a, 0), x)[1](y),
        lambda x, y: 2 * x * y,
    ),
}
CASES = ON_TENSORS | OTHERS


@pytest.mark.parametrize("name", CASES)
def test_backward_and_double_backward(name):
    ours, theirs = CASES[name]
    close(two_orders(ours, arguments()), two_orders(theirs, arguments()))


@pytest.mark.parametrize("name", CASES)
def test_func_grad_and_vmap(name):
    ours, theirs = CASES[name]
    xs, y = normal(3, 2, 4), normal(4, seed=1)

    def per_sample(f):
        return torch.func.vmap(torch.func.grad(loss_of(f), (0, 1)), (1, None))(xs, y)

    close(per_sample(ours), per_sample(theirs))


def test_func_transforms_nest():
    x, func = normal(2, 3), torch.func
    for nest in (
        lambda f: func.jacrev(func.jacrev(f)),
        lambda f: func.grad(lambda a: func.vmap(f)(a).prod()),
        lambda f: func.grad(lambda a: f(a) * f(x)),
    ):
        close(nest(lambda a: nf.std(a, ddof=1))(x), nest(torch.std)(x))


def test_a_cotangent_of_zeros_that_has_no_memory():
    x = normal(3).requires_grad_()
    torch.sgn(nf.sum(x)).backward()
    assert x.grad.tolist() == [0, 0, 0]


def test_vmap_has_the_bits_of_a_loop():
    x, vmap = normal(2, 3, 50), torch.func.vmap
    assert vmap(vmap(nf.std))(x).tolist() == [[nf.std(row).item() for row in rows] for rows in x]
    close(vmap(nf.argmax)(x[0]), x[0].argmax(1))
    close(vmap(nf.cumsum)(torch.ones(0, 3)), torch.ones(0, 3))


def test_complex_gradients():
    args = normal(4, dtype=torch.complex128).requires_grad_(), normal(4, seed=1).requires_grad_()
    got = two_orders(lambda z, x: (nf.vecdot(z.conj(), nf.multiply(z, x)), nf.var(z)), args)
    close(got, two_orders(lambda z, x: ((z * z * x).sum(), z.var(correction=0)), args))


def test_gradients_have_their_inputs_dtypes():
    x, y = torch.ones(4, dtype=torch.bfloat16), normal(4)
    args = x.requires_grad_(), y.requires_grad_()
    close(gradients(nf.vecdot(x, y), args), gradients((x * y).sum(), args))


def test_an_unused_result_does_not_spoil_the_gradient():
    x = torch.tensor([1, torch.inf], requires_grad=True)
    nf.describe(x, ("sum", "var"))["sum"].backward()
    close(x.grad, torch.ones(2))


def test_writes_cannot_corrupt_a_gradient():
    x, weights = normal(4).requires_grad_(), WEIGHTS.copy()
    loss = nf.vecdot(x, weights)
    weights[:] = 0
    nf.reshape(x, (2, 2)).zero_()
    close(x, normal(4))
    close(gradients(loss, x), (torch.tensor(WEIGHTS),))
    saved = x * 1
    loss = nf.std(saved)
    saved.zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_tensor_that_needs_no_gradient_shares_its_memory():
    x = normal(4).requires_grad_()
    with torch.no_grad():
        assert nf.reshape(x, (2, 2)).data_ptr() == x.data_ptr()


def test_forward_mode_raises():
    x, forward = normal(3), torch.autograd.forward_ad
    with pytest.raises(NotImplementedError, match=r"forward-mode.*jacrev"):
        torch.func.jvp(nf.std, (x,), (x,))
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.hessian(nf.std)(x)
    with pytest.raises(TypeError, match=r"^rms_norm: an option"):
        torch.func.jvp(lambda eps: nf.rms_norm(x, eps=eps), (x[0],), (x[0],))
    with forward.dual_level(), torch.no_grad():
        with pytest.raises(NotImplementedError, match="forward-mode"):
            nf.std(forward.make_dual(x, x))
        with pytest.raises(TypeError, match=r"^asarray: "):
            nf.asarray(forward.make_dual(x, x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (nf.asarray, r"^asarray: .*detach"),
        (lambda x: nf.sum(x, out=torch.empty(())), r"^sum: out "),
        (lambda x: nf.negative(x.detach(), out=x), r"^negative: .*detach"),
        (lambda x: nf.sum(WEIGHTS, initial=x[0]), r"^sum: an option"),
        (lambda x: nf.rms_norm(x, eps=x[0]), r"^rms_norm: an option"),
        (lambda x: nf.grad(lambda a: nf.sum(a * x))(WEIGHTS), r"^multiply: .*argument"),
        (lambda x: nf.grad(lambda a: nf.compile(lambda b: nf.sum(a * b))(x))(WEIGHTS), "outermost"),
        (lambda x: nf.sum(x.to_sparse()), r"^sum: .*sparse"),
    ],
)
def test_nothing_is_detached_silently(call, message):
    with pytest.raises(TypeError, match=message):
        call(normal(4).requires_grad_())


@pytest.mark.filterwarnings("ignore:.*torch.jit.trace.* is deprecated")
def test_jit_trace_raises():
    with pytest.raises(TypeError, match=r"^sum: torch\.jit\.trace"):
        torch.jit.trace(lambda x: nf.sum(x, 0), normal(3))


@pytest.mark.parametrize("name", ON_TENSORS)
def test_compile_keeps_one_graph(name, compile_whole):
    (ours, theirs), args = map(loss_of, ON_TENSORS[name]), arguments()
    got, want = compile_whole(ours)(*args), theirs(*args)
    close((got, gradients(got, args)), (want, gradients(want, args)))


@pytest.mark.parametrize("name", ["mixed kinds", "list", "compiled", "gradient"])
def test_compile_breaks_its_graph_for_other_calls(name):
    torch.compiler.reset()
    (ours, theirs), args = map(loss_of, OTHERS[name]), arguments()
    got, want = torch.compile(ours, backend="aot_eager")(*args), theirs(*args)
    close((got, gradients(got, args)), (want, gradients(want, args)))


def test_compile_notices_other_shapes_numbers_ops_and_dtypes(compile_whole):
    compiled = compile_whole(lambda f, x, y, dtype: f(x, y, dtype=dtype))
    for length, number in ((3, 2), (4, 3), (5, 0.5), (5, 1.5), (5, 1j)):
        close(compiled(nf.add, normal(length), number, None), normal(length) + number)
    torch.compiler.reset()
    x = normal(3)
    for ours, theirs in ((nf.add, x + x), (nf.multiply, x * x)):
        for dtype in (nf.float32, nf.float64, torch.float32):
            want = theirs if dtype is nf.float64 else theirs.float()
            close(compiled(ours, x, x, dtype), want)


def test_func_transforms_under_compile(compile_whole):
    x, func = normal(2, 3), torch.func
    ours = func.vmap(func.grad(lambda a: nf.std(a, ddof=1)))
    close(compile_whole(ours)(x), func.vmap(func.grad(torch.std))(x))
    with pytest.raises(Exception, match="forward-mode"):
        compile_whole(lambda a: func.jvp(lambda b: nf.std(b) * 2, (a,), (a,)))(x)


def test_asarray_breaks_the_graph():
    compiled = torch.compile(lambda x: nf.asarray(x * 2).max().item(), backend="eager")
    assert compiled(normal(3)) == 2 * normal(3).max()


def test_an_exported_graph_has_gradients():
    class Spread(torch.nn.Module):
        def forward(self, x):
            return nf.std(x, 1, ddof=1)

    exported, x = torch.export.export(Spread(), (torch.ones(3, 4).double(),)).module(), normal(3, 4)
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(exported, (x,), (x,))
    args = (x.requires_grad_(),)
    close(two_orders(exported, args), two_orders(lambda a: a.std(1), args))


def test_groups_and_weights_stay_in_the_graph(compile_whole):
    def f(x):
        return nf.grouped(x, CLASSES, "sum", size=4) + nf.var(x, weights=x * x)

    x = normal(3)
    weights = x * x / (x * x).sum()
    spread = (weights * (x - (weights * x).sum()) ** 2).sum()
    close(compile_whole(f)(x), x.new_zeros(4).index_add(0, CLASSES, x) + spread)


def test_make_fx_takes_no_result_for_a_constant():
    from torch.fx.experimental.proxy_tensor import make_fx

    x = normal(4)
    close(make_fx(lambda a: nf.sum(a, 0))(torch.zeros_like(x))(x), x.sum())
    with pytest.raises(TypeError, match=r"^add: a graph"):
        make_fx(lambda a: nf.add(a, WEIGHTS))(x)


def test_a_whole_graph_needs_no_earlier_call():
    code = (
        "import ndfold as nf, torch; x = torch.ones(4, requires_grad=True); "
        "torch.compile(lambda a: nf.mean(a), backend='eager', fullgraph=True)(x).backward(); "
        "print(x.grad.tolist())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout == "[0.25, 0.25, 0.25, 0.25]\n"


ROW_LAYERS = {
    "layer_norm": (
        lambda x, y: nf.layer_norm(x, weight=y, bias=y),
        lambda x, y: functional.layer_norm(x, (4,), y, y),
    ),
    "rms_norm": (
        lambda x, y: nf.rms_norm(x, weight=y),
        lambda x, y: functional.rms_norm(x, (4,), y),
    ),
    "softmax": (lambda x, y: nf.softmax(x * y, axis=1), lambda x, y: (x * y).softmax(1)),
    "cross_entropy": (
        lambda x, y: nf.cross_entropy(x * y, CLASSES),
        lambda x, y: functional.cross_entropy(x * y, CLASSES),
    ),
}


@pytest.mark.parametrize("name", ROW_LAYERS)
def test_the_backward_kernels_of_float32_layers(name):
    ours, theirs = ROW_LAYERS[name]
    args = [x.detach().float().requires_grad_() for x in arguments()]
    want = two_orders(theirs, args)
    close(gradients(loss_of(ours)(*args), args), want[1], rtol=1e-3, atol=1e-3)
    close(two_orders(ours, args), want, rtol=2e-3, atol=2e-2)


def test_an_eager_call_is_recorded_once(monkeypatch):
    from ndfold._interop.routine import Routine

    recordings, record = [], Routine.__init__
    monkeypatch.setattr(Routine, "__init__", lambda *args: recordings.append(record(*args)))
    for seed in range(3):
        x = normal(2, 13, seed=seed).requires_grad_()
        close(
            two_orders(lambda x: nf.layer_norm(x, eps=0.0123), [x]),
            two_orders(lambda x: functional.layer_norm(x, (13,), eps=0.0123), [x]),
        )
        if seed == 0:
            first = len(recordings)
    assert len(recordings) == first > 0


def test_eager_calls_that_only_look_alike_are_kept_apart():
    x = normal(3, 3).requires_grad_()
    for axis in (0, 1, (0, 1)):
        close(nf.sum(x, axis), x.sum(axis))
    for zero in (0.0, -0.0):
        close(nf.multiply(x, zero).signbit(), (x * zero).signbit())
    close(nf.sum(x.float()), x.float().sum())
    with pytest.raises(OverflowError):
        nf.greater(x, 10**5000)
    initial = torch.tensor(1.0)
    for _ in range(2):
        close(nf.sum(x, initial=initial), x.sum() + initial)
        initial += 1
