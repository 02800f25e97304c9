"""Runs a model so that it leaves no trace in its buffers or in the random generators."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn.modules.module import register_module_forward_pre_hook

from ndfold._reproducible.fingerprints import has_bits


@contextmanager
def isolated(model: Callable[..., Any]) -> Iterator[None]:
    """With no gradients. A function's modules are found as it calls them."""
    gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    with torch.no_grad(), torch.random.fork_rng(gpus), ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        seen: set[int] = set()

        def remember(root: Any, _inputs: Any = None) -> None:
            if torch.compiler.is_compiling():
                return
            for module in root.modules():
                if id(module) not in seen:
                    seen.add(id(module))
                    undo.enter_context(_keeping_buffers(module))

        if isinstance(owner := getattr(model, "__self__", model), torch.nn.Module):
            remember(owner)
        else:
            undo.enter_context(register_module_forward_pre_hook(remember))
        yield


@contextmanager
def _keeping_buffers(module: Any) -> Iterator[None]:
    attributes, buffers = dict(vars(module)), dict(module._buffers.items())
    saved = [(x, x.clone()) for x in buffers.values() if has_bits(x)]
    try:
        yield
    finally:
        for buffer, values in saved:
            if not torch.equal(buffer, values):
                buffer.resize_as_(values).copy_(values)
        for name, buffer in buffers.items():
            if name in module._buffers and module._buffers[name] is not buffer:
                module._buffers[name] = buffer
                vars(module).update(attributes)  # One may record the length of that buffer.
