"""Makes one call in a real framework and in its dialect, and reports how the outcomes differ."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import ml_dtypes
import numpy as np

DTYPES = [
    np.dtype(dtype)
    for dtype in (
        *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
        *("float16", ml_dtypes.bfloat16, "float32", "float64", "complex64", "complex128"),
    )
]
AXES = [None, 0, -1, np.int64(1), (), (1,), (0, 2), [0, 2], [], (0, 0), (0, -3), 3, -4, (0, 3), 1.0]
AXES_OF_SCALAR = [None, 0, -1, (0,), (), 1]
EMPTY = [((0,), None), ((0, 3), None), ((0, 3), 0), ((0, 3), 1), ((0, 0), 1)]
SPECIAL = [
    np.float32(values)
    for values in (
        [3, 1, 3, 1],
        [3, np.nan, 1, np.nan],
        [np.nan, np.nan],
        [np.inf, 1],
        [-np.inf, -np.inf],
        [2],
    )
]
KINKS = [
    np.float32(values)
    for values in ([3, 1, 3, 1], [2, 0, 3], [0, 0, 3], [0, 0], [2, 2, 2], [1, -4, 2.5, 7, 3])
]
MATRIX_ORDERS = ["fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf]
# Most of these broadcast to the shape of a sample, and some fit a few of its axes.
WEIGHT_SHAPES = [(), (1,), (3,), (4,), (3, 1), (3, 4), (4, 3), (1, 3, 4), (2, 1, 1), (2, 3, 4)]


def sample(dtype="float32", shape=(2, 3, 4)):
    """Values whose sums and products are small enough for any peer to get nearly right."""
    dtype = np.dtype(dtype)
    whole = np.random.default_rng(5).integers(1, 4, shape)
    if dtype.kind == "b":
        return np.asarray(whole > 1)
    if dtype.kind in "iu":
        return np.asarray(whole, dtype)
    return np.asarray(whole / 2 + (0.25j * (whole % 2) if dtype.kind == "c" else 0), dtype)


@dataclass
class Peer:
    """A framework beside its dialect. NumPy arrays among the arguments become its own."""

    real: Any
    ours: Any
    from_numpy: Callable = np.copy
    to_numpy: Callable = np.asarray
    from_dtype: Callable = lambda dtype: dtype
    # The gradient of the sum of `function(x)`, by the framework's own call.
    gradient: Callable | None = None
    # Whether an error only says that the framework has no kernel. The dialect may then answer.
    lacks_kernel: Callable = lambda _error: False
    # Patterns for the reports of differences that are meant, and that the docs list.
    departures: tuple[str, ...] = ()
    differences: list[str] = field(default_factory=list)

    def compare(self, name, *args, **kwargs):
        """Compares dtypes, shapes, values or error types, and what was written to `out`."""

        def call(module):
            given = {key: self._native(value) for key, value in kwargs.items()}
            results = attrgetter(name)(module)(*map(self._native, args), **given)
            return results if given.get("out") is None else given["out"]

        self._compare(call, f"{name}{_brief(args)} {_brief(kwargs)}")

    def compare_gradient(self, name, x, *args, **kwargs):
        """Compares the gradients of the first result by `x`."""

        def call(module):
            def function(native):
                results = attrgetter(name)(module)(native, *map(self._native, args), **kwargs)
                return results[0] if isinstance(results, tuple | list) else results

            return self.gradient(function, self._native(x))

        self._compare(call, f"gradient of {name}({x.tolist()}, {_brief(args)}, {kwargs})")

    def assert_agreement(self):
        found = [x for x in self.differences if not any(re.match(p, x) for p in self.departures)]
        self.differences = []
        assert not found, "\n".join(["", *found])

    def _native(self, value):
        if isinstance(value, np.ndarray):
            return self.from_numpy(value.copy())
        return self.from_dtype(value) if isinstance(value, np.dtype) else value

    def _compare(self, call, description):
        want, got = _outcome(call, self.real), _outcome(call, self.ours)
        if isinstance(want, Exception):
            agree = type(got) is type(want) or (
                self.lacks_kernel(want) and not isinstance(got, Exception)
            )
        else:
            agree = not isinstance(got, Exception) and len(got) == len(want)
            agree = agree and all(map(self._is_close, got, want))
        if not agree:
            self.differences.append(
                f"{description}: want {self._show(want)}, got {self._show(got)}"
            )

    def _is_close(self, got, want):
        if type(got) is not type(want):
            return False
        got, want = self.to_numpy(got), self.to_numpy(want)
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return False
        if want.dtype.kind in "biu":
            return np.array_equal(got, want)
        tolerance = 16 * float(ml_dtypes.finfo(want.dtype).eps)
        wide = [x.astype(np.complex128) for x in (got, want)]
        return np.allclose(*wide, tolerance, tolerance, equal_nan=True)

    def _show(self, outcome):
        if isinstance(outcome, Exception):
            return f"{type(outcome).__name__}({str(outcome)[:70]!r})"
        arrays = [(type(x).__name__, self.to_numpy(x)) for x in outcome]
        return [f"{kind} {x.dtype}{x.shape} {x.ravel()[:4].tolist()}" for kind, x in arrays]


def _outcome(call, module):
    try:
        with warnings.catch_warnings(action="ignore"):
            results = call(module)
    except Exception as error:
        return error
    return list(results) if isinstance(results, tuple | list) else [results]


def _brief(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.tolist() if 0 < value.size <= 4 else value.shape}"
    if isinstance(value, dict):
        return ", ".join(f"{key}={_brief(item)}" for key, item in value.items())
    if isinstance(value, tuple):
        return f"({', '.join(map(_brief, value))})"
    return repr(value)
