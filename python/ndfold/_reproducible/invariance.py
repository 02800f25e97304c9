"""Runs a model with other batches and thread counts, and compares the bits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

from ndfold._ndfold_core import num_threads, set_num_threads
from ndfold._reproducible.fingerprints import bits_of, first_op_to_differ
from ndfold._reproducible.reports import InvarianceReport, Variation
from ndfold._typing import Array

_NAME = "torch.check_invariance"
_MOST_SAMPLES = 8


def check(model: Callable[..., Any], inputs: Any) -> InvarianceReport:
    """See `nf.torch.check_invariance`. `inputs` holds the arguments and the keywords."""
    sizes = [len(x) for x in tree_leaves(inputs) if torch.is_tensor(x) and x.ndim]
    if not sizes or not sizes[0]:
        raise ValueError(f"{_NAME}: expected a tensor with samples along its first axis")
    runs = _Runs(model, inputs, sizes[0])
    return InvarianceReport(batch=_with_batch(runs), threads=_with_threads(runs))


class _Runs:
    """Calls of a model on some of the samples. A single sample is repeated, to make a batch."""

    def __init__(self, model: Callable[..., Any], inputs: Any, given: int) -> None:
        self._model, self._inputs, self._given = model, inputs, given
        self.samples = range(given if given > 1 else _MOST_SAMPLES)
        self.whole = self(self.samples)

    def __call__(self, samples: range, threads: int | None = None) -> list[Array]:
        def chosen(x: Any) -> Any:
            if not (torch.is_tensor(x) and x.ndim and len(x) == self._given):
                return x
            # A copy, since the model may write to it.
            return x[[i % self._given for i in samples]]

        args, kwargs = tree_map(chosen, self._inputs)
        with torch.no_grad(), torch.random.fork_rng(devices=[]), _on_threads(threads):
            outputs = tree_leaves(self._model(*args, **kwargs))
        return [x.clone() for x in outputs if torch.is_tensor(x)]


@contextmanager
def _on_threads(count: int | None) -> Iterator[None]:
    theirs, ours = torch.get_num_threads(), num_threads()
    try:
        torch.set_num_threads(count or theirs)
        set_num_threads(count or ours)
        yield
    finally:
        torch.set_num_threads(theirs)
        set_num_threads(ours)


def _with_batch(runs: _Runs) -> Variation:
    batch = len(runs.samples)
    alone = np.unique(np.linspace(0, batch - 1, _MOST_SAMPLES).astype(int)).tolist()
    parts = [range(i, i + 1) for i in alone] + ([range(batch // 2, batch)] if batch > 2 else [])
    changed = compared = 0
    first_op = None
    for samples in parts:
        for whole, part in zip(runs.whole, runs(samples), strict=True):
            if (same_samples := _share_of(whole, part, samples, batch)) is None:
                continue
            count = _count_changes(same_samples, part)
            if count and not changed:
                pair = partial(runs, runs.samples), partial(runs, samples)
                first_op = first_op_to_differ(*pair, samples, batch)
            changed, compared = changed + count, compared + part.numel()
    if not compared:
        raise ValueError(f"{_NAME}: the model returned no tensor with an axis of samples")
    return Variation(changed, compared, first_op)


def _share_of(whole: Array, part: Array, samples: range, batch: int) -> Array:
    """What an output for the batch holds for those samples. None for a total, such as a loss."""
    if whole.ndim == part.ndim + 1 and len(samples) == 1 and len(whole) == batch:
        return whole[samples.start]  # The model squeezed it.
    pairs = list(zip(whole.shape, part.shape, strict=False))
    axes = [axis for axis, (m, n) in enumerate(pairs) if m != n]
    if whole.ndim != part.ndim or len(axes) != 1:
        return None
    length, taken = pairs[axes[0]]
    if length * len(samples) != taken * batch:
        return None
    return whole.narrow(axes[0], samples.start * length // batch, taken)


def _with_threads(runs: _Runs) -> Variation:
    changed = compared = 0
    first_op = None
    # torch cuts its work differently for one row, and three threads rarely cut at a vector's end.
    for samples in (runs.samples, range(1)):
        on_one = runs(samples, 1)
        for threads in sorted({2, 3, torch.get_num_threads(), num_threads()} - {1}):
            count = sum(map(_count_changes, on_one, runs(samples, threads)))
            if count and not changed:
                pair = partial(runs, samples, 1), partial(runs, samples, threads)
                first_op = first_op_to_differ(*pair, range(1), 1)
            changed, compared = changed + count, compared + sum(x.numel() for x in on_one)
    return Variation(changed, compared, first_op)


def _count_changes(a: Array, b: Array) -> int:
    if a.shape != b.shape or a.dtype != b.dtype:
        return int(b.numel())
    differs = bits_of(a) != bits_of(b)
    return int(np.count_nonzero(differs.any(-1) if a.is_complex() else differs))
