"""The reductions of `jax.nn`."""

from ndfold._dialects import jax_signatures as _jax, numpy_signatures as _like

logsumexp = _like.LogSumExp("jax.nn.logsumexp")
softmax = _jax.Softmax("jax.nn.softmax")
log_softmax = _jax.Softmax("jax.nn.log_softmax")
