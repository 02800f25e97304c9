"""Runs a model with other batches and thread counts, and compares the bits."""

from collections import UserDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map

from ndfold._ndfold_core import num_threads, set_num_threads
from ndfold._reproducible.fingerprints import first_op_to_differ
from ndfold._reproducible.isolation import isolated
from ndfold._reproducible.outputs import Outputs, copy_of, count_changes, count_values, same_samples
from ndfold._reproducible.reports import InvarianceReport, Variation

_NAME = "torch.check_invariance"
_MOST_SAMPLES = 8


def check(model: Callable[..., Any], inputs: Any) -> InvarianceReport:
    """See `nf.torch.check_invariance`. `inputs` holds the arguments and the keywords."""
    leaves: list[Any] = []
    _map_inputs(leaves.append, inputs)
    sizes = [len(x) for x in leaves if torch.is_tensor(x) and x.ndim]
    if not sizes or not sizes[0]:
        raise ValueError(f"{_NAME}: expected a tensor with samples along its first axis")
    runs = _Runs(model, inputs, sizes[0])
    return InvarianceReport(batch=_with_batch(runs), threads=_with_threads(runs))


def _map_inputs(function: Callable[[Any], Any], inputs: Any) -> Any:
    """As `tree_map`, but also inside a UserDict, which tokenisers return."""

    def visit(x: Any) -> Any:
        return type(x)(_map_inputs(function, x.data)) if isinstance(x, UserDict) else function(x)

    return tree_map(visit, inputs)


class _Runs:
    """Calls of a model on some of the samples. A single sample is repeated, to make a batch."""

    def __init__(self, model: Callable[..., Any], inputs: Any, given: int) -> None:
        self._model, self._inputs, self._given = model, inputs, given
        self.samples = range(given if given > 1 else _MOST_SAMPLES)
        self.whole = self(self.samples)

    def __call__(self, samples: range, threads: int | None = None) -> Outputs:
        def chosen(x: Any) -> Any:
            """A copy, since the model may write to it."""
            if not torch.is_tensor(x):
                return x
            has_samples = x.ndim and len(x) == self._given
            return x[[i % self._given for i in samples]] if has_samples else x.clone()

        args, kwargs = _map_inputs(chosen, self._inputs)
        with isolated(self._model), _on_threads(threads):
            return copy_of(self._model(*args, **kwargs))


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
        for expected, part in same_samples(runs.whole, runs(samples), samples, batch):
            count = count_changes(expected, part)
            if count and not changed:
                pair = partial(runs, runs.samples), partial(runs, samples)
                first_op = first_op_to_differ(*pair, samples, batch)
            changed, compared = changed + count, compared + count_values(part)
    if not compared:
        raise ValueError(f"{_NAME}: the model returned no tensor with an axis of samples")
    return Variation(changed, compared, first_op)


def _with_threads(runs: _Runs) -> Variation:
    changed = compared = 0
    first_op = None
    # torch cuts its work differently for one row, and three threads rarely cut at a vector's end.
    for samples in (runs.samples, range(1)):
        on_one = runs(samples, 1)
        for threads in sorted({2, 3, torch.get_num_threads(), num_threads()} - {1}):
            count = count_changes(on_one, runs(samples, threads))
            if count and not changed:
                pair = partial(runs, samples, 1), partial(runs, samples, threads)
                first_op = first_op_to_differ(*pair, range(1), 1)
            changed, compared = changed + count, compared + count_values(on_one)
    return Variation(changed, compared, first_op)
