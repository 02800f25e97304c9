"""The figures of tensors and files."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from ndfold import Accumulator, DType
from ndfold._cli.histogram import count_bins
from ndfold._cli.inputs import Chosen, one_line
from ndfold._cli.ranking import Ranking
from ndfold._readers import FormatError
from ndfold._readers.blocks import blocks
from ndfold._readers.errors import within
from ndfold._readers.stored import Source

FIGURES = ("mean", "std", "min", "max", "norm2")
COUNTS = ("nan_count", "inf_count")
STATISTICS = ("count", *FIGURES, *COUNTS)
COLUMNS = ("tensor", "name", "shape", "dtype", *STATISTICS, "nan", "inf")
"""What tensors can be sorted by: the headings of the table, and the fields of JSON and CSV."""

Figure: TypeAlias = float | int | None
Figures: TypeAlias = dict[str, Figure]


@dataclass(frozen=True)
class TensorSummary:
    """One tensor's figures, taken over its finite values."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    figures: Figures | None
    """By the names in `STATISTICS`. None if the tensor could not be read, or holds no numbers."""
    histogram: list[int] = field(default_factory=list)
    holds_numbers: bool = True

    @property
    def cells(self) -> dict[str, Any]:
        """By the names in `COLUMNS`, of which it may lack the figures."""
        figures = self.figures or {}
        labels = {"tensor": self.name, "name": self.name, "dtype": self.dtype}
        counts = {"nan": figures.get("nan_count"), "inf": figures.get("inf_count")}
        return labels | {"shape": math.prod(self.shape)} | figures | counts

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
    total: TensorSummary | None = None
    """All the tensors as one vector. None if they could not be listed."""
    ranking: Ranking = field(default_factory=Ranking)

    @property
    def shown(self) -> list[TensorSummary]:
        """The tensors that get a row."""
        return self.ranking.rows(self.tensors, lambda tensor: tensor.cells)


def summarise_file(
    path: str,
    chosen: Chosen,
    on_bytes_read: Callable[[float], None],
    with_histograms: bool,
) -> FileSummary:
    """The figures of every tensor and of them all from one pass, and histograms from a second."""
    tensors = chosen.tensors
    total = _Total({x.source.dtype.newbyteorder("=") for x in tensors if x.source})
    summaries, causes = [], list(chosen.causes)

    def advance(count: int) -> None:
        on_bytes_read(count / 2 if with_histograms else count)

    for tensor in tensors:
        figures, histogram = None, []
        try:
            with within("tensor", tensor.name):
                if tensor.source:
                    figures = total.add(tensor.shape, tensor.source, advance)
                if tensor.source and figures and with_histograms:
                    values = blocks(tensor.shape, tensor.source)
                    histogram = count_bins(values, figures["min"], figures["max"])
                    advance(tensor.nbytes)
        except FormatError as error:
            causes.append(str(error))
        labels = (tensor.name, tensor.shape, tensor.dtype)
        summaries.append(TensorSummary(*labels, figures, histogram, tensor.holds_numbers))

    tensors = [tensor for tensor in tensors if tensor.holds_numbers]
    dtypes = {tensor.dtype for tensor in tensors}
    together = TensorSummary(
        "total",
        (sum(tensor.size for tensor in tensors),),
        dtypes.pop() if len(dtypes) == 1 else "mixed",
        None if causes else total.figures(),  # A norm of only some tensors would mislead.
    )
    return FileSummary(path, summaries, one_line(causes), together)


class _Total:
    """States merge only in one dtype, so values of several are cast to a float that holds them."""

    def __init__(self, dtypes: set[np.dtype[Any]]) -> None:
        self._common: DType | None = None
        if len(dtypes) > 1:
            fits = all(np.can_cast(dtype, np.float32) for dtype in dtypes)
            self._common = DType.float32 if fits else DType.float64
        self._state = _accumulator(self._common)
        if not dtypes:
            self._state.update(np.empty(0))

    def add(
        self, shape: tuple[int, ...], source: Source, advance: Callable[[int], None]
    ) -> Figures:
        """Take in a tensor, and give its own figures."""
        shared = _accumulator(self._common)
        # A tensor's own figures are exact even if the cast rounds its integers.
        is_cast = self._common is not None and source.dtype.kind in "biu"
        own = _accumulator(None) if is_cast else shared
        for block in blocks(shape, source):
            shared.update(block)
            if is_cast:
                own.update(block)
            advance(block.nbytes)
        self._state.merge(shared)
        return _figures(own)

    def figures(self) -> Figures:
        """Those of all the tensors so far."""
        return _figures(self._state)


def _accumulator(dtype: DType | None) -> Accumulator:
    return Accumulator(STATISTICS, dtype=dtype, skip="nonfinite", round_to=DType.float64)


def _figures(state: Accumulator) -> Figures:
    found = {name: value.item() for name, value in state.result().items()}
    figures: Figures = {name: int(x) if isinstance(x, bool) else x for name, x in found.items()}
    return figures if figures["count"] else figures | dict.fromkeys(FIGURES)
