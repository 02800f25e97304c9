"""Calls of a library that damaged input can hang or crash."""

import gc
import os
import resource
import signal
import warnings
from collections.abc import Callable
from typing import TypeVar

from ndfold._readers.errors import FormatError

T = TypeVar("T")

# CPU time in one call of the library, so neither a slow disk nor a file of many parts counts.
MOST_SECONDS = 5.0


def rehearsed(library: str, call: Callable[[], T]) -> T:
    """Make the call once a copy of this process has survived it, whether by an error or not."""
    import multiprocessing  # Most commands never need it.

    child = multiprocessing.get_context("fork").Process(target=_rehearse, args=[call], daemon=True)
    # Python warns of a fork beside other threads, but the child uses none of their locks.
    with warnings.catch_warnings(action="ignore"):
        child.start()
    child.join()
    if child.exitcode is not None and child.exitcode < 0:
        fate = "hang" if child.exitcode == -signal.SIGPROF else "crash"
        raise FormatError(f"invalid metadata: it makes the {library} library {fate}")
    return call()


def _rehearse(call: Callable[[], object]) -> None:
    def wind_up(*_: object) -> None:
        signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)

    try:
        gc.freeze()  # A collection would copy the parent's pages, and close its files.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # SIGPROF ends the process. Python's handlers put it off, but cannot run inside a library.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, wind_up)
        signal.siginterrupt(signal.SIGALRM, False)
        signal.setitimer(signal.ITIMER_REAL, MOST_SECONDS / 10, MOST_SECONDS / 10)
        wind_up()
        call()
    finally:
        os._exit(0)  # The parent meets any error again, and reports it.
