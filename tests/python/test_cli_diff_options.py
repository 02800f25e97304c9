"""`ndfold diff` as a gate: tolerances, bits, renaming, the relative error and the cosine."""

import math
from collections import Counter
from fractions import Fraction

import gguf
import gmpy2
import h5py
import ml_dtypes
import numpy as np
import pytest

import ndfold as nf
from harness import files

X = np.random.default_rng(0).standard_normal((2, 50))
NEAR = X[0] + X[1] / 1000


@pytest.fixture
def diff(run_json, small_blocks):  # noqa: ARG001
    """Compares two arrays, and gives the exit code and their entry."""

    def compare(a, b, *options):
        paths = (files.save_safetensors(k, {"w": np.asarray(x)}) for k, x in (("a", a), ("b", b)))
        code, document, _ = run_json("diff", *paths, *options)
        (entry,) = document["tensors"]
        assert (entry["passes"], document["failures"]) == (code == 0, code)
        return code, entry

    return compare


def exact(a, b):
    """The figures of two lists of arrays, each as one vector."""
    x, y = ([Fraction(v) for array in side for v in array.ravel().tolist()] for side in (a, b))
    gaps = [p - q for p, q in zip(x, y, strict=True)]

    def dot(left, right):
        return gmpy2.mpfr(sum(p * q for p, q in zip(left, right, strict=True)))

    with gmpy2.context(precision=200):
        figures = {
            "rel_error": gmpy2.sqrt(dot(gaps, gaps) / dot(x, x)),
            "cosine": dot(x, y) / gmpy2.sqrt(dot(x, x) * dot(y, y)),
            "rms_diff": gmpy2.sqrt(dot(gaps, gaps) / len(x)),
        }
    return pytest.approx({k: float(v) for k, v in figures.items()}, rel=2**-50, abs=1e-323)


def figures(entry):
    return {name: float(entry[name]) for name in ("rel_error", "cosine", "rms_diff")}


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (X[0], NEAR),
        (X[0].astype("f4"), X[0].astype(ml_dtypes.bfloat16)),
        (X[0], -X[1]),
        (X[0], np.concatenate([X[0, :40], X[1, 40:]])),
        (X[0] * 1e300, np.concatenate([X[0, :40] * 1e300, X[1, 40:]])),
        (X[0] * 1e-300, X[0] * 1e-300),
        (X[0] * 1e300, NEAR * 1e300),
        (X[0] * 1e-300, NEAR * 1e-300),
        (X[0] * 1e-320, X[1] * 1e-320),
        (X[0] * 1e200, X[1] * 1e-200),
        (X[0] * 1e-200, X[1] * 1e200),
        (np.array([1.7e308, 1e308, 0, 0, 0]), np.array([-1.7e308, 1.5e308, 0, 0, 1])),
        (np.array([1, 1e-250]), np.array([1, 2e-250])),
        (np.int64([2**62, -(2**62) - 1]), np.int64([2**62 + 1, -(2**62)])),
        (np.uint64([2**64 - 1, 5]), np.float32([2**64, -1])),
        (np.array([True, False, True]), np.int8([1, -3, 0])),
    ],
)
def test_relative_error_and_cosine(diff, a, b):
    assert figures(diff(a, b)[1]) == exact([a], [b])


def test_equal_tensors_are_read_once_and_take_no_dot_product(diff, monkeypatch):
    taken, update = [], nf.Accumulator.update

    def counting(state, block, **options):
        taken.append(block.size)
        return update(state, block, **options)

    monkeypatch.setattr(nf.Accumulator, "update", counting)
    assert (diff(X, X)[1]["cosine"], sum(taken)) == (1, X.size)


def test_figures_of_special_values(diff):
    def of(a, b):
        entry = diff(np.float32(a), np.float32(b))[1]
        return entry["rel_error"], entry["cosine"]

    assert of([np.nan, -np.inf, 3, 4], [np.nan, -np.inf, 6, 8]) == (1, 1)
    assert of(X[0], X[0]) == (0, 1)
    assert of([0, 0], [0, 0]) == of([], []) == (0, None)
    assert of([0, 0], [0, 1]) == ("Infinity", None)
    assert of([1, 1], [1, np.inf]) == ("Infinity", "NaN")
    assert of([np.nan, 1], [1, 1]) == ("NaN", "NaN")


def test_the_total_covers_the_pairs_that_are_compared(run_json):
    a = {"huge": X[0] * 1e300, "same": X[1] * 1e300, "tiny": X[0] * 1e-300}
    b = a | {"huge": NEAR * 1e300, "tiny": NEAR * 1e-300}
    paths = files.save_npz("a", a | {"lone": X}), files.save_npz("b", b)
    total = run_json("diff", *paths)[1]["total"]
    assert figures(total) == exact(a.values(), b.values())
    assert (total["count"], total["unequal"]) == (150, 100)
    assert total["max_diff"] == abs(a["huge"] - b["huge"]).max()
    files.save_npz("b", b | {"tiny": X[0] * np.nan})
    assert run_json("diff", *paths)[1]["total"]["max_diff"] == "NaN"
    files.save_npz("b", b | {"tiny": X[0] * 1j})
    assert set(run_json("diff", *paths)[1]["total"].values()) == {None}


@pytest.mark.parametrize(
    ("a", "b", "enough", "too_little"),
    [
        ([1.0, -8], [1.5, -8], "--atol 0.5", "--atol 0.4999"),
        ([1.0, -8], [1.5, -8], "--rtol 0.0625", "--rtol 0.0624"),
        ([1.0, -8], [1.5, -8], "--atol 0.25 --rtol 0.03125", "--atol 0.25 --rtol 0.03"),
        ([1.0], [100.0], "--rtol 99", "--rtol 98"),
        ([10], [13], "--rtol 0.3", "--rtol 0.29"),
        ([0.0], [0.1], "--atol 0.1", "--rtol 1e308"),
        ([np.inf, np.nan, 2], [np.inf, np.nan, 3], "--rtol 0.5", "--rtol 0.4"),
        ([0], [1], "--atol 1", "--atol 0.99999999999999999"),
        ([2**52 + 1], [0], "--rtol 1", "--rtol 0.99999999999999999"),
        ([0], [2**53 + 1], f"--atol {2**53 + 1}", f"--atol {2**53}"),
        ([-(2**63)], [0], "--rtol 1", "--rtol 0.99999999999999999"),
        ([1e308], [0.0], "--rtol 1e308", "--rtol 0.9"),
        (np.float32([1]), np.float16([1]), "--atol 0", ""),
    ],
)
def test_a_tolerance_sets_the_exit_code(diff, a, b, enough, too_little):
    assert (diff(a, b, *enough.split())[0], diff(a, b, *too_little.split())[0]) == (0, 1)


@pytest.mark.parametrize("b", [[1], [2], [1.0]])
def test_a_large_bound_is_a_float(diff, b):
    assert repr(diff([1], b, "--atol", "1e300")[1]["allowed"]) == "1e+300"


@pytest.mark.parametrize(
    ("a", "b"),
    [([1.0], [np.nan]), ([np.inf], [1.0]), ([np.inf], [-np.inf]), ([1.0], [[1.0]])],
)
def test_what_no_tolerance_passes(diff, a, b):
    assert diff(a, b, "--atol", 1e308, "--rtol", 1e308)[0] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *((f"--atol={x}", "not a finite number") for x in ("-1", "nan", "inf", "1e999", "1%", "")),
        ("--bits --rtol 0", "--bits does not go with"),
        ("--rename ab", "needs the form"),
        ("--rename (a=b", "invalid regex"),
        (r"--rename a=\1", "invalid replacement"),
        (r"--rename a=\g<x>", "invalid replacement"),
        ("--top=-1", "not a whole number"),
        ("--sort mean", "invalid choice"),
    ],
)
def test_bad_options(run, capsys, options, cause):
    with pytest.raises(SystemExit, match="2"):
        run("diff", "a.npy", "b.npy", *options.split())
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_bits(diff, dtype):
    a = np.array([0, 0, np.nan, np.nan, np.nan, 1], dtype)
    b = np.array([0, -0.0, np.nan, -np.nan, np.nan, 1], dtype)
    b.view(f"u{b.itemsize}")[4] ^= 1
    assert diff(a, b)[0] == diff(b, b, "--bits")[0] == 0
    code, entry = diff(a, b, "--bits")
    assert (code, entry["status"], entry["unequal"], entry["max_diff"]) == (1, "bits", 3, 0)
    b[5] = 2
    assert diff(a, b, "--bits")[1].items() >= {"status": "values", "unequal": 4}.items()


def test_bits_across_byte_orders_and_dtypes(run, diff):
    x = np.float32([-0.0, np.nan])
    paths = files.save_npy("a", {"x": x}), files.save_npy("b", {"x": x.astype(">f4")})
    assert run("diff", "--bits", *paths)[0] == 0
    assert diff(x, x.astype("f2"), "--bits")[1]["status"] == "dtype"
    assert diff(np.float32(-0.0), np.int8(0), "--bits")[1]["status"] == "bits"


def test_renaming(run, run_json):
    a = files.save_npz("a", {"m.h0.w": X, "m.k=1": X, "m.h1.w": X})
    b = files.save_npz("b", {"blk.0.w": X, "k1": X, "blk.1.w": -X})
    code, _, err = run("diff", a, b, "--rename", "typo=")
    assert (code, "--rename 'typo=' matches no name" in err) == (1, True)
    assert "no name is in both files" in err
    assert "has m.h0.w, m.h1.w, m.k=1; the second has blk.0.w, blk.1.w, k1" in err

    rules = [f"--rename={x}" for x in (r"^m\.=", r"^h(?=\d)(\d)=blk.\1", r"\==")]
    code, document, err = run_json("diff", a, b, *rules, "--exclude", "blk.1.*")
    names = [(x["name"], x["name_in_a"], x["name_in_b"]) for x in document["tensors"]]
    assert (code, names, err) == (0, [("blk.0.w", "m.h0.w", "blk.0.w"), ("k1", "m.k=1", "k1")], "")
    assert run("diff", a, b, *rules, "--name", "blk.1.w", "--rtol", 1.9)[0] == 1
    assert run("diff", a, b, "--exclude", "*")[0] == 2
    assert run("diff", a, b, "--atol", 99)[0] == 1

    code, out, err = run("diff", a, b, r"--rename=h\d=h")
    assert (code, out) == (2, "")
    assert err == "ndfold: a.npz: --rename gives 'm.h0.w' and 'm.h1.w' the same name, 'm.h.w'\n"


def test_a_model_against_its_quantised_copy(run, run_json):
    rng, kind = np.random.default_rng(1), gguf.GGMLQuantizationType.Q8_0
    model = {f"encoder.layer.{n}.weight": rng.standard_normal((8, 64), "f4") for n in range(3)}
    options = ("--rename", r"encoder\.layer=blk", "--rtol", 0.005)

    def quantise(weights):
        packed = {f"blk.{n}.weight": gguf.quantize(x, kind) for n, x in enumerate(weights)}
        files.save_gguf("q", packed, dict.fromkeys(packed, kind))
        return [gguf.dequantize(x, kind) for x in packed.values()]

    path, decoded = files.save_safetensors("m", model), quantise(model.values())
    code, document, err = run_json("diff", path, "q.gguf", *options)
    assert (code, err, figures(document["total"])) == (0, "", exact(model.values(), decoded))

    model["encoder.layer.1.weight"][3, 5] += 0.1
    quantise(model.values())
    code, out, _ = run("diff", path, "q.gguf", *options, "--sort", "result", "--top", 1)
    title, _, row, total = out.splitlines()
    assert (code, row.split()[0], row.split()[-1]) == (1, "blk.1.weight", "FAIL")
    assert title.endswith("2 passed, 1 failed; --top leaves out 2 rows")
    code, out, _ = run("diff", path, "q.gguf", *options, "--top", 1)
    assert (code, "FAIL" in out, out.splitlines()[-1].split()) == (1, False, total.split())


def test_sorting(run_json):
    one = np.ones(2)
    a = dict.fromkeys(("lone", "same", "far", "turned", "nan"), one)
    b = {"same": one, "far": 9 * one, "turned": -one, "nan": one * math.nan}
    paths = files.save_npz("a", a), files.save_npz("b", b)
    for column, wanted in (("rel_error", "far turned same"), ("cosine", "turned same far")):
        document = run_json("diff", *paths, "--sort", column)[1]
        assert [x["name"] for x in document["tensors"]] == ["nan", *wanted.split(), "lone"]
    assert run_json("diff", *paths, "--top", 2)[1]["left_out"] == 3


def test_every_column_can_be_sorted_by(run, run_json):
    a = {"": np.ones(1), "large": np.full(1, 8.0), "lone": X}
    paths = files.save_npz("a", a), files.save_npz("b", {"": -np.ones(1), "large": a["large"]})
    options = ("diff", *paths, "--rtol", 0.5, "--rename", "^$=small")
    for heading in run(*options)[1].splitlines()[1].split():
        assert run(*options, "--sort", heading)[0] == 1
    entries = run_json(*options, "--sort", "allowed")[1]["tensors"]
    found = [(x["name_in_a"], x["allowed"]) for x in entries]
    assert found == [("large", 4), ("", 0.5), ("lone", None)]


def test_the_total_stands_for_a_row_that_top_leaves_out(run):
    paths = files.save_npz("a", {"w": np.ones(4)}), files.save_npz("b", {"w": np.full(4, -2)})
    *_, total = run("diff", *paths, "--top", 0)[1].splitlines()
    assert total.split() == ["total", "-", "4", "-", "4", "3", "3", "3", "-1"]


def test_text_is_not_compared_and_integers_are_noted(run):
    def save(stem, **tensors):
        with h5py.File(f"{stem}.h5", "w") as file:
            file.update(tensors)
        return f"{stem}.h5"

    a = save("a", note="x", w=X, ids=np.arange(3))
    code, out, err = run("diff", a, save("b", note="y", w=X, ids=np.arange(3)))
    assert (code, "1 no_numbers" in out, err.endswith("not compared: note\n")) == (0, True, True)
    code, out, _ = run("diff", a, save("b", note=["x", "y"], w=X, ids=np.arange(3)), "--atol", 99)
    assert (code, "1 shape" in out) == (1, True)
    code, _, err = run("diff", a, save("b", note=1.0, w=X * 2, ids=np.arange(3)), "--atol", 99)
    assert (code, "1 integer tensor beside the floats: ids" in err) == (1, True)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    "command", ["stats a.h5", "reduce sum a.h5 --axis 0 -o m", "diff a.h5 b.h5", "diff b.h5 a.h5"]
)
def test_no_chunk_is_decoded_twice(run, monkeypatch, command):
    x, reads, get = np.arange(40 * 36).reshape(40, 36), Counter(), h5py.Dataset.__getitem__
    for name, chunks in (("a.h5", (1, 36)), ("b.h5", (40, 2))):
        with h5py.File(name, "w") as file:
            file.create_dataset("x", data=x, chunks=chunks, compression="gzip")

    def counting(dataset, region):
        for part in dataset.iter_chunks(region):
            place = [axis.start // n for axis, n in zip(part, dataset.chunks, strict=True)]
            reads[dataset.chunks, *place] += 1
        return get(dataset, region)

    monkeypatch.setattr(h5py.Dataset, "__getitem__", counting)
    assert (run(*command.split())[0], set(reads.values())) == (0, {1})
