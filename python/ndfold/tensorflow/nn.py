"""The reductions of `tf.nn`."""

from ndfold._dialects import tensorflow_signatures as _like

moments = _like.Moments("tensorflow.nn.moments")
softmax = _like.Softmax("tensorflow.nn.softmax")
log_softmax = _like.Softmax("tensorflow.nn.log_softmax")
softmax_cross_entropy_with_logits = _like.CrossEntropy(
    "tensorflow.nn.softmax_cross_entropy_with_logits"
)
sparse_softmax_cross_entropy_with_logits = _like.SparseCrossEntropy(
    "tensorflow.nn.sparse_softmax_cross_entropy_with_logits"
)
