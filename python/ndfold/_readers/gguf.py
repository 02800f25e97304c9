"""GGUF files, which the makers' library maps and decodes."""

import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._readers.elements import dtype_named
from ndfold._readers.errors import FormatError, decoding, import_extra, within
from ndfold._readers.mapping import map_file, mapped, view
from ndfold._readers.stored import Region, Source, StoredTensor, checked_shape, extents

_FLOAT32 = np.dtype(np.float32)


def read_gguf(path: Path) -> list[StoredTensor]:
    """The tensors in the file's order, with their axes in NumPy's: ggml's first is the last."""
    if map_file(path)[:4] != b"GGUF":
        raise FormatError("not a GGUF file: it does not start as one")
    gguf = import_extra("gguf")
    with decoding("GGUF file"):
        reader = _checked_reader(gguf)(path)
    tensors = []
    for tensor in reader.tensors:
        with within("tensor", tensor.name):
            tensors.append(_read_tensor(gguf, tensor, is_swapped=reader.byte_order == "S"))
    return tensors


def _checked_reader(gguf: Any) -> Any:
    """The library's reader, made to check bounds and to pass over the arrays of the metadata.

    It would loop for ever on one that runs past the end, and keep hundreds of bytes for each token.
    """

    class Reader(gguf.GGUFReader):  # type: ignore[misc]
        def _get(self, offset: int, dtype: Any, count: int = 1, override_order: Any = None) -> Any:
            self._require(int(offset) + int(count) * np.dtype(dtype).itemsize)
            return super()._get(offset, dtype, count, override_order)

        def _get_field_parts(self, offset: int, raw_type: int) -> Any:
            if int(raw_type) != gguf.GGUFValueType.ARRAY:
                return super()._get_field_parts(offset, raw_type)
            kind = gguf.GGUFValueType(self._get(offset, np.uint32)[0])
            count, end = int(self._get(offset + 4, np.uint64)[0]), offset + 12
            self._require(end + count)
            if kind in self.gguf_scalar_to_np:
                end += count * np.dtype(self.gguf_scalar_to_np[kind]).itemsize
            elif kind == gguf.GGUFValueType.STRING:
                length = struct.Struct("<Q" if self.endianess == gguf.GGUFEndian.LITTLE else ">Q")
                for _ in range(count):
                    end += length.size + length.unpack_from(self.data, end)[0]
            else:
                for _ in range(count):
                    end += self._get_field_parts(end, kind)[0]
            self._require(end)
            return end - offset, [], [], [gguf.GGUFValueType.ARRAY]

        def _require(self, end: int) -> None:
            if end > self.data.size:
                raise FormatError(
                    f"truncated: it needs at least {end} bytes, and {self.data.size} are there"
                )

    return Reader


def _read_tensor(gguf: Any, tensor: Any, is_swapped: bool) -> StoredTensor:
    shape, code = checked_shape(tensor.shape.tolist()[::-1]), tensor.tensor_type.name
    if tensor.data.dtype != np.uint8:
        return StoredTensor(tensor.name, shape, tensor.data.dtype.name, mapped(tensor.data))
    if is_swapped:  # The library decodes bytes only in the machine's order.
        return StoredTensor(tensor.name, shape, f"byte-swapped {code}", None)
    if code == "BF16":
        data = tensor.data.reshape(-1).view(dtype_named("bfloat16")).reshape(shape)
        return StoredTensor(tensor.name, shape, "bfloat16", mapped(data))
    return StoredTensor(tensor.name, shape, code, _quantised(gguf, tensor))


def _quantised(gguf: Any, tensor: Any) -> Source | None:
    values, size = gguf.GGML_QUANT_SIZES[tensor.tensor_type]  # Of one block.
    try:
        gguf.dequantize(np.zeros(size, np.uint8), tensor.tensor_type)
    except NotImplementedError:
        return None

    def read(region: Region) -> NDArray[Any]:
        shape, row = extents(region), region[-1]
        if 0 in shape:
            return view(b"", 0, shape, _FLOAT32)
        first, last = row.start // values, -(-row.stop // values)
        packed = tensor.data[(*region[:-1], slice(first * size, last * size))]
        with np.errstate(all="ignore"):  # A scale may be NaN or infinite.
            rows = gguf.dequantize(packed.reshape(-1), tensor.tensor_type).reshape(*shape[:-1], -1)
        return np.asarray(rows[..., row.start - first * values : row.stop - first * values])

    return Source(lambda: read, _FLOAT32, chunk=(*[1] * (tensor.data.ndim - 1), values))
