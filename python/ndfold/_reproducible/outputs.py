"""Compares what a model returned in two runs, in whatever containers."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import torch

from ndfold._reproducible.fingerprints import bits_of

# A tensor, or a list of outputs.
Outputs: TypeAlias = Any


def copy_of(result: Any) -> Outputs:
    """Arrays, numbers and text become tensors. Any other object, such as a cache, holds nothing."""
    if torch.is_tensor(result):
        return result.clone()
    if isinstance(result, Mapping):
        result = list(result.values())
    elif dataclasses.is_dataclass(result):
        result = [getattr(result, field.name) for field in dataclasses.fields(result)]
    if isinstance(result, (list, tuple)):
        return [*map(copy_of, result)]
    if isinstance(result, str):
        return torch.tensor([*result.encode()])
    if isinstance(result, (np.ndarray, np.generic, int, float, complex)):
        values = np.array(result)
        return torch.from_numpy(values) if values.dtype.kind in "biufc" else []
    return []


def count_changes(a: Outputs, b: Outputs) -> int:
    """The values of `b` that have other bits in `a`. Another length or shape is a change too."""
    if isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        return sum(map(count_changes, a, b))
    if isinstance(a, list) or isinstance(b, list) or (a.shape, a.dtype) != (b.shape, b.dtype):
        return max(1, count_values(b))
    differs = bits_of(a) != bits_of(b)
    return int(np.count_nonzero(differs.any(-1) if a.is_complex() else differs))


def count_values(outputs: Outputs) -> int:
    """Of all its tensors."""
    return sum(map(count_values, outputs)) if isinstance(outputs, list) else int(outputs.numel())


def same_samples(
    whole: Outputs, part: Outputs, samples: range, batch: int
) -> Iterator[tuple[Outputs, Outputs]]:
    """Each output for some samples, beside what the one for the whole batch holds for those."""
    if isinstance(whole, list) and isinstance(part, list):
        if len(whole) == len(part):
            for pair in zip(whole, part, strict=True):
                yield from same_samples(*pair, samples, batch)
        else:
            yield whole[_span(len(whole), len(part), samples, batch)], part
    elif isinstance(whole, list) or isinstance(part, list):
        yield whole, part
    elif whole.ndim > part.ndim and len(samples) == 1 and batch in whole.shape:
        # The model squeezed the axis away.
        yield whole.select(whole.shape.index(batch), samples.start).squeeze(), part.squeeze()
    elif whole.ndim != part.ndim:
        yield whole, part
    elif whole.shape != part.shape:  # Otherwise it is a total, such as a loss.
        lengths = zip(whole.shape, part.shape, strict=True)
        yield whole[tuple(_span(m, n, samples, batch) for m, n in lengths)], part


def _span(length: int, taken: int, samples: range, batch: int) -> slice:
    """Where the samples lie along an axis, which has `taken` entries for them alone."""
    if length == taken:
        return slice(None)
    if length * len(samples) != taken * batch:
        raise ValueError(
            f"torch.check_invariance: cannot find the samples in an output whose length is {length}"
            f" for {batch} samples and {taken} for {len(samples)}"
        )
    start = samples.start * length // batch
    return slice(start, start + taken)
