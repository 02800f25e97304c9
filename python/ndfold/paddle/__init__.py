"""Paddle's reductions, with ndfold's numbers."""

from ndfold._dialects import paddle_signatures as _like
from ndfold._dialects.dtype_names import *
from ndfold.paddle import linalg as linalg, nn as nn
from ndfold.paddle._torch_softmax import softmax as softmax
from ndfold.paddle.linalg import norm as norm, vecdot as vecdot

sum = _like.Sum("paddle.sum")
nansum = _like.NanSum("paddle.nansum")
prod = _like.Product("paddle.prod")
mean = _like.Mean("paddle.mean")
nanmean = _like.Plain("paddle.nanmean")
var = _like.Variance("paddle.var")
std = _like.Deviation("paddle.std")
min = _like.Plain("paddle.min")
max = _like.Plain("paddle.max")
amin = _like.WithOut("paddle.amin")
amax = _like.WithOut("paddle.amax")
argmin = _like.Position("paddle.argmin")
argmax = _like.Position("paddle.argmax")
any = _like.WithOut("paddle.any")
all = _like.WithOut("paddle.all")
count_nonzero = _like.Plain("paddle.count_nonzero")
cumsum = _like.CumulativeSum("paddle.cumsum")
cumprod = _like.CumulativeProduct("paddle.cumprod")
median = _like.Median("paddle.median")
nanmedian = _like.NanMedian("paddle.nanmedian")
quantile = _like.Quantile("paddle.quantile")
nanquantile = _like.NanQuantile("paddle.nanquantile")
logsumexp = _like.WithOut("paddle.logsumexp")
trace = _like.Trace("paddle.trace")
dot = _like.Dot("paddle.dot")
histogram = _like.Histogram("paddle.histogram")
histogram_bin_edges = _like.BinEdges("paddle.histogram_bin_edges")
