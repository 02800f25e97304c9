"""What a call must return: the contract's rules for axes and options, over the oracle."""

import math
from functools import cached_property

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from harness.dtypes import FLOATS
from harness.op_table import index
from harness.oracle import Slices
from harness.rounding import cast, widened


def split_axes(ndim, axis):
    """The kept axes and the reduced ones, each in increasing order."""
    reduced = range(ndim) if axis is None else sorted(normalize_axis_tuple(axis, ndim))
    return [a for a in range(ndim) if a not in reduced], list(reduced)


class Reference:
    """Expected results for one input and one set of options. `out` is given as its dtype."""

    def __init__(
        self,
        x,
        axis=None,
        *,
        keepdims=False,
        dtype=None,
        out=None,
        where=None,
        initial=None,
        ddof=None,
        correction=None,
    ):
        self.x = x if dtype is None else cast(x, dtype)
        self.dtype, self.out, self.where, self.initial = dtype, out, where, initial
        self.out_is_floating = out is not None and out in FLOATS
        self.ddof = ddof or correction
        self.kept_axes, self.reduced_axes = split_axes(x.ndim, axis)
        self.length = math.prod(x.shape[a] for a in self.reduced_axes)
        self.shape = tuple(
            n if a in self.kept_axes else 1
            for a, n in enumerate(x.shape)
            if keepdims or a in self.kept_axes
        )
        self._results = {}

    def _rows(self, array):
        moved = array.transpose(self.kept_axes + self.reduced_axes)
        return moved.reshape(math.prod(self.shape), self.length)

    @cached_property
    def slices(self):
        kept = np.broadcast_to(True if self.where is None else self.where, self.x.shape)
        return Slices(widened(self._rows(self.x)), self._rows(kept))

    def _with_initial(self, op):
        dtype = op.result_dtype(self.x.dtype) if self.dtype is None else self.dtype
        if self.dtype is None and dtype in FLOATS and self.out_is_floating:
            two_halves = dtype != self.out and dtype.itemsize == self.out.itemsize
            wider = max(dtype, self.out, key=lambda candidate: candidate.itemsize)
            dtype = np.dtype(np.float32) if two_halves else wider
        term = widened(cast(np.full((math.prod(self.shape), 1), self.initial), dtype))
        values = np.hstack([self.slices.values.astype(term.dtype), term])
        return Slices(values, np.hstack([self.slices.kept, np.ones(term.shape, bool)]))

    def result_dtype(self, op):
        if self.dtype is not None:
            return self.dtype
        return self.out if op.rounds and self.out_is_floating else op.result_dtype(self.x.dtype)

    def evaluate(self, op, slices, dtype):
        """The op's values with no check of the arguments. A nan form may share its twin's."""
        slices = slices.without_nan if op.skips_nan else slices
        key = (op.exact, slices, dtype)
        if key not in self._results:
            options = {"ddof": self.ddof} if self.ddof and op.takes("ddof") else {}
            self._results[key] = op.exact(slices, dtype, **options).reshape(self.shape)
        return self._results[key]

    def result(self, op):
        """The array that the call returns, or the type of the exception that it raises."""
        dtype, is_index = self.result_dtype(op), op.result_dtype is index
        if (op.needs_floating_dtype and dtype not in FLOATS) or (is_index and self.out_is_floating):
            return TypeError
        may_be_empty = self.length == 0 or self.where is not None
        if op.needs_values and may_be_empty and self.initial is None:
            return ValueError
        slices = self.slices if self.initial is None else self._with_initial(op)
        values = self.evaluate(op, slices, dtype)
        if is_index and (values < 0).any():
            return ValueError
        return values if self.out is None else cast(values, self.out)
