"""Result types, shapes and errors are NumPy's, checked against NumPy itself."""

import warnings

import numpy as np
import pytest

import ndfold as nf
from harness.dtypes import BF16, DTYPES, F32, I32
from harness.op_table import OPS as ALL_OPS, index

OPS = [op for op in ALL_OPS if op.function or hasattr(np, op.name)]
every_op = pytest.mark.parametrize("op", OPS, ids=str)


def taking(option):
    return [op for op in OPS if op.takes(option)]


def behaviour(library, op, x, **options):
    """The result's type, dtype and shape, or the exception's type."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if library is np else "error")
        try:
            result = op.call(library, x, **options)
        except (TypeError, ValueError) as error:
            return type(error)
    return type(result), result.dtype, result.shape


def assert_like_numpy(op, x, **options):
    assert behaviour(nf, op, x, **options) == behaviour(np, op, x, **options), (x.shape, options)


@every_op
def test_result_types_and_shapes(op):
    axes = [None, 0, -1, np.int8(1)] + ([] if op.result_dtype is index else [(0, 2), (1,)])
    for dtype in set(DTYPES) - {BF16}:
        for axis in axes:
            for keepdims in (False, True):
                assert_like_numpy(op, np.ones((2, 3, 4), dtype), axis=axis, keepdims=keepdims)


@every_op
@pytest.mark.parametrize("axis", [2, -3])
def test_bad_axis(op, axis):
    assert_like_numpy(op, np.ones((2, 3)), axis=axis)


@pytest.mark.parametrize("op", [op for op in OPS if op.result_dtype is not index], ids=str)
@pytest.mark.parametrize("axis", [(0, 0), (0, -2), (0, 2), (0, 1.0)], ids=repr)
def test_bad_axis_tuple(op, axis):
    assert_like_numpy(op, np.ones((2, 3)), axis=axis)


@every_op
@pytest.mark.parametrize("axis", [None, 0, -1, 1])
def test_axis_of_a_zero_dimensional_array(op, axis):
    assert_like_numpy(op, np.array(2.0), axis=axis)


@every_op
@pytest.mark.parametrize("shape", [(0, 3), (0, 0)], ids=str)
def test_empty_input(op, shape):
    for axis in (None, 0, 1):
        assert_like_numpy(op, np.ones(shape), axis=axis)


@every_op
def test_slices_of_nan(op):
    assert_like_numpy(op, np.array([[np.nan, np.nan], [1, np.inf]]), axis=1)


@pytest.mark.parametrize("op", [op for op in taking("out") if not op.function], ids=str)
def test_out(op):
    x = np.ones((2, 3), F32)
    dtype = op.result_dtype(F32)
    read_only = np.broadcast_to(np.zeros((), dtype), 3)
    for out in (np.zeros(3, dtype), np.zeros(2, dtype), np.zeros((1, 3), dtype), read_only):
        assert_like_numpy(op, x, axis=0, out=out)
    assert_like_numpy(op, x, out=np.zeros((), dtype))


@pytest.mark.parametrize("op", taking("where"), ids=str)
def test_where(op):
    x = np.ones((2, 3), F32)
    initial = {"initial": 0} if op.takes("initial") else {}
    for where in ([True, False, True], True, False, np.ones(2, bool), np.ones((4, 2, 3), bool)):
        assert_like_numpy(op, x, axis=0, where=where, **initial)
    assert_like_numpy(op, x, axis=0, where=np.ones(3, bool))
    assert_like_numpy(op, x, axis=0, where=np.ones(3, I32), **initial)


@pytest.mark.parametrize("op", taking("correction"), ids=str)
def test_ddof_and_correction_together(op):
    assert_like_numpy(op, np.ones(3), ddof=1, correction=1)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("sum", (1, F32, None, True, 5, [True, False, True])),
        ("nansum", (1, F32, None, True, 5, [True, False, True])),
        ("mean", (1, F32, None, True)),
        ("var", (1, F32, None, 1, True)),
        ("nanstd", (1, F32, None, 1, True)),
        ("max", (1, None, True, 5, [True, False, True])),
        ("argmin", (1, None)),
        ("any", (1, None, True)),
        ("count_nonzero", (1,)),
    ],
)
def test_positional_arguments(name, arguments):
    x = np.array([[1.0, 2, 3], [8, 6, 4]])
    got, want = (getattr(library, name)(x, *arguments) for library in (nf, np))
    np.testing.assert_array_equal(got, want, strict=True)
