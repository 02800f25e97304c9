"""What keeps memory alive, and what a fork or the end of the process finds under way."""

import gc
import subprocess
import sys
import textwrap
import threading
import tracemalloc
import weakref

import numpy as np
import pytest

import ndfold as nf

LIBRARIES = {"numpy": "numpy", "torch": "torch", "jax": "jax.numpy", "strict": "array_api_strict"}


def run_python(code):
    prelude = "import os, signal, threading, time, numpy as np, ndfold as nf\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("step", [nf.transpose, nf.compile(lambda frozen: frozen)])
def test_a_view_of_a_view_does_not_keep_those_between(library, step):
    x = step(pytest.importorskip(LIBRARIES[library]).ones((2, 3))[...])
    x = step(x[...])
    between = weakref.ref(x.untyped_storage() if library == "torch" else x)
    for _ in range(3):
        x = step(x)
    gc.collect()
    assert between() is None
    assert nf.sum(x) == 6


def test_nor_does_a_loop_through_tensors_and_buffers():
    x = np.ones(3)
    tracemalloc.start()
    try:
        for _ in range(5000):
            x = np.asarray(nf.asarray(x[::-1]))
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 100_000
    assert x.tolist() == [1, 1, 1]


def test_a_chain_of_owners_that_cannot_be_seen_through_needs_no_stack():
    first = np.ones(3)
    is_alive, chain = weakref.ref(first), [first]
    for _ in range(20_000):
        chain[0] = np.from_dlpack(nf.asarray(chain[0]))
    del first
    usual = threading.stack_size(256 * 1024)
    try:
        (thread := threading.Thread(target=chain.clear)).start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert is_alive() is None


def test_exit_while_daemon_threads_are_inside_calls():
    code = """
        x, total = np.random.rand(200_000), nf.Accumulator()
        masked, compiled = np.ma.masked_less(x, 0.5), nf.compile(nf.std)

        class Slow:
            def __getattr__(self, name):
                time.sleep(0.001)
                raise AttributeError(name)

            def __len__(self):
                return 0

            def __getitem__(self, position):
                raise IndexError

        calls = [
            lambda: nf.sum(x),
            lambda: nf.mean(masked),
            lambda: nf.sum([Slow()]),
            lambda: total.update(x).to_bytes(),
            lambda: compiled(x),
            lambda: nf.grad(lambda x: time.sleep(0.001) or nf.sum(x))(x),
            lambda: nf.asarray(x).copy().tolist(),
        ]

        def repeat(call):
            while True:
                call()

        for call in calls * 2:
            threading.Thread(target=repeat, args=(call,), daemon=True).start()
        time.sleep(0.3)

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)  # Every thread asks for the GIL meanwhile.

        import sys
        sys.modules["lingering"] = Lingering()
        print("done")
    """
    assert run_python(code) == ["done"]


def test_a_child_finds_an_accumulator_as_it_was_before_an_update():
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        total = nf.Accumulator("sum").update(np.ones(3))
        endless = np.broadcast_to(np.ones(4096), (2**32, 4096))
        threading.Thread(target=total.update, args=(endless,), daemon=True).start()
        time.sleep(0.1)
        if not (child := os.fork()):
            signal.alarm(60)
            print(total.copy().merge(total).result()["sum"])
            print(total.update([1.0]).result()["sum"], flush=True)
            os._exit(0)
        print(os.waitpid(child, 0)[1], total.result()["sum"])
    """
    assert run_python(code) == ["6.0", "4.0", "0", "3.0"]


def test_a_child_can_call_a_function_whose_cache_was_in_use():
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)

        class Stuck:
            def __hash__(self):
                entered.set()
                time.sleep(600)

        entered, f = threading.Event(), nf.compile(lambda x, _: nf.sum(x))
        threading.Thread(target=f, args=(np.ones(2), Stuck()), daemon=True).start()
        entered.wait()
        if not (child := os.fork()):
            signal.alarm(60)
            os._exit(int(f(np.ones(3), None)))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(code) == ["3"]
