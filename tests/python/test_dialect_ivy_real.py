"""`nf.ivy` against Ivy, on the backends that `make test-peers` installs beside it."""

import contextlib
import inspect

import numpy as np
import pytest

import ndfold as nf
from harness.differential import MATRIX_ORDERS, sample

FORMS = {
    "function": lambda ivy, name, x, options: getattr(ivy, name)(x, **options),
    "array": lambda _ivy, name, x, options: getattr(x, name)(**options),
    "container": lambda ivy, name, x, options: getattr(ivy.Container(a=x), name)(**options).a,
}


@pytest.fixture
def real(tmp_path):
    with contextlib.chdir(tmp_path):  # It leaves a log in the working directory.
        yield pytest.importorskip("ivy")


@pytest.fixture(params=["numpy", "tensorflow", "paddle"])
def both(request, real):
    pytest.importorskip(request.param)
    for ivy in (real, nf.ivy):
        ivy.set_backend(request.param)
    yield real, nf.ivy
    for ivy in (real, nf.ivy):
        ivy.unset_backend()


def compare(both, form, name, **options):
    x = sample() - np.float32(0.75)
    want, got = (form(ivy, name, ivy.array(x), options).data for ivy in both)
    assert (got.dtype, tuple(got.shape)) == (want.dtype, tuple(want.shape))
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["mean", "matrix_norm"])
def test_signatures(real, name):
    ours, theirs = (inspect.signature(getattr(ivy, name)).parameters for ivy in (nf.ivy, real))
    assert [(p.name, p.kind) for p in ours.values()] == [(p.name, p.kind) for p in theirs.values()]


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_mean(both, form):
    for axis in (None, 1, (0, -1)):
        compare(both, form, "mean", axis=axis)
        compare(both, form, "mean", axis=axis, keepdims=True, dtype="float64")


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_matrix_norm(both, form):
    for order in MATRIX_ORDERS:
        compare(both, form, "matrix_norm", ord=order)
        compare(both, form, "matrix_norm", ord=order, axis=(0, 2), keepdims=True, dtype="float64")


@pytest.mark.parametrize("to_apply", [True, False])
@pytest.mark.parametrize("prune_unapplied", [True, False])
def test_choosing_leaves(both, to_apply, prune_unapplied):
    def leaves(ivy):
        x = ivy.array(sample())
        means = ivy.Container(a=x, n={"p": x[0], "q": x[1]}).mean(
            axis=0,
            key_chains=["a", "n/q"],
            to_apply=to_apply,
            prune_unapplied=prune_unapplied,
        )
        return {chain: np.asarray(leaf.data) for chain, leaf in means.cont_to_iterator()}

    want, got = map(leaves, both)
    assert got.keys() == want.keys()
    for chain, leaf in got.items():
        np.testing.assert_allclose(leaf, want[chain], rtol=1e-6, strict=True)
