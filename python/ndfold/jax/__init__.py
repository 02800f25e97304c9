"""JAX's reductions, with ndfold's numbers. They have 32 bits unless `jax_enable_x64` is set."""

from ndfold.jax import nn as nn, numpy as numpy, ops as ops, scipy as scipy
