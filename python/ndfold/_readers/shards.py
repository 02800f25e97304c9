"""Checkpoints in several `.safetensors` or PyTorch files, and their indexes."""

import os
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from ndfold._readers.errors import FormatError, note, within
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile
from ndfold._readers.numbering import missing_parts, place_of
from ndfold._readers.paths import beside
from ndfold._readers.pytorch import PYTORCH_SUFFIXES, list_pytorch
from ndfold._readers.safetensors import MOST_HEADER_BYTES, list_safetensors, parse_object
from ndfold._readers.stored import StoredTensor

_PLAIN_INDEXES = tuple(f"{x}.index.json" for x in (".safetensors", *PYTORCH_SUFFIXES))
# A variant such as "fp16" stands before or after "index".
_AFTER_SUFFIX = r"(\..+)?\.index(\..+)?\.json"


def is_index(path: Path, suffixes: tuple[str, ...]) -> bool:
    """Whether the name is that of an index of files with one of these suffixes."""
    pattern = f".*({'|'.join(map(re.escape, suffixes))}){_AFTER_SUFFIX}"
    return re.fullmatch(pattern, path.name, re.IGNORECASE) is not None


def read_index(path: Path) -> list[StoredTensor]:
    """Every tensor of every shard that the index names, also those that it does not list."""
    return Checkpoint(path.parent, homes=_homes_in(path)).read()


def _homes_in(index: Path) -> dict[str, Path]:
    """The shard of each tensor."""
    with MappedFile(index) as file:
        if len(file.data) > MOST_HEADER_BYTES:
            raise FormatError(
                f"not an index of safetensors or PyTorch files: it has {len(file.data)} bytes"
            )
        places = parse_object(file.data, "index").get("weight_map")
    if not (places and isinstance(places, dict) and all(type(x) is str for x in places.values())):
        raise FormatError(
            "not an index of safetensors or PyTorch files: it needs a weight_map of file names"
        )
    paths = {}
    for place in sorted(set(places.values())):
        with within("shard", place):
            paths[place] = beside(index, place)
    return {name: paths[place] for name, place in places.items()}


@dataclass
class Checkpoint:
    """Shards, and what indexes say of them."""

    folder: Path
    files: list[Path] = field(default_factory=list)
    """Those that are read even if no index names them."""
    homes: dict[str, Path] = field(default_factory=dict)
    absent_variants: dict[Path, set[str]] = field(default_factory=dict)
    """The tensors of each variant's index that has none of its shards."""
    listing: Listing = field(default_factory=Listing)
    notes: list[str] = field(default_factory=list)
    """They are made only if the checkpoint as a whole has no fault, which they would repeat."""

    @classmethod
    def of_folder(cls, folder: Path, files: list[Path], indexes: list[Path]) -> Self:
        """Indexes, or else the numbers in their names, say which shards must be there."""
        self = cls(folder, files)
        for index in indexes:
            with self.listing.part("index", index.name):
                self._follow(index)
        indexed = set(self.homes.values())
        if indexed and (extra := [x.name for x in files if x not in indexed]):
            # It may be the same model under other names, which would count twice.
            self.notes.append(
                f"no index names {', '.join(extra):.200}; give an index to read only its shards"
            )
        vouched = {place[0] for place in map(place_of, indexed) if place}
        unvouched = [x for x in files if (place := place_of(x)) and place[0] not in vouched]
        self.listing.blame(missing_parts(unvouched))
        # An index may have been rewritten to leave a part out, as a pruned model's is.
        named = [x for x in {*files, *indexed} if (place := place_of(x)) and place[0] in vouched]
        self.notes += [f"{cause}, which no index names" for cause in missing_parts(named)]
        return self

    @property
    def shards(self) -> list[Path]:
        """All the files to read."""
        return list(dict.fromkeys([*self.files, *sorted(set(self.homes.values()))]))

    def read(self) -> list[StoredTensor]:
        """The tensors of all the shards, each name once."""
        found: dict[str, Path] = {}
        unreadable = set()
        for shard in self.shards:
            is_pytorch = shard.suffix.lower() in PYTORCH_SUFFIXES
            read = partial(list_pytorch if is_pytorch else list_safetensors, shard)
            if (tensors := self.listing.tensors_in("shard", self._place(shard), read)) is None:
                unreadable.add(shard)
            else:
                self._take(shard, tensors, found)
        for name, home in self.homes.items():
            if name not in found and home not in unreadable:
                self._blame(home, f"it lacks tensor {name!r:.200}, which the index puts there")
        # A download of one variant often brings the indexes of all.
        for index, names in self.absent_variants.items():
            cause = f"the folder has none of the shards that {index.name:.200} names"
            if names <= found.keys():
                self.notes.append(cause)
            else:
                self.listing.blame([cause])
        if all(fault.tensor is not None for fault in self.listing.faults):
            for message in self.notes:
                note(message)
        return self.listing.whole()

    def _follow(self, index: Path) -> None:
        homes = _homes_in(index)
        is_variant = not index.name.lower().endswith(_PLAIN_INDEXES)
        if is_variant and not any(map(os.path.lexists, set(homes.values()))):
            self.absent_variants[index] = set(homes)
            return
        for name, home in homes.items():
            if (other := self.homes.get(name, home)) != home:
                raise FormatError(
                    f"another index puts tensor {name!r:.200} in {self._place(other)!r:.200}; "
                    "give one index to read only its shards"
                )
        self.homes |= homes

    def _take(self, shard: Path, tensors: list[StoredTensor], found: dict[str, Path]) -> None:
        superseded = []
        for tensor in tensors:
            if self.homes.get(tensor.name, shard) != shard:
                superseded.append(tensor.name)
            elif (first := found.setdefault(tensor.name, shard)) != shard:
                cause = f"tensor {tensor.name!r:.200} is also in {self._place(first)!r:.200}"
                self._blame(shard, cause)
            else:
                self.listing.tensors.append(tensor)
        if superseded:
            self.notes.append(
                f"the index puts {', '.join(map(repr, superseded)):.200} in another shard, so the "
                f"copy in {self._place(shard):.200} does not count"
            )

    def _blame(self, shard: Path, cause: str) -> None:
        self.listing.blame([f"shard {self._place(shard)!r:.200}: {cause}"])

    def _place(self, shard: Path) -> str:
        return str(shard.relative_to(self.folder))
