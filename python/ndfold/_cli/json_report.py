"""Summaries as strict JSON."""

import json
import math
from typing import Any

from ndfold._cli.summary import COUNTS, FIGURES, Figure, FileSummary, TensorSummary


def print_json(files: list[FileSummary]) -> None:
    """Write one document for all the files."""
    document = {
        "files": [
            {"path": file.path, "error": file.error, "tensors": list(map(_entry, file.tensors))}
            for file in files
        ]
    }
    print(json.dumps(document, indent=2, allow_nan=False))


def _entry(tensor: TensorSummary) -> dict[str, Any]:
    figures = tensor.figures or dict.fromkeys(("count", *FIGURES, *COUNTS))
    described = {"name": tensor.name, "shape": tensor.shape, "dtype": tensor.dtype}
    return described | {name: _strict(value) for name, value in figures.items()}


def _strict(figure: Figure) -> Figure | str:
    # A norm of finite values can overflow. JSON has no number for that, and null means no values.
    return "Infinity" if figure == math.inf else figure
