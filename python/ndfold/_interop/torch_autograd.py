"""A routine as a node of torch's autograd, and under `torch.func`. This module imports torch."""

from collections.abc import Sequence
from typing import Any, NoReturn, Protocol

import torch

from ndfold._interop.kind import unshared
from ndfold._interop.routine import Routine, Spec
from ndfold._interop.torch import TorchKind
from ndfold._typing import Array

_KIND = TorchKind()


class Step(Protocol):
    """A routine, with a way to run it."""

    @property
    def routine(self) -> Routine:
        """What it computes."""

    def run(self, arrays: Sequence[Array]) -> Sequence[Array]:
        """The results, with no history."""

    def pull_back(self, varied: Sequence[int], cotangents: Sequence[Spec | None]) -> "Step":
        """As that of a Routine."""


class EagerStep:
    """It reads the tensors' memory at once."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        def call() -> list[Array]:
            # A cotangent may be zeros that have no memory, as that from `sgn` is.
            tensors = [_KIND.to_native(x.clone() if x._is_zerotensor() else x) for x in arrays]
            return [torch.from_dlpack(unshared(result)) for result in self.routine.run(tensors)]

        results: list[Array] = _KIND.run(arrays[0], call)
        return results

    def pull_back(self, varied: Sequence[int], cotangents: Sequence[Spec | None]) -> "EagerStep":
        return EagerStep(self.routine.pull_back(varied, cotangents))


def call(step: Step, arrays: Sequence[Array]) -> list[Array]:
    """The results of `step`, with their history."""
    return list(Ndfold.apply(step, *arrays))


def empty(spec: Spec, *batch: int) -> Array:
    """A tensor for such a result, or for a batch of them."""
    return torch.empty(
        batch + spec.shape, dtype=getattr(torch, spec.dtype.name), device=spec.device
    )


class Ndfold(torch.autograd.Function):
    """Its backward pass is another such node, so it has derivatives of every order."""

    @staticmethod
    def forward(step: Step, *arrays: Array) -> tuple[Array, ...]:
        return tuple(step.run(arrays))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: object) -> None:  # noqa: ARG004
        ctx.step = inputs[0]
        ctx.save_for_backward(*inputs[1:])
        # Zeros for an unused result would give NaN where its derivative is infinite.
        ctx.set_materialize_grads(False)

    @staticmethod
    def backward(ctx: Any, *cotangents: Array) -> tuple[Array, ...]:
        arrays = ctx.saved_tensors
        varied = [i for i, needed in enumerate(ctx.needs_input_grad[1:]) if needed]
        specs = [None if x is None else _KIND.spec_of(x) for x in cotangents]
        seeds = [x for x in cotangents if x is not None]
        found = call(ctx.step.pull_back(varied, specs), [*arrays, *seeds]) if seeds else []
        gradients = dict(zip(varied, found, strict=False))
        return None, *map(gradients.get, range(len(arrays)))

    @staticmethod
    def jvp(*_: object) -> NoReturn:
        raise NotImplementedError(
            "ndfold has no forward-mode derivatives; use reverse mode, such as grad, vjp or jacrev"
        )

    @staticmethod
    def vmap(
        info: Any, axes: tuple[int | None, ...], step: Step, *arrays: Array
    ) -> tuple[tuple[Array, ...], int]:
        if info.batch_size == 0:
            return tuple(empty(spec, 0) for spec in step.routine.results), 0
        columns = [
            [x] * info.batch_size if axis is None else x.unbind(axis)
            for x, axis in zip(arrays, axes[1:], strict=True)
        ]
        rows = [call(step, row) for row in zip(*columns, strict=True)]
        return tuple(map(torch.stack, zip(*rows, strict=True))), 0
