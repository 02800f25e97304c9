"""The operands of `grouped` by their roles, for the code that makes one call into several."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ndfold._interop.columns import Nullable
from ndfold._interop.wrappers import is_masked
from ndfold._ndfold_core import STATISTICS, apply, find_op
from ndfold._typing import Array

GROUPED = find_op("grouped")


class Grouping(NamedTuple):
    """One call of `grouped`. An operand that it lacks is None."""

    x: Array
    labels: Array
    weights: Array
    q: Array
    where: Array
    attributes: dict[str, Any]

    @classmethod
    def of(cls, inputs: Sequence[Array], where: Array, attributes: dict[str, Any]) -> Self:
        """From the op's arguments."""
        x, labels, *others = inputs
        weights = others.pop(0) if attributes.get("has_weights") else None
        q = others[0] if others else None
        return cls(x, labels, weights, q, None if where is True else where, attributes)

    @property
    def statistics(self) -> tuple[str, ...]:
        """The names of the results."""
        return tuple(self.attributes["statistics"])

    def run(self, statistics: Iterable[str], **changes: Any) -> dict[str, Array]:
        """Other statistics of the same groups, from the operands that those need."""
        names = tuple(dict.fromkeys(statistics))
        rows = [STATISTICS[name] for name in names]
        has_weights = self.weights is not None and any(row.takes_weights for row in rows)
        inputs = [self.x, self.labels, *[self.weights] * has_weights]
        if any(row.takes_q for row in rows):
            inputs.append(self.q)
        attributes = self.attributes | {"statistics": names, "has_weights": has_weights} | changes
        results = apply(GROUPED, *inputs, where=self.where, **attributes)
        return dict(zip(names, (results,) if len(names) == 1 else results, strict=True))


def plain_labels(labels: Array) -> Array:
    """With a negative label, which is left out, for each that is masked or null."""
    if isinstance(labels, Nullable):
        values, gaps = labels.values, labels.nulls
    elif is_masked(labels):
        values, gaps = np.asarray(labels), np.ma.getmaskarray(labels)
    else:
        return labels
    if values.dtype.kind == "u":  # One past int64 must stay too large, and not turn negative.
        values = np.minimum(values, np.uint64(2**63 - 1)).astype(np.int64)
    return np.where(gaps, -1, values) if values.dtype.kind == "i" else values
