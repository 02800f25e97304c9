"""How the dialects differ, read from the rules table."""

from ndfold._ndfold_core import Comparison, compare_dialects, compared_ops

__all__ = ["explain"]

_PAGE_HEAD = """\
# Where the dialects differ

`ndfold explain --markdown` generates this page from the rules table that
[the dialects](dialects.md) run on. It leaves out the `nan` forms, and each case in which the
dialects all agree. Under each op is what ndfold itself does, then who differs. A dialect that is
not named agrees with ndfold, or has no such case. `jax_x64` is JAX with `jax_enable_x64`.
"""


def explain(op: str) -> str:
    """The cases in which the dialects disagree on an op, and what each does there.

    `op` is our name for it or a framework's, such as "max", "amax" or "torch.amax".
    """
    if not isinstance(op, str):
        raise TypeError(f"explain: expected a name such as 'torch.amax', got {op!r}")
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
    comparisons = [compare_dialects(op) for op in compared_ops() if not op.startswith("nan")]
    return "\n".join([_PAGE_HEAD, *(_section(x) for x in comparisons if x.differences)])


def _section(comparison: Comparison) -> str:
    dialects = dict.fromkeys(name.partition(".")[0] for name in comparison.functions[1:])
    lines = [f"## {comparison.op}", "", f"In {', '.join(dialects)}.", ""]
    lines += ["| Case | ndfold | Otherwise |", "|---|---|---|"]
    for difference in comparison.differences:
        ours = [x.outcome for x in difference.answers if "ndfold" in x.dialects]
        others = [x for x in difference.answers if x.outcome not in ours]
        otherwise = "<br>".join(f"{', '.join(x.dialects)}: **{x.outcome}**" for x in others)
        lines.append(f"| {difference.situation} | {''.join(ours)} | {otherwise} |")
    return "\n".join([*lines, ""])
