"""The exact figures of arrays, from the oracle, and a check of a file against them."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout

import numpy as np

from harness import oracle
from harness.dtypes import F64
from harness.rounding import widened
from ndfold._cli.main import main


def plain(x):
    return x.astype(x.dtype.newbyteorder("="), order="C")


def figures_of(*arrays):
    """What `stats` must say of all these values together."""
    values = np.concatenate([widened(plain(x)).ravel() for x in arrays])[None]
    every = oracle.Slices(values, np.ones(values.shape, bool))
    finite = every.without_nonfinite
    exact = {
        "mean": oracle.mean,
        "std": oracle.deviation,
        "min": lambda slices, _: oracle.minimum(slices, values.dtype),
        "max": lambda slices, _: oracle.maximum(slices, values.dtype),
        "norm2": oracle.norm2,
    }
    count = finite.sizes[0]
    return {
        "count": count,
        **{name: find(finite, F64).item() if count else None for name, find in exact.items()},
        "nan_count": int(np.isnan(values).sum()),
        "inf_count": int(np.isinf(values).sum()),
    }


def _run_json(*arguments):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = main([*map(str, arguments), "--json"])
    return code, json.loads(out.getvalue()), err.getvalue()


def assert_reads(path, arrays, *options):
    """The file's numbers are these arrays, by name. Gives the notes of `stats`."""
    code, document, err = _run_json("stats", path, *options)
    (file,) = document["files"]
    assert (code, file["error"]) == (0, None), err
    found = {x.pop("name"): x for x in file["tensors"] if x.get("holds_numbers", True)}
    assert found.keys() == arrays.keys(), list(found)
    # Those of ml_dtypes are widened.
    wide = {name: x.astype("f4") if x.dtype.isbuiltin == 2 else x for name, x in arrays.items()}
    for name, x in arrays.items():
        wanted = {"shape": list(x.shape), "dtype": x.dtype.name} | figures_of(wide[name])
        assert found[name] == wanted, (name, found[name], wanted)
    # The figures would not show values that are out of place.
    np.savez("wanted.npz", **wide)
    _, compared, _ = _run_json("diff", "wanted.npz", path, *(f"--name={x}" for x in wide), *options)
    assert {x["name"]: x["unequal"] for x in compared["tensors"]} == dict.fromkeys(wide, 0)
    return err
