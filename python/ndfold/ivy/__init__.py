"""Ivy's reductions, with ndfold's numbers: as functions, and as methods of Array and Container.

A function wraps its result if its input was wrapped. The native array is of the backend's kind, or
with no backend set, of the input's.
"""

from math import inf as inf, nan as nan

from ndfold.ivy import _reductions
from ndfold.ivy._array import (
    Array as Array,
    array as array,
    native_array as native_array,
    to_list as to_list,
    to_native as to_native,
    to_numpy as to_numpy,
)
from ndfold.ivy._backend import (
    current_backend_str as current_backend_str,
    previous_backend as previous_backend,
    set_backend as set_backend,
    unset_backend as unset_backend,
)
from ndfold.ivy._container import Container as Container
from ndfold.ivy._reductions import *

for _name in _reductions.__all__:
    _function = getattr(_reductions, _name)
    setattr(Array, _name, _function)
    setattr(Container, _name, _function)
    setattr(Container, f"_static_{_name}", staticmethod(_function))
    # Ivy spells some of them so.
    setattr(Container, f"static_{_name}", staticmethod(_function))

asarray = array

bool = "bool"
int8 = "int8"
int16 = "int16"
int32 = "int32"
int64 = "int64"
uint8 = "uint8"
uint16 = "uint16"
uint32 = "uint32"
uint64 = "uint64"
float16 = "float16"
bfloat16 = "bfloat16"
float32 = "float32"
float64 = "float64"
complex64 = "complex64"
complex128 = "complex128"
