"""Text from files and file names, made safe to print."""

import sys
from collections.abc import Sequence
from contextlib import suppress

EXIT_TROUBLE = 2
"""The exit code that goes with `complain`."""


def printable(text: str) -> str:
    """`text` with control codes, line breaks and direction overrides written as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def counted(count: int, noun: str) -> str:
    """Such as "1 tensor" and "2 tensors"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def shape_text(shape: tuple[int, ...]) -> str:
    """Such as "256x64"."""
    return "x".join(map(str, shape)) or "scalar"


def complain(path: str, cause: str) -> None:
    """Write one line about a file to stderr."""
    sys.stdout.flush()  # Keeps the order when both streams go to one place.
    with suppress(OSError):  # The exit code still tells, and the other files are still reported.
        print(printable(f"ndfold: {path}: {cause}"), file=sys.stderr)


def first_few(names: Sequence[str]) -> str:
    """Such as "a, b, c and 2 more"."""
    rest = f" and {len(names) - 3} more" if names[3:] else ""
    return ", ".join(f"{name:.400}" for name in names[:3]) + rest


def left_out_text(rows: int) -> str:
    """What to add to the title of a table."""
    return f"; --top leaves out {counted(rows, 'row')}" if rows else ""
