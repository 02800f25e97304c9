"""The backend, which decides only the kind of native array."""

from importlib import import_module

import numpy as np

from ndfold._conversion import asarray
from ndfold._interop.kinds import kind_of
from ndfold._ndfold_core import is_recorded
from ndfold._typing import Array as Native

_MODULES = {
    "numpy": "numpy",
    "torch": "torch",
    "jax": "jax.numpy",
    "tensorflow": "tensorflow",
    "paddle": "paddle",
}

# Each name that was set, with one of that backend's arrays.
_stack: list[tuple[str, Native]] = []


def set_backend(backend: str) -> None:
    """From now on, make that framework's arrays. It is imported."""
    if backend not in _MODULES:
        raise ValueError(f"set_backend: expected one of {', '.join(_MODULES)}, got {backend!r}")
    _stack.append((backend, import_module(_MODULES[backend]).zeros([1])))


def previous_backend() -> None:
    """Undo the last `set_backend`."""
    del _stack[-1:]


def unset_backend() -> None:
    """Go back to giving the kind of array that was passed in."""
    _stack.clear()


def current_backend_str() -> str:
    """The backend's name, or "" if none is set."""
    return _stack[-1][0] if _stack else ""


def on_backend(x: Native) -> Native:
    """`x` as the backend's kind of array, if one is set. A recorded Tensor stays one."""
    if not _stack or is_recorded(x):
        return x
    name, model = _stack[-1]
    if name == "numpy":
        return np.asarray(asarray(x))
    kind = kind_of(model)
    return x if kind.matches(x) else kind.from_native(asarray(x, copy=True), model)
