"""The table of kernels that stand in for torch's, which each family of ops adds to."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from ndfold._typing import Array

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Kernel(NamedTuple):
    """What runs for an op on dense CPU tensors, and for its in-place and `out=` forms."""

    op: Any
    compute: Callable[..., Any]
    amends: bool
    # Whether torch's own kernel is already invariant for the op's arguments.
    unless: Callable[..., bool] | None
    # Only an op that sums is worth a warning on another device.
    sums: bool


KERNELS: list[Kernel] = []


def replaces(
    *ops: Any, unless: Callable[..., bool] | None = None, sums: bool = True
) -> Callable[[_Function], _Function]:
    """The function takes the op's arguments, and gives its results in torch's dtypes and layouts.

    To leave a call to torch, it returns NotImplemented or lets ndfold refuse. torch then raises its
    own error, or else the op is reported as not covered.
    """
    return _adding(ops, amends=False, unless=unless, sums=sums)


def amends(
    *ops: Any, unless: Callable[..., bool] | None = None, sums: bool = True
) -> Callable[[_Function], _Function]:
    """The function takes torch's own results and then the op's arguments, and overwrites those.

    That costs torch's time too, but keeps all of its checks, dtypes and layouts. The function is
    called only for results that are real, floating and not empty.
    """
    return _adding(ops, amends=True, unless=unless, sums=sums)


def _adding(ops: tuple[Any, ...], **options: Any) -> Callable[[_Function], _Function]:
    def add(function: _Function) -> _Function:
        KERNELS.extend(Kernel(op, function, **options) for op in ops)
        return function

    return add


def first_of(results: Any) -> Array:
    """The first result that an op was asked for, or None."""
    if isinstance(results, (tuple, list)):
        return first_of(next((x for x in results if x is not None), None))
    return results
