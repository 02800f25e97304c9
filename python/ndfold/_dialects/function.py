"""A framework's function: its signature here, and its rules in the C++ table."""

import sys
from typing import Any

from ndfold._ndfold_core import Op, apply, find_op
from ndfold._typing import Array


class Function:
    """Each subclass is one signature. Its `__call__` names the op's inputs and attributes."""

    def __init__(self, name: str) -> None:
        module, _, self.__name__ = name.rpartition(".")
        self.__qualname__ = self.__name__
        self.__module__ = f"ndfold.{module}"
        self.__doc__ = (
            f"`{name}`, with ndfold's numbers.\n\n`ndfold.explain({name!r})` shows its rules."
        )
        self._name = name
        self._op = find_op(name)
        # JAX alone has two rows, and a setting that chooses between them.
        self._x64_op = find_op(f"jax_x64{name[3:]}") if name.startswith("jax.") else None

    def __repr__(self) -> str:
        return f"<function ndfold.{self._name}>"

    def __reduce__(self) -> str:
        return self.__name__

    def _current_op(self) -> Op:
        return self._x64_op if self._x64_op and jax_has_x64() else self._op

    def _apply(self, *inputs: Array, **attributes: Any) -> Any:
        # Before a JAX array could be refused as immutable, with another error.
        if self._x64_op and attributes.get("out") is not None:
            raise NotImplementedError(f"{self._name}: out is not supported")
        return apply(self._current_op(), *inputs, **attributes)


def jax_has_x64() -> bool:
    """Whether JAX is loaded, and set to keep 64-bit dtypes."""
    return "jax" in sys.modules and sys.modules["jax"].config.jax_enable_x64


def given(*inputs: Array) -> list[Array]:
    """Those that are not None."""
    return [x for x in inputs if x is not None]
