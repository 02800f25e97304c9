"""The command line on files of three sizes, under a cap on private memory. Linux only."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np

CAP = 128 * 2**20
ROW = 2**18
ROUNDS = 3
COMMANDS = (
    "stats --json {file}",
    "reduce mean {file} --axis 0 -o {out}",
    "reduce mean {file} --axis 1 -o {out}",
)
# Each thread's stack counts against the cap.
ENVIRONMENT = os.environ | {"NDFOLD_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def _row():
    return np.random.default_rng(0).standard_normal(ROW, np.float32)


def _write_npy(path, rows):
    row = _row()
    with path.open("wb") as file:
        header = {"descr": row.dtype.str, "fortran_order": False, "shape": (rows, ROW)}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(row.data for _ in range(rows))


def _write_netcdf(path, rows, form, **options):
    row = _row()
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.set_fill_off()
        axes = file.createDimension("time", None), file.createDimension("place", ROW)
        variable = file.createVariable("x", "f4", axes, **options)
        for number in range(rows):
            variable[number] = row


WRITERS = {
    "x.npy": _write_npy,
    "netcdf3.nc": partial(_write_netcdf, form="NETCDF3_64BIT_OFFSET"),
    "netcdf4.nc": partial(_write_netcdf, form="NETCDF4", chunksizes=(1, ROW)),
}


def _cpu_seconds(command, path):
    words = [x.format(file=path, out=path.with_name("out.npy")) for x in command.split()]
    before = os.times()
    subprocess.run(
        [sys.executable, "-m", "ndfold", *words],
        env=ENVIRONMENT,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        check=True,
    )
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def _least_cpu_seconds(command, path):
    """The first read of a file that was just written can cost several times as much."""
    return min(_cpu_seconds(command, path) for _ in range(ROUNDS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--gib", type=float, nargs="+", default=[1.25, 2.5, 5], help="the files' sizes"
    )
    sizes = parser.parse_args().gib
    print(f"CPU seconds with start-up, on float32 rows of {ROW} values, within {CAP >> 20} MiB")
    print(f"{'':52}" + "".join(f"{size:>8} GiB" for size in sizes))
    for name, write in WRITERS.items():
        columns = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, name), round(size * 2**30 / 4 / ROW))
                columns.append([_least_cpu_seconds(command, path) for command in COMMANDS])
        for command, *seconds in zip(COMMANDS, *columns, strict=True):
            label = command.format(file=name, out="out.npy")
            print(f"{label:52}" + "".join(f"{x:12.2f}" for x in seconds), flush=True)


if __name__ == "__main__":
    main()
