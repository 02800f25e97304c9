"""The reductions of `jax.scipy`."""

from ndfold.jax.scipy import special as special
