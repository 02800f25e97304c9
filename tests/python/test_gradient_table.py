"""Every op's first and second derivatives against finite differences, and against torch's."""

import numpy as np
import pytest

import ndfold as nf
from harness.compare import assert_same_bits
from harness.gradient_table import (
    CASES,
    INNER,
    RUN_NAMES,
    RUNS,
    STEPWISE,
    listed,
    paired,
    random_like,
)
from ndfold._ndfold_core import op_names

every_run = pytest.mark.parametrize(("case", "dtype"), RUNS, ids=RUN_NAMES)
STEP = 2e-6


def loss_of(function, arguments, seed):
    results = listed(function(*map(nf.asarray, arguments)))
    cotangents = random_like(results, seed)
    return (lambda *xs: paired(cotangents, listed(function(*map(nf.asarray, xs))))), cotangents


def gradient_of(loss, arguments):
    return nf.grad(loss, range(len(arguments)))


def check_by_differences(loss, arguments):
    gradients = gradient_of(loss, arguments)(*arguments)
    for i, (x, gradient) in enumerate(zip(arguments, gradients, strict=True)):
        assert (gradient.shape, gradient.dtype) == (x.shape, x.dtype)
        for seed in range(2):
            (direction,) = random_like([x], "direction", i, seed)
            ahead, behind = (
                float(loss(*arguments[:i], x + step * direction, *arguments[i + 1 :]))
                for step in (STEP, -STEP)
            )
            slope = np.vdot(gradient, direction).real
            assert slope == pytest.approx((ahead - behind) / (2 * STEP), rel=1e-6, abs=1e-7)


def test_every_op_has_a_record():
    assert {case.op for case in CASES} | {*STEPWISE.split(), *INNER.split()} == set(op_names())


@every_run
def test_first_derivative(case, dtype):
    arguments = case.arguments(dtype)
    check_by_differences(loss_of(case.ours, arguments, "first")[0], arguments)


@every_run
def test_second_derivative(case, dtype):
    arguments = case.arguments(dtype)
    linear, _ = loss_of(case.ours, arguments, "first")
    # Squaring makes the cotangents depend on the arguments too.
    gradient = gradient_of(lambda *xs: linear(*xs) ** 2 / 10, arguments)
    second, _ = loss_of(gradient, arguments, "second")
    if case.twice:
        check_by_differences(second, arguments)
    else:
        with pytest.raises(TypeError, match="only a first derivative"):
            nf.grad(second)(*arguments)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.op)
def test_float32_is_near_float64_and_compiles_to_the_same_bits(case):
    narrow = case.arguments(np.float32)
    wide = [x.astype(np.float64) for x in narrow]
    gradient = gradient_of(loss_of(case.ours, narrow, "first")[0], narrow)
    compiled = nf.compile(gradient)(*narrow)
    for got, again, want in zip(gradient(*narrow), compiled, gradient(*wide), strict=True):
        assert got.dtype == np.float32
        assert_same_bits(again, got)
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("case", "dtype"),
    [
        pytest.param(*run, id=name)
        for run, name in zip(RUNS, RUN_NAMES, strict=True)
        if run[0].theirs
    ],
)
def test_agrees_with_torch(case, dtype):
    torch = pytest.importorskip("torch")
    arguments = case.arguments(dtype)
    loss, cotangents = loss_of(case.ours, arguments, "first")
    leaves = [torch.tensor(x, requires_grad=True) for x in arguments]
    results = listed(case.theirs(torch, *leaves))
    wanted = torch.autograd.grad(
        results, leaves, [*map(torch.tensor, cotangents)], allow_unused=True
    )
    assert wanted[0] is not None
    for got, want in zip(gradient_of(loss, arguments)(*arguments), wanted, strict=True):
        if want is not None:
            np.testing.assert_allclose(got, want.numpy(force=True), rtol=1e-11, atol=1e-13)
