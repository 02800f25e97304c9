"""Results that are kept for reuse leave room for other allocations."""

import subprocess
import sys

import pytest

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits"),
    pytest.mark.no_sanitizer("its shadow memory exceeds the limits"),
]

PRELUDE = """
import resource, numpy as np, ndfold as nf
nf.set_num_threads(1)
x = np.random.default_rng(0).random(4_000_000)

def used(field):
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith(field))

def keep_results():
    [nf.empty(60 << 20, dtype="i1") for _ in range(4)]
"""


@pytest.mark.parametrize(
    "code",
    [
        """
resource.setrlimit(resource.RLIMIT_AS, (used("VmSize") + (250 << 20),) * 2)
keep_results()
np.empty(200 << 20, "i1")
""",
        """
resource.setrlimit(resource.RLIMIT_DATA, (used("VmData") + (250 << 20),) * 2)
keep_results()
np.empty(200 << 20, "i1")
""",
        """
keep_results()
resource.setrlimit(resource.RLIMIT_AS, (used("VmSize") + (2 << 20),) * 2)
nf.quantile(x, [0.01, 0.99])
""",
    ],
    ids=["NumPy's", "NumPy's, with limited data", "working memory, with a late limit"],
)
def test_an_allocation_gets_the_memory(code):
    subprocess.run([sys.executable, "-c", PRELUDE + code], check=True)
