"""`matmul`, `linear`, `dot` and `tensordot`, against exact integers."""

import itertools

import numpy as np
import pytest

import ndfold as nf
from harness import data, layouts
from harness.compare import assert_same_bits
from harness.dtypes import BF16, BOOL, DTYPES, F16, F32, F64, FLOATS, I64, INTEGERS, U64
from harness.matrices import product

# Rows, depth and columns: one row, a few, a few columns, and panels with ragged edges.
SHAPES = [(1, 141, 19), (6, 45, 21), (21, 37, 2), (13, 139, 35)]


def operands(kind, other, dtype, shape):
    rows, depth, columns = shape
    return data.make(kind, dtype, (rows, depth), 1), data.make(other, dtype, (depth, columns), 0, 1)


def check(a, b, want=None, threads=(2,)):
    want = product(a, b) if want is None else want
    for isa, count, order in itertools.product(nf.instruction_sets(), threads, "CF"):
        nf.cap_instruction_set(isa)
        nf.set_num_threads(count)
        assert_same_bits(nf.matmul(a, np.asarray(b, order=order)), want)


def redone(call):
    before = nf.redo_counts()
    call()
    return {key: count - before[key] for key, count in nf.redo_counts().items()}


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("kind", data.FLOAT_KINDS, ids=lambda kind: kind.__name__)
def test_every_kind_of_data(kind, dtype):
    for shape, other in zip(SHAPES, (kind, data.few_bits, data.normal, data.repeated), strict=True):
        check(*operands(kind, other, dtype, shape))
    check(*operands(data.constant, kind, dtype, (2, 40, 9)))
    check(*operands(kind, kind, dtype, (9, 5, 18)))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("kind", [data.normal, data.whole_range, data.infinities])
def test_batches_of_tiny_and_of_small_matrices(kind, dtype):
    for side in (3, 6):
        check(*(data.make(kind, dtype, (20, side, side), 2, seed) for seed in (0, 1)))


@pytest.mark.parametrize("dtype", [BF16, F32, F64], ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_every_layout(shape, dtype):
    a, b = operands(data.normal, data.normal, dtype, shape)
    want = product(a, b)
    copies = [view for view in layouts.COPIES if dtype != BF16 or view != layouts.byte_swapped]
    for isa, first, second in itertools.product(nf.instruction_sets(), copies, copies):
        nf.cap_instruction_set(isa)
        assert_same_bits(nf.matmul(first(a), second(b)), want)
    for alias in layouts.ALIASES:
        assert_same_bits(nf.matmul(alias(a), alias(b)), product(alias(a), alias(b)))


def orthogonal(rng, size, dtype):
    q = np.linalg.qr(rng.standard_normal((size, size)))[0][:24].astype(dtype)
    return q, q.T


def ill_conditioned(rng, size, dtype):
    left, right = (np.linalg.qr(rng.standard_normal((size, size)))[0] for _ in range(2))
    a = left * np.logspace(0, np.log10(np.finfo(dtype).eps), size) @ right
    return a[:24].astype(dtype), np.linalg.inv(a)[:, :24].astype(dtype)


def whole(rng, size, dtype):
    return [rng.integers(-999, 1000, shape).astype(dtype) for shape in ((24, size), (size, 24))]


def sparse(rng, size, dtype):
    pairs = [(rng.standard_normal(s), rng.random(s) < 0.04) for s in ((24, size), (size, 24))]
    return [(values * is_kept).astype(dtype) for values, is_kept in pairs]


def sums_of_a_few(rng, size, dtype):
    """A third of these are ties."""
    chosen = rng.random((24, size)) < 2 / size
    return chosen.astype(dtype), rng.standard_normal((size, 24)).astype(dtype)


def one_large_feature(rng, size, dtype):
    scales = np.where(np.arange(size) == 7, 2.0**24, 1)
    a, b = rng.standard_normal((24, size)) * scales, rng.standard_normal((24, size)) / scales
    return a.astype(dtype), b.T.astype(dtype)


def decaying(rng, size, dtype):
    """In float64 these are left to the redo, unless they decay more slowly."""
    rate = 0.5 if dtype == F32 else 0.95
    kernel = rate ** np.abs(rng.integers(0, size, (48, 1)) - np.arange(size))
    return kernel[:24].astype(dtype), kernel[24:].T.astype(dtype)


STRUCTURES = [
    decaying,
    orthogonal,
    ill_conditioned,
    whole,
    sparse,
    sums_of_a_few,
    one_large_feature,
]


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("make", STRUCTURES)
def test_hard_matrices_over_many_tiles(make, dtype):
    rng = np.random.default_rng(0)
    a, b = make(rng, 200, dtype)
    want = product(a, b)
    rows, columns = rng.integers(0, 24, 280), rng.integers(0, 24, 290)
    check(a[rows], b[:, columns], want[np.ix_(rows, columns)], threads=(3,))
    check(a[:2], b, want[:2])
    counts = redone(lambda: nf.matmul(a[rows], b[:, columns]))
    assert counts["outputs"] < 0.02 * 280 * 290


@pytest.mark.parametrize("dtype", [F32, F64], ids=str)
@pytest.mark.parametrize("kind", [data.normal, data.few_bits, data.cancelling])
def test_threads_share_the_depth_or_the_columns(kind, dtype):
    rng = np.random.default_rng(0)
    a, b = operands(kind, data.repeated, dtype, (2, 9000, 3))
    want = product(a, b)
    for height, width in [(1, 1), (2, 3), (1, 150), (7, 40), (20, 20)]:
        rows, columns = rng.integers(0, 2, height), rng.integers(0, 3, width)
        check(a[rows], b[:, columns], want[np.ix_(rows, columns)], threads=(1, 3))


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_nan_and_infinity_stay_off_the_slow_path(dtype):
    a, b = operands(data.few_bits, data.few_bits, dtype, (20, 50, 30))
    a[::3, 4], a[1::4, 9], b[7, ::2], b[4, ::5] = np.inf, np.nan, -np.inf, 0
    bias = np.resize([1, -np.inf, np.nan, np.inf], 30).astype(dtype)
    for rows in (1, 2, 20):
        check(a[:rows], b)
        assert_same_bits(nf.linear(a[:rows], b.T, bias), product(a[:rows], b, bias[None]))
    assert redone(lambda: nf.linear(a, b.T, bias))["outputs"] == 0


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_bias_is_one_more_term(shape, dtype):
    a, b = operands(data.normal, data.normal, dtype, shape)
    cancelling = -product(a, b)
    for bias in (cancelling, cancelling[0], cancelling[:, :1], cancelling[0, 0]):
        want = product(a, b, np.atleast_2d(bias))
        for isa in nf.instruction_sets():
            nf.cap_instruction_set(isa)
            assert_same_bits(nf.linear(a, b.T, bias), want)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("kind", [data.normal, data.cancelling, data.whole_range, data.infinities])
def test_each_part_of_a_complex_product_rounds_once(kind, dtype):
    part = np.dtype(dtype(0).real.dtype)
    for rows, depth, columns in SHAPES[:3]:
        a = data.make(kind, part, (rows, 2 * depth), 1).view(dtype)
        b = data.make(data.few_bits, part, (depth, 2 * columns), 0).view(dtype)
        check(a, b)
        assert_same_bits(nf.linear(a, b.T, b[0]), product(a, b, b[:1]))
    real, c = (
        data.make(data.normal, part, (5, 45)),
        data.make(data.normal, part, (45, 8)).view(dtype),
    )
    assert_same_bits(nf.matmul(real, c), product(real, c, dtype=dtype))
    assert_same_bits(nf.matmul(c.T, real.T), product(real, c, dtype=dtype).T)
    assert_same_bits(nf.linear(real, c.real.T, c[0]), product(real, c.real, c[:1], dtype))


@pytest.mark.parametrize("dtype", [BOOL, *INTEGERS], ids=str)
def test_integers_wrap(dtype):
    kind = data.sparse if dtype == BOOL else data.full_range
    for shape in SHAPES:
        a, b = operands(kind, kind, dtype, shape)
        assert_same_bits(nf.matmul(a, b), a @ b)
        assert_same_bits(nf.linear(a, b.T, b[0]), a @ b + b[0])


def test_every_pair_of_dtypes_gives_numpys():
    for first, second in itertools.product(set(DTYPES) - {BF16}, repeat=2):
        a, b = data.make(data.repeated, first, (3, 40)), data.make(data.repeated, second, (40, 9))
        dtype = np.result_type(a, b)
        assert_same_bits(nf.matmul(a, b), product(a, b, dtype=dtype) if dtype in FLOATS else a @ b)


@pytest.mark.parametrize("dtype", [I64, U64], ids=str)
def test_long_integers_beside_floats_stay_exact(dtype):
    a = data.make(data.near_limit, dtype, (3, 40))
    b = np.resize([1.0, 1.0, -1.0, -1.0], (40, 2))
    assert_same_bits(nf.matmul(a, b), product(a, b, dtype=F64))


def test_dtype_casts_first_and_out_rounds_once():
    a, b = operands(data.normal, data.normal, F32, (9, 50, 20))
    assert_same_bits(nf.matmul(a, b, dtype=F16), product(a.astype(F16), b.astype(F16)))
    assert_same_bits(nf.matmul(a, b, dtype=F64), product(a, b, dtype=F64))
    for dtype, order in itertools.product(FLOATS, "CF"):
        out = np.empty((9, 20), dtype, order)
        assert nf.matmul(a, b, out) is out
        assert_same_bits(np.ascontiguousarray(out), product(a, b, dtype=dtype))
    square = a[:, :9].copy()
    want = product(square, square)
    assert_same_bits(nf.matmul(square, square, square), want)


BROADCASTS = [
    ((5,), (5,)), ((5,), (5, 3)), ((4, 5), (5,)), ((5,), (2, 5, 3)), ((2, 4, 5), (5,)),
    ((2, 3, 4, 5), (5, 6)), ((4, 5), (2, 5, 6)), ((2, 1, 4, 5), (3, 5, 6)), ((7, 1, 5), (5, 6)),
    ((0, 5), (5, 3)), ((4, 0), (0, 3)), ((0, 4, 5), (1, 5, 3)), ((0,), (0,)), ((20, 0), (0, 40)),
]  # fmt: skip


def whole_numbers(shape, dtype=F32):
    """NumPy's products of these are exact."""
    return np.random.default_rng(len(shape)).integers(1, 50, shape).astype(dtype)


@pytest.mark.parametrize("dtype", [F32, F64, I64], ids=str)
@pytest.mark.parametrize(("first", "second"), BROADCASTS, ids=str)
def test_shapes_are_numpys(first, second, dtype):
    a, b = whole_numbers(first, dtype), whole_numbers(second, dtype)
    for view in (layouts.row_major, layouts.fortran, layouts.stepped):
        assert_same_bits(nf.matmul(view(a), view(b)), np.asarray(a @ b))
        assert_same_bits(nf.dot(view(a), view(b)), np.asarray(np.dot(a, b)))
    if b.ndim < 3:
        bias = whole_numbers(np.shape(a @ b), dtype)
        assert_same_bits(nf.linear(a, b.T, bias), np.asarray(a @ b + bias))


@pytest.mark.parametrize(
    "axes",
    [0, 1, np.int8(1), (1, 1), ([0, 2], [2, 0]), ((), ()), ([-1], [0]), np.array([[1], [1]])],
)
def test_tensordot_pairs_axes(axes):
    a, b = whole_numbers((2, 3, 4)), whole_numbers((4, 3, 2))
    assert_same_bits(nf.tensordot(a, b, axes), np.tensordot(a, b, axes))


def test_dot_of_a_scalar_multiplies():
    a = whole_numbers((2, 3))
    assert_same_bits(nf.dot(F32.type(3), a), 3 * a)
    assert_same_bits(nf.dot(a, 2.5), np.dot(a, 2.5))


def test_the_operator():
    a, b = operands(data.normal, data.normal, F32, (7, 7, 7))
    want, x = product(a, b), nf.asarray(a, copy=True)
    for got in (x @ b, a @ nf.asarray(b), np.matmul(x, b), nf.linalg.matmul(a, b)):
        assert_same_bits(got, want)
    x @= b
    assert_same_bits(x, want)


def test_the_operator_does_not_truncate_in_place():
    x = nf.asarray([[1, 2], [3, 4]])
    with pytest.raises(TypeError, match="float64 in an out of int64"):
        x @= np.full((2, 2), 0.5)
    with pytest.raises(TypeError, match="float64 in an out of int64"):
        np.matmul(x, np.full((2, 2), 0.5), out=np.asarray(x))


@pytest.mark.parametrize("wrap", [nf.ivy.array, nf.mindspore.Tensor])
def test_the_operator_of_the_dialects_wrappers(wrap):
    a, b = np.float32([[1e30, 3, -1e30]]), np.ones((3, 1), F32)
    for got in (wrap(a) @ wrap(b), wrap(a) @ b, a @ wrap(b)):
        assert type(got) is type(wrap(a))
        assert np.asarray(got).tolist() == [[3]]


@pytest.mark.parametrize("tensordot", [nf.tensordot, nf.numpy.tensordot])
def test_none_is_no_list_of_axes(tensordot):
    with pytest.raises(TypeError, match="axes"):
        tensordot(np.ones(2), np.ones(2), (None, None))


@pytest.mark.parametrize(
    ("call", "first", "second"),
    [
        (nf.matmul, (2, 3), (4, 5)),
        (nf.matmul, (2, 2, 3), (3, 3, 5)),
        (nf.matmul, (), (4,)),
        (nf.dot, (2, 3), (2, 4, 5)),
        (nf.dot, (3,), (4,)),
        (nf.linear, (2, 3), (3, 5)),
        (nf.linear, (2, 3), (1, 5, 3)),
        (nf.tensordot, (2, 3), (3, 2)),
        (lambda a, b: nf.tensordot(a, b, ([0, 1], [0])), (2, 3), (2, 4)),
    ],
)
def test_a_mismatch_names_both_shapes(call, first, second):
    with pytest.raises(ValueError, match="shape") as caught:
        call(np.ones(first), np.ones(second))
    assert str(first) in str(caught.value)
    assert str(second) in str(caught.value)


def test_masks_and_contradicting_labels_are_refused():
    pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    a = whole_numbers((3, 3))
    with pytest.raises(TypeError, match="mask"):
        nf.matmul(np.ma.masked_less(a, 20), a)
    with pytest.raises(TypeError, match="different orders"):
        nf.matmul(pd.DataFrame(a, columns=[*"xyz"]), pd.Series(a[0], [*"zyx"]))
    named = xr.DataArray(a, dims=("i", "k"))
    with pytest.raises(TypeError, match="'k' would be summed with 'i'"):
        nf.matmul(named, named)
    assert_same_bits(nf.matmul(named, named.rename(i="j").T), a @ a.T)


def test_names_move_no_operand_of_a_dialects_product():
    xr = pytest.importorskip("xarray")
    a = whole_numbers((3, 3))
    named = xr.DataArray(a, dims=("i", "k"))
    for call in (
        nf.torch.mm,
        lambda x, y: nf.torch.bmm(x.expand_dims("n"), y.expand_dims("n"))[0],
        lambda x, y: nf.torch.addmm(0 * a, x, y),
        lambda x, y: nf.numpy.tensordot(x, y, 1),
    ):
        assert_same_bits(call(named, named.T), a @ a.T)
        with pytest.raises(TypeError, match="would be summed with"):
            call(named, named)
    assert_same_bits(nf.torch.mv(named, named[0]), a @ a[0])


def test_the_labels_of_a_bias_and_of_a_batch_count_too():
    pd, xr = pytest.importorskip("pandas"), pytest.importorskip("xarray")
    a = whole_numbers((2, 2))
    weight, bias = pd.DataFrame(a, [*"pq"]), pd.Series(a[0], [*"pq"])
    assert_same_bits(nf.linear(a, weight, bias), a @ a.T + a[0])
    stack = xr.DataArray([a, 2 * a], {"n": [0, 1]}, ("n", "i", "k"))
    x = stack[0]
    for call, words in [
        (lambda: nf.linear(a, weight, bias[::-1]), "different orders"),
        (lambda: nf.linear(x, x.rename(i="j"), x[:, 0]), "'j' would be added to 'i'"),
        (lambda: nf.matmul(stack, stack[::-1].transpose("n", "k", "i")), "different orders"),
    ]:
        with pytest.raises(TypeError, match=words):
            call()


def test_a_shared_weights_gradient_rounds_once():
    x, w = data.make(data.normal, F32, (3, 40, 5)), data.make(data.normal, F32, (6, 5))
    seed = data.make(data.normal, F32, (3, 40, 6), seed=1)
    by_x, by_w = nf.grad(lambda x, w: nf.sum(nf.linear(x, w) * seed), (0, 1))(x, w)
    assert_same_bits(by_x, product(seed, w))
    assert_same_bits(by_w, product(seed.reshape(-1, 6).T, x.reshape(-1, 5)))
