"""Matrix products, each correctly rounded."""

import math
from typing import Any

import torch

from ndfold._ndfold_core import find_op
from ndfold._reproducible.kernels import replaces
from ndfold._reproducible.native import FLOATS, fill
from ndfold._typing import Array

aten = torch.ops.aten
_MATMUL = find_op("matmul")
_VECDOT = find_op("vecdot")


def matmul(a: Array, b: Array, *addend: Array) -> Array:
    """`a @ b`, for equal batches, with any addend as one more term."""
    return fill(a.new_empty(_shape_of_product(a, b)), _MATMUL, a, b, *addend)


def _shape_of_product(a: Array, b: Array) -> tuple[int, ...]:
    return (*a.shape[:-1], b.shape[-1]) if b.ndim > 1 else tuple(a.shape[:-1])


def _fit(a: Array, b: Array, ranks: tuple[int, int]) -> bool:
    """Unlike ndfold, torch neither promotes nor broadcasts here."""
    return (
        (a.ndim, b.ndim) == ranks
        and a.dtype is b.dtype
        and a.dtype in FLOATS
        and (a.ndim < 3 or a.shape[0] == b.shape[0])
    )


def _scaled(addend: Array, a: Array, b: Array, beta: Any, alpha: Any) -> Any:
    if addend.dtype is not a.dtype or isinstance(alpha * beta, complex):
        return NotImplemented
    shape = _shape_of_product(a, b)
    addend = addend.expand(shape)
    if alpha == 1 and beta in (0, 1):
        return matmul(a, b, addend) if beta else matmul(a, b)
    # As in BLAS, a term whose factor is zero is not read, so its NaN does not spread.
    total = a.new_zeros(shape, dtype=torch.float64)
    if alpha:
        fill(total, _MATMUL, a, b, round_to=FLOATS[torch.float64]).mul_(alpha)
    return (total.add_(addend.double() * beta) if beta else total).to(a.dtype)


def _cover(plain: Any, with_addend: Any, ranks: tuple[int, int]) -> None:
    @replaces(plain)
    def product(a: Array, b: Array) -> Any:
        return matmul(a, b) if _fit(a, b, ranks) else NotImplemented

    @replaces(with_addend)
    def scaled(addend: Array, a: Array, b: Array, *, beta: Any = 1, alpha: Any = 1) -> Any:
        return _scaled(addend, a, b, beta, alpha) if _fit(a, b, ranks) else NotImplemented


_cover(aten.mv.default, aten.addmv.default, (2, 1))
_cover(aten.mm.default, aten.addmm.default, (2, 2))
_cover(aten.bmm.default, aten.baddbmm.default, (3, 3))


@replaces(aten.dot.default, aten.vdot.default)
def _dot(a: Array, b: Array) -> Any:
    if not _fit(a, b, (1, 1)) or a.shape != b.shape:
        return NotImplemented
    return fill(a.new_empty(()), _VECDOT, a, b, axis=0)


@replaces(aten.addbmm.default)
def _addbmm(addend: Array, a: Array, b: Array, *, beta: Any = 1, alpha: Any = 1) -> Any:
    if not _fit(a, b, (3, 3)) or a.shape[2] != b.shape[1]:
        return NotImplemented
    return _scaled(addend, a.transpose(0, 1).flatten(1), b.flatten(0, 1), beta, alpha)


def is_dense(x: Array) -> bool:
    """Whether an operand of `linear`, which may be left out, is a strided tensor on the CPU."""
    return x is None or (x.is_cpu and x.layout is torch.strided and not x.is_nested)


def linear(x: Array, weight: Array, bias: Array) -> Array:
    """torch's, but whatever the layouts and shapes, the bias is a term of the product.

    torch adds it afterwards unless `x` is contiguous, which may hold only for a batch of one.
    """
    if bias is None or bias.dtype is not x.dtype or weight.ndim != 2 or x.ndim in (0, 2):
        composite = torch.DispatchKey.CompositeImplicitAutograd
        return aten.linear.default._op_dk(composite, x, weight, bias)
    *batch, width = x.shape
    count = math.prod(batch)
    if bias.ndim > 1:
        bias = bias.expand(*batch, len(weight)).reshape(count, len(weight))
    rows = torch.addmm(bias, x.reshape(count, width), weight.t())
    # With a true view, autograd would refuse some later writes that it otherwise allows.
    return aten._unsafe_view.default(rows, (*batch, rows.shape[1]))
