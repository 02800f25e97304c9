"""Finds the first op whose results differ between two runs of a model.

The runs need not call the same ops, and a sample may lie along any axis. So each result is known by
a hash that ignores the order of its elements, and an op varies if the other run has no such hash.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ndfold._reproducible.steady import is_exact
from ndfold._typing import Array

_ODD = np.uint64(0x9E3779B97F4A7C15)


def bits_of(x: Array) -> NDArray[Any]:
    """The elements as unsigned integers. A complex value gives two, along a new last axis."""
    x = x.detach().cpu().resolve_conj().resolve_neg()
    x = torch.view_as_real(x) if x.is_complex() else x
    raw: NDArray[Any] = x.flatten().contiguous().view(torch.uint8).numpy()
    return raw.view(f"u{x.element_size()}").reshape(x.shape)


def _hashes(x: Array) -> NDArray[np.uint64]:
    mixed = np.atleast_1d(bits_of(x)).astype(np.uint64) * _ODD
    mixed ^= mixed >> np.uint64(29)
    mixed *= _ODD
    return mixed


class _Listener(TorchDispatchMode):
    def __init__(self, hear: Callable[[Any, Array], None]) -> None:
        super().__init__()
        self._hear = hear

    def __torch_dispatch__(self, op: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        results = op(*args, **(kwargs or {}))
        # Later results are by-products, such as the means of a normalisation.
        first: Array = next(iter(tree_leaves(results)), None)
        if has_bits(first) and first.is_floating_point() and first.numel() and not op.is_view:
            self._hear(op, first)
        return results


def has_bits(x: Any) -> bool:
    """Whether `x` is a plain tensor with a value in memory for each element."""
    return type(x) is torch.Tensor and x.layout is torch.strided and not (x.is_nested or x.is_meta)


def first_op_to_differ(
    whole: Callable[[], object], part: Callable[[], object], samples: range, batch: int
) -> str | None:
    """The first op of `part` not to give what `whole` does for those samples of its batch."""
    known: set[int] = set()
    differing: list[str] = []

    def learn(_op: Any, x: Array) -> None:
        hashes = _hashes(x)
        known.add(int(hashes.sum()))
        for axis, length in enumerate(hashes.shape):
            if length % batch == 0:
                sums = hashes.sum(tuple(other for other in range(hashes.ndim) if other != axis))
                # An axis may hold the batch together with heads or positions, in either order.
                for by_sample in (sums.reshape(batch, -1), sums.reshape(-1, batch).T):
                    known.add(int(by_sample[samples].sum()))

    def compare(op: Any, x: Array) -> None:
        name = op.overloadpacket.__name__
        if not differing and not is_exact(name) and int(_hashes(x).sum()) not in known:
            differing.append(name)

    with _Listener(learn):
        whole()
    with _Listener(compare):
        part()
    return differing[0] if differing else None
