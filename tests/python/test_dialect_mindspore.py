"""`nf.mindspore` against MindSpore."""

import contextlib
import inspect
import operator
from types import SimpleNamespace

import numpy as np
import pytest

import ndfold as nf
from harness.differential import (
    AXES,
    AXES_OF_SCALAR,
    DTYPES,
    EMPTY,
    KINKS,
    MATRIX_ORDERS,
    SPECIAL,
    WEIGHT_SHAPES,
    Peer,
    sample,
)
from ndfold._ndfold_core import dialect_op_names

ms = pytest.importorskip("mindspore")
mnp = pytest.importorskip("mindspore.numpy")

# Beside NumPy 2, its first call of a method fails as it looks for NumPy 1. Later ones work.
with contextlib.suppress(SystemError):
    mnp.ones(4).reshape(2, 2)

# Or it queues its work, and raises in some later call.
ms.runtime.launch_blocking()

REDUCTIONS = [
    *("sum", "nansum", "mean", "nanmean", "var", "nanvar", "std", "nanstd", "amin", "nanmin"),
    *("amax", "nanmax", "ptp", "argmin", "argmax", "count_nonzero", "cumsum", "nancumsum"),
    *("cumprod", "average", "norm"),
]
OTHERS = [
    *("asarray", "array", "asfarray", "zeros", "ones", "full", "eye", "identity", "arange"),
    *("linspace", "logspace", "transpose", "expand_dims", "squeeze", "rollaxis", "swapaxes"),
    *("reshape", "ravel", "concatenate"),
]
# `mindspore.numpy` names neither bfloat16 nor the complex dtypes.
OWN_DTYPES = [dtype for dtype in DTYPES if dtype.kind in "biuf"]
NO_KERNEL = (
    "Type implicit conversion",
    "doesn't support 'Bool'",
    "Launch kernel failed",
    "Unsupported data type",
)
DEPARTURES = (
    r".* axis=np.int64\(1\): want TypeError.*, got \[",
    # It casts to `dtype` last.
    r"(mean|nanmean|nanvar|cumsum)\(.* dtype=.* want \[.*, got \[",
    # It keeps a sum or a mean in the input's dtype on the way.
    r"((nan(sum|mean|var|std)|trace)\(bool|(var|std|average)\(u?int).* want \[.*, got \[",
    # It reads memory that it has not written.
    r"sum\(float32\(0,.* axis=None: want \[.*, got \['Tensor float32\(\) \[0\.0\]'\]",
    r"(nansum|nanmean|var|std|count_nonzero)\(float32\(0,.* want \[.*, got \[",
    r"(amin|amax|ptp|argmin|argmax)\(float32\(0, 3\)\) axis=1: want \w+Error.*, got \[",
    r"nan(min|max)\(float32\(0,.* want \[.*, got ValueError",
    r"nan(min|max)\(float32\[nan, nan\].* got .*\[nan\]",
    r"(amin|amax|ptp)\(float32\[3.0, nan.* got .*\[nan\]",
    r"argmin\(float321.5\).* want \['Tensor int64.*, got \['Tensor int32",
    r"expand_dims\(.*, \[1\]\) : want TypeError.*, got \[",
    r"squeeze\(.*, 0\) : want \[.*, got ValueError",
    r"nan(var|std)\(float32\[-?inf.* got .*\[nan\]",
    r"arg(min|max)\(float32\[nan, 1.0, 3.0\]\) .* want .*\[0\]",
    r"arg(min|max)\(float321.5\) axis=1: .* got ValueError",
    r"average\(.* axis=\(\): want IndexError.*, got \[",
    # It spreads a single weight, but divides by that weight alone.
    r"average\(.*, -?1, float32\[1.5\]\) : want \[.*, got ValueError",
)


class MindSporePeer(Peer):
    """Each side has its own kind of Tensor, and its own gradient call."""

    def _is_close(self, got, want):
        is_tensor = isinstance(got, nf.mindspore.Tensor)
        return is_tensor and super()._is_close(got.asnumpy(), self.to_numpy(want))

    def _compare(self, call, description):
        def waiting(module):
            # Some errors come only when a result is read, and then once more in the next call.
            with contextlib.suppress(Exception):
                mnp.ones(1).sum().asnumpy()
            results = call(module)
            for result in results if isinstance(results, tuple | list) else [results]:
                self.to_numpy(result)
            return results

        super()._compare(waiting, description)

    def compare_gradient(self, name, x, *args):
        def call(module):
            function = getattr(module, name)
            if module is self.real:
                return ms.grad(lambda v: function(v, *args).sum())(ms.Tensor(x))
            return nf.grad(lambda v: function(v, *args).sum())(nf.mindspore.Tensor(x))

        self._compare(call, f"gradient of {name}({x.tolist()}, {args})")


@pytest.fixture
def peer():
    return MindSporePeer(
        mnp,
        nf.mindspore.numpy,
        ms.Tensor,
        lambda x: np.asarray(x.asnumpy() if hasattr(x, "asnumpy") else x),
        lambda dtype: getattr(ms, dtype.name),
        lacks_kernel=lambda error: any(words in str(error) for words in NO_KERNEL),
        departures=DEPARTURES,
    )


def test_signatures_and_names():
    rows = [name for name in dialect_op_names() if name.startswith("mindspore.numpy.")]
    for name in [*OTHERS, *{name.split(".")[2].partition("(")[0] for name in rows}]:
        ours, theirs = (inspect.signature(getattr(m, name)) for m in (nf.mindspore.numpy, mnp))
        assert list(ours.parameters) == list(theirs.parameters)
    assert nf.mindspore.numpy.numeric_types == mnp.numeric_types
    for name in [*mnp.numeric_types, "uint", "pi", "inf", "nan", "PINF", "NINF"]:
        assert str(getattr(nf.mindspore.numpy, name)) == str(getattr(mnp, name)).lower()
    for name in ("GRAPH_MODE", "PYNATIVE_MODE"):
        assert getattr(nf.mindspore.context, name) == getattr(ms.context, name)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_dtypes_axes_and_special_values(peer, name):
    for dtype in OWN_DTYPES:
        peer.compare(name, sample(dtype), axis=1)
    for axis in AXES:
        peer.compare(name, sample(), axis=axis)
    for axis in AXES_OF_SCALAR:
        peer.compare(name, sample(shape=()), axis=axis)
    for shape, axis in EMPTY:
        peer.compare(name, sample(shape=shape), axis=axis)
    for values in [*SPECIAL, np.float32([np.nan, 1, 3])]:
        peer.compare(name, values, axis=0)
    peer.compare(name, sample(), axis=1, keepdims=True)
    peer.assert_agreement()


def test_options(peer):
    x = sample()
    for name in ("sum", "nansum", "mean", "nanmean", "nanvar", "nanmax", "cumsum", "cumprod"):
        for dtype in map(np.dtype, ("float16", "float64")):
            peer.compare(name, x, 1, dtype=dtype)
    for name in ("sum", "mean", "cumsum"):
        peer.compare(name, np.float32([0.6, 0.6, 1.9]), dtype=np.dtype("int32"))
        peer.compare(name, [[1, 2], [3, 5]] if name != "cumsum" else np.int32([1, 2]), 0)
    for ddof in (1, 0.5):
        peer.compare("var", x, (0, 2), ddof, True)
    peer.compare("nanstd", SPECIAL[1], None, None, 1)
    peer.compare("sum", x, 1, None, True, 2.5)
    peer.compare("amax", x, 1, False, 1.25, x < 1.5)
    peer.compare("amin", x, where=x < 1.5)
    for weights in (None, x, x[0, :, 0]):
        peer.compare("average", x, 1, weights, True)
    for shape in WEIGHT_SHAPES:
        for axis in (None, 1, -1):
            peer.compare("average", x, axis, sample(shape=shape))
    peer.compare("average", np.int32([1, 2]), 0, np.int32([1, 3]))
    peer.compare("average", np.float32([0, 0]), 0, np.float32([1, -1]))
    for dtype in OWN_DTYPES:
        peer.compare("trace", sample(dtype), 1, -2, -1)
    for options in [(4,), (4, (0, 2)), ([0.0, 1.0, 3.0],), (4, None, None, True)]:
        peer.compare("histogram", x, *options)
    for order in [*MATRIX_ORDERS, None, 0, 3, "max"]:
        for axis in (None, 1, (2, 0)):
            peer.compare("norm", x, order, axis, True)
    peer.assert_agreement()


def test_conversion(peer):
    tensor = ms.Tensor(np.float64([1.5, 2]))
    for name in ("asarray", "array", "asfarray"):
        for given in (1, 2.5, True, [[1, 2]], (1, 2.5), [], [tensor, tensor], tensor, {1}, "a"):
            peer.compare(name, given)
        peer.compare(name, [np.ones(2), np.zeros(2)])
        peer.compare(name, [[1], [1, 2]])
        for dtype in (int, float, bool, "int", "uint", "Float16", np.int8, ms.float64, "real"):
            peer.compare(name, [0, 2.5], dtype)
    peer.compare("array", [1, 2], ndmin=3)
    peer.assert_agreement()


def test_creation(peer):
    for shape in (3, (2, 3), [2], (), (0, 2), -1, 2.0, (2, 1.5), np.int32([2, 3])):
        peer.compare("zeros", shape)
        peer.compare("ones", shape, "int16")
    for fill in (1, 2.5, True, [1, 2, 3], [1, 2], np.float64([1, 2, 3]), "a"):
        peer.compare("full", (2, 3), fill)
    peer.compare("full", 2, 2.5, int)
    for arguments in [(3,), (2, 4, 1), (3, 2, -1, int), (2, 2, 5), (0,), (-1,), (2.0,)]:
        peer.compare("eye", *arguments)
    for n in (3, 2.0):
        peer.compare("identity", n)
    for arguments in [(5,), (2.5,), (1, 7), (1, 7, 2), (7, 1, -1.5), (0, 4, 1, "float16")]:
        peer.compare("arange", *arguments)
    peer.compare("arange", start=10)
    peer.compare("arange", 5, step=2)
    for name in ("linspace", "logspace"):
        for num in (5, 1, 0, -1, 2.5):
            peer.compare(name, 0, 2, num)
        for options in ({"endpoint": False}, {"endpoint": 1}, {"dtype": "float16"}, {"axis": 3}):
            peer.compare(name, 0, 2, 5, **options)
        peer.compare(name, [0, 1], np.float32([[2], [3]]), 3, axis=-1)
    peer.compare("linspace", 1, 2, 5, retstep=True)
    peer.compare("logspace", 1, 2, 5, base=2)
    peer.assert_agreement()


def test_shapes(peer):
    x = np.arange(24, dtype=np.float32).reshape(2, 1, 3, 4)
    calls = {
        "transpose": [(), ((0, 2, 1, -1),), ((0, 1),), ((0, 0, 1, 2),), ((0, 1, 2, 5),)],
        "expand_dims": [(0,), (-1,), ((0, 2),), ([1],), (9,), ((0, 0),), (1.2,), (None,)],
        "squeeze": [(), (1,), ((1,),), (0,), (7,)],
        "rollaxis": [(2,), (0, 4), (-1, 1), (1, -1), (9,), (0, 9), (1.0,), (0, 1.0)],
        "swapaxes": [(0, -1), (2, 2), (0, 5), (0, 1.0)],
        "reshape": [((4, -1),), (24,), ([6, 4],), (5,), ((-1, -1),), ((2.0, 12),)],
        "ravel": [()],
    }
    for name, cases in calls.items():
        for arguments in cases:
            peer.compare(name, x, *arguments)
        peer.compare(name, x.tolist(), *cases[0])
    whole = ms.Tensor(x)
    for axis in (0, 2, -1, None, 32, 4):
        peer.compare("concatenate", [whole, whole], axis)
    for axis in (0, 1, None):
        peer.compare("concatenate", x, axis)
    peer.compare("concatenate", (whole, whole[0]))
    for pair in [("int32", "float32"), ("int64", "float16"), ("uint8", "int8"), ("bool", "int16")]:
        peer.compare("concatenate", [ms.Tensor(sample(dtype)) for dtype in pair])
    peer.assert_agreement()


def test_tensors(peer):
    def functions_of(module):
        def call(function, *operands):
            return function(
                *[module.Tensor(x) if isinstance(x, ms.Tensor) else x for x in operands]
            )

        return SimpleNamespace(Tensor=module.Tensor, call=call)

    peer.real, peer.ours = functions_of(ms), functions_of(nf.mindspore)
    for given in (1, 1.5, [1, 2], [1.5], [np.ones(2)], np.float64(1), {1}, None):
        peer.compare("Tensor", given)
    for name, *arguments in [
        *[("transpose", 0, 2, 1), ("transpose",), ("transpose", (2, 0, 1)), ("reshape", 4, -1)],
        *[("reshape", (6, 4)), ("swapaxes", 0, 2), ("expand_dims", 1), ("squeeze",), ("ravel",)],
        *[("flatten",), ("astype", "int8"), ("sum", 1), ("mean", 1, True), ("std", 1, 1, True)],
        *[("max",), ("argmax", 1), ("cumsum", 1), ("ptp",), ("__getitem__", (0, slice(1, 3)))],
    ]:
        peer.compare("call", operator.methodcaller(name, *arguments), sample())
    for function in (operator.add, operator.mul, operator.truediv, operator.lt, operator.eq):
        for other in (2, 0.5, sample("int8"), sample("float16"), sample("float64")):
            for dtype in ("int32", "float32"):
                peer.compare("call", function, sample(dtype), other)
                peer.compare("call", function, other, sample(dtype))
    peer.assert_agreement()


def test_gradients_at_ties_and_kinks(peer):
    for x in KINKS:
        for name in ("amax", "amin", "sum", "mean", "var", "std", "ptp", "cumsum", "norm"):
            peer.compare_gradient(name, x)
    peer.assert_agreement()
