"""How the dialects differ, read from the rules table."""

from ndfold._ndfold_core import Comparison, compare_dialects, compared_ops

__all__ = ["explain"]

_PAGE_HEAD = """\
# Where the dialects differ

`ndfold explain --markdown` generates this page from the rules table that
[the dialects](dialects.md) run on. It leaves out each case in which they all agree. `jax_x64` is
JAX with `jax_enable_x64`.
"""


def explain(op: str) -> str:
    """The cases in which the dialects disagree on an op, and what each does there.

    `op` is our name for it or a framework's, such as "max", "amax" or "torch.amax".
    """
    comparison = compare_dialects(op)
    lines = [f"{comparison.op}: {', '.join(comparison.functions)}"]
    for difference in comparison.differences:
        width = max(len(answer.outcome) for answer in difference.answers)
        lines += ["", difference.situation]
        lines += [f"  {x.outcome:{width}}  {', '.join(x.dialects)}" for x in difference.answers]
    return "\n".join(lines if comparison.differences else [*lines, "", "They all agree."])


def as_markdown(ops: list[str]) -> str:
    """A section for each op. With none, it is the whole page of the docs."""
    if ops:
        return "\n".join(_section(compare_dialects(op)) for op in ops)
    comparisons = [compare_dialects(op) for op in compared_ops()]
    return "\n".join([_PAGE_HEAD, *(_section(x) for x in comparisons if x.differences)])


def _section(comparison: Comparison) -> str:
    functions = ", ".join(f"`{name}`" for name in comparison.functions)
    lines = [f"## {comparison.op}", "", functions, "", "| Case | Outcomes |", "|---|---|"]
    for difference in comparison.differences:
        answers = (f"**{x.outcome}**: {', '.join(x.dialects)}" for x in difference.answers)
        lines.append(f"| {difference.situation} | {'<br>'.join(answers)} |")
    return "\n".join([*lines, ""])
