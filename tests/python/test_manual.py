"""The manual's examples run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness.manual import PAGES, examples


def pages_in(language):
    def label(name, blocks):
        needs_torch = re.search(r'import torch\n|set_backend\("torch', "".join(blocks))
        return f"{name} with torch" if needs_torch else name

    pages = examples(language)
    return [pytest.param(blocks, id=label(name, blocks)) for name, blocks in pages.items()]


@pytest.mark.parametrize("blocks", pages_in("python"))
def test_python_examples(blocks, tmp_path, request):
    if "with torch" in request.node.name:
        pytest.importorskip("torch")
    command = [sys.executable, "-c", "\n".join(blocks)]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr


@pytest.mark.parametrize("blocks", pages_in("console"))
def test_commands(blocks, tmp_path):
    weight, bias = np.ones((256, 64), np.float32), np.float16([0.5, -1.25, np.nan, np.inf])
    np.savez(tmp_path / "layer.npz", weight=weight, bias=bias)
    np.savez(tmp_path / "tuned.npz", weight=2 * weight, bias=bias, scale=weight[0, :1])
    for block in blocks:
        words = shlex.split(block.splitlines()[0].removeprefix("$ "))
        finished = subprocess.run(
            [sys.executable, "-m", *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert (finished.returncode, finished.stderr) == (int("diff" in words), "")
        assert finished.stdout


@pytest.mark.parametrize(
    ("blocks", "suffix"),
    [
        pytest.param(blocks, suffix, id=f"{name} in {suffix}")
        for suffix in ("c", "cpp")
        for name, blocks in examples(suffix).items()
    ],
)
def test_compiled_examples(blocks, suffix, tmp_path):
    """A page's blocks make up one `main`, in which each sees those before it."""
    if "NDFOLD_PREFIX" not in os.environ:
        pytest.skip("needs NDFOLD_PREFIX, where the C++ package is installed")
    prefix = Path(os.environ["NDFOLD_PREFIX"])
    lines = "".join(blocks).splitlines()
    includes = [line for line in lines if line.startswith("#include")]
    body = [line for line in lines if line not in includes]
    source, program = tmp_path / f"example.{suffix}", tmp_path / "example"
    source.write_text("\n".join([*includes, "int main(void) {", *body, "}"]))
    compiler = ["cc", "-std=c99"] if suffix == "c" else ["c++", "-std=c++20"]
    libraries = [*prefix.glob("lib*/libndfold.a"), "-lstdc++", "-lm"]
    command = [*compiler, f"-I{prefix}/include", source, *libraries, "-o", program]
    subprocess.run(command, check=True)
    assert subprocess.run([program], check=False).returncode == 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
