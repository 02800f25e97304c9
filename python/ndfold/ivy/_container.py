"""Nested dicts of arrays, and how a function is applied to their leaves."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ndfold.ivy._array import Array


class Container(dict[str, Any]):
    """A dict whose keys are attributes too. A key chain such as "a/b" reaches into nested ones.

    Each of the module's reductions is a method, which applies to every leaf.
    """

    def __init__(self, entries: Any = (), /, **more: Any) -> None:
        for key, value in dict(entries, **more).items():
            self[key] = value

    def __getitem__(self, key_chain: str) -> Any:
        first, _, rest = str(key_chain).partition("/")
        return super().__getitem__(first)[rest] if rest else super().__getitem__(key_chain)

    def __setitem__(self, key_chain: str, value: Any) -> None:
        first, _, rest = str(key_chain).partition("/")
        if rest:
            self.setdefault(first, Container())[rest] = value
        else:
            super().__setitem__(key_chain, Container(value) if type(value) is dict else value)

    def __contains__(self, key_chain: object) -> bool:
        first, _, rest = str(key_chain).partition("/")
        if not rest:
            return super().__contains__(key_chain)
        return isinstance(inner := self.get(first), Container) and rest in inner

    def __getattr__(self, key: str) -> Any:
        if key not in self:
            raise AttributeError(f"the Container has no key {key!r}")
        return self[key]

    def __setattr__(self, key: str, value: Any) -> None:
        self[key] = value

    def cont_to_iterator(self) -> Iterator[tuple[str, Any]]:
        """Each leaf, after its key chain."""
        for key, value in self.items():
            if isinstance(value, Container):
                yield from ((f"{key}/{rest}", leaf) for rest, leaf in value.cont_to_iterator())
            else:
                yield key, value

    def cont_all_key_chains(self) -> list[str]:
        return [key_chain for key_chain, _ in self.cont_to_iterator()]

    def cont_to_dict(self) -> dict[str, Any]:
        return {k: x.cont_to_dict() if isinstance(x, Container) else x for k, x in self.items()}

    def cont_map(self, function: Callable[[Any, str], Any]) -> "Container":
        """`function(leaf, key_chain)` in place of each leaf."""
        return Container({chain: function(x, chain) for chain, x in self.cont_to_iterator()})


@dataclass
class _Walk:
    """One call on Containers. Its arguments are keyed by position or by name."""

    function: Callable[..., Any]
    key_chains: list[str] | None
    to_apply: bool
    prune_unapplied: bool
    map_sequences: bool

    def over(self, arguments: dict[Any, Any], path: str) -> Container:
        leader = next(x for x in arguments.values() if isinstance(x, Container))
        out, results = arguments.get("out"), Container()
        for key, value in leader.items():
            chain = f"{path}{key}"
            if not self._reaches(chain, value):
                if not self.prune_unapplied:
                    results[key] = value
                continue
            inner = {name: self._entry(x, key, name, chain) for name, x in arguments.items()}
            if any(isinstance(x, Container) for x in inner.values()):
                if (nested := self.over(inner, f"{chain}/")) or not self.prune_unapplied:
                    results[key] = nested
            else:
                results[key] = self._on_leaf(inner, chain)
                if out is not None:
                    out[key] = results[key]
        return results if out is None else out

    def _reaches(self, chain: str, value: Any) -> bool:
        """Whether the function applies to this entry, or to a leaf inside it."""
        if isinstance(value, Container) and value:
            return any(self._reaches(f"{chain}/{key}", x) for key, x in value.items())
        if self.key_chains is None:
            return True
        return any(f"{chain}/".startswith(f"{x}/") for x in self.key_chains) == self.to_apply

    def _entry(self, argument: Any, key: str, name: Any, chain: str) -> Any:
        if not isinstance(argument, Container):
            if name == "out" and argument is not None:
                raise TypeError(f"{self.function.__name__}: out must be nested as the input is")
            return argument
        if key not in argument:
            raise ValueError(f"{self.function.__name__}: argument {name} has no key {chain!r}")
        return argument[key]

    def _on_leaf(self, arguments: dict[Any, Any], chain: str) -> Any:
        x, out = arguments[0], arguments.get("out")
        if self.map_sequences and isinstance(x, list | tuple):
            pairs = zip(x, [None] * len(x) if out is None else out, strict=True)
            each = [self._on_item(arguments | {0: item, "out": to}, chain) for item, to in pairs]
            return each if isinstance(x, list) else tuple(each)
        # An immutable array can only be replaced, which its wrapper allows.
        is_bare = out is not None and not isinstance(out, Array)
        named = {key: x for key, x in arguments.items() if isinstance(key, str)}
        positional = [x for key, x in arguments.items() if isinstance(key, int)]
        result = self.function(*positional, **named | ({"out": Array(out)} if is_bare else {}))
        return result.data if is_bare else result

    def _on_item(self, arguments: dict[Any, Any], chain: str) -> Any:
        if isinstance(arguments[0], Mapping):
            return self.over(arguments | {0: Container(arguments[0])}, f"{chain}/")
        return self._on_leaf(arguments, chain)


def nestable(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let any argument be a Container, with a value for each leaf."""

    @functools.wraps(function)
    def call(
        x: Any,
        /,
        *args: Any,
        key_chains: Iterable[str] | None = None,
        to_apply: bool = True,
        prune_unapplied: bool = False,
        map_sequences: bool = False,
        **kwargs: Any,
    ) -> Any:
        arguments: dict[Any, Any] = dict(enumerate((x, *args))) | kwargs
        if not any(isinstance(argument, Container) for argument in arguments.values()):
            return function(x, *args, **kwargs)
        chains = None if key_chains is None else _as_list(key_chains)
        return _Walk(function, chains, to_apply, prune_unapplied, map_sequences).over(arguments, "")

    return call


def _as_list(key_chains: Iterable[str]) -> list[str]:
    if isinstance(key_chains, Mapping):
        return Container(key_chains).cont_all_key_chains()
    return [key_chains] if isinstance(key_chains, str) else list(key_chains)
