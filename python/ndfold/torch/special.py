"""The reductions of `torch.special`."""

from ndfold._dialects import torch_signatures as _like

logsumexp = _like.Plain("torch.special.logsumexp")
softmax = _like.Along("torch.special.softmax")
log_softmax = _like.Along("torch.special.log_softmax")
