"""Accumulators beside the one-shot call, and lazy reductions beside Dask's own."""

import argparse
from functools import partial

import dask
import dask.array as da
import numpy as np

import ndfold as nf
from bench.timing import least_seconds

SHAPE = (3650, 180, 360)
CHUNKS = 10
STATISTICS = ("mean", "var")


def _accumulate(chunks, axis):
    accumulator = nf.Accumulator(STATISTICS, axis)
    for chunk in chunks:
        accumulator.update(chunk)
    return accumulator


def _accumulators(x, rounds):
    print(
        f"{'mean and var':24}{'one-shot GB/s':>16}{'update GB/s':>14}{'ratio':>8}{'bytes/cell':>12}"
    )
    time_last = x.reshape(*SHAPE[1:], SHAPE[0])
    packed = [chunk.copy() for chunk in np.split(time_last, CHUNKS, 2)]
    for name, whole, chunks, axis in (
        ("across columns", x, np.split(x, CHUNKS), 0),
        ("along rows, views", time_last, np.split(time_last, CHUNKS, 2), 2),
        ("along rows, packed", time_last, packed, 2),
        ("all axes", x, np.split(x, CHUNKS), None),
    ):
        once, streamed = (
            partial(nf.describe, whole, STATISTICS, axis),
            partial(_accumulate, chunks, axis),
        )
        state, want = streamed(), once()
        assert all(np.array_equal(got, want[key]) for key, got in state.result().items())
        speeds = x.nbytes / 1e9 / least_seconds((once, streamed), rounds)
        cell = state.nbytes / want["mean"].size
        print(
            f"{name:24}{speeds[0]:16.1f}{speeds[1]:14.1f}{speeds[1] / speeds[0]:8.2f}{cell:12.1f}"
        )


def _lazy_reductions(x, rounds):
    peer = f"Dask {dask.__version__} ms"
    print(f"\n{'over time, 5% NaN':24}{peer:>20}{'ndfold ms':>12}{'ratio':>8}")
    x[np.random.default_rng(1).random(SHAPE, np.float32) < 0.05] = np.nan
    lazy = da.from_array(x, (SHAPE[0] // CHUNKS, *SHAPE[1:]), name=False)
    for name in ("nanmean", "nanstd"):
        theirs, ours = (getattr(library, name)(lazy, axis=0).compute for library in (da, nf))
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-4, atol=1e-6)
        times = 1e3 * least_seconds((theirs, ours), rounds)
        print(f"{name:24}{times[0]:20.0f}{times[1]:12.0f}{times[0] / times[1]:8.2f}")


def main() -> None:
    """Prints both tables, for float32 data in chunks of 365 steps."""
    parser = argparse.ArgumentParser(prog="python -m bench.streams", description=__doc__)
    parser.add_argument("--threads", type=int, default=nf.num_threads())
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    nf.set_num_threads(args.threads)
    x = np.random.default_rng(0).standard_normal(SHAPE, np.float32)
    _accumulators(x, args.rounds)
    with dask.config.set(scheduler="threads", num_workers=args.threads):
        _lazy_reductions(x, args.rounds)


if __name__ == "__main__":
    main()
