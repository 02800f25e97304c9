"""What users are told. Unlike the rest of the package, this needs no torch."""

from dataclasses import dataclass


class NotReproducibleWarning(UserWarning):
    """An op inside `reproducible()` ran with torch's own kernel, whose bits may vary."""


@dataclass(frozen=True)
class Variation:
    """How one factor changes a model's outputs.

    Attributes:
        changed: The number of output values whose bits changed, over all the runs.
        compared: The number that were compared.
        first_op: The name of the first aten op that varied. None if no output changed, or if the
            change arose outside torch's ops.
    """

    changed: int
    compared: int
    first_op: str | None

    def __str__(self) -> str:
        if not self.changed:
            return "no output changes"
        source = f", first in {self.first_op}" if self.first_op else ""
        return f"{self.changed} of {self.compared} outputs change{source}"


@dataclass(frozen=True)
class InvarianceReport:
    """What `check_invariance` found. It is true if nothing changed."""

    batch: Variation
    threads: Variation

    def __bool__(self) -> bool:
        return not (self.batch.changed or self.threads.changed)

    def __str__(self) -> str:
        return f"batch: {self.batch}\nthreads: {self.threads}"
