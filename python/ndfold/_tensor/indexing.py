"""`t[key]` and `t[key] = value`."""

from typing import Any

from ndfold._conversion import asarray
from ndfold._ndfold_core import DType, Tensor, apply, find_op
from ndfold._typing import Array

_ASSIGN = find_op("assign")
_GATHER = find_op("gather")
_INDEX = find_op("index")
_SCATTER = find_op("scatter")

_BASIC_TYPES = frozenset({int, slice, type(None), type(...)})


def get_item(self: Tensor, key: Any, /) -> Any:
    """A view for a basic key, and a copy for one with arrays."""
    if type(key) is int or type(key) is slice:
        return apply(_INDEX, self, index=key)
    key = key if isinstance(key, tuple) else (key,)
    if _BASIC_TYPES.issuperset(map(type, key)) or not any(map(_is_array, key)):
        return apply(_INDEX, self, index=key)
    arrays, attributes = _split(key)
    return apply(_GATHER, self, *arrays, **attributes)


def set_item(self: Tensor, key: Any, value: Array, /) -> None:
    """The value is broadcast and cast, and may overlap the tensor."""
    key = key if isinstance(key, tuple) else (key,)
    if isinstance(value, list | tuple | range | complex):  # Its numbers go straight to this dtype.
        value = asarray(value, self.dtype, device=self.device)
    if _BASIC_TYPES.issuperset(map(type, key)) or not any(map(_is_array, key)):
        apply(_ASSIGN, value, out=apply(_INDEX, self, index=key))
    else:
        arrays, attributes = _split(key)
        apply(_SCATTER, self, value, *arrays, out=self, **attributes)


def _is_array(part: object) -> bool:
    """A 0-d integer array counts as its integer, as NumPy's scalars do."""
    if isinstance(part, bool | list | tuple | range):
        return True
    return getattr(part, "ndim", 0) != 0 or str(getattr(part, "dtype", "")).endswith("bool")


def _split(key: tuple[Any, ...]) -> tuple[list[Tensor], dict[str, Any]]:
    """The key's arrays, and the attributes that say where they stood."""
    places = tuple(place for place, part in enumerate(key) if _is_array(part))
    basic = tuple(slice(None) if _is_array(part) else part for part in key)
    return [_to_tensor(key[place]) for place in places], {"index": basic, "axis": places}


def _to_tensor(part: Array) -> Tensor:
    try:
        tensor = asarray(part)
    except TypeError as error:
        raise IndexError(f"indices must be integers or bools ({error})") from None
    # An empty list has no integer to show, and so comes as float64.
    return tensor if tensor.size or hasattr(part, "dtype") else tensor.astype(DType.int64)
