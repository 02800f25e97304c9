"""The reductions of `numpy.linalg`."""

from ndfold._dialects import numpy_signatures as _like, product_signatures as _products

vector_norm = _like.VectorNorm("numpy.linalg.vector_norm")
matrix_norm = _like.MatrixNorm("numpy.linalg.matrix_norm")
norm = _like.Norm("numpy.linalg.norm")
vecdot = _like.Vecdot("numpy.linalg.vecdot")
trace = _like.MatrixTrace("numpy.linalg.trace")
matmul = _products.Bare("numpy.linalg.matmul")
tensordot = _products.LinalgTensordot("numpy.linalg.tensordot")
