"""When a function may be taken to do the same with two arguments that are no arrays."""

import dataclasses
import struct
import types
from collections.abc import Hashable
from numbers import Number

import numpy as np

_DEEPEST = 100
_EXACT_BY_EQUALITY = (type(None), bool, int, str, bytes, np.dtype)


def check_depth(depth: int) -> None:
    """Refuse a nest that may well contain itself."""
    if depth > _DEEPEST:
        raise ValueError(f"the arguments or results are nested more than {_DEEPEST} deep")


def key_of(value: object, depth: int = 0) -> Hashable:
    """A key that is equal only for such arguments. It raises TypeError if there can be none.

    Python's own equality will not do: it takes 1 for 1.0 and True, and 0.0 for -0.0.
    """
    check_depth(depth)
    kind: type = type(value)
    return kind, value if kind in _EXACT_BY_EQUALITY else _contents(value, depth + 1)


def _contents(value: object, depth: int) -> Hashable:
    if isinstance(value, _EXACT_BY_EQUALITY):
        return value
    if isinstance(value, np.generic):
        return value.dtype, value.tobytes()
    if isinstance(value, float | complex):
        return struct.pack("dd", value.real, value.imag)
    if isinstance(value, Number | range):
        return value, repr(value)
    if isinstance(value, tuple | frozenset):
        return tuple([key_of(item, depth) for item in value])
    if isinstance(value, types.MethodType):
        return key_of(value.__func__, depth), _Same(value.__self__)
    if dataclasses.is_dataclass(value) and type(value).__eq__ not in (object.__eq__, type.__eq__):
        hash(value)  # One that may change at will is refused.
        fields = {
            field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)
        }
        fields |= getattr(value, "__dict__", {})  # Also what `__post_init__` has derived.
        return tuple([(name, _field_key(field, depth)) for name, field in fields.items()])
    # If its hash changes, so has what it means.
    return _Same(value), hash(value)


def _field_key(value: object, depth: int) -> Hashable:
    """A field that the dataclass does not compare need not be hashable."""
    return key_of(value, depth) if isinstance(value, Hashable) else _Same(value)


class _Same:
    """Equal for one object alone, which it keeps alive."""

    __slots__ = ("_object",)

    def __init__(self, of: object) -> None:
        self._object = of

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other._object is self._object

    def __hash__(self) -> int:
        return id(self._object)
