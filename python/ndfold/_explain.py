"""How the dialects differ, read from the rules table."""

from ndfold._ndfold_core import compare_dialects

__all__ = ["explain"]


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
