"""`ndfold diff`: its figures, statuses and exit codes."""

import math
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from harness import files

pytestmark = pytest.mark.usefixtures("small_blocks")

X = np.random.default_rng(0).standard_normal((5, 4, 7)).astype("f4")


@pytest.fixture
def diff(run_json):
    """Compares two arrays, and gives the exit code and their entry."""

    def compare(a, b):
        paths = files.save_safetensors("a", {"w": a}), files.save_safetensors("b", {"w": b})
        code, document, err = run_json("diff", *paths)
        assert err == ""
        return code, document["tensors"][0]

    return compare


def exact_distance(a, b):
    pairs = zip(a.ravel().tolist(), b.ravel().tolist(), strict=True)
    gaps = [abs(Fraction(x) - Fraction(y)) for x, y in pairs]
    return {
        "unequal": sum(map(bool, gaps)),
        "max_diff": max(gaps) if a.dtype.kind in "iub" else float(max(gaps)),
        "rms_diff": pytest.approx(math.sqrt(sum(x * x for x in gaps) / len(gaps)), rel=2**-50),
    }


def distance(entry):
    return {name: entry[name] for name in ("unequal", "max_diff", "rms_diff")}


@pytest.mark.parametrize("save", [*files.SAVERS, files.save_netcdf])
def test_any_format_against_another_order(run, run_json, save):
    odd = {"0-d": np.array(1, "f4"), "empty": np.empty((0, 2), "f4"), "nan": np.float32([np.nan])}
    a = files.save_compressed_npz("a", {"w": np.asfortranarray(X.astype(">f4")), **odd})
    same = save("same", {"w": X, **odd})
    assert run("diff", a, same) == (0, f"{a} -> {same}  4 tensors: 4 equal\n", "")
    changed = np.where(X > 1, X * 1.01, X)
    code, document, _ = run_json("diff", "--name", "w", save("b", {"w": changed, **odd}), a)
    (entry,) = document["tensors"]
    assert (code, entry["status"], distance(entry)) == (1, "values", exact_distance(X, changed))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (X, X.astype(ml_dtypes.bfloat16)),
        (np.float16([65504, 1]), np.float16([-65504, 1])),
        (np.float64([1, 1e-300]), np.float64([1 + 2**-52, 0])),
        (np.int64([2**63 - 1, 2**60]), np.int64([-(2**63), 2**60 + 1])),
        (np.uint64([0, 2**64 - 2]), np.uint64([2**64 - 1, 2**64 - 1])),
        (np.int8([-128, -1]), np.uint8([255, 255])),
        (np.array([True, False]), np.array([True, True])),
    ],
    ids=lambda x: x.dtype.name,
)
def test_differences_neither_wrap_nor_vanish(diff, a, b):
    code, entry = diff(a, b)
    assert (code, distance(entry)) == (1, exact_distance(a, b))


def test_special_values(diff):
    specials = np.float32([np.nan, np.inf, -np.inf, 0])
    assert diff(specials, np.float32([-np.nan, np.inf, -np.inf, -0.0]))[0] == 0
    for changed, figures in [
        ([np.nan, np.inf, -np.inf, 3], [1, 3, 1.5]),
        ([np.nan, np.inf, np.inf, 0], [1, "Infinity", "Infinity"]),
        ([0, np.inf, -np.inf, 0], [1, "NaN", "NaN"]),
    ]:
        assert list(distance(diff(specials, np.float32(changed))[1]).values()) == figures


def test_the_table_lists_what_is_not_equal(run):
    one = np.float32([1, 2, 3, 4])
    a = {"same": one, "moved": one, "cast": one, "folded": one, "[red]old\n": one}
    b = {"same": one, "moved": one + np.float32([0, 0, 0, 3]), "cast": one.astype("f2")}
    b |= {"folded": one.reshape(2, 2), "new": one}
    code, out, err = run("diff", files.save_npz("a", a), files.save_npz("b", b))
    assert (code, err) == (1, "")
    assert [" ".join(line.split()) for line in out.splitlines()] == [
        "a.npz -> b.npz 6 tensors: 1 equal, 1 values, 1 dtype, 1 shape, 1 only_in_a, 1 only_in_b",
        "tensor status shape dtype unequal max_diff rms_diff rel_error cosine",
        f"moved values 4 float32 1 3 1.5 {3 / 30**0.5:.6} {42 / (30 * 63) ** 0.5:.6}",
        "cast dtype 4 float32->float16 0 0 0 0 1",
        "folded shape 4->2x2 float32 - - - - -",
        r"[red]old\n only_in_a 4 float32 - - - - -",
        "new only_in_b 4 float32 - - - - -",
        f"total - 12 - 1 3 {3 / 12**0.5:.6} {3 / 90**0.5:.6} {102 / (90 * 123) ** 0.5:.6}",
    ]
    for name in a | b:
        assert run("diff", "--name", name, "a.npz", "b.npz")[0] == (name != "same")


def test_arrays_that_are_named_after_their_files_pair_up(run):
    np.save("before.npy", X)
    np.save("after.npy", X)
    assert run("diff", "before.npy", "after.npy")[0] == 0
    assert run("diff", "before.npy", files.save_npz("one", {"w": X}))[0] == 0
    assert run("diff", files.save_npz("other", {"v": X}), "one.npz")[0] == 1
    with Path("after.npy").open("ab") as file:
        np.save(file, X)
    assert "1 equal, 1 only_in_b" in run("diff", "before.npy", "after.npy")[1]


def test_trouble_outranks_differences_and_names_its_file(run):
    good = files.save_npz("good", {"w": X, "v": X})
    text = files.save_npz("text", {"w": np.full(X.shape, "a"), "v": -X})
    store = files.save_zarr("damaged", {"w": X, "v": -X})
    Path(store, "w/c/1/1/1").write_bytes(b"junk")
    for path, cause in ((text, "unsupported dtype U1"), (store, "tensor 'w': invalid chunk")):
        for pair in ((good, path), (path, good)):
            code, out, err = run("diff", *pair)
            assert (code, "1 unread" in out, "1 values" in out) == (2, True, True)
            assert err.startswith(f"ndfold: {path}: {cause}")
    assert run("diff", good, "gone") == (2, "", "ndfold: gone: No such file or directory\n")
    assert run("diff", "--name", "typo", good, good)[0] == 2


@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [
        (np.int64(2**53 + 1), np.float64(2**53), 1),
        (np.int64(-(2**60) - 3), np.float32(-(2**60)), 3),
        (np.int64(2**63 - 1), np.uint64(2**63), 1),
        (np.uint64(2**64 - 1), np.float64(2**64), 1),
        (np.int64(2**60 + 5), ml_dtypes.bfloat16(2.0**60), 5),
        (np.int32(2**24 + 1), ml_dtypes.bfloat16(2.0**24), 1),
        (np.int16(257), ml_dtypes.bfloat16(256), 1),
        (np.int64(-(2**63)), np.float64(-(2**63)), 0),
    ],
)
@pytest.mark.parametrize("shape", [(), (40,)])
def test_integers_are_not_rounded_before_they_are_compared(diff, a, b, gap, shape):
    x, y = np.full(shape, a), np.full(shape, b)
    for _, entry in (diff(x, y), diff(y, x)):
        assert (entry["unequal"], entry["max_diff"]) == (x.size * bool(gap), gap)
        assert entry["status"] == ("values" if gap else "dtype")


def test_a_name_chooses_the_partner_of_a_nameless_array(run, run_json):
    np.save("dump.npy", np.array([1.0, 5.0]))
    np.savez("model.npz", w=np.array([1.0, 2.0]), b=np.zeros(2))
    for paths in (("dump.npy", "model.npz"), ("model.npz", "dump.npy")):
        code, document, _ = run_json("diff", *paths, "--name", "w")
        assert (code, [(x["unequal"], x["max_diff"]) for x in document["tensors"]]) == (1, [(1, 3)])
    code, _, err = run("diff", "dump.npy", "model.npz", "--name", "slip")
    assert code == 2
    assert "no tensor matches 'slip'" in err
