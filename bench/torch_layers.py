"""Times layers inside torch, forward and backward together, and the norm of a model's gradients."""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

import ndfold as nf
from bench.timing import median_seconds

Call = Callable[[], Any]

ROUNDS = 6
# Long enough for torch's threads to stop spinning.
PAUSE_SECONDS = 0.25
WIDTH = 768
# Hidden width, blocks and vocabulary.
MODELS = {"MiniLM": (384, 6, 30522), "GPT-2": (768, 12, 50257)}


def _layers(rows: int, dtype: torch.dtype) -> dict[str, tuple[Call, Call]]:
    """Each layer's training step in torch and in ndfold."""
    x = torch.randn(rows, WIDTH, dtype=dtype, requires_grad=True)
    weight, bias = (torch.randn(WIDTH, dtype=dtype, requires_grad=True) for _ in range(2))
    classes = torch.randint(WIDTH, (rows,))
    cotangent = torch.randn(rows, WIDTH, dtype=dtype)

    def step(forward: Call, *varied: torch.Tensor) -> Call:
        def both() -> tuple[torch.Tensor, ...]:
            y = forward()
            return torch.autograd.grad(y, varied, cotangent if y.ndim else None)

        return both

    return {
        "layer_norm": (
            step(lambda: functional.layer_norm(x, (WIDTH,), weight, bias), x, weight, bias),
            step(lambda: nf.layer_norm(x, weight=weight, bias=bias), x, weight, bias),
        ),
        "rms_norm": (
            step(lambda: functional.rms_norm(x, (WIDTH,), weight), x, weight),
            step(lambda: nf.rms_norm(x, weight=weight), x, weight),
        ),
        "softmax": (
            step(lambda: functional.softmax(x, -1), x),
            step(lambda: nf.softmax(x, axis=-1), x),
        ),
        "cross_entropy": (
            step(lambda: functional.cross_entropy(x, classes), x),
            step(lambda: nf.cross_entropy(x, classes), x),
        ),
    }


def _norms(width: int, blocks: int, vocabulary: int) -> tuple[Call, Call]:
    """The norm of a transformer's gradients, in torch and in ndfold."""
    block = torch.nn.TransformerEncoderLayer(width, 4, 4 * width, device="meta")
    shapes = [(vocabulary, width), *(p.shape for p in block.parameters() for _ in range(blocks))]
    gradients = [torch.randn(shape) for shape in shapes]
    return (
        lambda: (torch.nn.utils.get_total_norm(gradients),),
        lambda: (nf.global_norm(gradients),),
    )


def _report(name: str, theirs: Call, ours: Call, tolerance: float) -> None:
    for want, got in zip(theirs(), ours(), strict=True):
        assert (want - got).abs().max() <= tolerance * want.abs().max(), name
    best = [math.inf, math.inf]
    for _ in range(ROUNDS):
        for turn, call in enumerate((theirs, ours)):
            time.sleep(PAUSE_SECONDS)
            best[turn] = min(best[turn], median_seconds(call))
    print(f"{name:32}{best[0] * 1e3:10.4g}{best[1] * 1e3:10.4g}{best[1] / best[0]:8.2f}")


def main() -> None:
    """Prints both times and their quotient, which is below 1 where ndfold is faster."""
    parser = argparse.ArgumentParser(prog="python -m bench.torch_layers", description=__doc__)
    parser.add_argument("--threads", type=int, default=nf.num_threads())
    threads = parser.parse_args().threads
    torch.set_num_threads(threads)
    nf.set_num_threads(threads)
    torch.manual_seed(0)
    print(f"{'ms':32}{'torch':>10}{'ndfold':>10}{'times':>8}")
    for rows in (4096, 1):
        for name, calls in _layers(rows, torch.float32).items():
            _report(f"{name} {rows}x{WIDTH}", *calls, tolerance=1e-4)
    for name, sizes in MODELS.items():
        # torch's own float32 sum is that far off.
        _report(f"global_norm {name}", *_norms(*sizes), tolerance=1e-2)


if __name__ == "__main__":
    main()
