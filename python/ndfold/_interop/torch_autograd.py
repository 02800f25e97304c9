"""A routine as a node of torch's autograd, and under `torch.func`. This module imports torch."""

from collections.abc import Hashable, Sequence
from typing import Any, NoReturn, Protocol

import torch

from ndfold._interop import torch_plain
from ndfold._interop.kind import unshared
from ndfold._interop.routine import Routine, Spec
from ndfold._interop.torch import TorchKind, is_eager
from ndfold._typing import Array

_KIND = TorchKind()


class Step(Protocol):
    """A routine, with a way to run it."""

    def describe(self, arrays: Sequence[Array]) -> Sequence[Spec]:
        """The results that it would give."""

    def run(self, arrays: Sequence[Array]) -> Sequence[Array]:
        """The results, with no history."""

    def pull_back(self, varied: Sequence[int], cotangents: Sequence[Array]) -> "Step":
        """As that of a Routine, for such cotangents, of which some may be None."""


class EagerStep:
    """It reads the tensors' memory at once."""

    def __init__(self, routine: Routine) -> None:
        self.routine = routine
        self._pulled_back: dict[Hashable, EagerStep] = {}

    def describe(self, arrays: Sequence[Array]) -> Sequence[Spec]:
        return self.routine.results

    def run_on_plain(self, arrays: Sequence[Array]) -> list[Array]:
        """As `run`, for tensors that are known to be plain."""
        results = self.routine.run([*map(torch_plain.view_of, arrays)])
        return [torch.from_dlpack(unshared(result).__dlpack__()) for result in results]

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        def call() -> list[Array]:
            # A cotangent may be zeros that have no memory, as that from `sgn` is.
            tensors = [_KIND.to_native(x.clone() if x._is_zerotensor() else x) for x in arrays]
            return [torch.from_dlpack(unshared(result)) for result in self.routine.run(tensors)]

        results: list[Array] = _KIND.run(arrays[0], call)
        return results

    def pull_back(self, varied: Sequence[int], cotangents: Sequence[Array]) -> "EagerStep":
        key = (*varied, *[None if x is None else (x.shape, x.dtype, x.device) for x in cotangents])
        if key not in self._pulled_back:
            specs = [None if x is None else _KIND.spec_of(x) for x in cotangents]
            self._pulled_back[key] = EagerStep(self.routine.pull_back(varied, specs))
        return self._pulled_back[key]


def call(step: Step, arrays: Sequence[Array]) -> list[Array]:
    """The results of `step`, with their history."""
    return list(Ndfold.apply(step, *arrays))


def empty(spec: Spec, *batch: int) -> Array:
    """A tensor for such a result, or for a batch of them."""
    return torch.empty(
        batch + spec.shape, dtype=getattr(torch, spec.dtype.name), device=spec.device
    )


def _remember(ctx: Any, step: Step, arrays: Sequence[Array]) -> None:
    ctx.step = step
    ctx.save_for_backward(*arrays)
    # Zeros for an unused result would give NaN where its derivative is infinite.
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, *cotangents: Array) -> tuple[Array, ...]:
    arrays = ctx.saved_tensors
    varied = [i for i, needed in enumerate(ctx.needs_input_grad[1:]) if needed]
    seeds = [x for x in cotangents if x is not None]
    operands = [*arrays, *seeds]
    # Only a backward pass that is itself followed needs a node.
    is_last = (
        isinstance(ctx.step, EagerStep)
        and not torch.is_grad_enabled()
        and is_eager()
        and all(map(torch_plain.is_plain, operands))
    )
    found: list[Array] = []
    if seeds:
        step = ctx.step.pull_back(varied, cotangents)
        found = step.run_on_plain(operands) if is_last else call(step, operands)
    gradients = dict(zip(varied, found, strict=False))
    return None, *map(gradients.get, range(len(arrays)))


def refuse_forward_mode(*_: object) -> NoReturn:
    """For a tensor that comes with a tangent."""
    raise NotImplementedError(
        "ndfold has no forward-mode derivatives; use reverse mode, such as grad, vjp or jacrev"
    )


class NdfoldEager(torch.autograd.Function):
    """The node for plain tensors. torch calls this older form faster, but cannot transform it."""

    @staticmethod
    def forward(ctx: Any, step: EagerStep, *arrays: Array) -> tuple[Array, ...]:
        _remember(ctx, step, arrays)
        return tuple(step.run_on_plain(arrays))

    backward = staticmethod(_backward)


class Ndfold(torch.autograd.Function):
    """Its backward pass is another such node, so it has derivatives of every order."""

    @staticmethod
    def forward(step: Step, *arrays: Array) -> tuple[Array, ...]:
        return tuple(step.run(arrays))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: object) -> None:  # noqa: ARG004
        _remember(ctx, inputs[0], inputs[1:])

    backward = staticmethod(_backward)
    jvp = staticmethod(refuse_forward_mode)

    @staticmethod
    def vmap(
        info: Any, axes: tuple[int | None, ...], step: Step, *arrays: Array
    ) -> tuple[tuple[Array, ...], int]:
        if info.batch_size == 0:
            samples = [
                x if axis is None else x.new_empty(x.shape[:axis] + x.shape[axis + 1 :])
                for x, axis in zip(arrays, axes[1:], strict=True)
            ]
            return tuple(empty(spec, 0) for spec in step.describe(samples)), 0
        columns = [
            [x] * info.batch_size if axis is None else x.unbind(axis)
            for x, axis in zip(arrays, axes[1:], strict=True)
        ]
        rows = [call(step, row) for row in zip(*columns, strict=True)]
        return tuple(map(torch.stack, zip(*rows, strict=True))), 0
