"""One reduction of labelled data: its dimensions, variables and coordinates. It imports xarray."""

import warnings
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from ndfold._accessors.xarray_groups import GROUP, Groups
from ndfold._accessors.xarray_variables import (
    QUANTILE,
    WEIGHTS,
    WHERE,
    Operands,
    Reduction,
    is_numeric,
)

Dims: TypeAlias = Hashable | Iterable[Hashable] | None
Labelled: TypeAlias = Any

_OF_ONE_VALUE_ITSELF = frozenset({"first", "last", "max", "mean", "median", "min", "sum"})


def keeps_attrs(keep_attrs: bool | None) -> bool:
    """None leaves it to xarray's option, by default True."""
    return bool(xr.get_options()["keep_attrs"]) if keep_attrs is None else keep_attrs


def reduce_labelled(
    reduction: Reduction,
    data: Labelled,
    dim: Dims,
    groups: Any = None,
    weights: Labelled = None,
) -> Labelled:
    """`groups` is a function from the aligned data to one of xarray's GroupBy objects, or None."""
    name = reduction.name
    if weights is not None:
        if not isinstance(weights, xr.DataArray):
            raise TypeError(f"{name}: weights must be a DataArray, not {type(weights).__name__}")
        data = _annotated(data, WEIGHTS, weights)
    if isinstance(where := reduction.options.get("where"), xr.DataArray):
        _require_dims(name, data, where.dims, "where has")
        data = _annotated(data, WHERE, where)
    found = None if groups is None else Groups(groups(data))
    if dim is ... or (dim is None and found is None):
        dims = list(data.dims)
    elif dim is None and found is not None:
        dims = [dim for dim in found.dims if dim in data.dims]
    else:
        dims = list(dim) if isinstance(dim, Iterable) and not isinstance(dim, str) else [dim]
    _require_dims(name, data, dims, "dim has")

    if found is not None and not set(found.dims) & set(dims):
        return found.reassembled(_Call(reduction, data, dims, None).result())
    if found is not None:
        # Groups that overlap, as seasons may, have codes with a dimension of their own.
        dims += [dim for dim in found.dims if dim not in data.dims]
        if not set(found.dims) <= set(dims):
            raise ValueError(f"{name}: by spans {found.dims}, so dim needs all or none")
    return _Call(reduction, data, dims, found).result()


class _Call:
    def __init__(
        self, reduction: Reduction, data: Labelled, dims: list[Hashable], groups: Groups | None
    ) -> None:
        self._reduction, self._data, self._dims, self._groups = reduction, data, dims, groups
        self._is_several = reduction.name == "describe"
        self._gives_array = isinstance(data, xr.DataArray) and not self._is_several
        notes = data.coords.variables
        self._operands = Operands(
            notes.get(WEIGHTS),
            notes.get(WHERE, reduction.options.get("where")),
            self._coordinate() if reduction.finds_labels else None,
        )

    def result(self) -> Labelled:
        data, reduction = self._data, self._reduction
        coords = data.coords.to_dataset().drop_vars([WEIGHTS, WHERE], errors="ignore")
        coords = coords.drop_dims(self._dims, errors="ignore")
        if self._groups is not None:
            coords = self._groups.added_to(coords)
        if reduction.q is not None:
            # As in xarray, quantiles lose the scalar coordinates.
            coords = coords.drop_vars([key for key, x in coords.variables.items() if not x.ndim])
            coords = coords.assign_coords({QUANTILE: reduction.q})
        attrs = data.attrs if reduction.keep_attrs else None
        if isinstance(data, xr.DataArray):
            results = self._of_variable(data.name, data.variable, may_drop=False)
            if self._is_several:
                return xr.Dataset(results, coords.coords, attrs)
            name = self._dims[0] if reduction.finds_labels else data.name
            return xr.DataArray(results[reduction.name], coords.coords, name=name)

        variables = {}
        for name, variable in data.data_vars.variables.items():
            if self._is_left_alone(variable):
                kept = variable.copy(deep=False)
                kept.attrs = variable.attrs if reduction.keep_attrs else {}
                variables[name] = self._placed(kept, variable)
                continue
            for statistic, result in self._of_variable(name, variable, may_drop=True).items():
                variables[f"{name}_{statistic}" if self._is_several else name] = result
        return xr.Dataset(variables, coords.coords, attrs)

    def _coordinate(self) -> Any:
        name = self._reduction.name
        if len(self._dims) != 1:
            raise ValueError(f"{name}: dim must be one dimension, got {tuple(self._dims)}")
        if self._dims[0] not in self._data.coords:
            raise KeyError(f"{name}: the dimension {self._dims[0]!r} has no coordinate")
        labels = self._data.coords.variables[self._dims[0]]
        if getattr(labels.dtype, "tz", None) is not None:  # NumPy's times would lose the zone.
            return xr.Variable(labels.dims, np.asarray(labels.data, object), fastpath=True)
        return labels.to_base_variable()

    def _is_left_alone(self, x: Any) -> bool:
        """Whether a Dataset's variable passes through, since it has none of the dimensions."""
        reduction = self._reduction
        if set(self._dims) & set(x.dims) or reduction.name == "count":
            return False
        if reduction.name == "quantile":
            return bool(x.dims)
        if not is_numeric(x):
            return True
        is_unchanged = reduction.name in _OF_ONE_VALUE_ITSELF and not reduction.options
        return is_unchanged and not (reduction.weighs_all or reduction.reduces_all)

    def _of_variable(self, name: Hashable, x: Any, *, may_drop: bool) -> dict[str, Any]:
        """A Dataset's variable that has no such statistic is dropped, as text is from a mean."""
        reduction, groups = self._reduction, self._groups
        if reduction.finds_labels and self._dims[0] not in x.dims:
            raise ValueError(f"{reduction.name}: {name!r} lacks the dimension {self._dims[0]!r}")
        if groups is not None and not set(groups.dims) & set(x.dims):
            groups = None
        arguments = (x, self._dims, self._operands, groups)
        if reduction.takes(x, self._operands):
            results = reduction.of(*arguments)
        else:
            results = {}
            for statistic in reduction.statistics:
                try:
                    results |= reduction.only(statistic).of_any_dtype(*arguments)
                except (TypeError, ValueError) as error:
                    message = f"{name!r} of dtype {x.dtype} has no {statistic} ({error})"
                    message = f"{reduction.name}: {message}"
                    if not may_drop:
                        raise TypeError(message) from None
                    if x.dtype.kind in "mM":
                        warnings.warn(f"{message}, so it is dropped", stacklevel=2)
        return {statistic: self._placed(result, x) for statistic, result in results.items()}

    def _placed(self, result: Any, x: Any) -> Any:
        """With the dimensions of the groups where xarray has them."""
        if (groups := self._groups) is None:
            return result
        if GROUP not in result.dims:
            result = result.set_dims({GROUP: groups.size, **result.sizes})
        others = [dim for dim in result.dims if dim != GROUP]
        if self._gives_array:
            order = [GROUP if groups.stay_in_place and d in groups.dims else d for d in x.dims]
            order = [dim for dim in order if dim in result.dims]
            order += [GROUP] * (GROUP not in order and not groups.are_several)
            order += [dim for dim in (*others, GROUP) if dim not in order]
        else:
            order = [*others, GROUP] if groups.are_several else [GROUP, *others]
        return groups.unstacked(groups.with_gaps(result.transpose(*order)))


def _require_dims(caller: str, data: Labelled, dims: Iterable[Hashable], subject: str) -> None:
    if missing := [dim for dim in dims if dim not in data.dims]:
        raise ValueError(
            f"{caller}: {subject} {missing[0]!r}, but the data has only {tuple(data.dims)}"
        )


def _annotated(data: Labelled, name: str, notes: Labelled) -> Labelled:
    """The data, aligned with `notes` and holding them as a coordinate, which is grouped with it."""
    join = "exact" if xr.get_options()["arithmetic_join"] == "exact" else "inner"
    data, notes = xr.align(data, notes, join=join, copy=False)
    if added := {dim: n for dim, n in notes.sizes.items() if dim not in data.dims}:
        data = data.drop_vars(added, errors="ignore").expand_dims(added, range(-len(added), 0))
        data = data.assign_coords(
            {dim: notes[dim].variable for dim in added if dim in notes.coords}
        )
    return data.assign_coords({name: notes.variable})
