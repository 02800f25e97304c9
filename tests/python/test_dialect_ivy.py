"""`nf.ivy` on each backend that is installed."""

import copy
import importlib
import operator

import numpy as np
import pytest

import ndfold as nf
from harness.differential import MATRIX_ORDERS
from ndfold import ivy

# Its columns tie, and so do its rows. Its singular values, 4 and 2, do not.
TIED = np.float32([[1, -3], [-3, 1]])
SIGNS = np.sign(TIED)
GRADIENTS_AT_TIES = {
    "fro": TIED / np.sqrt(20),
    "nuc": [[0, -1], [-1, 0]],
    2: [[0.5, -0.5], [-0.5, 0.5]],
    -2: [[-0.5, -0.5], [-0.5, -0.5]],
    **dict.fromkeys([1, -1, np.inf, -np.inf], SIGNS / 2),
}

FORMS = {
    "function": lambda name, x, **options: getattr(ivy, name)(x, **options),
    "array": lambda name, x, **options: getattr(ivy.Array(x), name)(**options).data,
    "container": lambda name, x, **options: getattr(ivy.Container(a={"b": x}), name)(**options).a.b,
}


def torch_gradient(torch, function, x):
    return torch.autograd.grad(function(x.requires_grad_()), x)[0]


def tensorflow_gradient(tf, function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


def paddle_gradient(_paddle, function, x):
    x.stop_gradient = False
    function(x).backward()
    return x.grad


def numpy_gradient(_numpy, function, x):
    return nf.grad(function)(x)


GRADIENT_CALLS = {
    "numpy": numpy_gradient,
    "torch": torch_gradient,
    "jax": lambda jax, function, x: jax.grad(function)(x),
    "tensorflow": tensorflow_gradient,
    "paddle": paddle_gradient,
}


@pytest.fixture(autouse=True)
def no_backend():
    yield
    ivy.unset_backend()


@pytest.fixture(params=GRADIENT_CALLS)
def backend(request):
    pytest.importorskip(request.param)
    ivy.set_backend(request.param)
    return request.param


def is_native(backend, x):
    module = importlib.import_module(backend)
    return isinstance(
        x, getattr(module, {"numpy": "ndarray", "jax": "Array"}.get(backend, "Tensor"))
    )


def check(backend, got, want, dtype="float32"):
    assert is_native(backend, got)
    values = ivy.to_numpy(got)
    assert (values.dtype, values.shape) == (dtype, np.shape(want))
    np.testing.assert_allclose(values, want, 2 * np.finfo(dtype).eps, 1e-15)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_mean(backend, form):
    x = ivy.native_array([[1e30, 1, -1e30], [2049, -2048, 2]])
    check(backend, form("mean", x, axis=1, keepdims=True), [[1 / 3], [1]])
    check(backend, form("mean", x[1], dtype=ivy.float16), 2 / 3, "float16")
    check(backend, form("mean", ivy.native_array([1, 2])), 1.5)
    check(backend, form("mean", TIED, axis=()), TIED)
    got = GRADIENT_CALLS[backend](importlib.import_module(backend), lambda v: form("mean", v), x)
    check(backend, got, np.full((2, 3), 1 / 6))


@pytest.mark.parametrize("order", MATRIX_ORDERS)
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_matrix_norm(backend, form, order):
    batch = np.random.default_rng(3).integers(-9, 9, (3, 2, 4))
    want = np.linalg.norm(batch, order, (2, 0), keepdims=True)
    options = {"ord": order, "axis": (2, 0), "keepdims": True}
    x = ivy.native_array(batch.tolist())
    check(backend, form("matrix_norm", x, **options), want)
    check(backend, form("matrix_norm", x, **options, dtype="float16"), want, "float16")

    def norm(v):
        return form("matrix_norm", v, ord=order)

    got = GRADIENT_CALLS[backend](importlib.import_module(backend), norm, ivy.native_array(TIED))
    check(backend, got, GRADIENTS_AT_TIES[order])


def test_out(backend):
    x, out = ivy.array(TIED), ivy.array([0, 0], dtype="float16")
    assert x.mean(0, out=out) is out
    check(backend, out.data, [-1, -1], "float16")
    outs = ivy.Container(a=ivy.array(0.0), b={"c": ivy.native_array(0.0)})
    assert ivy.Container(a=x, b={"c": 2 * x}).matrix_norm(ord=1, out=outs) is outs
    check(backend, outs.a.data, 4)
    check(backend, outs.b.c, 8)
    with pytest.raises(ValueError, match="shape"):
        ivy.matrix_norm(x, out=out)


def test_out_is_written_in_place_where_it_can_be():
    memory = np.zeros(2)
    ivy.mean(TIED, 0, out=ivy.Array(memory[::-1]))
    assert memory.tolist() == [-1, -1]


def test_without_a_backend_the_kind_is_kept():
    assert type(ivy.mean(TIED, 0)) is np.ndarray
    assert type(ivy.mean(nf.asarray(TIED))) is nf.Tensor
    assert type(ivy.array(TIED).mean()) is ivy.Array


def test_backends_stack():
    ivy.set_backend("numpy")
    ivy.set_backend("jax")
    assert ivy.current_backend_str() == "jax"
    ivy.previous_backend()
    assert ivy.current_backend_str() == "numpy"
    with pytest.raises(ValueError, match="mxnet"):
        ivy.set_backend("mxnet")


def listed(container):
    return {chain: ivy.to_list(x) for chain, x in container.cont_to_iterator()}


def test_choosing_leaves():
    x = ivy.Container(
        {"a": np.float32([1, 3]), "ab": np.float32([2, 4]), "n/p": np.float32([5, 7])}
    )
    x.n.q = np.float32([0, 2])
    assert listed(x.mean()) == listed(ivy.mean(x)) == {"a": 2, "ab": 3, "n/p": 6, "n/q": 1}
    assert listed(x.mean(key_chains=["a", "n/q"])) == {
        "a": 2,
        "ab": [2, 4],
        "n/p": [5, 7],
        "n/q": 1,
    }
    assert listed(x.mean(key_chains=["n"], prune_unapplied=True)) == {"n/p": 6, "n/q": 1}
    assert list(
        x.mean(key_chains={"n": {"p": 0, "q": 0}}, to_apply=False, prune_unapplied=True)
    ) == ["a", "ab"]
    assert listed(copy.deepcopy(x)) == listed(x)


def test_arguments_that_are_containers():
    x = ivy.Container(a=TIED, n={"p": 2 * TIED, "q": 3 * TIED})
    orders, kept = ivy.Container(a=2, n=-2), ivy.Container(a=True, n={"p": False, "q": True})
    got = ivy.Container._static_matrix_norm(x, ord=orders, keepdims=kept)
    assert listed(got) == {"a": [[4]], "n/p": 4, "n/q": [[6]]}
    assert listed(ivy.mean(TIED, ivy.Container(a=0, b=(0, 1)))) == {"a": [-1, -1], "b": -1}
    with pytest.raises(ValueError, match="ord has no key 'n'"):
        x.matrix_norm(ord=ivy.Container(a=2))
    with pytest.raises(TypeError, match="out must be nested"):
        x.mean(out=ivy.array(0.0))


def test_a_container_has_its_key_chains():
    nested = ivy.Container(a=TIED, b={"c": {"d": TIED}})
    assert all(chain in nested for chain in ("a", "b/c", "b/c/d"))
    assert not any(chain in nested for chain in ("c", "a/b", "b/d", "b/c/d/e"))
    assert ivy.Container.static_mean(nested)["b/c/d"] == -1


def test_results_compare_by_value(backend):  # noqa: ARG001
    x = ivy.array(TIED)
    for compare in (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge):
        assert compare(x, 1).to_list() == compare(TIED, 1).tolist()
        assert bool(compare(-4, x.sum())) is compare(-4, -4)
    assert abs(x).nanmedian(overwrite_input=True).item() == 2
    assert (2.0**x).max() == 2


def test_sequences():
    x = ivy.Container(a=[np.float32([1, 3]), np.float32([5, 7])], b=({"c": np.float32([2])},))
    got = x.mean(map_sequences=True)
    assert got == {"a": [2, 6], "b": ({"c": 2},)}
    assert x.mean(key_chains="a").a == 4


def test_the_other_reductions():
    x = np.float32([[4, 1, 4], [2, np.nan, 8]])
    for name in ("sum", "prod", "var", "std", "min", "max", "median", "any", "all", "argmin"):
        np.testing.assert_allclose(getattr(ivy, name)(x, axis=1), getattr(np, name)(x, 1), 1e-6)
    for name in ("nansum", "nanprod", "nanmean", "nanmin", "nanmedian", "count_nonzero"):
        np.testing.assert_allclose(getattr(ivy, name)(x, axis=1), getattr(np, name)(x, 1), 1e-6)
    row = ivy.array([4, 1, 4])
    assert row.argmax(select_last_index=True, dtype="int8").dtype == "int8"
    assert int(row.argmax(select_last_index=True)) == 2
    assert row.cumsum(0, True, True).to_list() == [5, 4, 0]
    assert row.cumprod(exclusive=True).to_list() == [1, 4, 4]
    assert (row.sum().dtype, float(row.var(correction=1))) == ("int32", 3)
    assert np.isnan(float(row.var(correction=3)))
    assert (float(row.quantile(0.25)), int(row.vecdot(row)), int(ivy.trace(TIED))) == (2.5, 33, 2)
    assert float(row.vector_norm(ord=1)) == 9
    np.testing.assert_allclose(np.exp(ivy.log_softmax(TIED)), 1 / (1 + np.exp(-4 * SIGNS)), 1e-6)
    assert ivy.softmax(np.zeros((2, 4))).tolist() == [[0.25] * 4] * 2
