"""What `grouped` must return: the oracle's statistics of each group's own elements."""

import math

import numpy as np

import ndfold as nf
from harness import data, weighted
from harness.compare import difference
from harness.devices import Cpu
from harness.layouts import row_major
from harness.op_table import OPS, index
from harness.oracle import Slices
from harness.reference import split_axes
from harness.rounding import to_array, widened

BY_NAME = {op.name: op for op in OPS}
COUNTS = ("count", "nan_count", "inf_count")
ENDS = ("first", "nanfirst", "last", "nanlast")
PLAIN = (*BY_NAME, *COUNTS, *ENDS)
WEIGHTED = (*weighted.NAMES, *(f"nan{name}" for name in weighted.NAMES))


def shuffled(rng, length, size):
    return rng.integers(-1, size, length)


def equal_runs(_rng, length, size):
    return np.arange(length) // max(-(-length // size), 1)


def uneven_runs(rng, length, size):
    """Sorted, with groups that are empty and stretches that are left out."""
    labels = np.sort(rng.integers(0, size, length))
    return np.where(labels % 5 == 3, -7, labels)


def cycles(_rng, length, size):
    return np.arange(length) // 23 % size


LABELLINGS = (shuffled, equal_runs, uneven_runs, cycles)


def make_labels(labelling, shape, axis, size, seed=0):
    extents = [shape[a] for a in split_axes(len(shape), axis)[1]]
    return labelling(data.generator("labels", seed), math.prod(extents), size).reshape(extents)


class GroupReference:
    def __init__(self, x, labels, axis, size, *, where=None, weights=None, ddof=0, skip=None):
        self.x, self.size, self.ddof, self.skip, self.weights = x, size, ddof, skip, weights
        self.kept_axes, self.reduced_axes = split_axes(x.ndim, axis)
        self.outputs = [x.shape[a] for a in self.kept_axes]
        flat = labels.ravel().astype(np.int64)
        counts = np.bincount(flat[flat >= 0], minlength=size)
        # A row for each group with its positions, and at least one place of padding.
        exists = np.arange(counts.max(initial=0) + 1) < counts[:, None]
        self.positions = np.full(exists.shape, flat.size)
        self.positions[exists] = np.argsort(flat, kind="stable")[(flat < 0).sum() :]
        kept = self._rows(np.broadcast_to(True if where is None else where, x.shape))
        self.unskipped = Slices(self._rows(widened(x)), kept)

    def _rows(self, array):
        length = math.prod(array.shape[a] for a in self.reduced_axes)
        table = array.transpose(self.kept_axes + self.reduced_axes).reshape(
            math.prod(self.outputs), length
        )
        padded = np.pad(table, ((0, 0), (0, 1)))
        return padded[:, self.positions].reshape(-1, self.positions.shape[1])

    def _slices(self, name):
        if name in ("nan_count", "inf_count"):
            return self.unskipped
        if self.skip == "nonfinite":
            return self.unskipped.without_nonfinite
        return self.unskipped.without_nan if self.skip or name.startswith("nan") else self.unskipped

    def _values(self, name):
        slices, dtype = self._slices(name), self.x.dtype
        rows = np.arange(len(slices.kept))
        if name in COUNTS:
            test = {"count": lambda _: True, "nan_count": np.isnan, "inf_count": np.isinf}[name]
            return slices.count(test(slices.values))
        if name in ENDS:
            kept = slices.kept
            place = kept.argmax(1) if "first" in name else -1 - kept[:, ::-1].argmax(1)
            values = np.where(kept.any(1), slices.values[rows, place], 0)
            if slices.is_floating:
                values[np.isnan(values) | ~kept.any(1)] = math.nan
            return to_array(values, dtype)
        if name in WEIGHTED:
            weights = self._rows(np.broadcast_to(widened(self.weights), self.x.shape))
            result = weighted.result_dtype(dtype, self.weights.dtype)
            return weighted.statistic(name, slices, weights, result, self.ddof)
        op = BY_NAME[name]
        options = {"ddof": self.ddof} if op.takes("ddof") else {}
        values = op.exact(slices, op.result_dtype(dtype), **options)
        if "arg" in name:
            return np.where(values < 0, -1, self.positions[rows % self.size, values]).astype(
                index(dtype)
            )
        return values

    def result(self, name):
        values = self._values(name).reshape(*self.outputs, self.size)
        return np.moveaxis(values, -1, self.reduced_axes[0])


def check(
    x, labels, axis, size, names=PLAIN, *, layouts=(row_major,), threads=(2,), note="", **options
):
    """Asserts the oracle's bits. Weights must have as many axes as x."""
    reference = GroupReference(x, labels, axis, size, **options)
    wanted = {name: reference.result(name) for name in names}
    faults = {}
    for layout in layouts:
        view, codes = layout(x), layout(labels)
        for setting in Cpu().settings(threads):
            for name, got in nf.grouped(view, codes, names, axis, size=size, **options).items():
                if fault := difference(got, wanted[name]):
                    faults.setdefault(name, f"{name} ({layout.__name__}, {setting}): {fault}")
    assert not faults, "\n".join([f"{note} {x.dtype} {x.shape} {axis} {size}", *faults.values()])
