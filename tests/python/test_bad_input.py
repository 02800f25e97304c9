"""Bad input raises the exception that NumPy users expect, naming the op and the value."""

import numpy as np
import pytest
from numpy.exceptions import AxisError

import ndfold as nf
from harness.op_table import OPS, taking

X = np.ones((2, 3), np.float32)


def raises(error, op, value):
    name = (op.function or op.name).removeprefix("linalg.")
    return pytest.raises(error, match=rf"\b{name}\b.*{value}")


@pytest.mark.parametrize("op", OPS, ids=str)
def test_axis_out_of_range_or_repeated(op):
    with raises(AxisError, op, "-7"):
        op.call(nf, X, axis=-7)
    with raises(ValueError, op, "1"):
        op.call(nf, X, axis=(1, -1))
    with pytest.raises((AxisError, OverflowError)):
        op.call(nf, X, axis=2**64)


@pytest.mark.parametrize("op", OPS, ids=str)
def test_axis_that_is_no_integer(op):
    for axis in (1.0, "0"):
        with raises(TypeError, op, "axis"):
            op.call(nf, X, axis=axis)


@pytest.mark.parametrize("op", taking("out"), ids=str)
def test_wrong_out_is_refused_and_left_alone(op):
    out = np.zeros(5, op.result_dtype(X.dtype))
    with raises(ValueError, op, r"\(5,\)"):
        op.call(nf, X, axis=0, out=out)
    assert not out.any()
    out.flags.writeable = False
    with raises(ValueError, op, "read-only"):
        op.call(nf, X, axis=0, out=out[:3])
    with raises(TypeError, op, "list"):
        op.call(nf, X, axis=0, out=[0, 0, 0])


@pytest.mark.parametrize("op", taking("where"), ids=str)
def test_where_that_does_not_broadcast(op):
    initial = {"initial": 0} if op.takes("initial") else {}
    with raises(ValueError, op, r"\(5,\)"):
        op.call(nf, X, where=np.ones(5, bool), **initial)


@pytest.mark.parametrize("op", OPS, ids=str)
@pytest.mark.parametrize("dtype", ["object", "U3", "datetime64[s]", "i4,i4"])
def test_unsupported_input_dtype(op, dtype):
    if dtype == "datetime64[s]" and op.name.endswith(("mean", "min", "max")):
        assert op.call(nf, np.zeros(3, dtype)).astype(int) == 0
        return
    with raises(TypeError, op, ""):
        op.call(nf, np.zeros(3, dtype))


@pytest.mark.parametrize("op", taking("dtype"), ids=str)
def test_unsupported_dtype_argument(op):
    with raises(TypeError, op, "object"):
        op.call(nf, X, dtype=object)


def test_output_size_that_overflows():
    x = np.broadcast_to(np.int8(1), (2**31, 2**31))
    with pytest.raises((ValueError, OverflowError), match=r"sum.*2147483648"):
        nf.sum(x, axis=())


def test_failed_allocation():
    x = np.broadcast_to(np.float64(1), (2**55, 2))
    with pytest.raises(MemoryError, match="mean"):
        nf.mean(x, axis=1)


def test_more_than_64_dimensions():
    nested = 1.0
    for _ in range(65):
        nested = [nested]
    with pytest.raises(ValueError, match="64"):
        nf.sum(nested)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nf.linalg.vector_norm(X, dtype=np.int32), TypeError, "vector_norm.*int32"),
        (lambda: nf.var(X, dtype=np.int32), TypeError, "var.*int32"),
        (lambda: nf.var(X, ddof=np.nan), ValueError, "var.*nan"),
        (lambda: nf.argmax(X, out=np.zeros(())), TypeError, "argmax.*float64"),
        (lambda: nf.max(X[:0]), ValueError, "max"),
        (lambda: nf.nanargmin(X * np.nan), ValueError, "nanargmin.*NaN"),
        (lambda: nf.describe(X, ("mean", "mode")), ValueError, "describe.*mode"),
        (lambda: nf.describe(X, ("mean",), skip="zero"), ValueError, "describe.*zero"),
        (lambda: nf.describe(X, ("mean",), round_to=np.int8), TypeError, "describe.*int8"),
        (lambda: nf.set_num_threads(0), ValueError, "0"),
        (lambda: nf.cap_instruction_set("mmx"), ValueError, "mmx"),
    ],
)
def test_bad_option(call, error, message):
    with pytest.raises(error, match=message):
        call()
