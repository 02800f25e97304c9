"""A climatology and daily means through the accessor, beside xarray with flox."""

import argparse
from functools import partial

import dask
import flox  # noqa: F401  Without it, xarray would quietly loop over the groups.
import numpy as np
import pandas as pd
import xarray as xr

import ndfold as nf
from bench.timing import least_seconds

GRID = (36, 72)


def _temperatures(times):
    values = np.random.default_rng(0).normal(288, 5, (len(times), *GRID)).astype(np.float32)
    return xr.DataArray(values, {"time": times}, ("time", "lat", "lon"))


def _cases():
    """A name, the data, its chunks along time, and the call."""
    daily = _temperatures(pd.date_range("2001", periods=7305))
    yield "day-of-year climatology", daily, 365, lambda x: x.groupby("time.dayofyear").mean()
    hourly = _temperatures(pd.date_range("2001", periods=8760, freq="h"))
    yield "hourly to daily mean", hourly, 1000, lambda x: x.resample(time="D").mean()


def _computed(call, x):
    return call(x).compute()


def _tasks(result):
    return len(result.data.__dask_graph__()) if result.chunks else ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    nf.set_num_threads(arguments.threads)
    dask.config.set(scheduler="threads", num_workers=arguments.threads)

    print(f"{'':36}{'ndfold ms':>11}{'flox ms':>9}{'speed-up':>10}{'tasks':>7}{'of flox':>9}")
    for name, data, chunk, call in _cases():
        for place, x in (("in memory", data), ("on Dask", data.chunk(time=chunk))):
            calls = [partial(_computed, call, source) for source in (x.nf, x)]
            xr.testing.assert_allclose(*(run() for run in calls))
            ours, theirs = least_seconds(calls, arguments.rounds) * 1e3
            print(
                f"{f'{name}, {place}':36}{ours:11.1f}{theirs:9.1f}{theirs / ours:10.2f}"
                f"{_tasks(call(x.nf)):>7}{_tasks(call(x)):>9}"
            )


if __name__ == "__main__":
    main()
