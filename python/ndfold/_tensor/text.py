"""A Tensor as text."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ndfold._ndfold_core import Tensor, is_recorded

# Many short axes cannot be abbreviated. Past this many elements, none is shown.
_MOST_SHOWN = 100_000


def to_text(self: Tensor) -> str:
    """Abbreviates as NumPy's print options say, and reads little more than it shows."""
    options = np.get_printoptions()
    edge = options["edgeitems"]
    is_abbreviated = self.size > options["threshold"]
    shown = math.prod(min(extent, 2 * edge) for extent in self.shape)
    if is_recorded(self) or (is_abbreviated and shown > _MOST_SHOWN):
        values, is_abbreviated = "...", True
    else:
        array = _corners(self, edge) if is_abbreviated else np.asarray(self.to("cpu"))
        threshold = 0 if is_abbreviated else None
        values = np.array2string(array, separator=", ", prefix="Tensor(", threshold=threshold)
    shape = f", shape={self.shape}" if is_abbreviated or (self.size == 0 and self.ndim > 1) else ""
    device = "" if self.device == "cpu" else f", device='{self.device}'"
    return f"Tensor({values}{shape}, dtype={self.dtype}{device})"


def _corners(x: Tensor, edge: int) -> NDArray[Any]:
    """Both ends of each long axis, round one more entry, which NumPy shows as the ellipsis."""
    for axis, extent in enumerate(x.shape):
        if extent > 2 * edge + 1:
            before = (slice(None),) * axis
            ends = x[(*before, slice(edge + 1))], x[(*before, slice(extent - edge, None))]
            return np.concatenate([_corners(end, edge) for end in ends], axis)
    return np.asarray(x.to("cpu"))
