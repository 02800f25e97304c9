"""The values of ONNX tensors. Those in external files are mapped."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.errors import FormatError, decoding, within
from ndfold._readers.layout import Span, overlaps
from ndfold._readers.mapping import MappedFile, file_size, require_bytes, slicing, view
from ndfold._readers.paths import beside
from ndfold._readers.stored import Shape, Source
from ndfold._readers.streamed import streamed

_PACKED_BITS = {
    **dict.fromkeys(("int2", "uint2"), 2),
    **dict.fromkeys(("int4", "uint4", "float4_e2m1fn"), 4),
    **dict.fromkeys(("float6_e2m3fn", "float6_e3m2fn"), 6),
}


def text(name: str | bytes) -> str:
    """Protobuf gives bytes for a string that is not UTF-8."""
    return name if isinstance(name, str) else name.decode(errors="surrogateescape")


def decoded(onnx: Any, proto: Any) -> NDArray[Any]:
    """The values that a tensor holds itself."""
    with decoding("data"):
        return np.asarray(onnx.numpy_helper.to_array(proto))


class ExternalData:
    """The files that one model names."""

    def __init__(self, onnx: Any, model: Path) -> None:
        self._onnx, self._model = onnx, model
        self._files: dict[Path, MappedFile] = {}
        # Tied tensors may share the very same bytes, and then count as one here.
        self._spans: dict[Path, dict[tuple[int, int], str]] = {}

    def source(self, name: str, proto: Any, shape: Shape, dtype: np.dtype[Any]) -> Source:
        """That of one tensor."""
        with decoding("external data"):
            place = self._onnx.external_data_helper.ExternalDataInfo(proto)
        offset, bits = place.offset or 0, _PACKED_BITS.get(dtype.name, 8 * dtype.itemsize)
        needed = -(-math.prod(shape) * bits // 8)
        if place.length not in (None, 0, needed):  # Runtimes take 0 for no length at all.
            raise FormatError(f"its shape needs {needed} bytes, and its length is {place.length}")
        with within("external data", location := text(place.location)):
            path = beside(self._model, location)
            if not needed:
                require_bytes(0, file_size(path) - offset)
                return Source(lambda: slicing(view(b"", 0, shape, dtype)), dtype, is_mapped=True)
            if path not in self._files:
                self._files[path] = MappedFile(path)
            file = self._files[path]
            require_bytes(needed, len(file.data) - offset)
        self._spans.setdefault(path, {})[offset, offset + needed] = name
        if dtype.name not in _PACKED_BITS:
            return file.source(offset, shape, dtype)

        def read_run(start: int, stop: int) -> NDArray[Any]:
            first = start - start % 8  # Eight elements fill whole bytes.
            data = bytes(file.data[offset + first * bits // 8 : offset - (-stop * bits // 8)])
            run = self._onnx.TensorProto(
                dims=[stop - first], data_type=proto.data_type, raw_data=data
            )
            return decoded(self._onnx, run)[start - first :]

        return replace(streamed(lambda: read_run, shape, dtype), verify=file.verify)

    def overlaps(self) -> Iterator[str]:
        """A cause for each tensor so far that starts inside another."""
        for spans in self._spans.values():
            yield from overlaps(Span(*place, name) for place, name in spans.items())
