"""`cov` and `corrcoef`, and those of the pandas accessor, against exact integers."""

import itertools

import numpy as np
import pandas as pd
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import assert_same_bits
from harness.dtypes import BOOL, F32, F64, FLOATS, INTEGERS
from harness.matrices import correlation, covariance


def check(x, dtype=F64, picks=slice(None)):
    wanted = {nf.cov: covariance(x, dtype), nf.corrcoef: correlation(x, dtype)}
    for (call, want), isa in itertools.product(wanted.items(), nf.instruction_sets()):
        nf.cap_instruction_set(isa)
        assert_same_bits(call(x[picks], dtype=dtype), want[picks][:, picks])
        assert_same_bits(call(x[picks].T.copy(), rowvar=False, dtype=dtype), want[picks][:, picks])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("kind", data.FLOAT_KINDS, ids=lambda kind: kind.__name__)
def test_every_kind_of_data(kind, dtype):
    check(data.make(kind, dtype, (2, 141), 1), F64)
    check(data.make(kind, dtype, (5, 23), 1), dtype)


@pytest.mark.parametrize("dtype", [BOOL, *INTEGERS], ids=str)
def test_integers_are_exact(dtype):
    for kind in data.kinds_of(dtype):
        x = data.make(kind, dtype, (4, 37), 1)
        assert_same_bits(nf.cov(x), covariance(x))
        assert_same_bits(nf.corrcoef(x), correlation(x))


def whitened(rng, shape, dtype):
    x = rng.standard_normal(shape[::-1])
    return np.linalg.qr(x - x.mean(0))[0].T.astype(dtype)


def timestamps(rng, shape, dtype):
    return (1.7e9 + 1000 * rng.random(shape)).astype(dtype)


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("kind", [data.normal, data.few_bits, whitened, timestamps])
def test_many_tiles_and_many_observations(kind, dtype):
    rng = np.random.default_rng(0)
    nf.set_num_threads(3)
    before = nf.redo_counts()["outputs"]
    check(data.make(kind, dtype, (12, 150), 1), picks=rng.integers(0, 12, 270))
    check(data.make(kind, dtype, (3, 9000), 1), picks=rng.integers(0, 3, 14))
    assert nf.redo_counts()["outputs"] - before < 3000


def test_zeros_stay_off_the_slow_path():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((12, 50))
    x[::3] = 0.7
    weights, bits = rng.random(50), rng.integers(0, 2, (40, 8))
    before = nf.redo_counts()["outputs"]
    assert_same_bits(nf.cov(x), covariance(x))
    assert_same_bits(nf.cov(x, aweights=weights), covariance(x, aweights=weights))
    assert_same_bits(nf.cov(x, ddof=50)[0], np.full(12, np.nan))
    assert_same_bits(nf.corrcoef(bits), correlation(bits))
    for z in (x.view(complex), x + 0j):
        assert_same_bits(nf.cov(z), covariance(z, complex))
    # With no degree of freedom, the signs of the infinities are found exactly.
    assert nf.redo_counts()["outputs"] - before <= 8 * 9 // 2


def test_mirrored_parts_that_underflow_keep_their_signs():
    x = np.array([[1j, -1j], [1, -1]]) * 1e-200
    for z in (x, x[::-1]):
        assert_same_bits(nf.cov(z), covariance(z, complex))


def test_every_layout():
    x = data.make(data.offset, F32, (9, 70), 1)
    want = covariance(x)
    for view in layouts.COPIES:
        assert_same_bits(nf.cov(view(x)), want)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_variables(dtype):
    x = data.make(data.offset, np.dtype(dtype(0).real.dtype), (5, 80), 1).view(dtype)
    check(x, np.complex128)
    check(x, dtype)
    weights = np.random.default_rng(0).random(40)
    assert_same_bits(nf.cov(x, aweights=weights), covariance(x, np.complex128, aweights=weights))
    x -= x[:, :1]  # NumPy cannot bear the offset.
    np.testing.assert_allclose(nf.cov(x, aweights=weights), np.cov(x, aweights=weights), 1e-7)


@pytest.mark.parametrize("kind", [data.normal, data.offset, data.subnormal, data.few_bits])
@pytest.mark.parametrize("scale", [1, 2.0**-600, 2.0**-1060, 2.0**600])
def test_weights(kind, scale):
    rng = np.random.default_rng(0)
    given = {"fweights": rng.integers(0, 1000, 45), "aweights": scale * rng.random(45)}
    for variables, ddof, names in itertools.product(
        (2, 9), (0, 1), (["fweights"], ["aweights"], given)
    ):
        x, weights = data.make(kind, F64, (variables, 45), 1), {name: given[name] for name in names}
        assert_same_bits(nf.cov(x, ddof=ddof, **weights), covariance(x, F64, ddof, **weights))


ARGUMENTS = [
    ((7,), None, {}), ((7,), (7,), {"rowvar": False}), ((1, 7), None, {}), ((3, 7), (2, 7), {}),
    ((7, 3), (7,), {"rowvar": False}), ((7, 3), (1, 7), {"rowvar": False}), ((0, 7), None, {}),
    ((7, 1), (7, 2), {"rowvar": False}), ((3, 7), None, {"dtype": np.float32}),
    ((3, 7), None, {"bias": True}), ((3, 7), None, {"bias": True, "ddof": 2}),
    ((3, 4), None, {"fweights": [1, 0, 2.0, 5], "aweights": [0.5, 1, 2, 3], "ddof": 2}),
]  # fmt: skip


@pytest.mark.parametrize(("first", "second", "options"), ARGUMENTS, ids=str)
def test_arguments_mean_what_numpys_do(first, second, options):
    rng = np.random.default_rng(0)
    sets = [rng.random(shape, np.float32) for shape in (first, second) if shape is not None]
    for name in ("cov", "corrcoef")[: 1 + (options.keys() <= {"rowvar", "dtype"})]:
        got, want = (getattr(xp, name)(*sets, **options) for xp in (nf, np))
        np.testing.assert_allclose(got, want, 1e-4, strict=True)


def test_too_few_observations_divide_by_zero():
    assert_same_bits(nf.cov(np.ones((2, 0))), np.full((2, 2), np.nan))
    assert_same_bits(nf.cov(np.ones((2, 1))), np.full((2, 2), np.nan))
    assert_same_bits(nf.cov([[1, 2], [2, 1]], ddof=3), np.inf * np.array([[1.0, -1], [-1, 1]]))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"y": np.ones(4)}, ValueError, r"\(2, 3\) and \(4,\)"),
        ({"y": np.ones((1, 1, 3))}, ValueError, "y has more than 2"),
        ({"fweights": [1, 1.5, 1]}, TypeError, "fweights must be integer"),
        ({"fweights": [1, -1, 1]}, ValueError, "fweights cannot be negative"),
        ({"aweights": [1, -1, 1]}, ValueError, "aweights cannot be negative"),
        ({"aweights": [1, 1]}, ValueError, "each of the 3 observations"),
        ({"fweights": [1, 0, 0], "aweights": [0, 1, 1]}, ZeroDivisionError, "sum to zero"),
        ({"dtype": np.int32}, TypeError, "dtype must be floating"),
    ],
)
def test_bad_arguments_are_named(options, error, words):
    with pytest.raises(error, match=words):
        nf.cov(np.ones((2, 3)), **options)


def noise(count):
    return np.random.default_rng(0).random(count)


def test_correlation_with_a_constant_is_nan():
    """A rounded mean leaves residues, by which two constants seem perfectly correlated."""
    want = np.full((3, 3), np.nan)
    want[2, 2] = 1
    assert_same_bits(nf.corrcoef([np.full(777, 0.7), np.full(777, 2.3), noise(777)]), want)


def test_one_observation_in_columns_is_not_one_variable():
    assert_same_bits(nf.cov([[2.0, 7, 11, 5]], rowvar=False, ddof=0), np.zeros((4, 4)))


@pytest.mark.parametrize("scale", [1, 0.25, 2.0**-600])
def test_weights_may_sum_to_one_or_less(scale):
    x, w = np.array([4.0, 1, 9, 6]), np.array([1, 3, 2, 10]) / 16
    assert_same_bits(nf.var(x, weights=w * scale), covariance(x[None], ddof=0, aweights=w)[0, 0])
    assert_same_bits(nf.cov(x, aweights=w * scale), covariance(x[None], aweights=w)[0, 0])


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(1e6 + rng.random((600, 4)), columns=pd.Index([*"abcd"], name="series"))
    table.loc[rng.random(600) < 0.3, "a"] = table.loc[5:, "c"] = np.nan
    table["count"] = pd.array(rng.integers(0, 9, 600), "Int64")
    table.loc[::7, "count"] = pd.NA
    table["flag"] = np.arange(600) > 5  # It is constant where "c" has values.
    return table


@pytest.mark.parametrize(("name", "oracle"), [("cov", covariance), ("corr", correlation)])
@pytest.mark.parametrize("least", [1, 10])
def test_pandas_leaves_out_missing_values_pair_by_pair(frame, name, oracle, least):
    got = getattr(frame.nf, name)(min_periods=least)
    pd.testing.assert_frame_equal(got, getattr(frame, name)(min_periods=least), rtol=1e-6)
    for a, b in itertools.product(frame, repeat=2):
        pair = frame[[a, b]].dropna().to_numpy(float).T
        want = oracle(pair)[0, 1] if pair.shape[1] >= least else F64.type(np.nan)
        assert_same_bits(got.loc[a, b], want)
        assert_same_bits(getattr(frame[a].nf, name)(frame[b][::-1], min_periods=least), want)


def test_pandas_options_are_honoured_or_refused(frame):
    pair = frame[["a", "b"]]
    assert_same_bits(
        pair.nf.cov(ddof=0).iloc[0, 1], covariance(pair.dropna().to_numpy().T, ddof=0)[0, 1]
    )
    named = pair.assign(name="x")
    pd.testing.assert_frame_equal(named.nf.corr(numeric_only=True), pair.nf.corr())
    with pytest.raises(TypeError, match="column 'name'"):
        named.nf.cov()
    with pytest.raises(TypeError, match="method='spearman'"):
        pair.nf.corr("spearman")
    with pytest.raises(ValueError, match="column 'long'"):
        pair.assign(long=2**60 + np.arange(600)).nf.cov()


def test_weights_must_have_the_coordinates_of_the_observations():
    xr = pytest.importorskip("xarray")
    x = xr.DataArray([1.0, 2, 4], {"t": [1, 2, 3]})
    assert nf.cov(x, fweights=x) == 10 / 6
    with pytest.raises(TypeError, match="different coordinates"):
        nf.cov(x, aweights=x.assign_coords(t=[2, 3, 4]))


# Centred, these are orthogonal and of length 2. So each one's gradient is a quarter of the other.
SIGNS = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1]])


@pytest.mark.parametrize(("scale", "offset"), [(1e200, 0), (1e-200, 0), (0.5, 2.0**52)])
def test_the_gradient_of_a_correlation_holds_at_any_scale(scale, offset):
    x = (SIGNS + 1) * scale + offset
    got = nf.grad(lambda x: nf.corrcoef(x)[0, 1])(x)
    np.testing.assert_allclose(got, SIGNS[::-1] / 4 / scale, rtol=1e-14)


def test_a_constant_spoils_no_other_gradient():
    got = nf.grad(lambda x: nf.corrcoef(x)[0, 1])(np.vstack([SIGNS, [0.1] * 4]))
    np.testing.assert_allclose(got, np.vstack([SIGNS[::-1] / 4, [0] * 4]), rtol=1e-14)


@pytest.mark.parametrize("weight", [1e-200, 1e200])
def test_the_scale_of_weights_changes_no_gradient(weight):
    got = nf.grad(lambda x: nf.cov(x, aweights=np.full(4, weight))[0, 1])(SIGNS)
    np.testing.assert_allclose(got, SIGNS[::-1] / 3, rtol=1e-14)


def test_without_freedom_no_gradient_is_finite():
    assert not np.isfinite(nf.grad(lambda x: nf.cov(x, ddof=5))(SIGNS[0])).any()
