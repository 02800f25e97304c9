"""`clip_grad_norm_`, in one process and over two ranks."""

import math
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import ndfold as nf

torch = pytest.importorskip("torch")
clip_grad_norm_ = nf.torch.clip_grad_norm_


def with_gradients(gradients):
    parameters = [torch.zeros_like(x).requires_grad_() for x in gradients]
    for parameter, gradient in zip(parameters, gradients, strict=True):
        parameter.grad = gradient.clone()
    return parameters


def gradients():
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator) * 3 for shape in ((31, 7), (5, 9), (1,), (64,))]


@pytest.mark.parametrize("max_norm", [0.5, 1000])
def test_the_norm_is_correctly_rounded_and_the_rest_is_torchs(max_norm):
    ours, theirs = with_gradients(gradients()), with_gradients(gradients())
    norm = clip_grad_norm_(iter([*ours, torch.ones(2, requires_grad=True)]), max_norm)
    squares = sum(Fraction(value) ** 2 for x in gradients() for value in x.flatten().tolist())
    neighbours = [norm.nextafter(torch.tensor(way)).item() for way in (0.0, math.inf)]
    low, high = ((Fraction(norm.item()) + Fraction(other)) / 2 for other in neighbours)
    assert low**2 < squares < high**2
    torch.nn.utils.clip_grads_with_norm_(theirs, max_norm, norm)
    torch.testing.assert_close([x.grad for x in ours], [x.grad for x in theirs], rtol=0, atol=0)


def test_other_dtypes_layouts_and_no_gradients():
    three, four = torch.tensor([3.0]), torch.tensor([0, 4.0])
    for given, dtype in [
        ([three.bfloat16(), four.bfloat16()], torch.bfloat16),
        ([three.bfloat16(), four.half()], torch.float32),
        ([three.double(), four.to_sparse()], torch.float64),
        ([three * (1 + 4j / 3)], torch.float32),
    ]:
        norm = clip_grad_norm_(with_gradients(given), 1)
        assert (norm.item(), norm.dtype) == (5, dtype)
    assert clip_grad_norm_(with_gradients([four * 2.0**100])[0], 1) == 2.0**102
    assert clip_grad_norm_([], 1) == 0


def test_torchs_third_argument_is_not_taken_for_a_group():
    with pytest.raises(TypeError, match="expected a process group, got inf"):
        clip_grad_norm_(with_gradients(gradients()), 1, math.inf)


def check_rank(rank, store):
    from torch import distributed
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor

    distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    world, whole = distributed.group.WORLD, with_gradients(gradients())
    norm, clipped = clip_grad_norm_(whole, 0.5), [x.grad for x in whole]

    def check(given, wanted, group):
        parameters = with_gradients(given)
        assert torch.equal(clip_grad_norm_(parameters, 0.5, group), norm)
        found = [x.grad.full_tensor() if isinstance(x, DTensor) else x.grad for x in parameters]
        assert all(map(torch.equal, found, wanted))

    for share in (
        lambda xs: [x.flatten()[rank::2] for x in xs],
        lambda xs: xs[rank::2],
        lambda xs: xs * rank,
    ):
        check(share(gradients()), share(clipped), world)

    line = distributed.device_mesh.init_device_mesh("cpu", (2,))
    plane = distributed.device_mesh.init_device_mesh("cpu", (1, 2))
    a, b, c, d = gradients()
    spread = [
        distribute_tensor(a, line, [Shard(0)]),
        distribute_tensor(b, plane, [Shard(0), Replicate()]),
        distribute_tensor(c, line, [Shard(0)]),
    ]
    check([*spread, d], clipped, None)
    check([*spread, DTensor.from_local(d / 2, line, [Partial()])], clipped, world)
    distributed.destroy_process_group()


def check_two_ranks(store):
    """Forking, in a process with no threads yet, saves importing torch for each rank."""
    import torch.distributed.tensor

    torch.multiprocessing.start_processes(check_rank, (store,), 2, start_method="fork")


@pytest.mark.skipif(sys.platform != "linux", reason="it names the loopback interface, and forks")
def test_two_gloo_ranks_clip_to_the_bits_of_one_process(tmp_path):
    if not (torch.distributed.is_available() and torch.distributed.is_gloo_available()):
        pytest.skip("this torch has no gloo")
    code = f"import {Path(__file__).stem} as tests; tests.check_two_ranks({str(tmp_path / 's')!r})"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=Path(__file__).parent,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
