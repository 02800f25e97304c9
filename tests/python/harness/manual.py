"""The examples in the README and the manual. A fence with a second word is not run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(language):
    """The blocks in that language, by page."""
    fence = re.compile(rf"^```{language}\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    found = {page.name: fence.findall(page.read_text("utf-8")) for page in PAGES}
    return {name: blocks for name, blocks in found.items() if blocks}
