"""Checkpoints in several `.safetensors` files, given as their index or their folder."""

import warnings
from pathlib import Path

from ndfold._readers.errors import FormatError, LeftOutWarning, within
from ndfold._readers.mapping import map_file
from ndfold._readers.paths import beside
from ndfold._readers.safetensors import MOST_HEADER_BYTES, parse_object, read_safetensors
from ndfold._readers.stored import StoredTensor

_SHARD = ".safetensors"
_INDEX = ".safetensors.index.json"
_OTHER_WEIGHTS = (".npy", ".npz", ".gguf", ".onnx", ".zarr", ".bin", ".pt", ".pth", ".ckpt", ".h5")


def read_index(path: Path) -> list[StoredTensor]:
    """Every tensor of every shard that the index names, also those that it does not list."""
    return _read_shards(_shards_of(path), path.parent)


def read_folder(path: Path) -> list[StoredTensor]:
    """The folder's `.safetensors` files as one checkpoint. An index says which must be there."""
    # macOS leaves a "._" file of attributes beside each one that it copies to another disk.
    entries = sorted(x for x in path.iterdir() if not x.name.startswith("._"))
    shards: dict[Path, list[str]] = {x: [] for x in entries if x.name.lower().endswith(_SHARD)}
    indexed: set[Path] = set()
    for index in (x for x in entries if x.name.lower().endswith(_INDEX)):
        with within("index", index.name):
            for shard, names in _shards_of(index).items():
                shards.setdefault(shard, []).extend(names)
                indexed.add(shard)
    if not shards:
        raise FormatError("the folder is not a Zarr store, and has no .safetensors file")
    if others := [x.name for x in entries if _may_hold_weights(x, shards)]:
        message = f"only the folder's own .safetensors files are read, not {', '.join(others):.200}"
        warnings.warn(message, LeftOutWarning, stacklevel=1)
    if indexed and (extra := [x.name for x in shards if x not in indexed]):
        # It may be the same model under other names, which would count twice.
        message = f"no index names {', '.join(extra):.200}; give an index to read only its shards"
        warnings.warn(message, LeftOutWarning, stacklevel=1)
    return _read_shards(shards, path)


def _may_hold_weights(entry: Path, shards: dict[Path, list[str]]) -> bool:
    files = [entry, *entry.glob("*")]
    return any(x.suffix.lower() in (_SHARD, *_OTHER_WEIGHTS) and x not in shards for x in files)


def _shards_of(index: Path) -> dict[Path, list[str]]:
    """The names of the tensors that each shard must have."""
    file = map_file(index)
    if len(file) > MOST_HEADER_BYTES:
        raise FormatError(f"not an index of safetensors: it has {len(file)} bytes")
    places = parse_object(file[:], "index").get("weight_map")
    if not isinstance(places, dict) or not all(isinstance(x, str) for x in places.values()):
        raise FormatError("not an index of safetensors: it needs a weight_map of file names")
    paths, shards = {}, dict[Path, list[str]]()
    for place in sorted(set(places.values())):
        with within("shard", place):
            paths[place] = beside(index, place)
        shards[paths[place]] = []
    for name, place in places.items():
        shards[paths[place]].append(name)
    return shards


def _read_shards(shards: dict[Path, list[str]], folder: Path) -> list[StoredTensor]:
    tensors: list[StoredTensor] = []
    homes: dict[str, str] = {}
    for shard, promised in shards.items():
        place = str(shard.relative_to(folder))
        with within("shard", place):
            for tensor in read_safetensors(shard):
                if (home := homes.setdefault(tensor.name, place)) != place:
                    raise FormatError(f"tensor {tensor.name!r:.200} is also in {home!r:.200}")
                tensors.append(tensor)
            for name in promised:
                if homes.get(name) != place:
                    raise FormatError(f"it lacks tensor {name!r:.200}, which the index puts there")
    return tensors
