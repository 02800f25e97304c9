"""`compile`."""

import functools
import types
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from ndfold._conversion import asarray
from ndfold._interop.functions import call_on_arrays
from ndfold._ndfold_core import CACHED_PROGRAMS, Program, Tensor
from ndfold._transforms.trees import Structure, flatten, is_array, signature_of, unflatten

__all__ = ["compile"]


class _Recording(NamedTuple):
    program: Program
    result: Structure


def _room_for_recording(_signature: Hashable) -> list[_Recording]:
    return []


class Compiled:
    """What `compile` returns."""

    def __init__(self, f: Callable[..., Any]) -> None:
        self._f = f
        # Unlike a lock of our own, this cache cannot be held by a thread that a fork leaves behind.
        self._kept_for = functools.lru_cache(CACHED_PROGRAMS)(_room_for_recording)
        functools.update_wrapper(self, f, updated=())

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """What the function would give, bit for bit."""
        arrays, arguments = flatten((args, kwargs), is_array)
        result: Structure = None

        def run(tensors: list[Tensor]) -> list[Tensor]:
            nonlocal result
            program, result = self._recording(arguments, tensors)
            return program(tensors)

        leaves = call_on_arrays("compile", run, arrays)
        return unflatten(result, leaves)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def graph(self, /, *args: Any, **kwargs: Any) -> str:
        """The ops that a call with such arguments runs, in their fused groups."""
        arrays, arguments = flatten((args, kwargs), is_array)
        return self._recording(arguments, [asarray(x) for x in arrays]).program.text

    def _recording(self, arguments: Structure, tensors: list[Tensor]) -> _Recording:
        try:
            key = (signature_of(arguments), *[(x.shape, x.dtype, x.device) for x in tensors])
            kept = self._kept_for(key)
        except TypeError as error:
            raise TypeError(
                f"compile: an argument that is no array must be hashable ({error})"
            ) from None
        if kept:
            return kept[0]
        recording = self._record(arguments, tensors)
        if recording.program.is_reusable:
            kept[:] = [recording]
        return recording

    def _record(self, arguments: Structure, tensors: list[Tensor]) -> _Recording:
        result: Structure = None

        def flat(recorded: list[Tensor]) -> list[Tensor]:
            nonlocal result
            args, kwargs = unflatten(arguments, recorded)
            leaves, result = flatten(self._f(*args, **kwargs), is_array)
            return [asarray(leaf) for leaf in leaves]

        program = Program(flat, tensors, is_kept=True)
        return _Recording(program, result)


def compile(f: Callable[..., Any]) -> Compiled:
    """A function that gives what `f` does, in fewer passes over memory.

    `f` is recorded once for each signature: the nesting of the arguments, the shapes and dtypes of
    the arrays among them, and the values of numbers, text and dataclasses. Other objects count by
    identity. The arrays that `f` uses without being given them are copied then. `.graph(*args)`
    shows what runs.
    """
    if not callable(f):
        raise TypeError(f"compile: expected a function, got {type(f).__name__}")
    return Compiled(f)
