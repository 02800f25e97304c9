"""The reductions of `tf.math`."""

from ndfold._dialects import tensorflow_signatures as _like
from ndfold.tensorflow import nn as _nn

softmax, log_softmax = _nn.softmax, _nn.log_softmax
reduce_sum = _like.Reduce("tensorflow.reduce_sum")
reduce_prod = _like.Reduce("tensorflow.reduce_prod")
reduce_mean = _like.Reduce("tensorflow.reduce_mean")
reduce_variance = _like.Reduce("tensorflow.math.reduce_variance")
reduce_std = _like.Reduce("tensorflow.math.reduce_std")
reduce_min = _like.Reduce("tensorflow.reduce_min")
reduce_max = _like.Reduce("tensorflow.reduce_max")
reduce_any = _like.Reduce("tensorflow.reduce_any")
reduce_all = _like.Reduce("tensorflow.reduce_all")
reduce_logsumexp = _like.Reduce("tensorflow.reduce_logsumexp")
reduce_euclidean_norm = _like.EuclideanNorm("tensorflow.math.reduce_euclidean_norm")
argmin = _like.Position("tensorflow.argmin")
argmax = _like.Position("tensorflow.argmax")
count_nonzero = _like.Count("tensorflow.math.count_nonzero")
cumsum = _like.Scan("tensorflow.cumsum")
cumprod = _like.Scan("tensorflow.math.cumprod")
