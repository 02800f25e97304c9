"""Times ndfold's calls beside each other, in one process."""

import timeit
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def least_seconds(calls: Iterable[Callable[[], Any]], rounds: int) -> np.ndarray:
    """The least time of each call, when they take turns."""
    calls = list(calls)
    times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)]
    return np.min(times, axis=0)
