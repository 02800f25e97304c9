"""A way past the Python frame for the most common calls."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from ndfold._ndfold_core import describe_shortcut_call, find_op, make_shortcut

_Function = TypeVar("_Function", bound=Callable[..., Any])


def shortcut(function: _Function) -> _Function:
    """Send calls with only a NumPy array and an axis straight to the op of the same name."""
    native = make_shortcut(find_op(function.__name__), function)
    functools.update_wrapper(native, function)
    return native


def _call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    """What a call of a shortcut comes to, for torch.compile to trace."""
    return self.__wrapped__(*args, **kwargs)


describe_shortcut_call(_call)
