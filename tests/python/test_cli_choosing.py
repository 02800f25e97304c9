"""The options that choose and order tensors: `--exclude`, `--sort` and `--top`."""

import numpy as np
import pytest

from harness import files
from harness.figures import figures_of

MODEL = {
    "b.weight": np.float32([1, -9, 2]),
    "ids": np.arange(500),
    "a.weight": np.float32([3, 4]),
    "c.bias": np.float32([np.nan]),
}


@pytest.fixture(autouse=True)
def model(run):  # noqa: ARG001
    files.save_npz("m", MODEL)


def test_integers_in_a_total_are_noted_until_they_are_excluded(run_json):
    assert "counts 1 integer tensor beside the floats: ids" in run_json("stats", "m.npz")[2]
    assert run_json("stats", "m.npz", "--name", "ids")[2] == ""
    code, document, err = run_json("stats", "m.npz", "--exclude", "ids", "--exclude", "*.bias")
    wanted = figures_of(MODEL["a.weight"], MODEL["b.weight"])
    assert (code, document["files"][0]["total"], err) == (0, wanted, "")


def test_exclude_outranks_name_and_must_leave_a_tensor(run, means):
    assert means("m.npz", "--name", "*.weight", "--exclude", "b.*") == (0, {"a.weight": 3.5}, "")
    for options in (["--exclude=*"], ["--name=ids", "--exclude=ids"]):
        for command in (["stats"], ["diff", "m.npz"], ["reduce", "sum", "-o", "out"]):
            code, _, err = run(*command, "m.npz", *options)
            assert (code, "exclude" in err) == (2, True)


@pytest.mark.parametrize(
    ("column", "initials"),
    [("norm2", "ibac"), ("min", "biac"), ("tensor", "abci"), ("shape", "ibac"), ("nan", "cbia")],
)
def test_sort(means, column, initials):
    assert "".join(name[0] for name in means("m.npz", "--sort", column)[1]) == initials


def test_top_changes_neither_the_total_nor_the_exit_code(run, run_json):
    options = ("stats", "m.npz", "--check", "--exclude=ids", "--sort=max", "--top=1")
    code, document, _ = run_json(*options)
    (file,) = document["files"]
    assert (code, [x["name"] for x in file["tensors"]], file["left_out"]) == (1, ["a.weight"], 2)
    assert file["total"] == figures_of(*(x for name, x in MODEL.items() if name != "ids"))
    title, _, *rows = run(*options)[1].splitlines()
    assert title == "m.npz  3 tensors; --top leaves out 2 rows"
    assert [row.split()[:2] for row in rows] == [["a.weight", "2"], ["total", "6"]]
    _, out, err = run(*options, "--csv")
    assert (len(out.splitlines()), "--top leaves out 2 rows" in err) == (3, True)


@pytest.mark.parametrize("command", ["stats m.npz", "diff m.npz m.npz"])
def test_released_abbreviations_still_work(run, command):
    wanted = run(*command.split(), "--name", "ids", "--name", "a.*", "--dtype", "int8", "--json")
    assert run(*command.split(), "--n", "ids", "--na", "a.*", "--d=int8", "--j") == wanted
    assert run("reduce", "sum", "m.npz", "--n", "ids", "--a", 0, "--k", "--o", "out")[0] == 0
