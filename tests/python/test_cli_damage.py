"""Damage never passes, and one odd tensor does not hide the others."""

import os
import struct
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import files

TENSORS = {"good": np.float32([1, 3] * 8), "odd": np.float32([4, 6] * 8)}


def edit(path, old, new):
    contents = Path(path).read_bytes()
    assert old in contents
    Path(path).write_bytes(new.join(contents.rsplit(old, 1)))
    return path


def gguf_with(code=0, offset=64, length=16):
    def entry(*fields):
        return b"odd" + struct.pack("<IQIQ", 1, *fields)

    return edit(files.save_gguf("x", TENSORS), entry(16, 0, 64), entry(length, code, offset))


def onnx_with(key, value):
    model = onnx.load(files.save_external_onnx("x", TENSORS), load_external_data=False)
    next(x for x in model.graph.initializer[1].external_data if x.key == key).value = value
    Path("x.onnx").write_bytes(model.SerializeToString())
    return "x.onnx"


def zarr_with(old, new, version=3):
    path = files.save_zarr("x", TENSORS, version)
    edit(Path(path, "odd", "zarr.json" if version == 3 else ".zarray"), old, new)
    return path


def npz_with_a_bad_member():
    with zipfile.ZipFile(files.save_npz("x", {"good": TENSORS["good"]}), "a") as archive:
        archive.writestr("odd.npy", b"\x93NUMPY\x01\x00")
    return "x.npz"


def cut(path, count):
    os.truncate(path, Path(path).stat().st_size - count)
    return path


UNSUPPORTED = {
    "GGUF type 999": lambda: gguf_with(code=999),
    "Zarr type bfloat16": lambda: zarr_with(b'"float32"', b'"bfloat16"'),
    "Zarr type new": lambda: zarr_with(b'"float32"', b'{"name": "new"}'),
    "Zarr type <f1": lambda: zarr_with(b'"<f4"', b'"<f1"', version=2),
}

SPOILT = {
    "needs 60 bytes": lambda: edit(files.save_safetensors("x", TENSORS), b"[16]", b"[15]"),
    "it needs a dtype": lambda: edit(files.save_safetensors("x", TENSORS), b"dtype", b"dtyp_"),
    "not whole blocks": lambda: gguf_with(code=8),
    "invalid header": npz_with_a_bad_member,
    "No such file": lambda: onnx_with("location", "gone"),
    "needs 64 bytes, and 63": lambda: onnx_with("offset", "65"),
    "invalid Zarr metadata": lambda: zarr_with(b'"zstd"', b'"unheard-of"'),
    "invalid shape": lambda: zarr_with(b'"shape"', b'"shap_"', version=2),
}

DOUBTFUL = {
    "needs 128 bytes, and 127": lambda: cut(files.save_safetensors("x", TENSORS), 1),
    "needs 128 bytes, and 126": lambda: cut(files.save_gguf("x", TENSORS), 2),
    "needs 65 bytes, and 64": lambda: cut(gguf_with(code=999), 64),
    "'good' and 'odd' overlap": lambda: gguf_with(offset=32),
    "no tensor holds bytes 64 to 96": lambda: gguf_with(offset=96, length=8),
    "not aligned to 32": lambda: gguf_with(offset=68, length=8),
    "tensors 'good' and 'odd' overlap": lambda: onnx_with("offset", "60"),
}


@pytest.mark.parametrize("dtype", UNSUPPORTED)
def test_an_unknown_dtype_spoils_only_its_tensor(means, dtype):
    path = UNSUPPORTED[dtype]()
    err = f"ndfold: {path}: unsupported dtype {dtype} in 1 tensor\n"
    assert means(path) == (2, {"good": 2, "odd": None}, err)
    assert means(path, "--name", "good", "--check") == (0, {"good": 2}, "")


@pytest.mark.parametrize("cause", SPOILT)
def test_damage_to_one_tensor_leaves_the_others(run, run_json, means, cause):
    path = SPOILT[cause]()
    for options in ((), ("--name", "good", "--check")):
        code, found, err = means(path, *options)
        assert (code, found["good"], found.get("odd"), cause in err) == (2, 2, None, True)
    code, found, err = means(path, "--name", "good")
    assert (code, found, "note: among the tensors that are not" in err) == (0, {"good": 2}, True)

    assert run("reduce", "mean", path, "--name", "good", "-o", "out.npy")[0] == 0
    assert np.load("out.npy") == 2
    code, _, err = run("reduce", "mean", path, "--name", "odd", "-o", "out.npy")
    assert (code, cause in err) == (2, True)
    code, document, _ = run_json("diff", files.save_npz("whole", TENSORS), path)
    assert (code, document["tensors"][0]["status"]) == (2, "equal")
    assert (document["a"]["error"], cause in document["b"]["error"]) == (None, True)


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_damage_to_the_layout_fails_any_choice_of_tensors(run, means, cause):
    path = DOUBTFUL[cause]()
    code, found, err = means(path, "--name", "good")
    assert (code, found, cause in err) == (2, {"good": 2}, True)
    assert run("diff", path, path, "--name", "good")[0] == 2
    assert run("reduce", "sum", path, "--name", "good", "-o", "out.npy")[0] == 2


def test_an_appended_array_that_is_cut_short(means):
    code, found, err = means(cut(files.save_npy("x", TENSORS), 1))
    assert (code, found, "tensor 'x[1]': truncated" in err) == (2, {"x": 2}, True)


@pytest.mark.parametrize("save", [files.save_npy, files.save_gguf])
def test_stray_bytes_are_noted(means, save):
    path = save("x", {"x": np.float32([1, 3, 5])})
    with Path(path).open("ab") as file:
        file.write(b"\x93NU")
    code, found, err = means(path, "--check")
    assert (code, found) == (0, {"x": 3})
    assert "note: stray bytes follow" in err
    assert err.endswith("3 in all\n")


def test_check_verifies_the_checksums_of_an_archive(means):
    path = files.save_npz("x", TENSORS | {"odd": np.tile(TENSORS["odd"], 1000)})
    edit(path, np.float32(6).tobytes(), np.float32(7).tobytes())
    with pytest.raises(zipfile.BadZipFile), np.load(path) as archive:
        archive["odd"]
    code, found, err = means(path, "--check")
    assert (code, found) == (2, {"good": 2, "odd": None})
    assert "tensor 'odd': its data does not match the archive's checksum" in err


def test_a_member_that_the_directory_of_an_archive_omits(means):
    with zipfile.ZipFile(files.save_npz("x", TENSORS), "a") as archive:
        archive.filelist.pop()
        archive.comment = b"changed"
    code, found, err = means("x.npz")
    assert (code, found, "no tensor holds bytes" in err) == (2, {"good": 2}, True)
