"""Each layer of the engine includes only those below it."""

import re
from pathlib import Path

SOURCES = Path(__file__).parents[2] / "src"

# From the bottom up. Folders on one level do not know each other.
LEVELS = (
    "core", "exact", "plan", "reducers slices", "cells", "cpu cuda", "ops", "graph streams dialects",
)  # fmt: skip
LEVEL_OF = {folder: level for level, folders in enumerate(LEVELS) for folder in folders.split()}


def test_includes_point_downward():
    upward = []
    for path in SOURCES.glob("*/**/*.*"):
        layer = path.relative_to(SOURCES).parts[0]
        for other in re.findall(r'#include "(\w+)/', path.read_text("utf-8")):
            if other not in (layer, "ndfold") and LEVEL_OF[other] >= LEVEL_OF[layer]:
                upward.append(f"{path} includes {other}")
    assert not upward
