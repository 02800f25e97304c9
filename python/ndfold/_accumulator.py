"""Statistics of data that comes in chunks."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

import numpy as np

from ndfold import _ndfold_core
from ndfold._conversion import asarray
from ndfold._interop.chunks import Notes, read_chunk, read_labels, with_gaps_shown
from ndfold._interop.kinds import convert, kind_of, leading_operand
from ndfold._ndfold_core import Tensor
from ndfold._typing import Array, Axes, DTypeLike

__all__ = ["Accumulator"]


class Accumulator:
    """Statistics of data that comes in chunks, with the bits of one call on all of it.

    The state is exact, so neither the split nor the order of merging changes a result. An update or
    merge that raises changes nothing. Threads may share an accumulator.

    Args:
        statistics: Names that `describe` takes, or "average", "weighted_sum", "weighted_var" and
            "weighted_std", each also with "nan" before it. Groups also have "first" and "last".
        axis: The axes of each chunk to reduce. The others must be the same in every chunk.
        dtype: Each element is cast to this first. Chunks may then differ in dtype.
        keepdims: Keeps the reduced axes, with length one.
        ddof: Variances divide by max(N - ddof, 0).
        skip: The values that every statistic but "nan_count" and "inf_count" leaves out.
        round_to: The floating dtype that sums, means, variances and norms are rounded to, if not
            their usual one.
        initial: One more term of a sum, minimum or maximum.
        size: The number of groups. Each chunk then comes with labels, as in `grouped`.
        bias: As in `skew` and `kurtosis`.
        fisher: As in `kurtosis`.
    """

    __slots__ = ("_like", "_native", "_notes")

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
        size: int | None = None,
        bias: bool = True,
        fisher: bool = True,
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
            size=size,
            bias=bias,
            fisher=fisher,
        )
        # A small array of the results' kind, or None for NumPy's.
        self._like: Array = None
        self._notes = Notes()

    def update(
        self,
        chunk: Array,
        *,
        weights: Array = None,
        where: Array = True,
        offset: int | Sequence[int] | None = None,
        extents: int | Sequence[int] | None = None,
        labels: Array = None,
    ) -> Self:
        """Take in a chunk, and return this accumulator.

        The first chunk, which may be empty, sets the results' shape and dtypes.

        Args:
            chunk: The array. Elements that are masked, in it or in `weights`, are left out.
            weights: For the weighted statistics, placed as `average` places them.
            where: Only elements where this is true count.
            offset: For positions, such as "argmax", and for "first" and "last": where the chunk
                starts in the whole array, along each reduced axis in rising order.
            extents: The whole array's extents along those axes. Positions need them if there are
                several.
            labels: The group of each position along the reduced axes. A negative one is left out,
                and so is one that is masked or null.
        """
        start, whole = (convert("Accumulator.update", _integers, x) for x in (offset, extents))
        values, weights, where, notes = convert(
            "Accumulator.update", read_chunk, self._native, self._notes, chunk, weights, where
        )
        codes = convert("Accumulator.update", read_labels, self._native, notes, chunk, labels)
        like = _model_of(chunk) if self._like is None else self._like
        self._native.update(values, weights, where, start, whole, codes)
        self._like, self._notes = like, self._notes.joined(notes)
        return self

    def merge(self, other: "Accumulator") -> Self:
        """Take in what `other` has seen, and return this accumulator.

        Both must have the same statistics and options. `other` stays as it is.
        """
        if not isinstance(other, Accumulator):
            raise TypeError(
                f"Accumulator.merge: expected an Accumulator, got {type(other).__name__}"
            )
        notes = convert("Accumulator.merge", self._notes.joined, other._notes)
        self._native.merge(other._native)
        self._notes = self._notes.joined(notes)
        if self._like is None:
            self._like = other._like
        return self

    def result(self) -> dict[str, Array]:
        """The results so far by name, as `describe` gives them, in the chunks' kind of array.

        A mean or variance of no values is NaN, and so is an average whose weights sum to zero.
        """
        state = self._native.copy()  # Another thread may update this one meanwhile.
        return {name: self._wrap(state, name, result) for name, result in state.result()}

    def copy(self) -> Self:
        """An independent accumulator that has seen the same. It takes no time."""
        return self._around(self._native.copy(), self._like, self._notes)

    def to_bytes(self) -> bytes:
        """The state with its options, in a format that is the same on every machine."""
        return self._native.to_bytes()

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """The accumulator that `to_bytes` saved. ValueError says why other bytes are refused."""
        whole = data if isinstance(data, bytes) else memoryview(data).tobytes()
        return cls._around(_ndfold_core.Accumulator.from_bytes(whole), None, Notes())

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
        return (
            type(self).from_bytes,
            (self.to_bytes(),),
            tuple(self._notes) if any(self._notes) else None,
        )

    def __setstate__(self, notes: tuple[Any, ...]) -> None:
        self._notes = Notes(*notes)

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes

    def __repr__(self) -> str:
        return f"<Accumulator of {', '.join(self.statistics)}: {self.nbytes} bytes>"

    @classmethod
    def _around(cls, native: _ndfold_core.Accumulator, like: Array, notes: Notes) -> Self:
        accumulator = cls.__new__(cls)
        accumulator._native, accumulator._like, accumulator._notes = native, like, notes
        return accumulator

    def _wrap(self, state: _ndfold_core.Accumulator, name: str, result: Tensor) -> Array:
        if (shown := with_gaps_shown(state, self._notes, name, result)) is not None:
            return shown
        if self._like is None:
            return np.asarray(result)[()]
        return convert("Accumulator.result", kind_of(self._like).from_native, result, self._like)


# Pickles name the public place of the class, which will not move.
Accumulator.__module__ = "ndfold"


def _integers(given: int | Sequence[int] | None) -> list[int] | None:
    if given is None:
        return None
    # Going through int64 gives an OverflowError for what the extension could not take.
    return [int(np.int64(operator.index(n))) for n in np.atleast_1d(np.asarray(given, object))]


def _model_of(chunk: Array) -> Array:
    """A small array of the same kind, so that the chunk itself need not be kept."""
    leader = leading_operand((chunk,))
    return None if leader is None else kind_of(leader).from_native(asarray([False]), leader)
