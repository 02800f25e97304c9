"""Groups and windows as the input and the window grow, and on hostile data."""

import resource
from functools import partial

import numpy as np

import ndfold as nf
from bench.hostile import DATA
from bench.timing import least_seconds

LENGTH = 2**21
CALLS = {
    "grouped sum": lambda x, labels: nf.grouped(x, labels, "sum", size=1000),
    "grouped std": lambda x, labels: nf.grouped(x, labels, "std", size=1000),
    "rolling mean": lambda x, _: nf.rolling(x, 100, "mean"),
    "rolling std": lambda x, _: nf.rolling(x, 100, "std"),
}


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def _row(title: str, cells: np.ndarray, digits: int = 1) -> str:
    return f"{title:32}" + "".join(f"{cell:14.{digits}f}" for cell in cells)


def _heading(title: str, names: list[str]) -> str:
    return f"{title:32}" + "".join(f"{name:>14}" for name in names)


def _nanoseconds(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return least_seconds((partial(call, x, labels) for call in CALLS.values()), 3) * 1e9 / len(x)


def _growth() -> None:
    rng = np.random.default_rng(0)
    x, labels = rng.standard_normal(50_000_000), rng.integers(0, 1000, 50_000_000)
    before = _peak_bytes()
    for name in ("grouped sum", "grouped std"):
        CALLS[name](x, labels)
    grouped = _peak_bytes() - before
    print(_heading("ns an element", list(CALLS)))
    for length in (len(x), len(x) // 10):
        print(_row(f"{length} elements", _nanoseconds(x[:length], labels[:length]), 2))
        if length == len(x):
            rolling = _peak_bytes() - before - x.nbytes
    print(
        f"Beyond results, the peak rises by {grouped / 1e6:.1f} MB, then {rolling / 1e6:.1f} MB.\n"
    )


def _windows() -> None:
    rng = np.random.default_rng(0)
    x = rng.standard_normal(2 * LENGTH)
    part = x[: LENGTH // 8]
    cases = {f"window of {window}": (x, window, None) for window in (30, 3000, 300_000, 1_500_000)}
    cases |= {
        "about 30, by uneven times": (x, 300, np.cumsum(rng.integers(1, 20, len(x)))),
        "window of 2": (part, 2, None),
        "30 integers past 2^53": ((part * 2.0**57).astype(np.int64), 30, None),
        "30 values near 2^-500": (part * 2.0**-500, 30, None),
    }
    stats = ["mean", "std", "max", "median"]
    print(_heading("ns an element", stats))
    for name, (series, window, times) in cases.items():
        calls = (partial(nf.rolling, series, window, stat, times=times) for stat in stats)
        print(_row(name, least_seconds(calls, 3) * 1e9 / len(series)))


def _hostile() -> None:
    labels = np.random.default_rng(0).integers(0, 1000, LENGTH)
    print(_heading("times as long as ordinary data", list(CALLS)))
    for dtype in map(np.dtype, ("float32", "float64")):
        times = {
            name: _nanoseconds(make(dtype).ravel()[:LENGTH], labels) for name, make in DATA.items()
        }
        for name, time in list(times.items())[1:]:
            print(_row(f"{dtype} {name}", time / times["ordinary"]))


def main() -> None:
    """Growth comes first, while the input alone sets the peak of memory."""
    nf.set_num_threads(1)
    _growth()
    _windows()
    print()
    _hostile()


if __name__ == "__main__":
    main()
