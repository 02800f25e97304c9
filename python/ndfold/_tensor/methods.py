"""The container protocols, and the functions that are also methods."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from ndfold import _elementwise, _extremes, _joining, _logic, _moments, _pickling, _products, _views
from ndfold._namespace import namespace_for
from ndfold._ndfold_core import Tensor
from ndfold._tensor.indexing import get_item, set_item
from ndfold._tensor.text import to_text


def _delitem(_self: Tensor, _key: Any, /) -> None:
    raise ValueError("a tensor's elements cannot be deleted")


def _iterate(self: Tensor) -> Iterator[Tensor]:
    return (self[position] for position in range(len(self)))


def _contains(self: Tensor, value: Any, /) -> bool:
    return bool(_logic.any(self == value))


def _deepcopy(self: Tensor, _memo: dict[int, Any], /) -> Tensor:
    return self.copy()


def _array_namespace(_: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    return namespace_for(api_version)


def reshape(self: Tensor, /, *shape: Any, order: str = "C", copy: bool | None = None) -> Any:
    """As `ndfold.reshape`. The shape is a tuple, or one argument per axis."""
    if not shape:
        raise TypeError("reshape: expected a shape")
    return _views.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)


def transpose(self: Tensor, /, *axes: Any) -> Any:
    """As `ndfold.transpose`. The axes are a tuple, or one argument each."""
    return _views.transpose(self, axes[0] if len(axes) == 1 else axes or None)


def flatten(self: Tensor, /) -> Tensor:
    """A copy of the elements in row-major order, along one axis."""
    return self.reshape(-1, copy=True)


def tolist(self: Tensor, /) -> Any:
    """The elements as nested lists of Python numbers."""
    return np.asarray(self.to("cpu")).tolist()


def to_device(self: Tensor, device: str, /, *, stream: None = None) -> Tensor:
    """The standard's name for `to`. The copy is made on this thread's stream."""
    if stream is not None:
        raise ValueError(f"to_device: stream must be None, got {stream!r}")
    return self.to(device)


_FUNCTIONS: tuple[Any, ...] = (
    *(_moments.sum, _moments.mean, _moments.var, _moments.std, _logic.all, _logic.any),
    *(_extremes.min, _extremes.max, _extremes.argmin, _extremes.argmax),
    *(_products.prod, _products.cumsum, _products.cumprod),
    *(_views.ravel, _views.squeeze, _views.swapaxes, _joining.take),
    *(_elementwise.astype, _elementwise.copy, _elementwise.clip, _elementwise.conj),
    *(reshape, transpose, flatten, tolist, to_device),
)

MEMBERS: dict[str, object] = {
    **{function.__name__: function for function in _FUNCTIONS},
    "T": property(_views.transpose, doc="A view with the axes reversed."),
    "mT": property(_views.matrix_transpose, doc="A view with the last two axes swapped."),
    "real": property(_views.real, doc="A view of the real parts."),
    "imag": property(_views.imag, doc="A view of the imaginary parts."),
    "__getitem__": get_item,
    "__setitem__": set_item,
    "__delitem__": _delitem,
    "__iter__": _iterate,
    "__contains__": _contains,
    "__repr__": to_text,
    "__reduce__": _pickling.reduce,
    "__copy__": _elementwise.copy,
    "__deepcopy__": _deepcopy,
    "__array_namespace__": _array_namespace,
}
