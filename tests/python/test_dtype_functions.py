"""Questions about dtypes, and what the namespace says about itself."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import ndfold as nf

NUMPYS = [dtype for dtype in nf.DType if dtype is not nf.bfloat16]
KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating"]
KINDS += ["complex floating", "numeric", ("bool", "complex floating")]


@pytest.mark.parametrize("dtype", nf.DType)
def test_a_dtype_equals_numpys(dtype):
    theirs = np.dtype(dtype)
    assert dtype == theirs
    assert theirs == dtype
    assert dtype == theirs.type
    assert dtype == dtype.name
    assert {theirs: 1}[dtype] == 1
    assert [other for other in nf.DType if other == theirs] == [dtype]
    for other in (None, dtype.value, "nonsense", object, np.floating):
        assert dtype != other


def test_promotion_and_casting_are_numpys():
    for a, b in itertools.product(NUMPYS, repeat=2):
        assert nf.result_type(a, nf.empty(0, b)) == np.result_type(a.dtype, b.dtype)
        for casting in ("no", "equiv", "safe", "same_kind", "unsafe"):
            assert nf.can_cast(a, b, casting) == np.can_cast(a.dtype, b.dtype, casting)
    for a, other in itertools.product(NUMPYS, (True, 300, 1.0, 1j, np.float64(1), float, "i2")):
        assert nf.result_type(a, other) == np.result_type(a.dtype, other)
    assert nf.result_type(nf.bfloat16, nf.float16) is nf.float32


@pytest.mark.parametrize("dtype", nf.DType)
def test_limits(dtype):
    if dtype.dtype.kind in "iu":
        got, want = nf.iinfo(nf.empty(0, dtype)), np.iinfo(dtype.dtype)
        assert (got.dtype, got.bits, got.min, got.max) == (dtype, want.bits, want.min, want.max)
    elif dtype is not nf.bool:
        got, want = nf.finfo(dtype), ml_dtypes.finfo(dtype.dtype)
        assert (got.dtype, got.bits, got.nmant) == (want.dtype, want.bits, want.nmant)
        for name in ("eps", "max", "min", "tiny", "smallest_normal", "smallest_subnormal"):
            assert type(getattr(got, name)) is float
            assert getattr(got, name) == float(getattr(want, name))


def test_kinds():
    for dtype, kind in itertools.product(NUMPYS, KINDS):
        assert nf.isdtype(dtype, kind) == np.isdtype(dtype.dtype, kind)
    assert nf.isdtype(nf.bfloat16, "real floating")
    assert nf.isdtype(nf.int8, (nf.bool, nf.int8))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp: xp.finfo(xp.int8),
        lambda xp: xp.iinfo(xp.float32),
        lambda xp: xp.iinfo(xp.bool),
        lambda xp: xp.isdtype(xp.int8, "whole"),
        lambda xp: xp.result_type(),
        lambda xp: xp.result_type([1]),
        lambda xp: xp.can_cast(1, xp.int8),
        lambda xp: xp.can_cast(xp.int8, xp.int8, "lossless"),
        lambda xp: xp.asarray(1).__array_namespace__(api_version="2019.12"),
    ],
)
def test_errors_are_of_numpys_type(call):
    with pytest.raises((TypeError, ValueError)) as numpys:
        call(np)
    with pytest.raises(numpys.type):
        call(nf)


def test_the_namespace():
    assert nf.asarray(1).__array_namespace__(api_version=nf.__array_api_version__) is nf
    ours, numpys = nf.__array_namespace_info__(), np.__array_namespace_info__()
    assert ours.default_dtypes() == numpys.default_dtypes()
    for kind in (None, *KINDS):
        assert ours.dtypes(kind=kind) == numpys.dtypes(kind=kind)
    assert ours.devices()[0] == ours.default_device() == nf.asarray(1).device
    assert (nf.pi, nf.e, nf.inf, nf.newaxis) == (np.pi, np.e, np.inf, None)
