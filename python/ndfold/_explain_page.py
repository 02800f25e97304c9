"""The differences between the dialects as Markdown, with each shared rule stated once.

Each op's comparison is split into single rules. Those that hold for several ops go to the shared
tables, and the rest stay under their op. Rows that then differ only in their case are joined again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ndfold._ndfold_core import Comparison, compare_dialects, compared_ops

_INPUT_OF = "Input of "
_NO_CASE = "no such case"

_HEAD = """\
# Where the dialects differ

This page lists the cases in which a framework, and so [its dialect](dialects.md), behaves
differently from ndfold's own function. To see everything about one op in one place, run
`ndfold explain OP`.

What holds for several ops is stated once, under [shared rules](#shared-rules) or
[shared result dtypes](#shared-result-dtypes). The rest is listed [by op](#rules-by-op). A dialect
that is named nowhere for a case agrees with ndfold, or has no such case. A name such as
`torch.max(dim)` stands for one function of a dialect, and `jax_x64` is JAX with `jax_enable_x64`.

For a case that starts with "Input of", the outcome is the result's dtype or an error, and "the same
dtype" means that of the input. "Any other bad value" and "Any other bad dtype" give the error for
an invalid argument that has no row of its own.

`ndfold explain --markdown` generates the page from [the rules table](dialects.md#the-rules-table).
It leaves out the `nan` forms, and every case in which all dialects agree.

## The ops of each dialect
"""
_SHARED_HEAD = """\
## Shared rules

A row applies to each dialect that it names, in those of the listed ops that the dialect has.
"""
_DTYPES_HEAD = """\
## Shared result dtypes

A row names every dialect that differs from ndfold for these inputs and ops.
"""
_BY_OP_HEAD = """\
## Rules by op

These cases come on top of the two shared tables.
"""


class _Rule(NamedTuple):
    """In `case`, ndfold gives `ours`, and the dialect or function `who` gives `theirs`."""

    case: str
    ours: str
    who: str
    theirs: str


class _Row(NamedTuple):
    """A single case of one op, with all who differ there."""

    case: str
    ours: str
    otherwise: str


def as_markdown(ops: list[str]) -> str:
    """A section with all the rules of each op, or for no ops the whole page of the docs."""
    if not ops:
        return _page([compare_dialects(op) for op in compared_ops() if not op.startswith("nan")])
    return "\n".join(_section(compare_dialects(op)) for op in ops)


def _section(comparison: Comparison) -> str:
    dialects = ", ".join(_dialects(comparison))
    return f"## {comparison.op}\n\nIn {dialects}.\n\n{_op_table(_rows(_rules(comparison)))}"


def _page(comparisons: list[Comparison]) -> str:
    offered: dict[str, list[str]] = defaultdict(list)
    ops_of_rule: dict[_Rule, list[str]] = defaultdict(list)
    ops_of_dtype: dict[_Row, list[str]] = defaultdict(list)
    for comparison in comparisons:
        for dialect in _dialects(comparison):
            offered[dialect].append(comparison.op)
        rules = list(_rules(comparison))
        for rule in rules:
            if not _is_dtype(rule.case):
                ops_of_rule[rule].append(comparison.op)
        # A dtype's row stays whole, so that one place shows what every dialect makes of it.
        for row in _rows(rule for rule in rules if _is_dtype(rule.case)):
            ops_of_dtype[row].append(comparison.op)
    shared_rules = {rule: ops for rule, ops in ops_of_rule.items() if len(ops) > 1}
    shared_dtypes = {row: ops for row, ops in ops_of_dtype.items() if len(ops) > 1}
    order = [comparison.op for comparison in comparisons]
    parts = [
        _HEAD,
        _table(("Dialect", "Ops"), ((name, ", ".join(ops)) for name, ops in offered.items())),
        _SHARED_HEAD,
        _shared_table(shared_rules, offered, order),
        _DTYPES_HEAD,
        _dtype_table(shared_dtypes, order),
        _BY_OP_HEAD,
    ]
    for comparison in comparisons:
        rows = _rows(rule for rule in _rules(comparison) if rule not in shared_rules)
        if own := [row for row in rows if row not in shared_dtypes]:
            parts.append(f"### {comparison.op}\n\n{_op_table(own)}")
    return "\n".join(parts)


def _dialects(comparison: Comparison) -> list[str]:
    """The dialects that have this op."""
    _ours, *theirs = comparison.functions
    return list(dict.fromkeys(map(_dialect_of, theirs)))


def _dialect_of(who: str) -> str:
    return who.partition(".")[0]


def _is_dtype(case: str) -> bool:
    return case.startswith(_INPUT_OF)


def _rules(comparison: Comparison) -> Iterator[_Rule]:
    """One for each single case or dtype, and each dialect or function that differs there."""
    for difference in comparison.differences:
        outcomes = {who: answer.outcome for answer in difference.answers for who in answer.dialects}
        ours = outcomes.get("ndfold", _NO_CASE)
        for case in _split_cases(difference.situation):
            for who, theirs in outcomes.items():
                if theirs != ours:
                    yield _Rule(case, ours, who, theirs)


def _split_cases(situation: str) -> Iterator[str]:
    """A situation joins its cases with semicolons, and a case joins its dtypes with commas."""
    for case in situation.split("; "):
        if _is_dtype(case):
            yield from (_INPUT_OF + dtype for dtype in case.removeprefix(_INPUT_OF).split(", "))
        else:
            yield case


def _rows(rules: Iterable[_Rule]) -> Iterator[_Row]:
    answers: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for rule in rules:
        answers[rule.case, rule.ours][rule.theirs].append(rule.who)
    for (case, ours), outcomes in answers.items():
        otherwise = "<br>".join(_answer(who, theirs) for theirs, who in outcomes.items())
        yield _Row(case, ours, otherwise)


def _merged(rows: Iterable[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Rows that differ only in their case become one. Dtypes join only other dtypes."""
    cases: dict[tuple[bool, tuple[str, ...]], list[str]] = defaultdict(list)
    for case, *rest in rows:
        cases[_is_dtype(case), tuple(rest)].append(case)
    for (are_dtypes, cells), alike in cases.items():
        if are_dtypes:
            yield (_INPUT_OF + ", ".join(case.removeprefix(_INPUT_OF) for case in alike), *cells)
        else:
            yield ("; ".join(alike), *cells)


def _op_table(rows: Iterable[_Row]) -> str:
    return _table(("Case", "ndfold", "Otherwise"), _merged(rows))


def _dtype_table(shared: dict[_Row, list[str]], order: list[str]) -> str:
    rows = sorted(shared, key=lambda row: [order.index(op) for op in shared[row]])
    cells = _merged((*row, ", ".join(shared[row])) for row in rows)
    return _table(("Case", "ndfold", "Otherwise", "Ops"), cells)


def _shared_table(
    shared: dict[_Rule, list[str]], offered: dict[str, list[str]], order: list[str]
) -> str:
    alike: dict[tuple[str, str, str], dict[str, set[str]]] = defaultdict(dict)
    for rule, ops in shared.items():
        alike[rule.case, rule.ours, rule.theirs][rule.who] = set(ops)
    cases = list(dict.fromkeys(rule.case for rule in shared))
    cells = _merged(
        (case, ours, _answer(team, theirs), _scope(team, offered, order))
        for case, ours, theirs in sorted(alike, key=lambda key: cases.index(key[0]))
        for team in _teams(alike[case, ours, theirs], offered)
    )
    return _table(("Case", "ndfold", "Otherwise", "Ops"), cells)


def _teams(ops_of: dict[str, set[str]], offered: dict[str, list[str]]) -> list[dict[str, set[str]]]:
    """Groups the dialects of one rule into teams, each of which can share a row.

    A row lists the ops of all its dialects together. So two dialects cannot share one if that would
    list an op that one of them has, and in which that dialect does not follow the rule.
    """
    teams: list[dict[str, set[str]]] = []
    for who, ops in ops_of.items():
        for team in teams:
            joined = {**team, who: ops}
            listed = set().union(*joined.values())
            if all(listed & _ops_of(name, offered) == own for name, own in joined.items()):
                team[who] = ops
                break
        else:
            teams.append({who: ops})
    return teams


def _ops_of(who: str, offered: dict[str, list[str]]) -> set[str]:
    return set(offered[_dialect_of(who)])


def _scope(team: dict[str, set[str]], offered: dict[str, list[str]], order: list[str]) -> str:
    """The ops of a row, or its exceptions if those are fewer."""
    listed = set().union(*team.values())
    rest = set().union(*(_ops_of(who, offered) for who in team)) - listed
    if not rest:
        return "All"
    if len(rest) < len(listed):
        return "All but " + ", ".join(sorted(rest, key=order.index))
    return ", ".join(sorted(listed, key=order.index))


def _answer(who: Iterable[str], outcome: str) -> str:
    return f"{', '.join(who)}: **{outcome}**"


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:], ""])
