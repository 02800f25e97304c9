"""Every op, as one record. A record here puts the op through all the table-driven tests."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from operator import attrgetter

from harness import oracle
from harness.dtypes import BOOL, F64, FLOATS, I64, U64, UNSIGNED


def summed(dtype):
    return dtype if dtype in FLOATS else U64 if dtype in UNSIGNED else I64


def floating(dtype):
    return dtype if dtype in FLOATS else F64


def unchanged(dtype):
    return dtype


def index(_):
    return I64


def boolean(_):
    return BOOL


@dataclass(frozen=True)
class Op:
    name: str  # Also the statistic's name in `describe`.
    exact: Callable  # Its definition, from `oracle`.
    result_dtype: Callable  # From the input's dtype.
    options: str  # Those it takes beside axis and keepdims.
    function: str = ""  # Its path in ndfold and in NumPy, if that is not `name`.
    arguments: dict = field(default_factory=dict)  # Passed in every call.
    rounds: bool = False  # Whether the result is rounded, and so may be to another format.
    needs_values: bool = False  # Whether an empty slice is an error.
    needs_floating_dtype: bool = False
    skips_nan: bool = False
    needs_cpu: bool = False

    def __repr__(self):
        return self.name

    def takes(self, *options):
        return set(options) <= {"axis", "keepdims", *self.options.split()}

    def call(self, library, x, **options):
        return attrgetter(self.function or self.name)(library)(x, **self.arguments | options)


def with_nan_form(op):
    return op, replace(op, name=f"nan{op.name}", skips_nan=True)


def spread(name, exact):
    options = "dtype out where ddof correction"
    return Op(name, exact, floating, options, rounds=True, needs_floating_dtype=True)


def shape(name, exact):
    """Unlike the others, its axis is 0 unless given."""
    traits = {"rounds": True, "needs_floating_dtype": True, "needs_cpu": True}
    return Op(name, exact, floating, "dtype out where", arguments={"axis": None}, **traits)


def norm(name, exact, order, **traits):
    traits |= {"rounds": True, "needs_floating_dtype": True}
    return Op(name, exact, floating, "dtype out", "linalg.vector_norm", {"ord": order}, **traits)


OPS = (
    *with_nan_form(Op("sum", oracle.total, summed, "dtype out where initial", rounds=True)),
    *with_nan_form(Op("mean", oracle.mean, floating, "dtype out where", rounds=True)),
    *with_nan_form(spread("var", oracle.variance)),
    *with_nan_form(spread("std", oracle.deviation)),
    *with_nan_form(shape("skew", oracle.skewness)),
    *with_nan_form(shape("kurtosis", oracle.kurtosis)),
    *with_nan_form(Op("min", oracle.minimum, unchanged, "out where initial", needs_values=True)),
    *with_nan_form(Op("max", oracle.maximum, unchanged, "out where initial", needs_values=True)),
    *with_nan_form(Op("argmin", oracle.position_of_minimum, index, "out", needs_values=True)),
    *with_nan_form(Op("argmax", oracle.position_of_maximum, index, "out", needs_values=True)),
    Op("sum_of_squares", oracle.sum_of_squares, summed, "dtype out where", rounds=True),
    Op("any", oracle.any_true, boolean, "out where"),
    Op("all", oracle.all_true, boolean, "out where"),
    Op("count_nonzero", oracle.count_nonzero, index, ""),
    norm("norm1", oracle.norm1, 1),
    norm("norm2", oracle.norm2, 2),
    norm("norm_inf", oracle.largest_magnitude, math.inf),
    norm("norm_neg_inf", oracle.smallest_magnitude, -math.inf, needs_values=True),
)


def named(*names):
    by_name = {op.name: op for op in OPS}
    return [by_name[name] for name in names]


def taking(*options):
    return [op for op in OPS if op.takes(*options)]
