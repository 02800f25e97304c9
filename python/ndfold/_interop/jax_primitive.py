"""A routine as a JAX primitive, with its derivative. This module imports JAX.

`jax.pure_callback` would do much the same, but it puts the operands on a device from within the
computation, which can wait for ever for the very threads that run that.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir
from numpy.typing import NDArray

from ndfold._interop.jax import JaxKind, held_as, on_host
from ndfold._interop.kinds import convert
from ndfold._interop.routine import Routine
from ndfold._ndfold_core import from_numpy
from ndfold._typing import Array

_KIND = JaxKind()


class _Batch(NamedTuple):
    size: int
    is_mapped: tuple[bool, ...]  # For each operand, whether its first axis is the batch.


@dataclass(frozen=True, repr=False)
class _Step:
    caller: str
    routine: Routine
    dtypes: tuple[np.dtype[Any], ...]  # Settled while tracing, since x64 is a setting per thread.
    batches: tuple[_Batch, ...] = ()  # The outermost first.

    def __repr__(self) -> str:
        return self.caller

    def results(self) -> list[tuple[tuple[int, ...], np.dtype[Any]]]:
        sizes = tuple(batch.size for batch in self.batches)
        shapes = [sizes + spec.shape for spec in self.routine.results]
        return list(zip(shapes, self.dtypes, strict=True))

    def run(self, *operands: NDArray[Any]) -> list[NDArray[Any]]:
        """It may run on one of XLA's threads, and so must not call JAX."""
        if not self.batches:
            return self._run_one(operands)
        results = [np.empty(*result) for result in self.results()]
        for index in np.ndindex(*(batch.size for batch in self.batches)):
            row = operands
            for i, batch in zip(index, self.batches, strict=True):
                pairs = zip(row, batch.is_mapped, strict=True)
                row = tuple(x[i, ...] if is_mapped else x for x, is_mapped in pairs)
            for result, part in zip(results, self._run_one(row), strict=True):
                result[index] = part
        return results

    def _run_one(self, operands: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        results = zip(self.routine.run([*map(from_numpy, operands)]), self.dtypes, strict=True)
        return [convert(self.caller, on_host, result, dtype) for result, dtype in results]


def call(caller: str, routine: Routine, arrays: Sequence[Array]) -> list[Array]:
    """The routine's results, under any of JAX's transforms."""
    dtypes = tuple(held_as(spec.dtype) for spec in routine.results)
    return list(_differentiable(_Step(caller, routine, dtypes), *arrays))


def _evaluate(*arrays: Array, step: _Step) -> list[Array]:
    # An operand may be a Python number here.
    pairs = zip(arrays, step.routine.arguments, strict=True)
    operands = [np.asarray(x, spec.dtype.dtype) for x, spec in pairs]
    # Copied, since a result may be a view, and JAX may free or reuse the memory of its operand.
    return [jax.numpy.array(result) for result in step.run(*operands)]


def _describe(*operands: Any, step: _Step) -> list[Any]:
    if any(map(_varies_by_device, operands)):
        raise TypeError(f"{step.caller}: inside shard_map, ndfold needs check_vma=False")
    return [jax.core.ShapedArray(*result) for result in step.results()]


def _varies_by_device(operand: Any) -> bool:
    """A result would not be marked so, and its gradient would lack a sum over the devices."""
    axes = getattr(operand, "manual_axis_type", None)
    return bool(getattr(operand, "vma", ()) if axes is None else axes.varying)


def _lower(context: Any, *operands: Any, step: _Step) -> Any:
    """Wide results travel as 32-bit words: XLA's threads know no `enable_x64`, and narrow them."""
    wanted = context.avals_out
    sent = [
        jax.core.ShapedArray((x.size * x.dtype.itemsize // 4,), np.uint32) if _is_wide(x) else x
        for x in wanted
    ]

    def run(*arrays: NDArray[Any]) -> list[NDArray[Any]]:
        results = [np.asarray(x, order="C") for x in step.run(*arrays)]
        return [x.ravel().view(np.uint32) if _is_wide(x) else x for x in results]

    def restore(*results: Array) -> list[Array]:
        pairs = zip(results, wanted, strict=True)
        return [
            _from_words(x, to.dtype).reshape(to.shape) if _is_wide(to) else x for x, to in pairs
        ]

    results, *_ = mlir.emit_python_callback(
        context.replace(avals_out=sent),
        run,
        None,
        list(operands),
        context.avals_in,
        sent,
        has_side_effect=False,
        returns_token=False,
    )
    return mlir.lower_fun(restore)(context.replace(avals_in=sent), *results)


def _is_wide(x: Any) -> bool:
    return x.dtype.name in ("int64", "uint64", "float64", "complex128")


def _from_words(words: Array, dtype: np.dtype[Any]) -> Array:
    if dtype.kind != "c":
        return words.view(dtype)
    parts = words.view(np.float64)  # JAX's view as complex multiplies by 1j, which spoils inf.
    return jax.lax.complex(parts[::2], parts[1::2])


def _map(arrays: Sequence[Array], axes: Sequence[int | None], *, step: _Step) -> Any:
    pairs = list(zip(arrays, axes, strict=True))
    size = next(x.shape[axis] for x, axis in pairs if axis is not None)
    batch = _Batch(size, tuple(axis is not None for axis in axes))
    moved = [x if axis is None else jax.numpy.moveaxis(x, axis, 0) for x, axis in pairs]
    results = _PRIMITIVE.bind(*moved, step=replace(step, batches=(batch, *step.batches)))
    return results, [0] * len(results)


_PRIMITIVE = Primitive("ndfold")
_PRIMITIVE.multiple_results = True
_PRIMITIVE.def_impl(_evaluate)
_PRIMITIVE.def_abstract_eval(_describe)
mlir.register_lowering(_PRIMITIVE, _lower, cacheable=False)
batching.primitive_batchers[_PRIMITIVE] = _map


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _differentiable(step: _Step, *arrays: Array) -> Any:
    return _PRIMITIVE.bind(*arrays, step=step)


def _forward(step: _Step, *primals: Any) -> Any:
    arrays = [primal.value for primal in primals]
    # JAX would make tracers of integers, but it leaves the keys of a dict alone.
    varied = {i: None for i, x in enumerate(primals) if x.perturbed and _is_inexact(x.value)}
    return _differentiable(step, *arrays), (arrays, varied)


def _backward(step: _Step, saved: Any, cotangents: Sequence[Array]) -> tuple[Array, ...]:
    """JAX's cotangents are the conjugates of ours."""
    arrays, varied = saved
    given = [jax.numpy.asarray(x) if _is_given(x) else None for x in cotangents]
    specs = [None if x is None else _KIND.spec_of(x) for x in given]
    seeds = [_conjugate(x) for x in given if x is not None]
    found = call(step.caller, step.routine.pull_back([*varied], specs), [*arrays, *seeds])
    gradients = dict(zip(varied, map(_conjugate, found), strict=True))
    return tuple(map(gradients.get, range(len(arrays))))


def _is_inexact(x: Array) -> bool:
    return bool(jax.numpy.issubdtype(jax.typeof(x).dtype, np.inexact))


def _is_given(cotangent: Array) -> bool:
    return not isinstance(cotangent, jax.custom_derivatives.SymbolicZero) and _is_inexact(cotangent)


def _conjugate(x: Array) -> Array:
    return jax.numpy.conj(x) if x.dtype.kind == "c" else x


# Zeros for an unused result would give NaN where its derivative is infinite.
_differentiable.defvjp(_forward, _backward, symbolic_zeros=True)
