"""`ndfold diff`: two checkpoints, tensor by tensor."""

import argparse
from pathlib import Path
from typing import Any

from ndfold._cli.comparison import Distance, Pair, SideError, measured, pair_up
from ndfold._cli.inputs import (
    READ_ERRORS,
    add_input_options,
    load,
    matching,
    no_match,
    one_line,
)
from ndfold._cli.json_report import print_json
from ndfold._cli.progress import progress_bar
from ndfold._cli.text import EXIT_TROUBLE, complain
from ndfold._readers import FORMATS, StoredTensor
from ndfold._readers.errors import cause_of

_EXIT_DIFFERENT = 1


def add_command(commands: Any) -> None:
    """Add `diff` to a parser's subcommands."""
    parser = commands.add_parser(
        "diff",
        help="compare two checkpoints tensor by tensor",
        description="List the tensors that differ or that one file lacks, with the count of "
        "unequal values and the largest and RMS difference. NaN equals NaN. Formats may differ.",
        epilog=f"The exit code is 0 if all are equal, {_EXIT_DIFFERENT} if not, and {EXIT_TROUBLE} "
        "if a file or a tensor could not be read.",
    )
    parser.add_argument("a", metavar="A", help=FORMATS)
    parser.add_argument("b", metavar="B", help="another")
    parser.add_argument("--json", action="store_true", help="write strict JSON, with every digit")
    add_input_options(parser)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    paths, sides = (arguments.a, arguments.b), []
    for path in paths:
        try:
            sides.append(load(path, arguments, keep_nameless=True))
        except READ_ERRORS as error:
            complain(path, cause_of(error))
    if len(sides) < len(paths):
        return EXIT_TROUBLE
    causes = [side.causes for side in sides]
    names = {tensor.name for side in sides for tensor in side.tensors}
    if arguments.patterns and not (any(causes) or matching(names, arguments.patterns)):
        complain(" and ".join(paths), no_match(arguments.patterns))
        return EXIT_TROUBLE

    pairs = pair_up(*(side.tensors for side in sides))
    total = sum(pair.a.nbytes for pair in pairs if pair.a and pair.status == "unread")
    with progress_bar(Path(paths[0]).name, total) as advance:
        for number, pair in enumerate(pairs):
            try:
                pairs[number] = measured(pair, advance)
            except SideError as error:
                causes[error.side].append(str(error))

    errors = list(map(one_line, causes))
    _report(paths, errors, pairs, arguments.json)
    for path, cause in zip(paths, errors, strict=True):
        if cause:
            complain(path, cause)
    if any(errors):
        return EXIT_TROUBLE
    return 0 if all(pair.status == "equal" for pair in pairs) else _EXIT_DIFFERENT


def _report(
    paths: tuple[str, str], errors: list[str | None], pairs: list[Pair], as_json: bool
) -> None:
    if as_json:
        a, b = ({"path": path, "error": error} for path, error in zip(paths, errors, strict=True))
        print_json({"a": a, "b": b, "tensors": list(map(_entry, pairs))})
    else:
        from ndfold._cli.diff_table import print_table  # Only tables need rich.

        print_table(*paths, pairs)


def _entry(pair: Pair) -> dict[str, Any]:
    figures = pair.distance._asdict() if pair.distance else dict.fromkeys(Distance._fields)
    sides = {"a": _side(pair.a), "b": _side(pair.b)}
    return {"name": pair.name, "status": pair.status, **sides, **figures}


def _side(tensor: StoredTensor | None) -> dict[str, Any] | None:
    return None if tensor is None else {"shape": tensor.shape, "dtype": tensor.dtype}
