"""The shapes of an op's results, where its operands' extents are symbols. This imports torch.

An op infers shapes only from numbers. But recording it takes no memory, so a large prime stands in
for each symbol, and each extent of a result is factored. A symbol that this does not explain gives
up its value, and torch compiles again for another.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from ndfold._interop.routine import Spec

_Describe: TypeAlias = Callable[[list[Spec]], Sequence[Spec]]

# Two rounds, in opposite orders, so that the least of two extents is not taken for one of them.
_PRIMES = (1009, 1013, 1019, 1021, 1031, 1033, 1039, 1049, 1051, 1061, 1063, 1069)
_ROUNDS = (_PRIMES, _PRIMES[::-1])
# A result's extent is the least of an operand's and another number, or counts the results.
_IRREGULAR = ("index", "diagonal", "singular_values", "unstack")


def describe_symbolically(name: str, describe: _Describe, specs: Sequence[Spec]) -> Sequence[Spec]:
    """What `describe` would give for `specs`, if it took symbols."""
    symbols = {str(n): n for spec in specs for n in spec.shape if isinstance(n, torch.SymInt)}
    values = {key: _example(n) for key, n in symbols.items()}

    def at(changed: dict[str, int]) -> Sequence[Spec]:
        chosen = values | changed
        return describe(
            [x._replace(shape=tuple(chosen.get(str(n), n) for n in x.shape)) for x in specs]
        )

    results = at({})  # The op's own error, if it has one, is about the true shapes.
    free = [] if name in _IRREGULAR else _free_sets(values, at)
    terms = _terms(free, values, at)
    if terms is None:
        free = []
    for key in symbols.keys() - {key for keys in free for key in keys}:
        int(symbols[key])
    for first, *others in free:
        for other in others:
            torch._check(symbols[first] == symbols[other])
    if not free or terms is None:
        return results
    leaders = [symbols[keys[0]] for keys in free]
    return [
        result._replace(shape=tuple(_evaluate(term, leaders) for term in shape))
        for result, shape in zip(results, terms, strict=True)
    ]


def _example(n: Any) -> int:
    """The value that the symbol has in the call being traced."""
    return int(n) if n.node.hint is None else int(n.node.hint)


def _free_sets(values: dict[str, int], at: Callable[..., Sequence[Spec]]) -> list[tuple[str, ...]]:
    """The least sets of symbols that may change together. Those of one set must stay equal."""
    free: list[tuple[str, ...]] = []
    left = list(values)
    for size in range(1, len(values) + 1):
        for keys in itertools.combinations(tuple(left), size):
            is_open = set(keys) <= set(left) and len({values[key] for key in keys}) == 1
            if is_open and _terms([keys], values, at) is not None:
                free.append(keys)
                left = [key for key in left if key not in keys]
    return free


def _terms(
    free: list[tuple[str, ...]], values: dict[str, int], at: Callable[..., Sequence[Spec]]
) -> list[list[tuple[int, ...]]] | None:
    """Each extent of each result as a factor and the power of each set, if it is such a product."""
    if len(free) > len(_PRIMES):
        return None
    rounds = [primes[: len(free)] for primes in _ROUNDS] + [tuple(values[k[0]] for k in free)]
    try:
        found = [
            [
                x.shape
                for x in at({key: n for keys, n in zip(free, numbers, strict=True) for key in keys})
            ]
            for numbers in rounds
        ]
    except (IndexError, ValueError, RuntimeError, TypeError, OverflowError, MemoryError):
        return None
    terms = [[_factored(n, rounds[0]) for n in shape] for shape in found[0]]
    for numbers, shapes in zip(rounds, found, strict=True):
        if [tuple(_evaluate(term, numbers) for term in shape) for shape in terms] != shapes:
            return None
    return terms


def _factored(extent: int, primes: Sequence[int]) -> tuple[int, ...]:
    powers = []
    for prime in primes:
        powers.append(0)
        while extent and extent % prime == 0:
            extent, powers[-1] = extent // prime, powers[-1] + 1
    return extent, *powers


def _evaluate(term: tuple[int, ...], numbers: Sequence[Any]) -> Any:
    factor, *powers = term
    repeated = (n for n, power in zip(numbers, powers, strict=True) for _ in range(power))
    return math.prod(repeated, start=factor)
