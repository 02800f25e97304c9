"""The figures of tensors and files."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from ndfold import DType, describe
from ndfold._cli.text import counted
from ndfold._readers import StoredTensor

FIGURES = ("mean", "std", "min", "max", "norm2")
COUNTS = ("nan_count", "inf_count")

SUPPORTED_DTYPES = tuple(dtype.name for dtype in DType if not dtype.name.startswith("complex"))

Figure: TypeAlias = float | int | None


@dataclass(frozen=True)
class TensorSummary:
    """One tensor's figures, taken over its finite values."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    figures: dict[str, Figure] | None
    """By the names "count", `FIGURES` and `COUNTS`. None if the dtype is not supported."""

    @property
    def has_nonfinite(self) -> bool:
        """Whether NaN or infinity was found."""
        return self.figures is not None and any(self.figures[name] for name in COUNTS)


@dataclass(frozen=True)
class FileSummary:
    """One file's tensors, and why some or all of them have no figures."""

    path: str
    tensors: list[TensorSummary] = field(default_factory=list)
    error: str | None = None

    @property
    def is_readable(self) -> bool:
        """Whether its tensors could be listed."""
        return bool(self.tensors) or self.error is None


def reinterpret(tensor: StoredTensor, dtype: DType) -> StoredTensor:
    """Give a dtype to raw elements of its size. Tensors that have one already keep it."""
    if tensor.data is None or tensor.dtype != f"V{dtype.itemsize}":
        return tensor
    return replace(tensor, dtype=dtype.name, data=tensor.data.view(dtype.dtype))


def summarise_file(
    path: str, tensors: list[StoredTensor], on_bytes_read: Callable[[int], None]
) -> FileSummary:
    """The figures of every tensor, each from one pass."""
    summaries = []
    for tensor in tensors:
        summaries.append(TensorSummary(tensor.name, tensor.shape, tensor.dtype, _figures(tensor)))
        on_bytes_read(tensor.nbytes)
    return FileSummary(path, summaries, _unsupported_dtypes(summaries))


def _figures(tensor: StoredTensor) -> dict[str, Figure] | None:
    if tensor.data is None or tensor.dtype not in SUPPORTED_DTYPES:
        return None
    found = describe(
        tensor.data, ("count", *FIGURES, *COUNTS), skip="nonfinite", round_to=DType.float64
    )
    figures: dict[str, Figure] = {name: value.item() for name, value in found.items()}
    if tensor.dtype == "bool":
        figures |= {name: int(found[name]) for name in ("min", "max")}
    if figures["count"] == 0:
        figures |= dict.fromkeys(FIGURES)
    return figures


def _unsupported_dtypes(tensors: list[TensorSummary]) -> str | None:
    dtypes = [tensor.dtype for tensor in tensors if tensor.figures is None]
    if not dtypes:
        return None
    names = ", ".join(dict.fromkeys(dtypes))
    hint = "; if it is bfloat16, pass --dtype bfloat16" if "V2" in dtypes else ""
    return f"unsupported dtype {names:.200} in {counted(len(dtypes), 'tensor')}{hint}"
