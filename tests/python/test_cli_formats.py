"""Each file format, read through `ndfold stats` in many small blocks."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import onnx
import pytest
import xarray
import zarr

from harness import files
from harness.command import integer_note
from harness.figures import figures_of
from ndfold._readers import read

pytestmark = pytest.mark.usefixtures("small_blocks")

Quant = gguf.GGMLQuantizationType


def normal(*shape, dtype="f4"):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def entry(name, x, dtype=None):
    return {"name": name, "shape": list(x.shape), "dtype": dtype or x.dtype.name} | figures_of(x)


@pytest.fixture
def stats(run_json):
    """Gives the tensors of a good file by name."""

    def tensors_of(*arguments, note=""):
        code, document, err = run_json("stats", *arguments)
        assert (code, err) == (0, note)
        return {tensor["name"]: tensor for tensor in document["files"][0]["tensors"]}

    return tensors_of


@pytest.mark.parametrize("save", files.SAVERS)
def test_every_format_and_layout(run_json, save):
    tensors = {
        "odd": np.int8([-128, 5, 127]),  # What follows it may be unaligned.
        "fortran": np.asfortranarray(normal(5, 4, 7, dtype="f8")),
        "big-endian": normal(9, 7, dtype=">f4"),
        "0-d": np.array(-2.5, "f4"),
        "empty": np.empty((3, 0), "f4"),
        "größe.重み": np.float16([1, np.nan, np.inf, -3]),
    }
    path = Path(save("données", tensors))
    path = path.rename(path.with_suffix(path.suffix.upper()))
    code, document, err = run_json("stats", path)
    (file,) = document["files"]
    assert (code, err) == (0, integer_note(path, "1 integer tensor", "odd"))
    assert {x["name"]: x for x in file["tensors"]} == {k: entry(k, x) for k, x in tensors.items()}
    assert file["total"] == figures_of(*tensors.values())


@pytest.mark.parametrize("save", [files.save_npz, files.save_gguf, files.save_external_onnx])
@pytest.mark.usefixtures("run")
def test_data_is_mapped(save):
    path = Path(save("x", {"odd": np.int8([1]), "w": np.float32([3, 5])}))
    values = read(path)[1].source.open()((slice(0, 2),))
    holder = Path("x.data") if path.suffix == ".onnx" else path
    with holder.open("r+b") as file:
        file.seek(holder.read_bytes().index(values.tobytes()))
        file.write(np.float32(7).tobytes())
    assert values.tolist() == [7, 5]


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_other_compressions_and_member_names(stats, method):
    x = normal(8, 9)
    with zipfile.ZipFile("x.npz", "w", method) as archive:
        archive.mkdir("layer")
        for name in ("layer/w.NPY", "bare"):
            with archive.open(name, "w") as member:
                np.save(member, x)
    assert stats("x.npz") == {name: entry(name, x) for name in ("layer/w", "bare")}


def float8_values(exponent_bits, bias, specials):
    """All 256 values, from the format's definition."""
    fraction_bits, values = 7 - exponent_bits, []
    for byte in range(256):
        exponent, fraction = divmod(byte & 127, 2**fraction_bits)
        size = (fraction / 2**fraction_bits + (exponent > 0)) * 2.0 ** (max(exponent, 1) - bias)
        values.append(specials.get(byte, -size if byte & 128 else size))
    return np.array(values)


E5M2_SPECIALS = {s + b: np.nan if b > 124 else np.inf for s in (0, 128) for b in range(124, 128)}
FLOAT8 = {
    "F8_E4M3": ("float8_e4m3fn", float8_values(4, 7, {127: np.nan, 255: np.nan})),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", float8_values(4, 8, {128: np.nan})),
    "F8_E5M2": ("float8_e5m2", float8_values(5, 15, E5M2_SPECIALS)),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", float8_values(5, 16, {128: np.nan})),
    "F8_E8M0": ("float8_e8m0fnu", np.append(2.0 ** np.arange(-127, 128), np.nan)),
}


@pytest.mark.parametrize("code", FLOAT8)
def test_float8(stats, code):
    (dtype, values), data = FLOAT8[code], bytes(range(256))
    header = json.dumps({"w": {"dtype": code, "shape": [256], "data_offsets": [0, 256]}}).encode()
    Path("x.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)
    np.save("w.npy", np.frombuffer(data, "V1"))
    wanted = {"w": entry("w", values, dtype)}
    assert stats("x.safetensors") == stats("--dtype", dtype, "w.npy") == wanted


def test_float8_e5m2_as_numpy_saves_it(stats):
    dtype, values = FLOAT8["F8_E5M2"]
    x = np.arange(256, dtype="u1").view(ml_dtypes.float8_e5m2)
    for save in (files.save_npy, files.save_npz, files.save_compressed_npz):
        path = save("w", {"w": x})
        assert stats(path) == stats(path, "--dtype", dtype) == {"w": entry("w", values, dtype)}


def test_an_archive_that_was_written_to_a_pipe(stats):
    reader, writer = os.pipe()
    with os.fdopen(writer, "wb") as pipe:
        np.savez(pipe, a=normal(2), b=normal(3))
    with os.fdopen(reader, "rb") as pipe:
        Path("x.npz").write_bytes(pipe.read())
    assert stats("--check", "x.npz") == {"a": entry("a", normal(2)), "b": entry("b", normal(3))}


def test_an_index_does_not_hide_what_it_omits(stats, run_json):
    index = files.save_index("model", {"a": normal(2), "b": normal(3)})
    files.save_safetensors("model/00", {"a": normal(2), "unlisted": normal(4)})
    files.save_safetensors("model/extra", {"c": normal(5)})
    assert set(stats(index)) == {"a", "b", "unlisted"}
    code, document, err = run_json("stats", "model")
    assert {x["name"] for x in document["files"][0]["tensors"]} == {"a", "b", "c", "unlisted"}
    note = "no index names extra.safetensors; give an index to read only its shards"
    assert (code, err) == (0, f"ndfold: model: note: {note}\n")


def test_a_folder_names_the_weights_that_it_leaves_out(run):
    files.save_folder("model", {"a": normal(2)})
    files.save_folder("model/unet", {"a": normal(2)})
    Path("model/old.bin").touch()
    Path("model/config.json").touch()
    code, _, err = run("stats", "model")
    assert code == 0
    assert err.endswith("files are read, not old.bin, unet\n")


def test_the_links_of_a_hub_cache_are_followed(stats):
    files.save_index("blobs", {"a": normal(2), "b": normal(3)})
    Path("snapshot").mkdir()
    for blob in Path("blobs").iterdir():
        Path("snapshot", blob.name).symlink_to(f"../{blob}")
    assert stats("snapshot") == stats("blobs")


@pytest.mark.parametrize("shared", ["", "data", "lists", "data lists"])
def test_a_hub_cache_with_a_store_that_repositories_share(stats, shared):
    tensors = {"a": normal(2), "b": normal(3)}
    files.save_index("model", tensors)
    files.save_zarr("model/x", tensors)
    Path("model/onnx").mkdir()
    files.save_onnx("model/onnx/x", tensors, save_as_external_data=True, size_threshold=0)
    for path in filter(Path.is_file, Path("model").rglob("*")):
        kind = "lists" if path.suffix in (".json", ".onnx") else "data"
        name = path.relative_to("model")
        snapshot = files.add_to_hub_cache("hub", name, path.read_bytes(), kind in shared)
    Path("links").mkdir()
    for path in snapshot.glob("*.safetensors*"):
        Path("links", path.name).symlink_to(path.absolute())
    wanted = {name: entry(name, x) for name, x in tensors.items()}
    for name in ("model.safetensors.index.json", "onnx/x.onnx", "x.zarr"):
        assert stats(snapshot / name) == wanted
    assert stats("links") == wanted


def test_q8_0_by_its_definition(stats):
    blocks = np.zeros((3, 2), [("scale", "<f2"), ("steps", "i1", 32)])
    blocks["scale"], blocks["steps"] = normal(3, 2), normal(3, 2, 32) * 30
    values = (blocks["scale"].astype("f8")[..., None] * blocks["steps"]).reshape(3, 64)
    path = files.save_gguf("x", {"w": blocks.view("u1")}, {"w": Quant.Q8_0})
    assert stats(path) == {"w": entry("w", values, "Q8_0")}


def test_every_gguf_type_is_decoded_or_listed(run_json):
    rng, packed, types, wanted = np.random.default_rng(0), {}, {}, []
    for kind, (values, size) in gguf.GGML_QUANT_SIZES.items():
        if values == 1 and kind != Quant.BF16:
            continue
        packed[kind.name], types[kind.name] = rng.integers(0, 256, (2, 2 * size), "u1"), kind
        try:
            with np.errstate(all="ignore"):
                x = gguf.dequantize(packed[kind.name], kind)
            wanted.append(entry(kind.name, x, "bfloat16" if values == 1 else kind.name))
        except NotImplementedError:
            blank = dict.fromkeys(figures_of(normal(1)))
            wanted.append({"name": kind.name, "shape": [2, 2 * values], "dtype": kind.name} | blank)
    code, document, err = run_json("stats", files.save_gguf("x", packed, types))
    assert document["files"][0]["tensors"] == wanted
    assert sum(x["count"] is not None for x in wanted) >= 24
    assert code == 2
    assert "unsupported dtype Q8_1" in err


def test_big_endian_gguf(run_json):
    x = normal(4, 32)
    tensors = {"plain": x, "packed": gguf.quantize(x, Quant.Q8_0)}
    path = files.save_gguf("x", tensors, {"packed": Quant.Q8_0}, endianess=gguf.GGUFEndian.BIG)
    code, document, err = run_json("stats", path)
    assert (code, document["files"][0]["tensors"][0]) == (2, entry("plain", x))
    assert "unsupported dtype byte-swapped Q8_0" in err


@pytest.mark.parametrize("save", [files.save_onnx, files.save_external_onnx])
def test_narrow_onnx_dtypes(stats, save):
    signed = ("int2", "int4", "float4_e2m1fn", "float8_e5m2", "bfloat16")
    x = np.random.default_rng(0).integers(-2, 2, (7, 11))
    values = dict.fromkeys(signed, x) | dict.fromkeys(("uint2", "uint4"), x + 2)
    path = save("x", {name: v.astype(getattr(ml_dtypes, name)) for name, v in values.items()})
    note = integer_note(path, "4 integer tensors", "int2, int4, uint2 and 1 more")
    assert stats(path, note=note) == {name: entry(name, v, name) for name, v in values.items()}


def test_external_data_with_a_length_of_zero_and_tied_tensors(stats):
    path = files.save_external_onnx("x", {"a": normal(2), "b": normal(3)})
    model = onnx.load(path, load_external_data=False)
    for proto in model.graph.initializer:
        next(x for x in proto.external_data if x.key == "length").value = "0"
    model.graph.initializer.append(proto)
    model.graph.initializer[-1].name = "tied"
    Path(path).write_bytes(model.SerializeToString())
    wanted = {"a": normal(2), "b": normal(3), "tied": normal(3)}
    assert stats(path) == {name: entry(name, x) for name, x in wanted.items()}


def test_onnx_typed_fields_subgraphs_and_sparse_initialisers(run_json):
    def tensor(name, values, dtype=onnx.TensorProto.FLOAT):
        return onnx.helper.make_tensor(name, dtype, np.shape(values), np.ravel(values))

    def sparse(name, indices):
        places = tensor("", indices, onnx.TensorProto.INT64)
        return onnx.helper.make_sparse_tensor(tensor(name, [5, 7]), places, [2, 3])

    branches = {
        f"{way}_branch": files.onnx_model([tensor("w", [value])]).graph
        for way, value in (("then", 3), ("else", 4))
    }
    nodes = [
        onnx.helper.make_node("Constant", [], ["c"], value_int=1),
        onnx.helper.make_node("If", ["c"], [], **branches),
    ]
    scattered = [sparse("flat", [1, 5]), sparse("rows", [[0, 1], [1, 2]])]
    onnx.save(
        files.onnx_model([tensor("w", [1, 2])], nodes, sparse_initializer=scattered), "x.onnx"
    )
    code, document, err = run_json("stats", "x.onnx")
    dense = [[0, 5, 0], [0, 0, 7]]
    wanted = {"w": [1, 2], "flat": dense, "rows": dense}
    wanted |= {"If[1]/else_branch/w": [4], "If[1]/then_branch/w": [3]}
    assert document["files"][0]["tensors"] == [entry(k, np.float32(x)) for k, x in wanted.items()]
    assert code == 0
    assert "not Constant nodes, of which it has 1" in err


def test_a_sharded_zarr_array_with_unwritten_chunks(stats):
    x = np.full((8, 12), 2.5, "f4")
    array = zarr.create_array(
        "heat", shape=x.shape, dtype="f4", chunks=(2, 3), shards=(4, 6), fill_value=2.5
    )
    array[:3] = x[:3] = normal(3, 12)
    assert stats("heat") == {"heat": entry("heat", x)}


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_zarr_arrays_that_the_metadata_does_not_list(stats, version):
    path = files.save_zarr("x", {"group/a": normal(3)}, version)
    zarr.consolidate_metadata(path)
    shutil.copytree(f"{path}/group/a", f"{path}/bare/b")
    assert list(stats(path)) == ["bare/b", "group/a"]


@pytest.mark.parametrize(
    ("extra", "save"),
    [("gguf", files.save_gguf), ("onnx", files.save_onnx), ("zarr", files.save_zarr)],
)
def test_a_missing_library_is_named(run, monkeypatch, extra, save):
    path = save("x", {"w": normal(2)})
    monkeypatch.setitem(sys.modules, extra, None)
    code, _, err = run("stats", path)
    assert code == 2
    assert f"pip install 'ndfold[{extra}]'" in err


def test_a_library_is_imported_only_for_its_format():
    code = "import sys, ndfold._cli.main; print(*sys.modules)"
    loaded = os.fsdecode(subprocess.check_output([sys.executable, "-c", code])).split()
    assert {"gguf", "onnx", "zarr", "dask", "rich", "ml_dtypes"}.isdisjoint(loaded)
    assert {"h5py", "netCDF4", "torch"}.isdisjoint(loaded)


def test_the_attribute_files_of_macos_are_not_shards(run_json):
    files.save_safetensors("model", {"w": np.array([3.0, 4.0])})
    Path("._model.safetensors").write_bytes(b"\0\5\x16\7\0\2\0\0Mac OS X        ")
    code, document, err = run_json("stats", ".")
    assert (code, document["files"][0]["total"]["norm2"], err) == (0, 5, "")


def test_a_second_copy_beside_an_index_is_noted(run_json):
    files.save_safetensors("part", {"w": np.array([3.0])})
    files.save_safetensors("consolidated", {"weight": np.array([4.0])})
    Path("model.safetensors.index.json").write_text('{"weight_map": {"w": "part.safetensors"}}')
    code, document, err = run_json("stats", ".")
    assert (code, document["files"][0]["total"]["norm2"]) == (0, 5)
    assert "note: no index names consolidated.safetensors;" in err


@pytest.mark.parametrize("suffix", ["npy", "npz", "safetensors", "gguf", "onnx"])
def test_a_clone_without_its_large_files_is_explained(run, suffix):
    Path(f"m.{suffix}").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    code, _, err = run("stats", f"m.{suffix}")
    assert code == 2
    assert "git lfs pull" in err


@pytest.mark.parametrize("version", [2, 3])
def test_packed_zarr_values_are_noted(run_json, version):
    array = zarr.create_array("heat.zarr", data=np.array([10, 30], "i2"), zarr_format=version)
    array.attrs["scale_factor"] = 0.1
    code, document, err = run_json("stats", "heat.zarr")
    assert (code, document["files"][0]["total"]["mean"]) == (0, 20)
    assert "note: 'heat' is read as stored, without its scale_factor" in err


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("fill", "wanted"), [(-9999.0, -9995 / 3), (0.0, 4 / 3), (np.nan, 2), (None, 2)]
)
def test_a_fill_value_of_xarray_is_noted_unless_it_is_nan(means, version, fill, wanted):
    data = xarray.Dataset({"rain": ("t", np.float32([1, np.nan, 3]))})
    encoding = {"rain": {"_FillValue": fill}}
    data.to_zarr("x.zarr", zarr_format=version, encoding=encoding, consolidated=False)
    note = "ndfold: x.zarr: note: 'rain' is read as stored, without its _FillValue"
    note += "; --decode applies _FillValue\n"
    assert means("x.zarr") == (0, {"rain": wanted}, note if wanted != 2 else "")
