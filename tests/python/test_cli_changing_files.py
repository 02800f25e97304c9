"""Files that shrink, change or are replaced while a command reads them."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest

import ndfold as nf
from harness import files
from ndfold._cli import diff, reduce, stats
from ndfold._readers import FormatError, gguf_header, read
from ndfold._readers.mapping import MappedFile

X = np.random.default_rng(0).integers(1, 8, (64, 4096)).astype("f4")


def save_quantised(stem, tensors):
    kind = gguf.GGMLQuantizationType.Q8_0
    return files.save_gguf(stem, {"w": gguf.quantize(tensors["w"], kind)}, {"w": kind})


def save_packed_onnx(stem, tensors):
    return files.save_external_onnx(stem, {"w": tensors["w"].astype(ml_dtypes.int4)})


HOLDERS = {
    files.save_npy: "x.npy",
    files.save_npz: "x.npz",
    files.save_compressed_npz: "x.npz",
    files.save_safetensors: "x.safetensors",
    files.save_index: "x/00.safetensors",
    files.save_gguf: "x.gguf",
    save_quantised: "x.gguf",
    files.save_external_onnx: "x.data",
    save_packed_onnx: "x.data",
}


@pytest.fixture
def once_listed(monkeypatch):
    """Takes a function to call when a command has listed its tensors, and is about to read them."""

    def arrange(action):
        @contextmanager
        def progress_bar(*_):
            action()
            yield lambda _: None

        for command in (stats, diff, reduce):
            monkeypatch.setattr(command, "progress_bar", progress_bar)

    return arrange


@pytest.mark.parametrize("save", HOLDERS)
@pytest.mark.parametrize("lost", [1, 100_000], ids=["within its last page", "whole pages"])
@pytest.mark.parametrize(
    "command", ["stats --check {}", "diff whole.npy {}", "reduce argmax {} --axis 0 -o out.npy"]
)
def test_a_file_that_shrinks(run, once_listed, save, lost, command):
    np.save("whole.npy", X)
    path, holder = save("x", {"w": X}), Path(HOLDERS[save])
    once_listed(lambda: os.truncate(holder, holder.stat().st_size - lost))
    nf.set_num_threads(3)
    code, _, err = run(*command.format(path).split())
    (line,) = err.splitlines()
    assert (code, Path("out.npy").exists()) == (2, False)
    assert line.startswith(f"ndfold: {path}: tensor ")
    assert line.endswith("the file shrank while it was read")


def test_the_other_shards_are_still_read(means, once_listed):
    path = files.save_index("x", {"a": X, "b": np.float32([1, 3])})
    once_listed(lambda: os.truncate("x/00.safetensors", 0))
    assert means(path)[:2] == (2, {"a": None, "b": 2})


def test_a_file_that_is_written_again_in_place(means, once_listed):
    np.save("x.npy", X)
    os.utime("x.npy", (0, 0))
    once_listed(lambda: np.save("x.npy", -X))
    code, _, err = means("x.npy")
    assert (code, "the file changed while it was read" in err) == (2, True)


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_file_that_is_deleted_or_replaced_is_read_as_it_was(means, once_listed, is_replaced):
    np.save("x.npy", [1, 3])
    np.save("new.npy", [5])
    once_listed(lambda: Path("new.npy").replace("x.npy") if is_replaced else Path("x.npy").unlink())
    assert means("x.npy") == (0, {"x": 2}, "")


def test_a_file_that_shrinks_under_another_name(means, once_listed):
    np.save("x.npy", X)
    once_listed(lambda: os.truncate(Path("x.npy").rename("moved"), 0))
    code, _, err = means("x.npy")
    assert (code, "the file shrank or its disk failed" in err) == (2, True)


@pytest.mark.usefixtures("run")
@pytest.mark.parametrize(
    "save", [files.save_npy, files.save_onnx, *files.SAVERS[:3], files.save_index, files.save_gguf]
)
def test_a_file_that_shrinks_before_its_header_is_read(monkeypatch, save):
    path = save("x", {"w": X})

    def enter(file):
        os.truncate(path, 0)
        return file

    monkeypatch.setattr(MappedFile, "__enter__", enter)
    with pytest.raises(FormatError, match="shrank"):
        read(Path(path))


@pytest.mark.usefixtures("run")
def test_the_gguf_library_reads_through_our_mapping(monkeypatch):
    path, memmap = Path(files.save_gguf("x", {"w": X})), np.memmap
    monkeypatch.setattr(np, "memmap", lambda *a, **k: (memmap(*a, **k), os.truncate(path, 0))[0])
    with pytest.raises(FormatError, match="shrank"), MappedFile(path) as file:
        gguf_header.read_header(path, file)


ANOTHER_MAPPING = """
import os, pathlib, resource, numpy as np
from ndfold._readers import read
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
ours, theirs = read(pathlib.Path("x.npy")), np.load("x.npy", mmap_mode="r")
os.truncate("x.npy", 0)
theirs.sum()
"""


@pytest.mark.no_sanitizer("it takes the signal itself")
def test_a_bus_error_elsewhere_is_not_swallowed(tmp_path):
    np.save(tmp_path / "x.npy", X)
    finished = subprocess.run([sys.executable, "-c", ANOTHER_MAPPING], cwd=tmp_path, check=False)
    assert finished.returncode == -signal.SIGBUS
