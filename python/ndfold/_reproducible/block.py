"""Entering and leaving `reproducible()`."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from ndfold._ndfold_core import num_threads, set_num_threads
from ndfold._plugins import when_loaded
from ndfold._reproducible import registration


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

    def __enter__(self) -> None:
        with self._lock:
            if not self._blocks:
                self._set_up()
            self._blocks += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._blocks -= 1
            if not self._blocks:
                self._undo.close()

    def _set_up(self) -> None:
        with ExitStack() as undo:
            undo.enter_context(_without_compiler())
            # Those of the fast path of nn.MultiheadAttention call each other directly.
            mha = torch.backends.mha
            undo.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
            mha.set_fastpath_enabled(False)
            undo.enter_context(registration.installed())
            self.threads = torch.get_num_threads()
            undo.callback(set_num_threads, num_threads())
            set_num_threads(self.threads)
            self._undo = undo.pop_all()


class _Thread(threading.local):
    blocks = 0


_PROCESS, _THREAD = _Process(), _Thread()


@contextmanager
def block() -> Iterator[None]:
    """See `nf.torch.reproducible`."""
    # After each parallel op, torch's threads spin on the cores that ndfold's then need. So ndfold
    # gets their number, and torch, which is left with little to do, one. No bit depends on that.
    with _PROCESS:
        # OpenMP keeps a count for each thread, and a new one may have inherited another block's.
        threads = torch.get_num_threads() if _THREAD.blocks else _PROCESS.threads
        _THREAD.blocks += 1
        try:
            torch.set_num_threads(1)
            yield
        finally:
            _THREAD.blocks -= 1
            torch.set_num_threads(threads)
