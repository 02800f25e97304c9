"""Models of several files, of which some are missing, repeated or read alone."""

import json
import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
import zarr

from harness import files

TENSORS = {"a": np.float32([1, 3]), "b": np.float32([4, 6]), "c": np.float32([7])}
MEANS = {"a": 2, "b": 5, "c": 7}


@pytest.fixture(autouse=True)
def _folder(run):  # noqa: ARG001
    Path("model").mkdir()


def write_shards(stems, index=None):
    for name, stem in zip(TENSORS, stems, strict=True):
        files.save_safetensors(f"model/{stem}", {name: TENSORS[name]})
    places = {name: f"{stem}.safetensors" for name, stem in zip(TENSORS, stems, strict=True)}
    if index:
        Path("model", index).write_text(json.dumps({"weight_map": places}))
    return [Path("model", place) for place in places.values()]


def write_parts(stem="model/m", tensors=TENSORS, **options):
    files.save_gguf(stem, tensors, split_max_tensors=1, **options)
    return sorted(Path().glob(f"{stem}-*.gguf"))


@pytest.mark.parametrize("index", ["index", "index.fp16", "fp16.index"])
def test_any_index_finds_a_missing_shard(means, index):
    shards = write_shards("xyz", f"model.safetensors.{index}.json")
    assert means("model") == (0, MEANS, "")
    shards[1].unlink()
    for path in ("model", f"model/model.safetensors.{index}.json"):
        code, found, err = means(path, "--name", "[ac]")
        assert (code, found) == (2, {"a": 2, "c": 7})
        assert "shard 'y.safetensors': No such file" in err


@pytest.mark.parametrize(
    ("stem", "numbers", "lost"),
    [
        ("model-{:05}-of-00003", (1, 2, 3), 0),
        ("model.fp16-{:05}-of-000003", (1, 2, 3), 2),
        ("model-{:05}-of-00003.fp16", (1, 2, 3), 1),
        ("model-{:05}-of-00003", (0, 1, 2), 2),
        ("model-{:05}-of-00002", (0, 1, 2), 1),
    ],
)
def test_numbers_find_a_missing_shard_without_an_index(means, stem, numbers, lost):
    shards = write_shards([stem.format(number) for number in numbers])
    assert means("model") == (0, MEANS, "")
    code, found, err = means(shards[0])
    assert (code, found, "note: it is only one shard" in err) == (0, {"a": 2}, True)
    shards[lost].unlink()
    code, found, err = means("model")
    assert (code, len(found)) == (2, 2)
    assert err.endswith(f"parts: {shards[lost].name}\n")


def test_an_index_outranks_the_numbers(means):
    write_shards([f"m-{n}-of-9" for n in (1, 2, 9)], "m.safetensors.index.json")
    code, found, err = means("model")
    assert (code, found, "note: it lacks 6 of 9 parts" in err) == (0, MEANS, True)


def test_the_copy_that_the_index_names_counts(means):
    shards = write_shards("xyz", "m.safetensors.index.json")
    files.save_safetensors("model/x", {"a": TENSORS["a"], "b": np.float32([np.nan])})
    files.save_safetensors("model/z", {"c": TENSORS["c"], "b": np.float32([0])})
    for path in ("model", "model/m.safetensors.index.json"):
        code, found, err = means(path, "--check")
        assert (code, found) == (0, MEANS)
        assert err.count("note: the index puts 'b' in another shard") == 2
    shards[1].unlink()
    assert means("model")[:2] == (2, {"a": 2, "c": 7})


def test_two_variants_are_not_mixed(means):
    write_shards("xyz", "m.safetensors.index.json")
    variant = write_shards("uvw", "m.safetensors.index.fp16.json")
    code, _, err = means("model")
    assert (code, "give one index" in err) == (2, True)
    for shard in variant:
        shard.unlink()
    code, found, err = means("model")
    assert (code, found, "note: the folder has none of the shards" in err) == (0, MEANS, True)
    Path("model/m.safetensors.index.json").unlink()
    Path("model/x.safetensors").unlink()
    assert means("model")[0] == 2


@pytest.mark.parametrize("small_first_shard", [False, True])
def test_a_split_gguf_is_a_folder_and_each_part_is_noted(run, means, small_first_shard):
    parts = write_parts(small_first_shard=small_first_shard)
    assert means("model", "--check") == (0, MEANS, "")
    assert run("diff", "model", files.save_npz("x", TENSORS))[0] == 0
    for number, part in enumerate(parts, 1):
        code, found, err = means(part, "--check")
        assert (code, len(found)) == (0, not (small_first_shard and number == 1))
        assert f"note: it is only part {number} of {len(parts)} of a split model" in err
        part.rename("aside")
        code, _, err = means("model")
        assert (code, err) == (2, f"ndfold: model: it lacks 1 of {len(parts)} parts: {part.name}\n")
        Path("aside").rename(part)


def test_gguf_parts_that_do_not_belong_together(means):
    parts = write_parts()
    files.save_gguf("model/projector", {"p": np.float32([1])})
    code, found, err = means("model")
    assert (code, found, err.endswith("are read, not projector.gguf\n")) == (0, MEANS, True)

    files.save_gguf("other", {name: np.float32([1]) for name in "uvwxyz"}, split_max_tensors=2)
    for stranger, cause in [
        ("other-00002-of-00003.gguf", "and its parts 4"),
        ("other-00003-of-00003.gguf", "it is part 3 of 3, but is not named so"),
    ]:
        shutil.copy(stranger, parts[1])
        code, _, err = means("model")
        assert (code, cause in err) == (2, True)

    write_parts("model/n")
    code, _, err = means("model")
    assert (code, "holds 2 GGUF models" in err) == (2, True)


def test_a_lone_gguf_in_a_folder_must_be_whole(means):
    files.save_gguf("model/m", TENSORS)
    assert means("model") == (0, MEANS, "")
    write_parts("m")[0].rename("model/m.gguf")
    code, _, err = means("model")
    assert (code, "it is part 1 of 3" in err) == (2, True)


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize(("version", "metadata"), [(2, ".zarray"), (3, "zarr.json")])
def test_a_zarr_array_that_is_lost_in_part_or_whole(means, version, metadata):
    path = files.save_zarr("x", {"a": TENSORS["a"], "g/b": TENSORS["b"]}, version)
    zarr.consolidate_metadata(path)
    Path(path, "g/b", metadata).unlink()
    code, found, err = means(path)
    assert (code, found, "node 'g/b': it has chunks, but not" in err) == (2, {"a": 2}, True)
    shutil.rmtree(f"{path}/g/b")
    code, found, err = means(path)
    assert (code, found, "it lacks array 'g/b'" in err) == (2, {"a": 2}, True)


@pytest.mark.parametrize(
    ("options", "chunk"),
    [
        ({"zarr_format": 2, "chunks": (1, 2)}, "1.0"),
        ({"chunks": (1, 2)}, "c/1/0"),
        ({"chunks": (1, 1), "shards": (1, 2)}, "c/1/0"),
    ],
)
def test_check_notes_zarr_chunks_that_are_not_stored(means, options, chunk):
    zarr.create_array("w", data=np.full((2, 2), 4.0), **options)
    assert means("w", "--check") == (0, {"w": 4}, "")
    os.truncate(f"w/{chunk}", 0)
    assert means("w")[:2] == (2, {"w": None})
    Path("w", chunk).unlink()
    assert means("w") == (0, {"w": 2}, "")
    code, _, err = means("w", "--check")
    assert (code, "note: 'w' has only 1 of its 2 files of chunks" in err) == (0, True)


def test_more_files_than_descriptors(run):
    tensors = {f"t{number}": np.float32([number]) for number in range(60)}
    write_parts(tensors=tensors)
    options = {"save_as_external_data": True, "all_tensors_to_one_file": False, "size_threshold": 0}
    paths = [files.save_folder("shards", tensors), files.save_onnx("x", tensors, **options)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    lowest_free = os.open(os.devnull, os.O_RDONLY)
    os.close(lowest_free)
    resource.setrlimit(resource.RLIMIT_NOFILE, (lowest_free + 40, limits[1]))
    try:
        codes = [run("diff", "model", path)[0] for path in paths]
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert codes == [0, 0]
