"""Operands whose dimensions have names, or whose positions have labels.

Names decide how operands are laid against each other. Labels move no element, so those that
contradict the positions are refused.
"""

import sys
from collections.abc import Hashable, Sequence
from typing import Any

from ndfold._interop.wrappers import is_labelled
from ndfold._typing import Array

Dims = tuple[Hashable, ...]

# Their operands do not lie against each other.
_UNRELATED = frozenset(
    {
        "gather",
        "global_norm",
        "histogram",
        "nanpercentile",
        "nanquantile",
        "percentile",
        "quantile",
        "scatter",
        "take",
        "take_along_axis",
    }
)
# Their operands are parts of a whole, and so have different labels.
_JOINS = frozenset({"concatenate", "stack"})
# Their second operand says something of each element of the first.
_ANNOTATED = frozenset({"average", "nanaverage", "nanstd", "nanvar", "std", "var"})


def lay_out(
    op_name: str, inputs: Sequence[Array], where: Array, attributes: dict[str, Any]
) -> tuple[list[Array], Array]:
    """The inputs and `where`, placed so that going by position is going by name."""
    name = op_name.rpartition(".")[2]
    operands = [*inputs, where]
    annotations = {len(inputs), 1} if name in _ANNOTATED else {len(inputs)}
    for place in annotations if inputs else ():
        _check_pandas_labels(inputs[0], operands[place])
    labelled = [x for x in operands if is_labelled(x)]
    if len(labelled) < 2 or name in _UNRELATED:
        return list(inputs), where

    leader = max(labelled, key=lambda x: x.ndim)
    for place, x in enumerate(operands):
        if is_labelled(x) and x is not leader:
            if name not in _JOINS:
                _check_coordinates(leader, x, must_match=place in annotations)
            operands[place] = along(x, _dims_for(name, place, x, leader.dims, attributes))
            if name == "average" and place == 1:  # The weights of NumPy's do not broadcast.
                operands[place] = _variable(x).set_dims(dict(leader.sizes) | dict(x.sizes))
    return operands[:-1], operands[-1]


def in_one_order(items: Sequence[Array]) -> Sequence[Array]:
    """The items of a sequence, with the dimensions of each in the order of the first."""
    first = next(filter(is_labelled, items), None)
    return items if first is None else [in_order_of(x, first.dims) for x in items]


def require_one_order(*arrays: Array) -> None:
    """For arrays that lose their names: refuse those that would then broadcast the wrong way."""
    places: dict[Hashable, int] = {}
    for x in filter(is_labelled, arrays):
        for place, dim in enumerate(reversed(x.dims)):
            if places.setdefault(dim, place) != place:
                raise TypeError(
                    f"the arguments lose their names here, but the dimension {dim!r} stands in "
                    "different places; give them the same dimensions, with xarray.broadcast"
                )


def in_order_of(x: Array, dims: Dims) -> Array:
    """`x` with its dimensions in that order, if it has just those."""
    is_other_order = is_labelled(x) and x.dims != dims and set(x.dims) == set(dims)
    return x.transpose(*dims) if is_other_order else x


def along(x: Array, dims: Dims) -> Array:
    """A labelled array with these dimensions. It has length one along those that it lacked."""
    if x.dims == dims:
        return x
    if strange := [dim for dim in x.dims if dim not in dims]:
        raise TypeError(
            f"an operand has the dimension {strange[0]!r}, but must lie along {dims}; give the "
            "operands the same dimensions, as xarray.broadcast or rename does"
        )
    return _variable(x).set_dims(dims)


def _variable(x: Array) -> Array:
    return getattr(x, "variable", x)


def _dims_for(name: str, place: int, x: Array, dims: Dims, attributes: dict[str, Any]) -> Dims:
    """Most operands broadcast against the leader, but a layer's parameters have fewer axes."""
    axis = attributes.get("axis")
    if name.startswith("cross_entropy"):
        axis = (1 if len(dims) > 1 else 0) if axis is None and name == "cross_entropy" else axis
        classes = _dims_at(dims, -1 if axis is None else axis)
        if place == 2:
            return classes
        return dims if x.ndim == len(dims) else tuple(dim for dim in dims if dim not in classes)
    if name == "group_norm":
        return dims[1:2]
    if name in ("layer_norm", "rms_norm"):
        return dims[len(dims) - x.ndim :] if axis is None else _dims_at(dims, axis)
    return dims


def _dims_at(dims: Dims, axis: Any) -> Dims:
    axes = axis if isinstance(axis, Sequence) else [axis]
    return tuple(dim for i, dim in enumerate(dims) if i in axes or i - len(dims) in axes)


def _check_coordinates(leader: Array, x: Array, *, must_match: bool) -> None:
    ours, theirs = (getattr(array, "indexes", {}) for array in (leader, x))
    for dim in x.dims:
        if dim not in ours or dim not in theirs or ours[dim].equals(theirs[dim]):
            continue
        if must_match or _is_reordered(ours[dim], theirs[dim]):
            raise TypeError(
                f"the operands have different coordinates along {dim!r}; align them first, with "
                "xarray.align"
            )


def _check_pandas_labels(data: Array, x: Array) -> None:
    pandas = sys.modules.get("pandas")
    if pandas is None or not all(
        isinstance(y, pandas.Series | pandas.DataFrame) for y in (data, x)
    ):
        return
    for labels in x.axes:
        if not any(map(labels.equals, data.axes)) and any(
            _is_reordered(labels, y) for y in data.axes
        ):
            raise TypeError(
                "the operands have the same labels in different orders; put them in one order "
                "first, with reindex"
            )


def _is_reordered(a: Any, b: Any) -> bool:
    """For two indexes that are not equal."""
    return len(a) == len(b) and set(a) == set(b)
