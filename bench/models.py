"""What changes in real models with and without `reproducible()`, and what the block costs.

It needs transformers, and downloads the models.
"""

import argparse
import contextlib
import copy
import hashlib
import inspect
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import torch
import transformers
from torch.nn import functional

import ndfold as nf

MODELS = (
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilgpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
BLOCKS = {"torch": contextlib.nullcontext, "block": nf.torch.reproducible}
# Samples and tokens, for comparing bits and for timing.
SMALL, LARGE = (16, 7), (8, 128)
PADDING, DECODED, STEPS = 13, 4, 10
ROUNDS = 3
# Long enough for torch's threads to stop spinning.
PAUSE_SECONDS = 0.25
OTHER_PROCESSOR = {"ATEN_CPU_CAPABILITY": "default", "NDFOLD_ISA": "baseline"}


class Model:
    """A model as transformers loads it by default, on seeded tokens."""

    def __init__(self, name: str) -> None:
        classes = transformers.AutoConfig.from_pretrained(name).architectures
        self.name = name
        self.decodes = classes[0].endswith(("ForCausalLM", "LMHeadModel"))
        loader = transformers.AutoModelForCausalLM if self.decodes else transformers.AutoModel
        module = loader.from_pretrained(name)
        self.module = module.get_encoder() if module.config.is_encoder_decoder else module

    def tokens(self, shape: tuple[int, int]) -> torch.Tensor:
        return torch.randint(1000, 20000, shape, generator=torch.Generator().manual_seed(0))

    @torch.no_grad()
    def __call__(self, tokens: torch.Tensor, **options: object) -> torch.Tensor:
        return self.module(tokens, **options)[0]

    def padded(self, tokens: torch.Tensor) -> torch.Tensor:
        """A decoder's samples are padded on both sides, and an encoder's on the right."""
        before = PADDING if self.decodes else 0
        padded, mask = (functional.pad(x, (before, PADDING)) for x in (tokens, tokens * 0 + 1))
        options = {"position_ids": (mask.cumsum(1) - 1).clamp(min=0)} if self.decodes else {}
        return self(padded, attention_mask=mask, **options)[:, before:-PADDING]

    @torch.no_grad()
    def decoded(self, tokens: torch.Tensor, count: int) -> Iterator[torch.Tensor]:
        """The outputs for all but the last tokens, and then for each of those."""
        # transformers has renamed it.
        parameters = inspect.signature(self.module.forward).parameters
        name, cache = "cache" if "cache" in parameters else "past_key_values", None
        for piece in (tokens[:, :-count], *tokens[:, -count:].split(1, 1)):
            result = self.module(piece, use_cache=True, **{name: cache})
            cache = result[name]
            yield result.logits

    def trained(self) -> torch.Tensor:
        """The weights after some steps of AdamW, with dropout."""
        module, tokens = copy.deepcopy(self.module).train(), self.tokens(SMALL)
        optimiser = torch.optim.AdamW(module.parameters(), 1e-4)
        torch.manual_seed(0)
        for _ in range(STEPS):
            optimiser.zero_grad()
            outputs = module(tokens)[0][:, :-1].flatten(0, 1)
            functional.cross_entropy(outputs, tokens[:, 1:].flatten() % outputs.shape[1]).backward()
            torch.nn.utils.clip_grad_norm_(module.parameters(), 1.0)
            optimiser.step()
        return torch.cat([x.detach().flatten() for x in module.parameters()])


def _share_changed(a: torch.Tensor, b: torch.Tensor) -> str:
    integers = {2: torch.int16, 4: torch.int32}[a.element_size()]
    count = int(torch.count_nonzero(a.view(integers) != b.view(integers)))
    return "0" if not count else f"{max(count / a.numel(), 0.001):.1%}"


def _on_threads(count: int, call: Callable[[], torch.Tensor]) -> torch.Tensor:
    """Inside the block, this sets torch's own threads too, which are otherwise one."""
    before = torch.get_num_threads(), nf.num_threads()
    torch.set_num_threads(count)
    nf.set_num_threads(count)
    result = call()
    torch.set_num_threads(before[0])
    nf.set_num_threads(before[1])
    return result


def _changes(model: Model, trains: bool) -> dict[str, str]:
    tokens = model.tokens(SMALL)
    whole = model(tokens)

    def alone() -> torch.Tensor:
        return torch.cat([model(row[None]) for row in tokens])

    pairs = {
        "Batch": (whole, alone()),
        "Padding": (whole, model.padded(tokens)),
        "Threads": (_on_threads(1, alone), _on_threads(2, alone)),
    }
    if model.decodes:
        pairs["Decoding"] = whole, torch.cat([*model.decoded(tokens, DECODED)], 1)
    if trains:
        pairs["Training"] = _on_threads(1, model.trained), _on_threads(2, model.trained)
    return {factor: _share_changed(*pair) for factor, pair in pairs.items()}


def _digests(model: Model) -> list[str]:
    found = []
    for block in BLOCKS.values():
        with block():
            outputs = model(model.tokens(SMALL)).float().numpy()
        found.append(hashlib.sha256(outputs.tobytes()).hexdigest())
    return found


def _print_changes(models: list[Model], trains: bool) -> None:
    factors = ["Batch", "Padding", "Threads", "Decoding", "Instruction set", "Training"]
    print("| Model | With |", " | ".join(factors), "|\n|---|---|" + "---|" * len(factors))
    for model in models:
        command = [sys.executable, "-m", "bench.models", "--only", "digests", model.name]
        there = subprocess.check_output(command, env=os.environ | OTHER_PROCESSOR, text=True)
        for (label, block), *digests in zip(
            BLOCKS.items(), _digests(model), there.split(), strict=True
        ):
            with block():
                found = _changes(model, trains)
            found["Instruction set"] = "0" if len(set(digests)) == 1 else "changes"
            cells = " | ".join(found.get(factor, "") for factor in factors)
            print(f"| {model.name.rpartition('/')[2]} | {label} | {cells} |", flush=True)


def _batch_seconds(model: Model) -> float:
    tokens = model.tokens(LARGE)
    start = time.perf_counter()
    model(tokens)
    return time.perf_counter() - start


def _token_seconds(model: Model) -> float:
    """For one sample, after a prompt of half the tokens."""
    stamps = [
        time.perf_counter() for _ in model.decoded(model.tokens((1, LARGE[1])), LARGE[1] // 2)
    ]
    return statistics.median(b - a for a, b in itertools.pairwise(stamps))


def _print_costs(models: list[Model]) -> None:
    print("| Model | dtype | Work | torch | Block | Ratio |\n|---|---|---|---|---|---|")
    for model in models:
        works = {"Batch": _batch_seconds} | ({"Token": _token_seconds} if model.decodes else {})
        for dtype in ("float32", "bfloat16"):
            model.module.to(getattr(torch, dtype))
            for work, seconds in works.items():
                least = dict.fromkeys(BLOCKS, float("inf"))
                for label in [*BLOCKS] * ROUNDS:
                    time.sleep(PAUSE_SECONDS)
                    with BLOCKS[label]():
                        least[label] = min(least[label], seconds(model))
                theirs, ours = least.values()
                cells = f"{theirs * 1e3:.1f} ms | {ours * 1e3:.1f} ms | {ours / theirs:.2f}"
                print(
                    f"| {model.name.rpartition('/')[2]} | {dtype} | {work} | {cells} |", flush=True
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names on the Hugging Face hub")
    parser.add_argument("--only", choices=["changes", "costs", "digests"])
    parser.add_argument("--no-training", action="store_true", help="leave out the slowest column")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    models = [Model(name) for name in options.models]
    if options.only == "digests":
        print(*_digests(models[0]))
    if options.only in (None, "changes"):
        _print_changes(models, not options.no_training)
    if options.only in (None, "costs"):
        _print_costs(models)


if __name__ == "__main__":
    main()
