"""`nf.torch` under `torch.autocast`, against torch."""

import contextlib
from operator import attrgetter

import pytest

import ndfold as nf
from ndfold._dialects import torch_autocast
from ndfold._ndfold_core import apply, dialect_op_names

torch = pytest.importorskip("torch")

HALVES = [torch.float16, torch.bfloat16]


def calls_on(x):
    """Each function of the dialect, with arguments for a 3 x 4 `x`."""
    classes = torch.zeros(3, dtype=torch.int64, device=x.device)
    row, column = x.select(0, 0), x.select(1, 0)
    whole = "sum nansum mean nanmean prod var std var_mean std_mean min max amin amax aminmax"
    whole += " argmin argmax any all count_nonzero median nanmedian trace histogram norm"
    whole += " linalg.vector_norm linalg.matrix_norm linalg.norm cov corrcoef"
    along = "sum prod min max median nanmedian cumsum cumprod logsumexp softmax log_softmax"
    along += " special.logsumexp special.softmax special.log_softmax"
    along += " nn.functional.softmax nn.functional.log_softmax"
    return [
        *((name, (x,), {}) for name in whole.split()),
        *((name, (x, 1), {}) for name in along.split()),
        *((name, (x, 1), {"dtype": torch.float64}) for name in ("sum", "prod", "softmax")),
        ("prod", (x, 1), {"dtype": torch.float16}),
        ("prod", (x, 1), {"out": x.new_empty(3)}),
        ("quantile", (x, 0.3), {}),
        ("quantile", (x, x.new_full((2,), 0.5)), {"interpolation": "lower"}),
        ("nanquantile", (x, 0.3, 1), {}),
        ("linalg.matrix_norm", (x, 1), {}),
        ("linalg.vecdot", (x, x), {}),
        ("linalg.vecdot", (x, x), {"out": x.new_empty(3)}),
        *((name, (x, x.T), {}) for name in ("matmul", "mm")),
        ("mm", (x, x.T), {"out": x.new_empty(3, 3)}),
        ("bmm", (x.unsqueeze(0), x.T.unsqueeze(0)), {}),
        ("mv", (x, row), {}),
        ("cov", (x,), {"aweights": row}),
        *((name, (row, row), {}) for name in ("matmul", "dot")),
        ("addmm", (column, x, x.T), {"beta": 0.5}),
        *(("tensordot", (x, x, dims), {}) for dims in (0, 2, ([1], [1]))),
        ("nn.functional.linear", (x, x, column), {}),
        ("nn.functional.layer_norm", (x, (4,)), {}),
        ("nn.functional.rms_norm", (x, (4,)), {}),
        ("nn.functional.group_norm", (x, 2), {}),
        ("nn.functional.cross_entropy", (x, classes), {"label_smoothing": 0.1}),
        ("nn.functional.cross_entropy", (x, x), {}),
        ("nn.functional.cross_entropy", (x, x.double()), {}),
    ]


def first_of(result):
    return result[0] if isinstance(result, tuple) else result


def sample(dtype):
    return (torch.rand(3, 4, generator=torch.Generator().manual_seed(0)) + 0.5).to(dtype)


def test_every_function_is_tried():
    tried = {f"torch.{name}" for name, _, _ in calls_on(sample(torch.float32))}
    assert {name.split("(")[0] for name in dialect_op_names() if name.startswith("torch.")} <= tried


@pytest.mark.parametrize("lower", HALVES, ids=str)
@pytest.mark.parametrize("dtype", [*HALVES, torch.float32, torch.float64], ids=str)
def test_on_the_cpu(dtype, lower):
    for name, arguments, options in calls_on(sample(dtype)):
        if name == "histogram" and dtype in HALVES:
            continue  # torch has no kernel.
        with torch.autocast("cpu", lower):
            want = first_of(attrgetter(name)(torch)(*arguments, **options)).clone()
            got = first_of(attrgetter(name)(nf.torch)(*arguments, **options))
        # torch rounds on the way, in the dtype that it computes in.
        rounds_in = (
            dtype if want.dtype == torch.float64 or not want.is_floating_point() else want.dtype
        )
        tolerance = 16 * torch.finfo(rounds_in).eps
        torch.testing.assert_close(
            got, want, rtol=tolerance, atol=tolerance, msg=f"{name}: {{}}".format
        )


@contextlib.contextmanager
def cuda_autocast():
    """`torch.autocast` turns itself off where there is no GPU."""
    torch.set_autocast_enabled("cuda", True)
    try:
        yield
    finally:
        torch.set_autocast_enabled("cuda", False)


@pytest.mark.parametrize("dtype", [*HALVES, torch.float32, torch.float64], ids=str)
def test_dtypes_on_a_gpu(dtype, monkeypatch):
    """torch's dispatcher takes tensors that are on a GPU only in name. We compute on stand-ins."""
    mode = torch._subclasses.FakeTensorMode()

    def apply_to_stand_ins(op, *inputs, **attributes):
        real = [torch.zeros(x.shape, dtype=x.dtype) if torch.is_tensor(x) else x for x in inputs]
        return apply(op, *real, **attributes)

    monkeypatch.setattr(torch_autocast, "apply", apply_to_stand_ins)
    with mode:
        calls = calls_on(torch.ones(3, 4, dtype=dtype, device="cuda"))
    for name, arguments, options in calls:
        # These have no rule on a GPU, and need values or a kernel there.
        if "out" in options or name in ("quantile", "nanquantile", "histogram", "cov", "corrcoef"):
            continue
        if dtype == torch.bfloat16 and name in ("dot", "tensordot"):
            continue  # torch refuses a half that is not autocast's own.
        with cuda_autocast():
            want = first_of(attrgetter(name)(torch)(*arguments, **options))
            got = first_of(attrgetter(name)(nf.torch)(*arguments, **options))
        assert got.dtype == want.dtype, name


def test_the_autocast_of_another_device_changes_nothing():
    with cuda_autocast():
        assert nf.torch.prod(sample(torch.float16)).dtype == torch.float16


@pytest.mark.parametrize("lower", HALVES, ids=str)
def test_a_summed_loss_of_halves_is_finite(lower):
    logits, target = torch.randn(16384, 100).to(lower), torch.randint(100, (16384,))
    with torch.autocast("cpu", lower):
        got, want = (
            library.nn.functional.cross_entropy(logits, target, reduction="sum")
            for library in (nf.torch, torch)
        )
    torch.testing.assert_close(got, want)


@pytest.mark.parametrize("compiles", [False, True])
def test_a_scaled_training_step(compiles):
    layer, x, target = torch.nn.Linear(16, 10), torch.randn(64, 16), torch.randint(10, (64,))

    def loss_of(library):
        return library.nn.functional.cross_entropy(layer(x), target, label_smoothing=0.1)

    def step(function, library):
        with torch.autocast("cpu", torch.float16):
            loss = function(library)
        scaled = torch.amp.GradScaler("cpu").scale(loss)
        return loss, torch.autograd.grad(scaled, layer.weight)[0] / 65536

    ours = torch.compile(loss_of, backend="aot_eager", fullgraph=True) if compiles else loss_of
    assert ours(nf.torch).dtype == torch.float32
    got, want = step(ours, nf.torch), step(loss_of, torch)
    torch.testing.assert_close(got[0], want[0])
    torch.testing.assert_close(got[1], want[1], rtol=1e-2, atol=1e-3)


def test_autocast_inside_a_compiled_function():
    def function(x, library):
        with torch.autocast("cpu", torch.bfloat16):
            inside = library.prod(x, 1), library.linalg.vecdot(x, x), library.sum(x)
        return *inside, library.prod(x, 1)

    x = sample(torch.float16)
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(x, nf.torch), function(x, torch), rtol=2e-2, atol=0)
