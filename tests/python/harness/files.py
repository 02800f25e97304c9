"""Files of tensors in each format, written by the makers' libraries, and their exact figures."""

import hashlib
import json
import os
from pathlib import Path

import gguf
import h5py
import netCDF4
import numpy as np
import onnx
import safetensors.numpy
import zarr

from harness.figures import plain


def save_npy(stem, tensors):
    with Path(f"{stem}.npy").open("wb") as file:
        for x in tensors.values():
            np.save(file, x)
    return f"{stem}.npy"


def save_npz(stem, tensors):
    np.savez(f"{stem}.npz", **tensors)
    return f"{stem}.npz"


def save_compressed_npz(stem, tensors):
    np.savez_compressed(f"{stem}.npz", **tensors)
    return f"{stem}.npz"


def save_safetensors(stem, tensors):
    safetensors.numpy.save_file({k: plain(x) for k, x in tensors.items()}, f"{stem}.safetensors")
    return f"{stem}.safetensors"


def save_folder(stem, tensors):
    Path(stem).mkdir()
    for number, name in enumerate(tensors):
        save_safetensors(f"{stem}/{number:02}", {name: tensors[name]})
    return stem


def save_index(stem, tensors):
    index = Path(save_folder(stem, tensors), "model.safetensors.index.json")
    places = {name: f"{number:02}.safetensors" for number, name in enumerate(tensors)}
    index.write_text(json.dumps({"weight_map": places}))
    return str(index)


def save_gguf(stem, tensors, types=None, **options):
    """A tensor that has an entry in `types` is given as its bytes."""
    writer = gguf.GGUFWriter(f"{stem}.gguf", "test", **options)
    writer.add_array("tokens", ["a", "bc"])
    writer.add_array("scores", [1.0, 2.0])
    writer.add_array("nested", [[1], [2, 3]])
    for name, x in tensors.items():
        writer.add_tensor(name, plain(x), raw_dtype=(types or {}).get(name))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return f"{stem}.gguf"


def onnx_model(initializers, nodes=(), **parts):
    return onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", [], [], initializers, **parts))


def save_onnx(stem, tensors, **options):
    protos = [onnx.numpy_helper.from_array(plain(x), name) for name, x in tensors.items()]
    onnx.save(onnx_model(protos), f"{stem}.onnx", **options)
    return f"{stem}.onnx"


def save_external_onnx(stem, tensors):
    options = {"save_as_external_data": True, "location": f"{stem}.data", "size_threshold": 0}
    return save_onnx(stem, tensors, **options)


def save_zarr(stem, tensors, version=3):
    group = zarr.open_group(f"{stem}.zarr", mode="w", zarr_format=version)
    for name, x in tensors.items():
        chunks = tuple(n // 2 + 1 for n in x.shape)
        group.create_array(name, shape=x.shape, dtype=x.dtype, chunks=chunks)[...] = x
    return f"{stem}.zarr"


def save_zarr_2(stem, tensors):
    return save_zarr(stem, tensors, version=2)


def save_hdf5(stem, tensors):
    with h5py.File(f"{stem}.h5", "w", track_order=True) as file:
        for name, x in tensors.items():
            chunks = tuple(n // 2 + 1 for n in x.shape) if x.ndim and x.size else None
            file.create_dataset(name, data=x, chunks=chunks, compression=chunks and "gzip")
    return f"{stem}.h5"


def save_netcdf(stem, tensors, form="NETCDF4", **options):
    with netCDF4.Dataset(f"{stem}.nc", "w", format=form) as file:
        for number, (name, x) in enumerate(tensors.items()):
            axes = [file.createDimension(f"d{number}_{i}", n) for i, n in enumerate(x.shape)]
            file.createVariable(name, plain(x).dtype, axes, **options)[...] = x
    return f"{stem}.nc"


SAVERS = (
    save_npz,
    save_compressed_npz,
    save_safetensors,
    save_folder,
    save_index,
    save_gguf,
    save_onnx,
    save_external_onnx,
    save_zarr,
    save_zarr_2,
    save_hdf5,
)


def add_to_hub_cache(cache, name, data, is_shared, repository="models--org--name"):
    """One file as huggingface_hub 2.8 lays it out. Gives the folder of its snapshot."""
    digest, store = hashlib.sha256(data).hexdigest(), Path(cache, "blobs")
    snapshot = Path(cache, repository, "snapshots", "0" * 40)
    blob = Path(cache, repository, "blobs", digest)
    home = store / digest[:2] / digest if is_shared else blob
    for path in (snapshot / name, blob, home):
        path.parent.mkdir(parents=True, exist_ok=True)
    home.write_bytes(data)
    if is_shared and not blob.exists():
        (store / ".huggingface-shared-blobs").write_text("1\n")
        blob.symlink_to(os.path.relpath(home, blob.parent))
    (snapshot / name).symlink_to(os.path.relpath(blob, (snapshot / name).parent))
    return snapshot
