"""The package as a whole: what it imports, its settings, and the GIL."""

import inspect
import pickle
import pydoc
import subprocess
import sys
import threading

import numpy as np
import pytest

import ndfold as nf


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


def test_importing_and_calling_load_no_framework():
    finished = run_python(
        "import sys, ndfold; ndfold.mean([1, 2], dtype='float32'); print(*sys.modules)"
    )
    heavy = {
        "dask",
        "xarray",
        "threadpoolctl",
        "torch",
        "jax",
        "cupy",
        "pandas",
        "rich",
        "ml_dtypes",
    }
    assert heavy.isdisjoint(finished.stdout.split())
    assert finished.stderr == ""


def test_bfloat16_loads_ml_dtypes_when_needed():
    finished = run_python("import ndfold; print(ndfold.sum([1, 2], dtype='bfloat16').dtype)")
    assert finished.stdout == "bfloat16\n"


def test_reductions_behave_as_functions():
    assert list(inspect.signature(nf.sum).parameters) == list(inspect.signature(np.sum).parameters)
    assert (nf.sum.__name__, pickle.loads(pickle.dumps(nf.sum))) == ("sum", nf.sum)
    assert "The exact sum" in pydoc.render_doc(nf.sum)
    x = np.arange(6).reshape(2, 3)
    for rows in (nf.sum(x, 1), nf.sum(x, axis=1), nf.sum(a=x, axis=1), nf.sum(x, 1, None)):
        assert rows.tolist() == [3, 12]
    with pytest.raises(TypeError, match="axis"):
        nf.sum(x, 1, axis=1)
    with pytest.raises(TypeError, match="'a'"):
        nf.sum()


def test_describe_refuses_an_axis_in_place_of_statistics():
    with pytest.raises(TypeError, match=r"^describe: statistics must be names, got 1$"):
        nf.describe([[1.0]], 1)


def test_settings_round_trip():
    threads, instruction_set = nf.num_threads(), nf.instruction_set()
    try:
        nf.set_num_threads(3)
        nf.cap_instruction_set("baseline")
        assert (nf.num_threads(), nf.instruction_set()) == (3, nf.instruction_sets()[0])
        with pytest.raises(ValueError, match="-1"):
            nf.set_num_threads(-1)
        with pytest.raises(ValueError, match="mmx"):
            nf.cap_instruction_set("mmx")
    finally:
        nf.set_num_threads(threads)
        nf.cap_instruction_set(instruction_set)
    assert nf.instruction_set() in nf.instruction_sets()
    assert list(nf.redo_counts()) == ["outputs", "values_in_levels", "values_singly"]


@pytest.mark.parametrize("wrap", [np.asarray, nf.asarray, memoryview])
def test_the_gil_is_released(wrap):
    x = wrap(np.broadcast_to(np.ones(4096, np.float32), (4096, 4096)))
    go, ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    # With switching off, the other thread runs only if this one lets go of the GIL.
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(200):
            nf.var(x)
            if ran.is_set():
                break
        ran_during_a_call = ran.is_set()
    finally:
        sys.setswitchinterval(interval)
        other.join()
    assert ran_during_a_call


@pytest.mark.parametrize("imports", ["ndfold, {}", "{}, ndfold", "ndfold.xarray, ndfold, {}"])
def test_xarray_and_threadpoolctl_are_joined_in_any_order_of_imports(imports):
    finished = run_python(
        f"""import {imports.format("xarray, threadpoolctl")}
ndfold.set_num_threads(3)
print(xarray.DataArray([1.0, 2.0]).nf.mean().item())
print([x["num_threads"] for x in threadpoolctl.threadpool_info() if x["user_api"] == "ndfold"])
with threadpoolctl.threadpool_limits(1):
    print(ndfold.num_threads())
print(ndfold.num_threads())"""
    )
    assert (finished.stdout.split(), finished.stderr) == (["1.5", "[3]", "1", "3"], "")
