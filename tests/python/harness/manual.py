"""The examples in the README and the manual. A fence with a second word is not run."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NEEDS_TORCH = re.compile(r'^import torch$|set_backend\("torch', re.MULTILINE)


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
