"""Notes on what counts in a total, where a user may not expect it."""

from collections.abc import Iterator, Sequence

from ndfold._cli.text import counted, first_few
from ndfold._readers import StoredTensor


def total_notes(tensors: Sequence[StoredTensor]) -> Iterator[str]:
    """For a total of these tensors."""
    kinds = {x.name: x.source.dtype.kind for x in tensors if x.source and x.size}
    integers = [name for name, kind in kinds.items() if kind in "biu"]
    if 0 < len(integers) < len(kinds):
        yield (
            f"note: the total counts {counted(len(integers), 'integer tensor')} beside the floats: "
            f"{first_few(integers)}; --exclude leaves tensors out"
        )
    first_names: dict[str, str] = {}
    repeats = [
        f"{x.name} is {first}"
        for x in tensors
        if x.tie and x.source and (first := first_names.setdefault(x.tie, x.name)) != x.name
    ]
    if repeats:
        yield (
            f"note: the total counts tied tensors once for each name: {first_few(repeats)}; "
            "--exclude leaves tensors out"
        )
