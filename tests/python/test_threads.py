"""Where the pool's threads run, and how other libraries set their number."""

import os
import subprocess
import sys

import numpy as np
import pytest
import threadpoolctl

import ndfold as nf

PINNED_CALLER = """
import os, threading, numpy as np, ndfold as nf

allowed, x = os.sched_getaffinity(0), np.ones(1 << 22)

def first_call():
    os.sched_setaffinity(0, [min(allowed)])
    before = set(os.listdir("/proc/self/task"))
    nf.set_num_threads(2)
    nf.sum(x)
    helpers = set(os.listdir("/proc/self/task")) - before
    print([os.sched_getaffinity(int(helper)) == allowed for helper in helpers], flush=True)

def default_count():
    os.sched_setaffinity(0, [min(allowed)])
    print(nf.num_threads(), flush=True)

def on_a_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()

for step in (
    first_call,
    lambda: on_a_thread(first_call),
    default_count,
    lambda: on_a_thread(default_count),
    lambda: print(nf.num_threads(), flush=True),
):
    if os.fork() == 0:
        step()
        os._exit(0)
    os.wait()
"""


@pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs two processors"
)
def test_a_pinned_caller_does_not_pin_the_pool():
    environment = {name: x for name, x in os.environ.items() if not name.endswith("_NUM_THREADS")}
    out = subprocess.check_output([sys.executable, "-c", PINNED_CALLER], text=True, env=environment)
    *helpers, for_pinned_process, for_pinned_thread, usual = out.split()
    assert (helpers, for_pinned_process, for_pinned_thread) == (["[True]"] * 2, "1", usual)


@pytest.mark.parametrize(("limit", "count"), [(0, 3), (-1, 3), (2, 2), (10**6, 1024)])
def test_threadpool_limits_take_any_integer(limit, count):
    nf.set_num_threads(3)
    with threadpoolctl.threadpool_limits({"ndfold": limit}):
        assert (nf.num_threads(), nf.sum(np.ones(3))) == (count, 3)
    assert nf.num_threads() == 3
