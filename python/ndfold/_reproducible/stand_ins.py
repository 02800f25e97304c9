"""The functions that torch's dispatcher calls. They choose between our kernel and torch's."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch

from ndfold._reproducible import products
from ndfold._reproducible.kernels import Kernel, first_of
from ndfold._reproducible.native import FLOATS
from ndfold._reproducible.reports import NotReproducibleWarning
from ndfold._reproducible.stock import ON_CPU, THREAD, call_stock, pass_on

_BELOW = torch._C._dispatch_keyset_full_after(torch.DispatchKey.BackendSelect)
_PLACES: dict[int, tuple[Any, str]] = {}


class _Block:
    is_open = False
    reported: ClassVar[set[str]] = set()


@contextmanager
def switched_on() -> Iterator[None]:
    """Outside this, a stand-in only passes its call on."""
    _Block.reported.clear()
    try:
        _Block.is_open = True
        yield
    finally:
        _Block.is_open = False


def _place(keys: Any) -> tuple[Any, str]:
    """The keys that remain, and the name of the device or layout that they stand for."""
    if (place := _PLACES.get(bits := keys.raw_repr())) is None:
        below = keys & _BELOW
        # Tracers set this key, which outranks all others but names no place.
        key = below.remove(torch.DispatchKey.PythonDispatcher).highestPriorityTypeId()
        place = _PLACES[bits] = below, torch._C._dispatch_key_name(key)
    return place


def linear(keys: Any, x: Any, weight: Any, bias: Any = None) -> Any:
    """For `linear`, which has no kernel of its own for dense tensors."""
    op = torch.ops.aten.linear.default
    is_ours = not THREAD.is_in_stock and _Block.is_open
    if is_ours and all(map(products.is_dense, (x, weight, bias))):
        return products.linear(x, weight, bias)
    if keys.has(torch.DispatchKey.AutogradCPU):
        return op._op_dk(torch.DispatchKey.CompositeImplicitAutograd, x, weight, bias)
    return reporting(op, on_cpu=False)(keys, x, weight, bias)


def reporting(op: Any, *, on_cpu: bool) -> Callable[..., Any]:
    """For an op that is not covered. Unless `on_cpu`, it is steady or composed of others there."""

    def run(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        keys, place = _place(keys)
        if THREAD.is_in_stock or not _Block.is_open or (place == "CPU" and not on_cpu):
            return pass_on(op, keys, args, kwargs)
        return _report(op, place, call_stock(op, keys, args, kwargs))

    return run


def computing(op: Any, kernel: Kernel) -> Callable[..., Any]:
    """For the kernel's op, or for an in-place or `out=` form of it."""
    outs = [x.name for x in op._schema.arguments if x.is_out]
    writes = op._schema.is_mutable and op is not kernel.op
    unless = kernel.unless

    def run(keys: Any, /, *args: Any, **kwargs: Any) -> Any:
        keys, place = _place(keys)
        options = {key: x for key, x in kwargs.items() if key not in outs} if outs else kwargs
        if (
            THREAD.is_in_stock
            or not _Block.is_open
            or (unless is not None and unless(*args, **options))
            or (place != "CPU" and not kernel.sums)
        ):
            return pass_on(op, keys, args, kwargs)
        if place != "CPU":
            results = NotImplemented
        elif writes:
            results = _write(op, kernel, args, kwargs, options)
        else:
            results = _compute(kernel, args, kwargs)
        if results is NotImplemented:
            return _report(op, place, call_stock(op, keys, args, kwargs))
        return results

    return run


def _compute(kernel: Kernel, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    try:
        if not kernel.amends:
            return kernel.compute(*args, **options)
        results = call_stock(kernel.op, ON_CPU, args, options)
        first = first_of(results)
        if first is not None and first.is_complex():
            return NotImplemented
        if first is not None and first.dtype in FLOATS and first.numel():
            kernel.compute(results, *args, **options)
    except (IndexError, TypeError, ValueError):  # See `replaces`.
        return NotImplemented
    return results


def _write(
    op: Any, kernel: Kernel, args: tuple[Any, ...], kwargs: dict[str, Any], options: dict[str, Any]
) -> Any:
    """An in-place or `out=` form, as the plain one and a copy."""
    parameters = op._schema.arguments
    targets = [kwargs[x.name] for x in parameters if x.is_out] or [args[0]]
    if options.get("dtype") is None and any(x.name == "dtype" for x in parameters):
        options = options | {"dtype": targets[0].dtype}
    results = _compute(kernel, args, options)
    if results is NotImplemented:
        return results
    pairs = list(zip(targets, results if isinstance(results, tuple) else [results], strict=True))
    if any(x.shape != y.shape or x.dtype != y.dtype for x, y in pairs):
        call_stock(op, ON_CPU, args, kwargs)  # It resizes the target, or refuses it.
    for target, result in pairs:
        target.copy_(result)
    return targets[0] if len(targets) == 1 else tuple(targets)


def _report(op: Any, place: str, results: Any) -> Any:
    """Warn of an op that torch's own kernel has run, unless it had nothing to round."""
    first = first_of(results)
    is_exact = isinstance(first, torch.Tensor) and not (
        first.is_nested or ((first.is_floating_point() or first.is_complex()) and first.numel())
    )
    name = op._schema.name.removeprefix("aten::").rstrip("_")
    what = name if place == "CPU" else f"{name} on {place}"
    if not (is_exact or place.endswith("Meta") or what in _Block.reported):
        message = f"reproducible() does not cover {what}, so bits may change with batch or threads"
        warnings.warn(message, NotReproducibleWarning, stacklevel=3)
        _Block.reported.add(what)
    return results
