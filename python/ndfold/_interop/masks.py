"""What the reductions of masked arrays share: the elements that count, and the results' masks."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ndfold._interop.kinds import convert, to_native, to_operand
from ndfold._interop.wrappers import MASK_WOULD_BE_LOST, is_masked
from ndfold._ndfold_core import STATISTICS, Op, Statistic, Tensor, apply, find_op, result_dtypes
from ndfold._typing import Array


class MaskedCall:
    """A call with its operands' masks taken off. Errors of its steps name the op itself."""

    def __init__(
        self, op: Op, inputs: Sequence[Array], where: Array, out: Array, attributes: dict[str, Any]
    ) -> None:
        self.name, self.attributes = op.name, attributes
        self.masks: list[Array] = [
            np.ma.getmask(x) if is_masked(x) else np.ma.nomask for x in inputs
        ]
        self.inputs = [self._plain(x) for x in inputs]
        self.where = (
            None if where is True or where is None else np.asarray(to_native(op.name, where))
        )
        self.out = np.asarray(out) if is_masked(out) else out
        self.has_plain_out = out is not None and not is_masked(out)
        self.slices: dict[str, Any] = {
            key: attributes[key] for key in ("axis", "keepdims") if key in attributes
        }
        result_dtypes(op, *self.inputs, **attributes)  # It refuses bad arguments.

    def _plain(self, x: Array) -> Array:
        native = np.asarray(x) if is_masked(x) else to_operand(self.name, x)
        return convert(self.name, np.asarray, native) if isinstance(native, Tensor) else native

    def refuse_plain_out(self, mask: Array, dtype: np.dtype[Any]) -> None:
        """An integer has no value that stands for none."""
        if self.has_plain_out and dtype.kind in "biu" and mask.any():
            raise TypeError(f"{self.name}: a result has no values, so out must be masked")

    def apply(self, name: str, *inputs: Array, **arguments: Any) -> Any:
        """Another op, as a step of this one."""
        try:
            return apply(find_op(name), *inputs, **arguments)
        except (TypeError, ValueError, MemoryError) as error:
            error.args = (f"{self.name}: {str(error).removeprefix(f'{name}: ')}",)
            raise

    def run(self, *inputs: Array, **arguments: Any) -> Any:
        """The op itself, on other inputs."""
        return self.apply(self.name, *inputs, out=self.out, **self.attributes | arguments)

    def hidden(self) -> Array:
        """Where any operand is masked, for operands that broadcast."""
        masks = [mask for mask in self.masks if mask is not np.ma.nomask]
        return reduce(np.logical_or, masks) if masks else np.ma.nomask

    def selection(self) -> dict[str, Any]:
        """The arguments that leave out what is masked, and where `where` is false."""
        hidden, where = self.hidden(), self.where
        if hidden is np.ma.nomask:
            return {"where": where}
        if where is None:
            return {"where": np.asarray(hidden), "where_inverted": True}
        if where.dtype != bool or not _broadcasts(where, np.shape(self.inputs[0])):
            return {"where": where}  # The engine says what is wrong with it.
        # Of two bools, only False is less than True.
        return {"where": np.asarray(np.less(hidden, where))}

    def describe(self, *statistics: str) -> Any:
        """Statistics of the first input's elements that count."""
        options: dict[str, Any] = {
            "skip": "nan" if self.name.startswith("nan") else None,
            **self.slices,
        }
        if "dtype" in self.attributes and statistics != ("count",):
            options["dtype"] = self.attributes["dtype"]
        return self.apply(
            "describe", self.inputs[0], statistics=statistics, **options, **self.selection()
        )

    def refuse_masks(self, places: slice) -> None:
        """For operands that say nothing of single elements."""
        if any(mask is not np.ma.nomask and mask.any() for mask in self.masks[places]):
            raise TypeError(f"{self.name}: {MASK_WOULD_BE_LOST}")
        self.masks[places] = [np.ma.nomask] * len(self.masks[places])

    def place_mask_of_weights(self, place: int) -> None:
        """Lay it against the first input, as the weights will be."""
        if self.masks[place] is not np.ma.nomask:
            shape, axis = np.shape(self.inputs[0]), self.attributes.get("axis")
            self.masks[place] = place_weights(self.masks[place], shape, axis)

    def filled(self, place: int, value: float, hidden: Array = None) -> Array:
        """A copy of an input, with `value` for what is hidden."""
        x = np.asarray(self.inputs[place])
        return np.where(self.masks[place] if hidden is None else hidden, x.dtype.type(value), x)


def _broadcasts(array: Array, shape: tuple[int, ...]) -> bool:
    trailing = zip(reversed(array.shape), reversed(shape), strict=False)
    return array.ndim <= len(shape) and all(have in (1, want) for have, want in trailing)


def place_weights(weights: Array, shape: tuple[int, ...], axis: Any) -> Array:
    """Weights that have just the extents of the reduced axes lie along those, as in `average`."""
    axes = () if axis is None else normalize_axis_tuple(axis, len(shape))
    if not axes or weights.shape == shape or weights.shape != tuple(shape[a] for a in axes):
        return weights
    ordered = weights.transpose(np.argsort(axes).tolist())
    return ordered[tuple(slice(None) if a in axes else None for a in range(len(shape)))]


def with_mask(result: Array, mask: Array) -> Array:
    """A masked array, or for a scalar either itself or `masked`. A mask of None leaves it plain."""
    if mask is None:
        return result
    if not isinstance(result, np.ndarray):
        return np.ma.masked if mask else result
    is_whole = mask is np.ma.nomask or np.shape(mask) == result.shape
    return np.ma.MaskedArray(
        result, mask if is_whole else np.broadcast_to(mask, result.shape).copy()
    )


def statistic_lacks_values(name: str, count: Array, nans: Array, options: dict[str, Any]) -> Array:
    """The mask of a statistic's results, from "count" and "nan_count" with the same options."""
    row = STATISTICS[name]
    skips_more = row.skips_nan and options.get("skip") is None
    return lacks_values(row, count - nans if skips_more else count, options)


def lacks_values(row: Statistic | None, values: Array, options: dict[str, Any]) -> Array:
    """The same, from how many values counted. An op that is no statistic has no row."""
    if row is not None and row.is_count:  # A count of nothing is 0, not unknown.
        return np.ma.nomask
    # A weighted variance takes `ddof` from the weights' sum, and not from their number.
    has_ddof = row is not None and row.takes_ddof and not row.takes_weights
    least = max(options.get("ddof", 0) if has_ddof else 0, options.get("min_count", 0) - 1, 0)
    return values + (options.get("initial") is not None) <= least


def stand_in(x: Array) -> Array:
    """Its shape and dtype without its elements. An unknown extent counts as 1."""
    if x is True or x is None:
        return x
    shape = [1 if math.isnan(n) else n for n in x.shape]
    return np.broadcast_to(np.zeros((), x.dtype), shape)
