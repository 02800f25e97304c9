"""Matrix products of structured and hostile matrices, beside those of ordinary ones."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import scipy.linalg

import ndfold as nf
from bench.timing import least_seconds

SIDE = 1024


def _pairs() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    normal = rng.standard_normal((2, SIDE, SIDE))
    is_kept = rng.random(normal.shape) < 0.02
    orthogonal = np.linalg.qr(normal[0])[0]
    yield "ordinary", *normal
    yield "sparse, of ones", *is_kept
    yield "sparse, of normal values", *(normal * is_kept)
    yield "sparse ones by dense", is_kept[0], normal[1]
    yield "whole numbers to 127", *rng.integers(-127, 128, normal.shape)
    yield "triangular", *np.triu(normal)
    yield (
        "NaN and infinity",
        *np.where(normal > 3.5, np.nan, np.where(normal < -3.5, np.inf, normal)),
    )
    yield "a matrix by its inverse", normal[0], np.linalg.inv(normal[0])
    yield "Q by its transpose", orthogonal, orthogonal.T


def _slow_calls() -> Iterator[tuple[str, Callable[[], object], Callable[[], object]]]:
    """Each call, after the same one on normal values."""
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, SIDE // 4, SIDE // 4))
    kernel = np.exp(-(np.subtract.outer(*[np.arange(len(a))] * 2) ** 2) / 200)
    product = partial(nf.matmul, a, b)
    yield "a Gaussian kernel squared", product, partial(nf.matmul, kernel, kernel)
    yield "integers past 2^53", product, partial(nf.matmul, (a * 2.0**57).astype(np.int64), b)
    yield "products near 2^-1000", product, partial(nf.matmul, a * 2.0**-500, b * 2.0**-500)

    # The rows of a Hadamard matrix are orthogonal, and all but the first have a mean of zero.
    signs = scipy.linalg.hadamard(len(a))[1:]
    uncorrelated = np.hstack([signs * scale for scale in rng.standard_normal(4)])
    normal = rng.standard_normal(uncorrelated.shape)
    yield "covariances of zero", partial(nf.cov, normal), partial(nf.cov, uncorrelated)

    table = pd.DataFrame(rng.standard_normal((20_000, 32)))
    yield "missing values in pandas", table.nf.cov, table.mask(table > 2).nf.cov


def _print_shares() -> None:
    pairs = list(_pairs())
    columns = {}
    for dtype in ("float32", "float64"):
        for rows in (SIDE, 1):
            calls = [
                partial(nf.matmul, a[:rows].astype(dtype), b.astype(dtype)) for _, a, b in pairs
            ]
            seconds = least_seconds(calls, 9)
            columns[f"{dtype}, {rows} rows"] = seconds[0] / seconds
    print(f"{'':28}" + "".join(f"{title:>20}" for title in columns))
    for i, (name, *_) in enumerate(pairs):
        print(f"{name:28}" + "".join(f"{column[i]:20.2f}" for column in columns.values()))


def main() -> None:
    """Prints each speed as a share of that on normal values."""
    _print_shares()
    print("\nTimes as long as normal values, in float64")
    for name, *calls in _slow_calls():
        ordinary, slow = least_seconds(calls, 5)
        print(f"{name:28}{slow / ordinary:20.0f}")


if __name__ == "__main__":
    main()
