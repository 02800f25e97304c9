"""`ndfold reduce`: the oracle's bits from any format, and an output that is whole or absent."""

import os
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import pytest
import zarr

from harness import files
from harness.compare import assert_same_bits
from harness.dtypes import F32, F64
from harness.op_table import OPS, named
from harness.reference import Reference
from ndfold._cli import reduction

pytestmark = pytest.mark.usefixtures("small_blocks")

MEAN, STD, MAX, ARGMAX = named("mean", "std", "max", "argmax")
AXES = [None, (0,), (-1,), (1,), (2, 0)]


def sample(dtype="f4", shape=(5, 4, 7)):
    """With ties, and with terms that a rounded partial sum would lose."""
    rng = np.random.default_rng(3)
    x = rng.integers(-3, 4, shape)
    return (x * rng.choice([1, 0.1, 2.0**40], shape) if "f" in dtype else x).astype(dtype)


@pytest.fixture
def reduce(run):
    def result(op, path, axis=None, *options):
        axes = ("--axis", *axis) if axis else ()
        assert run("reduce", op, path, *axes, *options, "-o", "out.npy") == (0, "", "")
        return np.load("out.npy")

    return result


@pytest.mark.parametrize("op", OPS, ids=repr)
@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_every_op(reduce, op, dtype):
    x = sample(dtype)
    if dtype == "f4":
        x[1, 2, 3], x[4, 0, 0] = np.nan, np.inf
    np.save("x.npy", x)
    for axis in AXES:
        assert_same_bits(reduce(op, "x.npy", axis), Reference(x, axis).result(op))


def test_counts(reduce):
    x = np.random.default_rng(0).choice([1, np.nan, np.inf], (40, 3))
    np.save("x.npy", x)
    for op, counted in (("count", np.ones_like), ("nan_count", np.isnan), ("inf_count", np.isinf)):
        assert_same_bits(reduce(op, "x.npy", (0,)), counted(x).sum(0, dtype="i8"))


@pytest.mark.parametrize("save", [*files.SAVERS, files.save_netcdf])
def test_every_format_and_layout(reduce, save):
    x = sample()
    path = save("x", {"c": x, "fortran[0]": np.asfortranarray(x.astype(">f4"))})
    for name in ("c", "fortran[0]"):
        for op, axis in zip([STD, MEAN, STD, ARGMAX, ARGMAX], AXES, strict=True):
            assert_same_bits(reduce(op, path, axis, "--name", name), Reference(x, axis).result(op))


def test_quantised_and_packed_tensors(reduce):
    kind, nibbles = gguf.GGMLQuantizationType.Q4_0, sample("i1")
    packed = gguf.quantize(sample("i1", (3, 2, 96)) / 7, kind)
    for path, x in [
        (files.save_gguf("x", {"w": packed}, {"w": kind}), gguf.dequantize(packed, kind)),
        (files.save_external_onnx("x", {"w": nibbles.astype(ml_dtypes.int4)}), nibbles),
    ]:
        for axis in AXES:
            assert_same_bits(reduce(MEAN, path, axis), Reference(x, axis).result(MEAN))


def test_options(reduce):
    x = sample()
    np.save("x.npy", x)
    got = reduce(
        STD, "x.npy", (0,), "--axis", 2, "--keepdims", "--ddof", 1, "--round-to", "float64"
    )
    assert_same_bits(got, Reference(x, (0, 2), keepdims=True, ddof=1, out=F64).result(STD))


@pytest.mark.parametrize("op", [MEAN, MAX], ids=repr)
def test_bfloat16_gives_float32(reduce, op):
    x = sample().astype(ml_dtypes.bfloat16)
    np.save("x.npy", x.view("V2"))
    for axis in AXES:
        got = reduce(op, "x.npy", axis, "--dtype", "bfloat16")
        assert_same_bits(got, Reference(x.astype(F32), axis).result(op))


@pytest.mark.parametrize(
    ("shape", "axis"), [((), None), ((0, 30), (0,)), ((0, 30), (1,)), ((0, 30), None)]
)
@pytest.mark.parametrize("save", [files.save_npz, files.save_compressed_npz, files.save_zarr])
def test_0d_and_empty_tensors(reduce, save, shape, axis):
    x = np.full(shape, 2.5, "f4")
    assert_same_bits(reduce(MEAN, save("x", {"w": x}), axis), Reference(x, axis).result(MEAN))


@pytest.mark.parametrize("save", [files.save_npy, files.save_compressed_npz, files.save_gguf])
def test_an_empty_tensor_with_a_long_axis_takes_no_work(run, reduce, save):
    x = np.empty((2**37, 0, 3), "i1")
    path = save("x", {"w": x})
    zarr.create_array("x.zarr", shape=x.shape, dtype=x.dtype, chunks=(1, 1, 1))
    for name in (path, "x.zarr"):
        assert reduce("sum", name, (2,)).shape == (2**37, 0)
        assert reduce("sum", name, (0, 1)).tolist() == [0, 0, 0]
        assert run("stats", "--check", name)[0] == run("diff", name, path)[0] == 0


def test_the_output_may_be_the_input_or_a_link_and_keeps_its_mode(reduce):
    x = sample()
    np.save("real.npy", x)
    Path("real.npy").chmod(0o640)
    Path("out.npy").symlink_to("real.npy")
    assert_same_bits(reduce(MEAN, "out.npy", (0,)), Reference(x, 0).result(MEAN))
    assert Path("out.npy").is_symlink()
    assert Path("real.npy").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("mean gone.npy", "No such file"),
        ("mean x.npz", "choose one of 4 tensors with --name: w, nan, empty, text"),
        ("mean x.npz --name v", "no tensor matches 'v'"),
        ("mean x.npz --name text", "unsupported dtype U1"),
        ("mean x.npz --name w --axis 3", "axis 3 is out of range for shape (5, 4, 7)"),
        ("mean x.npz --name w --axis 2 -1", "repeated axis"),
        ("max x.npz --name empty", "max of no values"),
        ("nanargmax x.npz --name nan --axis 1", "a slice is all NaN"),
        ("mean x.zarr --axis 2", "tensor 'w': invalid chunk"),
    ],
)
def test_a_failure_leaves_the_old_output(run, arguments, cause):
    late_nan = np.float32([[1]] * 30 + [[np.nan]])
    files.save_npz("x", {"w": sample(), "nan": late_nan, "empty": [], "text": ["a"]})
    Path(files.save_zarr("x", {"w": sample()}), "w/c/1/1/1").write_bytes(b"junk")
    Path("out.npy").write_text("old")
    before = set(Path().iterdir())
    code, _, err = run("reduce", *arguments.split(), "-o", "out.npy")
    (line,) = err.splitlines()
    assert code == 2
    assert cause in line
    assert (Path("out.npy").read_text(), set(Path().iterdir())) == ("old", before)


def test_an_interrupt_leaves_nothing(run, monkeypatch):
    def interrupt(*_):
        assert not Path("out.npy").exists()
        raise KeyboardInterrupt

    np.save("x.npy", sample())
    monkeypatch.setattr(reduction.Accumulator, "result", interrupt)
    assert run("reduce", "sum", "x.npy", "-o", "out.npy")[0] == 130
    assert list(Path().iterdir()) == [Path("x.npy")]


def test_outputs_that_cannot_be_written(run):
    np.save("x.npy", np.empty((0, 2**58), "f4"))
    os.mkfifo("pipe")
    causes = {
        "pipe": "not a regular file",
        "gone/out.npy": "No such",
        "out.npy": "the result takes",
    }
    for output, cause in causes.items():
        code, _, err = run("reduce", "sum", "x.npy", "--axis", 0, "-o", output)
        assert code == 2
        assert err.startswith(f"ndfold: {output}: cannot write the output: {cause}")


@pytest.mark.parametrize("option", [("--ddof", 1), ("--round-to", "float64")])
def test_an_option_that_does_not_apply_is_refused(run, capsys, option):
    with pytest.raises(SystemExit, match="2"):
        run("reduce", "max", "x.npy", *option, "-o", "out.npy")
    assert f"{option[0]} does not apply to max" in capsys.readouterr().err


def test_a_checkpoint_is_not_replaced_by_a_result(run):
    path = Path(files.save_safetensors("model", {"w": sample(), "b": sample()}))
    before = path.read_bytes()
    code, _, err = run("reduce", "mean", path, "--name", "w", "-o", path)
    assert (code, path.read_bytes()) == (2, before)
    assert "not a .npy file" in err


def test_an_output_of_any_name_replaces_an_empty_file_or_an_earlier_result(run):
    np.save("x.npy", [1, 2])
    Path("result").touch()
    for op, expected in (("min", 1), ("max", 2)):
        assert run("reduce", op, "x.npy", "-o", "result") == (0, "", "")
        assert np.load("result") == expected


@pytest.mark.parametrize("output", ["-", "results/"])
def test_the_output_is_not_stdout_or_a_folder(run, output):
    np.save("x.npy", [1, 2])
    with pytest.raises(SystemExit, match="2"):
        run("reduce", "sum", "x.npy", "-o", output)
    assert list(Path().iterdir()) == [Path("x.npy")]
