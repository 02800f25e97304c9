"""The one form in which a call is handed to a framework that transforms it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ndfold._ndfold_core import (
    DType,
    GradientRules,
    Linearization,
    Op,
    Program,
    Tensor,
    apply,
    placeholder,
)

TensorFunction: TypeAlias = Callable[[list[Tensor]], list[Tensor]]

_RULES = GradientRules("shared", "zero")


class Spec(NamedTuple):
    """An array without its elements."""

    shape: tuple[int, ...]
    dtype: DType
    device: str = "cpu"


class Routine:
    """A function from Tensors to Tensors, recorded once, so that its results' specs are known.

    It may run much later, on any thread: it has copied the arrays that the function captured, and
    never calls that again.
    """

    def __init__(self, function: TensorFunction, arguments: Sequence[Spec]) -> None:
        self.arguments = tuple(arguments)
        self.results: tuple[Spec, ...] = ()

        def noting_results(tensors: list[Tensor]) -> list[Tensor]:
            results = function(tensors)
            self.results = tuple(Spec(x.shape, x.dtype, x.device) for x in results)
            return results

        self.run = Program(noting_results, [placeholder(*spec) for spec in arguments])
        if not self.run.is_reusable:
            raise TypeError(
                "a recorded Tensor cannot meet an array that another framework is tracing; "
                "pass that array as an argument of the outermost ndfold transform"
            )

    def pull_back(self, varied: Sequence[int], cotangents: Sequence[Spec | None]) -> "Routine":
        """From the arguments and the cotangents that are not None, to the `varied` gradients."""
        count = len(self.arguments)

        def gradients(tensors: list[Tensor]) -> list[Tensor]:
            def by_varied(chosen: list[Tensor]) -> list[Tensor]:
                replaced = dict(zip(varied, chosen, strict=True))
                return self.run([replaced.get(i, x) for i, x in enumerate(tensors[:count])])

            given = iter(tensors[count:])
            seeds = [None if spec is None else next(given) for spec in cotangents]
            return Linearization(by_varied, [tensors[i] for i in varied], _RULES).pull_back(seeds)

        return Routine(gradients, [*self.arguments, *filter(None, cotangents)])


def routine_of_call(
    op: Op, operands: Sequence[Any], attributes: dict[str, Any], arguments: Sequence[Spec]
) -> Routine:
    """One op. Its `operands` end with `where`, and are numbers, or None for the next argument."""

    def compute(tensors: list[Tensor]) -> list[Tensor]:
        given = iter(tensors)
        *inputs, where = [next(given) if x is None else x for x in operands]
        results = apply(op, *inputs, where=where, **attributes)
        return list(results) if isinstance(results, tuple) else [results]

    return Routine(compute, arguments)
