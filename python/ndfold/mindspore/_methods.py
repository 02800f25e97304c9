"""The functions of `mindspore.numpy` that are also methods of `Tensor`."""

from collections.abc import Callable
from typing import Any

from ndfold._dialects.aliases import Aliases
from ndfold.mindspore import numpy as functions
from ndfold.mindspore._tensor import Tensor

_SHAPES = ("ravel", "squeeze", "swapaxes", "expand_dims")
_REDUCTIONS = ("sum", "mean", "var", "std", "min", "max", "ptp", "argmin", "argmax", "cumsum")


def reshape(self: Tensor, *shape: Any) -> Any:
    """The shape is a tuple, or one argument per axis."""
    return functions.reshape(self, shape[0] if len(shape) == 1 else shape)


def transpose(self: Tensor, *axes: Any) -> Any:
    """The axes are a tuple, or one argument each. By default they are reversed."""
    return functions.transpose(self, axes[0] if len(axes) == 1 else axes or None)


def _as_method(function: Callable[..., Any]) -> Callable[..., Any]:
    return Aliases(keep_dims="keepdims")(function)


def complete_class() -> None:
    """Give `Tensor` these methods."""
    members: dict[str, object] = {
        **{name: getattr(functions, name) for name in _SHAPES},
        **{name: _as_method(getattr(functions, name)) for name in _REDUCTIONS},
        "reshape": reshape,
        "transpose": transpose,
        "flatten": functions.ravel,
        "T": property(functions.transpose, doc="A view with the axes reversed."),
    }
    for name, member in members.items():
        setattr(Tensor, name, member)
