"""PyTorch checkpoints, written by torch."""

import json
import os
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ndfold as nf
from harness import files
from harness.compare import assert_same_bits
from harness.figures import assert_reads
from ndfold._readers import FormatError, read
from ndfold._readers.blocks import blocks
from ndfold._readers.elements import dtype_named

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.usefixtures("run", "small_blocks")

X = torch.randn(6, 5, 4, generator=torch.Generator().manual_seed(0))
FORMS = pytest.mark.parametrize("is_zip", [True, False], ids=["zip", "legacy"])


def save(value, path="x.pt", is_zip=True):
    torch.save(value, path, _use_new_zipfile_serialization=is_zip)
    return path


def array_of(x):
    x, dtype = x.detach().resolve_neg(), dtype_named(str(x.dtype).removeprefix("torch."))
    return x.float().numpy().astype(dtype) if dtype.isbuiltin != 1 else x.numpy()


def rewrite(path, change=lambda _, data: data, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as archive:
        members = {name: change(name, archive.read(name)) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)


@FORMS
def test_a_training_checkpoint_with_tied_weights(is_zip):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Embedding(9, 4), torch.nn.Linear(4, 9, bias=False))
    model[1].weight = model[0].weight
    optimiser = torch.optim.Adam(model.parameters())
    model(torch.arange(9)).square().sum().backward()
    optimiser.step()
    saved = {"model": model.state_dict(), "optimiser": optimiser.state_dict(), "epoch": 3}
    saved["more"] = [(model[0].weight, None)]
    wanted = {f"model.{name}": x for name, x in model.state_dict().items()}
    wanted |= {f"optimiser.state.0.{k}": x for k, x in optimiser.state[model[0].weight].items()}
    wanted["more.0.0"] = model[0].weight
    err = assert_reads(save(saved, "x.pth", is_zip), {k: array_of(x) for k, x in wanted.items()})
    assert "not tensors are left out, in optimiser.param_groups, epoch" in err
    assert "each name: model.1.weight is model.0.weight, more.0.0 is model.0.weight;" in err


@FORMS
def test_views_and_dtypes(run, is_zip):
    tensors = {
        "part": X[2:, 1::2],
        "turned": X.permute(2, 0, 1),
        "columns": X[1].T,
        "repeated": X[1, 1].expand(3, 4),
        "negated": torch.complex(X, X * 2).conj().imag.flatten()[:9]._neg_view(),
        "0-d": X[3, 2, 1],
        "empty": torch.empty(0, 3),
        "flags": X > 0,
        "long": torch.tensor([2**62 + 1]),
        **{name: X.to(getattr(torch, name))[1:] for name in ("float16", "bfloat16", "float64")},
    }
    if is_zip:  # torch cannot load float8 from the other format.
        tensors |= {name: X.to(getattr(torch, name)) for name in ("float8_e4m3fn", "float8_e5m2")}
    path = save(tensors, "x.bin", is_zip)
    loaded = torch.load(path)
    assert_reads(path, {name: array_of(x) for name, x in loaded.items()})
    assert run("reduce", "sum", path, "--name=turned", "--axis", 1, "-o", "m")[0] == 0
    assert_same_bits(np.load("m"), nf.sum(tensors["turned"].numpy(), axis=1))


def test_a_bare_tensor_pairs_with_an_array(run):
    np.save("y.npy", X.numpy())
    assert run("diff", save(X), "y.npy")[0] == 0


@FORMS
def test_a_file_from_a_gpu(monkeypatch, is_zip):
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda _: "cuda:3")
        path = save({"w": X}, is_zip=is_zip)
    assert b"cuda:3" in Path(path).read_bytes()
    assert_reads(path, {"w": X.numpy()})


def test_archives_that_cannot_be_mapped():
    rewrite(save({"w": X}), compression=zipfile.ZIP_DEFLATED)
    assert_reads("x.pt", {"w": X.numpy()})
    swapped = {"x/byteorder": b"big", "x/data/0": X.numpy().astype(">f4").tobytes()}
    rewrite(save({"w": X}), swapped.get)
    assert_reads("x.pt", {"w": X.numpy()})


@pytest.mark.filterwarnings("ignore")
def test_other_kinds_of_tensor_are_refused_by_name(means):
    odd = {
        "sparse_coo float32": X.to_sparse(),
        "qint8": torch.quantize_per_tensor(X, 0.1, 0, torch.qint8),
        "meta float32": X.to("meta"),
        "nested float32": torch.nested.nested_tensor([X[0], X[1, :2]]),
        "complex64": torch.complex(X, X),
    }
    code, found, err = means(save(odd | {"w": torch.ones(2)}))
    assert (code, found) == (2, dict.fromkeys(odd) | {"w": 1})
    assert f"unsupported dtype {', '.join(odd)} in 5 tensors" in err


class Marking:
    def __reduce__(self):
        return exec, ("open('marker', 'w').close()",)


@FORMS
def test_no_code_runs(means, monkeypatch, is_zip):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")
    code, _, err = means(save({"w": X, "hook": Marking()}, is_zip=is_zip))
    assert (code, err.count("\n"), Path("marker").exists()) == (2, 1, False)
    assert "exec, and no code that a file names is run" in err
    torch.load("x.pt", weights_only=False)
    assert Path("marker").exists()


@pytest.mark.filterwarnings("ignore")
def test_torchscript_is_refused(means):
    torch.jit.script(torch.nn.Identity()).save("x.pt")
    code, _, err = means("x.pt")
    assert (code, "TorchScript archive holds code" in err) == (2, True)


def test_an_unsafe_or_missing_torch_gets_one_line(means, monkeypatch):
    path = save({"w": X})
    monkeypatch.setattr(torch, "__version__", "2.9.1+cpu")
    monkeypatch.setattr(torch, "load", pytest.fail)
    for module in (torch, None):
        monkeypatch.setitem(sys.modules, "torch", module)
        code, _, err = means(path)
        assert (code, err.count("\n"), "pip install 'torch>=2.10'" in err) == (2, 1, True)


def test_indexes_and_folders(means):
    Path("m").mkdir()
    places = {name: f"pytorch_model-0000{n}-of-00002.bin" for n, name in enumerate("ab", 1)}
    for number, (name, place) in enumerate(places.items()):
        save({name: torch.tensor([number])}, f"m/{place}")
    save(Marking(), "m/training_args.bin")
    note = "ndfold: m: note: only the PyTorch files of the model are read, not training_args.bin\n"
    assert means("m") == (0, {"a": 0, "b": 1}, note)
    index = Path("m/pytorch_model.bin.index.json")
    index.write_text(json.dumps({"weight_map": places}))
    assert means("m") == (0, {"a": 0, "b": 1}, note)
    assert means(index) == (0, {"a": 0, "b": 1}, "")
    assert "only one shard" in means(f"m/{places['a']}")[2]
    Path("m", places["b"]).unlink()
    assert means("m")[:2] == (2, {"a": 0})
    files.save_safetensors("m/model", {"c": np.ones(1)})
    assert means("m")[:2] == (0, {"c": 1})


def test_what_a_trainer_saves_is_not_part_of_the_model(means):
    Path("m").mkdir()
    save({"moment": torch.ones(1)}, "m/optimizer.pt")
    assert means("m") == (0, {"moment": 1}, "")
    save({"cpu": torch.get_rng_state()}, "m/rng_state_0.pth")
    code, found, err = means(Path(save({"w": torch.ones(1)}, "m/model.pt")).parent)
    assert (code, found, "not optimizer.pt, rng_state_0.pth" in err) == (0, {"w": 1}, True)


def test_the_name_of_a_checkpoint_in_torchs_examples():
    assert_reads(save({"w": X}, "best.PTH.tar"), {"w": X.numpy()})


@FORMS
def test_a_cut_file_gets_one_line(means, is_zip):
    data = Path(save({"w": X}, is_zip=is_zip)).read_bytes()
    for length in (*range(1, len(data), 97), len(data) - 1):
        Path("x.pt").write_bytes(data[:length])
        code, found, err = means("x.pt")
        assert (code, found, err.count("\n")) == (2, {}, 1), length


def test_damage(means):
    tensors = {"w": X, "v": torch.ones(99)}
    rewrite(save(tensors), lambda name, data: data[:-8] if name == "x/data/0" else data)
    assert means("x.pt")[:2] == (2, {})
    data = Path(save(tensors)).read_bytes()
    Path("x.pt").write_bytes(data.replace(X.numpy().tobytes()[:8], bytes(8)))
    code, found, err = means("x.pt", "--check")
    assert (code, found, "checksum" in err) == (2, {"w": None, "v": 1}, True)
    Path("x.pt").write_bytes(data.replace(b"\1\0\0\0w", b"\1\0\0\0u"))
    assert "member 'data.pkl'" in means("x.pt")[2]


def test_lists_in_a_circle_and_names_that_meet(means):
    circle = [X]
    circle.append(circle)
    assert "in a circle" in means(save(circle))[2]
    assert "'a.b' appears twice" in means(save({"a": {"b": X}, "a.b": -X}))[2]


def test_a_mapped_file_that_shrinks_is_an_error(tmp_path):
    path = save({"w": torch.ones(9999)}, tmp_path / "x.pt")
    (tensor,) = read(path)
    assert tensor.source.is_mapped
    os.truncate(path, 100)
    assert tensor.source.open()((slice(9000, 9999),)).sum() == 0
    with pytest.raises(FormatError, match="shrank"):
        list(blocks(tensor.shape, tensor.source))
