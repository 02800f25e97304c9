"""The dtypes, for a dialect to offer under its framework's name."""

from ndfold._ndfold_core import DType as _DType

bool = _DType.bool
int8 = _DType.int8
int16 = _DType.int16
int32 = _DType.int32
int64 = _DType.int64
uint8 = _DType.uint8
uint16 = _DType.uint16
uint32 = _DType.uint32
uint64 = _DType.uint64
float16 = _DType.float16
bfloat16 = _DType.bfloat16
float32 = _DType.float32
float64 = _DType.float64
complex64 = _DType.complex64
complex128 = _DType.complex128
