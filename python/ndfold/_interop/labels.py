"""Operands whose dimensions have names, or whose positions have labels.

Names decide how operands are laid against each other. Labels move no element, so those that
contradict the positions are refused.
"""

import operator
from collections.abc import Hashable, Sequence
from itertools import permutations, product, starmap, zip_longest
from typing import Any, NamedTuple

import numpy as np

from ndfold._interop.columns import is_instance_of, is_table
from ndfold._interop.torch_names import names_of, require_same_places
from ndfold._interop.units import own_attribute
from ndfold._interop.wrappers import is_labelled, unwrap
from ndfold._ndfold_core import STATISTICS
from ndfold._typing import Array

Dims = tuple[Hashable, ...]
# The labels along one axis: an index of pandas, a list of names, or None.
Index = Any

# Their operands do not lie against each other.
_UNRELATED = frozenset({"gather", "global_norm", "scatter", "take", "take_along_axis"})
# Of their other operands only the weights, which come last, lie against the first.
_RANKING = frozenset({"histogram", "nanpercentile", "nanquantile", "percentile", "quantile"})
# They sum over axes that their operands need not share by position.
_PRODUCTS = frozenset({"dot", "inner", "linear", "tensordot"})
_MATMULS = frozenset({"addmm", "bmm", "matmul", "mm", "mv"})
_COVARIANCES = frozenset({"corrcoef", "cov"})
_AVERAGES = frozenset(row.name for row in STATISTICS.values() if row.takes_weights)
# Their second operand says something of each element of the first.
_ANNOTATED = _AVERAGES | {"nanstd", "nanvar", "std", "var"}


def dims_of(x: Array) -> Dims | None:
    """The names of the dimensions of one of xarray's arrays, or of a netCDF variable."""
    if is_labelled(x):
        return tuple(x.dims)
    names = own_attribute(x, "dimensions") if hasattr(type(x), "dimensions") else None
    return names if isinstance(names, tuple) and all(isinstance(n, str) for n in names) else None


def indexes_of(x: Array) -> list[Index]:
    """The labels along each axis, or nothing if that kind of array has none."""
    if is_labelled(x):
        indexed = getattr(x, "xindexes", ())
        return [x.coords.variables[dim].to_index() if dim in indexed else None for dim in x.dims]
    if is_instance_of(x, "pandas", "Series", "DataFrame"):
        return list(x.axes)
    if is_table(x):
        return [
            None,
            list(x.columns if is_instance_of(x, "polars", "DataFrame") else x.column_names),
        ]
    return []


def lay_out(
    op_name: str, inputs: Sequence[Array], where: Array, attributes: dict[str, Any]
) -> tuple[list[Array], Array]:
    """The inputs and `where`, placed so that going by position is going by name."""
    name, operands = op_name.rpartition(".")[2], [*inputs, where]
    if name in _UNRELATED or (len(inputs) < 2 and (where is True or where is None)):
        return list(inputs), where
    if name in _RANKING:
        return _lay_out_weights_last(inputs, where, attributes)
    if name in _PRODUCTS | _MATMULS | _COVARIANCES:
        _check_product("matmul" if name in _MATMULS else name, inputs, attributes)
        return list(inputs), where
    if name in ("grouped", "rolling"):
        return _lay_out_keys(name, inputs, where, attributes)
    annotations = {len(inputs), 1} if name in _ANNOTATED else {len(inputs)}
    for place in annotations if inputs else ():
        axis = attributes.get("axis") if name in _AVERAGES else None
        _check_against_table(inputs[0], operands[place], axis)
    if sum(bool(names_of(x)) for x in operands) > 1:
        _check_torch_names(name, operands, attributes)

    named = {place: dims for place, x in enumerate(operands) if (dims := dims_of(x)) is not None}
    first = max(named, key=lambda place: len(named[place]), default=0)
    leader, dims = operands[first], named.pop(first, ())
    joined = _dims_at(dims, attributes.get("axis")) if name == "concatenate" else ()
    for place, own in named.items():
        x = operands[place]
        _check_coordinates(leader, x, must_match=place in annotations, but_for=joined)
        operands[place] = along(x, _dims_for(name, place, own, dims, attributes))
        if name == "average" and place == 1 and is_labelled(x):  # NumPy's weights do not broadcast.
            operands[place] = _variable(x).set_dims(
                dict(zip(dims, leader.shape, strict=True)) | dict(x.sizes)
            )
    return operands[:-1], operands[-1]


class _Axis(NamedTuple):
    name: Hashable
    labels: Index


def _check_product(name: str, inputs: Sequence[Array], attributes: dict[str, Any]) -> None:
    """Products go by position, so names and labels are refused where they say otherwise."""
    axes = [
        list(starmap(_Axis, zip_longest(dims_of(x) or names_of(x), indexes_of(x)))) for x in inputs
    ]
    if sum(map(bool, axes)) < 2:
        return
    summed = [
        (own, [own[i] for i in places if -len(own) <= i < len(own)])
        for own, places in zip(axes, _summed_axes(name, inputs, attributes), strict=False)
    ]
    for (every, ours), (_, theirs) in permutations(summed, 2):
        _require_agreement(ours, theirs, every, "be summed with")

    if name in _COVARIANCES:
        count = attributes.get("has_frequencies", 0) + attributes.get("has_weights", 0)
        for x, weights in product(inputs[: len(inputs) - count], inputs[len(inputs) - count :]):
            _check_coordinates(x, weights, must_match=True)
    elif name in ("linear", "matmul"):
        left, right = (
            own or [_Axis(None, None)] * np.ndim(x)
            for own, x in zip(axes[:2], inputs, strict=False)
        )
        for ours, theirs in permutations((left, right)):
            _require_agreement(ours[-3::-1], theirs[-3::-1], [*ours, *theirs], "meet")
        if len(axes) > 2:
            result = left[:-1] + (right[:-1] if name == "linear" else right[1:])
            _require_agreement(result[::-1], axes[2][::-1], result, "be added to")


def _summed_axes(name: str, inputs: Sequence[Array], attributes: dict[str, Any]) -> list[Any]:
    """For each operand that has some, the axes that meet those of the others."""
    if name in _COVARIANCES:
        return [[attributes["axis"] if np.ndim(x) > 1 else 0] for x in inputs]
    if name == "tensordot" and "axis" in attributes:  # A dialect's number of axes.
        return [range(-attributes["axis"], 0), range(attributes["axis"])]
    if name == "tensordot":
        return [np.atleast_1d(attributes[key]).tolist() for key in ("axes", "destination")]
    return [[-1], [-1 if name in ("inner", "linear") or np.ndim(inputs[1]) < 2 else -2]]


def _require_agreement(
    ours: list[_Axis], theirs: list[_Axis], every: list[_Axis], relation: str
) -> None:
    """Axes that meet may have different names, unless theirs belongs to another of `every` axis."""
    require_same_order([x.labels for x in ours], [x.labels for x in theirs])
    for (own, _), (other, _) in zip(ours, theirs, strict=False):
        if None not in (own, other) and own != other and any(x.name == other for x in every):
            raise TypeError(
                f"the dimension {own!r} would {relation} {other!r}; transpose an operand"
            )


def _lay_out_weights_last(
    inputs: Sequence[Array], where: Array, attributes: dict[str, Any]
) -> tuple[list[Array], Array]:
    if not attributes.get("has_weights"):
        return list(inputs), where
    (x, weights), where = lay_out("average", [inputs[0], inputs[-1]], where, attributes)
    return [x, *inputs[1:-1], weights], where


def _lay_out_keys(
    name: str, inputs: Sequence[Array], where: Array, attributes: dict[str, Any]
) -> tuple[list[Array], Array]:
    """The labels of groups and the times of windows lie along the reduced axes only."""
    placed = list(inputs)
    if name == "grouped" or attributes.get("has_times"):
        placed[1] = _along_reduced(inputs[0], inputs[1], attributes.get("axis"))
    weights = placed[2 : 2 + bool(attributes.get("has_weights"))]
    (placed[0], *weights), where = lay_out("nanaverage", [placed[0], *weights], where, attributes)
    placed[2 : 2 + len(weights)] = weights
    return placed, where


def _along_reduced(x: Array, keys: Array, axis: Any) -> Array:
    if names_of(x) and names_of(keys):
        require_same_places([_dims_at(names_of(x), axis), names_of(keys)])
    dims, own = dims_of(x), dims_of(keys)
    if dims is None or own is None:
        require_same_order(_dims_at(tuple(indexes_of(x)), axis), indexes_of(keys))
        return keys
    _check_coordinates(x, keys, must_match=True)
    return along(keys, _dims_at(dims, axis))


def in_one_order(items: Sequence[Array]) -> Sequence[Array]:
    """The items of a sequence, with the dimensions of each in the order of the first."""
    require_same_places(map(names_of, items))
    named = [(x, dims) for x in items if (dims := dims_of(x)) is not None]
    if not named:
        return items
    for x, _ in named[1:]:
        _check_coordinates(named[0][0], x)
    return [in_order_of(x, named[0][1]) for x in items]


def require_one_order(*arrays: Array) -> None:
    """For arrays that lose their names: refuse those that could then meet the wrong way."""
    if len(arrays) < 2:
        return
    require_same_places(map(names_of, arrays), may_differ=True)
    # One of each layout, since there may be thousands.
    named = {(dims, tuple(x.shape)) for x in arrays if (dims := dims_of(x)) is not None}
    for (dims, shape), (other_dims, other_shape) in permutations(named, 2):
        places = zip(dims[::-1], other_dims[::-1], shape[::-1], other_shape[::-1], strict=False)
        for dim, other, extent, other_extent in places:
            if dim != other and dim in other_dims and extent == other_extent > 1:
                raise TypeError(
                    f"the arguments lose their names here, and the dimension {dim!r} would meet "
                    f"{other!r}; give them the same dimensions, with xarray.broadcast"
                )
    first_with: dict[Hashable, Array] = {}
    for x in arrays if named else ():
        for dim in dims_of(x) or ():
            _check_coordinates(first_with.setdefault(dim, x), x)
    tables = [x for x in arrays if is_instance_of(x, "pandas", "Series", "DataFrame")]
    for x in tables[1:]:
        require_same_order(indexes_of(tables[0])[:1], indexes_of(x)[:1])


def require_same_order(ours: Sequence[Index], theirs: Sequence[Index]) -> None:
    """Refuse the same labels in another order, on any of two arrays' corresponding axes."""
    if any(map(_is_reordered, ours, theirs)):
        raise TypeError(
            "the operands have the same labels in different orders; put them in one order first, "
            "as reindex does"
        )


def in_order_of(x: Array, dims: Dims) -> Array:
    """`x` with its dimensions in that order, if it has just those."""
    own = dims_of(x)
    if own is None or own == dims or set(own) != set(dims):
        return x
    return x.transpose(*dims) if is_labelled(x) else along(x, dims)


def along(x: Array, dims: Dims) -> Array:
    """An array with names, on these dimensions. It has length one along those that it lacked."""
    own = dims_of(x) or ()
    if own == dims:
        return x
    if strange := [dim for dim in own if dim not in dims]:
        raise TypeError(
            f"an operand has the dimension {strange[0]!r}, but must lie along {dims}; give the "
            "operands the same dimensions, as xarray.broadcast or rename does"
        )
    if is_labelled(x):
        return _variable(x).set_dims(dims)
    ordered = unwrap(x).transpose([own.index(dim) for dim in dims if dim in own])
    return ordered[tuple(slice(None) if dim in own else None for dim in dims)]


def _variable(x: Array) -> Array:
    return getattr(x, "variable", x)


def _dims_for(name: str, place: int, own: Dims, dims: Dims, attributes: dict[str, Any]) -> Dims:
    """Most operands broadcast against the leader, but a layer's parameters have fewer axes."""
    axis = attributes.get("axis")
    if name.startswith("cross_entropy"):
        axis = (1 if len(dims) > 1 else 0) if axis is None and name == "cross_entropy" else axis
        classes = _dims_at(dims, -1 if axis is None else axis)
        if place == 2:
            return classes
        return dims if len(own) == len(dims) else tuple(dim for dim in dims if dim not in classes)
    if name == "group_norm":
        return dims[1:2]
    if name in ("layer_norm", "rms_norm"):
        return dims[len(dims) - len(own) :] if axis is None else _dims_at(dims, axis)
    return dims


def _dims_at(dims: Dims, axis: Any) -> Dims:
    axes = axis if isinstance(axis, Sequence) else [axis]
    return tuple(
        dim for i, dim in enumerate(dims) if axis is None or i in axes or i - len(dims) in axes
    )


def _check_torch_names(name: str, operands: list[Array], attributes: dict[str, Any]) -> None:
    """Each name is set on the axis that its dimension will lie along."""
    ndim = max(getattr(x, "ndim", 0) for x in operands)
    every, axis = tuple(range(ndim)), attributes.get("axis")
    laid_out = []
    for place, x in enumerate(operands):
        if not (names := names_of(x)):
            continue
        axes: Dims = every
        if x.ndim < ndim and place < len(operands) - 1:
            if name in _AVERAGES and place == 1 and axis is not None:
                given = axis if isinstance(axis, Sequence) else [axis]
                along_axis = tuple(operator.index(i) % ndim for i in given)
                fits = x.shape == tuple(operands[0].shape[i] for i in along_axis)
                axes = along_axis if fits else every
            else:
                axes = _dims_for(name, place, names, every, attributes)
        at = dict(zip(reversed(axes), reversed(names), strict=False))
        laid_out.append(tuple(map(at.get, every)))
    require_same_places(laid_out)


def _check_coordinates(
    leader: Array, x: Array, *, must_match: bool = False, but_for: Dims = ()
) -> None:
    ours, theirs = (dict(zip(dims_of(y) or (), indexes_of(y), strict=False)) for y in (leader, x))
    for dim, index in theirs.items():
        if dim in but_for or index is None or ours.get(dim) is None:
            continue
        if not _are_equal(ours[dim], index) if must_match else _is_reordered(ours[dim], index):
            raise TypeError(
                f"the operands have different coordinates along {dim!r}; align them first, with "
                "xarray.align"
            )


def _check_against_table(data: Array, x: Array, weighted_axis: Any) -> None:
    """The axes of pandas and its kin have no names, but their labels show which is which."""
    if x is True or is_labelled(data) or is_labelled(x):
        return
    ours, theirs = indexes_of(data), indexes_of(x)
    if not ours or not theirs:
        return
    is_placed = len(theirs) == 1 and weighted_axis is not None
    if is_placed and weighted_axis in (0, -2, (0,), (-2,)):
        ours.reverse()  # Such weights lie along the rows, and all else along the last axis.
    landing, crossing = ours[-len(theirs) :], ours[::-1][-len(theirs) :]
    require_same_order(landing, theirs)
    for wanted, other, index in zip(landing, crossing, theirs, strict=False):
        # Weights that were given an axis may just have the default labels.
        if is_placed and is_instance_of(index, "pandas", "RangeIndex"):
            continue
        if not _are_equal(wanted, index) and (
            _are_equal(other, index) or _is_reordered(other, index)
        ):
            raise TypeError(
                "an operand has the labels of one axis of the table, but would lie along the "
                "other; transpose it, or make a column of it with to_frame()"
            )


def _are_equal(a: Index, b: Index) -> bool:
    if a is None or b is None or len(a) != len(b):
        return False
    return list(a) == list(b) if isinstance(a, list) or isinstance(b, list) else bool(a.equals(b))


def _is_reordered(a: Index, b: Index) -> bool:
    if a is None or b is None or len(a) != len(b) or _are_equal(a, b):
        return False
    if isinstance(a, list) or isinstance(b, list):
        return set(a) == set(b)
    if a.is_monotonic_increasing and b.is_monotonic_increasing:
        return False
    return bool(a.nlevels == b.nlevels and a.isin(b).all() and b.isin(a).all())
