"""`ndfold stats`: the statistics of every tensor in some files."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ndfold._cli.csv_report import print_csv
from ndfold._cli.inputs import READ_ERRORS, add_input_options, is_choosy, load, no_match
from ndfold._cli.json_report import file_entry, print_json
from ndfold._cli.progress import progress_bar
from ndfold._cli.ranking import Ranking, add_ranking_options
from ndfold._cli.summary import COLUMNS, FileSummary, summarise_file
from ndfold._cli.text import EXIT_TROUBLE, complain, counted
from ndfold._cli.totals import total_notes
from ndfold._readers import FORMATS
from ndfold._readers.errors import cause_of

_EXIT_NONFINITE = 1


def add_command(commands: Any) -> None:
    """Add `stats` to a parser's subcommands."""
    parser = commands.add_parser(
        "stats",
        help="print the statistics of every tensor in some files",
        description="Print each tensor's shape, dtype, mean, standard deviation, minimum, maximum, "
        "2-norm and counts of NaN and infinity, and the same for each whole file. The figures are "
        "exact results over the finite values, rounded once to float64.",
        epilog=f"The exit code is {_EXIT_NONFINITE} if --check finds NaN or infinity, and "
        f"{EXIT_TROUBLE} if a file or a tensor could not be read.",
    )
    parser.add_argument("files", nargs="+", metavar="FILE", help=FORMATS)
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="write strict JSON, with every digit")
    form.add_argument("--csv", action="store_true", help="write CSV that is safe in a spreadsheet")
    parser.add_argument(
        "--check", action="store_true", help="fail on NaN or infinity, and verify checksums"
    )
    add_input_options(parser)
    add_ranking_options(parser, COLUMNS)
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    files: list[FileSummary] = []
    code, as_table = 0, not (arguments.json or arguments.csv)
    for path in arguments.files:
        file, notes = _summarise(path, arguments, with_histograms=as_table and sys.stdout.isatty())
        if file.total and as_table:
            _print_table(file, is_first=not any(earlier.total for earlier in files))
        elif arguments.csv and (left_out := len(file.tensors) - len(file.shown)):
            notes.append(f"note: --top leaves out {counted(left_out, 'row')}")
        for message in notes:  # After a long table, where they are seen.
            complain(path, message)
        code = max(code, _report_faults(file, arguments.check))
        files.append(file)
    if arguments.json:
        print_json({"files": list(map(file_entry, files))})
    if arguments.csv:
        print_csv(files)
    if is_choosy(arguments) and not any(file.tensors or file.error for file in files):
        complain(
            "--name" if arguments.patterns else ", ".join(arguments.files), no_match(arguments)
        )
        return EXIT_TROUBLE
    return code


def _summarise(
    path: str, arguments: argparse.Namespace, with_histograms: bool
) -> tuple[FileSummary, list[str]]:
    try:
        chosen = load(path, arguments, check=arguments.check)
    except READ_ERRORS as error:
        return FileSummary(path, error=cause_of(error)), []
    with progress_bar(Path(path).name, sum(x.nbytes for x in chosen.tensors)) as advance:
        file = summarise_file(path, chosen, advance, with_histograms)
    notes = [] if file.error else list(total_notes(chosen.tensors))
    return replace(file, ranking=Ranking(arguments.sort, arguments.top)), notes


def _print_table(file: FileSummary, is_first: bool) -> None:
    from ndfold._cli.stats_table import print_table  # Only tables need rich.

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
    return EXIT_TROUBLE if file.error else _EXIT_NONFINITE
