"""One norm of many arrays."""

from collections.abc import Iterator, Mapping, ValuesView
from typing import Any

from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, DTypeLike

__all__ = ["global_norm"]

_GLOBAL_NORM = find_op("global_norm")
_DEEPEST = 100


def global_norm(arrays: Any, *, dtype: DTypeLike = None) -> Array:
    """The exact 2-norm of all the elements in a nest of dicts, lists and tuples, rounded once.

    So it does not depend on how the values are split into arrays. None counts as empty. The result
    has the real counterpart of the arrays' common dtype, or float64 if they are integers.
    """
    return apply(_GLOBAL_NORM, *(list(_leaves(arrays, 0)) or [0.0]), dtype=dtype)


def _leaves(nest: Any, depth: int) -> Iterator[Array]:
    if depth > _DEEPEST:
        raise ValueError(f"global_norm: the arrays are nested more than {_DEEPEST} deep")
    if isinstance(nest, Mapping):
        nest = nest.values()
    if isinstance(nest, list | tuple | ValuesView | Iterator):
        for branch in nest:
            yield from _leaves(branch, depth + 1)
    elif nest is not None:
        yield nest
