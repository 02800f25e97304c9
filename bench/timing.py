"""Times calls."""

import statistics
import timeit
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

BATCH_SECONDS = 2e-3
ROUND_SECONDS = 0.08
MAX_BATCHES = 11


def median_seconds(call: Callable[[], Any]) -> float:
    """The time of one call, from one round of batches."""
    call()
    once = timeit.timeit(call, number=1)
    batch = max(1, int(BATCH_SECONDS / once))
    batches = max(1, min(MAX_BATCHES, int(ROUND_SECONDS / (once * batch))))
    return statistics.median(timeit.repeat(call, number=batch, repeat=batches)) / batch


def least_seconds(calls: Iterable[Callable[[], Any]], rounds: int) -> np.ndarray:
    """The least time of each call, when they take turns."""
    calls = list(calls)
    times = [[timeit.timeit(call, number=1) for call in calls] for _ in range(rounds)]
    return np.min(times, axis=0)
