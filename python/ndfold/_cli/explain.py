"""`ndfold explain`: how the dialects differ on an op."""

import argparse
import sys
from typing import Any

from ndfold._cli.text import EXIT_TROUBLE, printable
from ndfold._explain import explain
from ndfold._explain_page import as_markdown
from ndfold._ndfold_core import compared_ops


def add_command(commands: Any) -> None:
    """Add `explain` to a parser's subcommands."""
    parser = commands.add_parser(
        "explain",
        help="print how the frameworks differ on an op",
        description="Print the cases in which the dialects disagree on an op, and what each does "
        "there. With no op, list the ops.",
    )
    parser.add_argument("ops", nargs="*", metavar="OP", help="such as mean, amax or torch.var")
    parser.add_argument("--markdown", action="store_true", help="write tables, by default of all")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    ops = [printable(op) for op in arguments.ops]
    try:
        if arguments.markdown:
            print(as_markdown(ops), end="")
        else:
            print("\n\n".join(map(explain, ops)) if ops else "\n".join(compared_ops()))
    except ValueError as error:
        print(f"ndfold: {error}", file=sys.stderr)
        return EXIT_TROUBLE
    return 0
