"""The tensors of a PyTorch checkpoint, at any depth of its dicts and lists."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ndfold._readers.elements import RAW_DTYPES, converted, dtype_named
from ndfold._readers.errors import FormatError, decoding, note
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile, slicing
from ndfold._readers.numbering import note_lone_shard
from ndfold._readers.pytorch_loading import Loaded, Member, load
from ndfold._readers.stored import Order, Source, StoredTensor, checked_shape

PYTORCH_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt")

# A small pickle can repeat one list without end.
_MOST_DEPTH = 100
_MOST_VALUES = 10_000_000


def read_pytorch(path: Path) -> list[StoredTensor]:
    """Each is named by the keys and positions that lead to it, joined by dots."""
    listing = list_pytorch(path)
    note_lone_shard(path)
    return listing.whole()


def list_pytorch(path: Path) -> Listing:
    """The same, with the file's faults."""
    listing, first_names, others = Listing(), dict[object, str](), dict[str, None]()
    with MappedFile(path) as file:
        loaded = load(path, file)
        for number, (keys, value) in enumerate(_leaves(loaded.value, ())):
            if number == _MOST_VALUES:
                raise FormatError(f"it holds more than {_MOST_VALUES} values")
            if not isinstance(value, loaded.torch.Tensor):
                if keys and not isinstance(value, list | tuple | dict):
                    others.setdefault(".".join(keys[:2]))
                continue
            name = ".".join(keys) if keys else path.stem
            with listing.part("tensor", name, name), decoding("tensor"):
                tensor = replace(_tensor(loaded, file, name, value), is_named=bool(keys))
                if tensor.source and tensor.size:
                    place = (value.data_ptr(), value.stride(), tensor.shape, tensor.dtype)
                    tensor = replace(tensor, tie=f"{path}:{first_names.setdefault(place, name)}")
                listing.tensors.append(tensor)
    if others:
        note(f"values that are not tensors are left out, in {', '.join(others):.200}")
    return listing


def _leaves(value: object, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if len(keys) > _MOST_DEPTH:
        raise FormatError(f"its dicts and lists are more than {_MOST_DEPTH} deep, or in a circle")
    if not (isinstance(value, dict | list | tuple) and value):
        yield keys, value
        return
    for key, item in dict.items(value) if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, (*keys, str(key)))


def _tensor(loaded: Loaded, file: MappedFile, name: str, value: Any) -> StoredTensor:
    dtype = str(value.dtype).removeprefix("torch.")
    if value.is_nested:
        return StoredTensor(name, (value.size(0),), f"nested {dtype}", None)
    shape = checked_shape(tuple(value.shape))
    if value.is_meta or value.layout != loaded.torch.strided:
        kind = "meta" if value.is_meta else str(value.layout).removeprefix("torch.")
        return StoredTensor(name, shape, f"{kind} {dtype}", None)
    if dtype not in RAW_DTYPES:
        return StoredTensor(name, shape, dtype, None)
    return StoredTensor(name, shape, dtype, _source(loaded, file, value, dtype_named(dtype)))


def _source(loaded: Loaded, file: MappedFile, value: Any, dtype: np.dtype[Any]) -> Source:
    shape, storage = tuple(value.shape), value.untyped_storage()
    if 0 in shape:
        return file.source(0, shape, dtype)
    member = loaded.members.get(storage.data_ptr())
    if member is None:
        in_memory = loaded.torch.empty(0, dtype=loaded.torch.uint8).set_(storage).numpy()
        member = Member(in_memory.data, lambda: None)
    strides = [step * dtype.itemsize for step in value.stride()]
    array = np.ndarray(shape, dtype, member.data, value.storage_offset() * dtype.itemsize, strides)
    order: Order = "F" if np.isfortran(array) else "C"
    read = slicing(array)
    source = Source(lambda: read, dtype, order, True, verify=file.verify, audit=member.audit)
    # torch saves a lazy negation as a flag.
    return converted(source, dtype, lambda x: np.asarray(-x)) if value.is_neg() else source
