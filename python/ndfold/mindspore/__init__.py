"""MindSpore's `numpy` functions, its `Tensor` and its `nn.Cell`, with ndfold's numbers."""

from ndfold._dialects.dtype_names import *
from ndfold._ndfold_core import DType as _DType
from ndfold.mindspore import context as context, nn as nn, numpy as numpy
from ndfold.mindspore._methods import complete_class as _complete_tensor_class
from ndfold.mindspore._tensor import Tensor as Tensor
from ndfold.mindspore.context import (
    GRAPH_MODE as GRAPH_MODE,
    PYNATIVE_MODE as PYNATIVE_MODE,
    get_context as get_context,
    set_context as set_context,
)

bool_ = _DType.bool

_complete_tensor_class()
