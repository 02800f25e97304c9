"""Archives, shards, GGUF, ONNX and Zarr files that are damaged, or that reach too far."""

import json
import os
import pickle
import random
import shutil
import zipfile
from pathlib import Path

import gguf
import numpy as np
import onnx
import pytest

from harness import files

X = np.arange(64, dtype="f4").reshape(2, 32)


@pytest.fixture
def refused(run):
    """Checks that `stats` fails with one line that has the cause, and gives its stdout."""

    def check(path, cause):
        code, out, err = run("stats", path)
        (line,) = err.splitlines()
        assert code == 2
        assert cause in line.removeprefix(f"ndfold: {path}: ")
        return out

    return check


def edit(path, old, new):
    contents = Path(path).read_bytes()
    assert old in contents
    Path(path).write_bytes(contents.replace(old, new))


def write_index(places):
    Path("model/model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def write_external(**place):
    proto = onnx.TensorProto(name="w", dims=[2], data_type=onnx.TensorProto.FLOAT)
    proto.data_location = onnx.TensorProto.EXTERNAL
    for key, value in place.items():
        proto.external_data.add(key=key, value=str(value))
    Path("model/x.onnx").write_bytes(files.onnx_model([proto]).SerializeToString())


class LeavesAMark:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("x.npz", "not a zip file"),
        ("x.gguf", "not a GGUF file"),
        ("x.onnx", "invalid ONNX model"),
        ("x.json", "invalid index"),
    ],
)
def test_text_under_each_suffix(refused, name, cause):
    Path(name).write_text("version https://git-lfs")
    refused(name, cause)


@pytest.mark.parametrize("save", [files.save_npz, files.save_compressed_npz])
def test_an_archive_is_never_unpickled(refused, save):
    out = refused(save("x", {"bad": np.array([LeavesAMark()]), "good": X}), "dtype object")
    assert "31.5" in out
    assert not Path("unpickled").exists()


def test_a_zarr_codec_is_never_unpickled(refused):
    path = files.save_zarr_2("x", {"w": np.ones(1)})
    metadata = Path(path, "w/.zarray")
    changes = {"compressor": None, "filters": [{"id": "pickle"}]}
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | changes))
    Path(path, "w/0").write_bytes(pickle.dumps(LeavesAMark()))
    refused(path, "unsupported dtype pickle")
    assert not Path("unpickled").exists()


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_that_are_not_one_array_each(refused):
    np.save("w.npy", X)
    array = Path("w.npy").read_bytes()
    for name, contents, cause in [
        ("notes.txt", b"hello", "unsupported dtype bytes"),
        ("w.npy", array, "'w' appears twice"),
        ("v.npy", array[:-1], "member 'v.npy': truncated"),
        ("v.npy", array * 2, "bytes follow its array"),
    ]:
        with zipfile.ZipFile("x.npz", "w") as archive:
            archive.writestr("w.npy", array)
            archive.writestr(name, contents)
        refused("x.npz", cause)


def test_damaged_data_fails_its_tensor_and_the_total_only(refused):
    tensors = {"bad": np.arange(5000.0), "good": X}
    archive, store = files.save_compressed_npz("x", tensors), files.save_zarr("x", tensors)
    with zipfile.ZipFile(archive) as opened:
        checksum = opened.getinfo("bad.npy").CRC
    edit(archive, checksum.to_bytes(4, "little"), bytes(4))
    Path(store, "bad/c/1").write_bytes(b"junk")
    for path, cause in ((archive, "invalid compressed data: Bad CRC"), (store, "invalid chunk")):
        bad, good, total = refused(path, f"tensor 'bad': {cause}").splitlines()[2:]
        assert ("?" in bad, "31.5" in good, "?" in total) == (True, True, True)


def test_bad_indexes_and_folders(refused):
    Path("empty").mkdir()
    refused("empty", "has no .safetensors file")
    index = files.save_index("model", {"a": X, "b": X})
    for places, cause in [
        ([], "needs a weight_map"),
        ({}, "needs a weight_map"),
        ({"a": 1}, "needs a weight_map"),
        ({"a": "a\0b"}, "not a valid path"),
        ({"a": "gone.safetensors"}, "shard 'gone.safetensors': No such file"),
        ({"a": "01.safetensors"}, "it lacks tensor 'a'"),
    ]:
        write_index(places)
        refused(index, cause)
        refused("model", cause)
    Path(index).unlink()
    shutil.copy("model/00.safetensors", "model/copy.safetensors")
    refused("model", "tensor 'a' is also in '00.safetensors'")


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "linked folder"])
def test_paths_stay_inside_the_folder(refused, way):
    outside = files.save_safetensors("outside", {"w": X})
    Path("model").mkdir()
    Path("model/link").symlink_to(f"../{outside}")
    Path("model/up").symlink_to("..")
    place = {
        "parent": f"../{outside}",
        "absolute": str(Path(outside).resolve()),
        "link": "link",
        "linked folder": f"up/{outside}",
    }[way]
    write_index({"w": place})
    write_external(location=place)
    for path in ("model", "model/model.safetensors.index.json", "model/x.onnx"):
        assert refused(path, "leads outside") == ""


def test_links_in_a_hub_cache_reach_only_its_blobs(refused):
    data = Path(files.save_safetensors("outside", {"w": X})).read_bytes()
    index = json.dumps({"weight_map": {"w": "shard"}}).encode()
    snapshot = files.add_to_hub_cache("hub", "index.json", index, is_shared=False)
    neighbour = files.add_to_hub_cache("hub", "w", data, False, "models--org--other")
    elsewhere = files.add_to_hub_cache("other-hub", "w", data, is_shared=True)
    Path("hub/blobs/ab").mkdir(parents=True)  # It lacks the mark of a store.
    unmarked = Path(shutil.copy("outside.safetensors", "hub/blobs/ab"))
    for target in (Path("outside.safetensors"), neighbour / "w", elsewhere / "w", unmarked):
        (snapshot / "shard").symlink_to(target.absolute())
        assert refused(snapshot / "index.json", "leads outside") == ""
        (snapshot / "shard").unlink()


def test_zarr_chunks_are_files_inside_the_folder(refused):
    path = files.save_zarr("x", {"w": np.ones(1)})
    chunk = Path(path, "w/c/0")
    chunk.symlink_to(chunk.rename("outside").resolve())
    refused(path, "entry 'w/c/0': the link leads outside")
    chunk.unlink()
    os.mkfifo(chunk)
    refused(path, "not a regular file")


@pytest.mark.parametrize("save", [files.save_zarr, files.save_zarr_2])
def test_broken_zarr_metadata(refused, save):
    path = save("x", {"w": X})
    metadata = Path(path, "w", "zarr.json" if save is files.save_zarr else ".zarray")
    for text in ("{", "{}", "[]", '{"shape": [2]}'):
        metadata.write_text(text)
        refused(path, "node 'w': invalid " + ("shape" if text == "{}" else "Zarr metadata"))


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ({"location": "gone"}, "external data 'gone': No such file"),
        ({}, "not a valid path"),
        ({"location": "data", "offset": 1}, "needs 8 bytes, and 7"),
        ({"location": "data", "offset": -4}, "invalid external data"),
        ({"location": "data", "length": 4}, "its length is 4"),
    ],
)
def test_bad_external_data(refused, place, cause):
    Path("model").mkdir()
    Path("model/data").write_bytes(bytes(8))
    write_external(**place)
    refused("model/x.onnx", cause)


def test_gguf_that_claims_more_than_it_has(refused):
    path = files.save_gguf("x", {"w": X})
    Path("short.gguf").write_bytes(Path(path).read_bytes()[:-1])
    refused("short.gguf", "truncated")
    array_of_floats = b"scores" + np.uint32([9, 6]).tobytes()
    edit(path, array_of_floats + np.uint64(2).tobytes(), array_of_floats + b"\xff" * 8)
    refused(path, "truncated")


def quantised(stem, tensors):
    kind = gguf.GGMLQuantizationType.Q4_0
    return files.save_gguf(stem, {"q": gguf.quantize(X, kind), **tensors}, {"q": kind})


@pytest.mark.parametrize(
    "save",
    [
        files.save_npy,
        files.save_npz,
        files.save_compressed_npz,
        files.save_safetensors,
        files.save_index,
        quantised,
        files.save_onnx,
        files.save_external_onnx,
    ],
)
def test_random_damage_gives_only_clean_errors(run_json, save):
    path = Path(save("x", {"w": np.float32([[1, 2]]), "n": np.int8([3])}))
    contents, rng, refusals = path.read_bytes(), random.Random(0), 0
    for _ in range(300):
        damaged = bytearray(contents)
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(damaged))
            byte = rng.choice([rng.randrange(256), rng.randrange(32), *b'\x00\xff9-"[/'])
            damaged[at : at + rng.choice([1, 1, 1, 1, 0, 4])] = [byte]
        path.write_bytes(damaged[: rng.randrange(len(damaged))] if rng.random() < 0.1 else damaged)
        code, document, err = run_json("stats", path)
        assert code == (2 if document["files"][0]["error"] else 0)
        assert sum(": note: " not in line for line in err.splitlines()) == code // 2
        refusals += code // 2
    assert refusals > 100
