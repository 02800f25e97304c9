"""Exact N-dimensional reductions at memory speed.

Sums, means, variances and norms are the exact result, rounded once. So no result depends on
layout, threads, instruction set or device. The functions have NumPy's signatures and result dtypes,
and return the kind of array that they were given. Their shared parameters are:

axis
    An integer or a tuple of them. None reduces every axis, and () reduces none.
dtype
    Each element is cast to this first, and it is the result's dtype. It may be ours, NumPy's,
    torch's, JAX's, TensorFlow's or Paddle's, a name or a Python type.
out
    Receives the result and is returned. It may overlap the input. If it is floating and no `dtype`
    is given, the one rounding goes straight to its dtype.
keepdims
    Keeps the reduced axes, with length one.
where
    A bool array that broadcasts to the input. Only elements where it is true count.
initial
    One more term of a sum, minimum or maximum.
"""

from importlib import import_module as _import_module
from math import e as e, inf as inf, nan as nan, pi as pi
from types import ModuleType as _ModuleType
from typing import TYPE_CHECKING as _TYPE_CHECKING

from ndfold import _ndfold_core, cuda as cuda, linalg as linalg
from ndfold._accumulator import *
from ndfold._conversion import *
from ndfold._creation import *
from ndfold._describe import *
from ndfold._dtypes import *
from ndfold._elementwise import *
from ndfold._explain import *
from ndfold._extremes import *
from ndfold._global_norm import *
from ndfold._groups import *
from ndfold._higher_moments import *
from ndfold._interop.dispatch import apply_foreign as _apply_foreign
from ndfold._interop.kinds import objection_to_option as _objection_to_option
from ndfold._joining import *
from ndfold._logic import *
from ndfold._matmul import *
from ndfold._moments import *
from ndfold._namespace import API_VERSIONS as _API_VERSIONS, namespace_info as _namespace_info
from ndfold._ndfold_core import (
    DType as DType,
    Tensor as Tensor,
    __version__ as __version__,
    cap_instruction_set as cap_instruction_set,
    instruction_set as instruction_set,
    instruction_sets as instruction_sets,
    num_threads as num_threads,
    redo_counts as redo_counts,
    set_num_threads as set_num_threads,
)
from ndfold._normalization import *
from ndfold._order_statistics import *
from ndfold._paired import *
from ndfold._plugins import join_libraries as _join_libraries
from ndfold._products import *
from ndfold._rows import *
from ndfold._softmax import *
from ndfold._tensor import complete_class as _complete_tensor_class
from ndfold._transforms.compiled import *
from ndfold._transforms.gradients import *
from ndfold._views import *
from ndfold._windows import *

_ndfold_core.apply_foreign = vars(_ndfold_core.apply)["__wrapped__"] = _apply_foreign
_ndfold_core.objection_to_option = _objection_to_option
_complete_tensor_class()
_join_libraries()

__array_api_version__ = _API_VERSIONS[-1]
__array_namespace_info__ = _namespace_info

newaxis = None

bool = DType.bool
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
uint8 = DType.uint8
uint16 = DType.uint16
uint32 = DType.uint32
uint64 = DType.uint64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
complex64 = DType.complex64
complex128 = DType.complex128

_DIALECTS = ("ggml", "ivy", "jax", "mindspore", "numpy", "onnx", "paddle", "tensorflow", "torch")


def __getattr__(name: str) -> _ModuleType:
    """A dialect is imported when it is first named."""
    if name in _DIALECTS:
        return _import_module(f"ndfold.{name}")
    raise AttributeError(f"module 'ndfold' has no attribute {name!r}")


# For `help` and `import *`. Type checkers cannot evaluate it, and follow the imports above.
if not _TYPE_CHECKING:
    __all__ = [name for name in dir() if not name.startswith("_")]
