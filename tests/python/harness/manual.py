"""The examples in the README and the manual. A fence with a second word is not run."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_TORCH = re.compile(r'^import torch$|set_backend\("torch', re.MULTILINE)
# A line that ends with its value, such as `nf.sum(x)  # [1, 15]`. A remark may follow a semicolon.
SHOWN_VALUE = re.compile(r"^(\S.*?)  # ([-\d\[][^;\n]*).*", re.MULTILINE)
CHECK_VALUE = r"assert (found := numpy.asarray(\1).tolist()) == \2, found"


def blocks_in(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def examples(language):
    """The blocks in that language, by page."""
    found = {page.name: blocks_in(page.read_text("utf-8"), language) for page in PAGES}
    return {name: blocks for name, blocks in found.items() if blocks}


def before_torch(text):
    """A page up to its first example that needs torch."""
    for block in blocks_in(text, "python"):
        if NEEDS_TORCH.search(block):
            return text[: text.index(f"```python\n{block}")]
    return text


def run_python(folder, *arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def run_blocks(blocks, folder):
    code = SHOWN_VALUE.sub(
        CHECK_VALUE, "\n".join(["import numpy", "from math import inf", *blocks])
    )
    finished = run_python(folder, "-c", code)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def assert_prints(shown, printed):
    """In what the page shows, `...` stands for any text."""
    assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def assert_page_runs(text, folder):
    """All that a page's examples print is shown in its `output` blocks."""
    printed = run_blocks(blocks_in(text, "python"), folder)
    assert_prints("".join(blocks_in(text, "output")), printed)
