"""The rolling statistics for the table of gradients, as (op, ours, torch's, shape)."""

import ndfold as nf

TIMES = [0, 1, 1, 4, 5, 6, 9]
# The cases reach these ops.
INNER = "rolling_deal rolling_collect"


def _whole_windows(stat):
    def theirs(_, x):
        windows = x.unfold(1, 3, 1)
        if stat in ("var", "std"):
            return getattr(windows, stat)(-1, correction=1)
        return getattr(windows, {"min": "amin", "max": "amax"}.get(stat, stat))(-1)

    return "rolling", lambda x: nf.rolling(x, 3, stat, ddof=1)[:, 2:], theirs, (2, 7)


def _all(**options):
    names = ("sum", "mean", "var", "min", "max")
    return lambda x: tuple(nf.rolling(x, 4, names, 0, min_count=1, **options).values())


RECORDS = [
    *map(_whole_windows, ("sum", "mean", "var", "std", "min", "max")),
    ("rolling", _all(center=True), None, (7, 2)),
    ("rolling", _all(times=TIMES), None, (7, 2)),
]
