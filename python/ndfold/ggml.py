"""ggml's reductions, with ndfold's numbers.

A shape is ggml's `ne` reversed, so a row lies along the last axis, and there are at most four.
Input is float32 unless a function says otherwise. As in ggml, `mean` is per row and `sum` is not.
"""

from typing import SupportsFloat

from ndfold._interop.functions import call_on_arrays
from ndfold._ndfold_core import run_ggml
from ndfold._typing import Array

__all__ = [
    "argmax",
    "count_equal",
    "count_equal_rows",
    "cross_entropy_loss",
    "cross_entropy_loss_rows",
    "cumsum",
    "mean",
    "mean_all",
    "mean_rows",
    "norm",
    "rms_norm",
    "sum",
    "sum_rows",
]


def _run(name: str, *arrays: Array, eps: SupportsFloat | None = None) -> Array:
    caller = f"ggml.{name}"
    if eps is not None and not isinstance(eps, SupportsFloat):
        raise TypeError(f"{caller}: eps must be a number, got {eps!r}")
    number = None if eps is None else float(eps)
    return call_on_arrays(caller, lambda tensors: [run_ggml(name, tensors, number)], [*arrays])[0]


def sum(a: Array) -> Array:
    """The sum of all elements, which may also be float16 or bfloat16."""
    return _run("sum", a)


def sum_rows(a: Array) -> Array:
    """The sum of each row, in shape (..., 1)."""
    return _run("sum_rows", a)


def mean(a: Array) -> Array:
    """The same as `mean_rows`, under ggml's name."""
    return _run("mean", a)


def mean_rows(a: Array) -> Array:
    """The mean of each row, in shape (..., 1)."""
    return _run("mean_rows", a)


def mean_all(a: Array) -> Array:
    """The mean of all elements, which may also be float16 or bfloat16."""
    return _run("mean_all", a)


def argmax(a: Array) -> Array:
    """For each row of a matrix, the int32 position of its last NaN, or else its last maximum."""
    return _run("argmax", a)


def count_equal(a: Array, b: Array) -> Array:
    """At how many places two int32 arrays of one shape agree, as int64."""
    return _run("count_equal", a, b)


def count_equal_rows(a: Array, b: Array) -> Array:
    """`count_equal` of each row, in shape (..., 1)."""
    return _run("count_equal_rows", a, b)


def cross_entropy_loss(logits: Array, labels: Array) -> Array:
    """The mean over the rows of `cross_entropy_loss_rows`."""
    return _run("cross_entropy_loss", logits, labels)


def cross_entropy_loss_rows(logits: Array, labels: Array) -> Array:
    """-sum(labels * log_softmax(logits)) for each row, in shape (..., 1)."""
    return _run("cross_entropy_loss_rows", logits, labels)


def norm(a: Array, eps: SupportsFloat) -> Array:
    """(a - mean) / sqrt(variance + eps) along each row."""
    return _run("norm", a, eps=eps)


def rms_norm(a: Array, eps: SupportsFloat) -> Array:
    """Each row divided by sqrt(mean(a ** 2) + eps)."""
    return _run("rms_norm", a, eps=eps)


def cumsum(a: Array) -> Array:
    """The running sums along each row."""
    return _run("cumsum", a)
