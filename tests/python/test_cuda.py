"""What only a real GPU can show. The op table itself runs there through the `device` fixture."""

from fractions import Fraction

import numpy as np
import pytest

import ndfold as nf

pytestmark = pytest.mark.skipif(nf.cuda.device_count() == 0, reason="needs a GPU and a CUDA build")

STATISTICS = ("sum", "mean", "var", "nanstd", "min", "argmax", "count_nonzero", "norm2")


def sample(shape=(300, 500), dtype=np.float32):
    return np.random.default_rng(5).normal(3, 40, shape).astype(dtype)


def assert_same_as_cpu(on_device, on_host, fetch, **options):
    got, want = (nf.describe(x, STATISTICS, **options) for x in (on_device, on_host))
    for name in STATISTICS:
        assert fetch(got[name]).tobytes() == np.asarray(want[name]).tobytes(), name


@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.int32, np.int64])
def test_cupy_views_are_read_in_place(dtype, axis):
    cupy = pytest.importorskip("cupy")
    x = sample(dtype=dtype)
    on_device = cupy.asarray(x)
    for view in (np.s_[:], np.s_[1:, 3:], np.s_[::-1, ::2], np.s_[5::3, ::-1]):
        assert_same_as_cpu(on_device[view], x[view], cupy.asnumpy, axis=axis)
        assert_same_as_cpu(on_device[view].T, x[view].T, cupy.asnumpy, axis=axis)
    assert isinstance(nf.sum(on_device), cupy.ndarray)
    assert cupy.from_dlpack(nf.asarray(on_device)).data.ptr == on_device.data.ptr


def test_torch_tensors_stay_on_the_gpu():
    torch = pytest.importorskip("torch")
    x = torch.from_numpy(sample())
    assert_same_as_cpu(x.cuda().T, x.T, lambda result: result.cpu().numpy(), axis=0)
    brain = x.bfloat16()
    result = nf.std(brain.cuda(), axis=1, where=brain.cuda() > 0)
    assert result.is_cuda
    assert torch.equal(result.cpu(), nf.std(brain, axis=1, where=brain > 0))
    out = torch.zeros(300, 2, dtype=torch.float64, device="cuda")[:, 1]
    assert nf.sum(x.cuda(), axis=1, out=out) is out
    assert torch.equal(out.cpu(), nf.sum(x, axis=1, dtype=torch.float64))


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize(
    "dtype", [np.float16, nf.bfloat16, np.float32, np.float64, np.int32, np.int64]
)
def test_counts_of_equals_log_sums_and_losses_have_the_cpus_bits(dtype, axis):
    x = np.asarray(nf.astype(sample(), dtype))
    classes = sample().argsort(axis).take(7, axis)
    shares = np.abs(sample()[::-1]) / 1e4
    calls = [(nf.count_equal, x, x[::-1]), (nf.count_equal, x, np.abs(x)), (nf.logsumexp, x)]
    calls += [(nf.cross_entropy, x, classes), (nf.cross_entropy, x, shares)]
    for function, *arrays in calls:
        got = function(*(nf.asarray(a).to("cuda") for a in arrays), axis=axis)
        assert np.asarray(got.to("cpu")).tobytes() == function(*arrays, axis=axis).tobytes()


def test_jax_arrays_stay_on_the_gpu():
    jax = pytest.importorskip("jax")
    x = jax.device_put(sample(), jax.devices("gpu")[0])
    for op in (nf.var, nf.argmax):
        result = op(x, axis=0)
        assert result.devices() == x.devices()
        np.testing.assert_array_equal(result, op(sample(), axis=0))


def test_work_is_ordered_on_torchs_stream_without_waiting_for_it():
    torch = pytest.importorskip("torch")
    x = torch.zeros(1 << 20, device="cuda")
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda.synchronize()
        nf.sum(x).add(x.fill_(0)[0])  # Loading a kernel for the first time waits for the device.
        torch.cuda._sleep(1 << 30)
        x.fill_(1)
        total = nf.sum(x) + 1
        still_running = not stream.query()
        assert total.item() == (1 << 20) + 1
    assert still_running


def test_work_is_ordered_on_a_cupy_stream_that_its_result_outlives():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.zeros(1 << 26, np.float32)
        for _ in range(32):
            x += 1
        total = nf.sum(x)
        stream.synchronize()
    del stream
    assert float(total) == 1 << 31


def test_operands_on_two_devices_are_refused():
    x = nf.asarray(sample()).to("cuda")
    with pytest.raises(RuntimeError, match=r"mean.*cuda:0.*cpu"):
        nf.mean(x, where=sample() > 0)
    with pytest.raises(TypeError, match="cuda:0"):
        np.asarray(x)


def test_positions_and_counts_past_2_to_the_32():
    cupy = pytest.importorskip("cupy")
    size = (1 << 32) + 1000
    x = cupy.zeros(size, np.float16)
    x[size - 7] = 3
    assert int(nf.argmax(x)) == size - 7
    assert int(nf.describe(x, ["count"])["count"]) == size
    assert float(nf.mean(x, dtype=np.float64)) == float(Fraction(3, size))
    assert nf.sum(x.reshape(-1, 8), axis=0).tolist() == [0, 3, 0, 0, 0, 0, 0, 0]


def test_running_out_of_memory_is_an_error_and_not_the_end():
    x = nf.asarray(np.broadcast_to(np.float32(1), (1 << 40, 2))).to("cuda")
    with pytest.raises(MemoryError, match="sum"):
        nf.sum(x, axis=1)
    assert nf.sum(nf.asarray(np.ones(3)).to("cuda")).item() == 3
