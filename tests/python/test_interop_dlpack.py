"""Arrays of libraries that ndfold knows only by DLPack."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import ndfold as nf


class Producer:
    """Exports a NumPy array, and offers nothing else."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_an_unknown_producer_gives_a_tensor(producer):
    x = np.arange(12.0).reshape(3, 4)[::-1, 1::2]
    result = nf.sum(producer(x), axis=0)
    assert type(result) is nf.Tensor
    assert np.asarray(result).tolist() == x.sum(axis=0).tolist()
    assert np.asarray(nf.asarray(producer(x))).ctypes.data == x.ctypes.data


def test_a_namespace_gives_its_own_kind():
    xp = pytest.importorskip("array_api_strict")
    x = xp.asarray([[1, 2], [3, 4]], dtype=xp.float32)
    result = nf.mean(x, axis=0)
    assert type(result) is type(x)
    assert result.dtype == xp.float32
    assert np.from_dlpack(result).tolist() == [2, 3]


def test_only_writable_memory_can_be_out():
    out = Producer(np.zeros(2))
    assert nf.sum(np.ones((3, 2)), axis=0, out=out) is out
    assert out.array.tolist() == [3, 3]
    out.array.flags.writeable = False
    assert nf.sum(out).item() == 6
    for read_only in (out, OldProducer(np.zeros(2))):
        with pytest.raises(ValueError, match="read-only"):
            nf.sum(np.ones((3, 2)), axis=0, out=read_only)


@pytest.mark.parametrize("producer", [Producer, OldProducer])
def test_the_producer_is_released_with_the_last_view(producer):
    x = np.ones(3)
    alive = weakref.ref(x)
    tensor = nf.asarray(producer(x))
    del x
    gc.collect()
    assert alive() is not None
    del tensor
    assert alive() is None


def test_a_used_capsule_is_refused():
    class Repeater(Producer):
        def __dlpack__(self, **_):
            return capsule

    x = np.ones(3)
    capsule = x.__dlpack__()
    assert nf.sum(Repeater(x)).item() == 3
    with pytest.raises(BufferError, match=r"^sum: .*unused"):
        nf.sum(Repeater(x))


def test_a_gpu_producer_is_told_the_stream():
    class OnGpu(Producer):
        def __dlpack_device__(self):
            return (2, 0)

        def __dlpack__(self, *, stream, max_version):
            streams.append(stream)
            return self.array.__dlpack__(max_version=max_version)

    streams = []
    nf.asarray(OnGpu(np.ones(3)))
    assert streams == [1]  # DLPack's number for the legacy default stream


CPU, CUDA, CUDA_HOST, METAL, ROCM, ROCM_HOST, CUDA_MANAGED = 1, 2, 3, 8, 10, 11, 13
# Where DLManagedTensorVersioned has these fields of its tensor.
DATA, DEVICE_TYPE, BYTE_OFFSET = 32, 40, 72


def overwrite(capsule, place, value):
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    managed = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    ctypes.memmove(managed + place, ctypes.byref(value), ctypes.sizeof(value))


class Elsewhere:
    """Ones that are said to be on some device. They come to the CPU on request, as a copy."""

    def __init__(self, device_type):
        self.device_type = device_type

    def __dlpack_device__(self):
        return self.device_type, 0

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        assert stream is None
        if dl_device == (CPU, 0) and copy is False:
            raise BufferError("that needs a copy")
        capsule = np.ones(3).__dlpack__(max_version=max_version)
        if dl_device != (CPU, 0):
            overwrite(capsule, DEVICE_TYPE, ctypes.c_int32(self.device_type))
        return capsule


@pytest.mark.parametrize("device_type", [CUDA, METAL, ROCM, CUDA_MANAGED])
@pytest.mark.parametrize("convert", [nf.from_dlpack, nf.asarray])
def test_the_producer_is_asked_for_the_device(convert, device_type):
    assert convert(Elsewhere(device_type), device="cpu").tolist() == [1, 1, 1]
    if device_type != CUDA_MANAGED:
        with pytest.raises(BufferError, match="needs a copy"):
            convert(Elsewhere(device_type), device="cpu", copy=False)


@pytest.mark.parametrize("device_type", [CUDA_HOST, ROCM_HOST, CUDA_MANAGED])
def test_memory_that_the_host_can_read(device_type):
    if device_type == CUDA_MANAGED and nf.cuda.device_count():
        pytest.skip("a GPU reads it")
    assert nf.sum(Elsewhere(device_type)) == np.from_dlpack(Elsewhere(device_type)).sum() == 3
    assert nf.from_dlpack(Elsewhere(device_type), device="cpu", copy=False).device == "cpu"
    with pytest.raises(BufferError, match="pinned or managed"):
        nf.ones(3).__dlpack__(dl_device=(device_type, 0))


def test_a_copy_is_made_or_ruled_out_as_asked():
    class Copying(Producer):
        def __dlpack__(self, *, copy=None, **options):
            if copy is False:
                raise BufferError("that needs a copy")
            return self.array.__dlpack__(copy=True, **options)

    x = np.ones(3)
    with pytest.raises(BufferError, match=r"^from_dlpack: that needs a copy"):
        nf.from_dlpack(Copying(x), copy=False)
    for producer in (Producer, OldProducer, Copying):
        copied = nf.from_dlpack(producer(x), device="cpu", copy=True)
        assert (copied.writable, np.shares_memory(copied, x)) == (True, False)


def test_a_null_pointer_with_an_offset_is_refused():
    class Hollow(Producer):
        def __dlpack__(self, **options):
            capsule = self.array.__dlpack__(**options)
            overwrite(capsule, DATA, ctypes.c_void_p(None))
            overwrite(capsule, BYTE_OFFSET, ctypes.c_uint64(64))
            return capsule

    with pytest.raises(ValueError, match=r"^sum: .*null pointer"):
        nf.sum(Hollow(np.ones(3)))
