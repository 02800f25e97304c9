"""Gathering a file's tensors, so that a fault in one part does not hide the others."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ndfold._readers.errors import FormatError, within
from ndfold._readers.stored import Source, StoredTensor


class Fault(NamedTuple):
    """Something that is wrong with a file."""

    cause: str
    tensor: str | None = None
    """The name of the only tensor that it spoils. None casts doubt on them all."""


@dataclass
class Listing:
    """The tensors and the faults found so far."""

    tensors: list[StoredTensor] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    @contextmanager
    def part(self, kind: str, name: str, tensor: str | None = None) -> Iterator[None]:
        """An error in the block becomes a fault that names this part, and the listing goes on."""
        try:
            with within(kind, name):
                yield
        except FormatError as error:
            self.faults.append(Fault(str(error), tensor))

    def add(self, tensor: StoredTensor, source: Callable[[], Source | None]) -> None:
        """List a tensor with its source, or as damaged if getting that raises."""
        self.tensors.append(tensor.damaged())
        self.tensors[-1] = replace(tensor, source=source())

    def blame(self, causes: Iterable[str]) -> None:
        """Add faults of the whole file."""
        self.faults += map(Fault, causes)

    def tensors_in(
        self, kind: str, name: str, read: Callable[[], "Listing"]
    ) -> list[StoredTensor] | None:
        """Those of one file among several, whose faults become ours. None if it is unreadable."""
        with self.part(kind, name):
            inner = read()
            self.faults += [Fault(f"{kind} {name!r:.200}: {x}", at) for x, at in inner.faults]
            return inner.tensors
        return None

    def whole(self) -> list[StoredTensor]:
        """The tensors, if there is no fault."""
        if self.faults:
            raise DamageError(self)
        return self.tensors


class DamageError(FormatError):
    """A file has faults. Its listing holds what could be found in spite of them."""

    def __init__(self, listing: Listing) -> None:
        super().__init__(listing.faults[0].cause)
        self.listing = listing


def salvaged(read: Callable[[], list[StoredTensor]]) -> Listing:
    """What a reader finds, also in a damaged file."""
    try:
        return Listing(read())
    except DamageError as error:
        return error.listing
