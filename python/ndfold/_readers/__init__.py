"""Files of tensors, mapped or streamed. A format is one module and one row of `READERS`."""

from collections.abc import Callable
from pathlib import Path

from ndfold._readers.errors import FormatError, LeftOutWarning
from ndfold._readers.folder import read_folder
from ndfold._readers.gguf import read_gguf
from ndfold._readers.hdf5 import HDF5_SUFFIXES, NETCDF_SUFFIXES, read_hdf5_or_netcdf
from ndfold._readers.listing import salvaged
from ndfold._readers.npy import read_npy
from ndfold._readers.npz import read_npz
from ndfold._readers.onnx import read_onnx
from ndfold._readers.pytorch import PYTORCH_SUFFIXES, read_pytorch
from ndfold._readers.safetensors import read_safetensors
from ndfold._readers.shards import read_index
from ndfold._readers.stored import StoredTensor
from ndfold._readers.zarr import read_zarr
from ndfold._readers.zarr_store import is_zarr

__all__ = ["FORMATS", "FormatError", "LeftOutWarning", "StoredTensor", "read"]

READERS: dict[str, Callable[[Path], list[StoredTensor]]] = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".safetensors": read_safetensors,
    ".json": read_index,
    ".gguf": read_gguf,
    ".onnx": read_onnx,
    **dict.fromkeys((*PYTORCH_SUFFIXES, ".pth.tar"), read_pytorch),
    **dict.fromkeys((*NETCDF_SUFFIXES, *HDF5_SUFFIXES), read_hdf5_or_netcdf),
}

FORMATS = (
    "a .npy, .npz, .safetensors, .gguf or .onnx file, a PyTorch checkpoint (.pt, .pth, .bin), "
    "a NetCDF (.nc) or HDF5 (.h5) file, an index or folder of shards, or a Zarr folder"
)


def read(path: Path) -> list[StoredTensor]:
    """Every tensor of a file or folder, in its own order.

    Raises OSError or FormatError. A DamageError still has the tensors that could be found.
    """
    listing = salvaged(lambda: _reader_of(path)(path))
    by_name: dict[str, StoredTensor] = {}
    for tensor in listing.tensors:
        if by_name.setdefault(tensor.name, tensor) is not tensor:
            listing.blame([f"tensor {tensor.name!r:.200} appears twice"])
    listing.tensors = list(by_name.values())
    return listing.whole()


def _reader_of(path: Path) -> Callable[[Path], list[StoredTensor]]:
    if is_zarr(path):
        return read_zarr
    for suffix in (path.suffix, "".join(path.suffixes[-2:])):
        if suffix.lower() in READERS:
            return READERS[suffix.lower()]
    if path.is_dir():
        return read_folder
    path.stat()  # A mistyped name is the likelier cause.
    raise FormatError(f"not {FORMATS}")
