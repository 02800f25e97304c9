"""Nested dicts, lists and tuples, as a list of leaves and a way to put them back."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ndfold._ndfold_core import Tensor
from ndfold._transforms.identity import check_depth, key_of

_NUMBERS = (bool, int, float, complex)


class _Branch(NamedTuple):
    type: type
    keys: tuple[Hashable, ...]
    children: tuple["Structure", ...]


class _Fixed(NamedTuple):
    """What is no leaf."""

    value: Any


# None stands for a leaf.
Structure = _Branch | _Fixed | None


def is_array(x: object) -> bool:
    """Whether `x` is an array of any library, or a NumPy scalar."""
    if isinstance(x, Tensor | np.ndarray | np.number | np.bool_):
        return True
    return not isinstance(x, type | str | bytes) and (
        hasattr(x, "__dlpack__") or hasattr(x, "__array__")
    )


def is_array_or_number(x: object) -> bool:
    """As `is_array`, and true for Python's numbers."""
    return isinstance(x, _NUMBERS) or is_array(x)


def flatten(tree: Any, is_leaf: Callable[[Any], bool]) -> tuple[list[Any], Structure]:
    """The leaves in order, and all the rest."""
    leaves: list[Any] = []
    return leaves, _take_apart(tree, is_leaf, leaves, 0)


def _take_apart(
    node: Any, is_leaf: Callable[[Any], bool], leaves: list[Any], depth: int
) -> Structure:
    check_depth(depth)
    if isinstance(node, list | tuple | Mapping):
        keys, branches = (tuple(node), node.values()) if isinstance(node, Mapping) else ((), node)
        children = [_take_apart(child, is_leaf, leaves, depth + 1) for child in branches]
        return _Branch(type(node), keys, tuple(children))
    if not is_leaf(node):
        return _Fixed(node)
    leaves.append(node)
    return None


def signature_of(structure: Structure) -> Hashable:
    """A key that is equal for structures which no function can tell apart."""
    if not isinstance(structure, _Branch):
        return None if structure is None else key_of(structure.value)
    keys = structure.keys and key_of(structure.keys)
    return structure.type, keys, *map(signature_of, structure.children)


def unflatten(structure: Structure, leaves: Iterable[Any]) -> Any:
    """The reverse of `flatten`. Of subclasses, named tuples and OrderedDict keep their type."""
    return _build(structure, iter(leaves))


def _build(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    if isinstance(structure, _Fixed):
        return structure.value
    children = [_build(child, leaves) for child in structure.children]
    if issubclass(structure.type, list):
        return children
    if issubclass(structure.type, tuple):
        return getattr(structure.type, "_make", tuple)(children)
    pairs = zip(structure.keys, children, strict=True)
    return OrderedDict(pairs) if structure.type is OrderedDict else dict(pairs)


def leaves_like(structure: Structure, tree: Any) -> list[Any]:
    """What stands in `tree` at each leaf of `structure`. Dicts are matched by key."""
    if not isinstance(structure, _Branch):
        return [tree] if structure is None else []
    if issubclass(structure.type, Mapping):
        fits = isinstance(tree, Mapping) and tree.keys() == set(structure.keys)
        tree = [tree[key] for key in structure.keys] if fits else None
    if not isinstance(tree, list | tuple) or len(tree) != len(structure.children):
        raise ValueError("the cotangent must be nested as the function's result is")
    pairs = zip(structure.children, tree, strict=True)
    return [leaf for child, branch in pairs for leaf in leaves_like(child, branch)]
