"""The reductions of `tf.linalg`."""

from ndfold._dialects import tensorflow_signatures as _like

norm = _like.Norm("tensorflow.norm")
trace = _like.Trace("tensorflow.linalg.trace")
global_norm = _like.GlobalNorm("tensorflow.linalg.global_norm")
