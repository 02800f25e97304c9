"""A folder that holds one model."""

import re
from pathlib import Path

from ndfold._readers.errors import FormatError, note
from ndfold._readers.gguf import read_gguf_parts
from ndfold._readers.numbering import place_of
from ndfold._readers.pytorch import PYTORCH_SUFFIXES
from ndfold._readers.shards import Checkpoint, is_index
from ndfold._readers.stored import StoredTensor

_WEIGHTS = (
    *(".safetensors", ".gguf", ".npy", ".npz", ".onnx", ".zarr"),
    *(*PYTORCH_SUFFIXES, ".h5"),
)
# The names that Hugging Face's libraries give to a model's own files.
_MODEL = re.compile(r"(.*pytorch|adapter)_model([-.].*)?\.bin", re.IGNORECASE)
# What a trainer saves beside the model.
_TRAINING = re.compile(r"(optimizer|scheduler|scaler|rng_state|training_args)(_\d+)?\.\w+")


def read_folder(path: Path) -> list[StoredTensor]:
    """Its `.safetensors` files, or else the parts of its GGUF model, or else its PyTorch files."""
    # macOS leaves a "._" file of attributes beside each one that it copies to another disk.
    entries = sorted(x for x in path.iterdir() if not x.name.startswith("._"))
    shards = [x for x in entries if x.name.lower().endswith(".safetensors")]
    indexes = [x for x in entries if is_index(x, (".safetensors",))]
    if shards or indexes:
        checkpoint = Checkpoint.of_folder(path, shards, indexes)
        _note_others(entries, set(checkpoint.shards), "the folder's own .safetensors files")
        return checkpoint.read()
    if ggufs := [x for x in entries if x.name.lower().endswith(".gguf")]:
        parts = list(filter(place_of, ggufs)) or ggufs
        _note_others(entries, set(parts), "the files of one GGUF model")
        return read_gguf_parts(parts)
    shards = [x for x in entries if x.suffix.lower() in PYTORCH_SUFFIXES and not x.is_dir()]
    indexes = [x for x in entries if is_index(x, PYTORCH_SUFFIXES)]
    if shards or indexes:
        model = [x for x in shards if _MODEL.fullmatch(x.name)]
        if not (model or indexes):
            model = [x for x in shards if not _TRAINING.fullmatch(x.name)] or shards
        checkpoint = Checkpoint.of_folder(path, model, indexes)
        _note_others(entries, set(checkpoint.shards), "the PyTorch files of the model")
        return checkpoint.read()
    raise FormatError(
        "the folder is not a Zarr store, and has no .safetensors file or .gguf file, "
        "nor a PyTorch checkpoint"
    )


def _note_others(entries: list[Path], read: set[Path], what: str) -> None:
    def holds_other_weights(entry: Path) -> bool:
        files = [entry, *entry.glob("*")]
        return any(x.suffix.lower() in _WEIGHTS and x not in read for x in files)

    if others := [x.name for x in entries if holds_other_weights(x)]:
        note(f"only {what} are read, not {', '.join(others):.200}")
