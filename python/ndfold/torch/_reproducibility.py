"""Reproducible models. torch is imported by the first call."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ndfold._interop.torch import require_supported
from ndfold._reproducible.reports import InvarianceReport
from ndfold._typing import Array

if TYPE_CHECKING:
    from ndfold._reproducible.block import Block


def reproducible() -> "Block":
    """A block in which an unmodified torch model on the CPU gives each sample the same bits.

    They do not depend on the batch, on padding that keeps the sample's positions, on the number of
    threads, or on whether it is decoded with a cache. For a given batch, gradients and optimisers'
    steps do not depend on the number of threads. An op that is not covered, such as a convolution
    or a sum on a GPU, runs as usual and gives one `NotReproducibleWarning` with its name.

    The block holds for every thread of the process. Blocks may nest, and leaving the last restores
    torch. Inside, ndfold takes over torch's number of threads, and compiled models run eagerly.
    The result also serves as a decorator.
    """
    from ndfold._reproducible.block import Block

    require_supported()
    return Block()


def check_invariance(
    model: Callable[..., Any], /, *inputs: Any, **keywords: Any
) -> InvarianceReport:
    """Whether the batch or the number of threads changes the bits of `model(*inputs, **keywords)`.

    The first tensor among the inputs has the samples along its first axis, and so has any other of
    that length. The batch is compared with up to eight of its samples alone and with its second
    half, and one thread with several. Every run has no gradients, and starts from the same buffers
    and random state, which are left as they were. It works inside and outside `reproducible()`.
    """
    from ndfold._reproducible.invariance import check

    require_supported()
    return check(model, (inputs, keywords))


def clip_grad_norm_(
    parameters: Array | Iterable[Array], max_norm: float, group: Any = None
) -> Array:
    """Scale the gradients as torch's function does, by their exact 2-norm, rounded once.

    So neither the norm, which is returned, nor the gradients depend on how they are sharded.

    Args:
        parameters: A tensor or several. A DTensor counts once, whatever its placements, and every
            rank of its mesh must make the call.
        max_norm: The greatest norm that is left as it is.
        group: A process group whose ranks each hold other parameters, or other shards of them.
            With None, a plain tensor counts as whole, as it is under DistributedDataParallel.
    """
    import torch

    from ndfold._reproducible.clipping import clip

    require_supported()
    return clip([parameters] if torch.is_tensor(parameters) else list(parameters), max_norm, group)
