"""torch tensors."""

import sys
from collections.abc import Callable
from typing import Any

from ndfold._interop.dlpack import check_dtype, from_capsule, from_dlpack, remember
from ndfold._interop.kind import Kind, portable
from ndfold._interop.routine import Spec
from ndfold._interop.versions import OLDEST_TORCH, too_old
from ndfold._ndfold_core import Tensor, call_on_stream, parse_dtype
from ndfold._typing import Array


def _is_supported() -> bool:
    """Whether torch is loaded, and has the newest function that we use. Dynamo traces this."""
    return "torch.func" in sys.modules and hasattr(sys.modules["torch.func"], "debug_unwrap")


def require_supported() -> None:
    """For a call on a tensor. An older torch that is only loaded stands in no call's way."""
    if not _is_supported():
        raise too_old("torch", OLDEST_TORCH)


def is_compiling() -> bool:
    """Whether `torch.compile`, `torch.export` or `make_fx` is making a graph."""
    return _is_supported() and (sys.modules["torch"].compiler.is_compiling() or _in_fx())


def _in_fx() -> bool:
    proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
    return proxies is not None and proxies.get_proxy_mode() is not None


def is_eager() -> bool:
    """Whether torch is running calls as they come, with no graph, trace or transform."""
    if not _is_supported() or is_compiling():
        return False
    torch = sys.modules["torch"]
    return not (torch.jit.is_tracing() or torch._C._are_functorch_transforms_active())


def outside_graph(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """A call that `torch.compile` breaks its graph for, since it reads the tensors' memory."""
    if "torch.compiler" in sys.modules:
        compiler = sys.modules["torch.compiler"]
        if hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling():
            function = compiler.disable(function)
    return function(*args, **kwargs)


class TorchKind(Kind):
    """DLPack carries only memory, so whatever else a tensor means is dealt with here."""

    def matches(self, x: object) -> bool:
        return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))

    def to_native(self, x: Array) -> Tensor:
        require_supported()
        torch = sys.modules["torch"]
        if torch.compiler.is_dynamo_compiling():
            tensor: Tensor = outside_graph(self.to_native, x)
            return tensor
        if _in_fx():
            raise TypeError("a graph can hold only the calls of ops on tensors and numbers")
        if self.is_traced(x):
            raise TypeError(
                "the tensor takes part in autograd or a torch.func transform, which cannot follow "
                "it here; pass it straight to an ndfold function, or as an argument of the "
                "function that ndfold transforms, or pass tensor.detach() to go without a gradient"
            )
        _check_readable(x)
        # Inside a transform, torch would wrap each view or copy of a constant, and hide its memory.
        with torch._C._DisableFuncTorch():
            return self._export(x)

    def _export(self, x: Array) -> Tensor:
        torch = sys.modules["torch"]
        if x.requires_grad:  # torch refuses to export it, even under no_grad.
            x = x.detach()
        # With either bit set, the memory does not hold the tensor's values.
        if not self.has_memory(x):
            x = x.resolve_conj().resolve_neg()
        if x.is_cpu:
            return view_on_cpu(x)
        storage = _storage_of(x)
        if not x.is_cuda:
            return from_dlpack(x, on_gpu=False, holder=storage, always_writable=True)
        with torch.cuda.device(x.device):  # torch exports only from its current device.
            return from_dlpack(x, on_gpu=True, holder=storage, always_writable=True)

    def has_memory(self, x: Array) -> bool:
        return not (x.is_conj() or x.is_neg())

    def to_destination(self, out: Array) -> Tensor:
        if out.is_conj() or out.is_neg():
            raise ValueError("out must not be a lazily conjugated or negated view")
        destination = self.to_native(out)
        # Autograd must notice if it has saved the values that are about to change.
        sys.modules["torch"].autograd.graph.increment_version(out)
        return destination

    def from_native(self, result: Tensor, like: Array) -> Array:
        view = portable(result)
        tensor = sys.modules["torch"].from_dlpack(
            view.__dlpack__() if view.device == "cpu" else view
        )
        remember(view, tensor.untyped_storage())
        return tensor

    def run(self, x: Array, call: Callable[[], Any]) -> Any:
        torch = sys.modules["torch"]
        if not x.is_cuda:
            return call()
        return call_on_stream(torch.cuda.current_stream(x.device).cuda_stream, call)

    def is_traced(self, x: Array) -> bool:
        require_supported()
        torch = sys.modules["torch"]
        return (
            (x.requires_grad and torch.is_grad_enabled())
            or torch.func.debug_unwrap(x, recurse=False) is not x
            or torch.autograd.forward_ad.unpack_dual(x).tangent is not None
        )

    def spec_of(self, x: Array) -> Spec:
        spec = symbolic_spec_of(x)
        return spec._replace(shape=tuple(map(int, spec.shape)))


def symbolic_spec_of(x: Array) -> Spec:
    """Its extents may be torch's symbols. Taking the value of one fixes it in the graph."""
    _check_readable(x)
    return Spec(tuple(x.shape), parse_dtype(x.dtype), str(x.device))


def view_on_cpu(x: Array) -> Tensor:
    """The memory of a dense tensor that needs no gradient, and whose memory holds its values."""
    storage = _storage_of(x)
    capsule = sys.modules["torch"].to_dlpack(x)
    return from_capsule(capsule, storage, always_writable=True)


def _storage_of(x: Array) -> Any:
    """Refuse a tensor whose elements are not there. torch would export it all the same."""
    storage = x.untyped_storage()
    if (size := x.numel()) == 0:
        return storage
    try:
        is_there = storage.device == x.device and storage.data_ptr() != 0
    except RuntimeError:  # A subclass that only wraps other tensors has no address.
        is_there = False
    if (
        not is_there
        and type(x).__torch_dispatch__ != sys.modules["torch"].Tensor.__torch_dispatch__
    ):
        raise TypeError(
            f"a {type(x).__name__} does not hold its values in memory of its own; pass a plain "
            "tensor, such as a DTensor's full_tensor()"
        )
    if not x.is_contiguous():
        size = 1 + sum((n - 1) * step for n, step in zip(x.shape, x.stride(), strict=True))
    if not is_there or storage.nbytes() < (x.storage_offset() + size) * x.element_size():
        raise ValueError("the tensor's storage has been freed, or never held its elements")
    return storage


def _check_readable(x: Array) -> None:
    torch = sys.modules["torch"]
    if x.is_nested or x.layout != torch.strided:
        layout = "nested" if x.is_nested else x.layout
        raise TypeError(f"only dense tensors are supported, not {layout} ones")
    if x.is_meta:
        raise TypeError("a tensor on the meta device has no values")
    if torch.jit.is_tracing():
        raise TypeError("torch.jit.trace would take the result for a constant; use torch.compile")
    check_dtype(str(x.dtype).removeprefix("torch."))
