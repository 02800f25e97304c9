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
    assert tensor.dtype is nf.float32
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
    for convert in (float, int, bool, nf.Tensor.item):
        with pytest.raises(ValueError, match=r"\(2, 3\)"):
            convert(nf.asarray(grid()))


def test_repr():
    assert (
        repr(nf.asarray(grid())) == "Tensor([[0., 1., 2.],\n        [3., 4., 5.]], dtype=float32)"
    )
    assert len(repr(nf.asarray(np.zeros(10**6)))) < 100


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
    with pytest.raises(TypeError, match="float"):
        range(nf.sum(x))
