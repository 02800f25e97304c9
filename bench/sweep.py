"""Looks for cliffs: GB/s by the length of a row, along rows and across columns."""

import argparse
from functools import partial

import ml_dtypes  # noqa: F401  (registers bfloat16 with NumPy)
import numpy as np

import ndfold as nf
from bench.timing import least_seconds

OPS = {
    name: getattr(nf, name) for name in ("sum", "mean", "var", "std", "nanmean", "max", "argmax")
} | {"l2": nf.linalg.vector_norm}
LENGTHS = (1, 2, 3, 4, 5, 8, 11, 12, 16, 17, 32, 39, 40, 64, 95, 96, 128, 257, 1024, 2047, 4096)


def main() -> None:
    """Prints a row for each dtype, op and direction."""
    parser = argparse.ArgumentParser(prog="python -m bench.sweep", description=__doc__)
    parser.add_argument("--ops", nargs="+", default=list(OPS), choices=OPS)
    parser.add_argument("--dtypes", nargs="+", default=["float32", "float64", "float16", "uint8"])
    parser.add_argument("--lengths", nargs="+", type=int, default=LENGTHS)
    parser.add_argument("--megabytes", type=int, default=64)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    nf.set_num_threads(args.threads)
    print(f"{'':24}{''.join(f'{length:5}' for length in args.lengths)}")
    for dtype in map(np.dtype, args.dtypes):
        size = args.megabytes * 10**6 // dtype.itemsize
        values = np.random.default_rng(0).standard_normal(size)
        x = (np.abs(values) * 40 if dtype.kind in "iu" else values).astype(dtype)
        tables = [x[: size // length * length].reshape(-1, length) for length in args.lengths]
        for name in args.ops:
            for axis, direction in ((1, "along"), (0, "across")):
                seconds = least_seconds((partial(OPS[name], t, axis=axis) for t in tables), 3)
                cells = "".join(f"{speed:5.1f}" for speed in x.nbytes / 1e9 / seconds)
                print(f"{f'{dtype} {name} {direction}':24}{cells}", flush=True)


if __name__ == "__main__":
    main()
