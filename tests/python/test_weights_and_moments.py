"""Weighted variances and histograms, and the options of skewness and kurtosis."""

import pickle

import numpy as np
import pytest
import scipy.stats

import ndfold as nf
from harness import data, layouts, oracle, weighted
from harness.compare import assert_same_bits
from harness.devices import Cpu
from harness.dtypes import BF16, BOOL, DTYPES, F16, F32, F64, I8, I64
from harness.groups import GroupReference
from harness.reference import Reference
from harness.rounding import widened

SHAPES = [((11, 1031), 1), ((67, 77), 0), ((75, 3), 1), ((1031, 3), 0), ((2, 4500), 1)]
SPREADS = {
    nf.var: "weighted_var",
    nf.std: "weighted_std",
    nf.nanvar: "nanweighted_var",
    nf.nanstd: "nanweighted_std",
}


def check_spreads(x, weights, axis, views=(layouts.row_major,), threads=(2,), ddof=0, where=None):
    reference, dtype = (
        Reference(x, axis, where=where),
        weighted.result_dtype(x.dtype, weights.dtype),
    )
    rows = Reference(np.broadcast_to(widened(weights), x.shape), axis).slices.values
    for function, name in SPREADS.items():
        want = weighted.statistic(name, reference.slices, rows, dtype, ddof)
        for layout in views:
            for _ in Cpu().settings(threads):
                options = {"ddof": ddof, "where": True if where is None else where}
                assert_same_bits(
                    function(layout(x), axis, weights=layout(weights), **options), want
                )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize(("shape", "axis"), SHAPES[:4], ids=str)
def test_weighted_spreads_of_every_dtype(dtype, shape, axis):
    x = data.make(data.mixed, dtype, shape, axis)
    check_spreads(
        x, abs(data.make(data.normal, F16, shape)), axis, (layouts.row_major, layouts.stepped)
    )


@pytest.mark.parametrize(
    ("dtype", "of_weights"), [(F32, F32), (F64, F64), (BF16, I8), (F32, I64), (F16, BOOL)], ids=str
)
@pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
def test_hard_weights(dtype, of_weights, shape, axis):
    x, weights = (
        data.make(data.normal, dtype, shape),
        data.make(data.mixed, of_weights, shape, axis),
    )
    check_spreads(x, weights, axis, ddof=1, where=data.make(data.odd_bytes, BOOL, shape))
    check_spreads(data.make(data.mixed, dtype, shape, axis, 1), abs(weights), axis)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
def test_weighted_spreads_between_threads_need_no_redo(dtype):
    x = (1e6 + data.make(data.normal, F64, (37_001, 2)) ** 2).astype(dtype)
    before = nf.redo_counts()
    check_spreads(x, abs(data.make(data.normal, dtype, (37_001, 1))), 0, threads=(1, 3))
    nf.skew(x), nf.kurtosis(x)
    assert nf.redo_counts() == before


def test_weights_are_placed_as_in_average_and_count_as_repeats():
    x, repeats = data.make(data.normal, F64, (4, 4)), np.array([2, 0, 3, 1])
    want = oracle.variance(Reference(np.repeat(x, repeats, 0), 0).slices, F64, ddof=1)
    assert_same_bits(nf.var(x, 0, weights=repeats, ddof=1), want)
    assert nf.std(x, 0, weights=repeats, keepdims=True, dtype=F32).dtype == F32
    narrow = oracle.variance(Reference(np.repeat(x, repeats, 0), 0).slices, F16)
    assert_same_bits(nf.var(x, 0, weights=repeats, out=np.empty(4, F16)), narrow)
    with pytest.raises(ValueError, match="either mean or weights"):
        nf.var(x, weights=x, mean=0)
    with pytest.raises(TypeError, match="no complex values"):
        nf.var(x * 1j, weights=x)


@pytest.mark.parametrize("dtype", [F32, F64, I8], ids=str)
@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 300])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("fisher", [True, False])
def test_bias_and_fisher_in_calls_streams_and_groups(dtype, length, bias, fisher):
    x, result = data.make(data.mixed, dtype, (length, 40), 0), dtype if dtype.kind == "f" else F64
    slices = Reference(x, 0).slices
    wanted = {
        "skew": oracle.skewness(slices, result, bias),
        "kurtosis": oracle.kurtosis(slices, result, bias, fisher),
    }
    assert_same_bits(nf.skew(x, bias=bias), wanted["skew"])
    assert_same_bits(nf.kurtosis(x, bias=bias, fisher=fisher), wanted["kurtosis"])
    state = nf.Accumulator(wanted, 0, bias=bias, fisher=fisher).update(x[2:])
    streamed = pickle.loads(pickle.dumps(state)).update(x[:2]).result()
    grouped = nf.grouped(x, np.zeros(length, int), wanted, 0, bias=bias, fisher=fisher)
    for name, want in wanted.items():
        assert_same_bits(streamed[name], want)
        assert_same_bits(grouped[name][0], want)


@pytest.mark.parametrize("length", [2, 3, 4, 50])
@pytest.mark.parametrize("bias", [True, False])
def test_the_meaning_is_scipys(length, bias):
    x = data.make(data.normal, F64, (length, 3))
    np.testing.assert_allclose(nf.skew(x, bias=bias), scipy.stats.skew(x, bias=bias), atol=1e-12)
    for fisher in (True, False):
        want = scipy.stats.kurtosis(x, 0, fisher, bias)
        np.testing.assert_allclose(nf.kurtosis(x, 0, fisher, bias), want, atol=1e-12)


@pytest.mark.parametrize("dtype", [F32, F64, I64], ids=str)
@pytest.mark.parametrize(("shape", "axis"), SHAPES[:2], ids=str)
def test_weighted_statistics_stream(dtype, shape, axis):
    x, weights = data.make(data.mixed, dtype, shape, axis), data.make(data.normal, F64, shape) + 2
    names = [prefix + name for name in weighted.NAMES for prefix in ("", "nan")]
    state = nf.Accumulator(names, axis, ddof=1)
    for part, of_part in zip(
        np.array_split(x, 3, axis), np.array_split(weights, 3, axis), strict=True
    ):
        state = pickle.loads(pickle.dumps(state.update(part, weights=of_part)))
    slices, rows = Reference(x, axis).slices, Reference(weights, axis).slices.values
    for name, got in state.result().items():
        assert_same_bits(got, weighted.statistic(name, slices, rows, F64, 1))


@pytest.mark.parametrize("of_weights", [F16, F32, F64], ids=str)
@pytest.mark.parametrize("size", [0, 1000, 100_000])
def test_a_bin_holds_the_exact_sum_of_its_weights(of_weights, size):
    x, weights = data.make(data.gaps, F64, (size,)), data.make(data.cancelling, of_weights, (size,))
    counts, edges = nf.histogram(x, 7, (-2, 1), weights=weights)
    assert_same_bits(edges, np.histogram_bin_edges([], 7, (-2, 1)))
    bins = np.where((x >= -2) & (x <= 1), np.digitize(x, edges[1:-1]), -1)
    assert_same_bits(counts, GroupReference(weights, bins, 0, 7).result("sum"))


def test_weighted_histograms_are_numpys():
    x, weights = data.make(data.small, I64, (30, 20)), abs(data.make(data.small, I64, (20, 30))).T
    for options in ({}, {"bins": [-50, 0, 7, 90]}, {"density": True}):
        got, want = (library.histogram(x, weights=weights, **options)[0] for library in (nf, np))
        np.testing.assert_array_equal(got, want, strict=True)
    with pytest.raises(ValueError, match="weights have shape"):
        nf.histogram(x, weights=weights[0])


@pytest.mark.parametrize("fill", [1e160, 1e308])
@pytest.mark.parametrize("unit", [1, 1e-20, 1e-290])
def test_a_huge_value_with_no_weight_leaves_gradients_alone(fill, unit):
    x, weights = np.array([unit, 2 * unit, fill]), [1, 1, 0]
    np.testing.assert_allclose(nf.grad(lambda x: nf.std(x, weights=weights))(x), [-0.5, 0.5, 0])
    np.testing.assert_allclose(
        nf.grad(lambda x: nf.var(x, weights=weights))(x), [-unit / 2, unit / 2, 0]
    )


def test_gradients_beside_weights_whose_total_overflows():
    x, weights = np.array([0.0, 3, 6]), np.full(3, 1e308)
    mean = nf.grad(lambda x: nf.grouped(x, [0, 0, 0], "average", weights=weights)[0])
    np.testing.assert_allclose(mean(x), [1 / 3] * 3)
    np.testing.assert_allclose(nf.grad(lambda x: nf.var(x, weights=weights))(x), [-2, 0, 2])


def test_the_gradient_by_a_weight_of_zero():
    by_weights = nf.grad(lambda w: nf.var([0.0, 2, 5], weights=w))(np.array([1.0, 1, 0]))
    np.testing.assert_allclose(by_weights, [0, 0, 7.5])


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_shapes_in_any_unit_need_no_redo(unit):
    x = data.make(data.normal, F64, (50, 20)) ** 2 * unit
    before, slices = nf.redo_counts(), Reference(x, 1).slices
    assert_same_bits(nf.skew(x, 1), oracle.skewness(slices, F64))
    assert_same_bits(nf.kurtosis(x, 1), oracle.kurtosis(slices, F64))
    assert nf.redo_counts() == before
