"""torch tensors as operands."""

import importlib

import numpy as np
import pytest

import ndfold as nf

torch = pytest.importorskip("torch")

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64"]
DTYPES += ["float16", "bfloat16", "float32", "float64"]


def grid(dtype=torch.float32):
    return torch.arange(12).reshape(3, 4).to(dtype)


def assert_same(got, want):
    assert type(got) is torch.Tensor
    torch.testing.assert_close(got, want, rtol=0, atol=0)


@pytest.mark.parametrize("name", DTYPES)
def test_tensors_in_tensors_out(name):
    x = grid(getattr(torch, name)).T[::2]
    assert_same(nf.max(x, axis=1), x.amax(1))
    assert_same(nf.max(x), x.amax())
    assert nf.sum(x, axis=0).tolist() == x.sum(0).tolist()


@pytest.mark.parametrize("name", DTYPES)
def test_torch_dtypes_are_understood(name):
    assert nf.sum(nf.asarray([1]), dtype=getattr(torch, name)).dtype is getattr(nf, name)


def test_unsupported_dtypes():
    with pytest.raises(TypeError, match=r"^sum: unsupported dtype torch\.float8_e4m3fn"):
        nf.sum([1], dtype=torch.float8_e4m3fn)
    with pytest.raises(TypeError, match=r"^sum: unsupported dtype"):
        nf.sum(grid(torch.float8_e4m3fn))


def test_memory_is_shared_both_ways():
    x = grid()[1:, 1:]
    tensor = nf.asarray(x)
    assert np.asarray(tensor).ctypes.data == x.data_ptr()
    back = torch.from_dlpack(tensor)
    assert (back.data_ptr(), back.stride()) == (x.data_ptr(), x.stride())


def test_where_out_initial_and_describe():
    x, out = grid(), torch.empty(4, dtype=torch.float64)
    assert nf.sum(x, axis=0, where=x > 4, out=out, initial=torch.tensor(100)) is out
    assert out.tolist() == [108, 114, 116, 118]
    found = nf.describe(x, ("mean", "argmax"), axis=1)
    assert_same(found["mean"], x.mean(1))
    assert_same(found["argmax"], x.argmax(1))


def test_the_first_operand_decides_the_kind():
    assert type(nf.sum(grid().numpy(), axis=0, where=grid() > 4)) is np.ndarray
    assert type(nf.sum(grid(), axis=0, where=grid().numpy() > 4)) is torch.Tensor


def test_empty_and_expanded_tensors():
    assert_same(nf.sum(torch.empty(0, 3), axis=0), torch.zeros(3))
    assert_same(nf.sum(torch.empty(0, 3), axis=1), torch.zeros(0))
    assert_same(nf.sum(torch.ones(1).expand(1000)), torch.tensor(1000.0))


def test_the_negative_bit_is_honoured():
    x = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert x.is_neg()
    assert nf.sum(x).item() == -6
    with pytest.raises(ValueError, match=r"^sum: out"):
        nf.sum(torch.ones(3, 2), axis=0, out=x)


def test_the_conjugate_bit_is_honoured():
    assert np.asarray(nf.asarray(torch.tensor([1 + 2j]).conj())).tolist() == [1 - 2j]


def test_autograd_notices_a_write_to_out():
    weight, saved = torch.ones(4, requires_grad=True), torch.ones(4)
    loss = (weight * saved).sum()
    nf.sum(grid(), axis=0, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensors_without_dense_memory_are_refused():
    with pytest.raises(TypeError, match=r"^sum: .*sparse"):
        nf.sum(grid().to_sparse())
    with pytest.raises(TypeError, match=r"^sum: .*meta"):
        nf.sum(grid().to("meta"))


@pytest.mark.parametrize("mode", ["no_grad", "inference_mode"])
def test_a_parameter_is_read_where_torch_records_no_gradient(mode):
    weight = torch.nn.Parameter(torch.arange(6.0))
    with getattr(torch, mode)():
        assert torch.equal(nf.sum(weight), torch.sum(weight))


def test_an_unsupported_dtype_is_named():
    with pytest.raises(TypeError, match=r"^sum: unsupported dtype float8_e5m2$"):
        nf.sum(torch.ones(2).to(torch.float8_e5m2))


def test_products_scans_and_order_statistics():
    x, q = grid() + 1, torch.tensor([0.25, 0.5])
    assert_same(nf.prod(x, 1), x.prod(1))
    assert_same(nf.cumsum(x.T, 0), x.T.cumsum(0))
    assert_same(nf.quantile(x, q, 1), x.quantile(q, 1))
    for got, want in zip(nf.histogram(x, 4, (0, 16)), x.histogram(4, range=(0, 16)), strict=True):
        assert_same(got.float(), want)


def test_losses_and_normalisations_follow_torch():
    functional, close = torch.nn.functional, torch.testing.assert_close
    torch.manual_seed(0)
    x, (weight, bias) = torch.randn(5, 6, 4), torch.rand(2, 6)
    classes = torch.randint(6, (5, 4))
    classes[0] = -100
    for target in (classes, torch.rand(5, 6, 4)):
        for how in ("none", "sum", "mean"):
            want = functional.cross_entropy(x, target, weight, reduction=how)
            close(nf.cross_entropy(x, target, weight, reduction=how), want)
    close(nf.softmax(x, 1), x.softmax(1))
    close(nf.group_norm(x, 3, weight, bias), functional.group_norm(x, 3, weight, bias))
    want = functional.layer_norm(x, (6, 4), x[0], x[1])
    close(nf.layer_norm(x, weight=x[0], bias=x[1], axis=(1, 2)), want)
    for small in (x * 1e-4, (x * 1e-4).bfloat16(), x.double() * 1e-8):
        close(nf.rms_norm(small), functional.rms_norm(small, (4,)))


class Wrapper(torch.Tensor):
    """It has no storage of its own, as a DTensor has none."""

    @staticmethod
    def __new__(cls, inner):
        return cls._make_wrapper_subclass(cls, inner.shape, inner.stride(), inner.storage_offset())

    def __init__(self, inner):
        self.inner = inner

    @classmethod
    def __torch_dispatch__(cls, function, _types, args, kwargs=None):
        return cls(function(args[0].inner, *args[1:], **kwargs or {}))


def with_storage_of(nbytes):
    x = grid()[1:]
    x.untyped_storage().resize_(nbytes)
    return x


def distributed_slice():
    from torch.distributed.tensor import DTensor, Replicate, init_device_mesh
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    try:
        return DTensor.from_local(grid(), init_device_mesh("cpu", (2,)), [Replicate()])[1:]
    finally:
        torch.distributed.destroy_process_group()


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (distributed_slice, TypeError, "DTensor"),
        (lambda: Wrapper(grid()[1:]), TypeError, "Wrapper"),
        (
            lambda: torch._subclasses.FakeTensorMode().from_tensor(grid())[1:],
            TypeError,
            "FakeTensor",
        ),
        (lambda: with_storage_of(0), ValueError, "storage"),
        (lambda: with_storage_of(44), ValueError, "storage"),
        (lambda: torch._efficientzerotensor((3, 4))[1:], ValueError, "storage"),
    ],
)
def test_a_tensor_whose_elements_are_not_in_memory_is_refused(make, error, cause):
    x, plain = make(), torch.ones(2, 4)
    calls = [nf.sum, nf.asarray, nf.Accumulator().update, lambda x: nf.average(plain, weights=x)]
    for call in (*calls, lambda x: nf.negative(plain, out=x)):
        with pytest.raises(error, match=cause):
            call(x)


def test_a_subclass_that_has_its_elements_is_read():
    class Logged(torch.Tensor):
        @classmethod
        def __torch_dispatch__(cls, function, types, args, kwargs=None):
            return super().__torch_dispatch__(function, types, args, kwargs or {})

    assert nf.sum(torch.Tensor._make_subclass(Logged, grid())) == 66


def test_an_old_torch_is_named(monkeypatch):
    monkeypatch.delattr(torch.func, "debug_unwrap")
    with pytest.raises(ImportError, match=r"needs torch 2\.7 or later"):
        nf.sum(grid())


def test_an_old_torch_that_is_only_loaded_is_no_obstacle(monkeypatch):
    monkeypatch.delattr(torch.func, "debug_unwrap")
    monkeypatch.delattr(torch.compiler, "is_compiling")
    monkeypatch.delattr(torch.compiler, "is_dynamo_compiling")
    assert nf.torch.mean([1.0, 2.0]) == 1.5
    with pytest.raises(ImportError, match=r"needs torch 2\.7 or later"):
        nf.torch.mean(grid())


def test_a_tensor_is_writable_without_dlpack_1(monkeypatch):
    def unversioned(self):
        return torch.to_dlpack(self)

    monkeypatch.setattr(torch.Tensor, "__dlpack__", unversioned)
    out = torch.empty(4)
    nf.sum(grid(), axis=0, out=out)
    assert_same(out, grid().sum(0))


def test_a_lazy_constant_inside_a_transform():
    z = torch.tensor([1 + 2j, 3 - 1j]).conj()
    assert torch.func.grad(lambda a: a * nf.sum(z).imag)(torch.ones(())) == -1


with_names = pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="needs named tensors")


def named(*names):
    values = torch.arange(2.0 ** len(names)).reshape([2] * len(names)) + 1
    return values.refine_names(*names)


@with_names
@pytest.mark.parametrize(
    "call",
    [
        lambda x: nf.subtract(x, named("c", "r")),
        lambda x: nf.subtract(x.requires_grad_(), named("r")),
        lambda x: nf.subtract(x, named("other")),
        lambda x: nf.subtract(x.rename("r", None), named("r")),
        lambda x: nf.torch.max(x, named("c", "r")),
        lambda x: nf.sum(x, where=named("c", "r") > 2),
        lambda x: nf.average(x, axis=1, weights=named("r")),
        lambda x: nf.average(x, axis=0, weights=named("c")),
        lambda x: nf.layer_norm(x, weight=named("r")),
        lambda x: nf.negative(x, out=named("c", "r")),
        lambda x: nf.concatenate([x, named("c", "r")]),
        lambda x: nf.sum([x, named("c", "r")], axis=0),
        lambda x: nf.compile(lambda a, b: a - b)(x, named("c", "r")),
        lambda x: nf.Accumulator("sum", axis=0).update(x).update(named("c", "r")),
    ],
)
def test_names_that_contradict_the_positions_are_refused(call):
    with pytest.raises(TypeError, match=r"named tensors.*align_to"):
        call(named("r", "c"))


@with_names
def test_names_that_agree_with_the_positions():
    x, labels = named("r", "c"), torch.tensor([1, 0])
    for other in (x, named("c"), named(None, "c"), named(None, None)):
        assert_same(nf.subtract(x, other), (x - other).rename(None))
    assert nf.average(x.double(), axis=0, weights=named("r")).tolist() == [7 / 3, 10 / 3]
    assert nf.Accumulator("sum", axis=0).update(x).update(x).result()["sum"].tolist() == [8, 12]
    want = torch.nn.functional.cross_entropy(x.rename(None), labels)
    torch.testing.assert_close(nf.cross_entropy(x, labels.refine_names("r")), want)


@pytest.mark.skipif(not hasattr(torch.Tag, "cudagraph_unsafe"), reason="needs torch 2.8")
def test_the_op_is_kept_out_of_cuda_graphs():
    importlib.import_module("ndfold._interop.torch_graph")
    assert torch.Tag.cudagraph_unsafe in torch.ops.ndfold.run.default.tags
