"""Tensors that are no more than their memory, and so need no unwrapping. This imports torch."""

import torch
from torch.autograd.forward_ad import unpack_dual

from ndfold._interop.routine import Spec
from ndfold._interop.torch import view_on_cpu
from ndfold._interop.torch_names import names_of
from ndfold._interop.units import UNIT_ATTRIBUTES
from ndfold._ndfold_core import DType, Tensor
from ndfold._typing import Array

_TYPES = (torch.Tensor, torch.nn.Parameter)
# Complex tensors may be conjugated lazily, and a call on them may have to warn each time.
_DTYPES = {
    getattr(torch, name): dtype for name, dtype in DType.__members__.items() if dtype.kind != "c"
}
_MAY_HAVE_NAMES = hasattr(torch.Tensor, "has_names")


def is_plain(x: Array) -> bool:
    """Whether `x` is a dense, real tensor on the CPU, which may need a gradient."""
    return (
        type(x) in _TYPES
        and x.is_cpu
        and x.dtype in _DTYPES
        and x.layout is torch.strided
        and not (x.is_nested or x.is_neg() or x._is_zerotensor())
        and x.__dict__.keys().isdisjoint(UNIT_ATTRIBUTES)
        and not (_MAY_HAVE_NAMES and names_of(x))
        and torch.func.debug_unwrap(x, recurse=False) is x
        and unpack_dual(x).tangent is None
    )


def view_of(x: Array) -> Tensor:
    """The values of a plain tensor, with no history."""
    return view_on_cpu(x.detach() if x.requires_grad else x)


def spec_of(x: Array) -> Spec:
    """That of a plain tensor."""
    return Spec(tuple(x.shape), _DTYPES[x.dtype])
