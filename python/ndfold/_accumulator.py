"""Statistics of data that comes in chunks."""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, Literal, Self

import numpy as np

from ndfold import _ndfold_core
from ndfold._conversion import asarray
from ndfold._interop.columns import Nullable
from ndfold._interop.kinds import convert, kind_of, leading_operand, read, unwrap, unwrap_condition
from ndfold._interop.labels import Dims, in_order_of, lay_out
from ndfold._interop.masks import place_weights
from ndfold._interop.wrappers import is_labelled, is_masked
from ndfold._ndfold_core import STATISTICS, DType, Tensor, from_numpy
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["Accumulator"]


class Accumulator:
    """Statistics of data that comes in chunks, with the bits of one call on all of it.

    The state is exact, so neither the split nor the order of merging changes a result. An update or
    merge that raises changes nothing. Threads may share an accumulator.

    Args:
        statistics: Names that `describe` takes, or the weighted means "average" and "nanaverage".
        axis: The axes of each chunk to reduce. The others must be the same in every chunk.
        dtype: Each element is cast to this first. Chunks may then differ in dtype.
        keepdims: Keeps the reduced axes, with length one.
        ddof: Variances divide by max(N - ddof, 0).
        skip: The values that every statistic but "nan_count" and "inf_count" leaves out.
        round_to: The floating dtype that sums, means, variances and norms are rounded to, if not
            their usual one.
        initial: One more term of a sum, minimum or maximum.
    """

    __slots__ = ("_dims", "_like", "_native")

    def __init__(
        self,
        statistics: str | Iterable[str] = ("count", "mean", "std", "min", "max"),
        axis: Axes = None,
        *,
        dtype: DTypeLike = None,
        keepdims: bool = False,
        ddof: float = 0,
        skip: Literal["nan", "nonfinite"] | None = None,
        round_to: DTypeLike = None,
        initial: float | None = None,
    ) -> None:
        if not isinstance(statistics, Iterable):
            raise TypeError(f"Accumulator: statistics must be names, got {statistics!r}")
        self._native = _ndfold_core.Accumulator(
            statistics=(statistics,) if isinstance(statistics, str) else tuple(statistics),
            axis=axis,
            dtype=dtype,
            keepdims=keepdims,
            ddof=ddof,
            skip=skip,
            round_to=round_to,
            initial=initial,
        )
        # A small array of the results' kind, or None for NumPy's.
        self._like: Array = None
        # Those of the last chunk that named them, since the next may have them in another order.
        self._dims: Dims = ()

    def update(
        self,
        chunk: Array,
        *,
        weights: Array = None,
        where: Array = True,
        offset: int | Sequence[int] | None = None,
        extents: int | Sequence[int] | None = None,
    ) -> Self:
        """Take in a chunk, and return this accumulator.

        The first chunk, which may be empty, sets the results' shape and dtypes.

        Args:
            chunk: The array. Elements that are masked, in it or in `weights`, are left out.
            weights: For "average" and "nanaverage", placed as `average` places them.
            where: Only elements where this is true count.
            offset: For positions, such as "argmax": where the chunk starts in the whole array,
                along each reduced axis in rising order.
            extents: The whole array's extents along those axes. Positions need them if there are
                several.
        """
        chunk = in_order_of(chunk, self._dims)
        start, whole = (convert("Accumulator.update", _integers, x) for x in (offset, extents))
        operands = convert("Accumulator.update", _operands, self._native, chunk, weights, where)
        like = _model_of(chunk) if self._like is None else self._like
        self._native.update(*operands, start, whole)
        self._like = like
        if is_labelled(chunk):
            self._dims = chunk.dims
        return self

    def merge(self, other: "Accumulator") -> Self:
        """Take in what `other` has seen, and return this accumulator.

        Both must have the same statistics and options. `other` stays as it is.
        """
        if not isinstance(other, Accumulator):
            raise TypeError(
                f"Accumulator.merge: expected an Accumulator, got {type(other).__name__}"
            )
        if self._dims != other._dims and set(self._dims) == set(other._dims):
            raise TypeError(
                f"Accumulator.merge: the chunks had their dimensions in different orders, "
                f"{self._dims} and {other._dims}; transpose them to one"
            )
        self._native.merge(other._native)
        self._dims = self._dims or other._dims
        if self._like is None:
            self._like = other._like
        return self

    def result(self) -> dict[str, Array]:
        """The results so far by name, as `describe` gives them, in the chunks' kind of array.

        A mean or variance of no values is NaN, and so is an average whose weights sum to zero.
        """
        return {name: self._wrap(result) for name, result in self._native.result()}

    def copy(self) -> Self:
        """An independent accumulator that has seen the same. It takes no time."""
        return self._around(self._native.copy(), self._like, self._dims)

    def to_bytes(self) -> bytes:
        """The state with its options, in a format that is the same on every machine."""
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """The accumulator that `to_bytes` saved. ValueError says why other bytes are refused."""
        whole = data if isinstance(data, bytes) else memoryview(data).tobytes()
        return cls._around(_ndfold_core.Accumulator.from_bytes(whole), None, ())

    @property
    def statistics(self) -> tuple[str, ...]:
        """The names of the results."""
        return tuple(self._native.statistics())

    @property
    def nbytes(self) -> int:
        """The memory that the state takes."""
        return self._native.nbytes()

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_bytes, (self.to_bytes(),)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes

    def __repr__(self) -> str:
        return f"<Accumulator of {', '.join(self.statistics)}: {self.nbytes} bytes>"

    @classmethod
    def _around(cls, native: _ndfold_core.Accumulator, like: Array, dims: Dims) -> Self:
        accumulator = cls.__new__(cls)
        accumulator._native, accumulator._like, accumulator._dims = native, like, dims
        return accumulator

    def _wrap(self, result: Tensor) -> Array:
        if self._like is None:
            return np.asarray(result)[()]
        return convert("Accumulator.result", kind_of(self._like).from_native, result, self._like)


# Pickles name the public place of the class, which will not move.
Accumulator.__module__ = "ndfold"


def _tensor(x: Array, dtype: DType | None = None) -> Tensor:
    native = read(x, dtype)
    return native if isinstance(native, Tensor) else from_numpy(native)


def _integers(given: int | Sequence[int] | None) -> list[int] | None:
    if given is None:
        return None
    # Going through int64 gives an OverflowError for what the extension could not take.
    return [int(np.int64(operator.index(n))) for n in np.atleast_1d(np.asarray(given, object))]


def _operands(
    native: _ndfold_core.Accumulator, chunk: Array, weights: Array, where: Array
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """The chunk, its weights and its mask, which also leaves out what either of those hides."""
    given = [chunk] if weights is None else [chunk, weights]
    placed, where = lay_out("average", given, where, {})
    arrays, where = list(map(unwrap, placed)), unwrap_condition(where)
    kept = [] if where is True or where is None else [_tensor(where, DType.bool)]
    if isinstance(arrays[0], Nullable) and _skips_nan(native):
        arrays[0] = np.ma.MaskedArray(arrays[0].values, arrays[0].nulls)
    for place, x in enumerate(arrays):
        if isinstance(x, Nullable):
            arrays[place] = x.as_array()
        elif is_masked(x):
            arrays[place], unmasked = np.asarray(x), np.asarray(~np.ma.getmask(x))
            if place > 0:
                unmasked = place_weights(unmasked, np.shape(arrays[0]), native.axis())
            kept.append(from_numpy(unmasked))
    mask = reduce(operator.and_, kept) if kept else None
    return _tensor(arrays[0]), None if weights is None else _tensor(arrays[1]), mask


def _skips_nan(native: _ndfold_core.Accumulator) -> bool:
    """Whether leaving out a NaN changes none of its statistics."""
    names = native.statistics()
    if native.has_skip():
        return "nan_count" not in names
    return all(STATISTICS[name].skips_nan for name in names)


def _model_of(chunk: Array) -> Array:
    """A small array of the same kind, so that the chunk itself need not be kept."""
    leader = leading_operand((chunk,))
    return None if leader is None else kind_of(leader).from_native(asarray([False]), leader)
