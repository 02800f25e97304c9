"""Python's operators on Tensors."""

import operator

import numpy as np
import pytest

import ndfold as nf

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
X = np.array([[1, 2, 3], [4, 5, 6]], np.int16)


def assert_tensor(got, want):
    assert type(got) is nf.Tensor
    np.testing.assert_array_equal(np.asarray(got), want, strict=True)


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS)
@pytest.mark.parametrize("other", [2, True, np.int32(2), np.uint8([3, 2, 1]), [[2], [1]]], ids=repr)
def test_a_tensor_on_either_side_gives_a_tensor(name, other):
    function = getattr(operator, f"__{name}__")
    assert_tensor(function(nf.asarray(X), other), function(X, other))
    assert_tensor(function(other, nf.asarray(X)), function(other, X))


def test_numpys_floats_are_not_weak():
    x = X.astype(np.float16)
    for number in (2.0, np.float32(2), np.float64(2), 2j):
        assert_tensor(number * nf.asarray(x), number * x)
        assert_tensor(nf.asarray(x) * number, x * number)


@pytest.mark.parametrize("function", [operator.neg, operator.pos, operator.invert, abs])
def test_unary(function):
    assert_tensor(function(nf.asarray(X - 3)), function(X - 3))


def test_divmod():
    for got, want in zip(divmod(nf.asarray(X), 4), divmod(X, 4), strict=True):
        assert_tensor(got, want)
    for got, want in zip(divmod(-7, nf.asarray(X)), divmod(-7, X), strict=True):
        assert_tensor(got, want)


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE)
def test_in_place_forms_write_to_the_same_memory(name):
    function = getattr(operator, f"__i{name}__")
    memory = X.astype(np.float32 if name == "truediv" else np.int16)
    want = function(memory.copy(), X[0])
    tensor = nf.asarray(memory)
    assert function(tensor, X[0]) is tensor
    assert memory.tolist() == want.tolist()


def test_an_ndarray_stays_itself_in_place():
    x = same = X.copy()
    x += nf.asarray(X)
    assert x is same
    assert x.tolist() == (2 * X).tolist()


def test_in_place_forms_keep_the_kind_and_the_shape():
    tensor = nf.array(X)
    with pytest.raises(TypeError, match="float64"):
        tensor += 0.5
    with pytest.raises(ValueError, match="shape"):
        tensor += np.ones((4, 2, 3), np.int16)
    assert tensor.tolist() == X.tolist()


@pytest.mark.parametrize("other", [None, "text", {1}, object(), np.ndarray], ids=type)
def test_unrelated_types_are_left_to_python(other):
    tensor = nf.asarray(X)
    assert (tensor == other) is False
    assert (tensor != other) is True
    for function in (operator.add, operator.iadd, operator.lt):
        with pytest.raises(TypeError, match="supported"):
            function(tensor, other)


def test_a_tensor_has_no_hash():
    with pytest.raises(TypeError, match="unhashable"):
        hash(nf.asarray(1))


def test_numpys_other_ufuncs_read_and_write_tensors():
    tensor = nf.asarray(X)
    assert np.hypot(tensor, 2).tolist() == np.hypot(X, 2).tolist()
    assert np.multiply.reduce(tensor, axis=1).tolist() == [6, 120]
    out = nf.zeros(X.shape)
    np.add(tensor, 1, out=out, where=tensor > 4)
    assert out.tolist() == [[0, 0, 0], [0, 6, 7]]
