"""Second names for a function's parameters."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class Aliases:
    """A decorator. Each of its keywords is another name for the parameter that it is set to."""

    def __init__(self, **names: str) -> None:
        self._names = names

    def __call__(self, call: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        """The function, taking those names too."""
        names = self._names

        @functools.wraps(call)
        def renaming(*args: Any, **kwargs: Any) -> _Result:
            renamed = {names.get(key, key): value for key, value in kwargs.items()}
            if len(renamed) < len(kwargs):
                raise TypeError(f"two of the keywords {', '.join(kwargs)} name one parameter")
            return call(*args, **renamed)

        return renaming
