"""One norm of many arrays."""

import sys
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Mapping, ValuesView
from typing import Any

from ndfold._interop.torch import is_compiling
from ndfold._ndfold_core import apply, find_op
from ndfold._typing import Array, DTypeLike

__all__ = ["global_norm"]

_GLOBAL_NORM = find_op("global_norm")
_DEEPEST = 100
_PLAIN_NESTS = (dict, list, tuple, defaultdict, OrderedDict)


def global_norm(arrays: Any, *, dtype: DTypeLike = None) -> Array:
    """The exact 2-norm of all the elements in a nest of dicts, lists and tuples, rounded once.

    So it does not depend on how the values are split into arrays. The nest may hold any pytree that
    is registered with JAX, and None counts as empty. The result has the real counterpart of the
    arrays' common dtype, or float64 if they are integers.
    """
    return apply(_GLOBAL_NORM, *(list(_leaves(arrays, 0)) or [0.0]), dtype=dtype)


def _leaves(nest: Any, depth: int) -> Iterator[Array]:
    if depth > _DEEPEST:
        raise ValueError(f"global_norm: the arrays are nested more than {_DEEPEST} deep")
    if (children := _children_in_jax(nest)) is not None:
        nest = children
    if isinstance(nest, Mapping):
        nest = nest.values()
    if isinstance(nest, (list, tuple, ValuesView, Iterator)):  # An older Dynamo cannot follow `|`.
        for branch in nest:
            yield from _leaves(branch, depth + 1)
    elif nest is not None:
        yield nest


def _children_in_jax(node: object) -> list[Any] | None:
    """Those of a registered pytree, without its static fields. None if JAX takes it for a leaf."""
    trees = sys.modules.get("jax.tree_util")
    if trees is None or type(node) in _PLAIN_NESTS or hasattr(type(node), "__dlpack__"):
        return None
    if is_compiling() or trees.all_leaves([node]):  # torch.compile cannot follow JAX.
        return None
    children: list[Any] = trees.tree_leaves(node, is_leaf=lambda child: child is not node)
    return children
