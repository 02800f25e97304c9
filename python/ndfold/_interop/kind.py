"""What has to be known about one library's arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ndfold._interop.routine import Spec
from ndfold._ndfold_core import Op, Tensor, apply, is_portable, owns_storage
from ndfold._typing import Array

# What the extension reads by itself.
Native: TypeAlias = NDArray[Any] | Tensor


def portable(result: Tensor) -> Tensor:
    """Copy a view that is read-only, reversed or oddly stored, on which a library may abort."""
    return result if is_portable(result) else result.copy()


def unshared(result: Tensor) -> Tensor:
    """Copy a view, for a library that would miss a write to the memory that it shares."""
    return result if owns_storage(result) else result.copy()


class Kind(ABC):
    """A kind of array. The leading operand's decides the stream and the kind of the results."""

    @abstractmethod
    def matches(self, x: object) -> bool:
        """Whether `x` is of this kind."""

    def unwrap(self, x: Array) -> Array:
        """`x` with no wrapper left to lose: an array, masked or not, or a `Nullable`."""
        return x

    @abstractmethod
    def to_native(self, x: Array) -> Native:
        """The values of an unwrapped `x`, on its own memory if they are there."""

    def is_nested(self, x: Array) -> bool:
        """Whether `x` is no array, but a number or a sequence to make a new one of."""
        return False

    def has_memory(self, x: Array) -> bool:
        """Whether `to_native` shares the memory of `x`."""
        return True

    def to_destination(self, out: Array) -> Native:
        """The memory of `out`, about to be written. Never a copy."""
        return self.to_native(out)

    @abstractmethod
    def from_native(self, result: Any, like: Array) -> Array:
        """A result as the same kind of array as the input `like`."""

    def run(self, x: Array, call: Callable[[], Any]) -> Any:
        """Make a whole call on `x` where its framework expects it, such as on its CUDA stream."""
        return call()

    def compute(self, op: Op, inputs: list[Native], attributes: dict[str, Any]) -> Any:
        """The op's results, in dtypes that `from_native` can take."""
        return apply(op, *inputs, **attributes)

    def is_traced(self, x: Array) -> bool:
        """Whether its framework must see what is done with `x`. If so, it has a `spec_of`."""
        return False

    def spec_of(self, x: Array) -> Spec:
        """What a routine is to be recorded for, to take `x`."""
        raise NotImplementedError
