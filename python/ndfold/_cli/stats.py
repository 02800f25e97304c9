"""`ndfold stats`: the statistics of every tensor in some files."""

import argparse
from pathlib import Path
from typing import Any

from ndfold import DType
from ndfold._cli.json_report import print_json
from ndfold._cli.progress import progress_bar
from ndfold._cli.summary import SUPPORTED_DTYPES, FileSummary, reinterpret, summarise_file
from ndfold._cli.text import complain, counted
from ndfold._readers import READERS, FormatError, read

_EXIT_NONFINITE = 1
_EXIT_TROUBLE = 2


def add_command(commands: Any) -> None:
    """Add `stats` to a parser's subcommands."""
    parser = commands.add_parser(
        "stats",
        help="print the statistics of every tensor in some files",
        description="Print each tensor's shape, dtype, mean, standard deviation, minimum, maximum, "
        "2-norm and counts of NaN and infinity, from one pass. The figures are exact results over "
        "the finite values, rounded once to float64.",
        epilog=f"The exit code is {_EXIT_NONFINITE} if --check finds NaN or infinity, and "
        f"{_EXIT_TROUBLE} if a file or a tensor could not be read.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help=f"a {' or '.join(READERS)} file")
    parser.add_argument("--json", action="store_true", help="write strict JSON, with every digit")
    parser.add_argument("--check", action="store_true", help="fail on NaN or infinity")
    parser.add_argument(
        "--dtype",
        choices=SUPPORTED_DTYPES,
        metavar="DTYPE",
        help="the dtype of raw elements, such as the bfloat16 that a .npy file stores as V2",
    )
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    files: list[FileSummary] = []
    code = 0
    for path in arguments.files:
        file = _summarise(path, arguments.dtype)
        if file.is_readable and not arguments.json:
            _print_table(file, is_first=not any(earlier.is_readable for earlier in files))
        code = max(code, _report_faults(file, arguments.check))
        files.append(file)
    if arguments.json:
        print_json(files)
    return code


def _summarise(path: str, raw_dtype: str | None) -> FileSummary:
    try:
        tensors = read(Path(path))
    except FormatError as error:
        return FileSummary(path, error=str(error))
    except OSError as error:
        return FileSummary(path, error=error.strerror or str(error))
    if raw_dtype is not None:
        tensors = [reinterpret(tensor, DType[raw_dtype]) for tensor in tensors]
    with progress_bar(Path(path).name, sum(tensor.nbytes for tensor in tensors)) as advance:
        return summarise_file(path, tensors, advance)


def _print_table(file: FileSummary, is_first: bool) -> None:
    from ndfold._cli.table import print_table  # Only tables need rich.

    if not is_first:
        print()
    print_table(file)


def _report_faults(file: FileSummary, check: bool) -> int:
    nonfinite = [tensor.name for tensor in file.tensors if check and tensor.has_nonfinite]
    causes = [file.error] if file.error else []
    if nonfinite:
        others = f" and {counted(len(nonfinite) - 1, 'other tensor')}" if nonfinite[1:] else ""
        causes.append(f"NaN or infinity in {nonfinite[0]}{others}")
    if not causes:
        return 0
    complain(file.path, "; ".join(causes))
    return _EXIT_TROUBLE if file.error else _EXIT_NONFINITE
