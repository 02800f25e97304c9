"""Beyond their results, groups, windows and products take no more memory for larger input."""

import subprocess
import sys

import pytest

SCRIPT = """
import re
from pathlib import Path
import numpy as np
import ndfold as nf

def peak():  # getrusage would count the parent's too.
    return 1024 * int(re.search("VmHWM:(.*)kB", Path("/proc/self/status").read_text())[1])

nf.set_num_threads(2)
rng = np.random.default_rng(0)
x = rng.random(24_000_000, np.float32)
labels = rng.integers(0, 100, x.size, np.int8)
runs = np.repeat(labels[: x.size // 20], 20)
nf.grouped(x[:100], labels[:100], "sum"), nf.rolling(x[:100], 3, "sum")
before = peak()
result = {call}
print(peak() - before - result.nbytes)
"""


@pytest.mark.no_sanitizer("it holds on to freed memory")
@pytest.mark.parametrize(
    "call",
    [
        "nf.grouped(x, labels, 'std')",
        "nf.grouped(x, labels, 'argmax')",
        "nf.grouped(x, runs, 'mean')",
        "nf.grouped(x.reshape(-1, 20), labels[: x.size // 20], 'mean', 0)",
        "nf.histogram(x, weights=x)[0]",
        "nf.rolling(x, 1000, 'std')",
        "nf.matmul(x.reshape(40, -1), x.reshape(-1, 40))",
        "nf.linear(x.reshape(-1, 4000)[:300], x.reshape(-1, 4000))",
        "nf.corrcoef(x.reshape(-1, 20), rowvar=False)",
    ],
)
def test_96_megabytes_take_few_more(call):
    run = subprocess.run(
        [sys.executable, "-c", SCRIPT.format(call=call)], capture_output=True, check=True
    )
    assert int(run.stdout) < 20e6
