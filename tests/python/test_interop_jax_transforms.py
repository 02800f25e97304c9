"""ndfold under JAX's jit, grad and vmap. Expected values come from JAX's own ops."""

import subprocess
import sys

import numpy as np
import pytest

import ndfold as nf

jax = pytest.importorskip("jax")
jnp = jax.numpy


def normal(*shape, seed=0, dtype=np.float32):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return jnp.asarray(real + 1j * imaginary if dtype is np.complex64 else real, dtype)


def assert_close(got, want, tolerance=2e-5):
    assert jax.tree.structure(got) == jax.tree.structure(want)
    for ours, theirs in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        assert isinstance(ours, jax.Array)
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def assert_same(got, want):
    assert_close(got, want, tolerance=0)


def pulled_back(f):
    """The function that gives f's value, and its gradients for cotangents that all differ."""

    def both(*args):
        value, pull_back = jax.vjp(f, *args)
        return value, pull_back(jax.tree.map(lambda y: normal(*y.shape, dtype=y.dtype.type), value))

    return both


WEIGHTS = np.arange(1, 5, dtype=np.float32)

# Each is called with ndfold and with jax.numpy.
ALIKE = {
    "sum": lambda m, x, y: m.sum(x, axis=0, initial=2),
    "where": lambda m, x, y: m.mean(x, axis=1, where=x > x.min()),
    "std": lambda m, x, y: m.std(x, axis=1, ddof=1, keepdims=True),
    "max": lambda m, x, y: m.max(x, axis=1),
    "norm": lambda m, x, y: m.linalg.vector_norm(x, ord=3, axis=0),
    "weights": lambda m, x, y: m.average(x, 1, y * y),
    "numpy operand": lambda m, x, y: m.vecdot(WEIGHTS, x),
    "weak numbers": lambda m, x, y: m.clip(m.multiply(2, x), -1, y * y),
    "twice": lambda m, x, y: m.multiply(x, x),
    "views": lambda m, x, y: m.flip(m.reshape(m.transpose(x), (2, 6))),
    "broadcast": lambda m, x, y: m.broadcast_to(y, (2, 4)),
    "unstack": lambda m, x, y: m.unstack(x),
    "concatenate": lambda m, x, y: m.concatenate([x[0], WEIGHTS, y]),
    "take": lambda m, x, y: m.take(x, jnp.array([3, 0, 3]), axis=1),
    "cumsum": lambda m, x, y: m.cumsum(x, 1),
    "median": lambda m, x, y: m.median(x, 0),
    "full_like": lambda m, x, y: m.full_like(x, y[0]),
    "astype": lambda m, x, y: m.astype(x, "float32", copy=False),
}
CASES = {
    name: (lambda x, y, f=f: f(nf, x, y), lambda x, y, f=f: f(jnp, x, y))
    for name, f in ALIKE.items()
} | {
    "minmax": (lambda x, y: nf.minmax(x, 0), lambda x, y: (x.min(0), x.max(0))),
    "describe": (
        lambda x, y: nf.describe(x, ("mean", "argmax", "var"), 1)["var"],
        lambda x, y: x.var(1),
    ),
    "list": (
        lambda x, y: nf.var([[y, x[0]], (x[1], WEIGHTS)], axis=0),
        lambda x, y: jnp.array([[y, x[0]], [x[1], WEIGHTS]]).var(0),
    ),
    "softmax": (lambda x, y: nf.softmax(x, 1), lambda x, y: jax.nn.softmax(x, 1)),
    "compiled": (
        nf.compile(lambda x, y: {"spread": nf.var(x * y, 1), "x": x}),
        lambda x, y: {"spread": (x * y).var(1), "x": x},
    ),
    "gradient": (
        nf.grad(lambda x, y: nf.logsumexp(x * y)),
        jax.grad(lambda x, y: jax.nn.logsumexp(x * y)),
    ),
    "vjp": (
        lambda x, y: nf.vjp(lambda a: nf.std(a, 0), x)[1](y),
        lambda x, y: jax.vjp(lambda a: a.std(0), x)[1](y),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients(name):
    ours, theirs = map(pulled_back, CASES[name])
    args = normal(3, 4), normal(4, seed=1)
    want = jax.jit(theirs)(*args)
    assert_close(ours(*args), want)
    assert_close(jax.jit(ours)(*args), want)


@pytest.mark.parametrize("name", CASES)
def test_vmap_has_the_bits_of_a_loop(name):
    f, xs, y = CASES[name][0], normal(3, 2, 4), normal(4, seed=1)
    want = jax.tree.map(lambda *rows: jnp.stack(rows), *[f(xs[:, i], y) for i in range(2)])
    assert_same(jax.vmap(f, (1, None))(xs, y), want)


@pytest.mark.parametrize(
    "nest",
    [
        lambda f: jax.jit(jax.vmap(jax.grad(f), (0, None))),
        lambda f: jax.vmap(jax.grad(jax.jit(f), 1), (None, 0)),
        lambda f: jax.grad(lambda x, y: jax.vmap(jax.jit(f), (1, None))(x, y).prod(), (0, 1)),
        lambda f: jax.vmap(jax.vmap(f, (None, 1)), (0, None)),
        lambda f: jax.grad(lambda x, y: (jax.grad(f)(x, y) ** 2).sum(), (0, 1)),
        lambda f: jax.jit(jax.jacrev(jax.jacrev(f))),
        lambda f: jax.grad(jax.checkpoint(f)),
        lambda f: jax.grad(lambda x, y: jax.lax.scan(lambda c, r: (f(c * r, y), c), 1.0, x)[0]),
    ],
)
def test_transforms_nest(nest):
    args = normal(3, 3), normal(3, 3, seed=1)
    want = jax.jit(nest(lambda x, y: jnp.std(x * y)))(*args)
    assert_close(nest(lambda x, y: nf.std(nf.multiply(x, y)))(*args), want)


def test_empty_batches_and_arrays():
    assert_same(jax.vmap(nf.cumsum)(jnp.ones((0, 3))), jnp.ones((0, 3)))
    assert_same(jax.jit(jax.value_and_grad(nf.sum))(jnp.ones(0)), (jnp.float32(0), jnp.ones(0)))


@pytest.mark.parametrize(
    "f",
    [
        lambda m, z, x: m.multiply(z, z[::-1]),
        lambda m, z, x: m.multiply(z, x),
        lambda m, z, x: m.vecdot(z, z * x),
        lambda m, z, x: m.var(z),
        lambda m, z, x: m.imag(z),
    ],
)
def test_complex_gradients_follow_jax(f):
    args = normal(4, dtype=np.complex64), normal(4, seed=1)
    want = jax.jit(pulled_back(lambda *a: f(jnp, *a)))(*args)
    assert_close(pulled_back(lambda *a: f(nf, *a))(*args), want)


def test_integer_and_bool_results():
    x = normal(3, 4)
    assert_same(jax.jit(lambda a: nf.argmax(a, 1))(x), x.argmax(1))
    assert_same(jax.vmap(nf.any)(x > 1), (x > 1).any(1))
    assert_same(jax.grad(lambda a: a.ravel()[nf.argmax(a)])(x), jax.grad(jnp.max)(x))


def test_a_mask_may_be_the_only_tracer():
    mask = jnp.array([True, False, True, False])
    assert_same(jax.jit(lambda m: nf.sum(WEIGHTS, where=m))(mask), jnp.float32(4))


def test_an_unused_result_does_not_spoil_the_gradient():
    x = jnp.array([1, jnp.inf])
    gradient = jax.grad(lambda a: nf.describe(a, ("sum", "var"))["sum"])(x)
    assert_same(gradient, jax.grad(jnp.sum)(x))


def test_results_are_narrowed_as_in_an_eager_call():
    # The sum lies just above a float32 tie, by less than float64 can see.
    x = jnp.array([1, 2.0**-24, 2.0**-80])
    both = jax.jit(jax.value_and_grad(lambda a: nf.sum(a, dtype="float64")))(x)
    assert_same(both, (jnp.float32(1 + 2.0**-23), jnp.ones(3)))
    found = jax.jit(lambda a: nf.describe(a, ("sum", "mean")))(jnp.array([1, 2]))
    assert_same(found, {"sum": jnp.int32(3), "mean": jnp.float32(1.5)})
    with pytest.raises(OverflowError, match=r"^sum: .*4294967296.*int32"):
        jax.vmap(nf.sum)(jnp.full((1, 4), 2**30))
    with pytest.raises(Exception, match=r"sum: .*4294967296.*int32"):
        jax.jit(nf.sum)(jnp.full(4, 2**30)).block_until_ready()


def test_x64_and_bfloat16():
    with jax.enable_x64():
        x = normal(5, dtype=np.float64)
        assert_close(jax.jit(jax.grad(nf.std))(x), jax.grad(jnp.std)(x), 1e-14)
        assert_same(jax.jit(nf.sum)(jnp.full(4, 2**30, jnp.int32)), jnp.int64(2**32))
    x = jnp.arange(4, dtype=jnp.bfloat16)
    assert_same(jax.jit(jax.value_and_grad(nf.mean))(x), jax.value_and_grad(jnp.mean)(x))


@pytest.mark.parametrize("name", ["float64", "complex128", "int64", "uint64"])
def test_x64_holds_on_xlas_threads(name):
    with jax.enable_x64():
        slow = jax.jit(lambda a: (a @ a @ a)[:2, :3].T.astype(name))
        x = slow(jnp.full((600, 600), 101.0))  # The next call starts before this one has ended.
        assert_same(jax.jit(lambda a: (nf.flip(a), nf.sum(a)))(x), (jnp.flip(x), x.sum()))


def test_wide_results_keep_their_bits():
    z = np.array([[np.inf, -0.0], [5e-324, -np.inf], [-0.0, 1]]).view(np.complex128)
    with jax.enable_x64():
        assert np.asarray(jax.jit(nf.copy)(z)).tobytes() == z.tobytes()


def test_python_numbers_as_primals():
    assert_same(jax.grad(jax.grad(nf.log))(2.0), jnp.float32(-0.25))
    assert_same(jax.vjp(nf.square, 3.0)[1](1.0), (jnp.float32(6),))


def test_shard_map_needs_its_check_off():
    axis = jax.sharding.PartitionSpec("i")
    layout = {
        "mesh": jax.sharding.Mesh(jax.devices()[:1], "i"),
        "in_specs": axis,
        "out_specs": axis,
    }
    x = normal(4)
    with pytest.raises(TypeError, match=r"^cumsum: .*check_vma"):
        jax.jit(jax.shard_map(nf.cumsum, **layout))(x)
    unchecked = jax.jit(jax.shard_map(nf.cumsum, check_vma=False, **layout))
    assert_close(pulled_back(unchecked)(x), pulled_back(jnp.cumsum)(x))


def test_subnormals_count_although_xla_flushes_them():
    tiny = np.full(3, 2.0**-149, np.float32)
    assert np.asarray(jax.jit(nf.sum)(tiny)) == tiny.sum()


def test_numpy_operands_are_read_while_tracing():
    weights = WEIGHTS.copy()
    _, pull_back = jax.vjp(lambda x: nf.vecdot(x, weights), jnp.ones(4))
    weights[:] = 0
    assert_same(pull_back(jnp.float32(1)), (jnp.asarray(WEIGHTS),))


def test_large_operands_do_not_deadlock_on_one_processor():
    code = """if True:
        import os
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import jax, ndfold as nf
        step = jax.jit(jax.grad(lambda x: nf.sum(nf.multiply(x @ x, 2.0)) / 2048))
        x = jax.numpy.ones((512, 512))
        for _ in range(10):
            x = step(x)
        print(nf.mean(x))
    """
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, timeout=300, check=True
    )
    assert float(done.stdout) == 1


@pytest.mark.parametrize(
    "transform",
    [
        jax.jacfwd,
        jax.hessian,
        lambda f: jax.jacfwd(jax.jit(f)),
        lambda f: jax.jit(lambda x: jax.jvp(f, (x,), (x,))),
        lambda f: lambda x: jax.linearize(f, x)[1](x),
    ],
)
def test_forward_mode_raises(transform):
    with pytest.raises(TypeError, match=r"std: .*forward-mode.*jacrev"):
        transform(nf.std)(normal(3))


def test_what_would_lose_a_tracer_raises():
    x = normal(3)
    with pytest.raises(TypeError, match=r"^asarray: .*tracer"):
        jax.jit(nf.asarray)(x)
    with pytest.raises(TypeError, match=r"^sum: out .*tracer"):
        jax.jit(lambda a: nf.sum(a, out=np.zeros(())))(x)
    with pytest.raises(TypeError, match=r"^multiply: .*tracer.*argument"):
        jax.grad(lambda a: nf.compile(lambda b: nf.sum(b * a))(x))(x)
    with pytest.raises(TypeError, match=r"^sum: an option"):
        jax.grad(lambda a: nf.sum(x, initial=a))(1.0)


def test_bad_arguments_raise_while_tracing():
    with pytest.raises(np.exceptions.AxisError, match=r"^sum: "):
        jax.eval_shape(lambda a: nf.sum(a, axis=2), normal(3))
    with pytest.raises(TypeError, match=r"^sum: unsupported dtype int4"):
        jax.jit(nf.sum)(jnp.ones(2, jnp.int4))
