"""torch tensors."""

import sys
from collections.abc import Callable
from typing import Any

from ndfold._interop.dlpack import check_dtype, from_dlpack
from ndfold._interop.kind import Kind, portable
from ndfold._ndfold_core import Tensor, call_on_stream
from ndfold._typing import Array


class TorchKind(Kind):
    """DLPack carries only memory, so whatever else a tensor means is dealt with here."""

    def matches(self, x: object) -> bool:
        return isinstance(x, getattr(sys.modules.get("torch"), "Tensor", ()))

    def to_native(self, x: Array) -> Tensor:
        torch = sys.modules["torch"]
        has_tangent = torch.autograd.forward_ad.unpack_dual(x).tangent is not None
        if has_tangent or (x.requires_grad and torch.is_grad_enabled()):
            raise TypeError(
                "the tensor takes part in autograd, and the result would carry no gradient; "
                "pass tensor.detach() if that is what you want"
            )
        if x.is_nested or x.layout != torch.strided:
            layout = "nested" if x.is_nested else x.layout
            raise TypeError(f"only dense tensors are supported, not {layout} ones")
        if x.is_meta:
            raise TypeError("a tensor on the meta device has no values")
        check_dtype(str(x.dtype).removeprefix("torch."))
        if x.requires_grad:  # torch refuses to export it, even under no_grad.
            x = x.detach()
        # With either bit set, the memory does not hold the tensor's values.
        x = x.resolve_conj().resolve_neg()
        if not x.is_cuda:
            return from_dlpack(x, on_gpu=False)
        with torch.cuda.device(x.device):  # torch exports only from its current device.
            return from_dlpack(x, on_gpu=True)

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
        return sys.modules["torch"].from_dlpack(portable(result))

    def run(self, x: Array, call: Callable[[], Any]) -> Any:
        torch = sys.modules["torch"]
        if torch.compiler.is_compiling():  # It would trace the export with fake tensors.
            return torch.compiler.disable(self.run)(x, call)
        if not x.is_cuda:
            return call()
        return call_on_stream(torch.cuda.current_stream(x.device).cuda_stream, call)
