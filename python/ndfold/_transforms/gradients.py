"""`grad`, `value_and_grad` and `vjp`."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from ndfold._conversion import asarray
from ndfold._interop.functions import call_on_arrays
from ndfold._interop.kinds import convert
from ndfold._interop.labels import indexes_of, require_one_order
from ndfold._interop.routine import TensorFunction
from ndfold._ndfold_core import GradientRules, Linearization, Program, Tensor
from ndfold._transforms.trees import (
    Structure,
    flatten,
    is_array,
    is_array_or_number,
    leaves_like,
    unflatten,
)

__all__ = ["grad", "value_and_grad", "vjp"]

Ties: TypeAlias = Literal["shared", "first", "each"]
AtZero: TypeAlias = Literal["zero", "nan"]


def grad(
    f: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    *,
    has_aux: bool = False,
    ties: Ties = "shared",
    at_zero: AtZero = "zero",
) -> Callable[..., Any]:
    """The function that gives the gradient of `f`, whose result must be a real scalar.

    Args:
        f: It is called with recorded Tensors in place of the arguments in `argnums`.
        argnums: The position of the argument to differentiate by, or several for a tuple of
            gradients. An argument is an array, a float, or nested dicts, lists and tuples of those.
        has_aux: `f` returns its result and anything else, which comes back after the gradient.
        ties: Which of several equal extremes get the gradient: even shares, the first, or each all.
        at_zero: The gradient of a norm or a standard deviation where that is zero.
    """
    both = value_and_grad(f, argnums, has_aux=has_aux, ties=ties, at_zero=at_zero)

    def gradient(*args: Any, **kwargs: Any) -> Any:
        value, gradients = both(*args, **kwargs)
        return (gradients, value[1]) if has_aux else gradients

    return _named_after(f, gradient)


def value_and_grad(
    f: Callable[..., Any],
    argnums: int | Sequence[int] = 0,
    *,
    has_aux: bool = False,
    ties: Ties = "shared",
    at_zero: AtZero = "zero",
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the function gives what `f` returned, and then the gradient."""
    rules = GradientRules(ties, at_zero)
    numbers = [operator.index(n) for n in (argnums if isinstance(argnums, Sequence) else [argnums])]

    def value_and_gradient(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = _Call(f, args, kwargs, _resolve(numbers, len(args)), has_aux, needs_scalar=True)

        def compute(tensors: list[Tensor]) -> list[Tensor]:
            values, gradients = call.linearize(call.evaluate, tensors, rules).value_and_grad()
            return values + gradients

        results = iter(call_on_arrays("grad", compute, call.arrays))
        value, gradients = unflatten(call.result, results), unflatten(call.varied, results)
        return value, gradients if isinstance(argnums, Sequence) else gradients[0]

    return _named_after(f, value_and_gradient)


def vjp(
    f: Callable[..., Any],
    *primals: Any,
    has_aux: bool = False,
    ties: Ties = "shared",
    at_zero: AtZero = "zero",
) -> tuple[Any, ...]:
    """The value of `f` at `primals`, and the function that pulls a cotangent back to them.

    The cotangent is nested as the value is, with None for zero. The pull-back gives a tuple with a
    gradient for each primal. It reads the primals again, so they must not have changed. With
    `has_aux`, the second of `f`'s two results comes last.
    """
    rules = GradientRules(ties, at_zero)
    call = _Call(f, primals, {}, range(len(primals)), has_aux, needs_scalar=False)
    arrays = call.arrays
    program: Program

    # `f` is called only once, since it may draw random numbers.
    def record(tensors: list[Tensor]) -> list[Tensor]:
        nonlocal program
        program = Program(call.evaluate, tensors)
        return call.linearize(program, tensors, rules).values()

    values = call_on_arrays("vjp", record, arrays)
    value = unflatten(call.result, values)
    count, structure = len(values), call.result

    def pull_back(cotangent: Any) -> Any:
        nested = (cotangent, unflatten(call.result, [None] * count)[1]) if has_aux else cotangent
        seeds = leaves_like(structure, nested)

        def compute(tensors: list[Tensor]) -> list[Tensor]:
            given = iter(tensors[len(arrays) :])
            cotangents = [None if seed is None else next(given) for seed in seeds]
            return call.linearize(program, tensors[: len(arrays)], rules).pull_back(cotangents)

        operands = arrays + [seed for seed in seeds if seed is not None]
        return unflatten(call.varied, call_on_arrays("vjp", compute, operands))

    return (value[0], pull_back, value[1]) if has_aux else (value, pull_back)


class _Call:
    """One call of `f`, as a function of a list of Tensors."""

    def __init__(
        self,
        f: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        places: Sequence[int],
        has_aux: bool,
        needs_scalar: bool,
    ) -> None:
        self._f, self._args, self._kwargs, self._places = f, args, kwargs, places
        self._has_aux, self._needs_scalar = has_aux, needs_scalar
        varied, self.varied = flatten(tuple(args[place] for place in places), _is_variable)
        self._count = len(varied)
        # A framework must see all of its arrays go in, or it would lose their gradients.
        others = [None if place in places else arg for place, arg in enumerate(args)]
        foreign, self._others = flatten((others, kwargs), _is_foreign)
        if any(map(indexes_of, varied)):  # These lose their labels, and the others keep theirs.
            convert("grad", require_one_order, *flatten((args, kwargs), is_array)[0])
        self.arrays: list[Any] = varied + foreign
        self.result: Structure = None

    def evaluate(self, tensors: list[Tensor]) -> list[Tensor]:
        args, kwargs = list(self._args), self._kwargs
        if foreign := tensors[self._count :]:
            args, kwargs = unflatten(self._others, foreign)
        for place, arg in zip(self._places, unflatten(self.varied, tensors), strict=True):
            args[place] = arg
        return self._flatten_result(self._f(*args, **kwargs))

    def linearize(
        self, function: TensorFunction, tensors: list[Tensor], rules: GradientRules
    ) -> Linearization:
        varied, foreign = tensors[: self._count], tensors[self._count :]
        return Linearization(lambda recorded: function(recorded + foreign), varied, rules)

    def _flatten_result(self, result: Any) -> list[Tensor]:
        if self._has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise TypeError("with has_aux, the function must return a pair")
        main = result[0] if self._has_aux else result
        if self._needs_scalar and not is_array_or_number(main):
            raise TypeError(
                f"a gradient needs a real floating scalar, but the function gave a "
                f"{type(main).__name__}; return one, or use has_aux or vjp"
            )
        if self._needs_scalar:
            result = (asarray(main), result[1]) if self._has_aux else asarray(main)
        leaves, self.result = flatten(result, is_array)
        return [asarray(leaf) for leaf in leaves]


def _is_variable(x: object) -> bool:
    if x is not None and not is_array_or_number(x):
        raise TypeError(
            f"there is no gradient by a {type(x).__name__}; "
            "pass arrays or floats, in dicts, lists or tuples"
        )
    return x is not None


def _is_foreign(x: object) -> bool:
    return not isinstance(x, Tensor | np.ndarray | type) and hasattr(x, "__dlpack__")


def _resolve(numbers: list[int], count: int) -> list[int]:
    for number in numbers:
        if not -count <= number < count:
            raise TypeError(f"argnums has {number}, but there are {count} positional argument(s)")
    places = [number % count for number in numbers]
    if len(set(places)) < len(places):
        raise ValueError(f"argnums names an argument twice: {numbers}")
    return places


def _named_after(f: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    if not callable(f):
        raise TypeError(f"expected a function to differentiate, got {type(f).__name__}")
    return functools.update_wrapper(wrapper, f, assigned=("__name__", "__qualname__"), updated=())
