"""Loading a PyTorch checkpoint with torch's own loader, which runs none of its code."""

import pickle
import re
import sys
import warnings
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from ndfold._readers.archives import check_sum, data_start
from ndfold._readers.errors import FormatError, decoding, import_extra, within
from ndfold._readers.mapping import MappedFile

# In older ones, a crafted file gets past `weights_only`: CVE-2025-32434 and CVE-2026-24747.
_OLDEST_SAFE = (2, 10)
_REQUIREMENT = "torch>={}.{}".format(*_OLDEST_SAFE)
_ZIP_MAGIC = b"PK\x03\x04"
# The format before zip archives starts with a pickle of this number.
_LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")


class Member(NamedTuple):
    """The bytes of a storage in our own mapping of the file."""

    data: memoryview
    audit: Callable[[], None]


class Loaded(NamedTuple):
    """What was saved."""

    torch: Any
    value: object
    members: dict[int, Member]
    """By the address of each storage that torch mapped. Its mapping kills a process that reads it
    after the file has shrunk, so the values are read from ours."""


def load(path: Path, file: MappedFile) -> Loaded:
    """Map the file if its storages can be used as they lie, and else read it whole."""
    if file.data[: len(_ZIP_MAGIC)] == _ZIP_MAGIC:
        members = _mappable_storages(path, file)
    elif _LEGACY_MAGIC in bytes(file.data[:32]):
        members = None
    else:
        raise FormatError("not a PyTorch checkpoint: it does not start as one")
    torch, storages = _safe_torch(), []

    def keep_on_cpu(storage: Any, _device: str) -> Any:
        storages.append(storage)
        return storage

    with decoding("PyTorch checkpoint"), warnings.catch_warnings(action="ignore"):
        try:
            # No environment variable overrides a `weights_only` that is given.
            value = torch.load(path, keep_on_cpu, weights_only=True, mmap=members is not None)
        except pickle.UnpicklingError as error:
            raise FormatError(_refusal(str(error))) from None
    return Loaded(torch, value, _matched(file, storages, members) if members is not None else {})


def _safe_torch() -> Any:
    torch = import_extra("torch", _REQUIREMENT)
    if tuple(map(int, re.findall(r"\d+", torch.__version__)[:2])) < _OLDEST_SAFE:
        raise FormatError(
            f"this format needs `pip install '{_REQUIREMENT}'`, since torch {torch.__version__} "
            "can be made to run code from a file"
        )
    return torch


def _refusal(message: str) -> str:
    """The cause, without torch's advice to turn the protection off."""
    if named := re.search(r"GLOBAL (\S+)", message):
        return (
            f"it needs {named[1]:.200}, and no code that a file names is run; "
            "save only tensors, such as a state_dict"
        )
    cause = message.rpartition("WeightsUnpickler error:")[2].strip().partition("\n")[0]
    return f"torch's weights_only loader refuses it: {cause:.200}"


def _mappable_storages(path: Path, file: MappedFile) -> list[zipfile.ZipInfo] | None:
    """None if another program compressed them, which torch would map all the same, or swapped."""
    with decoding("or truncated PyTorch checkpoint"), zipfile.ZipFile(path) as archive:
        members = {x.filename.partition("/")[2]: x for x in archive.infolist() if not x.is_dir()}
        if "constants.pkl" in members:
            raise FormatError(
                "a TorchScript archive holds code, and is not read; save a state_dict"
            )
        if "data.pkl" not in members:
            raise FormatError("not a PyTorch checkpoint: the archive has no data.pkl")
        if any(x.compress_type != zipfile.ZIP_STORED for x in members.values()):
            if damaged := archive.testzip():
                raise FormatError(f"member {damaged!r:.200} does not match its checksum")
            return None
        with within("member", "data.pkl"):
            _audit(file, members["data.pkl"])
        order = members.get("byteorder")
        if (bytes(_bytes_of(file, order)) if order else b"little") != sys.byteorder.encode():
            return None
        return [x for name, x in members.items() if name.startswith("data/") and x.file_size]


def _bytes_of(file: MappedFile, member: zipfile.ZipInfo) -> memoryview:
    return file.data[data_start(file, member) :][: member.file_size]


def _audit(file: MappedFile, member: zipfile.ZipInfo) -> None:
    if member.CRC:  # torch can be told to write none.
        check_sum(file, member)


def _matched(
    file: MappedFile, storages: list[Any], members: list[zipfile.ZipInfo]
) -> dict[int, Member]:
    """The storages lie in torch's mapping as the members lie in the file."""
    with decoding("PyTorch checkpoint"):
        starts = {data_start(file, member): member for member in members}
    sizes = {storage.data_ptr(): storage.nbytes() for storage in storages if storage.nbytes()}
    base = min(sizes, default=0) - min(starts, default=0)
    if sizes != {base + start: member.file_size for start, member in starts.items()}:
        raise FormatError("its tensors do not match the data in the archive")
    return {
        base + start: Member(_bytes_of(file, member), cache(partial(_audit, file, member)))
        for start, member in starts.items()
    }
