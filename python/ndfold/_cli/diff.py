"""`ndfold diff`: two checkpoints, tensor by tensor."""

import argparse
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from ndfold._cli.comparison import SideError, measured
from ndfold._cli.diff_report import COLUMNS, Report
from ndfold._cli.inputs import (
    READ_ERRORS,
    add_input_options,
    chosen_names,
    is_choosy,
    load,
    no_match,
    one_line,
)
from ndfold._cli.json_report import print_json
from ndfold._cli.pairing import pair_up
from ndfold._cli.progress import progress_bar
from ndfold._cli.ranking import Ranking, add_ranking_options
from ndfold._cli.renaming import Rule, parse_rule
from ndfold._cli.text import EXIT_TROUBLE, complain, first_few
from ndfold._cli.tolerance import Tolerance, parse_tolerance
from ndfold._cli.totals import total_notes
from ndfold._readers import FORMATS
from ndfold._readers.errors import cause_of

_EXIT_DIFFERENT = 1


def add_command(commands: Any) -> None:
    """Add `diff` to a parser's subcommands."""
    parser = commands.add_parser(
        "diff",
        help="compare two checkpoints tensor by tensor",
        description="List the tensors that differ or that one file lacks, with the count of "
        "unequal values, the largest and RMS difference, the relative error and the cosine. "
        "NaN equals NaN. Formats may differ.",
        epilog=f"The exit code is 0 if all are equal or within the tolerance, {_EXIT_DIFFERENT} if "
        f"not, and {EXIT_TROUBLE} if a file or a tensor could not be read.",
    )
    parser.add_argument("a", metavar="A", help=FORMATS)
    parser.add_argument("b", metavar="B", help="another")
    parser.add_argument("--json", action="store_true", help="write strict JSON, with every digit")
    parser.add_argument(
        "--atol",
        type=parse_tolerance,
        help="a tensor passes, in any dtype, if max|a - b| <= ATOL + RTOL * max|a|",
    )
    parser.add_argument("--rtol", type=parse_tolerance, help="see --atol; either is 0 if left out")
    parser.add_argument(
        "--bits", action="store_true", help="tell -0 from +0, and NaNs by sign and payload"
    )
    parser.add_argument(
        "--rename",
        type=parse_rule,
        action="append",
        default=[],
        metavar="REGEX=REPLACEMENT",
        help="apply re.sub to the names of both files, before --name and --exclude; "
        "may be repeated",
    )
    add_input_options(parser)
    add_ranking_options(parser, COLUMNS)
    parser.set_defaults(run=lambda arguments: _run(arguments, _tolerance(parser, arguments)))


def _tolerance(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> Tolerance | None:
    if arguments.atol is None and arguments.rtol is None:
        return None
    if arguments.bits:
        parser.error("--bits does not go with --atol or --rtol, which let any two zeros pass")
    return Tolerance(arguments.atol or Fraction(), arguments.rtol or Fraction())


def _run(arguments: argparse.Namespace, tolerance: Tolerance | None) -> int:
    paths, sides = (arguments.a, arguments.b), []
    for path in paths:
        try:
            sides.append(load(path, arguments, keep_nameless=True, rules=arguments.rename))
        except READ_ERRORS as error:
            complain(path, cause_of(error))
    if len(sides) < len(paths):
        return EXIT_TROUBLE
    causes = [side.causes for side in sides]
    names = {tensor.name for side in sides for tensor in side.tensors}
    if is_choosy(arguments) and not (any(causes) or chosen_names(names, arguments)):
        complain(" and ".join(paths), no_match(arguments))
        return EXIT_TROUBLE

    pairs = pair_up(*(side.tensors for side in sides))
    total = sum(pair.a.nbytes for pair in pairs if pair.a and pair.status == "unread")
    with progress_bar(Path(paths[0]).name, total) as advance:
        for number, pair in enumerate(pairs):
            try:
                pairs[number] = measured(pair, arguments.bits, advance)
            except SideError as error:
                causes[error.side].append(str(error))

    errors = list(map(one_line, causes))
    report = Report(paths, errors, pairs, tolerance, Ranking(arguments.sort, arguments.top))
    if arguments.json:
        print_json(report.document())
    else:
        from ndfold._cli.diff_table import print_table  # Only tables need rich.

        print_table(report)
    for message in _notes(report, arguments.rename):
        complain(" and ".join(paths), message)
    for path, cause in zip(paths, errors, strict=True):
        if cause:
            complain(path, cause)
    if any(errors):
        return EXIT_TROUBLE
    return _EXIT_DIFFERENT if report.failures else 0


def _notes(report: Report, rules: list[Rule]) -> Iterator[str]:
    pairs = report.pairs
    for rule in rules:
        if not rule.has_matched:
            yield f"note: --rename '{rule.text}' matches no name"
    in_a, in_b = [x.name for x in pairs if x.a], [x.name for x in pairs if x.b]
    if in_a and in_b and not any(pair.a and pair.b for pair in pairs):
        yield (
            f"note: no name is in both files, which --rename can mend. The first has "
            f"{first_few(sorted(in_a))}; the second has {first_few(sorted(in_b))}"
        )
    if wordy := [pair.name for pair in pairs if pair.status == "no_numbers"]:
        yield f"note: what holds no numbers is not compared: {first_few(wordy)}"
    if (total := report.total) and total.unequal:  # Else nothing can sway it.
        yield from total_notes([pair.a for pair in pairs if pair.a and pair.distance])
