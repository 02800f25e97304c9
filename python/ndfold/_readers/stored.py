"""What every reader returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.errors import FormatError

Shape: TypeAlias = tuple[int, ...]
Order: TypeAlias = Literal["C", "F"]
Region: TypeAlias = tuple[slice, ...]
"""One slice for each axis, with both ends inside the shape."""
Read: TypeAlias = Callable[[Region], NDArray[Any]]

_MOST_DIMENSIONS = 64
_MOST_ELEMENTS = 2**63 - 1


@dataclass(frozen=True)
class Source:
    """How to get at a tensor's values."""

    open: Callable[[], Read]
    """Starts a pass. What it needs is released with the function that it returns."""
    dtype: np.dtype[Any]
    """That of the values that are read."""
    order: Order = "C"
    is_mapped: bool = False
    """Whether reading takes no memory."""
    chunk: Shape | None = None
    """The extents of the pieces that are decoded whole."""
    most: int | None = None
    """The number of elements that one read should not exceed."""
    narrow: "Source | None" = None
    """The values as they were before they were widened, which loses the payloads of NaN."""
    verify: Callable[[], None] = lambda: None
    """Raises if the file has changed. It is called after values are used, since they are views."""
    audit: Callable[[], None] = lambda: None
    """The checks that only `--check` asks for. It raises or makes a note."""


@dataclass(frozen=True)
class Packing:
    """The attributes by which netCDF's conventions change or mask the stored values."""

    attributes: Mapping[str, Any] = field(default_factory=dict)
    is_default: bool = True
    """Whether they are applied if the user does not say."""


@dataclass(frozen=True)
class StoredTensor:
    """One tensor of a file."""

    name: str
    shape: Shape
    dtype: str
    """NumPy's name for it if there is one, else the file's."""
    source: Source | None
    """None if the dtype cannot be read, or the tensor is damaged."""
    is_named: bool = True
    """False if the name is only made from the file's."""
    is_damaged: bool = False
    holds_numbers: bool = True
    """False for text and the like, which has no source and is no error."""
    dimensions: Callable[[], tuple[str | None, ...]] = tuple
    """Finds the names of its axes, if it has any. Damage to them need not stop other work."""
    packing: Packing = Packing()
    tie: str | None = None
    """What it has in common with the tensors that are the same data under another name."""
    renamed_from: str | None = None
    """Its name in the file, if it now has another."""

    def damaged(self) -> Self:
        """The tensor as it is listed beside a fault of its file."""
        return replace(self, source=None, is_damaged=True)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the values once they are decoded."""
        return 0 if self.source is None else self.size * self.source.dtype.itemsize


def checked_shape(shape: object) -> Shape:
    """A shape as a header gave it."""
    if not isinstance(shape, list | tuple) or not all(type(n) is int and n >= 0 for n in shape):
        raise FormatError(f"invalid shape {shape!r:.80}")
    if len(shape) > _MOST_DIMENSIONS:
        raise FormatError(f"the shape has {len(shape)} dimensions, more than {_MOST_DIMENSIONS}")
    if math.prod(n for n in shape if n) > _MOST_ELEMENTS:
        raise FormatError("the shape is too large")
    return tuple(shape)


def extents(region: Region) -> Shape:
    """The shape of a region."""
    return tuple(part.stop - part.start for part in region)


def whole(shape: Shape) -> Region:
    """The region that holds every element."""
    return tuple(slice(0, n) for n in shape)
