"""`nf.Tensor` and the dtype objects."""

import gc
import pickle
import weakref

import ml_dtypes
import numpy as np
import pytest

import ndfold as nf


def grid():
    return np.arange(6, dtype=np.float32).reshape(2, 3)


def test_properties():
    tensor = nf.asarray(grid())
    assert (tensor.shape, tensor.ndim, tensor.size, tensor.device) == ((2, 3), 2, 6, "cpu")
    assert (tensor.strides, tensor.itemsize, tensor.nbytes) == ((12, 4), 4, 24)
    assert tensor.dtype is nf.float32
    assert weakref.ref(tensor)() is tensor
    assert tensor.__dlpack_device__() == (1, 0)
    assert nf.asarray(tensor) is tensor


def test_tensors_in_tensors_out():
    tensor = nf.asarray(grid())
    assert type(nf.sum(tensor)) is nf.Tensor
    assert all(type(value) is nf.Tensor for value in nf.describe(tensor).values())
    out = nf.asarray(np.zeros(3))
    assert nf.sum(tensor, axis=0, where=nf.asarray(grid() > 1), out=out) is out
    assert np.asarray(out).tolist() == [3, 4, 7]


def test_scalar_conversions():
    assert nf.asarray(np.uint64(2**64 - 1)).item() == 2**64 - 1
    assert nf.asarray([[True]]).item() is True
    assert float(nf.asarray(np.array([-2.5], ml_dtypes.bfloat16))) == -2.5
    assert int(nf.asarray(np.array(-2.5, ">f8"))) == -2
    assert not nf.asarray(0.0)
    assert complex(nf.asarray(np.complex64(1 - 2j))) == 1 - 2j
    for convert in (bool, nf.Tensor.item):
        with pytest.raises(ValueError, match=r"\(2, 3\)"):
            convert(nf.asarray(grid()))
    for convert in (float, int, complex):
        with pytest.raises(TypeError, match=r"\(2, 3\)"):
            convert(nf.asarray(grid()))
    for convert in (float, int):
        with pytest.raises(TypeError, match="complex"):
            convert(nf.asarray(1j))


def test_repr():
    assert (
        repr(nf.asarray(grid())) == "Tensor([[0., 1., 2.],\n        [3., 4., 5.]], dtype=float32)"
    )
    assert repr(nf.asarray(2)) == "Tensor(2, dtype=int64)"
    assert repr(nf.asarray([])) == "Tensor([], dtype=float64)"
    assert repr(nf.asarray(np.zeros((2, 0)))) == "Tensor([], shape=(2, 0), dtype=float64)"


@pytest.mark.parametrize("shape", [(2000,), (40, 50), (7, 6, 8, 5)])
@pytest.mark.parametrize("edge", [1, 3])
def test_repr_abbreviates_as_numpy_does(shape, edge):
    x = np.random.default_rng(0).normal(size=shape)
    with np.printoptions(edgeitems=edge):
        values = np.array2string(x, separator=", ", prefix="Tensor(")
        assert repr(nf.asarray(x)) == f"Tensor({values}, shape={shape}, dtype=float64)"


def test_repr_of_a_huge_tensor_reads_little():
    assert len(repr(nf.broadcast_to(nf.asarray(1), (2**29, 2**29)))) < 300
    assert repr(nf.broadcast_to(nf.asarray(1), (2,) * 50)).startswith("Tensor(..., shape=(2, 2")


@pytest.mark.parametrize(
    "export",
    [np.asarray, np.from_dlpack, nf.Tensor.__array__, lambda t: np.asarray(memoryview(t))],
)
def test_exports_share_memory_and_keep_it_alive(export):
    x = grid().copy()
    alive, address = weakref.ref(x), x.ctypes.data
    seen = export(nf.asarray(x[:, ::2]))
    del x
    gc.collect()
    assert alive() is not None
    assert (seen.ctypes.data, seen.tolist()) == (address, [[0, 2], [3, 5]])
    del seen
    assert alive() is None


def test_read_only_memory_stays_read_only():
    tensor = nf.asarray(np.broadcast_to(1.0, 3))
    assert memoryview(tensor).readonly
    assert not tensor.writable
    with pytest.raises(ValueError, match="read-only"):
        tensor[1:][0] = 2
    with pytest.raises(ValueError, match="read-only"):
        tensor += 1
    assert not np.asarray(tensor).flags.writeable
    assert not np.from_dlpack(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()


def test_array_honours_dtype_and_copy():
    x = grid()
    tensor = nf.asarray(x)
    assert not np.shares_memory(tensor.__array__(copy=True), x)
    assert tensor.__array__(np.float64).dtype == np.float64
    with pytest.raises(ValueError, match="copy"):
        tensor.__array__(np.float64, copy=False)


@pytest.mark.parametrize(
    "x",
    [grid().astype(">f4"), np.array([(0, 1.5), (0, 2.5)], "u1,f4")["f1"]],
    ids=["swapped", "packed"],
)
def test_layouts_that_dlpack_lacks_need_a_copy(x):
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(nf.asarray(x))
    copy = np.from_dlpack(nf.asarray(x), copy=True)
    assert copy.tolist() == x.tolist()
    assert not np.shares_memory(copy, x)


def test_to():
    x = grid()
    assert np.shares_memory(np.asarray(nf.asarray(x).to("cpu")), x)
    with pytest.raises(ValueError, match="tpu"):
        nf.asarray(x).to("tpu")


@pytest.mark.skipif(nf.cuda.device_count() > 0, reason="there is a GPU")
def test_moving_to_a_missing_gpu_is_an_error():
    with pytest.raises(RuntimeError, match=r"(?i)cuda"):
        nf.asarray(grid()).to("cuda")


@pytest.mark.parametrize("dtype", nf.DType)
def test_dtype_objects(dtype):
    assert getattr(nf, dtype.name) is dtype
    assert (str(dtype), repr(dtype)) == (dtype.name, f"ndfold.{dtype.name}")
    assert (np.dtype(dtype).name, np.dtype(dtype).itemsize) == (dtype.name, dtype.itemsize)
    assert nf.asarray(np.zeros(1, dtype)).dtype is dtype
    assert pickle.loads(pickle.dumps(dtype)) is dtype


def test_a_scalar_tensor_formats_and_indexes():
    x = nf.asarray([1.0, 4.5, 2.0])
    assert f"{nf.sum(x):.2f}" == "7.50"
    assert f"{x}" == repr(x)
    assert "abc"[nf.argmax(x)] == "b"
    for no_index in (nf.sum(x), nf.asarray([1]), nf.asarray(True)):
        with pytest.raises(TypeError, match="0-d integer"):
            range(no_index)
    assert np.arange(5)[nf.asarray([1])].shape == (1,)


def test_length_iteration_and_membership():
    tensor = nf.asarray(grid())
    assert len(tensor) == 2
    assert [row.tolist() for row in tensor] == grid().tolist()
    assert [row.tolist() for row in reversed(tensor)] == grid()[::-1].tolist()
    assert (4 in tensor, 4.5 in tensor, None in tensor) == (True, False, False)
    for use in (len, iter):
        with pytest.raises(TypeError, match="0-d"):
            use(nf.asarray(1))


@pytest.mark.parametrize(
    "use",
    [
        *(lambda x: x.T, lambda x: x.mT, lambda x: x.real, lambda x: x.imag, lambda x: x.conj()),
        *(lambda x: x.reshape(3, 2), lambda x: x.reshape((-1,)), lambda x: x.ravel()),
        *(lambda x: x.transpose(), lambda x: x.transpose(1, 0), lambda x: x.transpose((0, 1))),
        *(lambda x: x[None].squeeze(), lambda x: x.swapaxes(0, 1), lambda x: x.flatten()),
        *(lambda x: x.astype("int8"), lambda x: x.copy(), lambda x: x.clip(1, 3)),
        *(lambda x: x.take([2, 0], axis=1), lambda x: x.sum(1), lambda x: x.mean(axis=0)),
        *(lambda x: x.var(0, ddof=1), lambda x: x.std(0), lambda x: x.min(0), lambda x: x.max(1)),
        *(lambda x: x.argmin(0), lambda x: x.argmax(1), lambda x: x.any(0), lambda x: x.all(0)),
        *(np.transpose, np.squeeze, lambda x: np.reshape(x, 6), lambda x: np.mean(x, axis=1)),
    ],
)
def test_methods_are_numpys(use):
    x = grid()
    got, want = use(nf.asarray(x)), use(x)
    assert type(got) is nf.Tensor
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)
    if want is not x:
        assert np.shares_memory(got, x) == np.shares_memory(want, x)


def test_assignment_broadcasts_casts_and_allows_overlap():
    def fill(x):
        x[0] = 7
        x[1, ::-1] = [1.5, 2, 3]
        x[:, 1:] = x[:, :-1]
        x[..., None][1, 2] = np.int8(-4)
        x[0, :2] *= 2
        x[1] = x[None, 1, ::-1]
        return x

    assert fill(nf.asarray(grid())).tolist() == fill(grid()).tolist()
    small = nf.zeros(2, nf.uint8)
    for too_large in (256, [1, 256], [-1, 0]):
        with pytest.raises(OverflowError):
            small[:] = too_large
    with pytest.raises(ValueError, match="deleted"):
        del small[0]


def test_round_is_that_of_the_only_element():
    rounded = [
        round(nf.asarray(2.5)),
        round(nf.asarray([1.26]), 1),
        round(nf.asarray(2**53 + 15), -1),
    ]
    assert [(type(x), x) for x in rounded] == [(int, 2), (float, 1.3), (int, round(2**53 + 15, -1))]
    with pytest.raises(TypeError, match="one element"):
        round(nf.ones(2))


@pytest.mark.parametrize("dtype", nf.DType)
def test_a_dtype_has_numpys_kind(dtype):
    assert dtype.kind == ("f" if dtype is nf.bfloat16 else np.dtype(dtype).kind)
