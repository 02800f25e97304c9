"""A routine as a node of Paddle's autograd. This module imports Paddle."""

from collections.abc import Sequence
from typing import Any

import paddle

from ndfold._interop.paddle import PaddleKind
from ndfold._interop.routine import Routine
from ndfold._typing import Array

_KIND = PaddleKind()


def call(routine: Routine, arrays: Sequence[Array]) -> list[Array]:
    """The routine's results, with their history."""
    return list(Ndfold.apply(routine, *arrays))


class Ndfold(paddle.autograd.PyLayer):
    """Its backward pass is another such node, so it has derivatives of every order."""

    @staticmethod
    def forward(ctx: Any, routine: Routine, *arrays: Array) -> tuple[Array, ...]:
        found = routine.run([_KIND.to_native(x) for x in arrays])
        results = [_KIND.from_native(result, arrays[0]) for result in found]
        ctx.routine = routine
        ctx.varied = [i for i, x in enumerate(arrays) if not x.stop_gradient and _is_inexact(x)]
        ctx.versions = [x.inplace_version for x in arrays]
        ctx.save_for_backward(*arrays)
        ctx.mark_non_differentiable(*[x for x in results if not _is_inexact(x)])
        # Zeros for an unused result would give NaN where its derivative is infinite.
        ctx.set_materialize_grads(False)
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *cotangents: Array) -> tuple[Array, ...]:
        arrays = ctx.saved_tensor()
        # Paddle checks this for its own ops only.
        if [x.inplace_version for x in arrays] != ctx.versions:
            raise RuntimeError("an operand of ndfold was changed in place before the backward pass")
        given = [x if x is not None and _is_inexact(x) else None for x in cotangents]
        specs = [None if x is None else _KIND.spec_of(x) for x in given]
        seeds = [x for x in given if x is not None]
        found = call(ctx.routine.pull_back(ctx.varied, specs), [*arrays, *seeds])
        gradients = dict(zip(ctx.varied, found, strict=True))
        return tuple(map(gradients.get, range(len(arrays))))


def _is_inexact(x: Array) -> bool:
    return bool(x.is_floating_point() or x.is_complex())
