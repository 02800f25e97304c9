"""A chunk for an `Accumulator`, whatever its mask, nulls and labels."""

import operator
from functools import reduce
from typing import NamedTuple

import numpy as np

from ndfold._interop.columns import Nullable
from ndfold._interop.kinds import read, unwrap, unwrap_condition
from ndfold._interop.labels import (
    Dims,
    Index,
    along,
    dims_of,
    in_order_of,
    indexes_of,
    lay_out,
    require_same_order,
)
from ndfold._interop.masks import place_weights, with_mask
from ndfold._interop.torch_names import names_of, require_same_places
from ndfold._interop.wrappers import is_masked
from ndfold._ndfold_core import STATISTICS, Accumulator, DType, Tensor, from_numpy
from ndfold._typing import Array


class Notes(NamedTuple):
    """What chunks have meant beyond their values. Pickles hold these fields, in this order."""

    dims: Dims = ()
    kept_indexes: tuple[Index, ...] = ()
    """The labels of the results' axes."""
    has_nulls: bool = False
    has_mask: bool = False

    def joined(self, other: "Notes") -> "Notes":
        """Those of all the chunks. It refuses results whose elements would not correspond."""
        if self.dims != other.dims and set(self.dims) == set(other.dims):
            raise TypeError(
                f"the chunks had their dimensions in different orders, {self.dims} and "
                f"{other.dims}; transpose them to one"
            )
        require_same_order(self.kept_indexes, other.kept_indexes)
        return Notes._make(ours or theirs for ours, theirs in zip(self, other, strict=True))


class Chunk(NamedTuple):
    """The operands of an update. `where` also leaves out what the others had masked."""

    values: Tensor
    weights: Tensor | None
    where: Tensor | None
    notes: Notes


def read_chunk(state: Accumulator, notes: Notes, x: Array, weights: Array, where: Array) -> Chunk:
    """A chunk for `state`, with `notes` brought up to date."""
    if names := names_of(x):
        require_same_places([notes.dims, names], may_differ=True)
    dims, x = dims_of(x) or names, in_order_of(x, notes.dims)
    dims = notes.dims if set(dims) == set(notes.dims) else dims
    indexes, axes = indexes_of(x), state.axis()
    kept_axes = [
        i
        for i in range(len(indexes))
        if axes is not None and {i, i - len(indexes)}.isdisjoint(axes)
    ]

    placed, where = lay_out(
        "nanaverage",
        [x] if weights is None else [x, weights],
        where,
        {"axis": axes and tuple(axes)},
    )
    arrays, where = list(map(unwrap, placed)), unwrap_condition(where)
    has_nulls = isinstance(arrays[0], Nullable) and _can_leave_out_nulls(state)
    found = Notes(dims, tuple(indexes[i] for i in kept_axes), has_nulls, is_masked(arrays[0]))
    if has_nulls:
        arrays[0] = np.ma.MaskedArray(arrays[0].values, arrays[0].nulls)

    kept = [] if where is True or where is None else [_tensor(where, DType.bool)]
    for place, array in enumerate(arrays):
        if isinstance(array, Nullable):
            arrays[place] = array.as_array()
        elif is_masked(array):
            arrays[place], unmasked = np.asarray(array), np.asarray(~np.ma.getmask(array))
            if place > 0:
                unmasked = place_weights(unmasked, np.shape(arrays[0]), axes)
            kept.append(from_numpy(unmasked))
    return Chunk(
        _tensor(arrays[0]),
        None if weights is None else _tensor(arrays[1]),
        reduce(operator.and_, kept) if kept else None,
        notes.joined(found),
    )


def read_labels(state: Accumulator, notes: Notes, x: Array, labels: Array) -> Tensor | None:
    """The labels of a chunk that `notes` include. Named dimensions go by their names."""
    if labels is None:
        return None
    axes, ndim = state.axis(), len(notes.dims)
    if dims_of(x) is not None and dims_of(labels) is not None:
        reduced = range(ndim) if axes is None else sorted(axis % ndim for axis in axes)
        lay_out("nanaverage", [x, labels], True, {})  # It refuses other coordinates.
        labels = along(labels, tuple(notes.dims[axis] for axis in reduced))
    codes = unwrap(labels)
    if isinstance(codes, Nullable):
        codes = np.ma.MaskedArray(codes.values, codes.nulls)
    if is_masked(codes):
        signed = codes.astype(np.int64) if codes.dtype.kind == "u" and codes.itemsize < 8 else codes
        if signed.dtype.kind != "i":
            raise TypeError(f"labels with a mask or nulls must fit int64, but are {codes.dtype}")
        codes = signed.filled(-1)
    return _tensor(codes)


def with_gaps_shown(state: Accumulator, notes: Notes, name: str, result: Tensor) -> Array | None:
    """An extreme of integers where nulls or masks have left it no values, and otherwise None."""
    row = STATISTICS[name]
    if not (notes.has_nulls or notes.has_mask) or result.dtype.kind not in "biu":
        return None
    if not row.needs_values or row.finds_position or state.initial_dtype() is not None:
        return None
    values, gaps = np.asarray(result), np.asarray(state.counts() == 0)
    if not gaps.any():
        return None
    return with_mask(values[()], gaps) if notes.has_mask else Nullable(values, gaps).as_result()


def _tensor(x: Array, dtype: DType | None = None) -> Tensor:
    native = read(x, dtype)
    return native if isinstance(native, Tensor) else from_numpy(native)


def _can_leave_out_nulls(state: Accumulator) -> bool:
    """Whether that gives what NaN in their place would."""
    names, initial = state.statistics(), state.initial_dtype()
    if initial is not None and initial.kind == "f":
        return False
    if state.has_skip():
        return "nan_count" not in names
    return all(STATISTICS[name].skips_nan for name in names)
