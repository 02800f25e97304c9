"""Reports as strict JSON."""

import json
import math
from typing import Any

from ndfold._cli.summary import STATISTICS, Figures, FileSummary, TensorSummary


def print_json(document: dict[str, Any]) -> None:
    """Write a document that any parser accepts."""
    print(json.dumps(_strict(document), indent=2, allow_nan=False))


def file_entry(file: FileSummary) -> dict[str, Any]:
    """What `stats` says of one file."""
    tensors = [
        {"name": x.name, "shape": x.shape, "dtype": x.dtype}
        | _figures(x)
        | ({} if x.holds_numbers else {"holds_numbers": False})
        for x in file.shown
    ]
    total = {"total": _figures(file.total)} if file.total else {}
    cut = {} if file.ranking.top is None else {"left_out": len(file.tensors) - len(tensors)}
    return {"path": file.path, "error": file.error, "tensors": tensors} | cut | total


def _figures(tensor: TensorSummary) -> Figures:
    return tensor.figures or dict.fromkeys(STATISTICS)


def _strict(value: Any) -> Any:
    match value:
        case dict():
            return {key: _strict(item) for key, item in value.items()}
        case list():
            return list(map(_strict, value))
        case str():  # A file name that is not UTF-8 has lone surrogates, which parsers refuse.
            return value.encode(errors="backslashreplace").decode()
        case float() if not math.isfinite(value):  # JSON has no number, and null means no values.
            return json.dumps(value)
    return value
