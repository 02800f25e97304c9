"""Recording and gradients of many calls or arrays. In quadratic time these would take minutes."""

import ast
import math
import re

import numpy as np
import pytest

import ndfold as nf

N = 1000
WEIGHTS = np.arange(1.0, N + 1)


def work_in(compiled, *arguments):
    """The operands that a graph names, and the elements of the values that are no views."""
    text = compiled.graph(*arguments)
    shapes = re.findall(r"= (?!index\(|diagonal\(|reshape)\w+.* : \w+(\(.*\))", text)
    return text.count("%") + sum(math.prod(ast.literal_eval(shape)) for shape in shapes)


@pytest.mark.parametrize(
    "row",
    [
        lambda x, i: x[i],
        lambda x, i: x[i : i + 1, ::-1],
        lambda x, i: x.T[:, i],
        lambda x, i: x[np.array([i])],
        lambda x, i: nf.take(x, np.array([i]), axis=0),
        lambda x, i: (x * 1)[i],
    ],
)
def test_the_gradient_of_a_loop_over_rows(row):
    def f(x):
        return nf.sum(x) + sum(nf.sum(row(x, i)) * (i + 1) for i in range(N))

    x, gradient = np.ones((N, 4)), nf.compile(nf.grad(f))
    assert gradient(x).tolist() == np.tile(WEIGHTS[:, None] + 1, 4).tolist()
    assert work_in(gradient, x) < 100 * x.size


def test_gradients_that_meet_in_a_loop_are_summed_exactly():
    factors = [2.0**60, *[1.0] * 200, -(2.0**60)]
    pieces = nf.grad(lambda x: sum(x[: 1 : i + 1][0] * factor for i, factor in enumerate(factors)))
    assert pieces(np.ones(N))[0] == 200


def test_a_loop_over_diagonals_and_its_second_derivative():
    def f(x):
        return sum(nf.sum(nf.diagonal(x, k) ** 3) for k in range(-99, 100))

    x = np.arange(1e4).reshape(100, 100)
    assert (nf.grad(f)(x) == 3 * x**2).all()
    assert (nf.grad(lambda x: nf.sum(nf.grad(f)(x)))(x) == 6 * x).all()


def test_the_gradient_of_many_joined_arrays():
    weights = np.arange(20_000.0)
    gradient = nf.grad(lambda pieces: nf.vecdot(nf.concat(pieces), weights))
    assert np.concatenate(gradient([np.ones(1)] * weights.size)).tolist() == weights.tolist()


def test_the_gradient_of_the_norm_of_many_arrays():
    arrays = [np.ones(1, np.float32)] * 10_000
    assert set(np.concatenate(nf.grad(nf.global_norm)(arrays))) == {np.float32(0.01)}


def test_recording_a_hundred_thousand_rows():
    x = np.ones((100_000, 1))
    assert nf.compile(lambda x: nf.stack(list(x)))(x).sum() == x.size
