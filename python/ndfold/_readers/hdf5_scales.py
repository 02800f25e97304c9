"""The names of an HDF5 dataset's dimensions.

The attributes are read directly, since the library's functions for scales crash on unusual ones.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from ndfold._readers.errors import decoding

_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable"


def is_only_a_dimension(dataset: Any) -> bool:
    """Whether it stands for a dimension of NetCDF 4 that has no variable."""
    return _is_scale(dataset) and _text(dataset.attrs.get("NAME")).startswith(_ONLY_A_DIMENSION)


@decoding("dimension scales")
def dimension_names(dataset: Any, paths: dict[Any, str]) -> tuple[str | None, ...]:
    """Each one's label, or else the name of the dataset that is its scale."""
    names: dict[int, str] = {}
    if _is_scale(dataset):
        names[0] = paths[dataset.id].rpartition("/")[2]
    for axis, references in enumerate(np.ravel(dataset.attrs.get("DIMENSION_LIST", ()))):
        # A dataset that was copied from another file may still refer to the scales there.
        with suppress(LookupError, ValueError):
            names[axis] = paths[dataset.file[references[0]].id].rpartition("/")[2]
    labels = map(_text, np.ravel(dataset.attrs.get("DIMENSION_LABELS", ())))
    names |= {axis: label for axis, label in enumerate(labels) if label}
    return tuple(map(names.get, range(dataset.ndim)))


def _is_scale(dataset: Any) -> bool:
    return _text(dataset.attrs.get("CLASS")) == "DIMENSION_SCALE"


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value if isinstance(value, str) else ""
