"""Arrays of libraries that ndfold knows only by DLPack."""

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
