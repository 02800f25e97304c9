"""The commands on files ten times larger than the private memory that they may have."""

import json
import math
import os
import subprocess
import sys
import tracemalloc
import zipfile

import netCDF4
import numpy as np
import pytest
import zarr

from ndfold._readers.blocks import MOST_DECODED, blocks
from ndfold._readers.npz import read_npz

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_DATA"),
    pytest.mark.no_sanitizer("its shadow memory exceeds the limits"),
]

CAP = 128 * 2**20
SHAPE = (10 * CAP // 8 // 2**18, 2**18)
SIZE = math.prod(SHAPE)

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]),) * 2)
from ndfold._cli.main import main
sys.exit(main(sys.argv[2:]))
"""


def capped(*arguments, cap=CAP):
    # Each thread's stack counts, so their number must not follow the machine's.
    threads = {"NDFOLD_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    threads |= {"ZARR_THREADING__MAX_WORKERS": "2"}
    command = [sys.executable, "-c", CAPPED, str(cap), *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, env=os.environ | threads, check=False)
    assert (finished.returncode, finished.stderr) == (0, b"")
    return finished.stdout


@pytest.fixture(scope="module", params=["npy", "npz"])
def huge(request, tmp_path_factory):
    """Zeros, but for 3 at the start and -4 at the end. It takes little room on the disk."""
    path = tmp_path_factory.mktemp("huge") / "x.npy"
    x = np.lib.format.open_memmap(path, "w+", "f8", SHAPE)
    x[0, 0], x[-1, -1] = 3, -4
    x.flush()
    if request.param == "npy":
        return path
    archive = path.with_suffix(".npz")
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as opened:
        opened.write(path, path.name)
    path.unlink()
    return archive


def assert_figures(out, size):
    total = json.loads(out)["files"][0]["total"]
    wanted = {"count": size, "mean": -1 / size, "min": -4, "max": 3, "norm2": 5}
    assert total.items() >= wanted.items()


def test_stats(huge):
    assert_figures(capped("stats", "--json", huge), SIZE)


def test_reduce(huge, tmp_path):
    # Across an archive's order, the data would be unpacked to the disk.
    for axis in (0, 1) if huge.suffix == ".npy" else (1,):
        capped("reduce", "mean", huge, "--axis", axis, "-o", tmp_path / "out.npy")
        wanted = np.zeros(SHAPE[1 - axis])
        wanted[[0, -1]] = 3 / SHAPE[axis], -4 / SHAPE[axis]
        assert np.array_equal(np.load(tmp_path / "out.npy"), wanted)


def test_a_compressed_block_is_held_only_once(tmp_path):
    x = np.arange(MOST_DECODED) % 251.0
    np.savez_compressed(tmp_path / "x.npz", x=x)
    [tensor] = read_npz(tmp_path / "x.npz")
    tracemalloc.start()
    try:
        [block] = blocks(tensor.shape, tensor.source)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert np.array_equal(block, x)
    assert peak < 1.1 * x.nbytes


def test_a_result_larger_than_the_cap(tmp_path):
    x = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", "i1", (2, CAP // 8 + 1))
    x[:, -1] = 100
    capped("reduce", "sum", tmp_path / "x.npy", "--axis", 0, "-o", tmp_path / "out.npy")
    out = np.load(tmp_path / "out.npy", mmap_mode="r")
    assert (out.nbytes > CAP, out[-1], np.count_nonzero(out)) == (True, 200, 1)
    (tmp_path / "out.npy").unlink()


def test_zarr(tmp_path):
    shape = (2 * SHAPE[0], SHAPE[1])
    x = zarr.create_array(tmp_path / "x.zarr", shape=shape, dtype="f8", chunks=(16, 2**16))
    x[0, 0], x[-1, -1] = 3, -4
    assert_figures(capped("stats", "--json", tmp_path / "x.zarr", cap=2 * CAP), 2 * SIZE)


# NetCDF 3 would write out a variable of fixed length to make room for its attribute.
@pytest.mark.parametrize(("form", "steps"), [("NETCDF3_64BIT_OFFSET", None), ("NETCDF4", SHAPE[0])])
def test_netcdf(tmp_path, form, steps):
    """What is not written takes no room on the disk, and is read as zeros."""
    path = tmp_path / "x.nc"
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.set_fill_off()
        axes = file.createDimension("time", steps), file.createDimension("place", SHAPE[1])
        x = file.createVariable("x", "f8", axes)
        x.scale_factor = 2.0
        x.set_auto_scale(False)
        x[0, 0], x[SHAPE[0] - 1, -1] = 3, -4
    assert path.stat().st_size > 10 * CAP
    capped("reduce", "sum", path, "--axis", "time", "-o", tmp_path / "out.npy")
    wanted = np.zeros(SHAPE[1])
    wanted[[0, -1]] = 6, -8
    assert np.array_equal(np.load(tmp_path / "out.npy"), wanted)


def test_a_mean_over_time_of_chunks_that_are_whole_maps(tmp_path):
    x = np.random.default_rng(0).integers(999, size=(2, 721, 1440)).astype("f4")
    with netCDF4.Dataset(tmp_path / "x.nc", "w") as file:
        axes = [file.createDimension(*pair) for pair in zip("tyx", (4, 721, 1440), strict=True)]
        variable = file.createVariable("v", "f4", axes, chunksizes=(1, 721, 1440), fill_value=-1)
        variable[1:3] = x
    capped("reduce", "nanmean", tmp_path / "x.nc", "--axis", "t", "-o", tmp_path / "out.npy")
    assert np.array_equal(np.load(tmp_path / "out.npy"), x.mean(0))
