"""`ndfold stats` on files that it cannot read, in whole or in part."""

import io
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest

from ndfold._cli.main import main
from ndfold._readers import FormatError, read


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def safetensors(header, data=bytes(8)):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(**changes):
    return {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]} | changes


def npy(x):
    file = io.BytesIO()
    np.save(file, x)
    return file.getvalue()


def npy_of_shape(shape):
    file = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(8)


BAD_FILES = {
    "empty.npy": (b"", "empty"),
    "text.npy": (b"hello, world", "not a .npy file"),
    "version.npy": (b"\x93NUMPY\x09\x00" + bytes(20), "version 9.0"),
    "header.npy": (npy(np.ones(3))[:40], "invalid header"),
    "bracket.npy": (npy(np.ones(3)).replace(b"}", b"("), "invalid header"),
    "short.npy": (npy(np.ones(3))[:-1], "needs 24 bytes, and 23"),
    "text-mode.npy": (npy(np.ones(3)).replace(b"\n", b"\r\n"), "a copy in text mode"),
    "negative.npy": (npy_of_shape((-1,)), "invalid shape"),
    "huge.npy": (npy_of_shape((2**62, 2**62)), "too large"),
    "hollow.npy": (npy_of_shape((0, 2**62)), "too large"),
    "deep.npy": (npy_of_shape((1,) * 65), "65 dimensions"),
    "weights.dat": (b"data", "not a .npy, .npz, .safetensors, .gguf or .onnx file"),
    "weights.bin": (b"data", "not a PyTorch checkpoint"),
    "text.nc": (b"<html>Not found</html>", "not a NetCDF or HDF5 file"),
    "empty.h5": (b"", "the file is empty"),
    "tiny.safetensors": (b"\x01", "truncated"),
    "text.safetensors": (b"version https://", "not a .safetensors file"),
    "syntax.safetensors": (safetensors("{"), "invalid header"),
    "nested.safetensors": (safetensors("[" * 100_000), "invalid header"),
    "list.safetensors": (safetensors([]), "not a JSON object"),
    "twice.safetensors": (safetensors('{"w": {}, "w": {}}'), "'w' appears twice"),
    "fields.safetensors": (safetensors({"w": {"dtype": "F32"}}), "tensor 'w': it needs"),
    "shape.safetensors": (safetensors({"w": entry(shape=[2.0])}), "invalid shape"),
    "before.safetensors": (safetensors({"w": entry(data_offsets=[-8, 0])}), "data_offsets"),
    "short.safetensors": (safetensors({"w": entry()}, bytes(7)), "truncated"),
    "size.safetensors": (safetensors({"w": entry(shape=[3])}), "needs 12 bytes"),
    "longer.safetensors": (safetensors({"w": entry()}, bytes(9)), "no tensor holds bytes 8 to 9"),
    "no-tensors.safetensors": (safetensors({}), "no tensor holds bytes 0 to 8"),
    "late.safetensors": (
        safetensors({"w": entry(data_offsets=[4, 12])}, bytes(12)),
        "no tensor holds bytes 0 to 4",
    ),
    "gap.safetensors": (
        safetensors({"b": entry(data_offsets=[12, 20]), "a": entry()}, bytes(20)),
        "no tensor holds bytes 8 to 12",
    ),
    "overlap.safetensors": (
        safetensors({"a": entry(), "b": entry(data_offsets=[4, 12])}, bytes(12)),
        "tensors 'a' and 'b' overlap",
    ),
    "same.safetensors": (
        safetensors({"a": entry(), "b": entry(dtype="F4", shape=[16])}),
        "tensors 'a' and 'b' overlap",
    ),
}


def assert_reported(capsys, name, cause):
    Path("good.npy").write_bytes(npy(np.array([1.25])))
    assert main(["stats", name, "good.npy"]) == 2
    out, err = capsys.readouterr()
    (line,) = err.splitlines()
    assert line.startswith(f"ndfold: {name}: ")
    assert cause in line.removeprefix(f"ndfold: {name}: ")
    assert "1.25" in out


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_line_and_the_rest_are_read(capsys, name):
    contents, cause = BAD_FILES[name]
    Path(name).write_bytes(contents)
    assert_reported(capsys, name, cause)


def test_paths_that_are_not_files(capsys):
    Path("folder.npy").mkdir()
    os.mkfifo("pipe.npy")
    assert_reported(capsys, "missing.npy", "No such file")
    assert_reported(capsys, "missing", "No such file")
    assert_reported(capsys, "folder.npy", "not a regular file")
    assert_reported(capsys, "pipe.npy", "not a regular file")


def test_json_lists_bad_files_and_unsupported_tensors(capsys):
    header = {
        "a": entry(dtype="F4", shape=[16]),
        "b": entry(data_offsets=[8, 16]),
        "c": entry(dtype="C64", shape=[], data_offsets=[16, 24]),
    }
    Path("x.safetensors").write_bytes(safetensors(header, bytes(24)))
    assert main(["stats", "--json", "x.safetensors", "missing.npy"]) == 2
    out, err = capsys.readouterr()
    mixed, missing = json.loads(out)["files"]
    assert [(t["name"], t["count"]) for t in mixed["tensors"]] == [
        ("a", None),
        ("b", 2),
        ("c", None),
    ]
    assert mixed["error"] == "unsupported dtype F4, complex64 in 2 tensors"
    assert missing == {"path": "missing.npy", "error": "No such file or directory", "tensors": []}
    assert len(err.splitlines()) == 2


@pytest.mark.parametrize(
    ("dtype", "name"), [("U3", "U3"), ("i2,f4", "record"), ("M8[s]", "datetime64")]
)
def test_unsupported_npy_dtypes(capsys, dtype, name):
    np.save("x.npy", np.zeros(2, dtype))
    assert_reported(capsys, "x.npy", f"unsupported dtype {name}")


def test_nothing_is_unpickled(capsys):
    class LeavesAMark:
        def __reduce__(self):
            return os.mkdir, ("unpickled",)

    np.save("x.npy", np.array([LeavesAMark()]))
    assert_reported(capsys, "x.npy", "unsupported dtype object")
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    ("name", "contents"),
    [("x.npy", npy(np.zeros(2, "f4"))), ("x.safetensors", safetensors({"w": entry()}))],
    ids=["npy", "safetensors"],
)
class TestReaders:
    def test_the_data_is_mapped(self, name, contents):
        path = Path(name)
        path.write_bytes(contents)
        (tensor,) = read(path)
        values = tensor.source.open()((slice(0, 2),))
        with path.open("r+b") as file:
            file.seek(-4, os.SEEK_END)
            file.write(np.array(7, "<f4").tobytes())
        assert values.tolist() == [0, 7]

    @pytest.mark.filterwarnings("ignore:stray bytes")
    def test_damage_gives_only_format_errors(self, name, contents):
        rng, refused = random.Random(0), 0
        for _ in range(500):
            damaged = bytearray(contents)
            damaged[rng.randrange(64)] = rng.choice(b"\x00\xff\\'\"-09.,:()[]{}aLOV")
            Path(name).write_bytes(damaged)
            try:
                read(Path(name))
            except FormatError:
                refused += 1
        assert refused > 250
