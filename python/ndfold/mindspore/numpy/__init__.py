"""The creation functions, shape functions and reductions of `mindspore.numpy`."""

from math import inf as inf, nan as nan, pi as pi

from ndfold._dialects.dtype_names import (
    float16 as float16,
    float32 as float32,
    float64 as float64,
    int8 as int8,
    int16 as int16,
    int32 as int32,
    int64 as int64,
    uint8 as uint8,
    uint16 as uint16,
    uint32 as uint32,
    uint64 as uint64,
)
from ndfold._ndfold_core import DType as _DType
from ndfold.mindspore.numpy import _signatures as _like
from ndfold.mindspore.numpy._creation import *
from ndfold.mindspore.numpy._shapes import *

bool_, int_, uint, float_ = _DType.bool, int32, uint32, float32
numeric_types = [
    *("int_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float_", "float16", "float32", "float64", "bool_"),
]
PINF, NINF = inf, -inf

sum = _like.Sum("mindspore.numpy.sum")
nansum = _like.SkippingNan("mindspore.numpy.nansum")
mean = _like.Mean("mindspore.numpy.mean")
nanmean = _like.SkippingNan("mindspore.numpy.nanmean")
var = _like.Spread("mindspore.numpy.var")
nanvar = _like.SpreadSkippingNan("mindspore.numpy.nanvar")
std = _like.Spread("mindspore.numpy.std")
nanstd = _like.SpreadSkippingNan("mindspore.numpy.nanstd")
min = amin = _like.Extreme("mindspore.numpy.amin")
nanmin = _like.ExtremeSkippingNan("mindspore.numpy.nanmin")
max = amax = _like.Extreme("mindspore.numpy.amax")
nanmax = _like.ExtremeSkippingNan("mindspore.numpy.nanmax")
ptp = _like.Plain("mindspore.numpy.ptp")
argmin = _like.Position("mindspore.numpy.argmin")
argmax = _like.Position("mindspore.numpy.argmax")
count_nonzero = _like.Plain("mindspore.numpy.count_nonzero")
cumsum = _like.Scan("mindspore.numpy.cumsum")
nancumsum = _like.Scan("mindspore.numpy.nancumsum")
cumprod = _like.Scan("mindspore.numpy.cumprod")
average = _like.Average("mindspore.numpy.average")
trace = _like.Trace("mindspore.numpy.trace")
histogram = _like.Histogram("mindspore.numpy.histogram")
norm = _like.Norm("mindspore.numpy.norm")
