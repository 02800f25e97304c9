"""Summaries as strict JSON."""

import json
import math
from typing import Any

from ndfold._cli.summary import COUNTS, FIGURES, Figure, FileSummary, TensorSummary


def print_json(files: list[FileSummary]) -> None:
    """Write one document for all the files."""
    document = {
        "files": [
            {
                "path": _unicode(file.path),
                "error": file.error and _unicode(file.error),
                "tensors": list(map(_entry, file.tensors)),
            }
            for file in files
        ]
    }
    print(json.dumps(document, indent=2, allow_nan=False))


def _entry(tensor: TensorSummary) -> dict[str, Any]:
    figures = tensor.figures or dict.fromkeys(("count", *FIGURES, *COUNTS))
    described = {
        "name": _unicode(tensor.name),
        "shape": tensor.shape,
        "dtype": _unicode(tensor.dtype),
    }
    return described | {name: _strict(value) for name, value in figures.items()}


def _unicode(text: str) -> str:
    # A file name that is not UTF-8 arrives with lone surrogates, which strict parsers refuse.
    return text.encode(errors="backslashreplace").decode()


def _strict(figure: Figure) -> Figure | str:
    # A norm of finite values can overflow. JSON has no number for that, and null means no values.
    return "Infinity" if figure == math.inf else figure
