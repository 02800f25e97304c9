"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re
import shlex

import pytest

from harness.compiled import build_and_run
from harness.manual import (
    PAGES,
    ROOT,
    assert_page_runs,
    assert_prints,
    before_torch,
    blocks_in,
    examples,
    run_blocks,
    run_python,
)


def python_pages():
    """A page that needs torch is run whole with it, and up to that point without."""
    for page in PAGES:
        if page.name == "translating.md":  # test_manual_translations.py runs it.
            continue
        text = page.read_text("utf-8")
        plain = before_torch(text)
        if blocks_in(plain, "python"):
            yield pytest.param(plain, id=page.name)
        if plain != text:
            yield pytest.param(text, id=f"{page.name} with torch")


def pages_in(language):
    return [pytest.param(name, blocks, id=name) for name, blocks in examples(language).items()]


@pytest.mark.parametrize("text", list(python_pages()))
def test_python_examples(text, tmp_path, request):
    if "with torch" in request.node.name:
        pytest.importorskip("torch")
    assert_page_runs(text, tmp_path)


@pytest.mark.parametrize(("page", "blocks"), pages_in("console"))
def test_commands(page, blocks, tmp_path):
    """They read the files that the page's Python examples write."""
    if any(".npz" in block for block in blocks):
        run_blocks(examples("python")[page], tmp_path)
    for block in blocks:
        command, _, shown = block.partition("\n")
        words = shlex.split(command.removeprefix("$ "))
        finished = run_python(tmp_path, "-m", *words)
        assert (finished.returncode, finished.stderr) == (int("diff" in words), "")
        assert_prints(shown, finished.stdout)


def test_a_wrong_value_in_a_comment_is_noticed(tmp_path):
    run_blocks(["1 + 1  # 2; a remark"], tmp_path)
    with pytest.raises(AssertionError):
        run_blocks(["[1, 1 + 1]  # [1, 3]"], tmp_path)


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
    lines = "".join(blocks).splitlines()
    includes = [line for line in lines if line.startswith("#include")]
    body = [line for line in lines if line not in includes]
    source = tmp_path / f"example.{suffix}"
    source.write_text("\n".join([*includes, "int main(void) {", *body, "}"]))
    build_and_run(source, tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_named_files_exist(page):
    named = re.findall(r"`((?:src|include|python|tests)/[\w/.*]+)`", page.read_text("utf-8"))
    assert not [path for path in named if not any(ROOT.glob(path.rstrip("/")))]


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


def test_the_index_lists_every_page_once():
    index = (ROOT / "README.md").read_text("utf-8").partition("\n## Documentation\n")[2]
    assert re.findall(r"^### (.*)", index, re.MULTILINE) == ["Guides", "Reference", "Internals"]
    listed = re.findall(r"\]\(docs/([^)#]*)", index)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
