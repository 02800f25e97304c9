"""Ops in the graphs of `torch.compile` and `torch.export`. This module imports torch.

One custom op serves them all. It takes the whole call as text, so that a graph means the same in
any process, as torch's caches on disk assume. The text has no shapes: a call is recorded when it
runs, for those of its operands.
"""

import ctypes
import functools
import json
from collections.abc import Sequence
from typing import Any

import torch

from ndfold._interop import torch_autograd
from ndfold._interop.kinds import convert
from ndfold._interop.routine import Routine, Spec, routine_of_call
from ndfold._interop.torch import TorchKind, symbolic_spec_of
from ndfold._interop.torch_shapes import describe_symbolically
from ndfold._ndfold_core import CACHED_PROGRAMS, Op, find_op, parse_dtype
from ndfold._typing import Array

_KIND = TorchKind()
_NUMBERS = (bool, int, float, complex, torch.SymInt, torch.SymFloat)
_DTYPE_ATTRIBUTES = ("dtype", "round_to")


def can_hold(inputs: Sequence[Array], where: Array, attributes: dict[str, Any]) -> bool:
    """Whether a call is on tensors and numbers alone. Dynamo traces this."""
    tensors = [isinstance(x, torch.Tensor) for x in inputs]
    return (
        any(tensors)
        and all(isinstance(x, (torch.Tensor, *_NUMBERS)) for x in inputs)
        and (where is True or where is None or isinstance(where, torch.Tensor))
        and all(key in _DTYPE_ATTRIBUTES or _is_plain(value) for key, value in attributes.items())
    )


def _is_plain(value: object) -> bool:
    if isinstance(value, (list, tuple)):  # An older Dynamo cannot follow `|` between types.
        return all(_is_plain(item) for item in value)
    return value is None or isinstance(value, (str, *_NUMBERS))


def add_call(op: Op, inputs: Sequence[Array], where: Array, attributes: dict[str, Any]) -> Any:
    """As `apply`, for a call that `can_hold` accepts. Dynamo traces this."""
    given = {
        key: _dtype_name(value) if key in _DTYPE_ATTRIBUTES else value
        for key, value in attributes.items()
        if value is not None
    }
    results = _add_call(name_of(op), [*inputs, True if where is None else where], given)
    return results[0] if len(results) == 1 else tuple(results)


def name_of(op: Op) -> str:
    """`op.name`, in a form that Dynamo can trace."""
    name: str = _op_name(id(op))
    return name


@torch.compiler.assume_constant_result
def _op_name(address: int) -> str:
    """An older Dynamo passes only constants here. Taking an `id` makes it guard on the op too."""
    op: Op = ctypes.cast(address, ctypes.py_object).value
    return op.name


@torch.compiler.assume_constant_result
def _dtype_name(dtype: object) -> str:
    return parse_dtype(dtype).name


@torch.compiler.allow_in_graph
def _add_call(name: str, operands: list[Array], attributes: dict[str, Any]) -> list[Array]:
    arrays = [x for x in operands if isinstance(x, torch.Tensor)]
    call = {
        "op": name,
        "operands": [None if isinstance(x, torch.Tensor) else x for x in operands],
        "attributes": attributes,
    }
    for x in arrays:
        convert(name, symbolic_spec_of, x)  # It refuses a tensor that cannot be read.
    return torch_autograd.call(_GraphStep(_to_text(call)), arrays)


class _GraphStep:
    """It runs as the custom op, which takes fake tensors too."""

    def __init__(self, text: str) -> None:
        self._text = text

    def describe(self, arrays: Sequence[Array]) -> Sequence[Spec]:
        return _results(
            json.loads(self._text, object_hook=_decoded), [*map(symbolic_spec_of, arrays)]
        )

    def run(self, arrays: Sequence[Array]) -> Sequence[Array]:
        results: list[Array] = torch.ops.ndfold.run(list(arrays), self._text)
        return results

    def pull_back(self, varied: Sequence[int], cotangents: Sequence[Array]) -> "_GraphStep":
        of, given = json.loads(self._text), [x is not None for x in cotangents]
        return _GraphStep(_to_text({"of": of, "varied": varied, "cotangents": given}))


def _run(arrays: list[Array], call: str) -> list[Array]:
    routine = _routine(call, *map(_KIND.spec_of, arrays))
    return torch_autograd.EagerStep(routine).run([x.detach() for x in arrays])


def _describe(arrays: list[Array], call: str) -> list[Array]:
    return [*map(torch_autograd.empty, _GraphStep(call).describe(arrays))]


def _run_with_history(arrays: list[Array], call: str) -> list[Array]:
    """For an exported graph, which calls the op itself. torch's own would drop a tangent."""
    if any(torch.autograd.forward_ad.unpack_dual(x).tangent is not None for x in arrays):
        torch_autograd.refuse_forward_mode()
    if torch.is_grad_enabled() and any(x.requires_grad for x in arrays):
        return torch_autograd.call(_GraphStep(call), arrays)
    with torch._C._AutoDispatchBelowAutograd():
        results: list[Array] = torch.ops.ndfold.run(arrays, call)
    return results


# It allocates and waits on its own, which a CUDA graph cannot replay. torch 2.7 has no such tag.
_TAGS = (torch.Tag.cudagraph_unsafe,) if hasattr(torch.Tag, "cudagraph_unsafe") else ()

torch.library.define("ndfold::run", "(Tensor[] arrays, str call) -> Tensor[]", tags=_TAGS)
torch.library.impl("ndfold::run", "default", torch.compiler.disable(_run))
torch.library.impl("ndfold::run", "Autograd", torch.compiler.disable(_run_with_history))
torch.library.register_fake("ndfold::run", _describe)


@functools.lru_cache(CACHED_PROGRAMS * 16)
def _routine(text: str, *arguments: Spec) -> Routine:
    return _record(json.loads(text, object_hook=_decoded), arguments)


def _record(call: dict[str, Any], arguments: Sequence[Spec]) -> Routine:
    if "of" not in call:
        return routine_of_call(find_op(call["op"]), call["operands"], call["attributes"], arguments)
    count = len(arguments) - sum(map(bool, call["cotangents"]))
    seeds = iter(arguments[count:])
    cotangents = [next(seeds) if is_given else None for is_given in call["cotangents"]]
    return _record(call["of"], arguments[:count]).pull_back(call["varied"], cotangents)


def _results(call: dict[str, Any], arguments: Sequence[Spec]) -> Sequence[Spec]:
    if "of" in call:  # A gradient is like its argument.
        return [arguments[i] for i in call["varied"]]
    return describe_symbolically(call["op"], lambda specs: _record(call, specs).results, arguments)


def _to_text(call: dict[str, Any]) -> str:
    return json.dumps(call, default=_encoded)


def _encoded(value: Any) -> object:
    """A symbolic number gives up its value, and torch compiles again for another."""
    if isinstance(value, complex):
        return {"real": value.real, "imag": value.imag}
    return int(value) if isinstance(value, torch.SymInt) else float(value)


def _decoded(fields: dict[str, Any]) -> object:
    if "imag" in fields:
        return complex(**fields)
    return {key: tuple(x) if isinstance(x, list) else x for key, x in fields.items()}
