"""`ndfold stats` on good files: figures, JSON, tables and exit codes."""

import csv
import io
import json
import math
import os
import pty
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import gmpy2
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import ndfold as nf
from harness.command import integer_note
from ndfold._cli.main import main

FIGURES = ("mean", "std", "min", "max", "norm2")
COMMAND = [sys.executable, "-m", "ndfold"]
LONG_NAME = "encoder.layer.11.attention.output.LayerNorm.weight"


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stats(capsys):
    """Runs `stats --json`, and gives the exit code, the tensors of all files and stderr."""

    def run(*arguments):
        code = main(["stats", "--json", *arguments])
        out, err = capsys.readouterr()
        files = json.loads(out, parse_constant=pytest.fail)["files"]
        return code, [tensor for file in files for tensor in file["tensors"]], err

    return run


def rounded_root(q):
    """The square root of a rational, rounded once: a last odd bit stands for any remainder."""
    root, remainder = gmpy2.isqrt_rem(math.floor(q * 4**1200))
    inexact = remainder != 0 or (q * 4**1200).denominator != 1
    return float(Fraction(2 * int(root) + inexact, 2**1201))


def exact_figures(x):
    listed = x.ravel().tolist()
    values = [Fraction(v) for v in listed if math.isfinite(v)]
    mean = sum(values) / len(values)
    return {
        "count": len(values),
        "mean": float(mean),
        "std": rounded_root(sum((v - mean) ** 2 for v in values) / len(values)),
        "min": min(values),
        "max": max(values),
        "norm2": rounded_root(sum(v * v for v in values)),
        "nan_count": sum(map(math.isnan, listed)),
        "inf_count": sum(map(math.isinf, listed)),
    }


def sample(dtype):
    rng, dtype = np.random.default_rng(1), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (7, 9), dtype)
    x = rng.standard_normal((7, 9))
    x[0, :3] = np.nan, np.inf, -np.inf
    return x > 0 if dtype.kind == "b" else x.astype(dtype)


def test_figures_of_every_dtype_are_exact(stats):
    tensors = {dtype.name: sample(dtype) for dtype in nf.DType if "complex" not in dtype.name}
    save_file(tensors, "all.safetensors", metadata={"format": "np"})
    code, found, err = stats("all.safetensors")
    note = integer_note("all.safetensors", "9 integer tensors", "uint64, int64, uint32 and 6 more")
    assert (code, err) == (0, note)
    assert {entry["name"]: entry for entry in found} == {
        name: {"name": name, "shape": [7, 9], "dtype": name, **exact_figures(x)}
        for name, x in tensors.items()
    }


@pytest.mark.parametrize(
    "x",
    [sample("f4"), np.asfortranarray(sample("f8")), sample("f4").astype(">f4"), np.array(-2.5)],
    ids=["plain", "fortran", "big-endian", "0-d"],
)
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_files(stats, tmp_path, x, version):
    with (tmp_path / "größe.NPY").open("wb") as file:
        np.lib.format.write_array(file, x, version)
    described = {"name": "größe", "shape": list(x.shape), "dtype": x.dtype.name}
    assert stats("größe.NPY") == (0, [described | exact_figures(x)], "")


@pytest.mark.filterwarnings("error")
def test_an_npy_file_from_python_2(stats):
    np.save("x.npy", np.ones(6))
    Path("x.npy").write_bytes(Path("x.npy").read_bytes().replace(b"(6,), } ", b"(6L,), }"))
    code, (entry,), err = stats("x.npy")
    assert (code, entry["shape"], err) == (0, [6], "")


def test_arrays_saved_one_after_another_are_all_read(stats):
    arrays = {"x": sample("i1"), "x[1]": sample("f8")}
    with Path("x.npy").open("wb") as file:
        for x in arrays.values():
            np.save(file, x)
    code, found, err = stats("--check", "x.npy")
    fault = "ndfold: x.npy: NaN or infinity in x[1]\n"
    assert (code, err) == (1, integer_note("x.npy", "1 integer tensor", "x") + fault)
    for entry, (name, x) in zip(found, arrays.items(), strict=True):
        assert entry.items() >= ({"name": name} | exact_figures(x)).items()


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names of any bytes")
def test_json_is_unicode_when_a_file_name_is_not(capsys):
    path = os.fsdecode(b"caf\xe9.npy")
    np.save(path, np.array([1j]))
    main(["stats", "--json", path])
    (file,) = json.loads(capsys.readouterr().out)["files"]
    assert (file["path"], file["tensors"][0]["name"]) == (r"caf\udce9.npy", r"caf\udce9")


def test_figures_without_values_are_null(stats):
    np.save("empty.npy", np.empty((0, 3), np.int32))
    save_file({"empty": np.empty((2, 0)), "nan": np.array([np.nan, np.inf])}, "x.safetensors")
    code, found, _ = stats("empty.npy", "x.safetensors")
    assert code == 0
    assert [[entry[name] for name in FIGURES] for entry in found] == [[None] * 5] * 3
    assert [entry["nan_count"] for entry in found] == [0, 0, 1]


def test_a_norm_that_overflows_is_still_strict_json(stats):
    np.save("x.npy", np.full(4, 1.5e308))
    code, (entry,), _ = stats("--check", "x.npy")
    assert (code, entry["norm2"], entry["mean"]) == (0, "Infinity", 1.5e308)


def test_bfloat16_in_npy_needs_its_dtype(stats):
    x = sample(ml_dtypes.bfloat16)
    np.save("raw.npy", x.view("V2"))
    np.save("typed.npy", np.ones(2, np.float16))
    code, (entry,), err = stats("raw.npy")
    assert (code, entry["dtype"], entry["mean"]) == (2, "V2", None)
    assert "--dtype bfloat16" in err
    code, (raw, typed), _ = stats("--dtype", "bfloat16", "raw.npy", "typed.npy")
    assert (code, raw["dtype"], typed["dtype"]) == (0, "bfloat16", "float16")
    assert raw.items() >= exact_figures(x).items()


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_check(stats, bad):
    np.save("good.npy", np.ones(3))
    np.save("bad.npy", np.array([1, bad]))
    assert stats("--check", "good.npy")[0] == stats("bad.npy")[0] == 0
    code, found, err = stats("--check", "bad.npy", "good.npy")
    assert (code, len(found), err) == (1, 2, "ndfold: bad.npy: NaN or infinity in bad\n")
    assert stats("--check", "missing.npy", "bad.npy")[0] == 2


def test_a_piped_table_is_plain_with_one_line_a_tensor(capsys):
    tensors = {"big": np.array([2**63 - 1]), LONG_NAME: np.array([[3, np.nan, -4]], np.float32)}
    save_file(tensors, "x.safetensors")
    assert main(["stats", "x.safetensors"]) == 0
    assert [line.split() for line in capsys.readouterr().out.splitlines()] == [
        ["x.safetensors", "2", "tensors"],
        ["tensor", "shape", "dtype", *FIGURES, "nan", "inf"],
        ["big", "1", "int64", "9.22337e+18", "0", *[str(2**63 - 1)] * 2, "9.22337e+18", "0", "0"],
        [LONG_NAME, "1x3", "float32", "-0.5", "3.5", "-4", "3", "5", "1", "0"],
        ["total", "4", "mixed", "3.07446e+18", "4.34794e+18", "-4", *["9.22337e+18"] * 2, "1", "0"],
    ]


@pytest.mark.parametrize(
    "dtypes",
    [("i8", "i8"), ("f4", "f4"), ("f2", ml_dtypes.bfloat16, "i2", "?"), ("f4", "u4", "f8")],
)
def test_the_total_is_exact(run_json, dtypes):
    arrays = [sample(dtype)[number:] for number, dtype in enumerate(dtypes)]
    save_file({str(number): x for number, x in enumerate(arrays)}, "x.safetensors")
    together = np.array([value for x in arrays for value in x.ravel().tolist()], object)
    assert run_json("stats", "x.safetensors")[1]["files"][0]["total"] == exact_figures(together)


def test_the_name_filter(run_json):
    np.savez("x.npz", **{"a.w": [3.0], "a.b": [np.nan], "b.w": [4.0], "c[0]": [1.0], "c0": [1.0]})
    np.save("other.npy", [1.0])

    def chosen(*patterns):
        options = [f"--name={pattern}" for pattern in patterns]
        code, document, err = run_json("stats", "--check", *options, "x.npz", "other.npy")
        file = document["files"][0]
        return code, [tensor["name"] for tensor in file["tensors"]], file["total"]["norm2"], err

    assert chosen("*.w") == (0, ["a.w", "b.w"], 5, "")
    assert chosen("c[0]") == (0, ["c[0]"], 1, "")
    assert chosen("b.?", "a.b")[:2] == (1, ["a.b", "b.w"])
    assert chosen("w") == (2, [], None, "ndfold: --name: no tensor matches 'w'\n")


def test_csv_has_every_digit(run):
    x = sample("f4")
    np.savez("x.npz", w=x, empty=np.empty(0))
    code, out, _ = run("stats", "--csv", "x.npz")
    w, empty, total = csv.DictReader(io.StringIO(out), quoting=csv.QUOTE_NONNUMERIC)
    labels = {"file": "x.npz", "row": "tensor", "name": "w", "shape": "7x9", "dtype": "float32"}
    assert (code, w, empty["mean"]) == (0, labels | exact_figures(x), "")
    assert total == w | {"row": "total", "name": "", "shape": "63", "dtype": "mixed"}


def test_csv_cells_stay_text_in_a_spreadsheet(run):
    marked = ["=1+1", "+a", "-a", "@SUM(A1)", " =a", '"=a', "\uff1da", "'a", "007", "1e5", "1-2"]
    cells = {name: f"'{name}" for name in marked}
    cells |= {"\t=a": r"\t=a", "a\n=b": r"a\n=b", "a;=b": "a;'=b"}
    cells |= {name: name for name in ('a,"b"', "0.weight", "重み")}
    np.savez("=x.npz", **dict.fromkeys(cells, np.array([-1.5])))
    *rows, _ = csv.DictReader(io.StringIO(run("stats", "--csv", "=x.npz")[1]))
    assert [row["name"] for row in rows] == list(cells.values())
    assert {(row["file"], row["mean"]) for row in rows} == {("'=x.npz", "-1.5")}


def on_terminal(columns, *arguments):
    """What a terminal is sent, with the styles left in."""
    controller, terminal = pty.openpty()
    environment = os.environ | {"COLUMNS": str(columns), "TERM": "xterm", "PYTHONUTF8": "1"}
    chunks = []
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=terminal, stderr=terminal, env=environment
    ):
        os.close(terminal)
        try:
            while chunk := os.read(controller, 65536):
                chunks.append(chunk)
        except OSError:  # Linux ends a closed terminal's output this way.
            pass
    os.close(controller)
    return b"".join(chunks).decode()


@pytest.mark.parametrize("columns", [80, 120, 200])
def test_a_terminal_gets_a_progress_bar_and_a_table_that_fits(columns):
    x = np.random.default_rng(2).standard_normal((300, 384), np.float32) / 100
    save_file({LONG_NAME: x}, "x.safetensors")
    shown = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", on_terminal(columns, "stats", "x.safetensors"))
    bar, table = shown.split("x.safetensors  1 tensor")
    assert "460.8/460.8 kB" in bar
    assert max(map(len, table.splitlines())) <= columns
    assert {LONG_NAME, "300x384", "float32", f"{x.min():.6g}", f"{x.max():.6g}"} <= set(
        table.split()
    )


@pytest.mark.parametrize(
    "command", ["stats a.npz", "diff a.npz b.npz", "diff a.npz b.npz --rtol 0.1"]
)
def test_tables_stay_aligned_under_their_headings_at_80_columns(capsys, command):
    rng = np.random.default_rng(3)
    shapes = {LONG_NAME: (3052, 38), "encoder.layer.0.attention.output.LayerNorm.bias": 3, "w": 9}
    a = {name: rng.standard_normal(shape, np.float32) / 1e4 for name, shape in shapes.items()}
    np.savez("a.npz", **a)
    np.savez("b.npz", **{name: x.astype("f2") for name, x in a.items()})
    main(command.split())
    headings, *piped = (line.split() for line in capsys.readouterr().out.splitlines()[1:])

    shown = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", on_terminal(80, *command.split()))
    lines = shown.split("3 tensors")[1].splitlines()[1:]
    assert max(map(len, lines)) <= 80
    height = next(number for number, line in enumerate(lines) if line.startswith("─"))
    for column, heading in enumerate(headings):
        ((depth, place),) = [
            (number, match)
            for number, line in enumerate(lines[:height])
            if (match := re.search(rf"\b{heading}\b", line))
        ]
        for row, line in zip(piped, lines[height + 1 + depth :: height], strict=True):
            assert line.startswith(row[column], place.start()) or line.endswith(
                row[column], 0, place.end()
            )


def test_a_long_title_is_folded_between_words():
    np.savez("a.npz", same=1, other=1, a=1, shape=[1], dtype=1)
    np.savez("b.npz", same=1, other=2, b=1, shape=1, dtype=1.0)
    shown = on_terminal(60, "diff", "a.npz", "b.npz", "--atol=0", "--top=1")
    table = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", shown).split("a.npz -> b.npz")[1]
    assert max(map(len, table.splitlines())) <= 60
    assert "2 passed, 4 failed; --top leaves out 4 rows" in " ".join(table.split())


def test_a_terminal_gets_histograms():
    ramp = np.repeat(np.arange(10), [1, 2, 3, 4, 5, 6, 7, 8, 0, 8])
    shapes = {
        "▁▂▃▄▅▆▇█ █": ramp,
        "█        ▁": np.float16([0] * 999 + [1, np.nan, np.inf]),
        "█    █   █": np.array([-1.7e308, 1e300, 1.7e308]),
        "         █": np.array([True]),
        "          ": np.empty(0),
    }
    np.savez("x.npz", *shapes.values())
    shown = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", on_terminal(200, "stats", "x.npz"))
    heading, _, *rows, _total, _note = shown.split("5 tensors")[1].strip().splitlines()
    start = heading.index("histogram")
    assert [row[start : start + 10] for row in rows] == list(shapes)


def test_names_are_text_never_markup_or_control_codes(capsys):
    name = "[bold]a[/x] :smile: \x1b]0;title\x07\n\x9b\u202e重み"
    escaped = r"[bold]a[/x] :smile: \x1b]0;title\x07\n\x9b\u202e重み"
    path = "[red]\x1b[5m.safetensors"
    save_file({name: np.array([np.nan])}, path)
    main(["stats", "--check", path])
    for shown in (*capsys.readouterr(), on_terminal(120, "stats", path)):
        assert escaped in shown
        assert r"[red]\x1b[5m" in shown
        assert not any(code in shown for code in ("\x07", "\x9b", "\u202e", "\x1b[5m"))


def test_a_name_that_the_locale_lacks_is_escaped():
    save_file({"重み": np.ones(1)}, "x.safetensors")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    shown = subprocess.check_output([*COMMAND, "stats", "x.safetensors"], env=environment)
    assert rb"\u91cd\u307f" in shown


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_ends_quietly(options):
    np.save("x.npy", np.ones(3))
    reader, writer = os.pipe()
    os.close(reader)
    finished = subprocess.run(
        [*COMMAND, "stats", *options, "x.npy"], stdout=writer, stderr=subprocess.PIPE, check=False
    )
    os.close(writer)
    assert (finished.returncode, finished.stderr) == (141, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_gets_one_line():
    np.save("x.npy", np.ones(3))
    with Path("/dev/full").open("w") as full:
        finished = subprocess.run(
            [*COMMAND, "stats", "x.npy"], stdout=full, stderr=subprocess.PIPE, check=False
        )
    assert finished.returncode == 2
    assert finished.stderr == b"ndfold: cannot write the output: No space left on device\n"


def redirected(redirection, *arguments):
    shell = ["sh", "-c", f'"$@" {redirection}', "sh"]
    return subprocess.run([*shell, *COMMAND, *arguments], capture_output=True, check=False)


def test_a_closed_stdout_gets_one_line():
    np.save("x.npy", np.ones(3))
    finished = redirected(">&-", "stats", "x.npy")
    assert finished.returncode == 2
    assert finished.stderr == b"ndfold: cannot write the output: stdout is closed\n"


@pytest.mark.parametrize("redirection", ["2>&-", "2</dev/null"], ids=["closed", "unwritable"])
def test_the_report_does_not_depend_on_stderr(redirection):
    np.save("x.npy", np.ones(3))
    finished = redirected(redirection, "stats", "--json", "missing.npy", "x.npy")
    assert [len(file["tensors"]) for file in json.loads(finished.stdout)["files"]] == [0, 1]
    assert finished.returncode == 2


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"ndfold {nf.__version__}\n"


@pytest.mark.parametrize(
    ("name", "value", "command"),
    [
        ("NDFOLD_ISA", "AVX2", "stats --check x.npy"),
        ("NDFOLD_NUM_THREADS", "auto", "diff x.npy x.npy"),
        ("NDFOLD_NUM_THREADS", "1\n2", "reduce sum x.npy -o out.npy"),
    ],
)
def test_a_bad_setting_gets_one_line(name, value, command):
    np.save("x.npy", [np.nan])
    words, environment = (
        [sys.executable, "-m", "ndfold", *command.split()],
        os.environ | {name: value},
    )
    finished = subprocess.run(words, capture_output=True, text=True, env=environment, check=False)
    (line,) = finished.stderr.splitlines()
    assert (finished.returncode, finished.stdout) == (2, "")
    assert line.startswith(f"ndfold: bad setting: {name}")


def test_a_bug_of_ours_is_not_a_finding(run, monkeypatch):
    monkeypatch.setattr("ndfold._cli.stats.load", None)
    code, _, err = run("stats", "--check", "x.npy")
    assert (code, "Traceback" in err) == (2, True)
