"""Whole models inside `reproducible()`, the block itself, and `check_invariance`."""

import contextlib
import copy
import dataclasses
import os
import random
import subprocess
import sys
import threading
import time
import warnings
from collections import UserDict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ndfold as nf

torch = pytest.importorskip("torch")
from harness.small_models import decoder, digest, loss_of, train, words  # noqa: E402

nn, functional = torch.nn, torch.nn.functional
reproducible, check_invariance = nf.torch.reproducible, nf.torch.check_invariance
pytestmark = pytest.mark.filterwarnings("error::ndfold.torch.NotReproducibleWarning")


@pytest.fixture(autouse=True)
def _restore_torch():
    threads = torch.get_num_threads()
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(params=["float32", "bfloat16", "autocast"])
def model(request):
    with reproducible(), torch.autocast("cpu", enabled=request.param == "autocast"):
        yield decoder(torch.bfloat16 if request.param == "bfloat16" else torch.float32)


def same(a, b):
    assert a.shape == b.shape
    assert digest([a]) == digest([b])


def on_threads(count):
    torch.set_num_threads(count)
    nf.set_num_threads(count)


def is_exact_now():
    """Only an exact sum keeps the one."""
    x = torch.tensor([[2.0**80, 2.0**40, 1, -(2.0**80), -(2.0**40)]])
    return (x @ torch.ones(5, 1)).item() == 1


@torch.inference_mode()
def test_a_sample_has_the_same_bits_in_any_batch(model):
    batch = words(7, 13)
    whole = model(batch)
    for part in (slice(0, 1), slice(6, 7), slice(2, 5)):
        same(model(batch[part]), whole[part])


@pytest.mark.parametrize(("before", "after"), [(0, 5), (9, 0), (130, 3)])
@torch.no_grad()
def test_padding_changes_nothing(model, before, after):
    batch = words(2, 13)
    padded = [functional.pad(x, (before, after)) for x in (batch, torch.ones_like(batch).bool())]
    outputs = model(*padded)
    same(outputs[:, before : before + 13], model(batch))
    assert outputs.isfinite().all()


@torch.no_grad()
def test_decoding_with_a_cache_is_as_one_pass(model):
    batch, cache = words(2, 133), {}
    steps = [model(batch[:, :130], cache=cache)]
    steps += [model(batch[:, i : i + 1], cache=cache, start=i) for i in range(130, 133)]
    same(torch.cat(steps, 1), model(batch))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_training_is_the_same_on_any_threads(dtype):
    def trained(threads):
        model = decoder(dtype)
        with reproducible():
            on_threads(threads)
            return train(model, torch.optim.AdamW(model.parameters(), 0.01).step)

    assert trained(1) == trained(3) != digest(decoder(dtype).parameters())


@pytest.mark.parametrize(
    ("name", "options"),
    [("SGD", {"momentum": 0.9}), ("AdamW", {"foreach": True}), ("AdamW", {"fused": True})],
)
def test_a_step_on_many_weights_is_the_same_on_any_threads(name, options):
    start, gradient = torch.randn(2, 100_003).bfloat16()

    def stepped(threads):
        x = start.clone()
        x.grad = gradient.clone()
        with reproducible():
            on_threads(threads)
            getattr(torch.optim, name)([x], 0.3, weight_decay=0.3, **options).step()
        return x

    same(stepped(1), stepped(3))


def test_outputs_and_gradients_are_those_of_float64():
    def run(model):
        loss = loss_of(model, words(2, 140))
        return [x.float() for x in (loss, *torch.autograd.grad(loss, [*model.parameters()]))]

    with reproducible():
        found = run(decoder())
    torch.testing.assert_close(found, run(decoder(torch.float64)), rtol=1e-4, atol=1e-6)


def test_a_fresh_process_on_the_least_instruction_set_trains_alike():
    """It also shows that a compiler which is first loaded inside the block stays idle."""
    code = """
import sys, torch, ndfold as nf
from harness.small_models import decoder, train
with nf.torch.reproducible():
    print(train(decoder()), train(decoder(torch.bfloat16)), "torch._dynamo" in sys.modules)
    torch.compile(torch.sin, backend=lambda *_: sys.exit("compiled"))(torch.ones(2))
"""
    least = {"ATEN_CPU_CAPABILITY": "default", "NDFOLD_ISA": "baseline"}
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | least,
        capture_output=True,
        text=True,
        check=False,
    )
    with reproducible():
        wanted = [train(decoder()), train(decoder(torch.bfloat16)), "False"]
    assert (done.returncode, done.stdout.split()) == (0, wanted), done.stderr


@pytest.mark.parametrize("need_weights", [False, True])
@torch.no_grad()
def test_the_layers_of_torch_with_fast_paths(need_weights):
    layer = nn.TransformerEncoderLayer(48, 4, 100, activation="gelu", batch_first=True)
    encoder, x = nn.TransformerEncoder(layer, 2).eval(), torch.randn(5, 11, 48)
    is_padding = torch.arange(11) >= torch.tensor([7, 11, 3, 11, 9])[:, None]

    def run(x, is_padding):
        h = encoder(x, src_key_padding_mask=is_padding)
        return layer.eval().self_attn(h, h, h, is_padding, need_weights)[0]

    with reproducible():
        same(run(x, is_padding)[:1, :7], run(x[:1, :7], None))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_fused_and_unfused_attention_agree(dtype):
    operands = [*torch.randn(3, 2, 3, 9, 24).to(dtype), torch.rand(2, 1, 9, 9) > 0.7]
    with reproducible():
        fused = functional.scaled_dot_product_attention(*operands)
        with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
            same(functional.scaled_dot_product_attention(*operands), fused)


def test_attention_can_be_differentiated_after_the_block():
    x = torch.randn(3, 2, 2, 9, 8, requires_grad=True)
    with reproducible():
        inside = functional.scaled_dot_product_attention(*x, is_causal=True)
    outside = functional.scaled_dot_product_attention(*x, is_causal=True)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), x) for y in (inside, outside))
    )


def state_of_torch():
    ops = ("aten::mm", "aten::linear", "aten::convolution")
    tables = [torch._C._dispatch_dump_table(name) for name in ops]
    settings = torch.backends.mha.get_fastpath_enabled(), torch.get_num_threads(), nf.num_threads()
    return tables, settings, list(sys.meta_path), is_exact_now()


def test_blocks_nest_and_restore_torch_also_after_an_exception():
    torch.set_num_threads(3)
    before = state_of_torch()
    assert not is_exact_now()
    with contextlib.suppress(KeyError), reproducible():
        with contextlib.suppress(IndexError), reproducible():
            torch.ones(2).sum(4)
        assert is_exact_now()
        assert nf.num_threads() == 3
        raise KeyError
    assert state_of_torch() == before
    assert reproducible()(is_exact_now)()


def test_blocks_may_be_entered_again_and_left_in_any_order():
    torch.set_num_threads(3)
    before, first, second = state_of_torch(), reproducible(), reproducible()
    for _ in range(2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert (is_exact_now(), torch.get_num_threads()) == (True, 1)
        second.__exit__(None, None, None)
        assert state_of_torch() == before


def test_a_body_that_would_run_after_the_block_cannot_be_decorated():
    def generator():
        yield

    async def coroutine():
        pass

    async def stream():
        yield

    for function in (generator, coroutine, stream):
        with pytest.raises(TypeError, match="after the block has ended"):
            reproducible()(function)


def test_a_block_holds_for_every_thread_until_the_last_ends():
    before, found = state_of_torch(), []
    entered, left = threading.Event(), threading.Event()

    def other():
        found.append(is_exact_now())
        with reproducible():
            entered.set()
            left.wait()
            found.append(is_exact_now())
        found.append(torch.get_num_threads())

    thread = threading.Thread(target=other)
    with reproducible():
        thread.start()
        entered.wait(60)
    left.set()
    thread.join()
    assert found == [True, True, torch.get_num_threads()]
    assert state_of_torch()[1:] == before[1:]
    with reproducible():  # With no other thread left, this one takes the stand-ins out.
        pass
    assert state_of_torch() == before


def test_blocks_do_not_trip_a_thread_that_is_running_torch():
    x, has_run, is_over = torch.ones(4, 4), threading.Event(), threading.Event()

    def other():
        while not is_over.is_set():
            assert functional.linear(x @ x + x, x).sum() == 320
            has_run.set()

    with ThreadPoolExecutor(1) as pool:
        with reproducible():
            running = pool.submit(other)
            has_run.wait(60)
        for _ in range(100):
            with reproducible():
                time.sleep(0)
        is_over.set()
        running.result()
    with reproducible():
        pass


def test_a_compiled_model_runs_eagerly():
    graphs = []
    compiled = torch.compile(torch.sin, backend=lambda graph, _: graphs.append(graph) or graph)
    with reproducible():
        compiled(torch.ones(2))
    assert not graphs
    compiled(torch.ones(2))
    assert graphs


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("convolution", lambda x: functional.conv1d(x[None], x[..., None])),
        ("native_batch_norm", lambda x: functional.batch_norm(x, None, None, training=True)),
        ("_cdist_forward", lambda x: torch.cdist(x, x)),
        ("scatter_reduce", lambda x: x.scatter_reduce(0, x.long() * 0, x, "mean")),
        ("mm", lambda x: x.cfloat() @ x.cfloat()),
        ("view_as_complex", lambda x: torch.view_as_complex(x[:, :2])),
        ("addmm on SparseCPU", lambda x: torch.addmm(x, x.to_sparse(), x)),
    ],
)
def test_an_op_that_is_not_covered_warns_once_by_name(name, call):
    x = torch.randn(4, 4)
    with warnings.catch_warnings(record=True) as caught, reproducible():
        warnings.simplefilter("always")
        found = [call(x), call(x)]
    assert [w.category for w in caught] == [nf.torch.NotReproducibleWarning]
    assert f"cover {name}," in str(caught[0].message)
    torch.testing.assert_close(found, [call(x)] * 2)


def test_only_sums_warn_on_another_device():
    """The lazy device stands for a GPU."""
    pytest.importorskip("torch._lazy.ts_backend").init()
    x = torch.ones(2, 2, device="lazy")
    with warnings.catch_warnings(record=True) as caught, reproducible():
        warnings.simplefilter("always")
        assert (x @ x).exp().log().round().cumsum(0).tolist() == [[2, 2], [4, 4]]
    names = [str(w.message).partition("cover ")[2].partition(",")[0] for w in caught]
    assert names == ["mm on Lazy", "cumsum on Lazy"]


def test_integers_and_tensors_without_values_need_no_warning():
    x, meta = torch.arange(4).view(2, 2), torch.ones(2, 2, device="meta")
    with reproducible():
        assert (x @ x).sum().add(1, alpha=2).item() == 24
        assert (meta @ meta + 1).sum().is_meta
        torch.export.export(nn.Linear(2, 2, bias=False), (torch.ones(3, 2),))


def test_check_invariance_passes_a_model_inside_the_block():
    with reproducible():
        report = check_invariance(decoder(), words(3, 9))
    assert report
    assert str(report) == "batch: no output changes\nthreads: no output changes"
    assert report.batch.compared == (3 + 2) * 9 * 101


@pytest.mark.parametrize("block", [contextlib.nullcontext, reproducible])
@pytest.mark.parametrize("batch", [1, 6])
def test_check_invariance_names_the_first_op_that_varies(block, batch):
    def by_batch(x, *, scale):
        h = (x * scale).transpose(0, 1).flatten(0, 1).relu()
        return {"y": (h.neg() / (len(x) + 1)).abs().view(4, len(x), -1), "total": h.max()}

    def by_threads(x):
        return (x.abs() + torch.get_num_threads()).neg()

    x = torch.randn(batch, 4, 5)
    with block():
        threads = torch.get_num_threads(), nf.num_threads()
        first, second = check_invariance(by_batch, x, scale=3), check_invariance(by_threads, x)
        assert (torch.get_num_threads(), nf.num_threads()) == threads
    assert not first
    assert (first.batch.first_op, first.threads.changed) == ("div", 0)
    assert (second.batch.changed, second.threads.first_op) == (0, "add")
    assert str(second).endswith("outputs change, first in add")


@pytest.mark.parametrize(
    "wrap",
    [
        dataclasses.make_dataclass("Result", ["y"]),
        lambda y: UserDict(y=y),
        lambda y: y.numpy(),
        lambda y: y.tolist(),
        lambda y: [{"y": row} for row in y],
        lambda y: [str(row.tolist()) for row in y],
        lambda y: y.T.squeeze(),
        lambda y: y[:, None] * y,
    ],
)
def test_check_invariance_sees_outputs_of_any_form(wrap):
    inputs = UserDict(x=torch.rand(5, 3) + 1)
    assert check_invariance(lambda given: (given["x"], wrap(given["x"] / 2)), inputs)
    report = check_invariance(
        lambda given: (given["x"], wrap(given["x"] / len(given["x"]))), inputs
    )
    assert report.batch.changed
    assert not report.threads.changed


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0
        self.register_buffer("ones", torch.ones(0))

    def forward(self, x):
        self.calls, self.ones = self.calls + 1, torch.ones(self.calls + 1)
        return x + len(self.ones) + random.random() + np.random.rand()  # noqa: NPY002


@pytest.mark.parametrize("wrap", [lambda m: m, lambda m: m.forward, lambda m: lambda x: [m(x)]])
def test_check_invariance_leaves_buffers_and_random_states_alone(wrap):
    def state():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[2]  # noqa: NPY002
        return random.getstate(), generators, model[0].calls

    model, x = nn.Sequential(Counter(), nn.BatchNorm1d(3), nn.Dropout()), torch.randn(4, 3, 5)
    weights, before = copy.deepcopy(model.state_dict()), state()
    assert check_invariance(wrap(model[0]), x)
    assert check_invariance(wrap(model), x).batch.first_op == "native_batch_norm"
    with pytest.raises(ValueError, match="more than 1 value per channel"):
        check_invariance(wrap(model), x[..., 0])
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert state() == before


def test_check_invariance_never_passes_for_want_of_outputs():
    with pytest.raises(ValueError, match="no tensor with an axis of samples"):
        check_invariance(torch.sum, torch.ones(3))
    with pytest.raises(ValueError, match="length is 4 for 3 samples and 2 for 1"):
        check_invariance(lambda x: (x, torch.ones(len(x) + 1)), torch.ones(3))
    with pytest.raises(ValueError, match="expected a tensor"):
        check_invariance(abs, 3)
