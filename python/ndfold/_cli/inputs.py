"""The options that choose tensors from files, and the reading that the commands share."""

import argparse
import warnings
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ndfold._cli.decoding import decoded
from ndfold._cli.renaming import Rule, renamed, require_distinct
from ndfold._cli.text import complain, counted
from ndfold._readers import FormatError, LeftOutWarning, StoredTensor, read
from ndfold._readers.elements import RAW_DTYPES, reducible
from ndfold._readers.errors import note, within
from ndfold._readers.listing import Listing, salvaged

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
        "--exclude",
        action="append",
        default=[],
        metavar="PATTERN",
        help="leave out the tensors whose whole name matches; may be repeated",
    )
    parser.add_argument(
        "--dtype",
        choices=RAW_DTYPES,
        metavar="DTYPE",
        help="the dtype of raw elements, such as the bfloat16 that a .npy file stores as V2",
    )
    parser.add_argument(
        "--decode",
        action=argparse.BooleanOptionalAction,
        help="apply fill values, scale_factor and add_offset, as xarray does; "
        "by default in NetCDF and HDF5, but not in Zarr",
    )
    # These abbreviations are older than the options that would make them ambiguous.
    parser.add_argument("--n", action="append", dest="patterns", help=argparse.SUPPRESS)
    parser.add_argument("--d", choices=RAW_DTYPES, dest="dtype", help=argparse.SUPPRESS)


class Chosen(NamedTuple):
    """The tensors that the options choose from a file."""

    tensors: list[StoredTensor]
    causes: list[str]
    """Why they cannot all be read, or trusted."""


def load(
    path: str,
    arguments: argparse.Namespace,
    keep_nameless: bool = False,
    check: bool = False,
    rules: Sequence[Rule] = (),
) -> Chosen:
    """Read a file's list of tensors. What its reader leaves out is noted on stderr.

    With `keep_nameless`, a file's only tensor is always chosen if it has no name of its own. With
    `check`, damage to a tensor that is not chosen is a fault too, and the chosen ones are audited.
    Tensors are chosen by the names that `rules` give them.
    """
    with warnings.catch_warnings(record=True, action="always") as notes:
        listing = salvaged(lambda: read(Path(path)))
        if listing.faults and not listing.tensors:
            raise FormatError(one_line([fault.cause for fault in listing.faults]))
        chosen = _choose(renamed(listing, rules), arguments, keep_nameless, check)
    for caught in notes:
        if caught.category is LeftOutWarning:
            complain(path, f"note: {caught.message}")
    return chosen


def _choose(
    listing: Listing, arguments: argparse.Namespace, keep_nameless: bool, check: bool
) -> Chosen:
    names = {x.name for x in listing.tensors}
    names |= {x.tensor for x in listing.faults if x.tensor is not None}
    if not (keep_nameless and len(names) == 1 and not listing.tensors[0].is_named):
        names = chosen_names(names, arguments)
    causes: list[str] = []
    aside: list[str] = []
    for cause, spoilt in listing.faults:
        (causes if check or spoilt is None or spoilt in names else aside).append(cause)
    if aside:
        note(f"among the tensors that are not chosen, {one_line(aside)}")
    tensors = [x for x in listing.tensors if x.name in names]
    require_distinct(tensors)
    tensors = [reducible(x, arguments.dtype) for x in decoded(tensors, arguments.decode, causes)]
    if check:
        tensors = [_audited(tensor, causes) for tensor in tensors]
    return Chosen(tensors, causes + _unsupported_dtypes(tensors))


def _audited(tensor: StoredTensor, causes: list[str]) -> StoredTensor:
    try:
        with within("tensor", tensor.name):
            if tensor.source:
                tensor.source.audit()
    except FormatError as error:
        causes.append(str(error))
        return tensor.damaged()
    return tensor


def is_choosy(arguments: argparse.Namespace) -> bool:
    """Whether it is an error that no tensor is chosen. Else a slip would pass a check."""
    return bool(arguments.patterns or arguments.exclude)


def chosen_names(names: set[str], arguments: argparse.Namespace) -> set[str]:
    """Those that `--name` chooses and `--exclude` does not."""
    wanted = _matching(names, arguments.patterns) if arguments.patterns else names
    return wanted - _matching(names, arguments.exclude)


def _matching(names: set[str], patterns: list[str]) -> set[str]:
    # A tensor's own name chooses just that tensor, even if it has brackets.
    exact = names.intersection(patterns)
    wild = set(patterns) - exact
    return exact | {name for name in names if any(fnmatchcase(name, p) for p in wild)}


def no_match(arguments: argparse.Namespace) -> str:
    """The cause to give when nothing was chosen."""
    if not arguments.patterns:
        return "--exclude leaves no tensor" if arguments.exclude else "it has no tensors"
    rest = " and is not excluded" if arguments.exclude else ""
    return f"no tensor matches {' or '.join(map(repr, arguments.patterns))}{rest}"


def _unsupported_dtypes(tensors: list[StoredTensor]) -> list[str]:
    """One cause for all the tensors whose dtypes cannot be read, if there are any."""
    dtypes = [x.dtype for x in tensors if x.holds_numbers and not (x.source or x.is_damaged)]
    if not dtypes:
        return []
    names = ", ".join(dict.fromkeys(dtypes))
    hint = "; if it is bfloat16, pass --dtype bfloat16" if "V2" in dtypes else ""
    return [f"unsupported dtype {names:.200} in {counted(len(dtypes), 'tensor')}{hint}"]


def one_line(causes: list[str]) -> str | None:
    """The first few causes, and the number of the others."""
    rest = [f"and {counted(len(causes) - 3, 'other fault')}"] if causes[3:] else []
    return "; ".join(causes[:3] + rest) or None
