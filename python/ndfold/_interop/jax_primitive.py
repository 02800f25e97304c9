"""A routine as a JAX primitive, with its derivative. This module imports JAX.

`jax.pure_callback` would do much the same, but it puts the operands on a device from within the
computation, which can wait for ever for the very threads that run that.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn

import jax
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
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
    return list(_PRIMITIVE.bind(*arrays, step=_Step(caller, routine, dtypes)))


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


def _linearize(primals: Sequence[Array], tangents: Sequence[Array], *, step: _Step) -> Any:
    """The results, and their tangents as a linear step that can only be transposed."""
    results = _PRIMITIVE.bind(*primals, step=step)
    varied = tuple(i for i, x in enumerate(primals) if _is_given(tangents[i]) and _is_inexact(x))
    found: Iterator[Array] = iter(())
    if varied and any(map(_is_inexact, results)):
        found = iter(
            _TANGENT.bind(*primals, *[tangents[i] for i in varied], step=step, varied=varied)
        )
    return results, [next(found) if varied and _is_inexact(x) else _zero_for(x) for x in results]


def _describe_tangents(*operands: Any, step: _Step, varied: tuple[int, ...]) -> list[Any]:  # noqa: ARG001
    return [x for x in _describe(*operands, step=step) if _has_tangent(x.dtype)]


def _transpose(
    cotangents: Sequence[Array], *operands: Array, step: _Step, varied: tuple[int, ...]
) -> list[Array]:
    """JAX's cotangents are the conjugates of ours.

    An unused result gets none: zeros would give NaN where its derivative is infinite.
    """
    primals = operands[: -len(varied)]
    arriving = iter(cotangents)
    given = [next(arriving) if _has_tangent(dtype) else None for dtype in step.dtypes]
    given = [jax.numpy.asarray(x) if x is not None and _is_given(x) else None for x in given]
    seeds = [_conjugate(x) for x in given if x is not None]
    if not seeds:
        return [None] * len(operands)
    depth = len(step.batches)
    specs = [None if x is None else _KIND.spec_of(x) for x in given]
    routine = step.routine.pull_back(
        varied, [x and x._replace(shape=x.shape[depth:]) for x in specs]
    )
    batches = tuple(_Batch(size, mapped + (True,) * len(seeds)) for size, mapped in step.batches)
    dtypes = tuple(held_as(spec.dtype) for spec in routine.results)
    found = _PRIMITIVE.bind(*primals, *seeds, step=_Step(step.caller, routine, dtypes, batches))
    gradients = []
    for i, gradient in zip(varied, found, strict=True):
        shared = [axis for axis, batch in enumerate(step.batches) if not batch.is_mapped[i]]
        gradients.append(_conjugate(gradient.sum(shared) if shared else gradient))
    return [None] * len(primals) + gradients


def _refuse_forward_mode(*_: object, step: _Step, **__: object) -> NoReturn:
    raise TypeError(
        f"{step.caller}: ndfold has no forward-mode derivatives; use reverse mode, such as grad, "
        "vjp or jacrev, and jacrev(jacrev(f)) for a Hessian"
    )


def _has_tangent(dtype: Any) -> bool:
    return bool(jax.numpy.issubdtype(dtype, np.inexact))


def _is_inexact(x: Array) -> bool:
    return _has_tangent(jax.typeof(x).dtype)


def _is_given(tangent: Array) -> bool:
    return not isinstance(tangent, ad.Zero)


def _zero_for(x: Array) -> Any:
    return ad.Zero(jax.typeof(x).to_tangent_aval())


def _conjugate(x: Array) -> Array:
    return jax.numpy.conj(x) if x.dtype.kind == "c" else x


# `jax.custom_vjp` works in this way too, but its error does not say what to do instead.
_TANGENT = Primitive("ndfold_tangent")
_TANGENT.multiple_results = True
_TANGENT.def_impl(_refuse_forward_mode)
_TANGENT.def_abstract_eval(_describe_tangents)
mlir.register_lowering(_TANGENT, _refuse_forward_mode)
batching.primitive_batchers[_TANGENT] = _refuse_forward_mode
ad.primitive_jvps[_TANGENT] = _refuse_forward_mode
ad.primitive_transposes[_TANGENT] = _transpose
ad.primitive_jvps[_PRIMITIVE] = _linearize
