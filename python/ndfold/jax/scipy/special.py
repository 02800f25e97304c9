"""The reductions of `jax.scipy.special`."""

from ndfold._typing import Array, DialectAxes
from ndfold.jax import nn
from ndfold.jax.nn import logsumexp

__all__ = ["log_softmax", "logsumexp", "softmax"]


def softmax(x: Array, /, *, axis: DialectAxes = None) -> Array:
    """As `nn.softmax`, by default over all axes."""
    return nn.softmax(x, axis)


def log_softmax(x: Array, /, *, axis: DialectAxes = None) -> Array:
    """As `nn.log_softmax`, by default over all axes."""
    return nn.log_softmax(x, axis)
