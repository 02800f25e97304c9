"""How a reader says what is wrong with a file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


class FormatError(ValueError):
    """A file is not what its name says. The message gives the cause and not the file's name."""


class LeftOutWarning(UserWarning):
    """A file holds more than is read, so its figures may not mean what they seem to."""


def note(message: str) -> None:
    """Tell the user of something that is no error."""
    warnings.warn(message, LeftOutWarning, stacklevel=2)


def cause_of(error: Exception) -> str:
    """One short line, without the name of the file."""
    if isinstance(error, MemoryError):
        return "out of memory"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error).partition("\n")[0][:600] or type(error).__name__


@contextmanager
def within(part: str, name: str) -> Iterator[None]:
    """Name the part of a file that an error is about."""
    try:
        yield
    except (FormatError, OSError, MemoryError) as error:
        raise FormatError(f"{part} {name!r:.200}: {cause_of(error)}") from None


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """For calls of other libraries, whose parsers and codecs raise errors of every type."""
    try:
        yield
    except (FormatError, MemoryError):
        raise
    except Exception as error:
        raise FormatError(f"invalid {what}: {cause_of(error)}") from None


def import_extra(name: str, requirement: str | None = None) -> Any:
    """The library that `requirement` installs, which by default is our extra of the same name."""
    requirement = requirement or f"ndfold[{name}]"
    try:
        return import_module(name)
    except ImportError as error:
        raise FormatError(f"this format needs `pip install '{requirement}'` ({error})") from None
    except ValueError as error:  # It reads its settings from the environment.
        raise FormatError(f"cannot import {name}: {cause_of(error)}") from None
