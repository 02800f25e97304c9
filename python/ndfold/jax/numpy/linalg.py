"""The reductions of `jax.numpy.linalg`."""

from ndfold._dialects import jax_signatures as _jax, numpy_signatures as _like

vector_norm = _like.VectorNorm("jax.numpy.linalg.vector_norm")
matrix_norm = _like.MatrixNorm("jax.numpy.linalg.matrix_norm")
norm = _like.Norm("jax.numpy.linalg.norm")
vecdot = _jax.Vecdot("jax.numpy.linalg.vecdot")
trace = _like.MatrixTrace("jax.numpy.linalg.trace")
