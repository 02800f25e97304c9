"""Names for the kinds of argument that the functions share."""

from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex, TypeAlias

# These span frameworks that are never imported, so a type checker cannot be told more.
Array: TypeAlias = Any
DTypeLike: TypeAlias = Any

Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
DialectAxes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | None
Initial: TypeAlias = SupportsFloat | None
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
