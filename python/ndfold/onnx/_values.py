"""Arrays on their way into and out of a node or a model."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ndfold._interop.functions import call_on_arrays
from ndfold._interop.routine import TensorFunction
from ndfold._ndfold_core import DType, Tensor, from_numpy, onnx_dtype
from ndfold._typing import Array

if TYPE_CHECKING:
    from onnx import TensorProto

Feeds: TypeAlias = Mapping[str, Array] | Sequence[Array] | Array


def listed(inputs: Feeds) -> list[Array]:
    """A single array counts as a list of one."""
    return list(inputs) if isinstance(inputs, list | tuple) else [inputs]


def dtype_of(element_type: int, owner: str) -> DType:
    """The dtype for a `TensorProto.DataType`. An error names `owner`."""
    try:
        return onnx_dtype(element_type)
    except NotImplementedError as error:
        raise NotImplementedError(f"{owner}: {error}") from None


def read_tensor(proto: TensorProto, owner: str) -> Tensor:
    """The elements of a protobuf, which later changes to it leave alone."""
    from onnx import numpy_helper

    dtype_of(proto.data_type, owner)
    if proto.data_location == proto.EXTERNAL:
        raise ValueError(f"{owner}: its data is in another file; read the model with onnx.load")
    try:
        return from_numpy(numpy_helper.to_array(proto))
    except ValueError as error:
        raise ValueError(f"{owner}: its data does not fit its shape: {error}") from None


def run_on_arrays(caller: str, function: TensorFunction, arrays: list[Array]) -> list[Array]:
    """The results are of the arrays' kind. ONNX's scalars are arrays too, which NumPy's are not."""
    results = call_on_arrays(caller, function, arrays)
    return [np.asarray(x) if isinstance(x, np.generic) else x for x in results]


def as_outputs(names: Sequence[str], values: list[Any]) -> tuple[Any, ...]:
    """A tuple that can be indexed by name too."""
    outputs: tuple[Any, ...] = _outputs_class(tuple(names))(*values)
    return outputs


@functools.lru_cache(maxsize=256)
def _outputs_class(names: tuple[str, ...]) -> Any:
    from onnx.backend.base import namedtupledict

    return namedtupledict("Outputs", names)
