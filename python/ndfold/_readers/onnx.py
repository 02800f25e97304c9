"""The initialisers of ONNX models, which the makers' library parses."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ndfold._readers.errors import FormatError, decoding, import_extra, note
from ndfold._readers.listing import Listing
from ndfold._readers.mapping import MappedFile, slicing
from ndfold._readers.onnx_data import ExternalData, decoded, text
from ndfold._readers.stored import Read, Source, StoredTensor, checked_shape, whole


def read_onnx(path: Path) -> list[StoredTensor]:
    """Dense and sparse initialisers. Those of a subgraph are named after the way to it."""
    with MappedFile(path) as file:
        onnx = import_extra("onnx")
        model = onnx.ModelProto()
        with decoding("ONNX model"):
            model.ParseFromString(file.data)
    if not model.HasField("graph"):
        raise FormatError("not an ONNX model: it has no graph")

    listing, external, constants = Listing(), ExternalData(onnx, path), 0
    for prefix, graph in _graphs_of(model):
        constants += sum(node.op_type == "Constant" for node in graph.node)
        for proto in getattr(graph, "initializer", ()):  # A function has none of its own.
            with listing.part("tensor", name := prefix + text(proto.name), name):
                listing.tensors.append(_dense(onnx, external, name, proto))
        for proto in getattr(graph, "sparse_initializer", ()):
            with listing.part("tensor", name := prefix + text(proto.values.name), name):
                listing.tensors.append(_sparse(onnx, external, name, proto))
    listing.blame(external.overlaps())
    if constants:
        note(f"only initialisers are read, not Constant nodes, of which it has {constants}")
    return listing.whole()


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
            way = f"{prefix}{text(node.op_type)}[{number}]/{text(attribute.name)}"
            if attribute.HasField("g"):
                yield from _with_subgraphs(f"{way}/", attribute.g)
            for place, subgraph in enumerate(attribute.graphs):
                yield from _with_subgraphs(f"{way}[{place}]/", subgraph)


def _dense(onnx: Any, external: ExternalData, name: str, proto: Any) -> StoredTensor:
    shape = checked_shape(list(proto.dims))
    if proto.data_type == onnx.TensorProto.STRING:
        return StoredTensor(name, shape, "string", None)
    if proto.data_type not in onnx.helper.get_all_tensor_dtypes():
        return StoredTensor(name, shape, f"ONNX type {proto.data_type}", None)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(proto.data_type)
    if proto.data_location == onnx.TensorProto.EXTERNAL:
        return StoredTensor(name, shape, dtype.name, external.source(name, proto, shape, dtype))
    source = Source(lambda: slicing(decoded(onnx, proto)), dtype, is_mapped=True)
    return StoredTensor(name, shape, dtype.name, source)


def _sparse(onnx: Any, external: ExternalData, name: str, proto: Any) -> StoredTensor:
    shape = checked_shape(list(proto.dims))
    values, indices = (_dense(onnx, external, name, part) for part in (proto.values, proto.indices))
    if values.source is None or indices.source is None:
        return StoredTensor(name, shape, f"sparse {values.dtype}", None)
    sources, dtype = (values.source, indices.source), values.source.dtype
    open_values, open_indices = (source.open for source in sources)

    def open_dense() -> Read:
        places = open_indices()(whole(indices.shape))
        with decoding("sparse tensor"):
            dense = np.zeros(shape, dtype)
            # An index is either a row of coordinates or a row-major position.
            target = dense if places.ndim == 2 else dense.reshape(-1)
            positions = np.ravel_multi_index(tuple(np.atleast_2d(places.T)), target.shape)
            dense.reshape(-1)[positions] = open_values()(whole(values.shape))
        for source in sources:
            source.verify()
        return slicing(dense)

    return StoredTensor(name, shape, values.dtype, Source(open_dense, dtype, is_mapped=True))
