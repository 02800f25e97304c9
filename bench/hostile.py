"""Speed on data that defeats the fast pass, and time and memory as the input grows."""

import resource
from collections.abc import Callable
from functools import partial

import numpy as np

import ndfold as nf
from bench.timing import least_seconds

SHAPE = (4096, 4096)


def _ordinary(dtype: np.dtype) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(SHAPE).astype(dtype)


def _whole_range(dtype: np.dtype) -> np.ndarray:
    limits = np.finfo(dtype)
    exponents = np.random.default_rng(1).integers(limits.minexp, limits.maxexp - 3, SHAPE)
    return np.ldexp(_ordinary(dtype), exponents)


def _cancelling(make: Callable[[np.dtype], np.ndarray], dtype: np.dtype) -> np.ndarray:
    x = make(dtype)
    x[:, SHAPE[1] // 2 :] = -np.roll(x[:, : SHAPE[1] // 2], 1, axis=1)
    return x


def _ties(dtype: np.dtype) -> np.ndarray:
    """Each row sums to half-way between two values of its dtype."""
    x = _cancelling(_ordinary, dtype)
    x[:, 0], x[:, SHAPE[1] // 2 + 1] = 1, np.finfo(dtype).eps / 2
    return x


def _with(special: float, dtype: np.dtype) -> np.ndarray:
    x = _ordinary(dtype)
    x[:, 1000] = special
    return x


DATA: dict[str, Callable[[np.dtype], np.ndarray]] = {
    "ordinary": _ordinary,
    "whole exponent range": _whole_range,
    "total cancellation": partial(_cancelling, _ordinary),
    "both": partial(_cancelling, _whole_range),
    "all ties": _ties,
    "huge mean": lambda dtype: _ordinary(dtype) + dtype.type(np.finfo(dtype).eps ** -0.5),
    "constant": lambda dtype: np.full(SHAPE, 0.1, dtype),
    "with NaN": partial(_with, np.nan),
    "with infinity": partial(_with, np.inf),
}


def _speeds() -> None:
    print(f"{'GB/s, one thread':32}{'sum along':>12}{'across':>8}{'var along':>12}{'across':>8}")
    for dtype in map(np.dtype, ("float32", "float64")):
        for name, make in DATA.items():
            rows = make(dtype)
            layouts = ((rows, 1), (rows.T.copy(), 0))
            calls = (partial(op, x, axis) for op in (nf.sum, nf.var) for x, axis in layouts)
            speeds = rows.nbytes / 1e9 / least_seconds(calls, 3)
            print(f"{f'{dtype} {name}':32}" + "{:12.2f}{:8.2f}{:12.2f}{:8.2f}".format(*speeds))


def _growth() -> None:
    ops = (nf.sum, nf.var, nf.argmax, nf.prod, nf.logsumexp)
    x = np.random.default_rng(0).standard_normal((61035, 4096), np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{'ms per GB':12}{''.join(f'{op.__name__:>12}' for op in ops)}{'peak rises by':>16}")
    for axis in (1, 0):
        for part in (x[: len(x) // 10], x):
            seconds = least_seconds((partial(op, part, axis) for op in ops), 3)
            rise = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3
            cells = "".join(f"{time:12.1f}" for time in seconds * 1e12 / part.nbytes)
            print(f"{f'{part.nbytes / 1e9:.1f}, axis {axis}':12}{cells}{rise:13.1f} MB")


def main() -> None:
    """Prints both tables. Growth comes first, while the input alone sets the peak of memory."""
    nf.set_num_threads(1)
    _growth()
    print()
    _speeds()


if __name__ == "__main__":
    main()
