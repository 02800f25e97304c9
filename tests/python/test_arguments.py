"""How Python arguments are read: signatures, spellings and the errors for wrong types."""

import inspect
import math

import ml_dtypes
import numpy as np
import pytest

import ndfold as nf

X = np.arange(6).reshape(2, 3)
REDUCTIONS = ["sum", "mean", "var", "std", "min", "max", "argmin", "argmax"]
REDUCTIONS += [f"nan{name}" for name in REDUCTIONS] + ["any", "all", "count_nonzero"]


def parameters(function):
    return [(p.name, p.kind) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", REDUCTIONS)
def test_signatures_are_numpys(name):
    added = [("weights", inspect.Parameter.KEYWORD_ONLY)] if name.endswith(("var", "std")) else []
    assert parameters(getattr(nf, name)) == parameters(getattr(np, name)) + added


def test_vector_norm_extends_numpys_signature():
    from ndfold.linalg import vector_norm

    numpys = parameters(np.linalg.vector_norm)
    assert parameters(vector_norm)[: len(numpys)] == numpys


def test_every_public_function_is_documented():
    public = [getattr(nf, name) for name in nf.__all__]
    assert [item for item in public if callable(item) and not item.__doc__] == []


@pytest.mark.parametrize(
    "spelling", [nf.float32, np.float32, np.dtype("float32"), "float32", "f4", "single"], ids=repr
)
def test_spellings_of_a_dtype(spelling):
    assert nf.sum(X, dtype=spelling).dtype == np.float32


@pytest.mark.parametrize("spelling", [float, int, bool, "bfloat16", ml_dtypes.bfloat16], ids=repr)
def test_python_types_and_bfloat16(spelling):
    assert nf.sum(X, dtype=spelling).dtype == np.dtype(spelling)


def test_spellings_of_an_axis():
    for axis in (np.int8(1), np.array(1), (np.uint64(1),), -1):
        assert nf.sum(X, axis).tolist() == [3, 12]


def test_spellings_of_where():
    assert [nf.sum(X, where=w) for w in (True, np.True_, False, [True, False, True])] == [
        15,
        15,
        0,
        10,
    ]


def test_initial_keeps_every_digit():
    assert nf.max(X, initial=2**62 + 1) == 2**62 + 1
    assert nf.max(X.astype(np.uint64), initial=2**64 - 1) == 2**64 - 1
    assert nf.max(X.astype(float), initial=2.0**80) == 2.0**80
    assert nf.sum(X, initial=np.array(5, ">i2")) == 20
    assert nf.min(X.astype(float), initial=-math.inf) == -math.inf


def test_correction_is_ddof():
    assert nf.var([1, 2, 6], correction=1) == nf.var([1, 2, 6], ddof=1) == 7
    with pytest.raises(ValueError, match=r"^nanstd: .*ddof.*correction"):
        nf.nanstd(X, ddof=1, correction=1)


def test_describe_keeps_the_order_asked_for():
    assert list(nf.describe(X)) == ["count", "mean", "std", "min", "max"]
    assert list(nf.describe(X, iter(["max", "sum"])).items()) == [("max", 5), ("sum", 15)]
    assert nf.describe(X, "mean") == {"mean": 2.5}


def test_describe_skips_and_rounds():
    x = np.array([1, np.nan, 2, np.inf, 2], np.float16)
    assert nf.describe(x, "count", skip="nan") == {"count": 4}
    mean = nf.describe(x, "mean", skip="nonfinite", round_to=float)["mean"]
    assert (mean.dtype, mean) == (np.float64, 5 / 3)


@pytest.mark.parametrize(
    ("arguments", "error", "value"),
    [
        ({"axis": 1.0}, TypeError, "1.0"),
        ({"axis": True}, TypeError, "True"),
        ({"axis": [0, 1]}, TypeError, "[0, 1]"),
        ({"axis": (0, "a")}, TypeError, "'a'"),
        ({"axis": 2**70}, OverflowError, str(2**70)),
        ({"axis": 2}, np.exceptions.AxisError, "2"),
        ({"axis": (0, 0)}, ValueError, "0"),
        ({"dtype": "float33"}, TypeError, "float33"),
        ({"dtype": object}, TypeError, "object"),
        ({"initial": "1"}, TypeError, "'1'"),
        ({"initial": 1j}, TypeError, "complex128"),
        ({"initial": [1, 2]}, ValueError, "[1, 2]"),
        ({"initial": 2**63}, OverflowError, str(2**63)),
        ({"initial": 2**70}, OverflowError, str(2**70)),
        ({"initial": -1, "dtype": "uint8"}, OverflowError, "uint8"),
        ({"out": [0]}, TypeError, "list"),
        ({"out": np.zeros(5)}, ValueError, "(5,)"),
    ],
    ids=repr,
)
def test_errors_name_the_op_and_the_value(arguments, error, value):
    with pytest.raises(error, match=r"^sum: ") as caught:
        nf.sum(X, **arguments)
    assert value in str(caught.value)


def test_errors_of_the_other_attributes():
    with pytest.raises(TypeError, match=r"^var: ddof .*'1'"):
        nf.var(X, ddof="1")
    with pytest.raises(ValueError, match=r"^vector_norm: ord .*'fro'"):
        nf.linalg.vector_norm(X, ord="fro")
    with pytest.raises(ValueError, match=r"^describe: skip .*'inf'"):
        nf.describe(X, skip="inf")
    with pytest.raises(TypeError, match=r"^describe: a statistic .*3"):
        nf.describe(X, ["mean", 3])
    with pytest.raises(ValueError, match=r"^describe: .*median"):
        nf.describe(X, ["median"])


def test_an_integer_initial_past_64_bits_needs_a_floating_result():
    assert nf.sum(np.full(2, 2.0**69), initial=2**70) == 2.0**71
    with pytest.raises(OverflowError, match=f"^max: initial {2**70} "):
        nf.max(np.arange(3), initial=2**70)


def test_keepdims_must_be_a_flag():
    assert nf.sum(np.ones(3), keepdims=np.True_).shape == (1,)
    with pytest.raises(TypeError, match=r"^sum: .*keepdims.*'no'"):
        nf.sum(np.ones(3), keepdims="no")


def test_a_dtype_class_names_its_dtype():
    assert nf.sum(np.ones(3), dtype=np.dtypes.Float32DType).dtype == np.float32


def test_a_broadcast_out_is_refused():
    out = np.lib.stride_tricks.as_strided(np.zeros(1), (3,), (0,))
    with pytest.raises(ValueError, match=r"^sum: out is broadcast along axis 0"):
        nf.sum(np.ones((2, 3)), axis=0, out=out)
