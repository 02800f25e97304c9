"""The reductions of `torch.nn`."""

from ndfold.torch.nn import functional as functional
