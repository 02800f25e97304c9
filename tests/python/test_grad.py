"""`grad`, `value_and_grad` and `vjp`: their arguments, nesting and errors."""

from collections import OrderedDict, namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ndfold as nf

X = np.array([1.0, 2, 3])
Pair = namedtuple("Pair", "first second")


def test_the_kind_of_the_argument_comes_back():
    cube = nf.value_and_grad(lambda x: nf.sum(x**3))
    assert [type(part) for part in cube(X)] == [np.float64, np.ndarray]
    assert [type(part) for part in cube(nf.asarray(X))] == [nf.Tensor, nf.Tensor]
    assert cube(2.0) == (8, 12)
    assert cube(np.float32(2))[1].dtype == np.float32


def test_nested_arguments_give_nested_gradients():
    def loss(p):
        return nf.sum(p["w"][0] * p["pair"].first) + p["ordered"]["b"] ** 2

    nest = {"w": [X, 2 * X], "pair": Pair(5.0, None), "ordered": OrderedDict(b=3.0)}
    got = nf.grad(loss)(nest)
    assert [w.tolist() for w in got["w"]] == [[5, 5, 5], [0, 0, 0]]
    assert (got["pair"], type(got["pair"])) == ((6, None), Pair)
    assert (got["ordered"], type(got["ordered"])) == ({"b": 6}, OrderedDict)


def test_argnums_and_other_arguments():
    def f(a, label, b, *, power):
        assert label == {"any": "thing"}
        return a * b**power

    label = {"any": "thing"}
    assert nf.grad(f, -1)(2.0, label, 3.0, power=2) == 12
    assert nf.grad(f, (2, 0))(2.0, label, 3.0, power=2) == (12, 9)
    assert nf.grad(f, [0])(2.0, label, 3, power=2) == (9,)


def test_has_aux():
    def f(x):
        return nf.sum(x * x), {"top": nf.argmax(x), "name": "squares"}

    gradient, aux = nf.grad(f, has_aux=True)(X)
    assert (gradient.tolist(), aux) == ([2, 4, 6], {"top": 2, "name": "squares"})
    assert nf.value_and_grad(f, has_aux=True)(X)[0] == (14, aux)
    value, pull_back, again = nf.vjp(f, X, has_aux=True)
    assert (value, pull_back(2.0)[0].tolist(), again) == (14, [4, 8, 12], aux)


def test_vjp():
    value, pull_back = nf.vjp(
        lambda x, s: {"scaled": x * s, "top": (nf.max(x), nf.argmax(x))}, X, 2.0
    )
    assert (value["scaled"].tolist(), value["top"]) == ([2, 4, 6], (3, 2))
    by_x, by_s = pull_back({"top": (10.0, None), "scaled": np.array([1.0, 0, 1])})
    assert (by_x.tolist(), by_s) == ([2, 0, 12], 4)
    assert pull_back({"scaled": None, "top": (1.0, None)})[0].tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="nested as"):
        pull_back(X)
    with pytest.raises(ValueError, match=r"shape \(2,\).*shape \(3,\)"):
        pull_back({"scaled": X[:2], "top": (None, None)})


def test_vjp_calls_the_function_once():
    rng = np.random.default_rng(0)
    value, pull_back = nf.vjp(lambda x: x * rng.random(3), np.ones(3))
    for _ in range(2):
        np.testing.assert_array_equal(pull_back(np.ones(3))[0], value)


def test_vjp_takes_a_list_as_a_cotangent():
    assert nf.vjp(nf.square, X)[1]([1, 0, 1])[0].tolist() == [2, 0, 6]


def test_gradients_are_new_and_writable():
    first, second = nf.grad(lambda a, b: nf.sum(a + b), (0, 1))(X, X)
    first += 1
    assert (first.tolist(), second.tolist()) == ([2, 2, 2], [1, 1, 1])
    (same,) = nf.vjp(lambda x: x, X)[1](X)
    assert not np.shares_memory(same, X)


def test_a_result_that_ignores_its_argument():
    assert nf.value_and_grad(lambda _: 2.0)(1.0) == (2, 0)


def test_gradients_nest_and_keep_their_variables_apart():
    f = nf.exp
    for _ in range(4):
        f = nf.grad(f)
    assert f(0.0) == 1
    assert nf.grad(lambda x: x * nf.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert nf.grad(lambda x: x * nf.grad(lambda y: x * y)(2.0))(3.0) == 6


def test_captured_arrays_are_read_as_they_were_when_used():
    def f(x):
        factor = nf.ones(3)
        first = x * factor
        factor += 1
        return nf.sum(first + x * factor)

    assert nf.grad(f)(X).tolist() == [3, 3, 3]


def test_a_numpy_buffer_may_be_reused_while_recording():
    def f(x):
        buffer, total = np.empty(3), 0
        for i in range(3):
            buffer[:] = i
            total += nf.sum(x * buffer)
        return total

    assert nf.grad(f)(X).tolist() == [3, 3, 3]


def test_a_long_chain():
    def f(x):
        for _ in range(3000):
            x = x * 1.0 + 1
        return x

    assert nf.value_and_grad(f)(0.0) == (3000, 1)


def test_threads_record_at_once():
    shared = nf.compile(nf.grad(lambda x, power: nf.sum(x**power)))

    def work(power):
        return all(
            f(X, power).tolist() == (power * X ** (power - 1)).tolist()
            for _ in range(50)
            for f in (shared, nf.grad(lambda x, power: nf.sum(x**power)))
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, [1, 2, 3, 4] * 2))


def assign(x):
    x[0] = 0
    return x.sum()


@pytest.mark.parametrize(
    ("f", "argument", "error", "message"),
    [
        (lambda x: x if x > 0 else -x, 1.0, TypeError, "branch.*ndfold.where"),
        (float, 1.0, TypeError, "recorded tensor"),
        (np.sin, 1.0, TypeError, "ndfold's functions"),
        (lambda x: x[x > 1].sum(), X, ValueError, "unknown.*where"),
        (assign, X, ValueError, "in place"),
        (lambda x: nf.sum(x, out=np.empty(())), X, ValueError, "in place"),
        (nf.square, X, TypeError, r"scalar.*\(3,\).*sum.*vjp"),
        (nf.argmax, X, TypeError, "scalar.*int64"),
        (nf.sum, X + 1j, TypeError, "real.*complex128"),
        (nf.minmax, X, TypeError, "tuple.*has_aux"),
        (lambda _: None, X, TypeError, "NoneType"),
        (nf.sum, np.arange(3), TypeError, "int64.*cast"),
        (nf.sum, 3, TypeError, "int64.*cast"),
        (nf.sum, {"name": "x"}, TypeError, "no gradient by a str"),
        (lambda x: nf.histogram(x)[1].sum(), X, TypeError, "histogram.*no derivative"),
        (lambda x: nf.cross_entropy(x, 3), X, IndexError, "3"),
        (lambda x: 1 // 0 * x, 1.0, ZeroDivisionError, "zero"),
    ],
)
@pytest.mark.parametrize("wrap", [lambda f: f, nf.compile], ids=["eager", "compiled"])
def test_errors_say_what_to_do(f, argument, error, message, wrap):
    with pytest.raises(error, match=message):
        wrap(nf.grad(f))(argument)
    assert nf.sum(X) == 6


def test_bad_options():
    with pytest.raises(TypeError, match=r"argnums has 1.*1 positional"):
        nf.grad(nf.sum, 1)(X)
    with pytest.raises(ValueError, match="twice"):
        nf.grad(nf.sum, (0, -1))(X)
    with pytest.raises(ValueError, match="'shared', 'first' or 'each'"):
        nf.grad(nf.sum, ties="last")
    with pytest.raises(TypeError, match="pair"):
        nf.grad(nf.sum, has_aux=True)(X)
    with pytest.raises(TypeError, match="expected a function"):
        nf.grad(X)
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested more than"):
        nf.grad(nf.sum)(endless)


def test_a_recorded_tensor_must_not_escape():
    kept = []
    nf.grad(lambda x: kept.append(x) or nf.sum(x))(X)
    assert repr(kept[0]) == "Tensor(..., shape=(3,), dtype=float64)"
    uses = [nf.sum, np.asarray, lambda x: nf.grad(lambda y: nf.sum(x * y))(X), nf.compile(nf.sum)]
    for use in [*uses, nf.grad(nf.sum), nf.compile(lambda x: x), lambda x: nf.compile(lambda: x)()]:
        with pytest.raises((ValueError, TypeError), match=r"escaped.*return it"):
            use(kept[0])
