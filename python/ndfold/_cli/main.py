"""The entry point: finds the subcommand and runs it."""

import argparse
import io
import os
import sys
import traceback
from collections.abc import Sequence

from ndfold import __version__, instruction_set, num_threads
from ndfold._cli import diff, explain, reduce, stats
from ndfold._cli.text import EXIT_TROUBLE, complain

# What a shell reports for a process that these signals ended.
_EXIT_INTERRUPTED = 130
_EXIT_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    parser = argparse.ArgumentParser(prog="ndfold", description="Exact reductions at memory speed.")
    parser.add_argument("--version", action="version", version=f"ndfold {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (stats, reduce, diff, explain):
        command.add_command(commands)
    arguments = parser.parse_args(argv)

    # Python has None for a stream that the caller closed.
    sys.stderr = sys.stderr or io.StringIO()
    if sys.stdout is None:
        parser.exit(2, "ndfold: cannot write the output: stdout is closed\n")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name need not fit the locale.
    try:
        num_threads(), instruction_set()  # They read their settings when they are first called.
    except ValueError as error:
        complain("bad setting", str(error))
        return EXIT_TROUBLE
    try:
        code: int = arguments.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except MemoryError:  # A traceback's exit code would say that two files differ.
        parser.exit(2, "ndfold: out of memory\n")
    except OSError as error:  # Commands report their inputs' errors, so this one is the output's.
        # Python flushes once more as it exits, and would report the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _EXIT_BROKEN_PIPE
        parser.exit(2, f"ndfold: cannot write the output: {error.strerror}\n")
    except Exception:  # Python's own exit code for a bug of ours would be that of a finding.
        traceback.print_exc()
        return EXIT_TROUBLE
    return code
