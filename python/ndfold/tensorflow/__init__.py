"""TensorFlow's reductions, with ndfold's numbers."""

from ndfold._dialects import tensorflow_signatures as _like
from ndfold._dialects.dtype_names import *
from ndfold.tensorflow import errors as errors, linalg as linalg, math as math, nn as nn
from ndfold.tensorflow.linalg import norm as norm
from ndfold.tensorflow.math import (
    argmax as argmax,
    argmin as argmin,
    cumsum as cumsum,
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_logsumexp as reduce_logsumexp,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
)

histogram_fixed_width = _like.Histogram("tensorflow.histogram_fixed_width")
