"""The library as part of a process: threads, fork, environment, rounding settings and memory."""

import contextlib
import ctypes
import ctypes.util
import math
import multiprocessing
import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ndfold as nf
from harness import data
from harness.compare import assert_same_bits, difference
from harness.devices import Cpu
from harness.dtypes import F32, F64, FLOATS
from harness.op_table import OPS, named, taking
from harness.reference import Reference

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

FLUSH_TO_ZERO, DENORMALS_ARE_ZERO = 1 << 15, 1 << 6
MXCSR_SETTINGS = {
    "flush to zero": FLUSH_TO_ZERO | DENORMALS_ARE_ZERO,
    "round down": 1 << 13,
    "round up": 2 << 13,
    "round toward zero": 3 << 13,
}


def run_python(code, **environment):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("NDFOLD_", "OMP_"))}
    command = [sys.executable, "-c", f"import numpy as np, ndfold as nf\n{code}"]
    return subprocess.check_output(command, env=inherited | environment, text=True).strip()


@pytest.fixture(scope="module")
def large():
    """An input that is split between threads, and its variance."""
    x = data.make(data.few_bits, F32, (2_000_003,))
    return x, Reference(x).result(*named("var"))


@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c_ends_a_call_of_hours(threads):
    code = """import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.broadcast_to(np.ones(4096, np.float32), (2**32, 4096))
calls = nf.sum, lambda x: nf.var(x, 0, ddof=1), nf.compile(lambda x: nf.mean(x * x))
for call in (*calls, lambda x: nf.matmul(x.T, x), lambda x: nf.cov(x[:10**5].T)):
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        call(x)
    except KeyboardInterrupt:
        print(nf.sum(x[:100]))"""
    assert run_python(code, NDFOLD_NUM_THREADS=threads).split() == ["409600.0"] * 5


def test_ctrl_c_ends_the_singular_values_of_one_matrix():
    code = """import signal, sys, time
signal.signal(signal.SIGALRM, lambda *_: sys.exit(print(time.process_time() - start)))
x = np.random.default_rng(0).random((3000, 3000), np.float32)
start = time.process_time()
signal.setitimer(signal.ITIMER_REAL, 0.3)
nf.linalg.matrix_norm(x, ord=2)"""
    assert float(run_python(code, NDFOLD_NUM_THREADS="1")) < 2


@linux_only
def test_a_signal_ends_a_call_in_a_child_that_a_thread_forked():
    code = """import os, signal, threading
def child():
    if os.fork() == 0:
        signal.signal(signal.SIGALRM, lambda *_: os._exit(7))
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        nf.sum(np.broadcast_to(np.ones(4096, np.float32), (2**32, 4096)))
    print(os.waitstatus_to_exitcode(os.wait()[1]))
threading.Thread(target=child).start()"""
    assert run_python(code) == "7"


def test_many_calling_threads(large):
    x, want = large
    nf.set_num_threads(3)
    with ThreadPoolExecutor(8) as pool:
        assert_same_bits(list(pool.map(nf.var, [x] * 200)), np.full(200, want))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_fork_after_the_pool_has_started(large):
    x, want = large
    nf.set_num_threads(3)
    assert_same_bits(nf.var(x), want)
    with multiprocessing.get_context("fork").Pool(2) as children:
        assert_same_bits(children.map_async(nf.var, [x] * 2).get(timeout=60), np.full(2, want))
    assert_same_bits(nf.var(x), want)


@contextlib.contextmanager
def mxcsr_bits_set(bits):
    """Yields a reader of the control bits, through glibc's fenv_t, whose last word is MXCSR."""
    libm = ctypes.CDLL(ctypes.util.find_library("m"))

    def environment():
        words = (ctypes.c_uint32 * 8)()
        libm.fegetenv(words)
        return words

    original, changed = environment(), environment()
    changed[7] |= bits
    libm.fesetenv(changed)
    try:
        yield lambda: environment()[7] & ~0x3F
    finally:
        libm.fesetenv(original)


@linux_only
@pytest.mark.skipif(platform.machine() != "x86_64", reason="sets x86's control register")
@pytest.mark.parametrize("setting", MXCSR_SETTINGS)
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_callers_float_settings_change_nothing_and_are_kept(setting, dtype):
    calls = []
    for kind, shape in [(data.mixed, (120, 3)), (data.mixed, (60, 101)), (data.subnormal, (9, 70))]:
        x = data.make(kind, dtype, shape, 1)
        for options in ({}, {"dtype": F32}, {"dtype": F64}, {"initial": 1e-40}, {"ddof": 0.1}):
            reference = Reference(x, 1, **options)
            calls += [(op, x, options, reference.result(op)) for op in taking(*options)]
    for _ in Cpu().settings([2]):
        for op, x, options, want in calls:
            if want is ValueError:
                continue
            with mxcsr_bits_set(MXCSR_SETTINGS[setting]) as control_bits:
                before = control_bits()
                got = op.call(nf, x, axis=1, **options)
                assert control_bits() == before
            assert before & MXCSR_SETTINGS[setting]
            assert not (fault := difference(got, want)), (op, x.shape, options, fault)


def test_inputs_are_left_unchanged():
    x = data.make(data.odd_nans, F32, (50, 70), 1)
    before = x.copy()
    for op in OPS:
        op.call(nf, x, axis=1)
    assert_same_bits(x, before)


@pytest.mark.parametrize("name", nf.instruction_sets())
def test_environment_caps_the_instruction_set(name):
    assert run_python("print(nf.instruction_set())", NDFOLD_ISA=name) == name


def test_the_best_instruction_set_is_the_default():
    assert run_python("print(nf.instruction_set())") == nf.instruction_sets()[-1]


def cpu_quotas():
    """In whole processors, for each cgroup that holds this process."""
    yield math.inf
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        for path in (Path(group), *Path(group).parents):
            folder = Path("/sys/fs/cgroup", controllers, path.relative_to("/"))
            files = [folder / name for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
            numbers = " ".join(file.read_text() for file in files if file.exists()).split()
            if numbers and numbers[0].isdigit():
                yield math.ceil(int(numbers[0]) / int(numbers[1]))


@linux_only
@pytest.mark.parametrize(
    ("environment", "count"),
    [
        ({}, None),
        ({"OMP_NUM_THREADS": "5"}, 5),
        ({"OMP_NUM_THREADS": "5", "NDFOLD_NUM_THREADS": "3"}, 3),
    ],
)
def test_environment_sets_the_threads(environment, count):
    want = count or min(len(os.sched_getaffinity(0)), *cpu_quotas())
    assert int(run_python("print(nf.num_threads())", **environment)) == want


PEAK_GROWTH = """
def peak():
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))

x = np.empty((8192, 8192), np.float32)
x[:] = np.linspace(-1, 2, 8192)
x[0], x[-2] = 1e30, -1e30  # Sums down the columns have to be redone.
before = peak()
result = {call}
print(peak() - before - np.asarray(result).nbytes)
"""


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        "nf.sum(x)",
        "nf.sum(x, axis=0)",
        "nf.var(x.reshape(4, -1), axis=0)",
        "nf.argmax(x.reshape(-1, 4), axis=1)",
        "nf.std(x, axis=1, dtype=np.float64)",
        "nf.sum(x.reshape(8, -1), axis=0, dtype=np.float16)",
        "nf.mean(x.T[::2, ::-1], axis=1)",
        "nf.nanmax(x.view('>f4'), axis=0)",
        "nf.mean(x, axis=0, where=x[1] > 0)",
        "nf.describe(x, ('mean', 'std', 'min', 'max'), axis=0, skip='nonfinite')['std']",
    ],
)
def test_256_megabytes_take_under_16_beyond_the_output(call):
    assert int(run_python(PEAK_GROWTH.format(call=call), NDFOLD_NUM_THREADS="2")) < 16e6


UNDER_A_LIMIT = """
import resource

def result(mebibytes):
    return nf.negative(np.broadcast_to(np.int8(1), mebibytes << 20))

with open("/proc/self/statm") as statm:
    limit = int(statm.read().split()[0]) * resource.getpagesize() + (300 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
result(200)
print(result(150)[-1])
"""


@linux_only
@pytest.mark.no_sanitizer("it holds freed memory back, which then counts against the limit")
def test_memory_kept_for_reuse_is_given_up_when_it_runs_out():
    assert run_python(UNDER_A_LIMIT, NDFOLD_NUM_THREADS="1") == "-1"
