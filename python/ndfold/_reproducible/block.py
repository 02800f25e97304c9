"""Entering and leaving `reproducible()`."""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import ContextDecorator, ExitStack, contextmanager
from typing import Any, TypeVar

import torch

from ndfold._ndfold_core import num_threads, set_num_threads
from ndfold._plugins import when_loaded
from ndfold._reproducible import registration

_Function = TypeVar("_Function", bound=Callable[..., Any])
_RESUMABLE = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)


@contextmanager
def _without_compiler() -> Iterator[None]:
    """A compiled model brings kernels of its own, which no dispatcher sees."""
    with ExitStack() as undo:

        def go_eager(_: str) -> None:
            undo.enter_context(torch.compiler.set_stance("force_eager"))

        # To load the compiler only for this would take seconds.
        undo.callback(when_loaded(["torch._dynamo"], go_eager))
        yield


class _Process:
    """What the blocks of all threads share. The first sets it up, and the last undoes it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._blocks = 0
        self._undo = ExitStack()
        self.threads = 1  # torch's, before the first block.

    def enter(self) -> None:
        with self._lock:
            if not self._blocks:
                self._set_up()
            self._blocks += 1

    def leave(self) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._undo.close()

    def _set_up(self) -> None:
        with ExitStack() as undo:
            undo.enter_context(_without_compiler())
            # The kernels of nn.MultiheadAttention's fast path call each other past the dispatcher.
            mha = torch.backends.mha
            undo.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
            mha.set_fastpath_enabled(False)
            undo.enter_context(registration.installed())
            self.threads = torch.get_num_threads()
            undo.callback(set_num_threads, num_threads())
            set_num_threads(self.threads)
            self._undo = undo.pop_all()


class _Thread(threading.local):
    def __init__(self) -> None:
        # torch's count before each open block. Coroutines may leave theirs in any order.
        self.counts: list[int] = []


_PROCESS, _THREAD = _Process(), _Thread()


class Block(ContextDecorator):
    """See `nf.torch.reproducible`. It has no state of its own, so it may be entered again.

    After each parallel op, torch's threads spin on the cores that ndfold's then need. So ndfold
    gets their number, and torch, which is left with little to do, one. No bit depends on that.
    """

    def __enter__(self) -> None:
        _PROCESS.enter()
        # OpenMP keeps a count for each thread, and a new one may have inherited another block's.
        _THREAD.counts.append(torch.get_num_threads() if _THREAD.counts else _PROCESS.threads)
        torch.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        # A generator may be resumed by another thread than the one that entered.
        torch.set_num_threads(_THREAD.counts.pop() if _THREAD.counts else _PROCESS.threads)
        _PROCESS.leave()

    def __call__(self, function: _Function) -> _Function:
        """`function`, with each call in a block."""
        if any(is_resumable(function) for is_resumable in _RESUMABLE):
            raise TypeError(
                "torch.reproducible: the body of a generator or a coroutine would run after the"
                " block has ended; put a `with` statement inside it"
            )
        return super().__call__(function)
