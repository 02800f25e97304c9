"""Matrix products of structured and hostile matrices, beside those of ordinary ones."""

from collections.abc import Iterator
from functools import partial

import numpy as np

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


def main() -> None:
    """Prints each speed as a share of the ordinary one."""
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


if __name__ == "__main__":
    main()
