"""JAX arrays as operands, with x64 off (JAX's default) and on."""

import collections
import dataclasses

import numpy as np
import pytest

import ndfold as nf

jax = pytest.importorskip("jax")
jnp = jax.numpy

DTYPES = ["bool", "uint8", "int8", "int32", "uint32", "float16", "bfloat16", "float32"]


def assert_same(got, want):
    assert isinstance(got, jax.Array)
    assert (got.dtype, got.shape, got.tolist()) == (want.dtype, want.shape, want.tolist())


@pytest.mark.parametrize("name", DTYPES)
def test_arrays_in_arrays_out(name):
    x = jnp.arange(12).reshape(3, 4).astype(name)
    assert_same(nf.max(x, axis=1), x.max(axis=1))
    assert_same(nf.sum(x), x.sum())
    assert_same(nf.argmax(x, axis=0), x.argmax(axis=0))
    assert_same(nf.count_nonzero(x), jnp.count_nonzero(x))


@pytest.mark.parametrize("name", DTYPES)
def test_jax_dtypes_are_understood(name):
    assert nf.sum(nf.asarray([1]), dtype=getattr(jnp, name)).dtype is getattr(nf, name)


def test_memory_is_shared_and_read_only():
    x = jnp.arange(6, dtype=jnp.bfloat16)
    seen = np.asarray(nf.asarray(x))
    assert seen.ctypes.data == x.unsafe_buffer_pointer()
    assert not seen.flags.writeable
    with pytest.raises(TypeError, match=r"^sum: out .*immutable"):
        nf.sum(x, axis=(), out=x)


def test_a_float64_result_is_rounded_once_to_float32():
    # The sum lies just above a float32 tie, by less than float64 can see.
    x = jnp.array([1, 2.0**-24, 2.0**-80], jnp.float32)
    assert_same(nf.sum(x, dtype="float64"), jnp.float32(1 + 2.0**-23))
    assert_same(nf.linalg.vector_norm(x, ord=1, dtype="float64"), jnp.float32(1 + 2.0**-23))


def test_statistics_of_integers_are_float32_and_int32():
    x = jnp.array([[3, -4], [6, 8]], jnp.int32)
    assert_same(nf.mean(x), jnp.float32(3.25))
    assert_same(nf.linalg.vector_norm(x, axis=1), jnp.array([5, 10], jnp.float32))
    assert_same(nf.linalg.vector_norm(x, ord=np.inf), jnp.float32(8))
    found = nf.describe(x, ("count", "mean", "min", "sum"), where=x > 3)
    assert_same(found["sum"], jnp.int32(14))
    assert_same(found["count"], jnp.int32(2))
    assert_same(found["mean"], jnp.float32(7))
    assert_same(found["min"], jnp.int32(6))


def test_an_integer_sum_that_does_not_fit_is_an_error():
    x = jnp.full(4, 2**30, jnp.int32)
    with pytest.raises(OverflowError, match=r"^sum: .*4294967296.*int32"):
        nf.sum(x)
    assert_same(nf.sum(x, dtype=jnp.int32), jnp.int32(0))


def test_x64_gives_numpys_dtypes():
    with jax.enable_x64():
        x = jnp.full(4, 2**30, jnp.int32)
        assert_same(nf.sum(x), jnp.int64(2**32))
        assert_same(nf.mean(x), jnp.float64(2**30))


def test_a_result_is_tied_to_a_device_only_if_the_input_is():
    x = jnp.ones(3)
    assert not nf.sum(x).committed
    assert nf.sum(jax.device_put(x, x.device)).committed


def test_a_numpy_out_keeps_its_width():
    out = np.zeros((), np.int64)
    assert nf.sum(jnp.full(4, 2**30, jnp.int32), out=out) is out
    assert out == 2**32


def test_an_unsupported_dtype_is_named():
    for x in (jnp.ones(2, jnp.int4), jnp.ones(2, jnp.float8_e5m2), jax.random.key(0)):
        with pytest.raises(TypeError, match=f"^sum: unsupported dtype {x.dtype}$"):
            nf.sum(x)


def test_a_deleted_array_is_refused():
    x = jnp.ones(2)
    x.delete()
    with pytest.raises(ValueError, match=r"^sum: .*deleted"):
        nf.sum(x)


@pytest.mark.parametrize("name", ["int32", "float32"])
def test_products_scans_and_order_statistics(name):
    x = jnp.arange(1, 13).reshape(3, 4).astype(name)
    assert_same(nf.prod(x, 1), x.prod(1))
    assert_same(nf.cumsum(x, 0), x.cumsum(0))
    assert_same(nf.median(x, 1), jnp.median(x, 1))
    assert_same(nf.quantile(x, [0.25], 1), jnp.quantile(x, jnp.array([0.25]), 1))
    counts, edges = nf.histogram(x, 4, (0, 16))
    assert_same(counts, jnp.array([3, 4, 4, 1]))
    assert_same(edges, jnp.linspace(0, 16, 5))


def test_global_norm_takes_registered_pytrees():
    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class Layer:
        weights: object
        width: int = dataclasses.field(default=99, metadata={"static": True})

    class Counted(tuple):
        """Only its first item is a child."""

    jax.tree_util.register_pytree_node(
        Counted, lambda x: (x[:1], x[1]), lambda n, x: Counted((*x, n))
    )
    ones = jax.numpy.ones(3)
    tree = {"a": Layer([ones, Layer(None)]), "b": Counted((Layer(ones), 99)), "c": ones}
    assert nf.global_norm(tree) == jax.jit(nf.global_norm)(tree) == 3
    assert jax.grad(nf.global_norm)(Layer(jax.numpy.ones(4))).weights.tolist() == [0.5] * 4


def test_an_old_jax_is_named(monkeypatch):
    x = jax.numpy.ones(3)
    monkeypatch.setattr(jax, "__version__", "0.4.34")
    with pytest.raises(ImportError, match=r"needs jax 0\.4\.35 or later, but this is 0\.4\.34"):
        nf.sum(x)
    assert nf.jax.numpy.sum(np.ones(3)) == 3


def test_global_norm_does_not_need_keys_that_jax_can_sort():
    assert nf.global_norm(collections.defaultdict(list, {1: np.ones(2), "a": np.ones(2)})) == 2


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.vmap])
def test_only_tracers_need_a_recent_jax(monkeypatch, transform):
    x = jax.numpy.ones(3)
    monkeypatch.setattr(jax, "__version__", "0.6.2")
    assert nf.sum(x) == 3
    with pytest.raises(ImportError, match=r"needs jax 0\.7 or later under jit.*this is 0\.6\.2"):
        transform(nf.sum)(x)
