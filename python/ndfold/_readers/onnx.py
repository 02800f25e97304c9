"""The initialisers of ONNX models. The makers' library parses; external data is mapped here."""

import math
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.errors import FormatError, LeftOutWarning, decoding, import_extra, within
from ndfold._readers.mapping import file_size, map_file, require_bytes, slicing, view
from ndfold._readers.paths import beside
from ndfold._readers.stored import Read, Shape, Source, StoredTensor, checked_shape, whole
from ndfold._readers.streamed import ReadRun, streamed

_PACKED_BITS = {
    **dict.fromkeys(("int2", "uint2"), 2),
    **dict.fromkeys(("int4", "uint4", "float4_e2m1fn"), 4),
    **dict.fromkeys(("float6_e2m3fn", "float6_e3m2fn"), 6),
}


def read_onnx(path: Path) -> list[StoredTensor]:
    """Dense and sparse initialisers. Those of a subgraph are named after the way to it."""
    file = map_file(path)
    onnx = import_extra("onnx")
    model = onnx.ModelProto()
    with decoding("ONNX model"):
        model.ParseFromString(memoryview(file))
    if not model.HasField("graph"):
        raise FormatError("not an ONNX model: it has no graph")

    tensors, constants = [], 0
    for prefix, graph in _graphs_of(model):
        constants += sum(node.op_type == "Constant" for node in graph.node)
        for proto in getattr(graph, "initializer", ()):  # A function has none of its own.
            with within("tensor", name := prefix + _text(proto.name)):
                tensors.append(_dense(onnx, path, name, proto))
        for proto in getattr(graph, "sparse_initializer", ()):
            with within("tensor", name := prefix + _text(proto.values.name)):
                tensors.append(_sparse(onnx, path, name, proto))
    if constants:
        message = f"only initialisers are read, not Constant nodes, of which it has {constants}"
        warnings.warn(message, LeftOutWarning, stacklevel=1)
    return tensors


def _text(name: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="surrogateescape")


def _graphs_of(model: Any) -> Iterator[tuple[str, Any]]:
    yield from _with_subgraphs("", model.graph)
    for number, function in enumerate(model.functions):
        yield from _with_subgraphs(f"functions[{number}]/", function)
    for number, step in enumerate(model.training_info):
        yield from _with_subgraphs(f"training_info[{number}]/initialization/", step.initialization)
        yield from _with_subgraphs(f"training_info[{number}]/algorithm/", step.algorithm)


def _with_subgraphs(prefix: str, graph: Any) -> Iterator[tuple[str, Any]]:
    yield prefix, graph
    for number, node in enumerate(graph.node):
        for attribute in node.attribute:
            way = f"{prefix}{_text(node.op_type)}[{number}]/{_text(attribute.name)}"
            if attribute.HasField("g"):
                yield from _with_subgraphs(f"{way}/", attribute.g)
            for place, subgraph in enumerate(attribute.graphs):
                yield from _with_subgraphs(f"{way}[{place}]/", subgraph)


def _dense(onnx: Any, path: Path, name: str, proto: Any) -> StoredTensor:
    shape = checked_shape(list(proto.dims))
    if proto.data_type == onnx.TensorProto.STRING:
        return StoredTensor(name, shape, "string", None)
    if proto.data_type not in onnx.helper.get_all_tensor_dtypes():
        return StoredTensor(name, shape, f"ONNX type {proto.data_type}", None)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(proto.data_type)
    if proto.data_location == onnx.TensorProto.EXTERNAL:
        return StoredTensor(name, shape, dtype.name, _external(onnx, path, proto, shape, dtype))
    source = Source(lambda: slicing(_decoded(onnx, proto)), dtype, is_mapped=True)
    return StoredTensor(name, shape, dtype.name, source)


def _decoded(onnx: Any, proto: Any) -> NDArray[Any]:
    with decoding("data"):
        return np.asarray(onnx.numpy_helper.to_array(proto))


def _external(onnx: Any, model: Path, proto: Any, shape: Shape, dtype: np.dtype[Any]) -> Source:
    with decoding("external data"):
        place = onnx.external_data_helper.ExternalDataInfo(proto)
    offset, bits = place.offset or 0, _PACKED_BITS.get(dtype.name, 8 * dtype.itemsize)
    needed = -(-math.prod(shape) * bits // 8)
    if place.length not in (None, needed):
        raise FormatError(f"its shape needs {needed} bytes, and its length is {place.length}")
    with within("external data", location := _text(place.location)):
        path = beside(model, location)
        require_bytes(needed, file_size(path) - offset)

    # Each tensor may have a file of its own, so only the one being read is held open.
    def open_mapped() -> Read:
        return slicing(
            view(map_file(path) if needed else b"", offset if needed else 0, shape, dtype)
        )

    def open_packed() -> ReadRun:
        file = map_file(path)

        def read_run(start: int, stop: int) -> NDArray[Any]:
            first = start - start % 8  # Eight elements fill whole bytes.
            data = file[offset + first * bits // 8 : offset - (-stop * bits // 8)]
            run = onnx.TensorProto(dims=[stop - first], data_type=proto.data_type, raw_data=data)
            return _decoded(onnx, run)[start - first :]

        return read_run

    if needed and dtype.name in _PACKED_BITS:
        return streamed(open_packed, shape, dtype)
    return Source(open_mapped, dtype, is_mapped=True)


def _sparse(onnx: Any, path: Path, name: str, proto: Any) -> StoredTensor:
    shape = checked_shape(list(proto.dims))
    values, indices = (_dense(onnx, path, name, part) for part in (proto.values, proto.indices))
    if values.source is None or indices.source is None:
        return StoredTensor(name, shape, f"sparse {values.dtype}", None)
    open_values, open_indices, dtype = values.source.open, indices.source.open, values.source.dtype

    def open_dense() -> Read:
        places = open_indices()(whole(indices.shape))
        with decoding("sparse tensor"):
            dense = np.zeros(shape, dtype)
            # An index is either a row of coordinates or a row-major position.
            target = dense if places.ndim == 2 else dense.reshape(-1)
            positions = np.ravel_multi_index(tuple(np.atleast_2d(places.T)), target.shape)
            dense.reshape(-1)[positions] = open_values()(whole(values.shape))
        return slicing(dense)

    return StoredTensor(name, shape, values.dtype, Source(open_dense, dtype, is_mapped=True))
