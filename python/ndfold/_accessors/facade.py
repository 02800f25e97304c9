"""What stands in for one of another library's objects."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NoReturn


class Facade:
    """It refuses by name the methods of the other object that it does not offer itself."""

    # The other object's attributes that compute nothing, and so are passed on.
    _PASSED_ON: ClassVar[frozenset[str]] = frozenset()
    _title: ClassVar[str]
    _theirs: Any

    def __getattr__(self, name: str) -> Any:
        if name in self._PASSED_ON:
            return getattr(self._theirs, name)
        if name.startswith("_") or not callable(getattr(type(self._theirs), name, None)):
            raise AttributeError(f"{self._title} has no attribute {name!r}")

        def refuse(*_arguments: Any, **_options: Any) -> NoReturn:
            raise TypeError(f"{name}: {self._title} does not support it; call it without .nf")

        return refuse

    def __repr__(self) -> str:
        return f"<{self._title} of {type(self._theirs).__name__}>"


def refuse_options(caller: str, **options: Any) -> None:
    """Refuse each of another library's options that is given, and so is not None."""
    if given := [name for name, value in options.items() if value is not None]:
        raise TypeError(f"{caller}: {given[0]}={options[given[0]]!r} is not supported")


@contextmanager
def in_name_of(caller: str) -> Iterator[None]:
    """Errors name the method that was called, and not the op that serves it."""
    try:
        yield
    except (TypeError, ValueError, OverflowError) as error:
        error.args = (re.sub(r"^\w+(?=: )", caller, str(error)),)
        raise


def named(method: Callable[..., Any], name: str, doc: str) -> Callable[..., Any]:
    """A method that a function made, with what `help` and tracebacks show."""
    method.__name__ = method.__qualname__ = name
    method.__doc__ = doc
    return method
