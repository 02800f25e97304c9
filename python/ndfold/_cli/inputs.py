"""The options that choose tensors from files, and the reading that the commands share."""

import argparse
import warnings
from fnmatch import fnmatchcase
from pathlib import Path

from ndfold._cli.text import complain, counted
from ndfold._readers import FormatError, LeftOutWarning, StoredTensor, read
from ndfold._readers.elements import RAW_DTYPES, reducible

READ_ERRORS = (FormatError, OSError, MemoryError)
"""What listing or reading tensors can raise through no fault of ours."""


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load` follows."""
    parser.add_argument(
        "--name",
        action="append",
        default=[],
        dest="patterns",
        metavar="PATTERN",
        help="only tensors whose whole name matches, such as '*.bias'; may be repeated",
    )
    parser.add_argument(
        "--dtype",
        choices=RAW_DTYPES,
        metavar="DTYPE",
        help="the dtype of raw elements, such as the bfloat16 that a .npy file stores as V2",
    )


def load(
    path: str, arguments: argparse.Namespace, keep_nameless: bool = False
) -> list[StoredTensor]:
    """The chosen tensors of a file. What its reader leaves out is noted on stderr.

    With `keep_nameless`, a file's only tensor is always chosen if it has no name of its own.
    """
    with warnings.catch_warnings(record=True, action="always") as notes:
        tensors = read(Path(path))
    for note in notes:
        if note.category is LeftOutWarning:
            complain(path, f"note: {note.message}")
    if not (keep_nameless and len(tensors) == 1 and not tensors[0].is_named):
        tensors = matching(tensors, arguments.patterns)
    return [reducible(x, arguments.dtype) for x in tensors]


def matching(tensors: list[StoredTensor], patterns: list[str]) -> list[StoredTensor]:
    """Those that `--name` chooses."""
    if not patterns:
        return tensors
    # A tensor's own name chooses just that tensor, even if it has brackets.
    exact = {tensor.name for tensor in tensors}.intersection(patterns)
    wild = set(patterns) - exact
    return [x for x in tensors if x.name in exact or any(fnmatchcase(x.name, p) for p in wild)]


def no_match(patterns: list[str]) -> str:
    """The cause to give when `--name` chose nothing."""
    return f"no tensor matches {' or '.join(map(repr, patterns))}"


def unsupported_dtypes(tensors: list[StoredTensor]) -> list[str]:
    """One cause for all the tensors that have no source, if there are any."""
    dtypes = [tensor.dtype for tensor in tensors if tensor.source is None]
    if not dtypes:
        return []
    names = ", ".join(dict.fromkeys(dtypes))
    hint = "; if it is bfloat16, pass --dtype bfloat16" if "V2" in dtypes else ""
    return [f"unsupported dtype {names:.200} in {counted(len(dtypes), 'tensor')}{hint}"]


def one_line(causes: list[str]) -> str | None:
    """The first few causes, and the number of the others."""
    rest = [f"and {counted(len(causes) - 3, 'other fault')}"] if causes[3:] else []
    return "; ".join(causes[:3] + rest) or None
