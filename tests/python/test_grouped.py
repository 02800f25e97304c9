"""`grouped` against the oracle, and its options, errors and streams."""

import pickle

import numpy as np
import pytest

import ndfold as nf
from harness import data, groups, layouts
from harness.compare import assert_same_bits
from harness.dtypes import BF16, BOOL, DTYPES, F16, F32, F64, I8, I64, U64
from harness.groups import LABELLINGS, PLAIN, WEIGHTED, GroupReference, check, make_labels

NAN = np.nan
every_labelling = pytest.mark.parametrize("labelling", LABELLINGS, ids=lambda f: f.__name__)

# A shape, its reduced axes and a number of groups.
PATTERNS = {
    "one series": ((1201,), 0, 11),
    "rows": ((5, 333), 1, 7),
    "narrow columns": ((401, 3), 0, 19),
    "wide columns": ((61, 37), 0, 6),
    "map of regions": ((3, 17, 29), (1, 2), 5),
    "axes apart": ((13, 4, 9, 2), (0, 2), 4),
    "middle axis": ((2, 90, 17), 1, 40),
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_statistic_of_every_dtype(dtype, pattern):
    shape, axis, size = PATTERNS[pattern]
    for seed, labelling in enumerate(LABELLINGS):
        x = data.make(data.mixed if seed % 2 else data.ordinary, dtype, shape, axis, seed)
        check(x, make_labels(labelling, shape, axis, size), axis, size, note=labelling.__name__)


@every_labelling
@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_layout(labelling, pattern):
    shape, axis, size = PATTERNS[pattern]
    x = data.make(data.gaps, F32, shape, axis)
    where = data.make(data.odd_bytes, BOOL, shape[-1:])
    weights = abs(data.make(data.normal, F32, shape))
    labels = make_labels(labelling, shape, axis, size).astype(np.int16)
    names = ("nanstd", "nanargmax", "nanlast", "count", "nanaverage")
    check(x, labels, axis, size, names, layouts=layouts.COPIES, where=where, weights=weights)


@pytest.mark.parametrize("dtype", [F16, F32, F64, I64, U64], ids=str)
def test_every_kind_of_data_with_shuffled_labels(dtype):
    labels = make_labels(groups.shuffled, (1500,), 0, 9)
    for kind in data.kinds_of(dtype):
        x = data.make(kind, dtype, (1500,))
        check(x, labels, 0, 9, note=kind.__name__)
        # Alone, a statistic has a grid of its own.
        for name in ("sum", "nanvar", "norm1", "inf_count"):
            check(x, labels, 0, 9, (name,), note=kind.__name__)
        weights = data.make(kind, dtype, (300,), seed=1)
        check(x[:300], labels[:300], 0, 9, WEIGHTED, weights=weights, note=kind.__name__)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize(
    "kind", [data.sum_ties, data.norm_ties, data.cancelling, data.edge_of_range]
)
def test_ties_and_cancellation_within_shuffled_groups(dtype, kind):
    rows = data.make(kind, dtype, (300, 8), 1)
    order = data.generator("order").permutation(rows.size)
    check(rows.ravel()[order], order // 8, 0, 300)


@every_labelling
@pytest.mark.parametrize(
    ("shape", "axis", "size"),
    [((150_001,), 0, 3), ((150_001,), 0, 20_000), ((2003, 77), 0, 31), ((3, 50_021), 1, 700)],
    ids=str,
)
def test_work_split_between_threads(labelling, shape, axis, size):
    x = data.make(data.normal, F64, shape)
    x.flat[:: x.size // 7] = [1e30, 1e-30, np.inf, NAN, -1e30, 5e-324, 0, 1e300]
    labels = make_labels(labelling, shape, axis, size)
    check(
        x,
        labels,
        axis,
        size,
        ("nansum", "std", "nanmax", "argmin", "last", "count"),
        threads=(1, 2, 3),
    )


@every_labelling
@pytest.mark.parametrize(
    ("dtype", "of_weights"), [(F32, F32), (F64, F64), (I64, F16), (BF16, I8)], ids=str
)
def test_weighted_statistics(labelling, dtype, of_weights):
    for seed, (shape, axis, size) in enumerate(PATTERNS.values()):
        x = data.make(data.mixed, dtype, shape, axis, seed)
        weights = data.make(
            data.mixed if seed % 3 == 2 else data.ordinary, of_weights, shape, axis, seed + 9
        )
        weights = weights if seed % 2 else abs(weights)
        labels = make_labels(labelling, shape, axis, size)
        check(x, labels, axis, size, (*WEIGHTED, "mean"), weights=weights, ddof=seed % 2)


@every_labelling
@pytest.mark.parametrize("skip", ["nan", "nonfinite"])
def test_skip_and_ddof(labelling, skip):
    x = data.make(data.mixed, F64, (40, 200), 1)
    labels, weights = (
        make_labels(labelling, x.shape, 1, 6),
        abs(data.make(data.normal, F64, x.shape)),
    )
    check(x, labels, 1, 6, PLAIN + WEIGHTED, skip=skip, ddof=2.5, weights=weights)


@pytest.mark.parametrize(
    ("shape", "size"), [((0,), 3), ((0, 4), 2), ((5, 0), 2), ((5, 3), 0)], ids=str
)
def test_nothing_to_group(shape, size):
    for dtype in (F32, I8):
        check(np.ones(shape, dtype), np.full(shape[0], size - 1), 0, size)


@every_labelling
@pytest.mark.parametrize("pattern", ["one series", "rows", "wide columns"])
@pytest.mark.parametrize("method", ["linear", "lower", "midpoint"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_quantiles_are_numpys(labelling, pattern, method):
    shape, axis, size = PATTERNS[pattern]
    x = np.round(data.make(data.gaps, F64, shape) * 64) + 0  # NumPy interpolates these exactly.
    labels, q = make_labels(labelling, shape, axis, size), [0, 0.25, 0.875]
    got = nf.grouped(x, labels, ("quantile", "nanquantile"), axis, size=size, q=q, method=method)
    got |= nf.grouped(x, labels, ("median", "nanmedian"), axis, size=size)
    for name, result in got.items():
        options = {"q": q, "method": method} if "quantile" in name else {}
        parts = (np.compress(labels == group, x, axis) for group in range(size))
        padded = (part if part.size else np.take(x, [0], axis) * NAN for part in parts)
        want = [getattr(np, name)(part, axis=axis, **options) for part in padded]
        np.testing.assert_array_equal(result, np.stack(want, axis + bool(options)), strict=True)


def test_medians_honour_where_skip_and_dtype():
    x, labels = np.array([1.5, 9, np.inf, 4.5, NAN, 7]), [0, 0, 0, 0, 0, 2]
    assert nf.grouped(x, labels, "median", skip="nonfinite")[::2].tolist() == [4.5, 7]
    assert nf.grouped(x, labels, "median", where=x < 8)[::2].tolist() == [3, 7]
    assert nf.grouped(x, labels, "median", where=x < 8, dtype="int8")[::2].tolist() == [2.5, 7]
    assert nf.grouped([3, 5], [0, 2], "quantile", q=0.5, method="lower").tolist() == [3, 0, 5]


def test_a_method_leaves_the_median_alone():
    got = nf.grouped([0.0, 1, 4], [0, 1, 0], ("median", "quantile"), q=0.5, method="lower")
    assert (got["median"].tolist(), got["quantile"].tolist()) == ([2, 1], [0, 1])


def test_labels_that_fit_their_axes_either_way_round_are_refused():
    with pytest.raises(ValueError, match="rising order"):
        nf.grouped(np.ones((2, 2)), [[0, 1], [0, 0]], "sum", (1, 0))
    assert nf.grouped(np.ones((2, 3)), [[0, 1, 1], [0, 1, 1]], "sum", (1, 0)).tolist() == [2, 4]


def test_min_count_gives_nan_and_leaves_counts_alone():
    x, labels = np.array([2**62, 2**62, 2**62 + 2**10 + 1, 7]), [0, 0, 0, 2]
    got = nf.grouped(x, labels, ("sum", "min", "argmax", "median", "count"), min_count=2)
    for name, first in {
        "sum": 3 * 2**62 + 2**10 + 1,
        "min": 2**62,
        "argmax": 2,
        "median": 2**62,
    }.items():
        assert_same_bits(got[name], np.array([float(first), NAN, NAN]))
    assert_same_bits(got["count"], np.array([3, 0, 1]))
    assert nf.grouped([2, 3], [0, 0], "mean", dtype="i4", min_count=1).tolist() == [2.0]
    gaps = np.float32([1, NAN, 2, 3])
    assert_same_bits(nf.grouped(gaps, [0, 0, 1, 1], "nansum", min_count=2), np.float32([NAN, 5]))


def test_dtype_round_to_and_complex_values():
    x, labels = np.float32([2**24, 1, 1.5, -2.5]), [0, 0, 1, 1]
    assert_same_bits(nf.grouped(x, labels, "sum", round_to=F64), np.array([2.0**24 + 1, -1]))
    assert_same_bits(nf.grouped(x, labels, "mean", dtype=I64), np.array([2**23, 0]))
    assert_same_bits(nf.grouped(x * (1 + 2j), labels, "sum"), np.complex64([2**24, -1]) * (1 + 2j))
    with pytest.raises(TypeError, match="complex values"):
        nf.grouped(x * 1j, labels, "var")


def test_constant_labels_need_no_size_under_jit():
    jax = pytest.importorskip("jax")
    labels = jax.numpy.array([0, 1, 0])
    assert jax.jit(lambda x: nf.grouped(x, labels, "mean"))(jax.numpy.arange(3.0)).tolist() == [
        1,
        1,
    ]


def test_weights_lie_along_the_reduced_axis():
    got = nf.grouped([[1.0, 2], [3, 6]], [0, 0], "average", axis=0, weights=[3, 1])
    assert got.tolist() == [[1.5, 3]]


@pytest.mark.parametrize("length", [4, 400_000])
@pytest.mark.parametrize("stat", ["sum", "argmax", "median"])
def test_a_label_out_of_range_is_named(length, stat):
    for labels in (np.zeros(length, np.uint64), np.arange(length, dtype=np.uint64) * 7 % 3):
        for label in (3, 2**63 + 5):
            labels[-1] = label
            with pytest.raises(ValueError, match=f"label {label} is out of range for size 3"):
                nf.grouped(np.ones(length), labels, stat, size=3)


@pytest.mark.parametrize(
    ("labels", "options", "error", "message"),
    [
        ([0, 1], {}, ValueError, "labels have shape"),
        ([[0, 1, 2]], {}, ValueError, "labels have shape"),
        ([0.0, 1, NAN], {}, TypeError, "labels must be integers"),
        ([True, False, True], {}, TypeError, "labels must be integers"),
        ([0, 1, 2], {"size": -1}, ValueError, "size must not be negative"),
        ([0, 1, 2], {"size": 2**45}, MemoryError, "allocate"),
        ([0, 1, 2**63 - 1], {}, MemoryError, "too large to allocate"),
        ([0, 1, 2], {"min_count": -1}, ValueError, "min_count"),
        ([0, 1, 2], {"weights": [1, 2, 3]}, ValueError, "take weights"),
        ([0, 1, 2], {"stat": "average"}, ValueError, "needs weights"),
        ([0, 1, 2], {"stat": "quantile"}, ValueError, "need q"),
        ([0, 1, 2], {"q": 0.5}, ValueError, "need q"),
        ([0, 1, 2], {"stat": "quantile", "q": 2}, ValueError, "q must be in"),
        ([0, 1, 2], {"stat": "mode"}, ValueError, "unknown statistic 'mode'"),
        ([0, 1, 2], {"method": "lower"}, ValueError, "take a method"),
        ([0, 1, 2], {"size": 2**70}, OverflowError, "size"),
        (0, {"axis": ()}, ValueError, "need an axis"),
    ],
)
def test_bad_arguments(labels, options, error, message):
    with pytest.raises(error, match=f"^grouped: .*{message}"):
        nf.grouped(np.ones(3), labels, **{"stat": "sum"} | options)


@pytest.mark.parametrize("dtype", [F32, F64, I64], ids=str)
@pytest.mark.parametrize("pattern", ["one series", "rows", "narrow columns", "wide columns"])
def test_streams_in_any_order_and_through_pickles(dtype, pattern):
    shape, axis, size = PATTERNS[pattern]
    x, weights = data.make(data.mixed, dtype, shape, axis), abs(data.make(data.normal, F32, shape))
    labels, names = make_labels(groups.shuffled, shape, axis, size), PLAIN + WEIGHTED
    states = [nf.Accumulator(names, axis, size=size) for _ in range(2)]
    for turn, (start, stop) in enumerate([(30, None), (0, 7), (7, 7), (7, 30)]):
        part = (slice(None),) * axis + (slice(start, stop),)
        states[turn % 2].update(
            x[part], labels=labels[start:stop], weights=weights[part], offset=start
        )
    reference = GroupReference(x, labels, axis, size, weights=weights)
    for name, got in pickle.loads(pickle.dumps(states[0])).merge(states[1]).result().items():
        assert_same_bits(got, reference.result(name))


def test_an_accumulator_that_raises_is_unchanged():
    state = nf.Accumulator(("mean", "max"), size=2).update([1.0, 2, 4], labels=[0, 1, 1])
    saved = state.to_bytes()
    for labels, error in [
        ([0, 2], ValueError),
        ([0], ValueError),
        ([0.0, 1], TypeError),
        (None, ValueError),
    ]:
        with pytest.raises(error, match="label"):
            state.update([8.0, 9], labels=labels)
    with pytest.raises(ValueError, match="differ in their size"):
        state.merge(nf.Accumulator(("mean", "max"), size=3))
    assert state.to_bytes() == saved
    with pytest.raises(ValueError, match="labels need an accumulator with a size"):
        nf.Accumulator("mean").update([1.0], labels=[0])
    with pytest.raises(MemoryError, match="too large to allocate"):
        nf.Accumulator("mean", size=2**60)


def test_masked_labels_are_left_out_of_a_stream():
    labels = np.ma.masked_equal(np.uint8([0, 9, 1]), 9)
    state = nf.Accumulator("sum", size=2).update([1.0, 2, 4], labels=labels)
    assert state.result()["sum"].tolist() == [1, 4]


def test_only_states_that_need_it_have_the_second_format():
    def version(*arguments, **options):
        return nf.Accumulator(*arguments, **options).to_bytes()[8]

    assert [version(), version(size=2), version("skew"), version("weighted_sum")] == [1, 2, 2, 2]
