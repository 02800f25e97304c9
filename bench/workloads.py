"""The table of workloads, and the input that each one describes."""

import csv
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (registers bfloat16 with NumPy)
import numpy as np

Axes = int | tuple[int, ...] | None


@dataclass(frozen=True)
class Workload:
    """One row of the table, as text."""

    name: str
    op: str
    dtype: str
    shape: str
    axis: str
    data: str
    view: str
    param: str = ""  # A window, how labels are made, or the columns of a product.

    @property
    def extents(self) -> tuple[int, ...]:
        """The shape of the array that is made, before any view is taken."""
        return tuple(map(int, self.shape.split("x")))

    @property
    def axes(self) -> Axes:
        """A single axis is an int, since some peers take nothing else."""
        axes = tuple(map(int, self.axis.split()))
        return axes[0] if len(axes) == 1 else axes or None

    @property
    def nbytes(self) -> int:
        """The memory that the input spans."""
        return math.prod(self.extents) * np.dtype(self.dtype).itemsize

    def make_input(self) -> np.ndarray:
        """The same array in every process."""
        rng = np.random.default_rng(0)
        if self.data == "integers":
            return rng.integers(0, 256, self.extents, dtype=self.dtype)
        x = rng.standard_normal(self.extents, "float64" if self.dtype == "float64" else "float32")
        match self.data:
            case "normal":
                pass
            case "centred":
                x -= x.mean(-1, keepdims=True)
            case "lognormal":
                x = np.exp(3 * x)
            case "offset":
                x += 1000
            case "near-one":
                x = 1 + x / 100
            case "gaps":
                x[x > 1.3] = np.nan
            case "sparse":
                x[x < 0] = 0
            case _:
                raise ValueError(f"{self.name}: unknown data {self.data!r}")
        return np.array(x, dtype=self.dtype)

    def view_of(self, x: Any) -> Any:
        """The view that the op is given, on any library's array."""
        match self.view:
            case "":
                return x
            case "transposed":
                return x.T
            case "every-other":
                return x[..., ::2]
            case "every-third":
                return x[..., ::3]
        raise ValueError(f"{self.name}: unknown view {self.view!r}")


def read_workloads(path: Path) -> list[Workload]:
    """Reads a CSV table whose columns are the fields of `Workload`."""
    with path.open(newline="") as table:
        return [Workload(**row) for row in csv.DictReader(table)]
