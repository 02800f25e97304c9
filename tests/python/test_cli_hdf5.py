"""HDF5 files: their datasets and links, and the damage that they share with NetCDF 4."""

import faulthandler
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest

from harness import files
from harness.compare import assert_same_bits
from harness.figures import assert_reads
from ndfold._readers import FormatError, read, rehearsal
from ndfold._readers.blocks import blocks

pytestmark = pytest.mark.usefixtures("run", "small_blocks")

X = np.random.default_rng(0).standard_normal((5, 4, 7)).astype("f4")
SUFFIXES = pytest.mark.parametrize("suffix", ["h5", "nc"])
SAVERS = pytest.mark.parametrize("save", [files.save_hdf5, files.save_netcdf])


def test_files_of_h5py():
    with h5py.File("x.h5", "w", userblock_size=512) as file:
        file.create_dataset("a/b/big", data=X.astype(">f8"), compression="gzip", shuffle=True)
        file.create_dataset("a/growing", data=X, maxshape=(None, 4, 7), compression="lzf")
        file.create_dataset("sparse", (9,), "i8", chunks=(2,), fillvalue=3)[4] = 2**62
        file.create_dataset("enum", data=[1, 4], dtype=h5py.enum_dtype({"a": 1, "b": 4}))
        file.update({"half": X.astype("f2"), "flags": X > 0, "0-d": 2.5, "empty": X[:0]})
        file["tied"] = file["half"]
        file["a/type"] = np.dtype("f4")
        names = ("a/b/big", "a/growing", "sparse", "enum", "half", "flags", "0-d", "empty", "tied")
        wanted = {name: np.asarray(file[name][()], file[name].dtype.str) for name in names}
    assert_reads("x.h5", wanted)


def test_bytes_that_the_library_cannot_convert():
    """Keras stores bfloat16 as opaque bytes, and PyTables bool as a bit field."""
    weights = X.astype(ml_dtypes.bfloat16)
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("keras", data=weights).attrs["dtype"] = "bfloat16"
        file.update(bare=weights, one=weights[0, 0, :1].reshape(()))
        bits = h5py.h5t.STD_B8BE
        flags = h5py.h5d.create(file.id, b"flags", bits, h5py.h5s.create_simple(X.shape))
        flags.write(h5py.h5s.ALL, h5py.h5s.ALL, (X > 0).view("u1"), bits)
    wanted = {"keras": weights, "flags": (X > 0).view("u1")}
    assert_reads("x.h5", wanted)
    assert_reads("x.h5", wanted | {"bare": weights, "one": weights[0, 0, 0]}, "--dtype=bfloat16")


def test_attributes_are_applied_as_in_netcdf():
    stored = np.array([1, 2, -9], ">i2")
    with h5py.File(files.save_hdf5("x", {"v": stored}), "a") as file:
        file["v"].attrs.update(scale_factor=np.float32([0.5]), _FillValue=np.int16([-9]))
    assert_reads("x.h5", {"v": np.float32([0.5, 1, np.nan])})
    assert_reads("x.h5", {"v": stored}, "--no-decode")


def test_what_holds_no_numbers_is_no_error_but_unread_numbers_are(means, run_json):
    with h5py.File(files.save_hdf5("x", {"v": np.ones(2)}), "a") as file:
        file.update(text="words", fixed=np.array([b"ab"]), null=h5py.Empty("f4"))
        file.update(blob=np.void(b"ab"), reference=file["v"].ref)
    code, document, err = run_json("stats", "--check", "x.h5")
    assert (code, err, document["files"][0]["total"]["count"]) == (0, "", 2)
    assert len(document["files"][0]["tensors"]) == 6
    with h5py.File("x.h5", "a") as file:
        file.update(table=np.zeros(2, "f4,i4"), waves=np.ones(2, "c8"))
        file.create_dataset("rows", (2,), h5py.vlen_dtype("f4"))
    code, _, err = means("x.h5")
    assert (code, "record, complex64, ragged in 3 tensors" in err) == (2, True)


def test_axes_are_named_by_labels_and_scales(run):
    with h5py.File(files.save_hdf5("x", {"v": X, "grid/lat": np.arange(4)}), "a") as file:
        file["v"].dims[0].label = "time"
        file["grid/lat"].make_scale("degrees north")
        file["v"].dims[1].attach_scale(file["grid/lat"])
        with h5py.File("copy.h5", "w") as copy:
            file.copy("v", copy)
    assert run("reduce", "max", "x.h5", "--name=v", "--axis", "lat", "time", "-o", "m")[0] == 0
    assert_same_bits(np.load("m"), X.max((0, 1)))
    err = run("reduce", "max", "x.h5", "--name=v", "--axis", "lon", "-o", "m")[2]
    assert err.endswith("its dimensions are time, lat, 2\n")
    assert run("reduce", "max", "copy.h5", "--axis", "time", "-o", "m")[0] == 0


def test_a_class_that_is_as_long_as_that_of_a_scale(means):
    """HDF5 2.0's own test for a scale frees its memory twice."""
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("v", data=[1]).make_scale()
    Path("x.h5").write_bytes(Path("x.h5").read_bytes().replace(b"ION_SCALE", b"ION_OTHER"))
    assert means("x.h5") == (0, {"v": 1}, "")


@SUFFIXES
def test_links_inside_the_folder_are_followed(means, tmp_path, suffix):
    Path("in/sub").mkdir(parents=True)
    files.save_hdf5("in/near", {"g/v": np.array([2.0])})
    with h5py.File("in/sub/deep.h5", "w") as file:
        file["up"] = h5py.ExternalLink("../near.h5", "/g/v")
    with h5py.File(f"in/x.{suffix}", "w") as file:
        file["z/own"] = 1.0
        file.update({"a": h5py.SoftLink("/z"), "soft": h5py.SoftLink("a/own"), "z/loop": file})
        file["group"] = h5py.ExternalLink("near.h5", "g")
        file["absolute"] = h5py.ExternalLink(tmp_path / "in/near.h5", "/g/v")
        file["chain"] = h5py.ExternalLink("sub/deep.h5", "up")
    code, found, err = means(f"in/x.{suffix}")
    assert (code, found) == (0, {"z/own": 1, "soft": 1, "group/v": 2, "absolute": 2, "chain": 2})
    assert "read only once, and not as z/loop, a" in err


def virtual(file, outside):
    layout = h5py.VirtualLayout((1,), "f8", maxshape=(None,))
    source = h5py.VirtualSource(outside, "v", (1,), maxshape=(None,))
    layout[: h5py.h5s.UNLIMITED] = source[: h5py.h5s.UNLIMITED]
    file.create_virtual_dataset("bad", layout)


def linking(**links):
    return lambda file, _: file.update(links)


OUTSIDE = "leads outside the file's folder"
BAD_LINKS = {
    "relative": (linking(bad=h5py.ExternalLink("../out.h5", "v")), OUTSIDE),
    "absolute": (lambda file, path: file.update(bad=h5py.ExternalLink(path, "v")), OUTSIDE),
    "symlink": (linking(bad=h5py.ExternalLink("symlink.h5", "v")), OUTSIDE),
    "relayed": (linking(bad=h5py.ExternalLink("relay.h5", "soft")), OUTSIDE),
    "working folder": (linking(bad=h5py.ExternalLink("out.h5", "v")), "No such file"),
    "circle": (linking(bad=h5py.SoftLink("/bad")), "in a circle"),
    "dangling": (linking(bad=h5py.SoftLink("/good/gone")), "'gone', which is not there"),
    "virtual": (virtual, "virtual datasets"),
    "raw": (lambda file, path: file.create_dataset("bad", (1,), "f8", external=path), "raw files"),
}


@SUFFIXES
@pytest.mark.parametrize(("write", "cause"), BAD_LINKS.values(), ids=BAD_LINKS)
def test_nothing_outside_the_folder_is_read(means, tmp_path, suffix, write, cause):
    Path("in").mkdir()
    outside = tmp_path / files.save_hdf5("out", {"v": np.array([7.0])})
    Path("in/symlink.h5").symlink_to(outside)
    with h5py.File("in/relay.h5", "w") as file:
        file.update(door=h5py.ExternalLink("../out.h5", "/"), soft=h5py.SoftLink("/door/v"))
    with h5py.File(f"in/x.{suffix}", "w") as file:
        file["good"] = 1.0
        write(file, str(outside))
    code, found, err = means(f"in/x.{suffix}")
    assert (code, found, err.count("\n"), cause in err) == (2, {"good": 1}, 1, True)


def test_cut_damaged_and_locked_files_get_one_line_each(run):
    """In a process of its own, where the libraries could print or crash, and meet our locks."""
    causes, writers = {}, []
    for save in (files.save_hdf5, lambda *x: files.save_netcdf(*x, compression="zlib")):
        cut, damaged, locked = (save(stem, {"w": X}) for stem in ("cut", "damaged", "locked"))
        os.truncate(cut, Path(cut).stat().st_size - 9)
        with h5py.File(damaged) as file:
            place = file["w"].id.get_chunk_info(0).byte_offset
        with Path(damaged).open("r+b") as file:
            file.seek(place + 9)
            file.write(b"junk")
        writers.append(h5py.File(locked, "a", locking=True))
        causes |= {cut: "truncated", damaged: "tensor 'w': invalid chunk", locked: "is locked"}
    command = [sys.executable, "-m", "ndfold", "stats", *causes, files.save_hdf5("ok", {"v": X})]
    environment = os.environ | {"HDF5_USE_FILE_LOCKING": "TRUE"}
    finished = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert (finished.returncode, run("stats", "ok.h5")[1] in finished.stdout) == (2, True)
    for line, (path, cause) in zip(finished.stderr.splitlines(), causes.items(), strict=True):
        assert line.startswith(f"ndfold: {path}: ")
        assert cause in line


def test_a_heap_that_hangs_the_library(means, run, monkeypatch):
    """HDF5 steps through its global heap by each object's size, which is made 0 here."""
    monkeypatch.setattr(rehearsal, "MOST_SECONDS", 0.2)
    with h5py.File(files.save_hdf5("x", {"v": np.ones(2)}), "a") as file:
        file["v"].dims[0].label = "time"
    with h5py.File("y.h5", "w") as file:
        file.create_dataset("v", data=[1]).attrs["_Unsigned"] = "true"
    for path in map(Path, ("x.h5", "y.h5")):
        data = bytearray(path.read_bytes())
        start = data.index(b"GCOL") + 16
        data[start : start + 16] = bytes(16)
        path.write_bytes(data)
    assert means("x.h5") == (0, {"v": 1}, "")
    for command in (["reduce", "sum", "x.h5", "--axis=time", "-o", "m"], ["stats", "y.h5"]):
        code, _, err = run(*command)
        assert (code, err.count("\n")) == (2, 1)


@pytest.mark.parametrize(
    ("fate", "call"),
    [("crash", lambda: (faulthandler.disable(), os.abort())), ("hang", lambda: sum(range(2**62)))],
)
def test_a_library_cannot_take_the_process_with_it(monkeypatch, fate, call):
    monkeypatch.setattr(rehearsal, "MOST_SECONDS", 0.1)
    with pytest.raises(FormatError, match=f"makes the odd library {fate}"):
        rehearsal.rehearsed("odd", call)


def test_many_short_calls_are_no_hang(monkeypatch):
    parent = os.getpid()

    def work():
        while os.getpid() != parent and time.process_time() < 0.5:
            sum(range(999))
        return 7

    monkeypatch.setattr(rehearsal, "MOST_SECONDS", 0.2)
    assert rehearsal.rehearsed("odd", work) == 7


def test_a_missing_codec_is_named(means):
    with h5py.File("x.h5", "w") as file:
        dataset = file.create_dataset("v", (2,), "f4", compression=499, allow_unknown_filter=True)
        dataset.id.write_direct_chunk((0,), b"packed")
    code, _, err = means("x.h5")
    assert (code, "needs HDF5 filter 499" in err) == (2, True)


@SAVERS
def test_a_file_that_shrinks_is_an_error(tmp_path, save):
    path = Path(save(tmp_path / "x", {"w": X}))
    (tensor,) = read(path)
    os.truncate(path, path.stat().st_size - 99)
    with pytest.raises(FormatError, match="shrank"):
        list(blocks(tensor.shape, tensor.source))


@pytest.mark.parametrize(
    ("library", "save", "extra"),
    [
        ("h5py", files.save_hdf5, "hdf5"),
        ("h5py", files.save_netcdf, "netcdf"),
        ("netCDF4", partial(files.save_netcdf, form="NETCDF3_CLASSIC"), "netcdf"),
    ],
)
def test_a_missing_library_is_named(run, monkeypatch, library, save, extra):
    path = save("x", {"w": X})
    monkeypatch.setitem(sys.modules, library, None)
    code, _, err = run("stats", path)
    assert (code, f"pip install 'ndfold[{extra}]'" in err) == (2, True)
