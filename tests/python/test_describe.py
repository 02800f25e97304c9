"""`describe` gives what the oracle gives for each statistic, whichever others come with it."""

import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import difference
from harness.dtypes import BF16, BOOL, DTYPES, F16, F32, F64, FLOATS, I32, I64
from harness.op_table import OPS, index, named
from harness.reference import Reference
from harness.runner import THREAD_COUNTS

COUNTS = ("count", "nan_count", "inf_count")
# The nan forms of argmin and argmax refuse a slice with no values, which mixed data has.
STATISTICS = (*(op.name for op in OPS if not (op.skips_nan and op.result_dtype is index)), *COUNTS)


def expected(x, statistics, skip=None, round_to=None, **options):
    reference = Reference(x, out=round_to, **options)
    every = reference.slices
    kept = {None: every, "nan": every.without_nan, "nonfinite": every.without_nonfinite}[skip]
    counts = kept.count(), every.count(np.isnan(every.values)), every.count(np.isinf(every.values))
    results = {name: n.reshape(reference.shape) for name, n in zip(COUNTS, counts, strict=True)}
    for op in named(*set(statistics) - set(COUNTS)):
        dtype = reference.result_dtype(op) if op.rounds else op.result_dtype(reference.x.dtype)
        results[op.name] = reference.evaluate(op, kept, dtype)
    return results


def check_describe(device, x, statistics=STATISTICS, threads=(2,), **options):
    wanted = expected(x, statistics, **options)
    if "where" in options:
        options["where"] = device.place(options["where"])
    for layout in (layouts.row_major, layouts.fortran, layouts.stepped):
        source = device.place(layout(x))
        for setting in device.settings(threads):
            results = nf.describe(source, statistics, **options)
            assert list(results) == list(statistics)
            faults = [
                f"{name} of {x.shape} ({layout.__name__}, {setting}): {fault}"
                for name, got in results.items()
                if (fault := difference(device.fetch(got), wanted[name]))
            ]
            assert not faults, "\n".join(faults)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("skip", [None, "nan", "nonfinite"])
def test_all_statistics_at_once(device, dtype, skip):
    for shape, axis in [((120, 3), 1), ((60, 301), 1), ((7, 40, 9), (0, 2)), ((3001,), None)]:
        check_describe(device, data.make(data.mixed, dtype, shape, axis), axis=axis, skip=skip)


@pytest.mark.parametrize("dtype", [I32, F16, F32, F64], ids=str)
def test_each_statistic_alone_and_random_selections(device, dtype):
    rng = data.generator(dtype)
    x = data.make(data.mixed, dtype, (50, 70), 1)
    selections = [rng.choice(STATISTICS, 2 + n % 4, replace=False).tolist() for n in range(30)]
    for statistics in [*([name] for name in STATISTICS), *selections]:
        check_describe(device, x, statistics, axis=1)


def test_nan_positions_beside_plain_ones(device):
    x = data.make(data.gaps, F32, (9, 70))
    check_describe(device, x, ("nanargmax", "argmax", "nanargmin", "argmin"), axis=1)


@pytest.mark.parametrize("dtype", [I32, *FLOATS], ids=str)
def test_where_may_leave_a_slice_with_no_values(device, dtype):
    x = data.make(data.mixed, dtype, (90, 3), 1)
    mask = data.make(data.sparse, BOOL, x.shape, 1)
    check_describe(device, x, axis=1, where=mask, keepdims=True, ddof=1)


@pytest.mark.parametrize("dtype", [I64, *FLOATS], ids=str)
@pytest.mark.parametrize("other", FLOATS, ids=str)
def test_dtype_and_round_to(device, dtype, other):
    x = data.make(data.mixed, dtype, (60, 21), 1)
    statistics = ("sum", "mean", "var", "std", "min", "norm2", "norm_inf", "argmax", "inf_count")
    check_describe(device, x, statistics, axis=1, round_to=other)
    check_describe(device, x, statistics[:-2], axis=1, dtype=other)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_split_between_threads(device, axis):
    x = data.make(data.few_bits, F32, (1103, 1001))
    x[::97, ::89], x[5::101, 7::83] = np.nan, -np.inf
    statistics = ("mean", "std", "min", "argmax", "norm2", *COUNTS)
    check_describe(device, x, statistics, THREAD_COUNTS, axis=axis, skip="nonfinite")


@pytest.mark.parametrize("dtype", [F16, BF16, F32], ids=str)
@pytest.mark.parametrize("skip", [None, "nonfinite"])
def test_statistics_that_share_one_reducer(device, dtype, skip):
    statistics = ("max", "std", "sum", "min", "var", "mean")
    for shape, axis in [((120, 3), 1), ((1031, 3), 0), ((300, 101), 0), ((3, 30_011), 1)]:
        for kind in (data.mixed, data.cancelling):
            x = data.make(kind, dtype, shape, axis)
            check_describe(device, x, statistics, (1, 3), axis=axis, skip=skip, ddof=1)
    check_describe(device, x, statistics, axis=1, where=data.make(data.sparse, BOOL, x.shape))
