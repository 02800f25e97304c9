"""Named tensors, which torch had before 2.13. Like torch, we check names but move nothing."""

import sys
from collections.abc import Hashable, Iterable, Sequence

from ndfold._typing import Array


def names_of(x: Array) -> tuple[Hashable, ...]:
    """Nothing unless `x` is a named tensor. A dimension without a name has None."""
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    is_named = hasattr(tensor, "has_names") and isinstance(x, tensor) and x.has_names()
    return x.names if is_named else ()


def require_same_places(
    operands: Iterable[tuple[Hashable, ...]], *, may_differ: bool = False
) -> None:
    """From the right, a name has one place. Unless they `may_differ`, a place has one name."""
    places: dict[Hashable, int] = {}
    names: dict[int, Hashable] = {}
    for dims in operands:
        for place, dim in enumerate(reversed(dims)):
            if dim is None:
                continue
            is_taken = not may_differ and names.setdefault(place, dim) != dim
            if is_taken or places.setdefault(dim, place) != place:
                raise TypeError(
                    "the named tensors would meet by position, which contradicts their names at "
                    f"{dim!r}; line them up first, with align_to or align_as"
                )


def check_names_of_out(out: Array, inputs: Sequence[Array]) -> None:
    """A named `out` is filled by position, so an input of its rank must not have another order."""
    if names := names_of(out):
        alike = [dims for dims in map(names_of, inputs) if len(dims) == len(names)]
        require_same_places([names, *alike], may_differ=True)
