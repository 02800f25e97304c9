"""torch's reductions, with ndfold's numbers."""

from ndfold._dialects import (
    covariance_signatures as _covariances,
    product_signatures as _products,
    torch_signatures as _like,
)
from ndfold._reproducible.reports import (
    InvarianceReport as InvarianceReport,
    NotReproducibleWarning as NotReproducibleWarning,
)
from ndfold.torch import linalg as linalg, nn as nn, special as special
from ndfold.torch._index_add import index_add as index_add
from ndfold.torch._legacy_norm import norm as norm
from ndfold.torch._reproducibility import (
    check_invariance as check_invariance,
    clip_grad_norm_ as clip_grad_norm_,
    reproducible as reproducible,
)

sum = _like.Total("torch.sum")
nansum = _like.Total("torch.nansum")
mean = _like.Total("torch.mean")
nanmean = _like.Total("torch.nanmean")
prod = _like.Product("torch.prod")
var = _like.Spread("torch.var")
std = _like.Spread("torch.std")
var_mean = _like.Spread("torch.var_mean")
std_mean = _like.Spread("torch.std_mean")
min = _like.Extreme("torch.min")
max = _like.Extreme("torch.max")
amin = _like.Plain("torch.amin")
amax = _like.Plain("torch.amax")
aminmax = _like.BothExtremes("torch.aminmax")
argmin = _like.Plain("torch.argmin")
argmax = _like.Plain("torch.argmax")
any = _like.Plain("torch.any")
all = _like.Plain("torch.all")
count_nonzero = _like.Count("torch.count_nonzero")
cumsum = _like.Along("torch.cumsum")
cumprod = _like.Along("torch.cumprod")
median = _like.Median("torch.median")
nanmedian = _like.Median("torch.nanmedian")
quantile = _like.Quantile("torch.quantile")
nanquantile = _like.Quantile("torch.nanquantile")
trace = _like.Trace("torch.trace")
histogram = _like.Histogram("torch.histogram")
logsumexp = _like.Plain("torch.logsumexp")
softmax = _like.Along("torch.softmax")
log_softmax = _like.Along("torch.log_softmax")
matmul = _products.TorchMatmul("torch.matmul")
mm = _products.TorchMm("torch.mm")
bmm = _products.TorchMm("torch.bmm")
mv = _products.TorchMv("torch.mv")
dot = _products.TorchDot("torch.dot")
addmm = _products.TorchAddmm("torch.addmm")
tensordot = _products.TorchTensordot("torch.tensordot")
cov = _covariances.TorchCov("torch.cov")
corrcoef = _covariances.TorchCorrcoef("torch.corrcoef")
