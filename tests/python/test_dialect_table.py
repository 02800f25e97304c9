"""The rules table as a whole, and `explain`, which reads it."""

import inspect
import pickle
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import ndfold as nf
from harness import numpy_calls
from harness.differential import Peer
from ndfold._cli.main import main
from ndfold._ndfold_core import apply, compare_dialects, compared_ops, dialect_op_names, find_op

MODULES = [
    *("numpy.linalg", "jax.numpy.linalg", "jax.scipy.special", "torch.nn.functional", "ivy"),
    *("tensorflow.math", "paddle.nn.functional", "mindspore.numpy", "onnx", "ggml"),
]


def test_dialects_are_modules_that_load_no_framework():
    code = "".join(f"import ndfold.{name}; " for name in MODULES)
    code += "ndfold.torch.mean([1.0]); ndfold.jax.numpy.sum([1]); import sys; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    frameworks = {"torch", "jax", "tensorflow", "paddle", "mindspore", "ivy", "onnx", "scipy"}
    assert frameworks.isdisjoint(loaded.stdout.split())


@pytest.mark.parametrize(
    "dialect", ["numpy", "jax", "torch", "tensorflow", "paddle", "ivy", "mindspore"]
)
def test_each_function_of_a_row_is_in_its_module(dialect):
    names = [name for name in dialect_op_names() if name.startswith(f"{dialect}.")]
    assert len(names) > 20
    for name in names:
        module, _, function = name.partition("(")[0].rpartition(".")
        assert getattr(import_module(f"ndfold.{module}"), function).__name__ == function


def test_the_rows_of_onnx_and_ggml_name_their_operators():
    def row(dialect):
        return {x.partition(".")[2] for x in dialect_op_names() if x.startswith(f"{dialect}.")}

    assert row("ggml") == set(nf.ggml.__all__)
    reductions = {name for name in nf.onnx.operators() if name.startswith(("Reduce", "Arg"))}
    assert len(reductions) == 12
    assert reductions < row("onnx") < set(nf.onnx.operators())


def test_they_behave_as_functions():
    assert pickle.loads(pickle.dumps(nf.torch.var)) is nf.torch.var
    assert list(inspect.signature(nf.torch.amax).parameters) == ["input", "dim", "keepdim", "out"]
    for name in ("sum", "mean", "var", "max", "argmax", "cumsum", "quantile", "average"):
        ours, theirs = (inspect.signature(getattr(m, name)) for m in (nf.numpy, np))
        assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize(
    "name", [name for name in numpy_calls.REDUCTIONS if name not in ("amin", "amax", "linalg.norm")]
)
def test_the_first_row_describes_our_own_functions(name):
    def by_table(*inputs, keepdims=None, **attributes):
        if keepdims and "cum" in name:
            raise TypeError("a scan has no keepdims")
        return apply(find_op(f"ndfold.{name}"), *inputs, keepdims=keepdims, **attributes)

    row = SimpleNamespace(**{name: by_table}, linalg=SimpleNamespace(vector_norm=by_table))
    peer = Peer(
        nf, row, departures=(r"\w*cum.* axis=\(\d\): want \[",)
    )  # A tuple of one axis will do.
    numpy_calls.compare_reduction(peer, name)
    peer.assert_agreement()


def test_rules_hold_on_numpy_arrays_and_in_our_transforms():
    x = np.float32([[3, 1, 3], [0, 0, 0]])
    assert nf.torch.var(x[0]) == np.float32(4 / 3)
    assert nf.torch.sum(x, ()) == 7
    assert nf.torch.mean(np.float32([2049, -2048]), dtype=nf.float16) == 0
    assert nf.torch.median(np.int32([4, 1, 3, 2]), 0) == (2, 3)
    assert nf.grad(lambda v: nf.torch.max(v, 0).values)(x[0]).tolist() == [1, 0, 0]
    assert nf.grad(nf.torch.amax)(x[0]).tolist() == [0.5, 0, 0.5]
    assert nf.grad(nf.numpy.max, ties="each")(x[0]).tolist() == [1, 0, 1]
    assert np.isnan(nf.grad(nf.jax.numpy.std)(x[1])).all()
    variances, means = nf.compile(lambda v: nf.torch.var_mean(v * 3, 1, correction=0))(x)
    assert (variances.tolist(), means.tolist()) == ([8, 0], [7, 0])


def test_rules_of_tensorflow_and_paddle_hold_on_numpy_arrays():
    x = np.int32([[3, 1, 4], [-3, 1, -2]])
    assert nf.tensorflow.reduce_mean(x, 1).tolist() == [2, -1]
    assert nf.tensorflow.argmax(x).tolist() == [0, 0, 0]
    assert nf.tensorflow.reduce_max(np.float32([])) == -np.inf
    with pytest.raises(nf.tensorflow.errors.InvalidArgumentError, match="axis 2 is out of bounds"):
        nf.tensorflow.reduce_sum(x, 2)
    assert (nf.paddle.sum(x, []), nf.paddle.sum(x).dtype) == (4, np.int64)
    assert nf.paddle.var(np.float32([1, 3])) == 2
    assert nf.paddle.median(x[0], 0, mode="min") == (3, 0)


def test_errors_name_the_function_and_the_cause():
    with pytest.raises(IndexError, match=r"^torch\.amax: axis 2 is out of bounds"):
        nf.torch.amax(np.ones(3), 2)
    with pytest.raises(RuntimeError, match=r"^torch\.mean: unsupported dtype int64$"):
        nf.torch.mean(np.arange(3))
    with pytest.raises(RuntimeError, match=r"^torch\.quantile: q must be in the range"):
        nf.torch.quantile(np.ones(3), 2)


def answers(text, situation):
    block = next(block for block in text.split("\n\n") if situation in block.splitlines()[0])
    lines = [line.strip().split("  ", 1) for line in block.splitlines()[1:]]
    return {who: outcome for outcome, named in lines for who in named.strip().split(", ")}


def test_explain():
    assert nf.explain("amax") == nf.explain("max") == nf.explain("torch.amax")
    assert nf.explain("nf.torch.amax") == nf.explain("ndfold.torch.amax") == nf.explain("nf.max")
    with pytest.raises(TypeError, match=r"^explain: expected a name"):
        nf.explain(nf.torch.amax)
    ties = answers(nf.explain("max"), "Gradient at a tie")
    assert (ties["torch.max"], ties["torch.max(dim)"]) == ("shared evenly", "the first")
    of_bools = answers(nf.explain("mean"), "Input of bool")
    assert [of_bools[who] for who in ("numpy", "jax", "torch")] == [
        "float64",
        "float32",
        "RuntimeError",
    ]


def test_the_command(capsys):
    assert main(["explain", "var"]) == 0
    assert answers(capsys.readouterr().out, "The default correction")["torch"] == "1"
    assert main(["explain"]) == 0
    assert {"mean", "matrix_norm"} < set(capsys.readouterr().out.split())
    assert main(["explain", "\x1b[31mmaen\udce9"]) == 2
    assert r"no dialect has an op called '\x1b[31mmaen\udce9'" in capsys.readouterr().err


def test_the_comparison_page_is_current(capsys):
    main(["explain", "--markdown"])
    page = Path(__file__).parents[2] / "docs" / "dialect-differences.md"
    assert page.read_text() == capsys.readouterr().out


def single_cases(text):
    for case in text.split("; "):
        dtypes = case.removeprefix("Input of ")
        yield from [case] if dtypes == case else dtypes.split(", ")


def rules_of(ops):
    """Each as (op, case, ndfold's outcome, who differs, its outcome)."""
    for op in ops:
        for difference in compare_dialects(op).differences:
            outcomes = {who: x.outcome for x in difference.answers for who in x.dialects}
            ours = outcomes.get("ndfold", "no such case")
            for case in single_cases(difference.situation):
                yield from ((op, case, ours, *x) for x in outcomes.items() if x[1] != ours)


def rules_read_from(markdown):
    """The same, as a reader of the tables finds them."""
    offered, heading = {}, None
    for line in markdown.splitlines():
        heading = line.lstrip("# ") if line.startswith("#") else heading
        cells = line[2:-2].split(" | ") if line.startswith("| ") else []
        if len(cells) == 2:
            offered[cells[0]] = cells[1].split(", ")
        if len(cells) < 3 or cells[0] == "Case":
            continue
        scope = cells[3] if len(cells) == 4 else heading
        listed = scope.removeprefix("All but ").split(", ")
        for names, theirs in re.findall(r"(?:^|<br>)(.*?): \*\*(.*?)\*\*", cells[2]):
            for who in names.split(", "):
                has = offered.get(who.partition(".")[0], listed)
                ops = [op for op in has if (op in listed) != scope.startswith("All")]
                for case in single_cases(cells[0]):
                    yield from ((op, case, cells[1], who, theirs) for op in ops)


def test_the_comparison_page_has_every_rule_once(capsys):
    main(["explain", "--markdown"])
    page = capsys.readouterr().out
    ops = [op for op in compared_ops() if not op.startswith("nan")]
    assert sorted(rules_read_from(page)) == sorted(rules_of(ops))
    rows = re.findall(r"^\| (?!Case )(.*\*\*) \|", page, re.MULTILINE)
    assert len(rows) == len(set(rows))
    assert page.count("Values of 64 bits") == 1


def test_the_table_of_one_op_has_its_shared_rules_too(capsys):
    for op in compared_ops():
        main(["explain", "--markdown", op])
        assert sorted(rules_read_from(capsys.readouterr().out)) == sorted(rules_of([op]))
