"""The reductions of `paddle.nn`."""

from ndfold.paddle.nn import functional as functional
