"""The pairs that the tensors of two files form."""

from dataclasses import dataclass

from ndfold._cli.distance import Distance
from ndfold._readers import StoredTensor


@dataclass(frozen=True)
class Pair:
    """The tensors of one name. A file that lacks it has None."""

    name: str
    a: StoredTensor | None
    b: StoredTensor | None
    distance: Distance | None = None

    @property
    def status(self) -> str:
        """The gravest way in which they differ."""
        if self.a is None or self.b is None:
            return "only_in_a" if self.b is None else "only_in_b"
        if self.a.shape != self.b.shape:
            return "shape"
        if not (self.a.holds_numbers or self.b.holds_numbers):
            return "no_numbers"
        if self.distance is None:
            return "unread" if self.a.holds_numbers == self.b.holds_numbers else "values"
        if self.distance.unequal:
            return "values" if self.distance.max_diff else "bits"
        return "equal" if self.a.dtype == self.b.dtype else "dtype"


def pair_up(a: list[StoredTensor], b: list[StoredTensor]) -> list[Pair]:
    """By name, in the order of `a` and then of `b`. Nameless tensors go by their place."""
    named = [tensor.is_named for tensor in (*a, *b)]
    if not any(named) or (len(a) == len(b) == 1 and not all(named)):
        pairs = [Pair(x.name, x, y) for x, y in zip(a, b, strict=False)]
        pairs += [Pair(x.name, x, None) for x in a[len(b) :]]
        return pairs + [Pair(y.name, None, y) for y in b[len(a) :]]
    in_a, in_b = ({tensor.name: tensor for tensor in side} for side in (a, b))
    return [Pair(name, in_a.get(name), in_b.get(name)) for name in in_a | in_b]
